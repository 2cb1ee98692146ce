// Peak memory on the fullest GPU, which decides whether a job fits or runs out of memory (OOM).
#pragma once

#include "models/hardware/gpu.h"
#include "models/parallel/stages.h"

namespace rackcast {

struct BytesPerParameter {
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
};
BytesPerParameter bytes_per_parameter(const Job& job);

// How many parameters one GPU holds optimizer state for.
double sharded_parameters(const Job& job, Parameters parameters);

// What a tool reports: live tensors; the allocator's pool; the whole device.
enum class MemoryKind { kAllocated, kReserved, kDevice };
constexpr Names<3> names(MemoryKind /*unused*/) { return {"allocated", "reserved", "nvidia-smi"}; }

// When in a step a training job's memory peaks.
enum class MemoryMoment { kLoss, kBackward, kOptimizer };
constexpr Names<3> names(MemoryMoment /*unused*/) { return {"loss", "backward", "optimizer"}; }

struct Memory {
  int stage = 0;
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes activations;
  Bytes buffers;  // gathered weights, gradients on their way out, the optimizer's copies
  Bytes slack;    // reserved by the allocator but unused
  Bytes runtime;  // the CUDA context, NCCL, libraries
  Bytes capacity;
  Bytes kv_cache;
  Bytes on_host;  // what is offloaded
  std::optional<MemoryMoment> moment = {};
  Bytes releasable = {};  // of the slack

  Bytes other() const { return buffers + slack + runtime; }
  Bytes peak(MemoryKind kind = MemoryKind::kDevice) const;
  // On a GPU of this capacity. Before it gives up, the allocator frees the blocks that are wholly
  // unused.
  Memory within(Bytes room) const;
  bool fits() const { return peak() <= capacity; }
};

Memory peak_memory(const Job& job, const Stages& stages, const Gpu& gpu);
Memory peak_memory(const Job& job, const Gpu& gpu);

// What a job can have of a GPU's memory.
Bytes usable_memory(const Gpu& gpu);

// Cheap lower bounds on peak memory. state_floor is the mean GPU's share of the weights, gradients
// and optimizer state. memory_floor is the first stage's memory, with the microbatches that every
// schedule keeps in flight there.
Bytes state_floor(const Job& job, Parameters whole_model);
Bytes memory_floor(const Job& job, const Stages& stages);
// What state_floor holds when the backward pass starts. Only this may be added to all the saved
// activations.
Bytes state_floor_at_loss(const Job& job, Parameters whole_model);

inline Bytes Memory::peak(MemoryKind kind) const {
  Bytes total = weights + gradients + optimizer + activations + buffers + kv_cache;
  if (kind != MemoryKind::kAllocated) total += slack;
  if (kind == MemoryKind::kDevice) total += runtime;
  return total;
}

}  // namespace rackcast
