// The fastest of some layouts, by branch and bound.
#pragma once

#include <span>

#include "sim/work.h"
#include "workloads/layouts.h"
#include "workloads/training/space.h"

namespace rackcast {

// The layouts that leave `headroom` of the memory free, fastest first on a healthy cluster.
std::vector<Alternative> fastest_of(std::span<const LayoutCandidate> space,
                                    const Scenario& scenario, double headroom,
                                    const SearchOptions& options);

// The same, of those whose step is shorter than `to_beat`.
std::vector<Alternative> faster_than(Seconds to_beat, const LayoutList& space,
                                     const Scenario& scenario, double headroom,
                                     const SearchOptions& options);

// Lower bounds on the step of every layout that leaves `headroom` free, with no simulation of one.
StepFloor floor_of(const LayoutList& space, const Scenario& scenario, double headroom,
                   TimedShapes& shapes, Closeness closeness);

// The one that needs the least memory. `space` is not empty.
LayoutCandidate leanest_of(std::span<const LayoutCandidate> space, const Scenario& scenario,
                           const Work& work);

}  // namespace rackcast
