// What one trial of a shared cluster gives. Sums are over its period, and waits are of every job.
#pragma once

#include "models/fleet/model.h"

namespace rackcast::fleet {

// What a GPU is doing.
enum class GpuUse { kBusy, kNoDemand, kHeld, kFragmented, kDown, kStandby };
constexpr Names<6> names(GpuUse /*unused*/) {
  return {"busy", "no_demand", "held", "fragmented", "down", "standby"};
}

struct PoolUse {
  EnumArray<GpuUse, double> gpu_seconds;
  Joules energy;  // of its hosts, at the wall
  int faults = 0;
};

struct DemandUse {
  std::vector<double> gpu_seconds;  // on each pool
  std::vector<Joules> energy;       // likewise, above idle
  double lost_gpu_seconds = 0;      // in restarts, checkpoints and work that was done again
  double slowed_gpu_seconds = 0;    // by where the jobs were placed
  int restarts = 0;
  int preemptions = 0;
  int unfit = 0;  // jobs that no pool can hold
  int unfinished = 0;
  double last_end = 0;
  // Of a service: its load over time, and what it served within its limits.
  double asked = 0;
  double served = 0;
  double peak_held = 0;  // the share of its peak for which it has hosts
};

// Means over a slice of the period.
struct Slice {
  double seconds = 0;
  double busy_gpus = 0;
  double rented_gpus = 0;  // of those, on demand
  double waiting_gpus = 0;
  Watts draw;  // of the hosts on the site
  Watts most_draw;
};

struct JobFate {
  double wait = -1;  // all its time in the queue; negative if no pool can hold it
  double end = -1;   // after its arrival; negative if it never ends
  int pool = -1;     // where it last ran
};

struct Outcome {
  Seconds period;
  std::vector<JobFate> fates;  // of the arrivals
  std::vector<PoolUse> pools;
  std::vector<DemandUse> demands;
  std::vector<Slice> slices;
};

}  // namespace rackcast::fleet
