// A lower bound on a layout's step time, found in microseconds, with which a search prunes layouts.
#pragma once

#include "models/parallel/data_parallel.h"
#include "models/parallel/longest_path.h"
#include "models/parallel/pass_latencies.h"

namespace rackcast {

// A pass's time is very nearly monotone in its exchanges' times. This margin covers the exceptions.
inline constexpr double kFloorSafety = 0.995;

// Where the state is sharded within the step: the least that gathering and reducing the parameters
// that a GPU has `held` adds to its `passes`.
Seconds sharding_waits(const Job& job, const Cluster& cluster, Parameters held, Seconds passes);

// Times the blocks of one `BlockShape` once, on idle links, and reuses that for every way to cut
// them into chunks. `job` and `stages` may change between calls.
class RoughFloor {
 public:
  RoughFloor(const Job& job, const Cluster& cluster, const Stages& stages)
      : job_(job), cluster_(cluster), stages_(stages) {}

  Seconds of_present_cut();
  // A tighter bound, which follows the schedule pass by pass, and so takes tens of microseconds.
  Seconds along_schedule();
  // Of the blocks that the present cut has, on idle links.
  BlockLatencies& latencies();

 private:
  Seconds update();
  PhaseTimes times_of(std::span<const int> blocks);
  std::vector<ChunkTimes> chunk_times();
  Seconds replica_waits(Seconds passes, const BucketTimes& first_bucket);

  const Job& job_;
  const Cluster& cluster_;
  const Stages& stages_;
  std::optional<BlockLatencies> latencies_;
  std::size_t blocks_timed_ = 0;
};

}  // namespace rackcast
