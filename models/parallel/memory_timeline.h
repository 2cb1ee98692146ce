// What one stage's GPU allocates and frees in a step: from the loss, block by block through the
// backward pass, to the optimizer's update.
#pragma once

#include "models/parallel/memory.h"

namespace rackcast {

class MemoryTimeline {
 public:
  MemoryTimeline(const Job& job, const Stages& stages, int stage);

  // What one microbatch's forward pass leaves in each of the stage's chunks.
  const std::vector<Bytes>& saved_by_chunk() const { return saved_; }
  // The fullest moment, if the microbatches in flight have saved `in_flight` at their most.
  Memory peak(Bytes in_flight) const;

 private:
  void place_state();

  Bytes working(const Block& block) const;
  Bytes sharding_buffers(std::span<const int> blocks, std::size_t at) const;
  Bytes optimizer_buffers() const;
  Memory with_slack(Memory memory) const;

  const Job& job_;
  const Stages& stages_;
  const BytesPerParameter each_;
  Parameters own_;
  double shard_ = 0;  // the parameters that this GPU updates
  bool splits_gradients_ = false;
  bool splits_weights_ = false;
  Bytes offloaded_;      // of one microbatch's activations
  Bytes layer_working_;  // the most that any layer holds briefly
  Bytes loss_working_;
  std::vector<Bytes> saved_;
  Memory state_;  // what lasts the whole step, with all the gradients
};

// PyTorch frees the gradients after an update, so a lone microbatch makes them as it goes.
bool makes_gradients_late(const Job& job);

// The activations that a block keeps for its backward pass, with what the stack adds to them.
Bytes saved_by(const Block& block, const Stack& stack);

}  // namespace rackcast
