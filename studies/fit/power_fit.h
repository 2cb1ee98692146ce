// Fits the constants of power to measured draws, and to speeds under a cap.
#pragma once

#include "studies/fit/other_fits.h"

namespace rackcast {

// The rows of power_cap.csv and power_cap-more.csv whose jobs cap_curves.toml describes.
std::vector<MeasuredCap> read_caps(const std::filesystem::path& folder);

// Sets the constants. Returns them as they are fitted without each team.
Blind fit_power(const Measurements& measurements, const RefitOptions& options,
                Calibration& calibration);

// Once `all` has its other constants too. Sets its bands of power, and its left-out figures.
PowerFit judge_power(const Measurements& measurements, const Blind& blind,
                     const RefitOptions& options, Calibration& all);

}  // namespace rackcast
