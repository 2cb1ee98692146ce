// Each demand on each pool, simulated once, whatever the pools' sizes.
#pragma once

#include "models/fleet/arrivals.h"
#include "studies/fleet/spec.h"
#include "studies/run/run.h"

namespace rackcast {

struct PoolProfile {
  int pool = 0;
  std::optional<Result> result;  // of one job, or of a service at its peak
  std::string refusal = {};      // why it cannot run there
  int gpus = 0;
  Seconds time = {};  // of one job with nothing in its way
  double speed = 1;   // over that on the preferred pool; of a trace, over the recorded
  fleet::Execution execution = {};
  fleet::ServiceSize size = {};

  bool works() const { return refusal.empty(); }
};

struct DemandProfile {
  std::vector<PoolProfile> pools;  // the preferred first
  std::vector<double> load_curve = {};
};

// All that does not depend on the pools' sizes.
struct ProfiledFleet {
  FleetSpec spec;
  std::vector<DemandProfile> demands = {};
  fleet::ArrivalPlan arrivals = {};
  std::vector<std::optional<Result>> references = {};  // the usual one, on each pool of the site
  int trials = 1;
};

// Throws InputError.
std::shared_ptr<const ProfiledFleet> profile_fleet(const Document& document, const Work& work);

// A pool of this many nodes, as the queue sees it.
fleet::HostPool hosts_of(const PoolSpec& pool, const Scenario& sized, int nodes);

}  // namespace rackcast
