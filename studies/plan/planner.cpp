#include "studies/plan/planner.h"

#include <limits>

#include "sim/parallel_for.h"

namespace rackcast {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

}  // namespace

Planner::Planner(const std::vector<PlanCandidate>& candidates, double usd_rate, Work work,
                 bool exhaustive)
    : work_(std::move(work)) {
  for (const PlanCandidate& candidate : candidates)
    searches_.emplace_back(candidate, searches_.size(), usd_rate, exhaustive);
}

// What a search learns depends on the order of its work, so each has one thread.
template <class Body>
void Planner::for_each_candidate(Body body) {
  share_out(searches_.size(), work_, "trying clusters", [&](std::size_t i, const Work& own) {
    body(searches_[i], i, Work{1, own.progress});
  });
  for (const DesignSearch& search : searches_) {
    for (const auto& [design, trial] : search.trials) {
      const auto [copy, fresh] = trials_.try_emplace(design, trial);
      if (!fresh && (copy->second.figures.values != trial.figures.values ||
                     copy->second.obstacle != trial.obstacle))
        copy->second = trial;
    }
  }
}

void Planner::try_all(std::vector<Design> designs, bool on_base_layout) {
  for_each_candidate([&](DesignSearch& search, std::size_t candidate, const Work& own) {
    for (const Design& design : designs) {
      if (design.offering != candidate || search.trials.contains(design)) continue;
      on_base_layout ? search.try_on_plain_layout(design, own) : search.search(design, 0, own);
    }
  });
}

void Planner::refine(const std::vector<Design>& base, const ConstraintValues& limits,
                     Constraint least) {
  for_each_candidate([&](DesignSearch& search, std::size_t candidate, const Work& own) {
    for (const Design& design : base) {
      if (design.offering == candidate) search.sample(design, {limits, least, kSideTolerance}, own);
    }
  });
}

bool Planner::tighten(const std::vector<Design>& base) {
  std::atomic<bool> changed = false;
  for_each_candidate([&](DesignSearch& search, std::size_t candidate, const Work& /*own*/) {
    for (const Design& design : base) {
      if (design.offering == candidate && search.tighten(design)) changed = true;
    }
  });
  return changed;
}

void Planner::correct(const Design& design, const Step& step) {
  trials_[design] = searches_[design.offering].correct(design, step);
}

const Trial* Planner::best_tried(const ConstraintValues& limits, Constraint least,
                                 std::optional<std::size_t> only) const {
  const Trial* best = nullptr;
  for (const auto& [design, trial] : trials_) {
    if (design.offering != only.value_or(design.offering) || !trial.meets(limits)) continue;
    if (best == nullptr || is_better(trial, *best, least)) best = &trial;
  }
  return best;
}

void Planner::explore_each(const ConstraintValues& limits, Constraint least) {
  const DesignGoal goal{limits, least, kSideTolerance};
  for_each_candidate([&](DesignSearch& search, std::size_t /*candidate*/, const Work& own) {
    search.survey(limits, own);
    search.explore(goal, kNever, own);
    if (search.best(goal) == nullptr) search.sample_nearest(goal, own);
  });
}

// The candidate with the lowest bound goes first, and gives the others a figure to beat.
const Trial* Planner::best(const ConstraintValues& limits, Constraint least,
                           std::optional<std::size_t> only) {
  const auto wanted = [&](std::size_t candidate) { return candidate == only.value_or(candidate); };
  std::vector<double> floors(searches_.size(), kNever);
  for_each_candidate([&](DesignSearch& search, std::size_t candidate, const Work& own) {
    if (!wanted(candidate)) return;
    search.survey(limits, own);
    for (const auto& [base, floor] : search.size_floors()) {
      if (overrun(floor, limits) <= 1)
        floors[candidate] = std::min(floors[candidate], floor[least]);
    }
  });
  const auto first =
      static_cast<std::size_t>(std::min_element(floors.begin(), floors.end()) - floors.begin());
  const auto explore = [&](double tolerance, std::optional<std::size_t> alone) {
    const Trial* leader = best_tried(limits, least, only);
    const double to_beat = leader == nullptr ? kNever : leader->figures[least];
    for_each_candidate([&](DesignSearch& search, std::size_t candidate, const Work& own) {
      if (wanted(candidate) && candidate == alone.value_or(candidate))
        search.explore({limits, least, tolerance}, to_beat, own);
    });
  };
  explore(0, first);
  explore(0, {});
  return best_tried(limits, least, only);
}

}  // namespace rackcast
