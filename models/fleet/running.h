// The jobs that hold hosts: their starts, their ends, and what they keep when they are stopped.
#pragma once

#include "models/fleet/outcome.h"
#include "models/fleet/queue.h"
#include "sim/event_queue.h"

namespace rackcast::fleet {

enum class Stop { kFinished, kFailed, kPreempted };

struct RunningJob {
  Line* line = nullptr;  // null while the slot is unused
  const Option* option = nullptr;
  Waiting job;
  std::vector<int> hosts;
  double start = 0;
  double restart = 0;  // spent before any work
  double slowdown = 1;
  double end = 0;
  double planned_end = 0;
  std::int64_t serial = 0;
};

class RunningJobs {
 public:
  RunningJobs(const ClusterModel& model, const std::vector<Arrival>& arrivals, Queue& queue,
              Outcome& outcome)
      : model_(model), arrivals_(arrivals), queue_(queue), outcome_(outcome) {}

  // Takes it from its line, where it must fit.
  void start(Line& line, Waiting job, const Option& option, double now);
  // Unless it has finished, it goes back to its old place in the queue.
  void stop(int slot, Stop why, double now);
  void stop_all_on(const Partition& partition, int host, Stop why, double now);

  // Infinite if nothing runs.
  double next_end();
  // Whether any ended.
  bool finish_by(double now);

  const RunningJob& operator[](int slot) const { return slots_[slot]; }
  int slots() const { return static_cast<int>(slots_.size()); }
  // Draining hosts whose last job has left.
  std::vector<std::pair<Partition*, int>>& drained() { return drained_; }

 private:
  struct End {
    double time;
    std::int64_t serial;
    int slot;
    bool operator>(const End& other) const {
      return time > other.time || (time == other.time && serial > other.serial);
    }
  };

  void occupy(int slot, int sign);
  void account(const RunningJob& run, double kept, double now);

  const ClusterModel& model_;
  const std::vector<Arrival>& arrivals_;
  Queue& queue_;
  Outcome& outcome_;
  std::deque<RunningJob> slots_;
  std::vector<int> unused_;
  sim::EventQueue<End> ends_;
  std::int64_t starts_ = 0;
  std::vector<std::pair<Partition*, int>> drained_;
};

}  // namespace rackcast::fleet
