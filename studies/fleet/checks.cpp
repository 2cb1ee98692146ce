// What a shared cluster fails to do, and what its results leave in doubt.
#include <fmt/format.h>

#include <set>

#include "studies/fleet/fleet.h"
#include "text/words.h"

namespace rackcast {
namespace {

// A service meets its limits if it has the replicas for this share of its requests.
constexpr double kLeastServed = 0.99;
constexpr std::size_t kMostLinesNamed = 5;

std::string why_no_pool(const Fleet& fleet, std::size_t index) {
  std::vector<std::string> reasons;
  for (const PoolProfile& profile : fleet.profiled->demands[index].pools) {
    const fleet::HostPool& pool = fleet.model.pools[profile.pool];
    const int gpus = pool.hosts * pool.host_gpus;
    reasons.push_back(fmt::format(
        "on \"{}\", {}", fleet.spec().pools[profile.pool].name,
        !profile.works()
            ? profile.refusal
            : fmt::format("it takes {}, and there are {}{}", figure::counted(profile.gpus, "GPU"),
                          figure::whole(gpus),
                          gpus < profile.gpus            ? ""
                          : fleet.model.services.empty() ? ", in NVLink domains that it cannot fill"
                                                         : ", of which services keep some")));
  }
  return words::listed(reasons, "; ");
}

void check_traced_sizes(const Fleet& fleet, Issues& issues) {
  const PlayedTrial& trial = fleet.shown;
  std::set<int> lines;
  int largest = 0;
  bool any_ran = false;
  for (std::size_t i = 0; i < trial.arrivals.size(); ++i) {
    const fleet::QueuedJob& job = *trial.arrivals[i].job;
    if (job.demand != 0) continue;
    any_ran = any_ran || trial.outcome.fates[i].wait >= 0;
    if (trial.outcome.fates[i].wait >= 0) continue;
    lines.insert(job.line);
    largest = std::max(largest, job.gpus);
  }
  std::vector<std::string> named;
  for (const int line : lines) {
    if (named.size() < kMostLinesNamed) named.push_back(std::to_string(line));
  }
  const std::string message =
      fmt::format("no pool can hold {} of {}, of up to {}, which {} left out: line{} {}{}",
                  figure::counted(static_cast<double>(lines.size()), "job"),
                  fleet.spec().settings.trace, figure::counted(largest, "GPU"),
                  lines.size() == 1 ? "is" : "are", lines.size() == 1 ? "" : "s",
                  words::listed(named), lines.size() > named.size() ? " and more" : "");
  issues.push_back(any_ran ? warning("jobs_too_large", "queue.trace", message)
                           : obstacle("no_pool", "queue.trace", message));
}

void check_service(const Fleet& fleet, std::size_t index, Issues& issues) {
  const DemandSpec& demand = fleet.spec().demands[index];
  const double held = fleet.shown.outcome.demands[index].peak_held;
  const double served = fleet.demands[index].served.value_or(1);
  if (held <= 0) {
    issues.push_back(obstacle("no_pool", demand.key + ".job",
                              fmt::format("no pool can serve \"{}\": {}", demand.settings.name,
                                          why_no_pool(fleet, index))));
  } else if (held < 1 - 1e-6) {
    issues.push_back(obstacle(
        "overloaded", demand.key + ".job",
        fmt::format("the pools can carry {} of the peak load of \"{}\", which is {} of its "
                    "requests: {}",
                    figure::percent(held), demand.settings.name, figure::percent(served),
                    why_no_pool(fleet, index))));
  } else if (served < kLeastServed) {
    issues.push_back(warning(
        "service_short", demand.key + ".job",
        fmt::format("with nodes down, \"{}\" lacks the replicas for {} of its requests; add nodes "
                    "for spares",
                    demand.settings.name, figure::percent(1 - served))));
  }
}

void check_jobs(const Fleet& fleet, std::size_t index, Issues& issues) {
  const DemandSpec& demand = fleet.spec().demands[index];
  const std::string& name = demand.settings.name;
  const fleet::DemandUse& use = fleet.shown.outcome.demands[index];
  const DemandResult& result = fleet.demands[index];
  const bool runs_nowhere = fleet.model.classes[index].executions.empty();
  if (use.unfit > 0 && demand.is_trace() && !runs_nowhere) {
    check_traced_sizes(fleet, issues);
  } else if (use.unfit > 0 || runs_nowhere) {
    issues.push_back(
        obstacle("no_pool", demand.is_trace() ? "queue.reference" : demand.key + ".job",
                 fmt::format("\"{}\" fits no pool: {}", name, why_no_pool(fleet, index))));
    return;
  }
  if (const Seconds period = fleet.shown.outcome.period;
      result.end && *result.end > period * 1.001) {
    issues.push_back(warning("outlasts_period", "queue.days",
                             fmt::format("\"{}\" runs {} past the period, and that part is in no "
                                         "cost or budget; raise queue.days",
                                         name, figure::of(*result.end - period))));
  }
  if (use.unfinished > 0 || (demand.is_one_job() && !result.end)) {
    issues.push_back(obstacle(
        "never_ends", demand.is_trace() ? "queue.trace" : demand.key + ".job",
        fmt::format("{} of \"{}\" would never end: the nodes are hardly ever all up and free for "
                    "long enough; add nodes for spares",
                    figure::counted(std::max(use.unfinished, 1), "job"), name)));
  } else if (const Seconds deadline = demand.settings.deadline;
             deadline > Seconds{} && result.end && *result.end > deadline) {
    issues.push_back(
        warning("deadline_missed", demand.key + ".deadline",
                fmt::format("\"{}\" ends after {}, {} past its deadline", name,
                            figure::of(*result.end), figure::of(*result.end - deadline))));
  } else if (deadline > Seconds{} && result.end_band.high > deadline.value) {
    issues.push_back(
        warning("limit_in_doubt", demand.key + ".deadline",
                fmt::format("\"{}\" may miss its deadline of {}: its 80% band reaches {}", name,
                            figure::of(deadline), figure::of(Seconds{result.end_band.high}))));
  }
}

void check_own_wait(const Fleet& fleet, std::size_t index, Issues& issues) {
  const DemandSpec& demand = fleet.spec().demands[index];
  const Seconds wait = fleet.demands[index].wait_p90;
  const Seconds own = demand.settings.max_wait;
  const Seconds of_all = fleet.spec().settings.max_wait;
  const std::string waits = fmt::format("one job in ten of \"{}\" waits over {}",
                                        demand.settings.name, figure::wait(wait));
  if (own > Seconds{} && wait > own) {
    issues.push_back(warning("wait_too_long", demand.key + ".max_wait",
                             fmt::format("{}, and its limit is {}", waits, figure::wait(own))));
  } else if (own <= Seconds{} && demand.settings.per_week && of_all > Seconds{} && wait > of_all &&
             fleet.shown.waits.p90 <= of_all.value && fleet.spec().demands.size() > 1) {
    issues.push_back(warning(
        "demand_waits", demand.key + ".max_wait",
        waits + "; plan.max_wait is of all jobs together, so give it a max_wait of its own"));
  }
}

void check_goals(const Fleet& fleet, Issues& issues) {
  const FleetSpec& spec = fleet.spec();
  if (fleet.carried < 1) {
    issues.push_back(obstacle(
        "overloaded", "queue.load",
        fmt::format("the demand outruns the cluster, so the queue grows without end: it can carry "
                    "about {} of this work, which is a load of {:.2g} where queue.load is {:g}",
                    figure::percent(fleet.carried), fleet.carried * spec.settings.load,
                    spec.settings.load)));
  }
  const Seconds wait{fleet.shown.waits.p90};
  if (spec.settings.max_wait > Seconds{} && wait > spec.settings.max_wait) {
    issues.push_back(
        warning("wait_too_long", "plan.max_wait",
                fmt::format("one job in ten waits over {}, and the limit is {}", figure::wait(wait),
                            figure::wait(spec.settings.max_wait))));
  } else if (spec.settings.max_wait > Seconds{} &&
             fleet.wait_p90.high > spec.settings.max_wait.value) {
    issues.push_back(warning(
        "limit_in_doubt", "plan.max_wait",
        fmt::format("the wait is within its limit in most trials, but reaches {} in an unlucky one",
                    figure::wait(Seconds{fleet.wait_p90.high}))));
  }
  if (!fleet.within_budget()) {
    const Costs& costs = spec.shared().costs;
    const double budget = spec.shared().goal.budget.value_or(0);
    issues.push_back(
        warning("over_budget", "plan.budget",
                fmt::format("it takes {} of capital and rent, {} over the budget of {}",
                            figure::money(costs, fleet.estate.outlay),
                            figure::money(costs, fleet.estate.outlay - budget),
                            figure::money(costs, budget))));
  }
}

// What is said of one pool's hardware, or of a job on a pool that it used.
void pass_on_warnings(const Fleet& fleet, const std::vector<Scenario>& pools, Issues& issues) {
  const FleetSpec& spec = fleet.spec();
  std::set<std::string> said;
  const auto pass_on = [&](const Issue& issue, const std::string& whose) {
    if (issue.severity != Severity::kWarning || !said.insert(issue.message).second) return;
    issues.push_back(issue);
    issues.back().message = fmt::format("{}: {}", whose, issue.message);
  };
  for (std::size_t i = 0; i < pools.size(); ++i) {
    for (const Issue& issue : pools[i].issues) {
      if (fleet.design.nodes[i] > 0 && issue.key != "reliability.repair_time" &&
          !is_job_key(issue.key))
        pass_on(issue, spec.pools[i].name);
    }
  }
  for (std::size_t i = 0; i < spec.demands.size(); ++i) {
    for (const PoolProfile& profile : fleet.profiled->demands[i].pools) {
      if (!spec.demands[i].job || !profile.result ||
          fleet.shown.outcome.demands[i].gpu_seconds[profile.pool] <= 0)
        continue;
      for (const Issue& issue : profile.result->issues) {
        if (is_job_key(issue.key) || among(issue.code, {"unvalidated", "memory_near_limit"}))
          pass_on(issue, fmt::format("{}, on {}", spec.demands[i].settings.name,
                                     spec.pools[profile.pool].name));
      }
    }
  }
}

}  // namespace

Issues check_fleet(const Fleet& fleet, const std::vector<Scenario>& pools) {
  const FleetSpec& spec = fleet.spec();
  Issues issues = spec.issues;
  for (std::size_t i = 0; i < spec.demands.size(); ++i)
    spec.demands[i].is_service ? check_service(fleet, i, issues) : check_jobs(fleet, i, issues);
  check_goals(fleet, issues);
  for (std::size_t i = 0; i < spec.demands.size(); ++i) check_own_wait(fleet, i, issues);
  issues.insert(issues.end(), fleet.estate.issues.begin(), fleet.estate.issues.end());
  if (spec.trace && std::none_of(spec.trace->jobs.begin(), spec.trace->jobs.end(),
                                 [](const fleet::QueuedJob& job) { return job.gpus > 0; })) {
    issues.push_back(warning("import_guess", "queue.trace",
                             spec.settings.trace + ": none of its jobs asked for a GPU"));
  }
  pass_on_warnings(fleet, pools, issues);
  return issues;
}

}  // namespace rackcast
