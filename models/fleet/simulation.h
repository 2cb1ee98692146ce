// A shared cluster on the event queue.
#pragma once

#include <functional>

#include "models/fleet/outcome.h"

namespace rackcast::fleet {

// The arrivals are in order. It goes on past the period until every job has ended, or none can.
// `pulse` is called now and then, and may throw to stop it.
Outcome simulate(const ClusterModel& model, const std::vector<Arrival>& arrivals,
                 std::uint64_t seed, const std::function<void()>& pulse = {});

}  // namespace rackcast::fleet
