// When a shared cluster's jobs come, in one trial.
#pragma once

#include <memory>

#include "models/fleet/model.h"

namespace rackcast::fleet {

// Jobs that are all alike.
struct JobStream {
  std::vector<QueuedJob> jobs;  // one for each of its users
  double per_week = 0;          // zero for one job
  Seconds start = {};
};

struct ArrivalPlan {
  std::shared_ptr<const JobTrace> trace;
  double load = 1;  // of the trace
  bool repeats = false;
  std::vector<JobStream> streams = {};
  Seconds period = kDay;

  // From the trace's first job to its last; in whole days, if it spans any.
  double trace_cycle() const;
  // About how many jobs a trial has.
  double count() const;
  bool is_random() const;
};

// In order. Jobs of the trace that ask for no GPU are left out.
std::vector<Arrival> arrivals_of(const ArrivalPlan& plan, std::uint64_t seed);

}  // namespace rackcast::fleet
