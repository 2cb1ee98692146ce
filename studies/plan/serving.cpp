#include "studies/search/serving.h"

#include <fmt/core.h>

#include <utility>

#include "models/serving/replica.h"
#include "studies/merit.h"
#include "studies/parallel_for.h"
#include "studies/plan/design.h"

namespace rackcast {
namespace {

// The largest replica that is considered.
constexpr int kWidestReplica = 128;
// The rate that one replica takes is found with one seed, so a few more may be needed.
constexpr int kMostRetries = 8;
constexpr double kGrowth = 1.4;
constexpr double kLeastGain = 1.025;
constexpr std::size_t kMostSizes = 12;

int nodes_for(double replicas, const Scenario& probe) {
  const Node& node = probe.cluster.node;
  const int each = probe.job.training.gpus;
  const int island = node.island() * probe.cluster.instances;
  const double islands = each > island ? std::ceil(replicas * each / island)
                                       : std::ceil(replicas / std::floor(1.0 * island / each));
  if (islands * node.island() > kMostGpus)
    throw Infeasible(fmt::format("the load would take more than {} GPUs", kMostGpus));
  return static_cast<int>(islands) * ceil_div(node.island(), node.gpus);
}

// With at least `fewest` replicas.
Trial sized_for_load(Design design, Scenario probe, double fewest, const Offering& offering,
                     double usd_rate) {
  const double load = probe.job.inference.requests_per_s.value_or(0);
  probe.job.training.copies = 1;
  if (cache_sequences(probe.job, probe.cluster.gpu) == 0)
    throw Infeasible("the model does not fit in memory on any layout");
  const Service one = serve(probe.job, probe.cluster);
  if (one.most_requests_per_s <= 0) {
    probe.job.inference.requests_per_s.reset();
    probe.job.inference.batch = 1;
    throw Infeasible(
        fmt::format("even for a lone request, {}", serve(probe.job, probe.cluster).breach));
  }
  double replicas = std::max(std::ceil(load / one.most_requests_per_s), fewest);
  for (int retry = 0;; ++retry) {
    if (retry > 0) replicas = std::ceil(replicas * 1.01);
    design.nodes = nodes_for(replicas, probe);
    if (offering.only_nodes > 0 && design.nodes > offering.only_nodes) {
      throw Infeasible(fmt::format("the load takes {} nodes, and the quote is for {}", design.nodes,
                                   offering.only_nodes));
    }
    Scenario scenario = offering.on(design.nodes = std::max(design.nodes, offering.only_nodes), 0);
    scenario.job.parallel = probe.job.parallel;
    scenario.job.inference.replicas = static_cast<int>(replicas);
    scenario.chosen = std::exchange(scenario.free, {});
    place_replicas(scenario);
    design.gpus = busy_gpus(scenario);
    const Result result = run(scenario, {.bottlenecks = false, .advice = false});
    const Service& service = result.service.value();
    if (!service.breach.empty() && retry < kMostRetries) continue;

    Trial trial = appraise(design, scenario, result.step.value(), usd_rate);
    const Merit merit = merit_of(result).value();
    trial.figures[Gauge::kElapsed] = service.served.tpot.median.value;
    trial.figures[Gauge::kCost] = merit.cost_per_million() * usd_rate / scenario.costs.usd_rate;
    trial.figures[Gauge::kEnergy] = 1e6 / merit.per_joule();
    if (trial.works()) trial.obstacle = service.breach;
    return trial;
  }
}

// More replicas share the load and so answer sooner. For the least time, nodes are added and filled
// while that gains and the limits hold.
std::vector<Trial> sizes_for(const Design& design, const Scenario& layout, const Offering& offering,
                             double usd_rate) {
  std::vector<Trial> trials;
  try {
    trials.push_back(sized_for_load(design, layout, 1, offering, usd_rate));
    while (layout.goal.minimize == Objective::kElapsed && trials.size() < kMostSizes) {
      const double growth = trials.size() == 1 ? 1 : kGrowth;
      const Trial last = trials.back();
      if (!last.meets(limits_of(last.scenario.value()))) break;
      Scenario grown = last.scenario.value();
      grown.cluster.nodes = static_cast<int>(std::ceil(grown.cluster.nodes * growth));
      grown.cluster.gpus = grown.cluster.installed_gpus();
      grown.job.inference.replicas = 0;
      place_replicas(grown);
      trials.push_back(
          sized_for_load(design, layout, grown.job.training.copies, offering, usd_rate));
      if (growth > 1 &&
          trials.back().figures[Gauge::kElapsed] * kLeastGain > last.figures[Gauge::kElapsed])
        break;
    }
  } catch (const Infeasible& reason) {
    if (trials.empty()) trials.push_back({.design = design, .obstacle = reason.what()});
  }
  return trials;
}

}  // namespace

std::vector<Trial> serving_trials(const Offering& offering, std::size_t index, double usd_rate,
                                  const Work& work) {
  const Node& node = offering.sample.cluster.node;
  std::vector<Scenario> layouts;
  try {
    layouts = serving_layouts(offering.on(offering.only_nodes > 0 ? offering.only_nodes
                                          : node.nics == 0        ? 1
                                                           : ceil_div(kWidestReplica, node.gpus),
                                          0));
  } catch (const Infeasible& reason) {
    return {{.design = {index}, .obstacle = reason.what()}};
  }
  // If all fail, the first is the one that is shown, and the widest is the quickest.
  std::stable_sort(layouts.begin(), layouts.end(), [](const Scenario& a, const Scenario& b) {
    return a.job.parallel.tp > b.job.parallel.tp;
  });
  std::vector<std::vector<Trial>> each(layouts.size());
  share_out(layouts.size(), work, "sizing each layout", [&](std::size_t i, const Work& /*own*/) {
    each[i] = sizes_for({.offering = index, .layout = static_cast<int>(i)}, layouts[i], offering,
                        usd_rate);
  });
  std::vector<Trial> trials;
  for (const std::vector<Trial>& some : each) trials.insert(trials.end(), some.begin(), some.end());
  return trials;
}

}  // namespace rackcast
