// A pipeline that has settled repeats itself every round of microbatches, one for each stage. So a
// short step in which that is seen gives the length of any longer one.
#pragma once

#include "models/parallel/step_graph.h"
#include "sim/timeline.h"

namespace rackcast {

// Whether the job's rounds are all alike, with nothing that could fall behind them unseen. Passes
// whose own traffic meets the sends on the fabric seldom settle.
bool tends_to_settle(const StepGraph& step);

// What a step of six rounds shows, from each task of the third round and its like in the fourth.
struct Settling {
  // Of the job's whole step. Empty unless all the tasks repeat after exactly the same time.
  std::optional<Seconds> length;
  // The longest time after which a pass repeats. Lanes that differ each keep a period of their own.
  Seconds longest_round;
};
Settling settling_of(const StepGraph& step, const sim::Timeline& timeline, int played);

}  // namespace rackcast
