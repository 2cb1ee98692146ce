// Shared by the writers of JSON. Nothing outside io/report includes this.
#pragma once

#include <nlohmann/json.hpp>

#include "studies/site.h"

namespace rackcast {

using Json = nlohmann::ordered_json;

inline std::int64_t bytes(Bytes size) { return std::llround(std::min(size.value, 9e18)); }

// The objects power, racks, networks, storage, checkpoint, training and cost.
Json site_json(const Scenario& scenario, const Site& site);

}  // namespace rackcast
