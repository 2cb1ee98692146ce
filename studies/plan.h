// From a job, a deadline, a budget and a site, to a cluster.
#pragma once

#include "studies/plan/design.h"

namespace rackcast {

struct Rejection {
  Trial trial;
  std::string reason;
};

// With this limit alone raised to the trial's figure, that trial meets them all.
struct Relaxation {
  Gauge limit = Gauge::kElapsed;
  Trial trial;
};

struct Plan {
  std::vector<std::string> names;  // of the offerings
  Gauges limits;
  Gauge least = Gauge::kCost;
  Costs costs;  // for its currency
  std::size_t tried = 0;
  bool serving = false;

  // Designs that meet every limit, best first: the frontier's, and each offering's best.
  std::vector<Trial> chosen;
  std::vector<Result> results;  // of those
  // Fastest first, each cheaper than the last. They meet every limit, but perhaps not the deadline.
  std::vector<Trial> frontier;
  // Each other offering at its best or its nearest miss; then the winner's neighbours.
  std::vector<Rejection> rejected;

  // If none meets the limits.
  std::vector<Relaxation> relaxations;
  std::optional<Trial> nearest;
  std::optional<Result> nearest_result;
};

// `wanted` gives the goal, the site's limits and the currency.
Plan plan(const Scenario& wanted, const std::vector<Offering>& offerings, const Work& work = {});

// "30.0 days", "$1.20M"
std::string gauge_text(Gauge gauge, double figure, const Costs& costs);
// The key that limits a gauge.
std::string_view limit_key(Gauge gauge);
// "takes 34.0 days, 13% past the deadline", for each limit that it breaks.
std::string excesses(const Gauges& figures, const Plan& plan);

}  // namespace rackcast
