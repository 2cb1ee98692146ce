// The shipped calibration from the published measurements, and a user's from their own runs.
#pragma once

#include "studies/fit/least_squares.h"
#include "studies/validate/validate.h"

namespace rackcast {

struct MeasuredKernel {
  std::string table;  // its source and GPU
  Scenario scenario;
  Kernel kernel;
  Bytes beside;  // traffic of a streaming kernel that was timed with it
  Seconds time;
  int kernels_beside = 1;  // that share that traffic
  int repeats = 0;         // of the kernel, back to back, up to the middle of the timed ones

  Seconds predicted(const Scenario& with) const;
};

struct MeasuredCollective {
  std::string table;
  Scenario scenario;
  Message message;
  Seconds time;

  Seconds predicted(const Scenario& with) const;
};

// A job's speed under a power cap, relative to that under a higher one.
struct MeasuredCap {
  std::string table;  // its GPU and its workload
  std::string team;
  Scenario scenario;  // under the higher cap
  Watts cap;
  double relative = 1;

  double predicted(const Scenario& with) const;
};

struct Measurements {
  std::vector<MeasuredKernel> streams;
  std::vector<MeasuredKernel> matmuls;
  std::vector<MeasuredKernel> attention;
  std::vector<MeasuredCollective> collectives;
  std::vector<MeasuredRun> runs;
  std::vector<MeasuredRun> vision = {};
  std::vector<MeasuredRun> serving = {};
  std::vector<MeasuredRun> rl = {};
  std::vector<MeasuredRun> power = {};
  std::vector<MeasuredCap> caps = {};
};

// Fits the kernels and the links. `estimates` has no fitted values.
Calibration fit_hardware(Calibration estimates, const Measurements& measurements, int jobs);

// Fits the constants that only whole runs show, and counts the runs.
Calibration fit_runs(Calibration calibration, const std::vector<MeasuredRun>& runs,
                     const FitOptions& options);

Validation validate_with(const Calibration& calibration, std::vector<MeasuredRun> runs, int jobs);

struct Move {
  std::string key;
  const Constant* constant = nullptr;
  double before = 0;
  double after = 0;
};

struct UserCalibration {
  Validation before;
  Validation after;
  std::vector<Move> moves;  // largest first
};

// Fits to a user's runs, held near the values in `shipped`.
UserCalibration calibrate(const Calibration& shipped, const std::vector<MeasuredRun>& runs,
                          int jobs);
// Likewise, with the links fitted to the user's collectives first.
UserCalibration calibrate(const Calibration& shipped, const std::vector<MeasuredRun>& runs,
                          const std::vector<MeasuredCollective>& collectives, int jobs,
                          const decltype(Work::progress)& progress = {});

// The file that `software.calibration` names, once the moves are made to `base`.
std::string user_calibration_toml(const Calibration& base, const UserCalibration& result);

}  // namespace rackcast
