#include "studies/run/run.h"

#include <fmt/format.h>

#include "studies/review/review.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

void check_fabric(Result& result) {
  const Cluster& cluster = result.scenario.cluster;
  const FabricShape shape = fabric_shape(cluster);
  if (shape.tiers < 3 || shape.pods * shape.pod_up() <= shape.cores * cluster.fabric.switch_ports)
    return;
  add_issue(
      result,
      warning(
          "core_too_large", "fabric.switch_ports",
          fmt::format(
              "three tiers of {}-port switches cannot join {} pods: each core counted here has {} "
              "ports, so is a chassis or a further two tiers",
              cluster.fabric.switch_ports, shape.pods, shape.pods * shape.pod_up() / shape.cores)));
}

void check_step(Result& result, const Step& step) {
  const int domain = result.scenario.cluster.node.domain_gpus();
  if (step.ranks_per_island < domain) {
    add_issue(
        result,
        warning("domain_not_filled", "cluster.gpus",
                fmt::format("the job takes {} of each domain's {} GPUs, to line its groups up",
                            step.ranks_per_island, domain)));
  }
}

void check_memory_band(Result& result) {
  if (!result.memory.moment) return;
  const Memory& memory = result.memory;
  const PeakBand band = peak_band(result);
  if (!band.holds(memory.capacity)) return;
  add_issue(result,
            warning("memory_near_limit", "gpu.memory",
                    fmt::format("it {}: the peak's 80% band is {:.1f} to {:.1f} GiB, of {:.1f}",
                                memory.fits() ? "may not fit" : "may yet fit", band.low / kGiB,
                                band.high / kGiB, memory.capacity / kGiB)));
}

// The other tuning's step is scaled from `folded`, whatever engine ran the job.
void time_both_tunings(Result& result, Seconds time) {
  const Scenario& scenario = result.scenario;
  const WorkloadModel& workload = workload_for(scenario.job);
  const Tuning own = scenario.job.software.tuning;
  const Tuning other = own == Tuning::kBenchmark ? Tuning::kProduction : Tuning::kBenchmark;
  const std::optional<Job> job = workload.tuned_as(scenario.job, other);
  if (!job) return;
  const auto folded = [&](const Job& of) {
    return workload.work_time(of, scenario.cluster, Engine::kFolded);
  };
  result.tuned_time[own] = time;
  result.tuned_time[other] =
      folded(*job) * (result.engine == Engine::kFolded ? 1 : time / folded(scenario.job));
}

}  // namespace

// The model's state is counted, not fitted, so the band stops there. It is a band of what the job
// needs, which leaves out what the allocator would free.
PeakBand peak_band(const Result& result) {
  const Memory& memory = result.memory;
  const Band band = result.scenario.memory_band;
  const Bytes needed = memory.peak() - memory.releasable;
  return {std::max(needed * band.low, memory.weights + memory.gradients + memory.optimizer),
          std::max(needed * band.high, memory.peak())};
}

void add_issue(Result& result, const Issue& issue) {
  (issue.severity == Severity::kWarning ? result.warnings : result.obstacles)
      .push_back(issue.message);
  result.issues.push_back(issue);
}

// Release 0.1's API keeps serving's own data in `service`, and not in `own`.
JobProfile profile_of(const Result& result) {
  return {result.engine,
          result.memory,
          result.step,
          result.flops_per_step,
          result.throughput,
          result.issues,
          result.service ? std::any(*result.service) : result.own};
}

void set_profile(Result& result, const JobProfile& profile) {
  result.engine = profile.engine;
  result.memory = profile.memory;
  result.step = profile.step;
  result.flops_per_step = profile.flops_per_step;
  result.throughput = profile.throughput;
  result.own = profile.own;
  if (const auto* service = std::any_cast<Service>(&profile.own)) result.service = *service;
  for (const Issue& issue : profile.issues) add_issue(result, issue);
}

namespace {

// What a table's row shows.
Result row_of(const Scenario& scenario, const RunOptions& options) {
  Result result;
  result.scenario = with_layout(scenario, options.work);
  const Scenario& placed = result.scenario;
  result.warnings = placed.warnings;
  result.issues = placed.issues;
  result.fabric = summarize_fabric(placed.cluster);
  check_fabric(result);

  const JobProfile profile =
      workload_for(placed.job)
          .simulate(placed.job, placed.cluster,
                    {.engine = options.engine, .step = options.step, .jobs = options.work.jobs});
  set_profile(result, profile);
  check_memory_band(result);
  if (!profile.step) return result;

  result.site = plan_site(placed, *profile.step);
  for (const Issue& issue : result.site.issues) add_issue(result, issue);
  result.supply = supply_of(placed, *profile.step, result.site);
  for (const Issue& issue : check_ramp(placed, result.supply)) add_issue(result, issue);
  check_step(result, *profile.step);
  return result;
}

}  // namespace

Result run_briefly(const Scenario& scenario, const Work& work) {
  return row_of(scenario, {.work = work});
}

void explain(Result& result, const RunOptions& options) {
  const Scenario& placed = result.scenario;
  const WorkloadModel& workload = workload_for(placed.job);
  if (options.advice && !result.memory.fits()) result.nearest = workload.nearest_fit(placed);
  if (!result.step) return;
  const auto advise = [&, time = result.step->time] {
    time_both_tunings(result, time);
    if (options.advice) result.findings = review(result);
  };
  const bool folds = options.engine.value_or(engine_for(placed.cluster)) == Engine::kFolded;
  if (!options.bottlenecks.value_or(folds || !workload.info().uses_engines)) return advise();
  result.bottlenecks = bottlenecks_beside(advise, {placed, profile_of(result)}, options.work.jobs);
}

Result run(const Scenario& scenario, const RunOptions& options) {
  Result result = row_of(scenario, options);
  explain(result, options);
  return result;
}

}  // namespace rackcast
