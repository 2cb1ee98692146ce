// The words in which a workload asks for work and hardware prices it.
#pragma once

#include <variant>

#include "models/basics.h"

namespace rackcast {

enum class Precision { kFp32, kTf32, kFp16, kBf16, kFp8, kMxfp8, kNvfp4 };
constexpr Names<7> names(Precision /*unused*/) {
  return {"fp32", "tf32", "fp16", "bf16", "fp8", "mxfp8", "nvfp4"};
}

// Narrow precisions apply to the layers' matrix products. All else stays in 16 bits.
constexpr bool is_narrow(Precision p) { return p >= Precision::kFp8; }

constexpr double bytes_per_value(Precision p) {
  if (p <= Precision::kTf32) return 4;
  if (p <= Precision::kBf16) return 2;
  return p == Precision::kNvfp4 ? 0.5 : 1;
}

// The precision of everything outside the narrow products.
constexpr Precision working_precision(Precision p) { return is_narrow(p) ? Precision::kBf16 : p; }

// How many values share one FP8 scale factor.
enum class Fp8Scaling { kTensorwise, kDelayed, kRowwise, kBlockwise };
constexpr Names<4> names(Fp8Scaling /*unused*/) {
  return {"tensorwise", "delayed", "rowwise", "blockwise"};
}

// `batch` products of an m x k matrix with a k x n one.
struct Matmul {
  double m = 1;
  double n = 1;
  double k = 1;
  double batch = 1;
  Precision precision = Precision::kBf16;
  double output_bytes = 2;   // moved for each output value; more when it accumulates in place
  bool fine_scales = false;  // FP8 scaled by row or block, outside the tensor cores
};

// Fused attention.
struct Attention {
  double batch = 1;
  double heads = 1;
  double kv_heads = 1;
  double queries = 1;
  double keys = 1;  // that a query sees, on average: half the sequence under a causal mask
  double head_dim = 128;
  double v_head_dim = 128;
  int generation = 3;  // of FlashAttention; cuDNN's counts as 3
  bool backward = false;
  bool paged = false;  // reads its keys from a serving engine's cache
  Precision precision = Precision::kBf16;
};

// A kernel that only streams memory: a norm, an activation, a cast, the optimizer.
struct Sweep {
  Bytes traffic;
};

using Kernel = std::variant<Matmul, Attention, Sweep>;

enum class Collective { kAllReduce, kAllGather, kReduceScatter, kAllToAll, kSendRecv };
constexpr Names<5> names(Collective /*unused*/) {
  return {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "send_recv"};
}

struct Message {
  Collective op = Collective::kAllReduce;
  Bytes size;  // as nccl-tests counts it: the whole buffer
  // In an all-to-all: how many copies of each item the buffer holds, where those bound for the
  // same place travel only once.
  int merged_copies = 1;
};

}  // namespace rackcast
