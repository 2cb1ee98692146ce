// Choosing a layout: for keys left to "auto", and for a job that does not fit.
#pragma once

#include "models/parallel/memory.h"
#include "models/scenario.h"

namespace rackcast {

// The valid layouts that differ from the job's only in the free keys.
std::vector<Parallel> candidate_layouts(const Scenario& scenario, const FreeKeys& free);

// The most GPUs, up to the job's, that some such layout divides: whole nodes, or part of one.
// None if there is no such count.
int most_gpus_divided(Scenario scenario);

// The fastest of those that fit in memory, or the one that needs the least if none does.
// Empty if there is no valid layout.
std::optional<Parallel> best_layout(const Scenario& scenario, const FreeKeys& free);

struct Alternative {
  Job job;
  Seconds step_time;
  Bytes memory;
};

// The fastest of the layouts that fit and change the fewest keys; on more GPUs if it must.
std::optional<Alternative> nearest_fit(const Scenario& scenario);

}  // namespace rackcast
