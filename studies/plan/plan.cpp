#include "studies/plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "scenario/calibration_file.h"
#include "sim/parallel_for.h"
#include "studies/compare/compare.h"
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
// Of the designs that are this near to the fastest or the leanest, the cheapest is the plan.
constexpr double kJustAsGood = 1.0005;
// It goes on to designs that cost this much more than the plan.
constexpr double kFrontierReach = 1.15;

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

// The Pareto frontier of cost and time, cheapest first, thinned to a few points. `keep` is not
// thinned out.
template <class Point>
std::vector<const Point*> frontier_among(std::vector<const Point*> all, const Point* keep) {
  std::stable_sort(all.begin(), all.end(), [](const Point* a, const Point* b) {
    return a->figures[Constraint::kCost] < b->figures[Constraint::kCost];
  });
  const auto time = [](const Point* point) { return point->figures[Constraint::kElapsed]; };
  std::vector<const Point*> front;
  for (const Point* point : all) {
    if (front.empty() || time(point) < time(front.back())) front.push_back(point);
  }
  if (front.empty()) return front;
  const double step = std::max(kFrontierStep, std::pow(time(front.front()) / time(front.back()),
                                                       1.0 / (kLongestFrontier - 1)));
  std::vector<const Point*> thinned;
  for (const Point* point : front) {
    if (thinned.empty() || point == keep || point == front.back() ||
        time(point) * step <= time(thinned.back()))
      thinned.push_back(point);
  }
  return thinned;
}

std::vector<const Trial*> frontier_of(const Planner& planner, const ConstraintValues& limits,
                                      const Trial* keep) {
  std::vector<const Trial*> all;
  for (const auto& [design, trial] : planner.trials()) {
    const bool is_dearer_twin =
        keep != nullptr && trial.figures[Constraint::kCost] > keep->figures[Constraint::kCost] &&
        trial.figures[Constraint::kElapsed] * kJustAsGood >= keep->figures[Constraint::kElapsed];
    if (trial.meets(limits) && !is_dearer_twin) all.push_back(&trial);
  }
  return frontier_among(all, keep);
}

// The sizes whose bounds lie on the frontier.
std::vector<Design> frontier_sizes(const Planner& planner, const Plan& plan, const Trial& leader) {
  const ConstraintValues any_time = without(plan.limits, Constraint::kElapsed);
  std::vector<SizeFloor> floors;
  for (std::size_t candidate = 0; candidate < plan.names.size(); ++candidate) {
    for (const SizeFloor& floor : planner.of(candidate).size_floors()) floors.push_back(floor);
  }
  std::vector<const SizeFloor*> near;
  for (const SizeFloor& floor : floors) {
    if (overrun(floor.figures, any_time) <= 1 &&
        floor.figures[Constraint::kCost] <= leader.figures[Constraint::kCost] * kFrontierReach)
      near.push_back(&floor);
  }
  std::vector<Design> sizes;
  for (const SizeFloor* floor : frontier_among<SizeFloor>(near, nullptr))
    sizes.push_back(floor->base);
  // The leader's own bound may hide smaller sizes, which need no cap to meet the limits.
  for (const int part : {2, 4}) {
    const SizeFloor* cheapest = nullptr;
    for (const SizeFloor* floor : near) {
      const int nodes = floor->base.nodes * part;
      if (floor->base.offering == leader.design.offering && nodes <= leader.design.nodes &&
          2 * nodes > leader.design.nodes &&
          (cheapest == nullptr ||
           floor->figures[Constraint::kCost] < cheapest->figures[Constraint::kCost]))
        cheapest = floor;
    }
    if (cheapest != nullptr) sizes.push_back(cheapest->base);
  }
  return sizes;
}

void try_frontier(Planner& planner, const Plan& plan, const Trial& leader) {
  std::vector<Design> sizes;
  do {
    sizes = frontier_sizes(planner, plan, leader);
  } while (planner.tighten(sizes));
  planner.refine(sizes, without(plan.limits, Constraint::kElapsed), Constraint::kCost);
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
  if (own <= best * kJustAsGood && plan.least != Constraint::kCost) {
    return fmt::format("is as good as the winner, at a cost of {}",
                       figure::gain(trial.figures[Constraint::kCost] /
                                    plan.chosen.front().figures[Constraint::kCost]));
  }
  const std::string amount = constraint_text(plan.least, own, plan.costs);
  const std::string its = plan.least == Constraint::kCost
                              ? "costs " + words::phrase(wording_of(plan).cost.phrase, amount)
                              : "takes " + amount;
  if (ties(trial, plan))
    return fmt::format("ties with the winner: it {}, which is within the error", its);
  return fmt::format("{}, {} more than the winner", its, figure::percent(own / best - 1));
}

// The winner's neighbours: the nearest working node count on either side, its other
// oversubscription ratios, and one other power cap.
std::vector<Design> neighbours_of(const Trial& winner, const Planner& planner) {
  const Design own = winner.design;
  const DesignSearch& search = planner.of(own.offering);
  std::vector<Design> sizes;
  for (const SizeFloor& floor : search.size_floors()) sizes.push_back(floor.base);
  for (const auto& [design, trial] : search.trials) {
    if (trial.step && design == design.plain()) sizes.push_back(design);
  }
  std::sort(sizes.begin(), sizes.end());
  std::optional<Design> smaller;
  std::optional<Design> larger;
  for (const Design& size : sizes) {
    if (size.nodes < own.nodes) smaller = size;
    if (size.nodes > own.nodes && !larger) larger = size;
  }
  for (std::optional<Design>* like : {&smaller, &larger}) {
    for (const Design& variant : *like ? search.variants(**like) : std::vector<Design>{}) {
      if (variant.cap_watts == own.cap_watts && variant.taper <= own.taper &&
          (own.packed || !variant.packed))
        *like = variant;
    }
  }
  std::vector<Design> designs;
  for (const std::optional<Design>& design : {smaller, larger}) {
    if (design) designs.push_back(*design);
  }

  bool other_cap = false;
  for (const Design& design : search.variants(own.plain())) {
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
  planner.explore_each(plan.limits, plan.least);
  const Trial* nearest = plan.relaxations.empty() ? nearest_miss(planner, plan.limits, {})
                                                  : &plan.relaxations.front().trial;
  if (nearest != nullptr && nearest->step) plan.nearest = *nearest;
}

// Of the trials so far, of which at least one meets the limits.
const Trial* winner_of(const Planner& planner, const Plan& plan) {
  const Trial* winner = planner.best_tried(plan.limits, plan.least, {});
  const double good = winner->figures[plan.least] * kJustAsGood;
  for (const auto& [design, trial] : planner.trials()) {
    if (trial.meets(plan.limits) && trial.figures[plan.least] <= good &&
        trial.figures[Constraint::kCost] < winner->figures[Constraint::kCost])
      winner = &trial;
  }
  return winner;
}

// Fills in all but the results.
void choose(Planner& planner, Plan& plan) {
  const Trial* winner = planner.best(plan.limits, plan.least);
  std::vector<Design> neighbours;
  if (winner != nullptr) {
    planner.explore_each(plan.limits, plan.least);
    // These need no layout search: any that could have won has had one already.
    try_frontier(planner, plan, *winner);
    for (const Trial* before = nullptr; std::exchange(before, winner) != winner;
         winner = winner_of(planner, plan))
      planner.try_all(neighbours = neighbours_of(*winner, planner), true);
    std::erase(neighbours, winner->design);
  } else {
    add_relaxations(planner, plan);
    if (plan.nearest) try_frontier(planner, plan, *plan.nearest);
  }

  std::vector<const Trial*> chosen =
      frontier_of(planner, without(plan.limits, Constraint::kElapsed), winner);
  for (const Trial* trial : chosen) plan.frontier.insert(plan.frontier.begin(), *trial);
  std::vector<const Trial*> losers;
  for (std::size_t candidate = 0; candidate < plan.names.size(); ++candidate) {
    plan.tried += planner.of(candidate).weighed();
    const Trial* best = planner.best_tried(plan.limits, plan.least, candidate);
    if (winner != nullptr && winner->design.offering == candidate) best = winner;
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
}

// Simulates the designs that the plan gives in full. False if that corrects the step of any, as
// trials do not check `folded` against `full`.
bool add_results(Planner& planner, Plan& plan, std::map<std::pair<Design, bool>, Result>& known,
                 int most_explained, const Work& work) {
  std::vector<const Trial*> shown;
  for (const Trial& trial : plan.chosen) shown.push_back(&trial);
  if (plan.nearest) shown.push_back(&*plan.nearest);
  std::vector<Result*> results;
  const auto in_full = [&](std::size_t i) {
    return i == 0 || shown[i]->scenario.value().job.training.gpus <= most_explained;
  };
  for (std::size_t i = 0; i < shown.size(); ++i)
    results.push_back(&known[{shown[i]->design, in_full(i)}]);
  share_out(shown.size(), work, "simulating the best", [&](std::size_t i, const Work& own) {
    const Scenario& scenario = shown[i]->scenario.value();
    if (results[i]->step && results[i]->step->time == shown[i]->step.value().time) return;
    *results[i] = run_briefly(scenario, own);
    if (in_full(i)) {
      explain(*results[i], {.work = own});
    } else if (most_explained > 0) {
      explain(*results[i], {.bottlenecks = false, .advice = false, .work = own});
    }
  });
  bool stands = true;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const std::optional<Step>& step = results[i]->step;
    (plan.nearest ? plan.nearest_result.emplace() : plan.results.emplace_back()) = *results[i];
    if (plan.serving || !step || step->time == shown[i]->step.value().time) continue;
    planner.correct(shown[i]->design, *step);
    stands = false;
  }
  return stands;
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

// Designs of one candidate share nearly all their error, but are found only so closely. Between two
// candidates it is that which `compare` gives to the ratio of two offers.
bool ties(const Trial& trial, const Plan& plan) {
  if (plan.chosen.empty() || !trial.meets(plan.limits)) return false;
  const Trial& winner = plan.chosen.front();
  const double ratio = trial.figures[plan.least] / winner.figures[plan.least];
  if (ratio <= 1 + kSideTolerance) return true;
  if (trial.design.offering == winner.design.offering) return false;
  const auto result_of = [&](const Trial& of) {
    Result result;
    result.scenario = of.scenario.value();
    result.step = of.step;
    const double rate = plan.serving
                            ? result.scenario.job.training.gpus / of.figures[Constraint::kCost]
                            : 1 / of.figures[Constraint::kElapsed];
    result.throughput = {rate, rate};
    return result;
  };
  const Band error =
      difference_band(result_of(winner), result_of(trial), shipped_calibration().shared_error);
  return ratio <= error.high;
}

Plan plan(const Scenario& wanted, const std::vector<PlanCandidate>& candidates, const Work& work) {
  Plan blank{.limits = limits_of(wanted),
             .least = constraint_of(wanted.goal.minimize),
             .costs = wanted.costs,
             .serving = workload_for(wanted.job).is_service(),
             .workload = wanted.job.workload};
  for (const PlanCandidate& candidate : candidates) blank.names.push_back(candidate.name);
  Planner planner(candidates, wanted.costs.usd_rate, work, wanted.goal.effort.exhaustive);
  std::map<std::pair<Design, bool>, Result> results;
  const int most_explained = wanted.goal.effort.explains_all ? kMostGpusExplained : 0;
  for (;;) {
    Plan plan = blank;
    choose(planner, plan);
    if (add_results(planner, plan, results, most_explained, work)) return plan;
  }
}

}  // namespace rackcast
