// Finds the best design within some limits, and remembers every trial.
//
// Each offering is tried at growing counts of nodes, a doubling at a time, until more nodes stop
// helping. Tapers and caps are first appraised on the plain design's layout, which flatters them,
// and get a search of their own only while that appraisal could beat the best so far.
#pragma once

#include <map>

#include "studies/plan/design.h"

namespace rackcast {

class Planner {
 public:
  Planner(const std::vector<Offering>& offerings, double usd_rate, Work work)
      : offerings_(offerings), usd_rate_(usd_rate), work_(std::move(work)) {}

  // Null if no design meets the limits. With `only`, of that offering, whose variants then keep the
  // plain layout: ask for the best of all first.
  const Trial* best(const Gauges& limits, Gauge least, std::optional<std::size_t> only = {});

  void try_all(std::vector<Design> designs, bool on_plain_layout = false);
  // Tries the most promising variant of each of these plain designs, on its layout.
  void refine(const std::vector<Design>& plain, const Gauges& limits, Gauge least);
  const std::map<Design, Trial>& trials() const { return trials_; }

 private:
  struct Guess {
    Design design;
    Gauges figures;
  };

  void grow(std::size_t offering, const Gauges& limits, Gauge least);
  void guess_variants(std::vector<Design> plain);
  const Trial* best_tried(const Gauges& limits, Gauge least, std::optional<std::size_t> only) const;

  const std::vector<Offering>& offerings_;
  double usd_rate_;
  Work work_;
  std::map<Design, Trial> trials_;
  std::map<Design, std::vector<Guess>> guesses_;  // by plain design
};

}  // namespace rackcast
