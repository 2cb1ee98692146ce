// The values of the fitted constants, owner by owner, and how far they can be trusted.
#pragma once

#include <map>
#include <memory>

#include "models/constants.h"
#include "scenario/precedents.h"
#include "workloads/coverage.h"

namespace rackcast {

// The correlation between the errors of two predictions of one job under one stack.
struct SharedError {
  double same_architecture = 0;
  double other_architecture = 0;
};

// The band of a language model's step. Its logarithms are those of `near`, times a factor for each
// way in which the job is harder to predict.
struct BandRule {
  Band near;          // of a dense benchmark that another team has measured
  double growth = 0;  // for each unit of distance from the nearest measured run
  double experts = 1;
  double production = 1;

  double scale(const RunTraits& traits, double distance) const;
  Band band(const RunTraits& traits, double distance) const;
};

// An owner has a set of constants: "architecture.hopper", "link.infiniband" or
// "stack.nemo-2025-09". Each but the roots is `like` a parent, from which it inherits any constant
// that it has no value for. A constant's key is its owner, a dot and its name.
struct Calibration {
  std::map<std::string, std::string, std::less<>> like;
  std::map<std::string, double, std::less<>> estimates;
  std::map<std::string, double, std::less<>> fitted;

  // The timed runs behind each architecture, each link kind, each stack, and each stack on each
  // architecture.
  std::map<std::string, int, std::less<>> runs;
  // The largest job and the longest sequence among them.
  int most_gpus = 0;
  int longest_sequence = 0;
  EnumArray<BandKind, Band> bands;
  SharedError shared_error;
  BandRule band_rule = {};
  Band memory_band = {};
  std::shared_ptr<const std::vector<Precedent>> precedents = {};
  // The headline errors of the refit, with each team left out.
  std::map<std::string, double, std::less<>> left_out = {};
  PowerBands power_bands = {};

  std::string_view root_of(std::string_view owner) const;
  double value(std::string_view owner, const Constant& constant) const;
  // Sets the scenario's constants and its band.
  void apply(Scenario& scenario) const;

  void count_run(const Scenario& scenario);
  BandKind band_kind(const Scenario& scenario) const;
  // Empty unless the scenario trains a language model.
  std::vector<NearRun> nearest(const Scenario& scenario, std::size_t count) const;
  // In what ways the scenario lies outside the measured runs.
  std::vector<std::string> unvalidated(const Scenario& scenario) const;
};

std::string_view root_owner(Part part);
std::string constant_key(std::string_view owner, const Constant& constant);

}  // namespace rackcast
