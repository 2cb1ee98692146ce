// Services keep hosts for their peak, and lend the queue those that the hour does not need.
#pragma once

#include "models/fleet/running.h"

namespace rackcast::fleet {

class Services {
 public:
  // Adds a partition for each service's hosts, and takes them out of `hosts_left`.
  Services(const ClusterModel& model, std::deque<Partition>& partitions,
           std::vector<int>& hosts_left, Outcome& outcome);

  // When one next changes its load; infinite if there is none.
  double next_change() const { return next_change_; }
  // Takes and gives back hosts, to suit the hour and the hosts that are up.
  void rebalance(RunningJobs& running, double now);
  // Counts the time since the last call.
  void account(double now);

 private:
  struct Holding {
    const ServiceSize* size;
    Partition* partition;
    Watts draw = {};
  };
  struct Held {
    const DailyService* service;
    std::vector<Holding> holdings = {};  // what is paid for comes first
    double asked = 0;
    double served = 0;
  };

  void reserve(Held& held, std::deque<Partition>& partitions, std::vector<int>& hosts_left);

  const ClusterModel& model_;
  Outcome& outcome_;
  std::vector<Held> all_;
  double next_change_ = INFINITY;
  double counted_to_ = 0;
};

}  // namespace rackcast::fleet
