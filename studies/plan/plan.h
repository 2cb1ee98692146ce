// From a job, a deadline, a budget and a site, to a cluster.
#pragma once

#include "scenario/spec.h"
#include "studies/plan/design.h"
#include "text/view.h"

namespace rackcast {

struct Rejection {
  Trial trial;
  std::string reason;
};

// With this limit alone raised to the trial's figure, that trial meets them all.
struct Relaxation {
  Constraint limit = Constraint::kElapsed;
  Trial trial;
};

struct Plan {
  std::vector<std::string> names;  // of the candidates
  ConstraintValues limits;
  Constraint least = Constraint::kCost;
  Costs costs;  // for its currency
  std::size_t tried = 0;
  bool serving = false;  // it is of a service, so its time is a latency

  // Designs that meet every limit, best first: the frontier's, and each candidate's best.
  std::vector<Trial> chosen;
  std::vector<Result> results;  // of those
  // Fastest first, each cheaper than the last. They meet every limit, but perhaps not the deadline.
  std::vector<Trial> frontier;
  // Each other candidate at its best or its nearest miss; then the winner's neighbours.
  std::vector<Rejection> rejected;

  // If none meets the limits.
  std::vector<Relaxation> relaxations;
  std::optional<Trial> nearest;
  std::optional<Result> nearest_result;

  Workload workload = Workload::kLanguage;
};

// `wanted` gives the goal, the site's limits and the currency.
Plan plan(const Scenario& wanted, const std::vector<PlanCandidate>& candidates,
          const Work& work = {});

// Whether a trial meets the limits, and is within the error of the plan.
bool ties(const Trial& trial, const Plan& plan);

// "30.0 days", "$1.20M"
std::string constraint_text(Constraint constraint, double figure, const Costs& costs);
// The key that limits a constraint.
std::string_view limit_key(Constraint constraint);
// "takes 34.0 days, 13% past the deadline", for each limit that the figures break.
std::string excesses(const ConstraintValues& figures, const Plan& plan);

// For a scenario with a [plan] table.
Plan plan_for(const ScenarioSpec& spec, const Work& work, PlanEffort effort = {});

// "64 nodes of dgx-h100, tapered 2:1, capped at 595 W"
std::string design_text(const Trial& trial, const Plan& plan);
// The answer in a few sentences.
std::string plan_verdict(const Plan& plan);
// What its workload calls the time and the cost that it trades.
Wording wording_of(const Plan& plan);

const Schema<Plan>& plan_schema();

}  // namespace rackcast
