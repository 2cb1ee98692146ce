// Plays recorded ranks on a cluster: their compute as it was recorded, and their traffic afresh.
#pragma once

#include "models/hardware/cluster.h"
#include "models/replay/execution_trace.h"

namespace rackcast::chakra {

// The parts are means over the ranks.
struct Replayed {
  Seconds length;
  Seconds compute;
  Seconds exposed_comm;
};

// One trace stands for each of `gpus` ranks. A rank runs one kernel at a time, and one operation on
// each of its threads; a group runs one collective at a time. Throws Infeasible if the ranks do not
// match, or wait on each other for ever.
Replayed replay(const std::vector<RankTrace>& ranks, int gpus, const Cluster& cluster,
                double compute_speed);

}  // namespace rackcast::chakra
