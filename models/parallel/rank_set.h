// Which of a job's ranks are simulated, and which of those run in lockstep.
#pragma once

#include "models/hardware/network.h"
#include "models/parallel/ranks.h"

namespace rackcast {

// Of each stage's `stage` ranks, the first `window` are simulated, in lanes of `lane` ranks that
// share one compute stream. The rest are folded onto them by symmetry: traffic to a rank outside
// the window goes to `twin(rank)`, the rank at the same offset inside it, so each link carries the
// load of every flow that folds onto it.
struct RankSet {
  int stage = 1;
  int window = 1;
  int lane = 1;
  bool folded = true;  // the window's flows of one kind are one task
  bool exact = true;   // folding loses nothing: all of a stage's lanes behave alike

  int lanes() const { return window / lane; }
  int twin(int rank) const {
    return window == stage ? rank : rank - rank % stage + rank % stage % window;
  }
};

// No folding: every rank and every flow is simulated.
RankSet every_rank(int stage, int lockstep);

// One lane per stage, on the fewest consecutive ranks after which the traffic pattern repeats.
RankSet folded_ranks(int stage, const std::vector<int>& spans, const Cluster& cluster,
                     const Network& network, const RankMap& map);

// The ranks of a folded window whose links up to the NICs stand for all the others'. Only the
// uplinks of an oversubscribed fabric need the rest.
struct LocalRanks {
  RankSet folding;  // of those links
  // Where the pattern does not repeat within the stage, its first `head` ranks show all of it but
  // the last domain, and its last `tail` show that.
  int head = 1;
  int tail = 0;

  bool has(int offset) const { return offset < head || offset >= folding.stage - tail; }
};
LocalRanks local_ranks(RankSet ranks, const std::vector<int>& spans, const Cluster& cluster,
                       const RankMap& map);

}  // namespace rackcast
