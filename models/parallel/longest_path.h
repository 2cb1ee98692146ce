// A lower bound on a pipeline's step: the longest chain of its passes, in the schedule's order,
// when nothing contends. It takes a few nanoseconds a pass, where the engine takes hundreds.
#pragma once

#include <span>
#include <vector>

#include "models/layers/block.h"

namespace rackcast {

using PhaseTimes = EnumArray<Phase, Seconds>;

struct BucketTimes {
  PhaseTimes passes;
  Seconds gather;  // of its weights, after the update
  Seconds reduce;  // of its gradients, after the last microbatch
};

struct ChunkTimes {
  PhaseTimes passes;
  std::vector<BucketTimes> buckets;  // in forward order
};

struct PathLength {
  Seconds passes;  // with their sends
  Seconds whole;   // with the data-parallel collectives too
};

// `chunks` are those of the whole pipeline, and each send between two takes `send`.
PathLength longest_path(const Job& job, std::span<const ChunkTimes> chunks, Seconds send,
                        int microbatches);

}  // namespace rackcast
