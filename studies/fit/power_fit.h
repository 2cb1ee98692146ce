// Fits the constants of power to measured draws, and to speeds under a cap.
#pragma once

#include "studies/fit/other_fits.h"

namespace rackcast {

// The rows of power_cap.csv and power_cap-more.csv whose jobs cap_curves.toml describes.
std::vector<MeasuredCap> read_caps(const std::filesystem::path& folder);

// Once `all` has its constants of time. Sets those of power, their bands and left-out figures.
PowerFit fit_power(const Measurements& measurements, const RefitOptions& options, Calibration& all);

}  // namespace rackcast
