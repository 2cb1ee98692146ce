// Fits constants to measurements through the simulator itself.
//
// The unknowns are the logarithms of the constants, within their bounds. Each is held near its
// estimate, or near the value of the owner that it is like; so owners with few measurements borrow
// from their relatives, and the roots end up as sound defaults for owners with none.
#pragma once

#include <functional>

#include "models/calibration.h"
#include "studies/work.h"

namespace rackcast {

struct Observation {
  Scenario scenario;
  // log(predicted / measured), with the scenario's constants as they stand.
  std::function<double(const Scenario&)> residual;
  // How many independent measurements this one is worth.
  double weight = 1;
};

struct FitOptions {
  int jobs = 0;
  int iterations = 8;
  // Move only the observations' own owners, and hold them near their present values.
  bool adjust = false;
  decltype(Work::progress) progress = {};  // of each pass over the observations
};

// Sets the constants that are fitted to this evidence.
void fit_constants(Calibration& calibration, Evidence evidence,
                   std::vector<Observation> observations, const FitOptions& options);

}  // namespace rackcast
