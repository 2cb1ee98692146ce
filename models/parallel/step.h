// Simulates one training step.
#pragma once

#include <functional>
#include <limits>

#include "models/parallel/step_reading.h"

namespace rackcast {

enum class Engine { kFolded, kFull, kSimgrid };
constexpr Names<3> names(Engine /*unused*/) { return {"folded", "full", "simgrid"}; }

// `full` where faults, ECMP hashing or scattered nodes make ranks differ; otherwise `folded`.
Engine engine_for(const Cluster& cluster);

struct StepOptions {
  Engine engine = Engine::kFolded;
  bool time_only = false;
  // Simulates every microbatch, and never extrapolates from shorter steps.
  bool no_shortcut = false;
  Bytes memory_budget{std::numeric_limits<double>::infinity()};
  std::function<void(double share_done)> progress = {};
  // Called with the simulated step's graph and timeline.
  std::function<void(const StepGraph&, const sim::Timeline&)> inspect = {};
};

// None of this changes a step.
struct StepEffort {
  int jobs = 1;  // threads, as in Work
  // It stops as soon as it is sure to pass its budget, and so may understate what it needs.
  bool gives_up_early = false;
};

struct Step {
  Seconds time;
  Breakdown breakdown;
  Watts gpu_mean;
  PowerTimeline power;
  std::vector<LinkUse> busiest_links;
  std::optional<Straggler> holdback;
  int ranks_per_island = 1;     // in each node or NVLink domain
  int microbatches_played = 0;  // simulated; fewer than the job's if it was extrapolated
  Seconds period_played;        // the simulated time, which `power` spans
  bool exact = true;            // false if folding used each stage's worst-placed ranks for all

  bool waits_for_input() const { return breakdown[Activity::kInput] > Seconds{}; }
};

// Throws Infeasible if faults cut the job in two, or if the simulation would exceed its budget.
Step simulate_step(const Job& job, const Cluster& cluster, const StepOptions& options = {});

// The two counts of microbatches from which a long step is extrapolated. Empty if it is played
// whole.
std::optional<std::pair<int, int>> shortened_steps(const Job& job);

Seconds step_time(const Job& job, const Cluster& cluster, Engine engine = Engine::kFolded);

// A lower bound on the step time: the busiest stage's passes, plus the time for a microbatch to
// reach that stage and come back.
Seconds step_time_floor(const Job& job, const Cluster& cluster);

// simulate_step and step_time_floor, for a caller that already has the job's stages.
Step simulate_stages(const Job& job, const Stages& stages, const Cluster& cluster,
                     const StepOptions& options = {}, StepEffort effort = {});
Seconds stages_time_floor(const Job& job, const Stages& stages, const Cluster& cluster);

// The time that the mean stage spends in its passes, when none is held up.
Seconds mean_passes_time(const Job& job, const Cluster& cluster);

}  // namespace rackcast
