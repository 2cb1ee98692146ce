// The headline errors of a validation, over its scored runs, with each source counting once.
#pragma once

#include "studies/validate/validate.h"

namespace rackcast {

struct GroupScore {
  int sources = 0;
  int runs = 0;
  // Over the sources, of each one's median error.
  double median = 0;
  double p90 = 0;
  double bias = 0;
  double within_band = 0;  // the mean of the sources' shares
};

struct Scorecard {
  // "all", and then the groups on which a fit to tuned benchmarks would go most wrong.
  std::vector<std::pair<std::string, GroupScore>> step_time;
  GroupScore memory;
  // The mean of the sources' shares of right verdicts, on runs that ran out of memory and on runs
  // that did not.
  double oom_right = 0;
  double fit_right = 0;

  // Each figure under a dotted name, such as "amd.median".
  std::map<std::string, double, std::less<>> figures() const;
};

Scorecard scorecard_of(const Validation& validation);

// "serving.tokens", of output or else of input; "serving.tpot"; "serving.ttft", which has no band;
// and "rl".
std::vector<std::pair<std::string, GroupScore>> other_scores(const Validation& serving,
                                                             const Validation& rl);

// Of a GPU's mean draw, and of a node's at the wall.
std::vector<std::pair<std::string, GroupScore>> power_scores(const Validation& validation);

}  // namespace rackcast
