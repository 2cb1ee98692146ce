// A whole run, through its checkpoints, failures and restarts.
#pragma once

#include <optional>

#include "models/basics.h"

namespace rackcast {

struct Checkpointing {
  Seconds interval;  // training time between checkpoints; zero means the optimum
  bool asynchronous = false;
  int keep = 3;
};

// Llama 3 405B was interrupted 419 times in 54 days on 16,384 GPUs (arXiv:2407.21783).
inline constexpr Seconds kUsualGpuMtbf = kDay * 54 * 16384 / 419;

// Quoted: the share of Llama 3's interruptions put down to hardware (arXiv:2407.21783).
inline constexpr double kHardwareShare = 0.78;
// From a trace of 584 faults in 400 GPU servers over 348 days (docs/site.md): 4.2 repairs in 1,000
// node-days, of 133 h on average. Those beyond the failures are drains, which stop no job.
inline constexpr Seconds kUsualRepair{132.8 * 3600};
inline constexpr double kDrainsPerInterruption =
    4.2e-3 / 8 * (kUsualGpuMtbf / kDay) - kHardwareShare;

struct Reliability {
  Seconds gpu_mtbf = kUsualGpuMtbf;
  Seconds restart_time{600};           // estimated: Meta reports 5 to 20 minutes (arXiv:2410.21680)
  Seconds repair_time = kUsualRepair;  // the mean
  std::optional<int> spare_nodes;      // none means that a replacement is always at hand
};

// One repair's time, from a long-tailed distribution with this mean.
Seconds repair_length(Seconds mean, Rng& rng);
// What is left of a repair that is found under way.
Seconds repair_left(Seconds mean, Rng& rng);
// The share of the time that a host of this many GPUs is in repair.
double share_down(const Reliability& reliability, int host_gpus);

struct RunShape {
  Seconds work;  // with no checkpoints and no failures
  Seconds step;
  Seconds mtbf;  // of the whole job
  Seconds stall;
  Seconds lag;      // after the stall, until the checkpoint is safe
  Seconds restart;  // with the reload
  Seconds repair;
  std::optional<int> spares;
};

// The whole number of steps between checkpoints that gives the shortest expected run.
Seconds best_interval(const RunShape& run);

struct RunOutcome {
  Seconds median;
  Seconds p90;
  // The rest are means.
  Seconds length;
  Seconds computing;  // lost work included; in the rest of the run the GPUs idle
  Seconds awaiting_repair;
  double interruptions = 0;
  Seconds p10 = {};
};

// Seeded Monte Carlo. Empty if failures come so often that the run makes almost no progress.
std::optional<RunOutcome> simulate_run(const RunShape& run, Seconds interval, int seed);

}  // namespace rackcast
