// Connects each send between pipeline stages to the pass that waits for it. The stages' tasks are
// added one stage at a time, so either may be added first.
#pragma once

#include "models/parallel/rank_set.h"
#include "sim/task_graph.h"

namespace rackcast {

class Handoffs {
 public:
  struct Handoff {
    sim::TaskId first_send = sim::kNone;  // a lane's sends are consecutive tasks
    sim::TaskId receiver = sim::kNone;
  };

  Handoffs(int chunks, int microbatches, RankSet ranks)
      : microbatches_(microbatches),
        lanes_(ranks.lanes()),
        sends_(ranks.folded ? 1 : ranks.lane),
        handoffs_(2 * static_cast<std::size_t>(chunks - 1) * microbatches * lanes_),
        counts_(handoffs_.size(), sends_) {}

  int sends_per_lane() const { return sends_; }

  // Boundary b lies between chunks b and b + 1.
  Handoff& at(int boundary, bool forward, int microbatch, int lane) {
    const std::size_t crossing = 2 * static_cast<std::size_t>(boundary) + (forward ? 0 : 1);
    return handoffs_[(crossing * microbatches_ + microbatch) * lanes_ + lane];
  }

  // Where a lane has fewer sends than ranks, as twins are folded.
  void set_sends(const Handoff& handoff, int count) {
    counts_[&handoff - handoffs_.data()] = count;
  }

  void connect(sim::TaskGraph& graph) const {
    for (auto count = counts_.begin(); const Handoff& handoff : handoffs_) {
      for (int i = 0, sends = *count++; i < sends; ++i)
        graph.order(handoff.first_send + i, handoff.receiver);
    }
  }

 private:
  int microbatches_;
  int lanes_;
  int sends_;
  std::vector<Handoff> handoffs_;
  std::vector<int> counts_;
};

}  // namespace rackcast
