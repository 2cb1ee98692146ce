// DeepSpeed's JSON, and accelerate's YAML, which may hold the same settings.
#include <fmt/format.h>

#include "import/json_document.h"
#include "import/merge.h"
#include "import/trainer_config.h"
#include "import/yaml_document.h"
#include "text/cells.h"
#include "text/lines.h"
#include "text/unicode.h"

namespace rackcast::importers {

void read_deepspeed(TrainerConfig& config, const std::string& prefix, Imported& out) {
  const auto key = [&](const char* own, const char* in_accelerate = "") {
    return fmt::format("{0}{1} {0}{2}", prefix, own, in_accelerate);
  };
  const int stage = config.count(key("zero_optimization.stage", "zero_stage"), 0)
                        .value_or(prefix == "deepspeed_config." ? 2 : 0);
  out.set_count("parallel.zero", stage);
  const std::string optimizer =
      config.word(key("zero_optimization.offload_optimizer.device", "offload_optimizer_device"));
  const std::string weights =
      config.word(key("zero_optimization.offload_param.device", "offload_param_device"));
  const auto offloads = [&](const std::string& device) {
    if (!device.empty() && !goes_by(device, "cpu nvme none"))
      out.warnings.push_back(
          fmt::format("\"{}\" is no device to offload to, and is left out", clipped(device, 60)));
    return device == "cpu" || device == "nvme";
  };
  set_offloaded(out, offloads(optimizer) || config.is_on(key("zero_optimization.cpu_offload")),
                (offloads(weights) || config.is_on(key("zero_optimization.cpu_offload_param"))) &&
                    stage == 3);
  if (optimizer == "nvme" || weights == "nvme")
    out.warnings.emplace_back(
        "what it offloads to NVMe is taken to be in host memory, which is faster and smaller");
  if (const auto overlaps = config.flag(key("zero_optimization.overlap_comm"))) {
    out.set("software.overlap_dp", {*overlaps});
  } else if (stage > 0) {
    set_default(out, "software.overlap_dp", {stage == 3});
  }
  if (const auto group = config.count(key("zero_optimization.mics_shard_size"), -1); group > 0)
    out.set_count("parallel.shard_group", group.value_or(0));
  for (const auto& [from, to] : {std::pair{"train_batch_size", "training.global_batch"},
                                 {"train_micro_batch_size_per_gpu", "parallel.micro_batch"},
                                 {"gradient_accumulation_steps", "training.accumulation"},
                                 {"tensor_parallel.autotp_size", "parallel.tp"},
                                 {"sequence_parallel_size", "parallel.cp"}}) {
    if (const std::optional<int> count = config.count(key(from), 0); count > 0)
      out.set_count(to, count.value_or(1));
  }
  if (config.is_on(key("fp16.enabled"))) out.set_text("training.precision", "fp16");
  if (config.is_on(key("bf16.enabled", "bfloat16.enabled")))
    out.set_text("training.precision", "bf16");
  config.warn_of(key("zero_optimization.zero_quantized_weights") + " " +
                     key("zero_optimization.zero_quantized_gradients"),
                 out);
  if (config.count(key("zero_optimization.zero_hpz_partition_size"), 0) > 1)
    out.warnings.emplace_back(
        "zero_hpz_partition_size is not modelled, and changes the speed and the memory");
}

void read_fsdp(TrainerConfig& config, Imported& out) {
  const auto key = [](const char* name) {
    return fmt::format("fsdp_config.fsdp_{0} fsdp_config.{0}", name);
  };
  const std::string strategy = config.word(key("sharding_strategy")) + " " +
                               config.word(key("reshard_after_forward")) + " " +
                               config.word("fsdp");
  // Older releases number the strategies.
  const auto is = [&](const char* name, const char* number) {
    return contains(strategy, name) || strategy.starts_with(number);
  };
  out.set_count("parallel.zero",
                is("no_shard", "3")                                                           ? 0
                : is("shard_grad_op", "2") || is("zero2", "5") || contains(strategy, "false") ? 2
                                                                                              : 3);
  if (is("hybrid", "4") || is("zero2", "5"))
    out.warnings.emplace_back(
        "it shards within each node: set parallel.shard_group to a node's GPUs");
  const std::string sizes = "parallelism_config.parallelism_config_";
  const std::optional<int> shards = config.count("dp_shard_size " + sizes + "dp_shard_size");
  if (shards && config.count("dp_replicate_size " + sizes + "dp_replicate_size") > 1) {
    const int context = config.count("context_parallel_size " + sizes + "cp_size").value_or(1);
    out.set_count("parallel.shard_group", std::int64_t{*shards} * context);
  }
  const bool offloads = config.is_on(key("offload_params") + " " + key("cpu_offload")) ||
                        contains(config.word("fsdp"), "offload");
  set_offloaded(out, offloads, offloads);
  if (config.is_on(key("activation_checkpointing"))) out.set_text("parallel.recompute", "full");
  if (config.word(key("backward_prefetch")) == "no_prefetch")
    out.warnings.emplace_back("NO_PREFETCH is not modelled, and slows the backward pass");
  out.set_text("software.sharder", "fsdp");
}

bool is_deepspeed(std::string_view text) {
  return is_json(text) && !contains(text, "\"model_type\"") &&
         (contains(text, "\"zero_optimization\"") || contains(text, "\"train_batch_size\"") ||
          contains(text, "\"train_micro_batch_size_per_gpu\""));
}

// Only Hugging Face's trainer fills in "auto".
Imported deepspeed(const File& file) {
  TrainerConfig config(parse_json(file));
  Imported out;
  read_deepspeed(config, "", out);
  const auto batch = config.count("train_batch_size");
  const auto micro = config.count("train_micro_batch_size_per_gpu");
  const auto steps = config.count("gradient_accumulation_steps");
  const bool whole = config.count("tensor_parallel.autotp_size", 0) <= 1 &&
                     config.count("sequence_parallel_size", 0) <= 1;
  if (batch && micro && steps && whole && *batch / *micro >= *steps)
    set_default(out, "cluster.gpus", {std::int64_t{*batch / *micro / *steps}});
  if (batch && !config.document().has("train_micro_batch_size_per_gpu"))
    out.warnings.emplace_back(kDerivedMicroBatch);
  if (!contains(file->text, "\"auto\"")) out.warnings.emplace_back(kNoPrecision);
  if (micro && !steps && !batch) set_default(out, "training.accumulation", {std::int64_t{1}});
  set_default(out, "software.preset",
              {std::string(contains(file->text, "\"auto\"") ? "hf" : "deepspeed")});
  out.notes.emplace_back(
      "it names no model, no sequence length and no recomputation, which the trainer's own config "
      "has");
  config.note_unread(out);
  return out;
}

bool is_accelerate(std::string_view text) { return has_yaml_key(text, "distributed_type"); }

Imported accelerate(const File& file) {
  TrainerConfig config(parse_yaml(file));
  Imported out;
  // It counts those of all the machines.
  if (const auto processes = config.count("num_processes"))
    out.set_count("cluster.gpus", *processes);
  config.find("num_machines");
  if (config.is_on("dynamo_config.dynamo_backend dynamo_backend"))
    out.set("software.compiled", {true});
  const std::string kind = config.word("distributed_type");
  if (kind == "deepspeed" && config.find("deepspeed_config.deepspeed_config_file") != nullptr) {
    out.warnings.emplace_back(
        "its ZeRO settings are in deepspeed_config_file: import that file with this one");
  } else if (kind == "deepspeed") {
    read_deepspeed(config, "deepspeed_config.", out);
  } else if (kind == "fsdp") {
    read_fsdp(config, out);
  } else {
    set_default(out, "parallel.zero", {std::int64_t{0}});
    if (kind != "multi_gpu" && kind != "false" && kind != "no")
      out.warnings.push_back(
          fmt::format("distributed_type {} is taken to be plain data parallelism", kind));
  }
  for (const char* size : {"tp", "cp"}) {
    const auto count =
        config.count(fmt::format("parallelism_config.parallelism_config_{}_size", size));
    if (count > 1) out.set_count(std::string("parallel.") + size, count.value_or(1));
  }
  if (const std::string precision = config.word("mixed_precision");
      contains(precision, "16") || precision == "fp8")
    set_default(out, "training.precision", {precision});
  if (config.word("mixed_precision") == "no") out.warnings.emplace_back(kNoPrecision);
  set_default(out, "software.preset", {std::string("hf")});
  config.note_unread(out);
  return out;
}

}  // namespace rackcast::importers
