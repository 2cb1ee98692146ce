// The draw of a job's GPUs over one step.
#pragma once

#include <vector>

#include "sim/units.h"

namespace rackcast {

struct PowerLevel {
  Seconds from;  // until the next level, or the end of the step
  Watts draw;
};
using PowerCurve = std::vector<PowerLevel>;

// The mean draw in each of some equal slices of a period.
std::vector<Watts> slice_means(const PowerCurve& curve, Seconds period, int slices);

struct PowerTimeline {
  // Curve i is that of each of the ranks from i x ranks_per_curve on.
  std::vector<PowerCurve> curves;
  int ranks_per_curve = 1;

  // The draw of some consecutive ranks together.
  PowerCurve sum(int first_rank, int ranks) const;
  // When the ranks are split into runs of this many, the most that any run draws at one time.
  Watts peak(int ranks) const;
};

}  // namespace rackcast
