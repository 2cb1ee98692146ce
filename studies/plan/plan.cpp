#include "studies/plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "sim/parallel_for.h"
#include "studies/plan/planner.h"
#include "text/figures.h"
#include "text/words.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
// On the frontier that is shown, each design is at least this much faster than the next.
constexpr double kFrontierStep = 1.15;
constexpr std::size_t kLongestFrontier = 8;
// The bottlenecks and the review of a larger design take seconds, so only the winner gets them.
constexpr int kMostGpusExplained = 4096;

ConstraintValues without(ConstraintValues limits, Constraint limit) {
  limits[limit] = kNoLimit;
  return limits;
}

struct ConstraintWords {
  std::string_view key;     // that limits it
  std::string_view excess;  // describes a figure above the limit
  std::string (*text)(double figure, const Costs& costs);
};

template <class Unit>
std::string quantity_text(double figure, const Costs& /*costs*/) {
  return figure::of(Unit{figure});
}

std::string money_text(double figure, const Costs& costs) { return figure::money(costs, figure); }

std::string racks_text(double figure, const Costs& /*costs*/) {
  return figure::counted(figure, "rack");
}

std::string zones_text(double figure, const Costs& /*costs*/) {
  return figure::percent(figure) + " of the fullest zone's racks";
}

constexpr EnumArray<Constraint, ConstraintWords> kConstraints{{{
    {"plan.deadline", "past the deadline", quantity_text<Seconds>},
    {"", "", money_text},
    {"", "", quantity_text<Joules>},
    {"plan.budget", "over the budget", money_text},
    {"facility.power", "over the site's power", quantity_text<Watts>},
    {"facility.racks", "more than the hall has", racks_text},
    {"facility.rack_power", "more than a rack gives", quantity_text<Watts>},
    {"facility.it_power", "over the hall's IT power", quantity_text<Watts>},
    {"zone.racks", "more than it has", zones_text},
}}};

// The Pareto frontier of cost and time, cheapest first, thinned to a few designs. `keep` is not
// thinned out.
std::vector<const Trial*> frontier_of(const Planner& planner, const ConstraintValues& limits,
                                      const Trial* keep) {
  std::vector<const Trial*> all;
  for (const auto& [design, trial] : planner.trials()) {
    if (trial.meets(limits)) all.push_back(&trial);
  }
  std::stable_sort(all.begin(), all.end(), [](const Trial* a, const Trial* b) {
    return a->figures[Constraint::kCost] < b->figures[Constraint::kCost];
  });
  const auto time = [](const Trial* trial) { return trial->figures[Constraint::kElapsed]; };
  std::vector<const Trial*> front;
  for (const Trial* trial : all) {
    if (front.empty() || time(trial) < time(front.back())) front.push_back(trial);
  }
  if (front.empty()) return front;
  const double step = std::max(kFrontierStep, std::pow(time(front.front()) / time(front.back()),
                                                       1.0 / (kLongestFrontier - 1)));
  std::vector<const Trial*> thinned;
  for (const Trial* trial : front) {
    if (thinned.empty() || trial == keep || trial == front.back() ||
        time(trial) * step <= time(thinned.back()))
      thinned.push_back(trial);
  }
  return thinned;
}

// Of the trials that work, the one that breaks the limits least. If none works, the smallest of
// those that got furthest.
const Trial* nearest_miss(const Planner& planner, const ConstraintValues& limits,
                          std::optional<std::size_t> candidate) {
  const auto distance = [&](const Trial& trial) {
    return std::tuple(!trial.works(), !trial.step,
                      trial.works() ? overrun(trial.figures, limits) : 0);
  };
  const Trial* nearest = nullptr;
  for (const auto& [design, trial] : planner.trials()) {
    if (design.offering == candidate.value_or(design.offering) &&
        (nearest == nullptr || distance(trial) < distance(*nearest)))
      nearest = &trial;
  }
  return nearest;
}

std::string reason_against(const Trial& trial, const Plan& plan) {
  if (!trial.works()) return trial.obstacle;
  if (!trial.meets(plan.limits)) return excesses(trial.figures, plan);
  const double own = trial.figures[plan.least];
  const double best = plan.chosen.front().figures[plan.least];
  if (own <= best * 1.0005 && plan.least == Constraint::kCost) return "ties with the winner";
  if (own <= best * 1.0005) {
    return fmt::format("is as good as the winner, at a cost of {}",
                       figure::gain(trial.figures[Constraint::kCost] /
                                    plan.chosen.front().figures[Constraint::kCost]));
  }
  const std::string amount = constraint_text(plan.least, own, plan.costs);
  return fmt::format("{}, {} more than the winner",
                     plan.least == Constraint::kCost
                         ? "costs " + words::phrase(wording_of(plan).cost.phrase, amount)
                         : "takes " + amount,
                     figure::percent(own / best - 1));
}

// The winner's neighbours: the nearest working node count on either side, its other
// oversubscription ratios, and one other power cap.
std::vector<Design> neighbours_of(const Trial& winner, const Planner& planner,
                                  const PlanCandidate& candidate) {
  const Design own = winner.design;
  std::optional<Design> smaller;
  std::optional<Design> larger;
  for (const auto& [design, trial] : planner.trials()) {
    if (design.offering != own.offering || !trial.step) continue;
    if (design != design.plain()) continue;
    Design like = design;
    for (const Design& variant : variants_of(design, candidate, trial.scenario.value())) {
      if (variant.cap_watts == own.cap_watts && variant.taper <= own.taper &&
          (own.packed || !variant.packed))
        like = variant;
    }
    if (design.nodes < own.nodes) smaller = like;
    if (design.nodes > own.nodes && !larger) larger = like;
  }
  std::vector<Design> designs;
  for (const std::optional<Design>& design : {smaller, larger}) {
    if (design) designs.push_back(*design);
  }
  const Design base = own.plain();
  if (!planner.trials().contains(base)) return designs;  // a capped service has a size of its own
  bool other_cap = false;
  for (const Design& design :
       variants_of(base, candidate, planner.trials().at(base).scenario.value())) {
    if (design.packed != own.packed) continue;
    const bool next_cap = design.taper == own.taper && design.cap_watts != own.cap_watts &&
                          !std::exchange(other_cap, true);
    if (next_cap || (design.taper != own.taper && design.cap_watts == own.cap_watts))
      designs.push_back(design);
  }
  return designs;
}

void add_relaxations(Planner& planner, Plan& plan) {
  for (const Constraint limit : all_of_enum<Constraint>()) {
    if (plan.limits[limit] == kNoLimit) continue;
    if (const Trial* trial = planner.best(without(plan.limits, limit), limit))
      plan.relaxations.push_back({limit, *trial});
  }
  std::stable_sort(plan.relaxations.begin(), plan.relaxations.end(),
                   [&](const Relaxation& a, const Relaxation& b) {
                     return overrun(a.trial.figures, plan.limits) <
                            overrun(b.trial.figures, plan.limits);
                   });
  const Trial* nearest = plan.relaxations.empty() ? nearest_miss(planner, plan.limits, {})
                                                  : &plan.relaxations.front().trial;
  if (nearest != nullptr && nearest->step) plan.nearest = *nearest;
}

// Each candidate's best, and the frontier.
void explore(Planner& planner, const std::vector<PlanCandidate>& candidates, const Plan& plan) {
  planner.best(plan.limits, plan.least);
  for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate)
    planner.explore(plan.limits, plan.least, candidate, Planner::Variants::kOnPlainLayout);
  const ConstraintValues any_time = without(plan.limits, Constraint::kElapsed);
  std::vector<Design> base;
  for (const Trial* trial : frontier_of(planner, any_time, nullptr)) {
    if (trial->design == trial->design.plain()) base.push_back(trial->design);
  }
  planner.refine(base, any_time, Constraint::kCost);
}

}  // namespace

std::string constraint_text(Constraint constraint, double figure, const Costs& costs) {
  return kConstraints[constraint].text(figure, costs);
}

std::string_view limit_key(Constraint constraint) { return kConstraints[constraint].key; }

Wording wording_of(const Plan& plan) {
  return workload_for({.workload = plan.workload}).view().wording();
}

std::string excesses(const ConstraintValues& figures, const Plan& plan) {
  std::vector<std::string> parts;
  for (const Constraint constraint : all_of_enum<Constraint>()) {
    if (figures[constraint] <= plan.limits[constraint]) continue;
    const double ratio = figures[constraint] / plan.limits[constraint];
    parts.push_back(fmt::format("takes {}, {}{}",
                                constraint_text(constraint, figures[constraint], plan.costs),
                                std::isfinite(ratio) ? figure::percent(ratio - 1) + " " : "",
                                kConstraints[constraint].excess));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

Plan plan(const Scenario& wanted, const std::vector<PlanCandidate>& candidates, const Work& work) {
  Plan plan{.limits = limits_of(wanted),
            .least = constraint_of(wanted.goal.minimize),
            .costs = wanted.costs,
            .serving = workload_for(wanted.job).is_service(),
            .workload = wanted.job.workload};
  for (const PlanCandidate& candidate : candidates) plan.names.push_back(candidate.name);
  Planner planner(candidates, wanted.costs.usd_rate, work);
  explore(planner, candidates, plan);

  const Trial* winner = planner.best(plan.limits, plan.least);
  std::vector<Design> neighbours;
  if (winner != nullptr) {
    // These need no layout search: any that could have won has had one already.
    planner.try_all(
        neighbours = neighbours_of(*winner, planner, candidates[winner->design.offering]), true);
    winner = planner.best(plan.limits, plan.least);
    std::erase(neighbours, winner->design);
  } else {
    add_relaxations(planner, plan);
  }

  std::vector<const Trial*> chosen =
      frontier_of(planner, without(plan.limits, Constraint::kElapsed), winner);
  for (const Trial* trial : chosen) plan.frontier.insert(plan.frontier.begin(), *trial);
  std::vector<const Trial*> losers;
  for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
    const Trial* best = planner.best_tried(plan.limits, plan.least, candidate);
    if (best != nullptr && std::find(chosen.begin(), chosen.end(), best) == chosen.end())
      chosen.push_back(best);
    if (plan.nearest && plan.nearest->design.offering == candidate)
      best = &planner.trials().at(plan.nearest->design);
    if (best == nullptr) best = nearest_miss(planner, plan.limits, candidate);
    if (best != nullptr && best != winner) losers.push_back(best);
  }
  for (const Design& design : neighbours) losers.push_back(&planner.trials().at(design));
  std::stable_sort(chosen.begin(), chosen.end(), [&](const Trial* a, const Trial* b) {
    return std::pair(a != winner, a->figures[plan.least]) <
           std::pair(b != winner, b->figures[plan.least]);
  });
  for (const Trial* trial : chosen) {
    if (trial->meets(plan.limits)) plan.chosen.push_back(*trial);
  }
  for (const Trial* trial : losers) plan.rejected.push_back({*trial, reason_against(*trial, plan)});
  plan.tried = planner.trials().size();

  plan.results.resize(plan.chosen.size());
  share_out(plan.chosen.size(), work, "simulating the best", [&](std::size_t i, const Work& own) {
    const Scenario& scenario = plan.chosen[i].scenario.value();
    const bool in_full = i == 0 || scenario.job.training.gpus <= kMostGpusExplained;
    plan.results[i] = run(scenario, {.bottlenecks = in_full ? std::nullopt : std::optional(false),
                                     .advice = in_full,
                                     .work = own});
  });
  if (plan.nearest) plan.nearest_result = run(plan.nearest->scenario.value(), {.work = work});
  return plan;
}

}  // namespace rackcast
