// From a step to the hall, the whole run and the bill.
#pragma once

#include "models/facility/site_power.h"
#include "models/parallel/step.h"
#include "models/parallel/storage_flows.h"
#include "models/scenario.h"

namespace rackcast {

struct WholeRun {
  Seconds interval;  // between checkpoints
  double goodput = 0;
  // Of the run; or, if the job has no end, of a month's work.
  Seconds ideal;
  RunOutcome outcome;
  Joules energy;  // one copy's share
};

struct Site {
  Inventory inventory;
  PowerSummary power;
  Watts rack_provisioned;
  Watts facility_provisioned;
  CheckpointCost checkpoint;
  Bytes storage_needed;
  std::optional<WholeRun> run;  // empty if it would never finish
  Bill bill;

  std::vector<std::string> warnings;
  std::vector<std::string> obstacles;
  Issues issues = {};  // those, with their codes
};

Site plan_site(const Scenario& scenario, const Step& step);
// All of that but the whole run, whose failures take most of the time to simulate.
Site plan_hall(const Scenario& scenario, const Step& step);
// For a design that is only compared: its whole run and its bill. It has no peaks of power and no
// `storage_needed`, and only the run's own issues.
Site plan_run(const Scenario& scenario, const Step& step);
// plan_site's `bill.capex`, with no run and no checks.
double capital_of(const Scenario& scenario, const Step& step);

// Of a node's mean draw, or of its peak.
Band band_at_wall(const Scenario& scenario, const PowerSummary& power, bool at_peak);

// Existing equipment draws from the same supply, but is no part of this cluster's energy or bill.
Watts at_meter(const Scenario& scenario, const PowerSummary& power, Watts it);

}  // namespace rackcast
