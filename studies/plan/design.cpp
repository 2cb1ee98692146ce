#include "studies/plan/design.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "models/facility/power_caps.h"
#include "models/hardware/power.h"
#include "models/parallel/ranks.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr int kEveryCountUpTo = 32;
constexpr int kCountsInDoubling = 8;
constexpr int kFewDomains = 8;
constexpr std::array kOversubscriptions{0, 2, 3};
constexpr std::array kCaps{0.85, 0.7, 0.55};  // of the GPU's limit
constexpr double kDeepestCap = 0.4;

int packed_nodes(const Scenario& scenario) {
  const Node& node = scenario.cluster.node;
  return ceil_div(scenario.job.training.gpus, node.domain_gpus()) *
         ceil_div(node.domain_gpus(), node.gpus);
}

bool counts_zone_racks(const Facility& facility) {
  return std::any_of(facility.zones.begin(), facility.zones.end(),
                     [](const Zone& zone) { return zone.racks > 0; });
}

// The highest caps under which the cluster just fits the site's supply, and under which a rack
// holds more nodes, where racks are scarce.
std::vector<int> fitting_caps(const Scenario& scenario) {
  const Facility& facility = scenario.facility;
  const Cluster& cluster = scenario.cluster;
  const bool scarce = facility.racks > 0 || counts_zone_racks(facility);
  if (facility.provision != Provision::kPeak ||
      (!scarce && facility.power <= Watts{} && facility.it_power <= Watts{}))
    return {};
  const Inventory inventory = take_inventory(cluster, facility, node_budget(cluster, facility));
  std::vector<std::optional<Watts>> caps{cap_for_supply(cluster, facility, inventory)};
  if (scarce && inventory.compute.limited_by != RackLimit::kDesign) {
    for (const int more : {1, 2})
      caps.push_back(
          cap_for(cluster, inventory.groups.front().limit / (inventory.compute.each + more)));
  }
  std::vector<int> watts;
  for (const std::optional<Watts>& cap : caps) {
    if (cap && *cap < cluster.gpu.power_limit && *cap >= cluster.gpu.rated_power * kDeepestCap)
      watts.push_back(static_cast<int>(cap->value));
  }
  return watts;
}

std::vector<int> ladder(int most, const Training& training) {
  std::vector<int> counts;
  for (int count = 1; count <= most; ++count) {
    const int stride = std::max(
        static_cast<int>(std::bit_floor(static_cast<unsigned>(count))) / kCountsInDoubling, 1);
    if (count <= kEveryCountUpTo || count % stride == 0 || !is_indivisible_for_dp(count, training))
      counts.push_back(count);
  }
  return counts;
}

}  // namespace

Constraint constraint_of(Objective objective) {
  return std::array{Constraint::kCost, Constraint::kElapsed, Constraint::kEnergy}.at(
      static_cast<std::size_t>(objective));
}

ConstraintValues limits_of(const Scenario& scenario) {
  ConstraintValues limits;
  limits.values.fill(std::numeric_limits<double>::infinity());
  const Facility& facility = scenario.facility;
  if (scenario.goal.deadline > Seconds{} && !workload_for(scenario.job).is_service())
    limits[Constraint::kElapsed] = scenario.goal.deadline.value;
  if (scenario.goal.budget) limits[Constraint::kCapital] = *scenario.goal.budget;
  if (facility.power > Watts{}) limits[Constraint::kSitePower] = facility.power.value;
  if (facility.racks > 0) limits[Constraint::kRacks] = facility.racks;
  if (facility.it_power > Watts{}) limits[Constraint::kItPower] = facility.it_power.value;
  if (facility.zones.empty()) limits[Constraint::kRackPower] = facility.rack_power.value;
  if (counts_zone_racks(facility)) limits[Constraint::kZones] = 1;
  return limits;
}

double overrun(const ConstraintValues& figures, const ConstraintValues& limits) {
  double most = 0;
  for (const Constraint constraint : all_of_enum<Constraint>()) {
    if (figures[constraint] > 0) most = std::max(most, figures[constraint] / limits[constraint]);
  }
  return most;
}

std::vector<int> usual_caps(const Gpu& gpu) {
  std::vector<int> caps;
  for (const double share : kCaps) {
    const int watts = 5 * static_cast<int>(std::lround(gpu.power_limit.value * share / 5));
    if (Watts{1.0 * watts} >= std::max(lowest_power_limit(gpu), gpu.power_floor) &&
        (caps.empty() || watts != caps.back()))
      caps.push_back(watts);
  }
  return caps;
}

std::vector<Design> variants_of(const Design& base, const PlanCandidate& candidate,
                                const Scenario& scenario) {
  if (workload_for(scenario.job).is_service()) return {base};
  std::vector<int> caps =
      candidate.chooses_cap ? usual_caps(scenario.cluster.gpu) : std::vector<int>{};
  caps.insert(caps.begin(), 0);
  const bool oversubscribes = candidate.chooses_taper && fabric_shape(scenario.cluster).tiers > 1;
  const bool packs = base.gpus > 0 && scenario.job.training.copies == 1 &&
                     scenario.cluster.node.domain_gpus() > kLargestFilledDomain &&
                     packed_nodes(scenario) < base.nodes;
  std::vector<Design> designs;
  for (const int cap : caps) {
    for (const int ratio : kOversubscriptions) {
      if (ratio > 0 && !oversubscribes) break;
      designs.push_back({base.offering, base.nodes, base.gpus, ratio, cap});
      if (packs) designs.push_back({base.offering, base.nodes, base.gpus, ratio, cap, true});
    }
  }
  for (std::size_t i = 0, count = designs.size(); candidate.chooses_cap && i < count; ++i) {
    if (designs[i].cap_watts > 0) break;
    for (const int cap : fitting_caps(varied(scenario, designs[i]))) {
      Design fitted = designs[i];
      fitted.cap_watts = cap;
      if (Watts{1.0 * cap} >= scenario.cluster.gpu.power_floor &&
          std::find(designs.begin(), designs.end(), fitted) == designs.end())
        designs.push_back(fitted);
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
  Site site = plan_site(scenario, step);
  const Cluster& cluster = scenario.cluster;
  const int together = std::max(nodes_together(cluster.node, cluster.nodes),
                                std::min(scenario.facility.nodes_per_rack, cluster.nodes));
  const Watts least_rack = site.rack_provisioned / site.inventory.compute.each * together /
                           (1 - scenario.facility.headroom);
  if (scenario.facility.zones.empty() && least_rack > scenario.facility.rack_power) {
    Scenario unlimited = scenario;
    unlimited.facility.rack_power = least_rack;
    site = plan_site(unlimited, step);
  }
  // These are limits that the figures are held against.
  std::erase_if(site.issues, [](const Issue& issue) {
    return issue.severity != Severity::kObstacle ||
           among(issue.code, {"too_few_racks", "site_power", "it_power"});
  });
  if (!site.issues.empty()) trial.obstacle = site.issues.front().message;
  const double exchange = usd_rate / scenario.costs.usd_rate;
  ConstraintValues& figures = trial.figures;
  if (site.run) {
    figures[Constraint::kElapsed] = site.run->outcome.median.value;
    figures[Constraint::kEnergy] = site.run->energy.value;
  }
  figures[Constraint::kCost] = site.bill.chosen.per_run * exchange;
  figures[Constraint::kCapital] =
      scenario.costs.gpu_hour ? figures[Constraint::kCost] : site.bill.capex * exchange;
  figures[Constraint::kSitePower] =
      site.facility_provisioned.value / (1 - scenario.facility.headroom);
  figures[Constraint::kItPower] = figures[Constraint::kSitePower] / scenario.facility.pue;
  figures[Constraint::kZones] = site.inventory.zone_use();
  figures[Constraint::kRacks] = site.inventory.racks();
  figures[Constraint::kRackPower] = least_rack.value;
  return trial;
}

Trial try_layout(const Design& design, const Scenario& scenario, double usd_rate) {
  const WorkloadModel& workload = workload_for(scenario.job);
  const Memory memory = workload.memory(scenario.job, scenario.cluster);
  if (!memory.fits()) {
    return {
        .design = design,
        .obstacle = fmt::format("no layout fits in memory: the leanest needs {:.1f} GiB of {:.1f}",
                                memory.peak() / kGiB, memory.capacity / kGiB)};
  }
  return appraise(
      design, scenario,
      step_in(workload.simulate(scenario.job, scenario.cluster, {.checks_folding = false})),
      usd_rate);
}

Trial try_design(const Design& design, const PlanCandidate& candidate, double usd_rate,
                 const Work& work) {
  return search_design(design, candidate, usd_rate, {.work = work});
}

Trial search_design(const Design& design, const PlanCandidate& candidate, double usd_rate,
                    const SearchOptions& options) {
  try {
    Scenario scenario = varied(candidate.on(design.nodes, design.gpus), design);
    if (any(scenario.free) || scenario.search.any_count)
      scenario = std::move(choose_layouts(scenario, options).best.front());
    // A layout that the user wrote may suit the stack on some counts of GPUs only.
    for (const Issue& issue : workload_for(scenario.job).launch_issues(scenario.job)) {
      if (issue.key == "training.global_batch" && candidate.only_nodes == 0)
        return {.design = design, .obstacle = issue.message};
    }
    return try_layout(design, scenario, usd_rate);
  } catch (const Infeasible& reason) {
    return {.design = design, .obstacle = reason.what()};
  }
}

std::vector<Design> sizes_of(const PlanCandidate& candidate, std::size_t index) {
  if (candidate.only_nodes > 0) return {{index, candidate.only_nodes}};
  const Node& node = candidate.sample.cluster.node;
  const Training& training = candidate.sample.job.training;
  const int unit = ceil_div(node.domain_gpus(), node.gpus);
  const int each = unit * node.gpus;
  const int spares = candidate.sample.reliability.spare_nodes.value_or(0);
  const int most = node.nics == 0 ? 1 : (kMostGpus / node.gpus - spares) / unit;
  std::vector<Design> designs;
  for (const int units : ladder(most, training)) {
    // With several large NVLink domains, a job uses a power-of-two share of each. Whole domains are
    // tried too, if they are few or their GPU count suits the batch.
    const int share = node.domain_gpus() > kLargestFilledDomain && units > 1
                          ? static_cast<int>(std::bit_floor(static_cast<unsigned>(each)))
                          : each;
    if (share < each) designs.push_back({index, units * unit, units * share});
    if (share == each || units <= kFewDomains || !is_indivisible_for_dp(units * each, training)) {
      designs.push_back({index, units * unit, units == 1 ? 0 : units * each});
    }
  }
  return designs;
}

}  // namespace rackcast
