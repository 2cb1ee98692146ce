// What nccl-tests should print on a cluster.
#pragma once

#include <span>

#include "models/hardware/cluster.h"

namespace rackcast {

struct CollectiveTime {
  Bytes size;
  Seconds time;
  Bandwidth bus;
};

// One collective among the cluster's first `gpus`, at each size. There must be at least two.
std::vector<CollectiveTime> time_collective(const Cluster& cluster, int gpus, Collective op,
                                            std::span<const Bytes> sizes);

}  // namespace rackcast
