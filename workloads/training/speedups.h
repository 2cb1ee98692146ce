// Searching the stack's options beside the layout: its dispatcher, its overlap and its graphs.
#pragma once

#include "workloads/training/idle_gpus.h"

namespace rackcast {

// As fastest_on_any_count, but it tries each of the scenario's `search.may_try` in turn, and keeps
// those that pay.
Ranking fastest_with_speedups(const LayoutList& own, const Scenario& scenario, double headroom,
                              const SearchOptions& options);

// Lower bounds on the step of whatever that finds.
StepFloor floor_with_speedups(const Scenario& scenario, TimedShapes& shapes, Closeness closeness);

}  // namespace rackcast
