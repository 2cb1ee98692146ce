
#include <fmt/format.h>

#include <limits>
#include <utility>

#include "sim/parallel_for.h"
#include "studies/plan/design.h"
#include "studies/run/efficiency.h"
#include "workloads/registry.h"
#include "workloads/workload.h"

namespace rackcast {
namespace {

// The most GPUs in one replica.
constexpr int kWidestReplica = 128;
// The pools are sized on a sketch of the cluster, and on a stretch of a trace. So they may need to
// grow a little.
constexpr int kMostRetries = 8;
constexpr double kGrowth = 1.4;
constexpr double kLeastLatencyGain = 1.025;
constexpr std::size_t kMostSizes = 12;

// `pools` has the workers, and the nodes that they take.
Trial trial_of_pools(Design design, Scenario pools, const PlanCandidate& candidate,
                     double usd_rate) {
  const ServiceModel& service = *workload_for(pools.job).service();
  for (int retry = 0;; ++retry) {
    if (retry > 0) pools = service.grown(pools, 1 + 0.01 * retry * retry);
    design.nodes = pools.cluster.nodes;
    if (candidate.only_nodes > 0 && design.nodes > candidate.only_nodes) {
      throw Infeasible(fmt::format("the load takes {} nodes, and the quote is for {}", design.nodes,
                                   candidate.only_nodes));
    }
    design.nodes = std::max(design.nodes, candidate.only_nodes);
    Scenario scenario = varied(candidate.on(design.nodes, 0), design);
    service.copy_pools(pools.job, scenario);
    design.gpus = busy_gpus(scenario);
    const Result result = run(scenario, {.bottlenecks = false, .advice = false});
    const JobProfile profile = profile_of(result);
    const std::string breach = service.breach(profile);
    if (!breach.empty() && retry < kMostRetries) continue;

    Trial trial = appraise(design, scenario, result.step.value(), usd_rate);
    const Efficiency efficiency = efficiency_of(result).value();
    trial.figures[Constraint::kElapsed] = service.latency(profile).value;
    trial.figures[Constraint::kCost] =
        efficiency.cost_per_million() * usd_rate / scenario.costs.usd_rate;
    trial.figures[Constraint::kEnergy] = 1e6 / efficiency.per_joule();
    if (trial.works()) trial.obstacle = breach;
    return trial;
  }
}

// More replicas share the load, which lowers latency. When the objective is time, nodes are added
// and filled with replicas while that helps and the limits hold.
std::vector<Trial> sizes_for(const Design& design, const Scenario& layout,
                             const PlanCandidate& candidate, double usd_rate) {
  std::vector<Trial> trials;
  try {
    const ServiceModel& service = *workload_for(layout.job).service();
    trials.push_back(trial_of_pools(design, service.sized(layout), candidate, usd_rate));
    while (layout.goal.minimize == Objective::kElapsed && trials.size() < kMostSizes) {
      const double growth = trials.size() == 1 ? 1 : kGrowth;
      const Trial last = trials.back();
      if (!last.meets(limits_of(last.scenario.value()))) break;
      Scenario grown = service.grown(last.scenario.value(), growth);
      grown.reliability.spare_nodes.reset();
      service.fill(grown);
      trials.push_back(trial_of_pools(design, grown, candidate, usd_rate));
      if (growth > 1 && trials.back().figures[Constraint::kElapsed] * kLeastLatencyGain >
                            last.figures[Constraint::kElapsed])
        break;
    }
  } catch (const Infeasible& reason) {
    if (trials.empty()) trials.push_back({.design = design, .obstacle = reason.what()});
  }
  return trials;
}

// Where the hall is too small and provisions by the peak, caps are tried until one fits.
std::vector<Trial> sizes_and_caps(Design design, const Scenario& layout,
                                  const PlanCandidate& candidate, double usd_rate) {
  std::vector<Trial> trials = sizes_for(design, layout, candidate, usd_rate);
  if (!candidate.chooses_cap || layout.facility.provision != Provision::kPeak) return trials;
  ConstraintValues hall = limits_of(layout);
  hall[Constraint::kCapital] = std::numeric_limits<double>::infinity();
  std::size_t last = 0;
  for (const int cap : usual_caps(layout.cluster.gpu)) {
    if (!trials[last].works() || trials[last].meets(hall)) break;
    last = trials.size();
    design.cap_watts = cap;
    for (Trial& trial : sizes_for(design, varied(layout, design), candidate, usd_rate))
      trials.push_back(std::move(trial));
  }
  return trials;
}

}  // namespace

std::vector<Trial> replica_trials(const PlanCandidate& candidate, std::size_t index,
                                  double usd_rate, const Work& work) {
  const Node& node = candidate.sample.cluster.node;
  std::vector<Scenario> layouts;
  try {
    layouts = workload_for(candidate.sample.job)
                  .service()
                  ->layouts(candidate.on(candidate.only_nodes > 0 ? candidate.only_nodes
                                         : node.nics == 0         ? 1
                                                          : ceil_div(kWidestReplica, node.gpus),
                                         0),
                            work);
  } catch (const Infeasible& reason) {
    return {{.design = {index}, .obstacle = reason.what()}};
  }
  // Largest tp first: if all layouts fail, the first is the one reported, and it has the lowest
  // latency.
  std::stable_sort(layouts.begin(), layouts.end(), [](const Scenario& a, const Scenario& b) {
    return a.job.parallel.tp > b.job.parallel.tp;
  });
  std::vector<std::vector<Trial>> each(layouts.size());
  share_out(layouts.size(), work, "sizing each layout", [&](std::size_t i, const Work& /*own*/) {
    each[i] = sizes_and_caps({.offering = index, .layout = static_cast<int>(i)}, layouts[i],
                             candidate, usd_rate);
  });
  std::vector<Trial> trials;
  for (const std::vector<Trial>& some : each) trials.insert(trials.end(), some.begin(), some.end());
  return trials;
}

}  // namespace rackcast
