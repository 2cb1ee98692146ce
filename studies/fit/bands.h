// The 80% bands, from the errors of runs that a fit did not see. Each source counts once.
#pragma once

#include "scenario/calibration.h"
#include "studies/validate/validate.h"

namespace rackcast {

// One for each set of timed runs of a source that have the same traits: that of the median error.
std::vector<Precedent> precedents_of(const Validation& left_out);

// Sets the calibration's bands of step time and of memory. Each run in `left_out` gets the band
// that the other teams' errors alone would have given it.
void fit_bands(Validation& left_out, Calibration& calibration);

// From the logarithms of each source's measured over predicted figures. Each source counts once.
// `for_another` widens it, to hold 80% of one more source's.
Band band_of_sources(const std::map<std::string, std::vector<double>>& sources, bool for_another);

}  // namespace rackcast
