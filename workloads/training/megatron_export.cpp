#include "workloads/training/megatron_export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "models/parallel/stages.h"
#include "workloads/training/stack_rules.h"

namespace rackcast {
namespace {

class Writer {
 public:
  template <class T>
  void value(std::string_view name, const T& held) {
    lines.push_back(fmt::format("--{} {}", name, held));
  }
  void flag(std::string_view name, bool on = true) {
    if (on) lines.push_back(fmt::format("--{}", name));
  }
  // A key that no argument sets, for an import to read from a comment.
  void note(std::string_view key, const Value& held) {
    notes += fmt::format("# rackcast: {} = {}\n", key, held.toml());
  }
  // The same, where Megatron-LM will do otherwise than was predicted.
  void lacks(std::string_view what, std::string_view key, const Value& held) {
    note(key, held);
    warnings.push_back(fmt::format(
        "Megatron-LM has no argument for {}, so a run will differ from the prediction", what));
  }

  std::vector<std::string> lines;
  std::string notes;
  std::vector<std::string> warnings;
};

template <class Enum>
Value named(Enum choice) {
  return {std::string(name_of(choice))};
}

// Its own grouped GEMM needs Ampere or later, and those GPUs have BF16.
bool has_grouped_gemm(const Gpu& gpu) { return gpu.bf16_flops > FlopRate{}; }

void write_attention(const Model& m, Writer& out) {
  out.value("num-attention-heads", m.heads);
  if (m.latent()) {
    out.flag("multi-latent-attention");
    out.flag("qk-layernorm");
    if (m.q_lora_rank > 0) out.value("q-lora-rank", m.q_lora_rank);
    out.value("kv-lora-rank", m.kv_lora_rank);
    out.value("qk-head-dim", m.qk_nope_head_dim);
    out.value("qk-pos-emb-head-dim", m.qk_rope_head_dim);
    out.value("v-head-dim", m.v_head_dim);
  } else {
    out.value("kv-channels", m.head_dim);
    out.flag("group-query-attention", m.kv_heads < m.heads);
    if (m.kv_heads < m.heads) out.value("num-query-groups", m.kv_heads);
  }
  out.flag("attention-output-gate", m.output_gate);
  if (m.sliding_window == 0) return;
  // It counts the keys before the query's own.
  out.value("window-size", fmt::format("{},0", m.sliding_window - 1));
  if (m.full_attention_every > 0) out.value("window-attn-skip-freq", m.full_attention_every);
}

void write_model(const Job& job, Writer& out) {
  const Model& m = job.model;
  out.value("num-layers", m.layers);
  out.value("hidden-size", m.hidden);
  out.value("ffn-hidden-size", m.ffn_hidden);
  write_attention(m, out);
  out.value("vocab-size", m.vocab);
  out.flag("swiglu", m.gated_mlp);
  out.flag("untie-embeddings-and-output-weights", !m.tied_embeddings);
  out.flag("disable-bias-linear", !m.bias);
  if (!m.bias) out.value("normalization", "RMSNorm");
  if (m.learned_positions == 0) out.value("position-embedding-type", "rope");
  out.value("max-position-embeddings", std::max(m.learned_positions, job.training.seq_len));
  if (m.learned_positions > 0 && m.learned_positions < job.training.seq_len) {
    out.lacks("fewer learned positions than a sequence has", "model.learned_positions",
              {std::int64_t{m.learned_positions}});
  }
  if (m.mtp_layers > 0) out.value("mtp-num-layers", m.mtp_layers);
  if (m.mtp_layers > 0 && m.learned_positions > 0)
    out.warnings.emplace_back("Megatron-LM refuses multi-token layers with learned positions");
}

// Hybrids and multimodal models have scripts of their own, whose arguments are not written.
void note_other_layers(Scenario scenario, Writer& out) {
  const Model& m = scenario.job.model;
  Scenario plain;
  std::vector<std::string> keys;
  declare::Settings settings = declare::gathered(declare::model);
  const auto first = std::find_if(settings.begin(), settings.end(),
                                  [](const auto& it) { return it.key == "model.layer_pattern"; });
  for (const Setting<Scenario>& setting : std::span(first, settings.end())) {
    const bool unused = m.tower.images == 0 && (setting.key.starts_with("model.vision") ||
                                                setting.key == "model.image_tokens");
    if (unused ||
        among(setting.key, {"model.output_gate", "model.expert_latent", "model.quantization"}))
      continue;
    const std::optional<Value> value = setting.write(scenario);
    if (!value || value->toml() == setting.write(plain).value_or(Value{}).toml()) continue;
    out.note(setting.key, *value);
    keys.push_back(setting.key);
  }
  if (!m.latent() && m.v_dim() != m.head_dim)
    out.note(keys.emplace_back("model.v_head_dim"), {std::int64_t{m.v_dim()}});
  if (!m.latent() && m.q_lora_rank > 0)
    out.note("model.q_lora_rank", {std::int64_t{m.q_lora_rank}});
  if (m.tower.images > 0) {
    out.note("training.images", {std::int64_t{m.tower.images}});
    out.note("training.freeze_vision", {m.tower.frozen});
  }
  if (keys.empty()) return;
  out.warnings.push_back(
      fmt::format("these arguments give a plain decoder, and not this model: add your own for {}",
                  fmt::join(keys, ", ")));
}

void write_experts(const Job& job, const Gpu& gpu, Writer& out) {
  const Model& m = job.model;
  out.value("num-experts", m.experts);
  out.value("moe-router-topk", m.top_k);
  out.flag("moe-router-pre-softmax", m.top_k == 1);
  out.value("moe-ffn-hidden-size", m.expert_ffn_hidden);
  if (m.shared_expert_ffn_hidden > 0)
    out.value("moe-shared-expert-intermediate-size", m.shared_expert_ffn_hidden);
  if (m.expert_latent > 0) out.value("moe-latent-size", m.expert_latent);
  if (m.dense_layers > 0)
    out.value("moe-layer-freq",
              fmt::format("'([0]*{}+[1]*{})'", m.dense_layers, m.layers - m.dense_layers));
  out.flag("moe-grouped-gemm", has_grouped_gemm(gpu));
  if (!has_grouped_gemm(gpu)) {
    out.warnings.push_back(fmt::format(
        "Megatron-LM has no grouped GEMM on the {}, so a run will be slower than the prediction",
        gpu.name));
  }
  const MoeDispatcher dispatcher = job.software.moe_dispatcher;
  const bool flex = dispatcher != MoeDispatcher::kAllToAll && job.expert_span() > 1;
  out.value("moe-token-dispatcher-type", flex ? "flex" : "alltoall");
  if (flex) {
    out.value("moe-flex-dispatcher-backend", name_of(dispatcher));
    out.value("moe-router-dtype", "fp32");
  } else if (dispatcher != MoeDispatcher::kAllToAll) {
    out.lacks("a fused dispatcher on one GPU", "software.moe_dispatcher", named(dispatcher));
  }
  out.flag("moe-router-force-load-balancing", job.training.moe_routing == MoeRouting::kEven);
  if (job.training.moe_routing == MoeRouting::kDrop) out.value("moe-expert-capacity-factor", 1);
  out.flag("moe-pad-expert-input-to-capacity", job.training.moe_routing == MoeRouting::kDrop);
}

void write_precisions(const Job& job, Writer& out) {
  const Training& t = job.training;
  const Precision working = working_precision(t.precision);
  const bool wide_gradients = job.gradient_precision() == Precision::kFp32;
  out.flag("bf16", working == Precision::kBf16);
  out.flag("fp16", working == Precision::kFp16);
  out.flag("grad-reduce-in-bf16", working == Precision::kBf16 && !wide_gradients);
  out.flag("accumulate-allreduce-grads-in-fp32", working == Precision::kFp16 && wide_gradients);
  if (wide_gradients && t.grad_precision != Precision::kFp32)
    out.note("training.grad_precision", named(t.grad_precision));
  if (bytes_per_value(working) > 2 && !wide_gradients) {
    out.lacks("16-bit gradients of 32-bit weights", "training.grad_precision",
              named(t.grad_precision));
  }
  if (job.shards_within_step()) {
    const std::string_view dtype =
        wide_gradients || bytes_per_value(working) > 2 ? "fp32" : name_of(working);
    out.value("megatron-fsdp-main-grads-dtype", dtype);
    out.value("megatron-fsdp-grad-comm-dtype", dtype);
  }
  if (t.precision == Precision::kTf32) out.lacks("TF32", "training.precision", named(t.precision));
  if (t.precision == Precision::kNvfp4) out.value("fp4-format", "e2m1");
  if (t.precision == Precision::kFp8 || t.precision == Precision::kMxfp8) {
    const bool rowwise = t.fp8_scaling == Fp8Scaling::kRowwise;
    out.value("fp8-format", "hybrid");
    out.value("fp8-recipe", t.precision == Precision::kMxfp8 ? "mxfp8"
                            : rowwise                        ? "tensorwise"
                                                             : name_of(t.fp8_scaling));
    if (rowwise && t.precision == Precision::kFp8)
      out.lacks("row-wise FP8 scales", "training.fp8_scaling", named(t.fp8_scaling));
  }
  if (t.precision == Precision::kNvfp4 || t.precision == Precision::kMxfp8)
    out.note("training.fp8_scaling", named(t.fp8_scaling));
  if (t.fp8_attention) {
    out.lacks("FP8 attention (its TransformerConfig has fp8_dot_product_attention)",
              "training.fp8_attention", {true});
  }
}

void write_optimizer(const Job& job, Writer& out) {
  const Precision moments = job.training.optimizer_precision;
  out.flag("optimizer-cpu-offload", job.parallel.offload);
  out.flag("use-precision-aware-optimizer", job.parallel.offload || moments != Precision::kFp32);
  if (moments == Precision::kFp32) return;
  out.value("exp-avg-dtype", name_of(moments));
  out.value("exp-avg-sq-dtype", name_of(moments));
  out.warnings.emplace_back(
      "Megatron-LM keeps master weights beside 16-bit moments, so a run will need more memory than "
      "the prediction");
}

void write_training(const Job& job, Writer& out) {
  const Training& t = job.training;
  out.value("seq-length", t.seq_len);
  out.value("global-batch-size", t.global_batch);
  out.value("micro-batch-size", job.parallel.micro_batch);
  if (t.tokens > 0)
    out.value("train-iters", fmt::format("{:.0f}", std::ceil(t.tokens / t.tokens_per_step())));
  write_precisions(job, out);
  write_optimizer(job, out);
  if (t.lora_rank > 0) {
    out.lacks("LoRA", "training.lora_rank", {std::int64_t{t.lora_rank}});
    out.note("training.base_precision", named(t.base_precision));
    out.note("training.lora_targets", named(t.lora_targets));
  }
  if (t.document_mask) {
    out.lacks("a document mask for fused attention, but on packed data", "training.document_mask",
              {true});
    out.note("training.document_len", {std::int64_t{t.document_len}});
  }
  if (t.dropout) return;
  out.value("attention-dropout", 0);
  out.value("hidden-dropout", 0);
}

// Chunks of unequal length need the layout spelt out: E is the embedding, t a layer, m a
// multi-token layer and L the loss.
void write_pipeline(const Job& job, Writer& out) {
  const Parallel& p = job.parallel;
  out.value("pipeline-model-parallel-size", p.pp);
  if (p.schedule != Schedule::kOneFOneB) {
    out.lacks(fmt::format("the {} schedule", name_of(p.schedule)), "parallel.schedule",
              named(p.schedule));
  }
  if (p.pp == 1) return;
  const std::vector<int> layers = layers_per_chunk(job);
  if (std::count(layers.begin(), layers.end(), layers.front()) == std::ssize(layers)) {
    if (p.vpp > 1) out.value("num-layers-per-virtual-pipeline-stage", layers.front());
    return;
  }
  std::vector<std::string> chunks;
  chunks.reserve(layers.size());
  for (const int count : layers) chunks.emplace_back(count, 't');
  out.value("pipeline-model-parallel-layout", fmt::format("'E{}{}L'", fmt::join(chunks, "|"),
                                                          std::string(job.model.mtp_layers, 'm')));
}

// Megatron recomputes the same number of layers in every chunk.
void write_full_recomputation(const Job& job, Writer& out) {
  const double share = job.parallel.recompute.share;
  const double layers = share * job.model.layers / job.chunks();
  const std::int64_t whole = share < 1 ? std::max<std::int64_t>(std::llround(layers), 1) : 1;
  out.value("recompute-granularity", "full");
  out.value("recompute-method", share < 1 ? "block" : "uniform");
  out.value("recompute-num-layers", whole);
  if (share < 1 && std::abs(layers - static_cast<double>(whole)) > 1e-9)
    out.lacks("recomputing part of a layer in each chunk", "parallel.recompute", {share});
}

void write_recomputation(const Job& job, const Gpu& gpu, Writer& out) {
  const RecomputeKind kind = job.parallel.recompute.kind;
  if (kind == RecomputeKind::kPerOp)
    out.lacks("per-op recomputation", "parallel.recompute", named(kind));
  if (kind == RecomputeKind::kFull) write_full_recomputation(job, out);
  if (kind != RecomputeKind::kSelective) return;
  out.value("recompute-granularity", "selective");
  const bool experts = job.model.experts > 0 && has_grouped_gemm(gpu);
  if (job.model.latent() || experts) {
    out.value("recompute-modules",
              fmt::format("{}{}", job.model.latent() ? "mla_up_proj" : "core_attn",
                          experts ? " moe_act" : ""));
  }
}

void write_sharding(const Job& job, Writer& out) {
  const Parallel& p = job.parallel;
  out.flag("use-distributed-optimizer", p.zero > 0);
  if (job.shards_within_step()) {
    out.flag("use-megatron-fsdp");
    out.value("data-parallel-sharding-strategy",
              p.zero == 3 ? "optim_grads_params" : "optim_grads");
    out.value("ckpt-format", "fsdp_dtensor");
  } else if (p.zero > 1) {
    out.lacks(fmt::format("ZeRO {} in a pipeline", p.zero), "parallel.zero",
              {std::int64_t{p.zero}});
  }
  if (p.zero > 0 && p.shard_group > 0)
    out.value("num-distributed-optimizer-instances", job.dp() * p.cp / p.shard_group);
}

void write_layout(const Job& job, const Gpu& gpu, Writer& out) {
  const Parallel& p = job.parallel;
  out.value("tensor-model-parallel-size", p.tp);
  write_pipeline(job, out);
  out.value("context-parallel-size", p.cp);
  if (p.cp > 1 && p.cp_kind != CpKind::kRing)
    out.value("cp-comm-type", p.cp_kind == CpKind::kUlysses ? "a2a" : "all_gather");
  if (job.model.experts > 0) {
    out.value("expert-model-parallel-size", p.ep);
    out.value("expert-tensor-parallel-size", p.expert_tp);
  }
  out.flag("sequence-parallel", p.tp > 1 && p.sequence_parallel);
  write_sharding(job, out);
  write_recomputation(job, gpu, out);
  if (p.offload_layers > 0) out.value("cpu-offloading-num-layers", p.offload_layers);
  std::vector<std::string_view> offloaded;
  for (const Offloaded part : all_of_enum<Offloaded>()) {
    if (p.offloaded[part]) offloaded.push_back(name_of(part));
  }
  if (!offloaded.empty()) {
    out.lacks(fmt::format("offloading all the {}", fmt::join(offloaded, " and ")),
              "parallel.offloaded", {fmt::format("{}", fmt::join(offloaded, "+"))});
  }
}

// The third generation stands for cuDNN's kernels too, which need no package of their own.
void write_attention_backend(int generation, Writer& out) {
  out.value("attention-backend", generation == 0 ? "unfused" : generation == 3 ? "fused" : "flash");
  if (generation != 0 && generation != 3)
    out.value("flash-attention-version", std::max(generation, 2));
  if (generation == 1) out.lacks("FlashAttention 1", "software.flash_attention", {std::int64_t{1}});
}

// Graphs of each layer leave out what has no fixed shape, and cannot hold recomputation or
// offloading. One of the whole step can, if the host never reads the loss.
void write_graphs(const Job& job, Writer& out) {
  if (job.parallel.recompute.kind == RecomputeKind::kFull || job.parallel.offload_layers > 0) {
    out.value("cuda-graph-impl", "full_iteration");
    out.flag("no-check-for-nan-in-loss-and-grad");
    return;
  }
  out.value("cuda-graph-impl", "transformer_engine");
  if (job.model.experts == 0) return;
  out.value("cuda-graph-modules", job.training.moe_routing == MoeRouting::kDrop
                                      ? "attn moe_router"
                                      : "attn moe_router moe_preprocess");
}

// The options that no argument turns on, or none off. A stack's constants were fitted with its own.
void note_stack(const Job& job, Writer& out) {
  const Software& s = job.software;
  const Parallel& p = job.parallel;
  out.note("software.preset", {s.preset});
  if (!s.date.empty()) out.note("software.date", {s.date});
  if (s.tuning != Tuning::kBenchmark) out.note("software.tuning", named(s.tuning));
  if (s.sharder != Sharder::kMegatron) out.note("software.sharder", named(s.sharder));
  if (s.loss == Loss::kChunked || (s.loss == Loss::kCompiled && s.compiled)) {
    out.lacks(fmt::format("a {} loss", name_of(s.loss)), "software.loss", named(s.loss));
  } else {
    out.note("software.loss", named(s.loss));
  }
  if (p.cp > 1) out.note("parallel.cp_kind", named(p.cp_kind));
  const bool whole_sequences = p.tp > 1 && !p.sequence_parallel;
  struct Option {
    const char* key;
    bool value;
    bool differs;  // from what Megatron-LM does, in this job
  };
  for (const auto& [key, value, differs] :
       {Option{"software.compiled", s.compiled, s.compiled},
        {"software.fused_norm", s.fused_norm, !s.fused_norm},
        {"software.repeats_kv", s.repeats_kv, s.repeats_kv},
        {"software.parallel_loss", s.parallel_loss, !s.parallel_loss && p.tp > 1},
        {"software.overlap_tp_backward", s.overlap_tp_backward || s.overlap_tp,
         !s.overlap_tp_backward && !s.overlap_tp && p.tp > 1},
        {"software.scatter_pp", s.scatter_pp, s.scatter_pp && whole_sequences && p.pp > 1},
        {"software.balance_stages", s.balance_stages, false}}) {
    differs ? out.lacks(fmt::format("{} = {}", key, value), key, {value}) : out.note(key, {value});
  }
}

void write_software(const Job& job, Writer& out) {
  const Software& s = job.software;
  const Parallel& p = job.parallel;
  out.flag("tp-comm-overlap", p.tp > 1 && p.sequence_parallel && s.overlap_tp);
  out.flag("overlap-grad-reduce", s.overlap_dp);
  out.flag("overlap-param-gather", s.overlap_dp && p.zero > 0 && (s.overlap_gather || p.zero == 3));
  out.flag("no-overlap-p2p-communication", p.pp > 1 && !s.overlap_pp);
  out.flag("overlap-moe-expert-parallel-comm", s.overlap_ep && p.ep > 1);
  out.flag("no-gradient-accumulation-fusion", !s.fused_accumulation);
  out.flag("cross-entropy-loss-fusion", s.loss == Loss::kFused);
  if (s.loss == Loss::kFused) out.value("cross-entropy-fusion-impl", "te");
  write_attention_backend(s.flash_attention, out);
  if (s.cuda_graphs) write_graphs(job, out);
  note_stack(job, out);
}

// Before Blackwell, tensor- and context-parallel traffic overlaps only if all kernels share one
// queue. FSDP and overlapped all-to-alls need several.
std::string launch_environment(const Job& job, const Gpu& gpu) {
  if (job.shards_within_step()) return "env -u CUDA_DEVICE_MAX_CONNECTIONS ";
  if (job.software.overlap_ep && job.parallel.ep > 1) return "CUDA_DEVICE_MAX_CONNECTIONS=32 ";
  const bool orders_by_priority =
      gpu.architecture.starts_with("blackwell") || gpu.architecture == "rubin";
  return job.parallel.tp * job.parallel.cp > 1 && !orders_by_priority
             ? "CUDA_DEVICE_MAX_CONNECTIONS=1 "
             : "";
}

// torchrun starts as many processes on every node.
std::string launcher(const Scenario& scenario) {
  const Node& node = scenario.cluster.node;
  const int gpus = scenario.job.training.gpus;
  int each = std::clamp(node.is_rack() ? node.rails : node.gpus, 1, gpus);
  while (gpus % each != 0) --each;
  return fmt::format("{}torchrun --nnodes {} --nproc-per-node {} pretrain_gpt.py",
                     launch_environment(scenario.job, scenario.cluster.gpu), gpus / each, each);
}

}  // namespace

StackRules megatron_rules() {
  using enum StackRule;
  StackRules rules;
  for (const StackRule rule :
       {kWholeRounds, kInterleavingOverlaps, kEvenShards, kCpFusedAttention, kOffloadAlone,
        kGraphsStatic, kExpertsSplitSequences, kExpertBiasUnsplit, kEpOverlapInterleaves,
        kDeepEpDropless, kExpertRecomputeCurrentScaling})
    rules[rule] = true;
  return rules;
}

Launch megatron_arguments(const Scenario& scenario) {
  const Job& job = scenario.job;
  const Gpu& gpu = scenario.cluster.gpu;
  Writer out;
  out.warnings =
      messages_of(broken_rules(job, megatron_rules(), "Megatron-LM"), Severity::kWarning);
  out.note("cluster.gpus", {std::int64_t{job.training.gpus}});
  write_model(job, out);
  note_other_layers(scenario, out);
  if (job.model.experts > 0) write_experts(job, gpu, out);
  write_training(job, out);
  write_layout(job, gpu, out);
  write_software(job, out);
  return {
      fmt::format("{}\n# On {} GPUs, put these and your own data, tokenizer and learning rate "
                  "after:\n#   {}\n# The prediction also used what follows, which `rackcast "
                  "import` reads.\n{}",
                  fmt::join(out.lines, " \\\n"), job.training.gpus, launcher(scenario), out.notes),
      out.warnings};
}

}  // namespace rackcast
