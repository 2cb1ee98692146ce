// Refits every constant, and tests the fit on runs that it has not seen.
#pragma once

#include "studies/fit/calibrate.h"

namespace rackcast {

// A source's runs, predicted by a fit to all the other teams'.
struct LeftOutSource {
  std::string source;
  // The median error on its other runs, before and after calibrating on five of them.
  std::optional<std::pair<double, double>> five_runs;
};

struct LeftOut {
  // Each run's band comes from the other teams' errors alone.
  Validation validation;
  std::vector<BandKind> band_kinds;  // by run
  std::vector<LeftOutSource> sources;
  std::vector<double> collective_errors = {};  // by row, each from a fit without its source
};

// Of the vision, the serving or the RL runs.
struct OtherFit {
  Validation fitted;
  Validation left_out;
};

struct PowerFit {
  OtherFit draws;
  // Predicted less measured speed, for each of the measured caps.
  std::vector<double> fitted_cap_errors;
  std::vector<double> left_out_cap_errors;
};

struct Refit {
  Calibration calibration;
  Validation fitted;
  std::optional<LeftOut> left_out;
  OtherFit vision = {};
  OtherFit serving = {};
  OtherFit rl = {};
  PowerFit power = {};
};

struct RefitOptions {
  int jobs = 0;
  // Leaving each team out, which gives the bands. Without it, those of `estimates` are
  // kept.
  bool leave_out = true;
  std::function<void(const std::string& doing, double share_done)> progress = {};
};

Refit refit(Calibration estimates, const Measurements& measurements, const RefitOptions& options);

}  // namespace rackcast
