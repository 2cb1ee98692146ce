// How well each suspect explains all that was measured, given the simulator's own error.
#pragma once

#include "studies/diagnose/measured.h"
#include "studies/diagnose/suspects.h"

namespace rackcast {

struct Weighed {
  const Suspect* suspect = nullptr;
  double probability = 0;
  double severity = 0;  // that comes nearest to what was measured
};

struct Weights {
  double healthy = 1;
  std::vector<Weighed> suspects;
};

Weights weigh(const Measured& measured, const Result& expected,
              const std::vector<Suspect>& suspects);

// Of the step, by the log's timers.
std::optional<double> logged_loader_share(const Measured& measured);

// No fault makes a step, or its compute, far faster than the simulator's.
bool is_too_fast(const Measured& measured, const Result& expected);

// The ranks' shares of their time in compute: the largest over the median; 1 with fewer than two.
double compute_spread(const Measured& measured);
// The rank with that largest share, if it stands out and its trace names it.
std::optional<int> slowest_rank(const Measured& measured);

}  // namespace rackcast
