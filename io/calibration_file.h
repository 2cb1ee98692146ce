// Fitted constants as TOML: the shipped ones, and those that `rackcast calibrate` writes.
#pragma once

#include "io/document.h"
#include "studies/fit/calibrate.h"

namespace rackcast {

const Calibration& shipped_calibration();

// The shipped calibration, with a user's file laid over it.
Calibration read_calibration(const std::filesystem::path& path, const Place& named_at = {});

// The owners that a part may have: "hopper", not "architecture.hopper".
std::vector<std::string> owner_ids(const Calibration& calibration, Part part);

// configs/catalog/fitted.toml.
std::string shipped_calibration_toml(const Calibration& calibration);
// Holds what differs from the shipped calibration once the moves are made to `base`.
std::string user_calibration_toml(const Calibration& base, const UserCalibration& result);

}  // namespace rackcast
