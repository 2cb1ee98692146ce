// The fastest of some layouts, by branch and bound.
#pragma once

#include <span>

#include "studies/search/space.h"
#include "studies/work.h"

namespace rackcast {

struct Alternative {
  Job job;
  Seconds step_time;
  Bytes memory;
};

struct SearchOptions {
  int top = 1;
  bool exhaustive = false;  // simulate every layout that fits, whatever the bounds say
  Work work = {1};
};

// Of those that leave `headroom` of the memory free, fastest first. They are compared on the
// healthy machine: with no faults, packed nodes and adaptive routing.
std::vector<Alternative> fastest_of(std::span<const Candidate> space, const Scenario& scenario,
                                    double headroom, const SearchOptions& options);

// The one that needs the least memory. `space` is not empty.
Candidate leanest_of(std::span<const Candidate> space, const Scenario& scenario, const Work& work);

}  // namespace rackcast
