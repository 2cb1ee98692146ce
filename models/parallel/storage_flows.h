// Input batches and checkpoints, as flows over the file system, the nodes' storage NICs and disks,
// their CPUs and PCIe. The nodes that take part are alike, so each of those is one pooled resource.
#pragma once

#include "models/hardware/cluster.h"
#include "models/workload/job.h"
#include "sim/task_graph.h"

namespace rackcast {

// Loading `microbatches` for every replica.
sim::Task input_flow(const Job& job, const Cluster& cluster, int microbatches,
                     sim::TaskGraph& graph);

struct CheckpointCost {
  Bytes size;
  Seconds write;  // until it is safe on the file system
  Seconds stall;  // for which training stops
  Seconds reload;
  bool asynchronous = false;  // it is not, if the hosts cannot hold a copy
};

CheckpointCost checkpoint_cost(const Job& job, const Cluster& cluster, bool asynchronous);

// The trained weights and the optimizer's state, once; or the phases' data.
Bytes checkpoint_size(const Job& job);

}  // namespace rackcast
