// A shared cluster's hall and its money, from its pools and their use.
#pragma once

#include "models/facility/finance.h"
#include "studies/fleet/trials.h"

namespace rackcast {

struct PoolAccount {
  Bill bill;
  double utilization = 0;
  double per_year = 0;  // its capital spread over the years, with its running or its rent
  Watts at_meter = {};  // its mean
};

struct Estate {
  // The pools on the site, in the form of a run's result: the first one's, with the racks and the
  // draw of them all. It has no step if every pool is rented.
  Result hall;
  Watts steady = {};    // the draw of all but the pools' nodes
  double hall_use = 0;  // the largest ratio of what it takes to a limit of the hall
  std::vector<PoolAccount> pools = {};
  Ledger ledger = {};  // of the pools that have nodes
  double outlay = 0;   // that a budget must cover: the capital, commitments, and the period's rent
  Issues issues = {};

  double npv() const { return present_value(cash_flow(ledger)); }
  double sum(double (*figure)(const PoolAccount&)) const;
  double per_year() const { return cost_per_year(ledger); }
};

// `pools` are the spec's, at the design's sizes. With no `outcome` they stand idle, which gives the
// least that they can cost.
Estate estate_of(const ProfiledFleet& all, const FleetDesign& design,
                 const std::vector<Scenario>& pools, const fleet::Outcome* outcome);

// A part of that: racks the pools that are on the site, one after another. Returns each one's own.
std::vector<Inventory> rack_pools(const ProfiledFleet& all, const FleetDesign& design,
                                  const std::vector<Scenario>& pools, Estate& estate);
// And another: what they draw.
void meter_hall(const ProfiledFleet& all, const std::vector<Scenario>& pools,
                const std::vector<Inventory>& inventories, const fleet::Outcome& outcome,
                Estate& estate);

}  // namespace rackcast
