// Megatron-LM's arguments, as a model, a job and its layout. What a command leaves out takes
// Megatron's default, not Rackcast's.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "import/megatron_parts.h"
#include "text/lines.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

using Arguments = MegatronArguments;

bool is_half(const std::string& dtype) { return dtype.ends_with("16"); }

std::string precision_of(const Arguments& arguments) {
  arguments.pass_over({"fp8_recipe", "fp4_recipe"});
  const bool bf16 = arguments.flag("bf16");
  const bool fp16 = arguments.flag("fp16");
  if (arguments.has("fp4") || arguments.has("fp4_format")) return "nvfp4";
  for (const char* name : {"fp8", "fp8_format", "fp8_hybrid", "fp8_e4m3"}) {
    if (arguments.flag(name)) return arguments.text("fp8_recipe") == "mxfp8" ? "mxfp8" : "fp8";
  }
  return bf16 ? "bf16" : fp16 ? "fp16" : "fp32";
}

std::string gradient_precision(const Arguments& arguments) {
  const bool wide = arguments.flag("accumulate_allreduce_grads_in_fp32");
  const bool narrow = arguments.flag("grad_reduce_in_bf16");
  const bool kept_narrow = is_half(arguments.text("main_grads_dtype"));
  const std::string sharded = arguments.text("megatron_fsdp_main_grads_dtype");
  if (arguments.text("megatron_fsdp_grad_comm_dtype") == sharded && sharded.ends_with("32"))
    return "fp32";
  if (arguments.flag("fp16")) return wide ? "fp32" : "fp16";
  return narrow || kept_narrow || is_half(sharded) ? "bf16" : "fp32";
}

void set_moments(const Arguments& arguments, Imported& out) {
  const std::string first = arguments.text("exp_avg_dtype");
  const std::string second = arguments.text("exp_avg_sq_dtype");
  const auto is_narrow = [](const std::string& dtype) {
    return is_half(dtype) || dtype.ends_with("8");
  };
  const bool narrow = is_narrow(first) && is_narrow(second);
  if (narrow) out.set_text("training.optimizer_precision", first == "fp16" ? "fp16" : "bf16");
  if ((is_narrow(first) || is_narrow(second)) && !(is_half(first) && is_half(second))) {
    out.warnings.push_back(
        fmt::format("--exp-avg-dtype and --exp-avg-sq-dtype are both taken to be {}",
                    narrow ? "bf16" : "fp32"));
  }
}

void set_training(const Arguments& arguments, Imported& out) {
  const int length = arguments.count("seq_length", arguments.count("encoder_seq_length", 0));
  const int batch = arguments.count("global_batch_size", 0);
  for (const auto& [key, count] :
       {std::pair{"training.seq_len", length}, {"training.global_batch", batch}}) {
    count > 0 ? out.set_count(key, count)
              : out.warnings.push_back(fmt::format("it does not give {}", key));
  }
  const std::string precision = precision_of(arguments);
  out.set_text("training.precision", precision);
  if (precision == "fp32")
    out.warnings.emplace_back("with neither --bf16 nor --fp16, Megatron trains in FP32");
  if (precision == "fp8") {
    const std::string recipe = arguments.text("fp8_recipe");
    out.set_text("training.fp8_scaling",
                 recipe == "tensorwise" || recipe == "blockwise" ? recipe : "delayed");
  }
  if (arguments.flag("fp8_dot_product_attention")) out.set("training.fp8_attention", {true});
  out.set_text("training.grad_precision", gradient_precision(arguments));
  set_moments(arguments, out);
  const double hidden_dropout = arguments.number("hidden_dropout", 0.1);
  out.set("training.dropout",
          {arguments.number("attention_dropout", 0.1) > 0 || hidden_dropout > 0});

  // The run ends at the first of its limits.
  double tokens = 0;
  for (const auto& [name, each] : {std::pair{"train_tokens", 1.0},
                                   {"train_samples", 1.0 * length},
                                   {"train_iters", 1.0 * length * batch}}) {
    const std::optional<double> count = arguments.known_number(name);
    if (!count && arguments.has(name)) {
      out.warnings.push_back(
          fmt::format("{} is {}, so it does not limit the run; set training.tokens", name,
                      clipped(arguments.text(name), 60)));
    }
    const double limit = count.value_or(0) * each;
    if (limit >= 1 && limit <= 1e18 && (tokens == 0 || limit < tokens)) tokens = limit;
  }
  if (tokens > 0) out.set_count("training.tokens", static_cast<std::int64_t>(tokens));
  if (arguments.has("rampup_batch_size"))
    out.notes.emplace_back("the batch's ramp is ignored: every step has the full batch");
}

// Rackcast's selective recomputation covers the attention's core, MLA's up-projections and the
// experts' activations.
void check_recomputed_modules(const Arguments& arguments, Imported& out) {
  const std::string modules = arguments.list("recompute_modules");
  for (const std::string_view part : words_of(modules, "[]', ")) {
    if (part != "core_attn" && part != "mla_up_proj" && part != "moe_act")
      out.warnings.push_back(fmt::format("--recompute-modules {} is not modelled", part));
  }
}

Value recomputation(const Arguments& arguments, double layers_per_chunk, Imported& out) {
  arguments.pass_over({"recompute_method", "recompute_num_layers", "checkpoint_num_layers",
                       "checkpoint_activations", "activations_checkpoint_method"});
  const std::string granularity = arguments.text("recompute_granularity");
  if (arguments.flag("recompute_activations") || granularity == "selective") {
    check_recomputed_modules(arguments, out);
    return {std::string("selective")};
  }
  if (granularity != "full" && !arguments.flag("checkpoint_activations") &&
      !arguments.has("activations_checkpoint_method"))
    return {std::string("none")};
  const int some = arguments.count("recompute_num_layers", 1);
  const bool block = arguments.text("recompute_method") == "block";
  if (block && some < layers_per_chunk) return {some / layers_per_chunk};
  if (!block && some > 1) {
    out.warnings.push_back(fmt::format(
        "it recomputes {} layers at a time, and is taken to recompute each by itself", some));
  }
  return {std::string("full")};
}

int zero_stage(const Arguments& arguments) {
  const bool optimizer = arguments.flag("use_distributed_optimizer");
  if (arguments.flag("deepspeed")) return std::min(arguments.count("zero_stage", 1, 0), 3);
  if (arguments.flag("use_torch_fsdp2"))
    return arguments.flag("torch_fsdp2_no_reshard_after_forward") ? 2 : 3;
  if (arguments.flag("use_megatron_fsdp") || arguments.flag("use_custom_fsdp")) {
    const std::string sharded = arguments.text("data_parallel_sharding_strategy");
    return sharded == "no_shard" ? 0 : sharded == "optim" ? 1 : sharded == "optim_grads" ? 2 : 3;
  }
  return optimizer ? 1 : 0;
}

// `replicas` is dp x cp, or zero if the GPUs are not known.
void set_sharding(const Arguments& arguments, std::int64_t replicas, Imported& out) {
  const int zero = zero_stage(arguments);
  out.set_count("parallel.zero", zero);
  const int copies = arguments.count("num_distributed_optimizer_instances", 1);
  if (copies == 1 || zero == 0) return;
  if (replicas > 0 && replicas % copies == 0)
    return out.set_count("parallel.shard_group", replicas / copies);
  out.warnings.push_back(fmt::format(
      "it keeps {0} copies of the sharded state: set parallel.shard_group to dp x cp / {0}",
      copies));
}

void set_offloading(const Arguments& arguments, Imported& out) {
  if (arguments.flag("optimizer_cpu_offload") || arguments.flag("cpu_optimizer"))
    out.set("parallel.offload", {true});
  if (const int layers = arguments.count("cpu_offloading_num_layers", 0, 0); layers > 0)
    out.set_count("parallel.offload_layers", layers);
}

void set_context_kind(const Arguments& arguments, Imported& out) {
  if (!arguments.has("cp_comm_type")) return;
  const std::string kind = normalized(arguments.text("cp_comm_type"));
  if (kind == "a2a" || kind == "allgather") {
    out.set_text("parallel.cp_kind", kind == "a2a" ? "ulysses" : "all-gather");
  } else if (kind != "p2p") {
    out.warnings.emplace_back(
        "--cp-comm-type is modelled only as one of p2p, a2a and all_gather, so a ring is assumed");
  }
}

// Returns vpp.
int set_layout(const Arguments& arguments, const std::optional<Model>& model, Imported& out) {
  const bool deepspeed = arguments.flag("deepspeed");
  const int tp =
      arguments.count("tensor_model_parallel_size", arguments.count("model_parallel_size", 1));
  const int pp = arguments.count("pipeline_model_parallel_size", 1);
  const int cp =
      arguments.count("context_parallel_size", arguments.count("ds_sequence_parallel_size", 1));
  const int layers = model ? model->layers : arguments.count("num_layers", 0);
  const bool experts = !model || model->experts > 0;
  out.set_count("parallel.tp", tp);
  out.set_count("parallel.pp", pp);
  const int vpp = set_megatron_chunks(arguments, layers, pp, out);
  out.set_count("parallel.cp", cp);
  out.set_count("parallel.ep", experts
                                   ? arguments.count("expert_model_parallel_size",
                                                     arguments.count("moe_expert_parallel_size", 1))
                                   : 1);
  if (experts && (model || arguments.has("expert_tensor_parallel_size"))) {
    const bool split = !deepspeed || arguments.flag("enable_expert_tensor_parallelism");
    out.set_count("parallel.expert_tp",
                  arguments.count("expert_tensor_parallel_size", split ? tp : 1));
  }
  out.set_count("parallel.micro_batch", arguments.count("micro_batch_size", 1));
  const std::int64_t gpus = set_megatron_gpus(arguments, 1.0 * tp * cp * pp, out);
  set_sharding(arguments, gpus / tp / pp, out);
  out.set("parallel.sequence_parallel", {arguments.flag("sequence_parallel")});
  out.set("parallel.recompute", recomputation(arguments, 1.0 * layers / pp / vpp, out));
  if (arguments.flag("enable_zbh1_pipeline")) out.set_text("parallel.schedule", "zero-bubble");
  set_offloading(arguments, out);
  set_context_kind(arguments, out);
  if (deepspeed) {
    out.notes.emplace_back(
        "DeepSpeed's own JSON file is not read; check parallel.zero and the batch against it");
  }
  return vpp;
}

// Empty where the stack's own choice stands.
std::optional<int> attention_generation(const Arguments& arguments) {
  const std::string backend = arguments.text("attention_backend");
  const int version = arguments.count("flash_attention_version", 0);
  bool flash = false;
  for (const char* name : {"use_flash_attn", "use_flash_attn_v2", "use_flash_attn_triton"})
    flash = arguments.flag(name) || flash;
  const bool engine =
      arguments.logged() || arguments.flag("deepspeed") || arguments.has("transformer_impl")
          ? arguments.text("transformer_impl") == "transformer_engine"
          : true;
  if (backend.ends_with("unfused") || backend.ends_with("local") || (!engine && !flash)) return 0;
  if (version > 0) return std::min(version, 4);
  if (!engine) return 2;
  return backend.ends_with("fused") ? std::optional(3) : std::nullopt;
}

// A command turns these off with a flag of one name, and a log lists them under another. Megatron
// logs its sends as not overlapped in any pipeline that is not interleaved.
void set_default_options(const Arguments& arguments, int vpp, Imported& out) {
  struct Option {
    const char* key;
    const char* off;
    const char* logged;
  };
  for (const auto& [key, off, logged] :
       {Option{"overlap_pp", "no_overlap_p2p_communication", vpp > 1 ? "overlap_p2p_comm" : ""},
        {"fused_accumulation", "no_gradient_accumulation_fusion", "gradient_accumulation_fusion"},
        {"scatter_pp", "no_scatter_gather_tensors_in_pipeline", ""},
        {"overlap_tp_backward", "no_async_tensor_model_parallel_allreduce", ""}}) {
    if (arguments.flag(off) || (arguments.has(logged) && !arguments.flag(logged)))
      out.set(fmt::format("software.{}", key), {false});
  }
  // An export may name a stack whose defaults are not Megatron's.
  if (arguments.noted("software.preset") == nullptr) return;
  if (!arguments.flag("no_overlap_p2p_communication")) out.set("software.overlap_pp", {true});
  if (!arguments.flag("no_gradient_accumulation_fusion"))
    out.set("software.fused_accumulation", {true});
}

void set_expert_software(const Arguments& arguments, Imported& out) {
  out.set("software.overlap_ep", {arguments.flag("overlap_moe_expert_parallel_comm")});
  arguments.pass_over({"moe_enable_deepep", "moe_pad_expert_input_to_capacity"});
  const std::string dispatcher = arguments.text("moe_token_dispatcher_type");
  const std::string backend = arguments.text("moe_flex_dispatcher_backend");
  if (dispatcher == "flex")
    out.set_text("software.moe_dispatcher", backend == "hybridep" ? "hybridep" : "deepep");
  if (dispatcher.empty() || dispatcher == "allgather")
    out.notes.emplace_back("its all-gather of tokens to the experts is timed as an all-to-all");
  const double capacity = arguments.number("moe_expert_capacity_factor", 0);
  out.set_text("training.moe_routing", arguments.flag("moe_router_force_load_balancing") ? "even"
                                       : capacity > 0                                    ? "drop"
                                                                                         : "real");
  if (capacity > 0 && capacity != 1)
    out.warnings.push_back(fmt::format("the experts' capacity of {} is taken to be 1", capacity));
}

void set_software(const Arguments& arguments, int vpp, Imported& out) {
  const bool deepspeed = arguments.flag("deepspeed");
  out.set_text("software.preset", deepspeed ? "deepspeed" : "megatron");
  // A log shows its release's age by the arguments that it lacks.
  if (arguments.logged() && !deepspeed && !arguments.lists("moe_router_dtype")) {
    out.set_text("software.date", !arguments.lists("sequence_parallel")       ? "2021-04"
                                  : !arguments.lists("context_parallel_size") ? "2022-05"
                                                                              : "2023-09");
    out.notes.emplace_back("the release's age is judged by the arguments that it lacks");
  }
  if (const std::optional<int> generation = attention_generation(arguments))
    out.set_count("software.flash_attention", *generation);
  set_default_options(arguments, vpp, out);
  if (deepspeed) return;
  out.set("software.overlap_dp", {arguments.flag("overlap_grad_reduce")});
  out.set("software.overlap_gather", {arguments.flag("overlap_param_gather")});
  out.set("software.overlap_tp", {arguments.flag("tp_comm_overlap")});
  // Its own fusion still makes an FP32 copy of the logits; Transformer Engine's does not.
  if (arguments.flag("cross_entropy_loss_fusion") &&
      arguments.text("cross_entropy_fusion_impl") == "te")
    out.set_text("software.loss", "fused");
  const std::string graphs = arguments.text("cuda_graph_impl");
  if (arguments.flag("enable_cuda_graph") || arguments.flag("external_cuda_graph") ||
      (!graphs.empty() && graphs != "none"))
    out.set("software.cuda_graphs", {true});
}

// An export's comments win over the arguments, but for the count of GPUs.
void set_noted_keys(const Arguments& arguments, Imported& out) {
  std::vector<std::string_view> taken;
  for (const auto& noted : arguments.noted()) {
    if (noted.first == "cluster.gpus") continue;
    std::erase_if(out.keys, [&](const auto& set) { return set.first == noted.first; });
    out.keys.push_back(noted);
    taken.push_back(noted.first);
  }
  if (!taken.empty())
    out.notes.push_back(fmt::format("its comments set {}", fmt::join(taken, ", ")));
}

}  // namespace

Imported megatron(const File& file) {
  const Arguments arguments(file);
  Imported out;
  const std::optional<Model> model = megatron_model(arguments, out);
  if (model) set_model(out, *model);
  set_training(arguments, out);
  set_software(arguments, set_layout(arguments, model, out), out);
  if (model && model->experts > 0 && !arguments.flag("deepspeed"))
    set_expert_software(arguments, out);
  set_noted_keys(arguments, out);
  name_unread_arguments(arguments, out);
  out.warnings.insert(out.warnings.end(), arguments.warnings().begin(), arguments.warnings().end());
  out.notes.insert(out.notes.end(), arguments.notes().begin(), arguments.notes().end());
  out.notes.emplace_back(
      "arguments for the data, the learning rate, logging and checkpoints are ignored. It names no "
      "hardware: add node.preset");
  return out;
}

}  // namespace rackcast::importers
