// One scenario, from its kernels to its racks.
#pragma once

#include "models/facility/finance.h"
#include "models/hardware/fabric_shape.h"
#include "models/serving/service.h"
#include "studies/run/bottlenecks.h"
#include "studies/run/site.h"
#include "studies/run/supply.h"
#include "workloads/layouts.h"
#include "workloads/profile.h"

namespace rackcast {

struct RunOptions {
  std::optional<Engine> engine;     // by default, the cheapest that sees how the ranks differ
  std::optional<bool> bottlenecks;  // by default, only under `folded`
  StepOptions step = {};
  bool advice = true;  // the design review, and the nearest layout that fits
  Work work = {1};
};

struct Result {
  Scenario scenario;  // with the layout that was simulated
  Engine engine = Engine::kFolded;
  std::vector<std::string> warnings;
  std::vector<std::string> obstacles;  // why it cannot work; empty if it can

  Flops flops_per_step;
  Memory memory;
  std::optional<Alternative> nearest;  // if it does not fit in memory (OOM)

  FabricSummary fabric;

  std::optional<Step> step;  // empty if no step can finish; then so is all below
  Throughput throughput;
  Site site;
  std::vector<Bottleneck> bottlenecks;
  std::vector<Finding> findings;
  std::optional<Service> service;  // of a served model, whose `step` is its mean iteration

  Issues issues = {};  // the warnings and the obstacles, with their codes
  std::any own = {};   // as in JobProfile
  // The step of a tuned benchmark and of a production run, where they differ. One is `step`'s.
  EnumArray<Tuning, std::optional<Seconds>> tuned_time = {};
  Supply supply = {};
};

// Convert between a result and the part of it that its workload simulated.
JobProfile profile_of(const Result& result);
void set_profile(Result& result, const JobProfile& profile);

inline Ledger ledger_of(const Scenario& scenario, const Bill& bill) {
  return {{"", bill.lines, scenario.costs}};
}

void add_issue(Result& result, const Issue& issue);

struct PeakBand {
  Bytes low;
  Bytes high;

  bool holds(Bytes capacity) const { return low <= capacity && capacity < high; }
};

// A training job's peak, at the ends of its 80% band.
PeakBand peak_band(const Result& result);

Result run(const Scenario& scenario, const RunOptions& options = {});
// What a table's row shows: no bottlenecks, no review, and no step in the other tuning.
Result run_briefly(const Scenario& scenario, const Work& work);
// Adds the other tuning's step to such a result and, as `options` ask, its bottlenecks and advice.
void explain(Result& result, const RunOptions& options);

}  // namespace rackcast
