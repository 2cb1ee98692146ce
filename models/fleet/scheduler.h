// Decides which waiting jobs start, and where. docs/fleet.md gives the rules.
#pragma once

#include "models/fleet/running.h"

namespace rackcast::fleet {

inline bool backfills(Policy policy) {
  return policy == Policy::kEasy || policy == Policy::kFairShare;
}

class Scheduler {
 public:
  Scheduler(Policy policy, const std::deque<Partition>& partitions, Queue& queue,
            RunningJobs& running)
      : policy_(policy), partitions_(partitions), queue_(queue), running_(running) {}

  void run(double now);

 private:
  Line* head();
  bool start_head(Line& line);
  bool preempt_for(const Line& line, const Option& option);
  void backfill(const Line& blocked);
  void reserve();
  // The longest limit with which a job of this line may start there now; negative if none may.
  double longest_allowed(const Line& line, const Option& option);

  Policy policy_;
  const std::deque<Partition>& partitions_;
  Queue& queue_;
  RunningJobs& running_;
  double now_ = 0;
  std::int64_t round_ = 0;
  // While backfilling: the line at the head, and its reservation once that is needed.
  const Line* blocked_ = nullptr;
  const Option* reserved_ = nullptr;
  std::optional<double> shadow_;
};

}  // namespace rackcast::fleet
