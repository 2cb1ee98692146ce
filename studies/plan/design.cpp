#include "studies/plan/design.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "models/hardware/power.h"
#include "models/parallel/ranks.h"

namespace rackcast {
namespace {

constexpr int kEveryCountUpTo = 32;
constexpr int kCountsInDoubling = 8;
constexpr int kFewDomains = 8;
constexpr std::array kTapers{0, 2, 3};
constexpr std::array kCaps{0.85, 0.7, 0.55};  // of the GPU's limit

int packed_nodes(const Scenario& scenario) {
  const Node& node = scenario.cluster.node;
  return ceil_div(scenario.job.training.gpus, node.island()) * ceil_div(node.island(), node.gpus);
}

std::vector<int> ladder(int most, const Training& training) {
  std::vector<int> counts;
  for (int count = 1; count <= most; ++count) {
    const int stride = std::max(
        static_cast<int>(std::bit_floor(static_cast<unsigned>(count))) / kCountsInDoubling, 1);
    if (count <= kEveryCountUpTo || count % stride == 0 || !is_awkward(count, training))
      counts.push_back(count);
  }
  return counts;
}

}  // namespace

Gauge gauge_of(Objective objective) {
  return std::array{Gauge::kCost, Gauge::kElapsed, Gauge::kEnergy}.at(
      static_cast<std::size_t>(objective));
}

Gauges limits_of(const Scenario& scenario) {
  Gauges limits;
  limits.values.fill(std::numeric_limits<double>::infinity());
  const Facility& facility = scenario.facility;
  if (scenario.goal.deadline > Seconds{} && !scenario.job.serves())
    limits[Gauge::kElapsed] = scenario.goal.deadline.value;
  if (scenario.goal.budget) limits[Gauge::kCapital] = *scenario.goal.budget;
  if (facility.power > Watts{}) limits[Gauge::kSitePower] = facility.power.value;
  if (facility.racks > 0) limits[Gauge::kRacks] = facility.racks;
  limits[Gauge::kRackPower] = facility.rack_power.value;
  return limits;
}

double overrun(const Gauges& figures, const Gauges& limits) {
  double most = 0;
  for (const Gauge gauge : all_of_enum<Gauge>()) {
    if (figures[gauge] > 0) most = std::max(most, figures[gauge] / limits[gauge]);
  }
  return most;
}

std::vector<Design> variants_of(const Design& plain, const Offering& offering,
                                const Scenario& scenario) {
  const Gpu& gpu = scenario.cluster.gpu;
  if (scenario.job.serves()) return {plain};
  std::vector<int> caps{0};
  for (const double share : kCaps) {
    const int watts = 5 * static_cast<int>(std::lround(gpu.power_limit.value * share / 5));
    if (offering.chooses_cap && Watts{1.0 * watts} >= lowest_power_limit(gpu) &&
        watts != caps.back())
      caps.push_back(watts);
  }
  const bool tapers = offering.chooses_taper && fabric_shape(scenario.cluster).tiers > 1;
  const bool packs = plain.gpus > 0 && scenario.job.training.copies == 1 &&
                     scenario.cluster.node.island() > kLargestFilledIsland &&
                     packed_nodes(scenario) < plain.nodes;
  std::vector<Design> designs;
  for (const int cap : caps) {
    for (const int taper : kTapers) {
      if (taper > 0 && !tapers) break;
      designs.push_back({plain.offering, plain.nodes, plain.gpus, taper, cap});
      if (packs) designs.push_back({plain.offering, plain.nodes, plain.gpus, taper, cap, true});
    }
  }
  return designs;
}

Scenario varied(Scenario scenario, const Design& design) {
  if (design.packed) {
    scenario.cluster.nodes += packed_nodes(scenario) - design.nodes;
    scenario.cluster.gpus = scenario.cluster.installed_gpus();
  }
  if (design.taper > 0) scenario.cluster.fabric.oversubscription = {1.0 * design.taper};
  if (design.cap_watts > 0) scenario.cluster.gpu.power_limit = Watts{1.0 * design.cap_watts};
  return scenario;
}

Trial appraise(const Design& design, const Scenario& scenario, const Step& step, double usd_rate) {
  Trial trial{design, scenario, step, {}, {}, true};
  Scenario unlimited = scenario;
  unlimited.facility.power = {};
  unlimited.facility.racks = 0;
  Site site = plan_site(unlimited, step);
  const Cluster& cluster = scenario.cluster;
  const int together = std::max(nodes_together(cluster.node, cluster.nodes),
                                std::min(scenario.facility.nodes_per_rack, cluster.nodes));
  const Watts least_rack = site.rack_provisioned / site.inventory.compute.each * together /
                           (1 - scenario.facility.headroom);
  if (least_rack > scenario.facility.rack_power) {
    unlimited.facility.rack_power = least_rack;
    site = plan_site(unlimited, step);
  }
  if (!site.obstacles.empty()) trial.obstacle = site.obstacles.front();
  const double exchange = usd_rate / scenario.costs.usd_rate;
  Gauges& figures = trial.figures;
  if (site.run) {
    figures[Gauge::kElapsed] = site.run->outcome.median.value;
    figures[Gauge::kEnergy] = site.run->energy.value;
  }
  figures[Gauge::kCost] = site.bill.chosen.per_run * exchange;
  figures[Gauge::kCapital] =
      scenario.costs.gpu_hour ? figures[Gauge::kCost] : site.bill.capex * exchange;
  figures[Gauge::kSitePower] = site.facility_provisioned.value / (1 - scenario.facility.headroom);
  figures[Gauge::kRacks] = site.inventory.racks();
  figures[Gauge::kRackPower] = least_rack.value;
  return trial;
}

Trial try_layout(const Design& design, const Scenario& scenario, double usd_rate) {
  const Memory memory = peak_memory(scenario.job, scenario.cluster.gpu);
  if (!memory.fits()) {
    return {
        .design = design,
        .obstacle = fmt::format("no layout fits in memory: the leanest needs {:.1f} GiB of {:.1f}",
                                memory.peak() / kGiB, memory.capacity / kGiB)};
  }
  return appraise(
      design, scenario,
      simulate_step(scenario.job, scenario.cluster, {.engine = engine_for(scenario.cluster)}),
      usd_rate);
}

Trial try_design(const Design& design, const Offering& offering, double usd_rate,
                 const Work& work) {
  try {
    return try_layout(design,
                      with_layout(varied(offering.on(design.nodes, design.gpus), design), work),
                      usd_rate);
  } catch (const Infeasible& reason) {
    return {.design = design, .obstacle = reason.what()};
  }
}

std::vector<Design> sizes_of(const Offering& offering, std::size_t index) {
  if (offering.only_nodes > 0) return {{index, offering.only_nodes}};
  const Node& node = offering.sample.cluster.node;
  const Training& training = offering.sample.job.training;
  const int unit = ceil_div(node.island(), node.gpus);
  const int each = unit * node.gpus;
  const int spares = offering.sample.reliability.spare_nodes.value_or(0);
  const int most = node.nics == 0 ? 1 : (kMostGpus / node.gpus - spares) / unit;
  std::vector<Design> designs;
  for (const int units : ladder(most, training)) {
    // Of many large domains a job takes a round share each, unless its batch suits their size.
    const int share = node.island() > kLargestFilledIsland && units > 1
                          ? static_cast<int>(std::bit_floor(static_cast<unsigned>(each)))
                          : each;
    if (share < each) designs.push_back({index, units * unit, units * share});
    if (share == each || units <= kFewDomains || !is_awkward(units * each, training)) {
      designs.push_back({index, units * unit, units == 1 ? 0 : units * each});
    }
  }
  return designs;
}

}  // namespace rackcast
