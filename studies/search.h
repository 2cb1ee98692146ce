// The best layouts of a job on a cluster.
#pragma once

#include "studies/run.h"

namespace rackcast {

struct Search {
  std::vector<Result> results;  // fastest first
  std::size_t considered = 0;
};

Search search(const Scenario& scenario, const SearchOptions& options);

}  // namespace rackcast
