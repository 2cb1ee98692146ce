// Results as JSON. A key ends in its unit.
#pragma once

#include "io/report/text.h"

namespace rackcast {

std::string run_json(const Result& result);
std::string collective_json(const std::vector<CollectiveTime>& times);
std::string validation_json(const Validation& validation);
std::string calibration_json(const UserCalibration& calibration);
std::string catalog_json();
std::string catalog_entry_json(const CatalogEntry& entry);

// A string literal.
std::string json_string(std::string_view text);

}  // namespace rackcast
