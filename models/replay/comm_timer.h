// The time of a trace's collectives and sends on a cluster.
#pragma once

#include <map>

#include "models/parallel/ranks.h"
#include "models/replay/execution_trace.h"

namespace rackcast::chakra {

// Each is timed as nccl-tests would find it, with its sibling groups running beside it.
class CommTimer {
 public:
  explicit CommTimer(const Cluster& cluster) : cluster_(cluster) {}

  Seconds group_call(const TraceNode& node, Groups groups);
  Seconds send(std::uint64_t bytes, int from, int to);

 private:
  Seconds time_of(Groups groups, const Message& message);

  const Cluster& cluster_;
  std::map<std::tuple<int, int, Collective, double>, Seconds> known_;
};

}  // namespace rackcast::chakra
