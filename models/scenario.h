// Everything that a user describes, complete and valid.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "models/facility/cost.h"
#include "models/facility/reliability.h"
#include "models/hardware/cluster.h"
#include "models/job.h"
#include "text/issue.h"

namespace rackcast {

// The layout's keys that may be "auto".
enum class LayoutKey { kTp, kPp, kVpp, kCp, kEp, kMicroBatch, kZero, kRecompute, kSchedule };
constexpr Names<9> names(LayoutKey /*unused*/) {
  return {"tp", "pp", "vpp", "cp", "ep", "micro_batch", "zero", "recompute", "schedule"};
}
using FreeKeys = EnumArray<LayoutKey, bool>;

inline bool any(const FreeKeys& keys) {
  return std::find(keys.values.begin(), keys.values.end(), true) != keys.values.end();
}

struct SearchRules {
  double memory_headroom = 0.05;  // a little more than the memory model's median error
  // The GPUs that the job may take, if a search may leave some of them idle.
  int offered_gpus = 0;
  bool any_count = false;  // may leave GPUs idle even when the count divides the batch
  Speedups may_try = {};   // those of the stack's whose keys the user left alone
};

enum class Objective { kCost, kElapsed, kEnergy };
constexpr Names<3> names(Objective /*unused*/) { return {"cost", "time", "energy"}; }

struct PlanEffort {
  bool exhaustive = false;   // every design has a search of its own
  bool explains_all = true;  // other designs than the winner get bottlenecks and a review too
};

// What `plan` is asked for.
struct Goal {
  std::vector<std::string> candidates;
  Seconds deadline;  // zero means no limit
  std::optional<double> budget;
  Objective minimize = Objective::kCost;
  double batch_tolerance = 0;  // the share by which the global batch may move
  PlanEffort effort = {};      // no key sets this
};

// The parts of a scenario that have fitted constants.
enum class Part { kArchitecture, kScaleUp, kPcie, kNetwork, kStack };
constexpr Names<5> names(Part /*unused*/) {
  return {"architecture", "scale-up link", "PCIe link", "network", "stack"};
}

// Measured over predicted step time, at the 10th and 90th percentiles.
struct Band {
  double low = 1;
  double high = 1;
};

// Measured over predicted draw, likewise.
struct PowerBands {
  Band gpu;
  Band wall;
};

struct Scenario {
  std::string name;
  Cluster cluster;
  Job job;
  Facility facility;
  Checkpointing checkpointing;
  Reliability reliability;
  Costs costs;
  FreeKeys free;
  FreeKeys chosen;  // those that were free, once Rackcast has set them
  // The job really ran, so a layout that does not divide evenly is simulated anyway.
  bool measured = false;

  // The owner of each part's fitted constants, such as "architecture.hopper".
  EnumArray<Part, std::string> owners;
  std::string calibration_file;
  Band band;
  std::vector<std::string> warnings;

  SearchRules search;
  Goal goal;
  Issues issues = {};     // the warnings, with their codes
  Band memory_band = {};  // as `band`, of a training job's peak memory
  PowerBands power_bands = {};
};

inline void warn(Scenario& scenario, std::string code, std::string key, std::string message) {
  scenario.warnings.push_back(message);
  scenario.issues.push_back(warning(std::move(code), std::move(key), std::move(message)));
}

// The GPUs, or MIG instances, that jobs may take: all but those of spare nodes.
int usable_devices(const Scenario& scenario);
// The GPUs that the job's copies are on.
int busy_gpus(const Scenario& scenario);

}  // namespace rackcast
