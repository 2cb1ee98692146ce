// A job's routes and latencies, on which steps of any length are played within a memory budget.
#pragma once

#include "models/parallel/steady_state.h"
#include "models/parallel/step.h"
#include "sim/memory_claim.h"

namespace rackcast {

// It refers to its arguments.
class StepPlayer {
 public:
  // With `fewest` microbatches, it gives up as soon as a step of that many is sure not to fit.
  StepPlayer(const Job& job, const Stages& stages, const Cluster& cluster,
             const StepOptions& options, std::optional<int> fewest = {});

  const StepGraph& graph() const { return graph_.value(); }
  const StepOptions& options() const { return options_; }
  double tasks_for(int microbatches) { return graph_.value().tasks_for(microbatches); }

  // It is inspected if it is the `last`. Fills in `settling`, if there is one.
  Step play(int microbatches, bool last, Settling* settling = nullptr);

 private:
  void claim(Bytes needed, double tasks = 0);
  [[noreturn]] void refuse(Bytes needed, Bytes free) const;

  const StepOptions& options_;
  bool folded_;
  MemoryClaim claim_;
  std::optional<StepGraph> graph_;
};

}  // namespace rackcast
