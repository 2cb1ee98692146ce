#pragma once

#include <vector>

#include "sim/task_graph.h"

namespace rackcast::sim {

// Marks each resource that cannot fill before some other one does, because the same loads use both
// and weigh at least as much on the other. Symmetric systems are full of these, and dropping them
// changes no rate.
std::vector<bool> redundant_resources(const TaskGraph& graph);

}  // namespace rackcast::sim
