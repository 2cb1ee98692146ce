// Finds the lanes, flows and links of a step that nothing tells apart, so that one of each is
// played.
//
// Two flows are twins if they are of one kind, belong to twin lanes, and load twin links alike; two
// links, if they have one capacity and twin flows load them alike; two lanes, if in every stage
// they have one speed and twin flows. That is an equitable partition, which colour refinement finds
// (Grohe, Kersting, Mladenov and Selman, 2014). Twins start together and get equal max-min rates,
// so one flow that carries their summed load gives the same times.
#pragma once

#include <functional>

#include "models/parallel/pass_latencies.h"

namespace rackcast {

// Each list is empty where all stand for themselves.
struct Twins {
  std::vector<int> lanes;  // for each lane of a stage, the place among those played of its twin
  std::vector<sim::ResourceId> resources;  // for each, the twin that carries its load

  int of_lane(int lane) const { return lanes.empty() ? lane : lanes[lane]; }
  sim::ResourceId of_resource(sim::ResourceId id) const {
    return id < resources.size() ? resources[id] : id;
  }
};

// `lanes` holds `stages` stages, with their `sms`, and `traffic` has laid all their routes. This
// leaves the first of each set of twins: in `lanes`, in `sms`, and as Route::played(). `at_least`
// hears how many lanes of a stage are known to differ so far, and may throw.
Twins fold_twins(int stages, std::span<const double> capacities, Traffic& traffic,
                 std::vector<Lane>& lanes, std::vector<sim::ResourceId>& sms,
                 const std::function<void(int)>& at_least);

}  // namespace rackcast
