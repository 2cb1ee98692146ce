// The model, cut into chunks of blocks along the pipeline.
#pragma once

#include <span>
#include <vector>

#include "models/layers/block.h"

namespace rackcast {

// The layers in each of the pp x vpp chunks. Where they do not divide, the chunks at the ends get
// fewer, since they also hold the embedding and the loss.
std::vector<int> layers_per_chunk(const Job& job);

struct Parameters {
  double dense = 0;
  double expert = 0;
  Bytes frozen = {};

  double total() const { return dense + expert; }
  bool operator==(const Parameters&) const = default;
};

struct Stages {
  explicit Stages(const Job& job);

  // Recomputes `chunks` for another layout with the same blocks, that is, an equal `BlockShape`.
  void cut(const Job& job);

  Parameters parameters(std::span<const int> of_blocks) const;

  std::vector<Block> blocks;  // each distinct one, once
  // Indices into `blocks`. Chunk c runs on stage c % pp.
  std::vector<std::vector<int>> chunks;

 private:
  int block_of(const Job& job, const TrainedLayer& kind);

  std::vector<int> tower_;                            // the blocks that follow the embedding
  std::vector<DecoderLayer> decoder_;                 // by depth
  std::vector<std::pair<TrainedLayer, int>> layers_;  // each with its block
};

// The parts of a layout on which the blocks depend, for a given model and batch. How the layers are
// cut into chunks is not among them.
using BlockShape = std::array<int, 10>;
BlockShape block_shape(const Job& job);

// Those of the whole model or, under LoRA, of its adapters.
double trainable_parameters(const Job& job);

}  // namespace rackcast
