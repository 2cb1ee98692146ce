// Shared by the writers of JSON. Nothing outside io/report includes this.
#pragma once

#include <nlohmann/json.hpp>

#include "io/document.h"
#include "studies/run.h"

namespace rackcast {

using Json = nlohmann::ordered_json;

inline std::int64_t bytes(Bytes size) { return std::llround(std::min(size.value, 9e18)); }

// The objects power, racks, networks, storage, checkpoint, training and cost.
Json site_json(const Scenario& scenario, const Site& site);

Json json_of(const Value& value);
Json run_object(const Result& result);
// With the format and the version first.
Json versioned(const Json& body);
std::string dump(const Json& json, int indent = 2);
inline std::string document(const Json& body) { return dump(versioned(body)) + "\n"; }

}  // namespace rackcast
