// torchtitan's TOML. Its defaults are those of its JobConfig, and older releases' keys are read
// too.
#include <fmt/format.h>

#include "import/trainer_config.h"
#include "text/lines.h"

namespace rackcast::importers {
namespace {

std::string in_parallelism(std::string_view key) {
  return fmt::format("parallelism.{0} training.{0} experimental.{0}", key);
}

void read_titan_model(TrainerConfig& config, Imported& out) {
  const std::string name = config.word("model.name");
  const std::string flavor = config.word("model.flavor");
  set_hub_model(out, flavor.empty() ? ""
                     : name == "deepseek_v3" && flavor == "671b"
                         ? name
                         : (name.empty() ? "llama3" : name) + "-" + flavor);
  const std::string converters = config.word("model.converters");
  if (contains(converters, "mx")) {
    out.set_text("training.precision", "mxfp8");
  } else if (contains(converters, "float8") || config.is_on("float8.enable_float8_linear")) {
    out.set_text("training.precision", "fp8");
    const bool rowwise =
        config.word("quantize.linear.float8.recipe_name float8.recipe_name").starts_with("rowwise");
    out.set_text("training.fp8_scaling", rowwise ? "rowwise" : "tensorwise");
  } else if (config.word("training.mixed_precision_param") == "float32") {
    out.set_text("training.precision", "fp32");
  }
  if (config.word("training.dtype") == "bfloat16")
    out.set_text("training.optimizer_precision", "bf16");
}

void read_titan_schedule(TrainerConfig& config, Imported& out) {
  const std::string schedule = config.word(in_parallelism("pipeline_parallel_schedule"));
  if (schedule.empty() || schedule == "1f1b") return;
  if (schedule == "gpipe") return out.set_text("parallel.schedule", "gpipe");
  if (schedule == "dualpipev") return out.set_text("parallel.schedule", "dualpipe");
  if (contains(schedule, "zerobubble")) out.set_text("parallel.schedule", "zero-bubble");
  out.set_count("parallel.vpp", 2);
  if (config.find(in_parallelism("pipeline_parallel_layers_per_stage")) != nullptr) {
    out.warnings.emplace_back(
        "a rank is taken to hold two stages; with pipeline_parallel_layers_per_stage, set "
        "parallel.vpp to the layers over that and over pp");
  }
}

// By default every second layer is checkpointed.
void read_titan_recompute(TrainerConfig& config, Imported& out) {
  const std::string mode = config.word("activation_checkpoint.mode");
  if (mode == "full" || mode == "none") return out.set_text("parallel.recompute", mode);
  if (mode == "memory_budget")
    out.warnings.emplace_back("a memory budget is taken to be per-op recomputation");
  if (mode == "memory_budget" || config.word("activation_checkpoint.selective_ac_option") == "op")
    return out.set_text("parallel.recompute", "per-op");
  const int every = config.count("activation_checkpoint.selective_ac_option").value_or(2);
  out.set("parallel.recompute", every == 1 ? Value{std::string("full")} : Value{1.0 / every});
}

}  // namespace

bool is_torchtitan(std::string_view text) {
  return contains(text, "[parallelism]") || contains(text, "[activation_checkpoint]") ||
         (contains(text, "[model]") && contains(text, "flavor"));
}

Imported torchtitan(const File& file) {
  TrainerConfig config(parse_toml(file));
  Imported out;
  read_titan_model(config, out);
  const auto degree = [&](const char* kind) {
    return config.count(in_parallelism(fmt::format("{}_degree", kind)), -1).value_or(1);
  };
  const int tp = std::max(degree("tensor_parallel"), 1);
  const int pp = std::max(degree("pipeline_parallel"), 1);
  const int cp = std::max(degree("context_parallel"), 1);
  const int copies = std::max(degree("data_parallel_replicate"), 1);
  const int shards = config.count(in_parallelism("data_parallel_shard_degree"), -1).value_or(-1);
  const double gpus = 1.0 * shards * copies * tp * pp * cp;
  if (gpus > kLargestFigure)
    throw InputError("its degrees multiply to too many GPUs", "check [parallelism]", {file});
  if (gpus > 0) {
    out.set_count("cluster.gpus", static_cast<int>(gpus));
  } else {
    out.notes.emplace_back("it shards over all the GPUs that there are: add cluster.gpus");
  }
  out.set_count("training.seq_len", config.count("training.seq_len").value_or(2048));
  const int local = config.count("training.local_batch_size training.batch_size").value_or(8);
  const int parts = config.count(in_parallelism("pipeline_parallel_microbatches")).value_or(local);
  const int micro = pp > 1 ? config.count(in_parallelism("pipeline_parallel_microbatch_size"))
                                 .value_or(std::max(local / parts, 1))
                           : local;
  if (const int batch = config.count("training.global_batch_size", -1).value_or(-1); batch > 0) {
    out.set_count("training.global_batch", batch);
  } else {
    out.set_count("training.accumulation", std::max(local / micro, 1));
  }
  for (const auto& [key, size] : {std::pair{"tp", tp},
                                  {"pp", pp},
                                  {"cp", cp},
                                  {"ep", degree("expert_parallel")},
                                  {"expert_tp", degree("expert_tensor_parallel")}}) {
    if (size > 1 || key == std::string_view("tp"))
      out.set_count(std::string("parallel.") + key, size);
  }
  out.set_count("parallel.micro_batch", micro);
  const std::string reshards = config.word(in_parallelism("fsdp_reshard_after_forward"));
  const bool keeps = reshards == "never" || (pp > 1 && reshards != "always");
  out.set_count("parallel.zero", shards == 1 && cp == 1 ? 0 : keeps ? 2 : 3);
  if (copies > 1 && shards > 1) out.set_count("parallel.shard_group", std::int64_t{shards} * cp);
  if (copies > 1 && shards < 1)
    out.warnings.emplace_back(
        "its replicas each have their own shards: set parallel.shard_group to the GPUs of one");
  if (pp > 1) read_titan_schedule(config, out);
  read_titan_recompute(config, out);
  const bool offloads = config.is_on("training.enable_cpu_offload");
  set_offloaded(out, offloads, offloads && !keeps);
  out.set_text("software.preset", "torchtitan");
  const bool whole = config.find("compile.components") == nullptr ||
                     contains(config.word("compile.components"), "model");
  out.set("software.compiled", {config.is_on("compile.enable training.compile") && whole});
  if (config.is_on(in_parallelism("enable_async_tensor_parallel")))
    out.set("software.overlap_tp", {true});
  if (config.word(in_parallelism("expert_parallel_comm_backend")) == "deepep")
    out.set_text("software.moe_dispatcher", "deepep");
  config.note_unread(out);
  return out;
}

}  // namespace rackcast::importers
