// The waiting jobs, in the order of the policy.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "models/fleet/partition.h"
#include "models/fleet/waiting_line.h"

namespace rackcast::fleet {

// One place where a job may run.
struct Option {
  Partition* partition = nullptr;
  const Execution* execution = nullptr;
  Shape shape;

  // The time that the scheduler allows for each second of a job's limit.
  double stretch() const {
    return execution->time_scale * (1 + execution->stall / execution->interval);
  }
};

struct Lane;

// The jobs of one demand and size; under fair share, of one user too.
struct Line {
  Lane* lane = nullptr;
  const JobClass* kind = nullptr;
  int demand = 0;
  int gpus = 0;
  std::vector<Option> options = {};  // the preferred first
  double longest = 0;                // the longest limit for which any of those will do
  WaitingLine jobs = {};
  std::int64_t passed_over_in = -1;  // a round of scheduling
};

// The lines of one priority; under fair share, of one user too.
struct Lane {
  int priority = 0;
  double* usage = nullptr;
  int since = 0;  // the arrival that has waited in it the longest, when it last filled
  bool listed = false;
  std::vector<Line*> lines = {};  // those that have jobs
};

class Queue {
 public:
  Queue(const ClusterModel& model, std::deque<Partition>& partitions)
      : model_(model), partitions_(partitions) {}

  Line& line_of(const QueuedJob& job);
  void add(Line& line, const Waiting& job);
  void remove(Line& line, const Waiting& job);
  // Counts GPU-seconds against the line's user, as used at that time.
  void charge(const Line& line, double gpu_seconds, double time);

  // Those that have jobs, first to last. The list stays as it is until the next call.
  const std::vector<Lane*>& lanes();
  std::int64_t waiting_gpus() const { return waiting_gpus_; }

 private:
  void find_options(Line& line);

  const ClusterModel& model_;
  std::deque<Partition>& partitions_;
  std::unordered_map<std::uint64_t, Line> lines_;
  std::map<std::pair<int, int>, Lane> lanes_;
  std::map<int, double> usage_;
  double epoch_ = 0;  // usage is in the GPU-seconds of this time, so that it need not be decayed
  std::vector<Lane*> order_;
  std::vector<Lane*> filled_;
  bool stale_ = false;
  std::int64_t waiting_gpus_ = 0;
};

}  // namespace rackcast::fleet
