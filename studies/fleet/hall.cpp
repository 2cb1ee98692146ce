// The pools that share a hall: their racks, and their draw over the period.
#include <fmt/format.h>

#include <utility>

#include "models/facility/power_caps.h"
#include "studies/fleet/estate.h"
#include "studies/run/hall_checks.h"

namespace rackcast {
namespace {

void join(Inventory& all, const Inventory& more) {
  const std::size_t items = all.items.size();
  const int racks = all.racks();
  all.items.insert(all.items.end(), more.items.begin(), more.items.end());
  for (RackGroup group : more.groups) {
    group.first += racks;
    for (auto& [item, count] : group.contents) item += items;
    all.groups.push_back(std::move(group));
  }
  all.misfits.insert(all.misfits.end(), more.misfits.begin(), more.misfits.end());
  all.compute.racks += more.compute.racks;
  all.existing_racks += more.existing_racks;
  all.network_racks += more.network_racks;
  all.storage_racks += more.storage_racks;
  all.cdus += more.cdus;

  for (std::size_t zone = 0; zone < all.zones.size() && zone < more.zones.size(); ++zone)
    all.zones[zone].cooling = std::max(all.zones[zone].cooling, more.zones[zone].cooling);
}

// The pools' part-filled racks of switches, or of servers, are put together where they fit.
void share_racks(const Facility& facility, Inventory& all) {
  std::vector<RackGroup>& groups = all.groups;
  for (auto rack = groups.begin(); rack != groups.end();) {
    const auto takes_it = [&](const RackGroup& other) {
      return rack->role >= RackRole::kStorage && other.role == rack->role &&
             other.zone == rack->zone && rack->count == 1 && other.count == 1 &&
             room_in(facility, other.zone, Cooling::kAir)
                 .holds(other.provisioned + rack->provisioned);
    };
    const auto host = std::find_if(groups.begin(), rack, takes_it);
    if (host == rack) {
      ++rack;
      continue;
    }
    host->contents.insert(host->contents.end(), rack->contents.begin(), rack->contents.end());
    host->nameplate = (host->provisioned = host->provisioned + rack->provisioned).power;
    host->circuits = rack_circuits(facility, host->nameplate);
    --(rack->role == RackRole::kNetwork ? all.network_racks : all.storage_racks);
    --all.zone_racks[rack->zone];
    rack = groups.erase(rack);
  }
  for (int next = 0; RackGroup & group : groups)
    group.first = std::exchange(next, next + group.count);
}

// What needs liquid has the fewest places to go, and what is there already keeps its own.
std::vector<std::size_t> racking_order(const FleetSpec& spec, const FleetDesign& design) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < spec.pools.size(); ++i) {
    if (spec.pools[i].on_site() && design.nodes[i] > 0) order.push_back(i);
  }
  const auto turn = [&](std::size_t i) {
    return std::pair(spec.pools[i].tenure != Tenure::kOwned,
                     spec.pools[i].sample.cluster.node.cooling != Cooling::kLiquid);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return turn(a) < turn(b); });
  return order;
}

// The pool whose racks draw the most stands for the hall where one figure must.
std::size_t densest(const std::vector<Scenario>& pools, const std::vector<Inventory>& inventories) {
  const auto density = [&](std::size_t i) {
    if (inventories[i].groups.empty()) return std::pair(Watts{}, Watts{});
    return std::pair(inventories[i].groups.front().provisioned.power,
                     pools[i].cluster.node.max_power);
  };
  std::size_t best = 0;
  for (std::size_t i = 1; i < pools.size(); ++i) best = density(i) > density(best) ? i : best;
  return best;
}

double use_of(const Facility& facility, const Inventory& inventory) {
  double most = inventory.misfits.empty() ? inventory.zone_use() : 2;
  const Watts load = inventory.provisioned() / (1 - facility.headroom);
  if (facility.racks > 0) most = std::max(most, 1.0 * inventory.racks() / facility.racks);
  if (facility.power > Watts{}) most = std::max(most, load * facility.pue / facility.power);
  if (facility.it_power > Watts{}) most = std::max(most, load / facility.it_power);
  return most;
}

// Jobs keep no step with each other, so the hall swings as much as its largest does.
void take_extremes(const ProfiledFleet& all, std::size_t shown, const fleet::Outcome& outcome,
                   Result& hall) {
  PowerSummary& power = hall.site.power;
  double gpu_seconds = 0;
  Watts gpu_sum;
  for (std::size_t demand = 0; demand < all.demands.size(); ++demand) {
    for (const PoolProfile& profile : all.demands[demand].pools) {
      const double used = outcome.demands[demand].gpu_seconds[profile.pool];
      if (used <= 0 || !profile.result || !all.spec.pools[profile.pool].on_site()) continue;
      const Result& job = *profile.result;
      if (job.site.power.swing > power.swing) {
        power.swing = job.site.power.swing;
        hall.supply.swings = job.supply.swings;
      }
      if (static_cast<std::size_t>(profile.pool) != shown) continue;
      gpu_seconds += used;
      gpu_sum += job.site.power.gpu_mean * used;
      const Node& node = job.scenario.cluster.node;
      power.node_peak =
          std::max({power.node_peak, job.site.power.node_peak,
                    node.idle_power +
                        std::max(profile.execution.gpu_draw, profile.size.gpu_draw) * node.gpus});
    }
  }
  power.gpu_mean = gpu_seconds > 0 ? gpu_sum / gpu_seconds : hall.scenario.cluster.gpu.idle_power;
}

}  // namespace

std::vector<Inventory> rack_pools(const ProfiledFleet& all, const FleetDesign& design,
                                  const std::vector<Scenario>& pools, Estate& estate) {
  std::vector<Inventory> inventories(pools.size());
  const std::vector<std::size_t> order = racking_order(all.spec, design);
  std::vector<int> taken;
  for (const std::size_t i : order) {
    Facility facility = pools[i].facility;
    for (std::size_t zone = 0; zone < facility.zones.size() && zone < taken.size(); ++zone)
      facility.zones[zone].taken = taken[zone];
    inventories[i] =
        take_inventory(pools[i].cluster, facility, node_budget(pools[i].cluster, facility));
    if (!facility.zones.empty()) taken = inventories[i].zone_racks;
  }
  if (order.empty()) return inventories;

  const std::size_t shown = densest(pools, inventories);
  Result& hall = estate.hall = all.references[shown].value_or(Result{});
  hall.scenario.cluster = pools[shown].cluster;
  hall.scenario.facility = pools[shown].facility;
  Site& site = hall.site = {};
  site.inventory = inventories[shown];
  for (const std::size_t i : order) {
    if (i != shown && pools[i].facility.zones.size() != hall.scenario.facility.zones.size()) {
      throw InputError(fmt::format("the pools \"{}\" and \"{}\" stand in different halls",
                                   all.spec.pools[i].name, all.spec.pools[shown].name),
                       "write the [[zone]] tables in the shared cluster's own file",
                       all.spec.place(all.spec.pools[i].size_key));
    }
    if (i != shown) join(site.inventory, inventories[i]);
  }
  site.inventory.zone_racks = taken.empty() ? std::vector{site.inventory.racks()} : taken;
  if (order.size() > 1) share_racks(hall.scenario.facility, site.inventory);
  site.rack_provisioned =
      node_budget(pools[shown].cluster, pools[shown].facility) * site.inventory.compute.each;
  site.facility_provisioned = site.inventory.provisioned() * hall.scenario.facility.pue;
  estate.hall_use = use_of(hall.scenario.facility, site.inventory);
  estate.issues = check_hall(hall.scenario, site.inventory);
  // The cap that `run` would name is for one kind of node.
  for (Issue& issue : estate.issues) {
    if (order.size() > 1)
      issue.message = issue.message.substr(0, issue.message.find("; that limit"));
  }
  return inventories;
}

void meter_hall(const ProfiledFleet& all, const std::vector<Scenario>& pools,
                const std::vector<Inventory>& inventories, const fleet::Outcome& outcome,
                Estate& estate) {
  Result& hall = estate.hall;
  PowerSummary& power = hall.site.power;
  std::vector<Item>& items = hall.site.inventory.items;
  for (const Item& item : items) {
    power.it_parts[item.subsystem] += item.equipment.typical_power * item.count;
    estate.steady += item.equipment.typical_power * item.count;
  }
  const std::size_t shown = densest(pools, inventories);
  power.it_idle = estate.steady;
  items.front().equipment.typical_power = power.node_mean =
      outcome.pools[shown].energy / outcome.period / items.front().count;
  std::size_t next = inventories[shown].items.size();
  FleetDesign racked;
  for (const Inventory& inventory : inventories)
    racked.nodes.push_back(inventory.items.empty() ? 0 : 1);
  for (const std::size_t i : racking_order(all.spec, racked)) {
    const Cluster& cluster = pools[i].cluster;
    const Watts mean = outcome.pools[i].energy / outcome.period;
    power.it_parts[Subsystem::kNodes] += mean;
    power.it_idle += cluster.node.idle_power * cluster.nodes;
    if (i == shown) continue;
    items[next].equipment.typical_power = mean / cluster.nodes;
    next += inventories[i].items.size();
  }

  const double pue = hall.scenario.facility.pue;
  const int in_rack = hall.site.inventory.compute.each;
  hall.supply.swings.clear();
  power.node_peak = power.node_mean;
  take_extremes(all, shown, outcome, hall);
  power.rack_mean = power.node_mean * in_rack;
  power.rack_peak = power.node_peak * in_rack;
  power.rack_nameplate = hall.scenario.cluster.node.max_power * in_rack;
  power.it_nameplate = hall.site.inventory.nameplate();
  power.it_mean = estate.steady + power.it_parts[Subsystem::kNodes];
  power.facility_mean = power.it_mean * pue;
  for (const fleet::Slice& slice : outcome.slices)
    power.it_peak = std::max(power.it_peak, estate.steady + slice.most_draw);
}

}  // namespace rackcast
