#include "studies/fleet/estate.h"

namespace rackcast {
namespace {

constexpr double kLeastUse = 1e-9;

Watts beside_nodes(const Inventory& inventory) {
  Watts sum;
  for (const Item& item : inventory.items) {
    if (item.subsystem != Subsystem::kExisting) sum += item.equipment.typical_power * item.count;
  }
  return sum;
}

// As `run` bills it, at the use that was simulated.
PoolAccount account_of(const PoolSpec& pool, const Scenario& scenario, const Inventory& inventory,
                       const fleet::PoolUse* use, Seconds period, double pue) {
  const Cluster& cluster = scenario.cluster;
  const Watts idle = cluster.node.idle_power * cluster.nodes;
  PoolAccount account;
  const Watts mean = use != nullptr ? use->energy / period : idle;
  if (use != nullptr)
    account.utilization = use->gpu_seconds[fleet::GpuUse::kBusy] / period.value / cluster.gpus;
  Costs costs = scenario.costs;
  costs.utilization = std::max(account.utilization, kLeastUse);
  const Watts others = beside_nodes(inventory);
  Usage usage{cluster.gpus,
              {},
              (others + idle + (mean - idle) / costs.utilization) * pue,
              (others + idle) * pue,
              inventory.provisioned()};
  for (const Existing& old : scenario.facility.existing)
    usage.provisioned -= old.spec.max_power * old.nodes;
  Bill& bill = account.bill = make_bill(cluster, inventory, costs, usage);
  if (pool.tenure == Tenure::kOwned) {
    std::erase_if(bill.lines, [](const CostLine& line) { return !line.yearly; });
    bill.capex = 0;
  }
  if (pool.on_site()) account.at_meter = (others + mean) * pue;
  return account;
}

}  // namespace

double Estate::sum(double (*figure)(const PoolAccount&)) const {
  double all = 0;
  for (const PoolAccount& pool : pools) all += figure(pool);
  return all;
}

Estate estate_of(const ProfiledFleet& all, const FleetDesign& design,
                 const std::vector<Scenario>& pools, const fleet::Outcome* outcome) {
  const FleetSpec& spec = all.spec;
  Estate estate;
  const std::vector<Inventory> inventories = rack_pools(all, design, pools, estate);
  if (outcome != nullptr && estate.hall.step) meter_hall(all, pools, inventories, *outcome, estate);
  const Seconds period = outcome != nullptr ? outcome->period : spec.period;
  for (std::size_t i = 0; i < pools.size(); ++i) {
    const PoolSpec& pool = spec.pools[i];
    PoolAccount& account = estate.pools.emplace_back();
    if (design.nodes[i] == 0) continue;
    // One horizon and one rate hold for all, whatever an offer's file says.
    Scenario scenario = pools[i];
    scenario.costs.years = spec.shared().costs.years;
    scenario.costs.discount_rate = spec.shared().costs.discount_rate;
    account = account_of(pool, scenario, inventories[i],
                         outcome != nullptr ? &outcome->pools[i] : nullptr, period,
                         estate.hall.scenario.facility.pue);
    const Bill& bill = account.bill;
    estate.ledger.push_back({pools.size() > 1 ? pool.name : "", bill.lines, scenario.costs});
    account.per_year = estate.ledger.back().per_year();
    const Seconds rented = pool.tenure == Tenure::kCommitted ? scenario.costs.term : period;
    estate.outlay += pool.on_site() ? bill.capex : bill.opex_per_year * (rented / kYear);
  }
  return estate;
}

}  // namespace rackcast
