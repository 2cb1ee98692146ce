#include "workloads/folding.h"

#include <fmt/format.h>

#include "text/figures.h"

namespace rackcast {
namespace {

constexpr double kNotableGap = 0.02;
// Experts' all-to-alls meet other traffic by chance, so `full` may be slower than `folded` too.
constexpr double kHarmlessToExperts = 0.01;
// About 1.5 million tasks, once twins are folded.
constexpr Bytes kLargestCheck = 160 * kMiB;

// Placement changes only how long traffic takes.
double traffic_share(const Step& step) {
  Seconds traffic;
  for (const Activity activity : {Activity::kTp, Activity::kCp, Activity::kEp, Activity::kDp,
                                  Activity::kPp, Activity::kOffload, Activity::kExchange})
    traffic += step.breakdown[activity];
  return traffic / step.time;
}

// Whether only the taper keeps the ranks from folding, and it costs next to nothing although every
// rank was held to the busiest uplink. No taper speeds a step, so `full` has little room to differ.
bool taper_is_harmless(const Job& job, const Stages& stages, const Cluster& cluster,
                       const Step& step) {
  if (cluster.has_local_faults() || !Network(cluster, false).has_uplinks()) return false;
  const Step least = simulate_stages(job, stages, non_blocking(cluster), {.time_only = true});
  return least.exact && std::abs(step.time / least.time - 1) <
                            (job.parallel.ep > 1 ? kHarmlessToExperts : kNotableGap);
}

}  // namespace

void check_folding(const Job& job, const Stages& stages, const Cluster& cluster,
                   const SimOptions& options, JobProfile& profile) {
  Step& step = profile.step.value();
  if (step.exact || !options.checks_folding || options.step.time_only ||
      (!cluster.has_local_faults() && traffic_share(step) < kNotableGap) ||
      taper_is_harmless(job, stages, cluster, step))
    return;
  std::string advice = "--engine full simulates them all";
  StepOptions check = options.step;
  check.engine = Engine::kFull;
  check.memory_budget = std::min(check.memory_budget, kLargestCheck);
  check.inspect = {};
  check.time_only = options.engine.has_value();
  try {
    Step full = simulate_stages(job, stages, cluster, check,
                                {.jobs = options.jobs, .gives_up_early = true});
    if (std::abs(step.time / full.time - 1) < kNotableGap) return;
    if (!options.engine) {
      check = options.step;
      check.engine = Engine::kFull;
      step = check.inspect ? simulate_stages(job, stages, cluster, check) : std::move(full);
      profile.engine = Engine::kFull;
      return;
    }
    advice += fmt::format(", and gives a step of {}", figure::of(full.time));
  } catch (const Infeasible&) {
    advice += ", which takes longer";
  }
  profile.issues.push_back(
      warning("inexact_folding", "",
              "the ranks of a stage are not all placed alike, so each stage ran at the pace of "
              "its worst-placed ranks; " +
                  advice));
}

}  // namespace rackcast
