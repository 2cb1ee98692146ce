// A shared cluster's period: its waits, its use, its power and its cost.
#pragma once

#include "studies/fleet/estate.h"
#include "text/field.h"

namespace rackcast {

// Over the trials, from the 10th to the 90th percentile.
struct TrialRange {
  double low = 0;
  double high = 0;
};

struct WaitGroup {
  std::string name;
  Waits simulated = {};
  Waits recorded = {};  // of those of its jobs whose trace has a wait
  double gpu_seconds = 0;
};

struct DemandResult {
  WaitGroup group;
  // Of one job, from the period's start: the trials' median, and an 80% band.
  std::optional<Seconds> end = {};
  TrialRange end_band = {};
  std::optional<double> served = {};  // of a service's requests; the trials' median
  Seconds wait_p90 = {};              // likewise
  double cost_per_year = 0;
};

struct Fleet {
  std::shared_ptr<const ProfiledFleet> profiled;
  FleetDesign design;
  fleet::ClusterModel model = {};
  PlayedTrial shown = {};  // the median
  TrialRange wait_mean = {};
  TrialRange wait_p90 = {};
  TrialRange utilization = {};
  double carried = 1;  // the trials' median
  Estate estate = {};
  std::vector<DemandResult> demands = {};
  Issues issues = {};

  // Only once its waits are grouped.
  WaitGroup all = {};
  std::vector<WaitGroup> sizes = {};
  std::vector<WaitGroup> users = {};

  const FleetSpec& spec() const { return profiled->spec; }
  // It does all the work in time, whatever that costs and whether or not the hall holds it.
  bool does_the_work() const { return shortfalls() == 0; }
  int shortfalls() const;
  bool works() const;
  bool within_budget() const;
  bool meets_limits() const { return does_the_work() && works() && within_budget(); }
  // The first limit that it breaks; and that in words, which are empty if there is none.
  std::optional<Issue> first_breach() const;
  std::string shortfall() const { return first_breach().value_or(Issue{}).message; }
};

// The pools at a design's sizes.
std::vector<Scenario> sized_pools(const FleetSpec& spec, const FleetDesign& design);

Fleet simulate_fleet(std::shared_ptr<const ProfiledFleet> profiled, FleetDesign design,
                     const Work& work);
// By size, demand and user.
void group_waits(Fleet& fleet);

// For a scenario whose pools all have their sizes. Throws InputError.
Fleet fleet_for(const Document& document, const Work& work);

// Its warnings and its obstacles.
Issues check_fleet(const Fleet& fleet, const std::vector<Scenario>& pools);

// "8 old + 12 new", with any share of a peak that is rented.
std::string pools_text(const FleetSpec& spec, const FleetDesign& design);
std::string fleet_verdict(const Fleet& fleet);

const Schema<Fleet>& fleet_schema();

}  // namespace rackcast
