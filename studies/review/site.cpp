// Findings about what was bought, and the hall that it stands in. Each cost is that of the design
// against the same design fixed.
#include <fmt/format.h>

#include "models/hardware/wall_power.h"
#include "models/rules.h"
#include "studies/review/remedies.h"
#include "studies/review/review.h"
#include "studies/run/efficiency.h"
#include "text/figures.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

using figure::counted;
using figure::money;
using figure::of;
using figure::percent;
using Found = std::optional<Finding>;

// Thresholds, as shares. A loss above a kNotable one is worth a finding; a slowdown below
// kNoSlowing counts as none.
constexpr double kNotableGoodput = 0.02;
constexpr double kNotableStranding = 0.2;
constexpr double kNotableSpare = 0.1;
constexpr double kNotableIdling = 0.05;
constexpr double kNotableExtras = 0.35;
constexpr double kNotableSaving = 0.03;
constexpr double kNotableSlowing = 0.05;
constexpr double kNoSlowing = 0.01;

Seconds folded_time(const Scenario& scenario) {
  return workload_for(scenario.job).work_time(scenario.job, scenario.cluster, Engine::kFolded);
}

Seconds proxy_time(Scenario scenario) {
  scenario.job = workload_for(scenario.job).fabric_proxy(scenario.job);
  return folded_time(scenario);
}

// The time and the money that the run saves on the `fixed` site.
std::string saving(const Result& result, const Site& fixed) {
  if (!ends(result) || !fixed.run || !result.site.run) return "";
  return fmt::format(
      ": {} and {}", of(result.site.run->outcome.median - fixed.run->outcome.median),
      money(result.scenario.costs,
            std::max(result.site.bill.chosen.per_run - fixed.bill.chosen.per_run, 0.0)));
}

// Four times the file system's rates, and the nodes' ports to it if those would hold it back.
std::vector<Edit> faster_checkpoints(const Scenario& scenario) {
  constexpr double kFaster = 4;
  const Edit storage = [](Scenario& s) {
    s.cluster.storage.write_bandwidth *= kFaster;
    s.cluster.storage.read_bandwidth *= kFaster;
  };
  std::vector<Edit> edits{storage};
  if (!scenario.checkpointing.asynchronous)
    edits.insert(edits.begin(), [](Scenario& s) { s.checkpointing.asynchronous = true; });
  if (scenario.cluster.storage.shared) {
    edits.emplace_back([storage](Scenario& s) {
      storage(s);
      s.cluster.node.storage_nic_speed *= kFaster;
    });
  }
  return edits;
}

Found slow_checkpoints(const Result& result, const Step& step) {
  const Site& site = result.site;
  if (!site.run || site.run->goodput > 1 - kNotableGoodput) return {};
  // Each option costs more than the one before, so it must gain notably more.
  double goodput = site.run->goodput;
  std::optional<std::pair<Scenario, Site>> best;
  for (const Edit& edit : faster_checkpoints(result.scenario)) {
    if (goodput > 1 - kNotableGoodput) break;
    Scenario fixed = result.scenario;
    edit(fixed);
    // At the same capital, so that the price of faster storage does not hide what it would save.
    Scenario priced = fixed;
    priced.costs.capex = site.bill.capex;
    Site better = plan_run(priced, step);
    if (!better.run || better.run->goodput - goodput < kNotableGoodput) continue;
    goodput = better.run->goodput;
    best.emplace(std::move(fixed), std::move(better));
  }
  if (!best) return {};
  Finding finding{
      "slow_checkpoints",
      fmt::format("storage is too slow for the checkpoints: one takes {} to write and {} to read",
                  of(site.checkpoint.write), of(site.checkpoint.reload)),
      fmt::format("{} of the run{}", percent(1 - site.run->goodput / goodput),
                  saving(result, best->second))};
  best->first.chosen = {};  // storage does not change which layout is best
  prescribe(finding, result, best->first,
            step.waits_for_input() ? std::nullopt : std::optional(1.0));
  finding.remedy =
      fmt::format("{} raises the goodput to {}", keys_text(finding.set), percent(goodput));
  return finding;
}

Found stranded_power(const Result& result, const Step& step) {
  const Facility& facility = result.scenario.facility;
  const Packing& packing = result.site.inventory.compute;
  const RackGroup& rack = result.site.inventory.groups.front();
  const Watts supply = rack.limit;
  const Watts stranded = supply - result.site.power.rack_peak;
  if (packing.racks < 2 || stranded < supply * kNotableStranding || result.scenario.costs.gpu_hour)
    return {};

  const Watts worst =
      WallPower(result.scenario.cluster).worst(result.scenario.cluster.board().power_limit) *
      packing.each;
  Finding finding{
      "stranded_power",
      fmt::format("a rack peaks at {} of its {}", of(result.site.power.rack_peak), of(supply)),
      fmt::format("{} of supply unused, over {}", of(stranded * packing.racks),
                  counted(packing.racks, "rack")),
      fmt::format(
          "no denser packing saves a rack, so lease less: from {}, the most that any job draws, "
          "up to the nodes' nameplate, {}",
          of(worst), of(result.site.power.rack_nameplate))};
  // Another job may need what this one leaves.
  const bool is_spare = supply - worst > supply * kNotableSpare;
  if (packing.limited_by != RackLimit::kPower || result.scenario.cluster.node.is_rack())
    return is_spare ? Found(finding) : std::nullopt;
  const Watts one_more =
      result.site.rack_provisioned / packing.each * (packing.each + 1) / (1 - facility.headroom);
  const std::array<Edit, 2> denser{[](Scenario& s) { s.facility.provision = Provision::kPeak; },
                                   [&](Scenario& s) {
                                     (s.facility.zones.empty()
                                          ? s.facility.rack_power
                                          : s.facility.zones[rack.zone].rack_power) =
                                         Watts{100 * std::ceil(one_more.value / 100)};
                                   }};
  for (const Edit& edit : denser) {
    Scenario fixed = result.scenario;
    edit(fixed);
    const Site site = plan_hall(fixed, step);
    const Packing& now = site.inventory.compute;
    if (now.racks >= packing.racks || site.obstacles.size() > result.site.obstacles.size())
      continue;
    prescribe(finding, result, fixed, 1);  // the step does not depend on the racks
    finding.remedy =
        fmt::format("{} packs {} to a rack and saves {}{}", keys_text(finding.set),
                    counted(now.each, "node"), counted(packing.racks - now.racks, "rack"),
                    fixed.facility.provision == Provision::kPeak
                        ? fmt::format(", if each GPU is held to {:.0f} W",
                                      fixed.cluster.board().power_limit.value)
                        : "");
    return finding;
  }
  return is_spare ? Found(finding) : std::nullopt;
}

Found fabric_mismatch(const Result& result, const Step& step) {
  const Scenario& scenario = result.scenario;
  const Fabric& fabric = scenario.cluster.fabric;
  if (result.fabric.tiers < 2 || engine_for(scenario.cluster) != Engine::kFolded) return {};
  const auto oversubscribed = [&](double ratio) {
    Scenario other = scenario;
    other.cluster.fabric.oversubscription = {ratio};
    return other;
  };
  // By the catalog's prices, since a quote does not say what a switch costs.
  const auto price = [&](Scenario other) {
    const Costs& costs = other.costs;
    if (other.cluster.fabric.oversubscription == fabric.oversubscription && !costs.capex &&
        !costs.fabric_price && !costs.gpu_hour)
      return result.site.bill.capex;
    other.costs.capex = other.costs.fabric_price = other.costs.gpu_hour = std::nullopt;
    return capital_of(other, step);
  };

  if (fabric.taper(0) > 1 || fabric.taper(1) > 1) {
    // A service's step is its mean iteration, which is not a fixed amount of work.
    const Seconds time =
        workload_for(scenario.job).is_service() ? folded_time(scenario) : step.time;
    const double slowing = time / folded_time(oversubscribed(1)) - 1;
    if (slowing < kNotableSlowing) return {};
    Finding finding{"thin_fabric", "the fabric's oversubscription holds the job back",
                    fmt::format("the step is {} longer", percent(slowing)),
                    fmt::format("fabric.oversubscription = 1 adds about {}",
                                money(scenario.costs,
                                      std::max(price(oversubscribed(1)) - price(scenario), 0.0)))};
    prescribe(finding, result, oversubscribed(1));
    return finding;
  }
  if (scenario.costs.gpu_hour) return {};
  const WorkloadModel& workload = workload_for(scenario.job);
  const bool is_own_proxy =
      result.engine == Engine::kFolded && workload.info().uses_engines &&
      workload.fabric_proxy(scenario.job).training.gpus == scenario.job.training.gpus;
  const Seconds untapered = is_own_proxy ? step.time : proxy_time(scenario);
  for (const double ratio : {3, 2}) {
    const double slowing = proxy_time(oversubscribed(ratio)) / untapered - 1;
    const double saved = slowing < kNoSlowing ? price(scenario) - price(oversubscribed(ratio)) : 0;
    if (saved <= 0) continue;
    Finding finding{
        "rich_fabric",
        fmt::format(
            "the fabric is richer than this job needs: {:g}:1 oversubscription slows it by {}",
            ratio, percent(std::max(slowing, 0.0))),
        fmt::format("about {} of switches and optics", money(scenario.costs, saved)),
        fmt::format("set fabric.oversubscription = {:g}, unless other jobs or scattered "
                    "nodes will need the bandwidth",
                    ratio)};
    prescribe(finding, result, oversubscribed(ratio), 1 / (1 + slowing));
    return finding;
  }
  return {};
}

// Rails take a leaf for each NIC of a node, however few the nodes are.
Found empty_rails(const Result& result, const Step& step) {
  const Scenario& scenario = result.scenario;
  const Fabric& fabric = scenario.cluster.fabric;
  const Costs& costs = scenario.costs;
  if (fabric.topology != Topology::kRailOptimized || result.fabric.tiers < 2 ||
      2 * scenario.cluster.nodes >= fabric.switch_ports || result.engine != Engine::kFolded ||
      costs.gpu_hour || costs.capex || costs.fabric_price)
    return {};
  Scenario tree = scenario;
  tree.cluster.fabric.topology = Topology::kFatTree;
  const double saved = result.site.bill.capex - capital_of(tree, step);
  if (saved < kNotableSaving * result.site.bill.capex) return {};
  const double slowing = folded_time(tree) / folded_time(scenario) - 1;
  if (slowing >= kNoSlowing) return {};
  Finding finding{"empty_rails",
                  fmt::format("{} fill little of a rail-optimized fabric's leaves",
                              counted(scenario.cluster.nodes, "node")),
                  fmt::format("about {} of switches and optics", money(costs, saved)),
                  R"(set fabric.topology = "fat-tree", unless the cluster will grow)"};
  prescribe(finding, result, tree, 1 / (1 + slowing));
  return finding;
}

Found idle_gpus(const Result& result, const Step& step) {
  const Scenario& scenario = result.scenario;
  const int all = scenario.cluster.installed_gpus();
  const int spare = scenario.reliability.spare_nodes.value_or(0) * scenario.cluster.node.gpus;
  const int idle = all - spare - busy_gpus(scenario);
  if (idle < kNotableIdling * all || scenario.costs.gpu_hour) return {};
  return Finding{"idle_gpus",
                 fmt::format("{} of the {} GPUs run no part of the job", figure::whole(idle),
                             figure::whole(all)),
                 fmt::format("about {} of the capital",
                             money(scenario.costs, result.site.bill.capex * idle / all)),
                 idle < scenario.cluster.node.domain_gpus() ||
                         step.ranks_per_island < scenario.cluster.node.domain_gpus()
                     ? "give them other work: they share their nodes or NVLink domains with the job"
                     : "buy fewer nodes, or give them other work"};
}

Found heavy_extras(const Result& result, const Step& /*step*/) {
  double assumed = 0;
  for (const CostLine& line : result.site.bill.lines) {
    if (!line.yearly && !line.unit.basis.empty() && line.group != name_of(Subsystem::kNodes))
      assumed += line.total();
  }
  if (assumed <= kNotableExtras * result.site.bill.capex) return {};
  return Finding{
      "heavy_extras",
      "much of the capital is storage, switches and racks that are assumed, as for a data centre",
      fmt::format("{}, {} of it", money(result.scenario.costs, assumed),
                  percent(assumed / result.site.bill.capex)),
      fmt::format("{}cost.capex gives your own total",
                  result.scenario.cluster.storage.shared
                      ? "the \"local\" storage preset leaves out the file system; "
                      : "")};
}

Found no_ecc(const Result& result, const Step& /*step*/) {
  const Gpu& gpu = result.scenario.cluster.gpu;
  if (gpu.ecc) return {};
  return Finding{
      "no_ecc", fmt::format("the {} has no ECC memory", gpu.name),
      "a flipped bit can spoil the weights unnoticed, and the failure rate used here is that of "
      "data-centre GPUs",
      "keep old checkpoints and watch the loss, or buy a card with ECC, such as rtx-a6000 or l40s"};
}

Found desktop_cooling(const Result& result, const Step& /*step*/) {
  const Cluster& cluster = result.scenario.cluster;
  if (!cluster.gpu.desktop_cooler || cluster.node.cooling == Cooling::kLiquid ||
      cluster.installed_gpus() < 3)
    return {};
  // Estimated: a usual cap for cards that stand side by side.
  constexpr double kCap = 0.8;
  Scenario capped = result.scenario;
  const Watts cap = capped.cluster.gpu.power_limit =
      std::min(cluster.gpu.power_limit, cluster.gpu.design_power * kCap);
  Finding finding{
      "desktop_cooling",
      fmt::format("the {} has a desktop cooler, and in a rack or side by side the cards "
                  "breathe each other's heat",
                  cluster.gpu.name),
      fmt::format("they throttle, which is not simulated; held to {}, the step is {} longer",
                  of(cap), percent(folded_time(capped) / folded_time(result.scenario) - 1)),
      "buy blower, passive or liquid-cooled cards"};
  if (cap == cluster.gpu.power_limit) {
    finding.cost =
        fmt::format("capped at {}, they may still throttle, which is not simulated", of(cap));
    return finding;
  }
  prescribe(finding, result, capped);
  finding.remedy = fmt::format("set {}, or {}", keys_text(finding.set), finding.remedy);
  return finding;
}

}  // namespace

std::vector<Finding> review_site(const Result& result, const Step& step) {
  std::vector<Finding> findings;
  for (const auto check : {slow_checkpoints, fabric_mismatch, empty_rails, stranded_power,
                           idle_gpus, heavy_extras, no_ecc, desktop_cooling}) {
    if (Found found = check(result, step)) findings.push_back(std::move(*found));
  }
  return findings;
}

}  // namespace rackcast
