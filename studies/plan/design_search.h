// Branch and bound over one candidate's designs.
//
// Every design has lower bounds on its figures, and only the one with the lowest is looked at more
// closely. The bounds are the figures of a step that no layout could beat. They rest on this:
// neither a taper nor a cap speeds a step; a longer step, or one with more energy, makes no figure
// smaller; and a deeper taper or cap needs no more racks, power or capital.
#pragma once

#include <map>

#include "studies/plan/design.h"
#include "workloads/timed_shapes.h"

namespace rackcast {

// Designs that only stand beside the plan, such as each other candidate's best, are searched with
// this tolerance.
inline constexpr double kSideTolerance = 0.02;

struct DesignGoal {
  ConstraintValues limits;
  Constraint least = Constraint::kCost;
  // A design or a layout is spared unless it could gain more than this share. If it is above zero,
  // a variant keeps its plain design's layout.
  double tolerance = 0;
};

// Lower bounds on the figures of all a size's variants.
struct SizeFloor {
  Design base;
  ConstraintValues figures;
};

class DesignSearch {
 public:
  // With `exhaustive` nothing is bounded: every variant of every size has its own search.
  DesignSearch(const PlanCandidate& candidate, std::size_t index, double usd_rate, bool exhaustive);

  // Bounds the sizes that could meet the limits, roughly.
  void survey(const ConstraintValues& limits, const Work& work);
  // Bounds a size more closely. False if it already was.
  bool tighten(const Design& base);
  // Tries those of them that could beat `to_beat` and its own best.
  void explore(const DesignGoal& goal, double to_beat, const Work& work);
  // Tries a size, and those of its variants that could be its best.
  void sample(const Design& base, const DesignGoal& goal, const Work& work);
  // Samples the size that comes nearest to the limits.
  void sample_nearest(const DesignGoal& goal, const Work& work);
  // On the layout of its plain design, if it has not been tried.
  void try_on_plain_layout(const Design& design, const Work& work);
  void search(const Design& design, double tolerance, const Work& work);

  // Gives a trial its last step, and the figures that follow from it.
  const Trial& correct(const Design& design, const Step& step);

  const Trial* best(const DesignGoal& goal) const;
  // Of each size that may work.
  std::vector<SizeFloor> size_floors() const;
  std::vector<Design> variants(const Design& base) const;
  std::size_t weighed() const;

  std::map<Design, Trial> trials;

 private:
  struct Lead {
    ConstraintValues floor = {};
    StepFloor step = {};
    bool appraised = false;               // `floor` is that of this variant, with this `step`
    bool works = true;                    // as far as the bounds tell
    std::optional<double> searched = {};  // the tolerance of its own search
  };
  struct Size {
    std::optional<Scenario> scenario;  // with no layout yet; none if the job cannot run on it
    ConstraintValues floor;
    bool fits = false;
    bool works = false;
    bool bounded =
        false;  // its workload has floors; if not, its plain design's step stands for one
    bool rough = false;
    std::map<int, StepFloor> steps;  // by cap
    std::map<Design, Lead> leads;    // its variants, once it is opened
  };

  const Size& size(const Design& base, const Work& work);
  Trial floor_trial(const Design& design, const Size& size, StepFloor step) const;
  void set_floor(const Design& base, Size& size, StepFloor step);
  void open(const Design& base);
  void appraise_lead(const Design& design);
  bool is_settled(const Design& design, const Lead& lead, const DesignGoal& goal) const;
  void improve(const DesignGoal& goal, double to_beat, std::optional<Design> only,
               const Work& work);
  void look_closer(const Design& design, const DesignGoal& goal, const Work& work);
  std::optional<Design> most_promising(const DesignGoal& goal, double to_beat,
                                       std::optional<Design> only) const;

  const PlanCandidate& candidate_;
  std::size_t index_;
  double usd_rate_;
  bool exhaustive_;
  TimedShapes shapes_;
  std::map<Design, Size> sizes_;
};

}  // namespace rackcast
