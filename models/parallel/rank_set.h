// Which of a job's ranks are played, and which of those run in step.
#pragma once

#include "models/hardware/network.h"
#include "models/parallel/ranks.h"

namespace rackcast {

// Of each stage's `stage` ranks, the first `window` are played, in lanes of `lane` ranks that share
// one compute stream. Traffic to a rank outside the window lands on its twin inside, so each link
// carries the weight of every flow that folds onto it.
struct RankSet {
  int stage = 1;
  int window = 1;
  int lane = 1;
  bool folded = true;  // the window's flows of one kind are one task
  bool exact = true;   // every lane of a stage would behave alike anyway

  int lanes() const { return window / lane; }
  int twin(int rank) const { return rank - rank % stage + rank % stage % window; }
};

// Every rank and every flow.
RankSet every_rank(int stage, int lockstep);

// One lane a stage, on the shortest run of ranks after which the traffic repeats.
RankSet folded_ranks(int stage, const std::vector<int>& spans, const Cluster& cluster,
                     const Network& network, const RankMap& map);

}  // namespace rackcast
