// A job may be faster on fewer GPUs than it is offered, as when their count suits neither its batch
// nor its layers.
#pragma once

#include "workloads/training/ranking.h"

namespace rackcast {

struct Ranking {
  std::vector<Alternative> best;  // fastest first; empty if none fits
  std::size_t considered = 0;
};

// The fastest of `own`, the layouts on the job's GPUs, and of those on fewer that beat all of
// these. `own` is not empty. An `incumbent` stands in their place if none beats it.
Ranking fastest_on_any_count(const LayoutList& own, const Scenario& scenario, double headroom,
                             const SearchOptions& options,
                             const std::optional<Alternative>& incumbent = {});

}  // namespace rackcast
