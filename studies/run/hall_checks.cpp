#include "studies/run/hall_checks.h"

#include <fmt/format.h>

#include <set>

#include "models/facility/power_caps.h"
#include "text/figures.h"

namespace rackcast {
namespace {

// The way out that a cap gives, if it gives one.
std::string or_cap(const Scenario& scenario, std::optional<Watts> cap) {
  const bool by_peak = scenario.facility.provision == Provision::kPeak;
  if (!cap || (by_peak && *cap >= scenario.cluster.board().power_limit)) return "";
  const std::string limit =
      *cap < scenario.cluster.board().power_limit
          ? fmt::format(
                R"(gpu.power_limit = "{:.0f} W"{})", cap->value,
                *cap < scenario.cluster.board().power_floor ? ", and a floor below that" : "")
          : "";
  return fmt::format("; that limit would hold with {}{}{}",
                     by_peak ? "" : R"(facility.provision = "peak")",
                     by_peak || limit.empty() ? "" : " and ", limit);
}

void check_racks(const Scenario& scenario, const Inventory& inventory, Issues& issues) {
  const Facility& facility = scenario.facility;
  const Packing& compute = inventory.compute;
  const bool by_power =
      compute.limited_by == RackLimit::kPower || compute.limited_by == RackLimit::kCooling;
  for (const std::string& problem : inventory.misfits) {
    issues.push_back(
        obstacle("rack_limit", facility.zones.empty() ? "facility" : "zone",
                 problem + (problem == compute.misfit && by_power
                                ? or_cap(scenario, cap_for_rack(scenario.cluster, facility))
                                : "")));
  }
  const auto bears_little = [](const Zone& zone) { return zone.rack_weight > Kilograms{}; };
  if (const Node& node = scenario.cluster.node;
      node.weight <= Kilograms{} &&
      std::any_of(inventory.zones.begin(), inventory.zones.end(), bears_little)) {
    issues.push_back(warning("weight_estimated", "node.weight",
                             fmt::format("the floor has a limit, and the weight of the {} is not "
                                         "known, so {:.0f} kg is assumed; set node.weight",
                                         node.name, weight_of(node).value)));
  }
  if (facility.racks > 0 && inventory.racks() > facility.racks) {
    issues.push_back(obstacle(
        "too_few_racks", "facility.racks",
        fmt::format("it takes {} racks ({} compute, {} network, {} storage and management, {} "
                    "existing), and the hall has {}, {} too few",
                    inventory.racks(), compute.racks, inventory.network_racks,
                    inventory.storage_racks, inventory.existing_racks, facility.racks,
                    inventory.racks() - facility.racks)));
  }
  for (std::size_t index = 0; index < inventory.zones.size(); ++index) {
    const Zone& zone = inventory.zones[index];
    const int taken = inventory.zone_racks[index];
    if (zone.racks == 0 || taken <= zone.racks) continue;
    issues.push_back(obstacle(
        "too_few_racks", fmt::format("zone.{}.racks", index),
        fmt::format(
            "it takes {} racks in the zone \"{}\", which has {}, so {} too few{}", taken, zone.name,
            zone.racks, taken - zone.racks,
            inventory.zones.size() > 1 ? "; no other zone has a position that would do" : "")));
  }
}

void check_supply(const Scenario& scenario, const Inventory& inventory, Issues& issues) {
  const Facility& facility = scenario.facility;
  const Cluster& cluster = scenario.cluster;
  const auto lacks = [&](Watts limit, double overhead, std::string_view counted,
                         std::string_view whose) {
    const Watts taken = inventory.provisioned() * overhead;
    const Watts given = limit * (1 - facility.headroom);
    if (limit <= Watts{} || taken <= given) return std::string();
    return fmt::format("it takes {:.0f} kW {}, {}, and {} has {:.0f} kW to give, {} too little{}",
                       taken.value / 1e3,
                       facility.provision == Provision::kPeak ? "under its cap" : "by nameplate",
                       counted, whose, given.value / 1e3, figure::of(taken - given),
                       or_cap(scenario, cap_for_supply(cluster, facility, inventory)));
  };
  if (auto why = lacks(facility.power, facility.pue, "PUE included", "the site"); !why.empty())
    issues.push_back(obstacle("site_power", "facility.power", std::move(why)));
  if (auto why = lacks(facility.it_power, 1, "without PUE", "the hall"); !why.empty())
    issues.push_back(obstacle("it_power", "facility.it_power", std::move(why)));
}

void check_circuits(const Scenario& scenario, const Inventory& inventory, Issues& issues) {
  const Electrical& electrical = scenario.facility.electrical;
  const Watts capacity = circuit_capacity(electrical);
  std::set<std::size_t> named;
  for (const RackGroup& rack : inventory.groups) {
    const Watts cord = rack.circuits.oversized_cord;
    const std::size_t item = rack.contents.front().first;
    if (cord <= Watts{} || !named.insert(item).second) continue;
    const std::string what = fmt::format(
        "a {} of the {} draws up to {}, and a circuit gives {}, {} too little; it needs a breaker "
        "of at least {:.0f} A",
        rack.circuits.of_shelves ? "shelf" : "supply", inventory.items[item].equipment.name,
        figure::of(cord), figure::of(capacity), figure::of(cord - capacity),
        std::ceil(phase_current(electrical, cord).value / electrical.derating));
    // Shelves are also sold with more inputs.
    issues.push_back(rack.circuits.of_shelves
                         ? warning("shelf_inputs", "electrical.breaker",
                                   what + ", or the several inputs that are counted here")
                         : obstacle("circuit_limit", "electrical.breaker", what));
  }
}

void check_feed_down(const Scenario& scenario, Issues& issues) {
  const Cluster& cluster = scenario.cluster;
  const Redundancy redundancy = scenario.facility.redundancy;
  if (!cluster.has_feed_down()) return;
  const Watts cap = feed_lost_cap(cluster, redundancy);
  if (cap <= Watts{}) {
    issues.push_back(
        obstacle("feed_lost", "facility.redundancy",
                 redundancy == Redundancy::kNone
                     ? "a feed is down, and a rack has no other, so the job stops"
                     : "a feed is down, and the supplies that are left cannot run a node"));
    return;
  }
  const bool placed =
      std::any_of(cluster.faults.begin(), cluster.faults.end(),
                  [](const Fault& fault) { return is_feed_down(fault) && fault.node; });
  issues.push_back(warning(
      "feed_down", "fault",
      fmt::format("with one feed down{}, {}",
                  placed ? " in every rack, and not only that node's" : "",
                  cap < cluster.board().power_limit
                      ? fmt::format("each GPU is held to {:.0f} W; the results are under that cap",
                                    cap.value)
                  : supplies_left(cluster.node, redundancy)
                      ? "the other supplies carry the load, and the job keeps its speed"
                      : "the job is taken to keep its speed; node.supplies and node.supply_power "
                        "would check that")));
}

}  // namespace

Issues check_hall(const Scenario& scenario, const Inventory& inventory) {
  Issues issues;
  check_racks(scenario, inventory, issues);
  check_supply(scenario, inventory, issues);
  check_circuits(scenario, inventory, issues);
  check_feed_down(scenario, issues);
  return issues;
}

}  // namespace rackcast
