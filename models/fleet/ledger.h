// Sums what every GPU is doing, and what the hosts draw, over time.
#pragma once

#include "models/fleet/outcome.h"
#include "models/fleet/queue.h"

namespace rackcast::fleet {

class Ledger {
 public:
  Ledger(const ClusterModel& model, const std::deque<Partition>& partitions, Outcome& outcome);

  // All has been as it is now since the last call.
  void advance(double now, std::int64_t waiting_gpus);
  void close();

 private:
  void add_to_slices(const Slice& level, double until);

  const ClusterModel& model_;
  const std::deque<Partition>& partitions_;
  Outcome& outcome_;  // until it is closed, its slices hold sums
  double width_;      // of a slice
  double counted_to_ = 0;
};

}  // namespace rackcast::fleet
