// How a model is trained: the batch, the layout over the GPUs, and the software.
#pragma once

#include <any>
#include <map>
#include <optional>
#include <string>
#include <typeindex>

#include "models/inference.h"
#include "models/kernel.h"
#include "models/layers/model.h"
#include "models/named_constants.h"
#include "models/phases.h"
#include "models/stack_rules.h"

namespace rackcast {

enum class MoeRouting { kEven, kReal, kDrop };
constexpr Names<3> names(MoeRouting /*unused*/) { return {"even", "real", "drop"}; }

enum class LoraTargets { kAll, kAttention };
constexpr Names<2> names(LoraTargets /*unused*/) { return {"all", "attention"}; }

struct Training {
  int seq_len = 1;
  int global_batch = 1;
  int gpus = 1;
  double tokens = 0;
  double samples = 0;  // input only: converted to `tokens`
  Bytes sample_size;
  Bytes dataset_size;
  Bandwidth decode_rate{200e6};  // estimated
  Precision precision = Precision::kBf16;
  Precision grad_precision = Precision::kFp32;
  Precision optimizer_precision = Precision::kFp32;
  Fp8Scaling fp8_scaling = Fp8Scaling::kTensorwise;
  bool fp8_attention = false;
  bool dropout = false;
  MoeRouting moe_routing = MoeRouting::kReal;
  int copies = 1;  // of the job, side by side; or a served model's replicas
  int lora_rank = 0;
  Precision base_precision = Precision::kBf16;  // of the weights that LoRA freezes
  LoraTargets lora_targets = LoraTargets::kAll;
  bool document_mask = false;
  int document_len = 0;  // the mean, under a document mask

  Seconds load_time = {};  // the least that the loader takes for a step's batch
  int accumulation = 0;    // input only: converted to `global_batch`

  double tokens_per_step() const { return 1.0 * seq_len * global_batch; }
};

enum class RecomputeKind { kNone, kSelective, kPerOp, kFull };
constexpr Names<4> names(RecomputeKind /*unused*/) {
  return {"none", "selective", "per-op", "full"};
}

struct Recompute {
  RecomputeKind kind = RecomputeKind::kNone;
  double share = 1;  // of the layers

  bool operator==(const Recompute&) const = default;
};

enum class Schedule { kOneFOneB, kGpipe, kZeroBubble, kDualPipe };
constexpr Names<4> names(Schedule /*unused*/) {
  return {"1f1b", "gpipe", "zero-bubble", "dualpipe"};
}

// How context parallelism brings a query and its keys together.
enum class CpKind { kRing, kUlysses, kAllGather };
constexpr Names<3> names(CpKind /*unused*/) { return {"ring", "ulysses", "all-gather"}; }

// What may live in host memory.
enum class Offloaded { kWeights, kGradients, kOptimizer, kActivations };
constexpr Names<4> names(Offloaded /*unused*/) {
  return {"weights", "gradients", "optimizer", "activations"};
}

struct Parallel {
  int tp = 1;
  int pp = 1;
  int vpp = 1;
  int cp = 1;
  int ep = 1;
  int expert_tp = 1;
  int micro_batch = 1;
  int zero = 1;
  int shard_group = 0;  // 0 means the whole data-parallel group
  bool sequence_parallel = true;
  Recompute recompute;
  Schedule schedule = Schedule::kOneFOneB;
  int offload_layers = 0;
  std::optional<int> first_stage_layers;
  std::optional<int> last_stage_layers;
  bool offload = false;  // the optimizer runs on the host
  // Its entry for the optimizer is input only: the reader moves it to `offload`.
  EnumArray<Offloaded, bool> offloaded = {};
  CpKind cp_kind = CpKind::kRing;
  int attention_dp = 0;  // of a served model; 0 means ep / tp

  bool operator==(const Parallel&) const = default;

  // The weights' gradients are a pass of their own.
  bool splits_backward() const {
    return schedule == Schedule::kZeroBubble || schedule == Schedule::kDualPipe;
  }
  // DualPipe runs two pipelines in opposite directions, so a GPU holds two stages.
  int stages_held() const { return schedule == Schedule::kDualPipe ? 2 : 1; }
  // Only what is sharded during the step can wait on the host.
  bool offloads_weights() const { return offloaded[Offloaded::kWeights] && zero == 3 && pp == 1; }
  bool offloads_gradients() const {
    return offloaded[Offloaded::kGradients] && zero >= 2 && pp == 1;
  }
  // Whether any of the model's state may, under a layout that allows it.
  bool offloads_state() const {
    return offload || offloaded[Offloaded::kWeights] || offloaded[Offloaded::kGradients];
  }
  bool offloads() const {
    return offload || offloads_weights() || offloads_gradients() ||
           offloaded[Offloaded::kActivations];
  }
};

enum class MoeDispatcher { kAllToAll, kDeepEp, kHybridEp };
constexpr Names<3> names(MoeDispatcher /*unused*/) { return {"alltoall", "deepep", "hybridep"}; }

// The parts of a layout that a stack may lack.
enum class Feature {
  kTp,
  kSequenceParallel,
  kPp,
  kVpp,
  kZeroBubble,
  kCp,
  kEp,
  kZero0,
  kZero1,
  kZero2,
  kZero3,
  kSelective,
  kPerOp,
  kFull,
  kDualPipe
};
constexpr Names<15> names(Feature /*unused*/) {
  return {"tp",          "sequence-parallel",
          "pp",          "vpp",
          "zero-bubble", "cp",
          "ep",          "zero-0",
          "zero-1",      "zero-2",
          "zero-3",      "selective",
          "per-op",      "full",
          "dualpipe"};
}
using Features = EnumArray<Feature, bool>;

inline Features usual_features() {
  Features features;
  features.values.fill(true);
  features[Feature::kZeroBubble] = features[Feature::kDualPipe] = false;
  return features;
}

// The features that `layout` needs and `features` lacks.
std::vector<Feature> lacking(const Features& features, const Parallel& layout);

enum class Tuning { kBenchmark, kProduction };
constexpr Names<2> names(Tuning /*unused*/) { return {"benchmark", "production"}; }

// The library that holds the weights and the gradients, and so decides what is allocated when.
enum class Sharder { kMegatron, kFsdp, kDeepSpeed, kDdp };
constexpr Names<4> names(Sharder /*unused*/) { return {"megatron", "fsdp", "deepspeed", "ddp"}; }

// How the cross-entropy is worked out from the logits.
enum class Loss { kEager, kCompiled, kFused, kChunked };
constexpr Names<4> names(Loss /*unused*/) { return {"eager", "compiled", "fused", "chunked"}; }

// What a stack leaves off, and a team that tunes its job would try.
enum class Speedup { kDeepEp, kHybridEp, kOverlapEp, kCudaGraphs };
constexpr Names<4> names(Speedup /*unused*/) {
  return {"deepep", "hybridep", "overlap-ep", "cuda-graphs"};
}
using Speedups = EnumArray<Speedup, bool>;

// The options of a software stack.
struct Software {
  std::string preset;
  std::string date;
  int flash_attention = 3;
  bool overlap_dp = true;
  bool overlap_gather = false;
  bool overlap_tp = false;
  bool overlap_tp_backward = false;
  bool overlap_pp = false;
  bool overlap_ep = false;
  bool scatter_pp = false;
  bool compiled = false;
  bool cuda_graphs = false;
  bool fused_norm = true;
  bool fused_accumulation = false;
  bool parallel_loss = true;
  bool balance_stages = false;
  MoeDispatcher moe_dispatcher = MoeDispatcher::kAllToAll;
  Features supports = usual_features();
  bool channels_last = false;
  // Of a serving engine's scheduler.
  int max_sequences = 1024;
  int chunk_tokens = 8192;
  Bytes bucket_size = {};  // of gradients that are reduced together; zero for Megatron's rule

  StackRules rules = {};
  Tuning tuning = Tuning::kBenchmark;
  Sharder sharder = Sharder::kMegatron;
  Speedups speedups = {};
  // More of a serving engine's.
  bool preempts = true;
  bool mixed_batches = true;
  bool narrow_cache = false;
  double host_speed = 1;  // of the CPU that launches a training step, over the measured runs'
  Loss loss = Loss::kEager;
  bool repeats_kv = false;
  bool hybrid_engine = false;
};

// How efficient a software stack is. models/constants.cpp says what each constant means; the values
// here are the estimates from which the fit starts.
struct Stack {
  double matmul_rate = 0.97;
  double attention_rate = 0.95;
  double flash1_rate = 0.55;
  double elementwise_traffic = 1.5;
  double compiled_traffic = 0.6;
  double unfused_norm_traffic = 11;
  double softmax_traffic = 1;
  double cast_traffic = 1.3;
  double loss_traffic = 24;
  double optimizer_traffic = 1.5;
  double shard_traffic = 6;
  Seconds launch_time = 20 * kMicrosecond;
  Seconds collective_launch = 100 * kMicrosecond;
  double host_jitter = 0.15;
  double narrow_launches = 2;
  double graph_launches = 0.15;
  double expert_launches = 0.5;
  double sort_launches = 0.2;
  Seconds microbatch_overhead = 500 * kMicrosecond;
  Seconds pipeline_sync = 300 * kMicrosecond;
  Seconds step_overhead = 15 * kMillisecond;
  double collective_rate = 0.9;
  double fabric_rate = 0.9;
  double overlap_tax = 0.18;
  double dispatch_rate = 1;
  double routing_imbalance = 1.3;
  double activation_overhead = 1.05;
  double logit_bytes = 8;
  double allocator_slack = 0.04;
  Bytes runtime_memory = 1.5 * kGiB;

  double conv_rate = 1;
  double first_norm_traffic = 1.2;
  double half_norm_traffic = 1.3;
  double last_norm_traffic = 1;
  double transpose_traffic = 0.6;
  Seconds image_step_overhead = 3 * kMillisecond;

  double engine_matmul_rate = 1;
  double engine_attention_rate = 0.9;
  double cache_read_rate = 0.9;
  double engine_elementwise_traffic = 1.3;
  double graph_kernel_latency = 0.8;
  double engine_collective_latency = 0.6;
  double engine_collective_rate = 0.9;
  double engine_expert_rate = 0.8;
  Seconds iteration_overhead = 500 * kMicrosecond;
  Seconds sequence_overhead = 5 * kMicrosecond;
  Seconds eager_layer_time = 250 * kMicrosecond;
  Seconds request_overhead = 5 * kMillisecond;

  NamedConstants named = {};
};

// The workloads that release 0.1 had. Any other takes a number after them.
enum class Workload { kLanguage, kVision, kPhases, kServing };
constexpr Names<4> names(Workload /*unused*/) {
  return {"language", "vision", "phases", "serving"};
}

struct Job {
  Model model;
  Training training;
  Parallel parallel;
  Software software;
  Stack stack;  // fitted
  Workload workload = Workload::kLanguage;
  Inference inference;
  std::vector<WorkPhase> phases;

  // The settings of workloads that have no member here, each under its type.
  std::map<std::type_index, std::any> own = {};

  // Kept for release 0.1's API, and defined in compat/. Prefer the job's WorkloadModel.
  bool serves() const;
  bool counts_tokens() const;

  // False where the user wrote the step's kernels out as phases, in place of a network.
  bool has_network() const { return phases.empty(); }

  // Ranks are ordered as Megatron orders them: tensor, context, data, pipeline, fastest first.
  int stage_ranks() const { return training.gpus / parallel.pp; }
  int dp() const { return stage_ranks() / (parallel.tp * parallel.cp); }
  int microbatches() const { return (training.global_batch - 1) / dp() / parallel.micro_batch + 1; }
  int chunks() const { return parallel.pp * parallel.vpp; }
  int expert_span() const { return model.experts > 0 ? parallel.expert_tp * parallel.ep : 1; }
  // A pipeline would gather and reduce for every microbatch, so there ZeRO 2 and 3 keep a stage's
  // weights and gradients whole during the step, as PyTorch does.
  bool shards_within_step() const { return parallel.zero >= 2 && parallel.pp == 1; }
  // The first pass starts before all the updated weights are gathered.
  bool gathers_beside_passes() const {
    return software.overlap_dp && (software.overlap_gather || parallel.zero == 3);
  }
  // Quoted: DeepSpeed's pipelines in BF16 shard the optimizer even with no ZeRO
  // (deepspeed/runtime/bf16_optimizer.py).
  bool has_bf16_optimizer() const {
    return software.sharder == Sharder::kDeepSpeed && parallel.pp > 1 &&
           working_precision(training.precision) == Precision::kBf16;
  }
  // A stack's FP16 gradients are for FP16 weights. Beside BF16 ones, that optimizer sums in FP32.
  Precision gradient_precision() const {
    const bool widened = has_bf16_optimizer() && training.grad_precision == Precision::kFp16;
    return widened ? Precision::kFp32 : training.grad_precision;
  }
  // The experts get uneven counts of tokens, which the host must read.
  bool has_ragged_experts() const { return training.moe_routing != MoeRouting::kDrop; }
};

// The useful FLOPs of a training step.
Flops training_step_flops(const Job& job);

}  // namespace rackcast
