// The model, cut into chunks of blocks along the pipeline.
#pragma once

#include <span>
#include <vector>

#include "models/workload/block.h"

namespace rackcast {

// The layers in each of the pp x vpp chunks. Where they do not divide, the chunks at the ends get
// fewer, since they also hold the embedding and the loss.
std::vector<int> layers_per_chunk(const Job& job);

struct Parameters {
  double dense = 0;
  double expert = 0;

  double total() const { return dense + expert; }
};

struct Stages {
  explicit Stages(const Job& job);

  Parameters parameters(std::span<const int> of_blocks) const;

  std::vector<Block> blocks;  // each distinct one, once
  // Indices into `blocks`. Chunk c runs on stage c % pp.
  std::vector<std::vector<int>> chunks;
};

}  // namespace rackcast
