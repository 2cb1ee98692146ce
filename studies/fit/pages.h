// The pages of docs/ that a refit writes. They simulate the worst runs again, so they are not in
// report/.
#pragma once

#include "studies/fit/refit.h"

namespace rackcast {

// docs/constants.md.
std::string constants_page(const Calibration& calibration);

// docs/accuracy.md, and the picture that it shows.
std::string accuracy_page(const Refit& refit, const LeftOut& left_out,
                          const Measurements& measurements);
// A section of it.
std::string power_accuracy(const Refit& refit, const Measurements& measurements);
std::string accuracy_picture(const Validation& fitted, const Validation& left_out);

}  // namespace rackcast
