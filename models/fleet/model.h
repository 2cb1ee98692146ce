// All that the simulation of a shared cluster reads. Each job's speed and draw on each pool have
// been worked out beforehand, so a year costs little more than its queue.
#pragma once

#include "models/basics.h"
#include "models/facility/reliability.h"
#include "models/fleet/queued_job.h"

namespace rackcast::fleet {

enum class Policy { kFifo, kEasy, kSjf, kFairShare };
constexpr Names<4> names(Policy /*unused*/) { return {"fifo", "easy", "sjf", "fair-share"}; }

inline constexpr double kHourSeconds = 3600;
inline constexpr int kHoursInDay = 24;

// A host is what fails and is allocated as one: a node, or a tray of a rack-scale system.
struct HostPool {
  int hosts = 0;
  int host_gpus = 8;
  int domain_hosts = 1;  // in one NVLink domain
  int leaf_hosts = 1;    // under one row of leaf switches
  double taper = 1;      // of those leaves
  bool on_site = true;
  bool on_demand = false;  // it is paid for only while it is used
  Watts host_idle = {};
  Reliability reliability = {};
};

// How a demand's jobs run on one pool.
struct Execution {
  int pool = 0;
  double time_scale = 1;                 // its time here, over QueuedJob::run
  Seconds interval = Seconds{INFINITY};  // between checkpoints
  Seconds stall = {};
  Seconds lag = {};
  Seconds restart = {};
  Watts gpu_draw = {};  // at the wall, above idle
  // The share by which its step grows for each further job's worth of traffic on its uplinks.
  double network_share = 0;
  int segment_gpus = 0;  // that it takes of each NVLink domain; zero for the usual share
};

struct JobClass {
  std::vector<Execution> executions;  // the preferred first; none for a service
  int priority = 0;
  bool preemptible = false;
};

// What a service's whole peak takes of one pool.
struct ServiceSize {
  int pool = 0;
  int replicas = 1;
  double replica_gpus = 1;
  Watts gpu_draw = {};
  // Prefill workers, which follow the load on their own.
  int workers = 0;
  double worker_gpus = 0;
};

struct DailyService {
  int demand = 0;
  std::vector<double> curve;       // each hour's share of the peak
  std::vector<ServiceSize> sizes;  // the preferred first
  double rented_share = 0;         // of the peak, which is left to pools that are rented on demand
};

struct ClusterModel {
  std::vector<HostPool> pools;
  std::vector<JobClass> classes;  // one for each demand
  std::vector<DailyService> services = {};
  Policy policy = Policy::kEasy;
  bool failures = false;
  Seconds period = kDay;
  bool ends_with_last_job = false;  // the period then grows until that job ends
};

struct Arrival {
  double time = 0;
  const QueuedJob* job = nullptr;
};

}  // namespace rackcast::fleet
