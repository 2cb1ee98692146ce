// Hosts fail, drain, are repaired and return.
#pragma once

#include "models/fleet/running.h"

namespace rackcast::fleet {

// Each host has its own stream of luck, so a pool that grows keeps the faults that it had.
class HostFaults {
 public:
  // The hosts start as they would be found on any day, some of them in repair.
  HostFaults(const ClusterModel& model, std::deque<Partition>& partitions, std::uint64_t seed,
             Outcome& outcome);

  // Infinite if nothing fails.
  double next() const { return events_.empty() ? INFINITY : events_.next().time; }
  void play_until(RunningJobs& running, double now);
  // Sends for repair those that have drained.
  void collect(RunningJobs& running, double now);

 private:
  struct Host {
    Partition* partition;
    int index;
    Rng rng;
  };
  struct Event {
    double time;
    int host;
    bool operator>(const Event& other) const {
      return time > other.time || (time == other.time && host > other.host);
    }
  };

  void await_fault(int id, double now);
  void repair(int id, double now);
  void strike(int id, RunningJobs& running, double now);

  const ClusterModel& model_;
  Outcome& outcome_;
  std::vector<Host> hosts_;
  std::map<const Partition*, int> first_host_;
  sim::EventQueue<Event> events_;  // a host's next fault, or its return
};

}  // namespace rackcast::fleet
