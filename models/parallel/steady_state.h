// A pipeline that has settled repeats itself every round of microbatches, one for each stage. So a
// short step in which that is seen gives the length of any longer one.
#pragma once

#include "models/parallel/step_graph.h"
#include "sim/timeline.h"

namespace rackcast {

// Whether the job's rounds are all alike, with nothing that could fall behind them unseen. Passes
// whose own traffic meets the sends on the fabric seldom settle.
bool tends_to_settle(const StepGraph& step);

// The length of the job's whole step, from one of six rounds and `played` microbatches. Empty
// unless every task of the fourth round ran exactly one period after its like in the third.
std::optional<Seconds> settled_length(const StepGraph& step, const sim::Timeline& timeline,
                                      int played);

}  // namespace rackcast
