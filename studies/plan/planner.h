// Finds the best design within some limits, and remembers every trial. The candidates are searched
// side by side, each by its own DesignSearch.
#pragma once

#include <deque>

#include "studies/plan/design_search.h"

namespace rackcast {

class Planner {
 public:
  Planner(const std::vector<PlanCandidate>& candidates, double usd_rate, Work work,
          bool exhaustive = false);

  // The best within the limits: of all the candidates, or of `only` one. Null if there is none.
  const Trial* best(const ConstraintValues& limits, Constraint least,
                    std::optional<std::size_t> only = {});
  // Of the trials so far.
  const Trial* best_tried(const ConstraintValues& limits, Constraint least,
                          std::optional<std::size_t> only) const;
  // Tries each candidate's best, or else its nearest miss.
  void explore_each(const ConstraintValues& limits, Constraint least);

  void try_all(std::vector<Design> designs, bool on_base_layout = false);
  // Tries these base designs, and their promising variants on the base design's layout.
  void refine(const std::vector<Design>& base, const ConstraintValues& limits, Constraint least);
  // Bounds these base designs more closely. False if they all already were.
  bool tighten(const std::vector<Design>& base);
  // Gives a trial another step, and the figures that follow from it.
  void correct(const Design& design, const Step& step);

  // Later calls may change a trial, but never move one.
  const std::map<Design, Trial>& trials() const { return trials_; }
  const DesignSearch& of(std::size_t candidate) const { return searches_[candidate]; }

 private:
  template <class Body>
  void for_each_candidate(Body body);

  Work work_;
  std::deque<DesignSearch> searches_;
  std::map<Design, Trial> trials_;  // copies of theirs
};

}  // namespace rackcast
