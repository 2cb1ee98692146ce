#include "models/parallel/memory_timeline.h"

#include <algorithm>

#include "models/parallel/ranks.h"
#include "models/parallel/step_constants.h"

namespace rackcast {
namespace {

// Quoted: DeepSpeed's defaults, in parameters (deepspeed/runtime/zero/config.py): the bucket that
// gathers gradients, the gathered weights that it keeps for reuse, and what it updates at once.
constexpr double kReduceBucket = 5e8;
constexpr double kMaxLiveParameters = 1e9;
constexpr double kSubGroup = 1e9;

double trained(const Block& block) { return block.dense_parameters + block.expert_parameters; }

// NCCL gives each process group buffers of its own.
int communicators(const Job& job) {
  const Parallel& p = job.parallel;
  const DataGroups dense = data_groups(job, false);
  const bool experts = job.expert_span() > 1;
  const std::array used{job.training.gpus > 1,
                        p.tp > 1,
                        p.cp > 1,
                        p.pp > 1,
                        dense.shard.size > 1,
                        dense.copies.size > 1,
                        experts,
                        experts && job.stage_ranks() > job.expert_span()};
  return static_cast<int>(std::count(used.begin(), used.end(), true));
}

}  // namespace

MemoryTimeline::MemoryTimeline(const Job& job, const Stages& stages, int stage)
    : job_(job), stages_(stages), each_(bytes_per_parameter(job)) {
  for (int chunk = stage; chunk < job.chunks(); chunk += job.parallel.pp) {
    saved_.emplace_back();
    for (const int index : stages.chunks[chunk]) {
      const Block& block = stages.blocks[index];
      own_.dense += block.dense_parameters;
      own_.expert += block.expert_parameters;
      own_.frozen += block.frozen;
      offloaded_ += block.on_host;
      Bytes& most = block.has_loss ? loss_working_ : layer_working_;
      most = std::max(most, working(block));
      saved_.back() += saved_by(block, job_.stack);
    }
  }
  state_.stage = stage;
  place_state();
}

void MemoryTimeline::place_state() {
  const Parallel& p = job_.parallel;
  const Sharder sharder = job_.software.sharder;
  shard_ = sharded_parameters(job_, own_);
  const int shards = data_groups(job_, false).shard.size;
  // ZeRO-Offload streams the gradients to the host even from a lone GPU.
  const bool streams = sharder == Sharder::kDeepSpeed && p.offload;
  const bool sharded =
      job_.shards_within_step() && (shard_ < own_.total() || shards > 1 || streams);
  splits_gradients_ = sharded || p.offloads_gradients();
  splits_weights_ = (sharded && p.zero == 3) || p.offloads_weights();

  const double whole = own_.total() * p.stages_held();
  Bytes weights = each_.weights * (splits_weights_ ? shard_ : whole);
  Bytes gradients = each_.gradients * (splits_gradients_ ? shard_ : whole);
  Bytes optimizer = each_.optimizer * shard_;
  // FSDP's shards are themselves the master weights, and their gradients are as wide.
  const Bytes moment{bytes_per_value(job_.training.optimizer_precision)};
  if (sharder == Sharder::kFsdp && moment > each_.weights && !p.offload &&
      (splits_weights_ || job_.training.gpus == 1)) {
    weights = gradients = moment * shard_;
    optimizer -= weights;
  }
  weights += own_.frozen * p.stages_held() / (splits_weights_ ? shards : 1);
  const bool gradients_follow = streams && splits_gradients_;
  (p.offloads_weights() ? state_.on_host : state_.weights) += weights;
  (p.offloads_gradients() || gradients_follow ? state_.on_host : state_.gradients) += gradients;
  (p.offload ? state_.on_host : state_.optimizer) += optimizer;
  state_.on_host += offloaded_ * std::min(job_.microbatches(), p.pp);

  if (sharder == Sharder::kDeepSpeed && splits_gradients_)
    state_.buffers = each_.gradients * std::min(kReduceBucket, own_.total());
  // Autograd's 16-bit gradients stay beside the buckets that sum them.
  if (sharder == Sharder::kDdp && !splits_gradients_) state_.buffers = each_.weights * whole;
  state_.runtime = job_.stack.runtime_memory +
                   Bytes{job_.stack.named[kCommunicatorMemory] * communicators(job_)};
}

bool makes_gradients_late(const Job& job) {
  const Sharder sharder = job.software.sharder;
  return (sharder == Sharder::kFsdp ||
          (sharder == Sharder::kDeepSpeed && job.parallel.zero == 0)) &&
         job.parallel.pp == 1 && job.microbatches() == 1;
}

Bytes saved_by(const Block& block, const Stack& stack) {
  return block.saved_exactly + (block.saved - block.saved_exactly) * stack.activation_overhead;
}

Bytes MemoryTimeline::working(const Block& block) const {
  return block.working_exactly +
         (block.working - block.working_exactly) * job_.stack.activation_overhead;
}

// While a block runs its backward pass: its whole gradients, with those of the block before it
// still being reduced; and its gathered weights, with the next block's on their way.
Bytes MemoryTimeline::sharding_buffers(std::span<const int> blocks, std::size_t at) const {
  const auto block = [&](std::size_t i) -> const Block& { return stages_.blocks[blocks[i]]; };
  const auto weights = [&](std::size_t i) {
    return each_.weights * trained(block(i)) + block(i).frozen;
  };
  Bytes buffers;
  if (splits_gradients_) {
    buffers += each_.weights * trained(block(at)) +
               each_.gradients * trained(block(std::min(at + 1, blocks.size() - 1)));
  }
  if (!splits_weights_) return buffers;
  Bytes gathered = weights(at) + (at > 0 ? weights(at - 1) : Bytes{});
  if (job_.software.sharder == Sharder::kDeepSpeed) {
    gathered = std::max(gathered, std::min(each_.weights * kMaxLiveParameters,
                                           each_.weights * own_.total() + own_.frozen));
  } else if (job_.software.sharder == Sharder::kFsdp && at > 1) {
    gathered += weights(0);  // the embedding is in the root module, which stays gathered
  }
  return buffers + gathered;
}

// An FP32 optimizer takes an FP32 copy of narrower gradients. DeepSpeed needs as much again, to
// flatten them and for the temporaries of PyTorch's Adam, and under ZeRO 3 takes a part at a time.
Bytes MemoryTimeline::optimizer_buffers() const {
  const Bytes moment{bytes_per_value(job_.training.optimizer_precision)};
  const Sharder sharder = job_.software.sharder;
  if (job_.parallel.offload || sharder == Sharder::kFsdp) return {};
  // With no master copy, PyTorch's own Adam runs, which holds every second moment's root at once.
  if (sharder == Sharder::kDeepSpeed && moment <= each_.weights) return moment * shard_;
  if (moment <= each_.gradients) return {};
  if (sharder != Sharder::kDeepSpeed || job_.parallel.zero == 0) return moment * shard_;
  return 2 * moment * (splits_weights_ ? std::min(shard_, kSubGroup) : shard_);
}

// PyTorch's allocator keeps the blocks that short-lived tensors free, and cannot join them for a
// larger one. Saved activations come and go in the same order each step, and so waste little.
Memory MemoryTimeline::with_slack(Memory memory) const {
  const Bytes cached = (layer_working_ + loss_working_) * job_.stack.named[kTransientSlack];
  memory.slack = (memory.activations + memory.buffers) * job_.stack.allocator_slack + cached;
  memory.releasable = cached * job_.stack.named[kReleasableSlack];
  return memory;
}

Memory MemoryTimeline::peak(Bytes in_flight) const {
  Memory fullest = state_;
  fullest.buffers += optimizer_buffers();
  fullest.moment = MemoryMoment::kOptimizer;
  fullest = with_slack(fullest);

  const bool made_late = makes_gradients_late(job_) && own_.total() > 0;
  for (int chunk = state_.stage; chunk < job_.chunks(); chunk += job_.parallel.pp) {
    const std::span<const int> blocks = stages_.chunks[chunk];
    Memory now = state_;
    Bytes left = in_flight;
    if (made_late) now.gradients = {};
    for (std::size_t at = blocks.size(); at-- > 0;) {
      const Block& block = stages_.blocks[blocks[at]];
      if (made_late) now.gradients += state_.gradients * (trained(block) / own_.total());
      now.activations = left + working(block);
      now.buffers = state_.buffers + sharding_buffers(blocks, at);
      const bool first = chunk + 1 == job_.chunks() && at + 1 == blocks.size();
      now.moment = first ? MemoryMoment::kLoss : MemoryMoment::kBackward;
      now = with_slack(now);
      if (now.peak() > fullest.peak()) fullest = now;
      // A split backward pass frees nothing until the weights' gradients are done.
      if (!job_.parallel.splits_backward()) left -= saved_by(block, job_.stack);
    }
  }
  return fullest;
}

}  // namespace rackcast
