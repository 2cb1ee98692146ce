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
  // Curve i is the draw of each of the `ranks_per_curve` ranks that start at i x ranks_per_curve.
  std::vector<PowerCurve> curves;
  int ranks_per_curve = 1;
  // If it is not empty: for each curve, the first that equals it. Where the copies would take more
  // than 16 MiB they are left empty, so curve() is the way to read one.
  std::vector<int> same_as = {};

  const PowerCurve& curve(std::size_t i) const { return curves[same_as.empty() ? i : same_as[i]]; }
  // The share of all the ranks that each curve stands for, with its copies. A copy's is zero.
  std::vector<double> shares() const;

  // The draw of some consecutive ranks together.
  PowerCurve sum(int first_rank, int ranks) const;
  // The peak draw of any aligned group of this many consecutive ranks, such as a node or a rack.
  Watts peak(int ranks) const;
};

// The timeline whose curve i is `distinct[drawn[i]]`.
PowerTimeline shared_curves(std::vector<PowerCurve> distinct, const std::vector<int>& drawn,
                            int ranks_per_curve);

}  // namespace rackcast
