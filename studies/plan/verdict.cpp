// What to buy, or which limit to raise.

#include <fmt/format.h>

#include "studies/plan/plan.h"
#include "text/words.h"

namespace rackcast {

namespace {

// A difference of less than this is far inside the error of a prediction.
constexpr double kAsGood = 1.03;

std::string text_of(const Trial& trial, Constraint constraint, const Plan& plan) {
  return constraint_text(constraint, trial.figures[constraint], plan.costs);
}

std::string found_verdict(const Plan& plan) {
  const Trial& best = plan.chosen.front();
  const Result& result = plan.results.front();
  const bool rented = result.scenario.costs.gpu_hour.has_value();
  if (plan.serving) {
    return fmt::format(
        "The plan is {}, on {} of {}: {}{}, and {}.", design_text(best, plan),
        figure::whole(busy_gpus(result.scenario)),
        figure::counted(result.scenario.cluster.installed_gpus(), "GPU"),
        words::phrase(wording_of(plan).cost.phrase, text_of(best, Constraint::kCost, plan)),
        rented ? "" : fmt::format(", {} to buy", text_of(best, Constraint::kCapital, plan)),
        words::phrase(wording_of(plan).time.phrase, text_of(best, Constraint::kElapsed, plan)));
  }
  std::string out = fmt::format(
      "The {} plan is {} ({}): {}, {} for the run{}, {} and {} to provision.",
      plan.least == Constraint::kCost      ? "cheapest"
      : plan.least == Constraint::kElapsed ? "fastest"
                                           : "leanest",
      design_text(best, plan), figure::counted(result.scenario.cluster.installed_gpus(), "GPU"),
      text_of(best, Constraint::kElapsed, plan), text_of(best, Constraint::kCost, plan),
      rented ? "" : fmt::format(", {} to buy", text_of(best, Constraint::kCapital, plan)),
      text_of(best, Constraint::kRacks, plan), text_of(best, Constraint::kSitePower, plan));
  if (std::isfinite(plan.limits[Constraint::kItPower]))
    out += fmt::format(" Its IT load is {}.", text_of(best, Constraint::kItPower, plan));
  if (result.scenario.facility.provision == Provision::kPeak) {
    out += fmt::format(" That holds for any job while each GPU is held to {:.0f} W{}.",
                       result.scenario.cluster.board().power_limit.value,
                       result.supply.cap_speed < 1
                           ? fmt::format(", which costs this one {} of its speed",
                                         figure::percent(1 - result.supply.cap_speed))
                           : "");
  }
  const Trial* bargain = &best;
  for (const Trial& other : plan.chosen) {
    if (other.figures[plan.least] < best.figures[plan.least] * kAsGood &&
        other.figures[Constraint::kCost] < bargain->figures[Constraint::kCost] / kAsGood)
      bargain = &other;
  }
  if (bargain != &best) {
    out += fmt::format(
        " Within {} of it, {} costs {} less.",
        figure::percent(bargain->figures[plan.least] / best.figures[plan.least] - 1),
        design_text(*bargain, plan),
        figure::percent(1 - bargain->figures[Constraint::kCost] / best.figures[Constraint::kCost]));
  }
  std::vector<std::string> tied;
  for (const Rejection& other : plan.rejected) {
    if (other.trial.design.offering != best.design.offering && ties(other.trial, plan))
      tied.push_back(design_text(other.trial, plan));
  }
  if (!tied.empty())
    out += fmt::format(" Within the error of the prediction it ties with {}.",
                       words::listed(tied, "; and with "));
  const double slow = best.figures[Constraint::kElapsed] * result.scenario.band.high;
  if (slow > plan.limits[Constraint::kElapsed]) {
    out += fmt::format(
        " At the slow end of its 80% band it takes {}, and misses the deadline; to be safe, plan "
        "for {}.",
        figure::of(Seconds{slow}),
        figure::of(Seconds{plan.limits[Constraint::kElapsed] / result.scenario.band.high}));
  }
  return out;
}

std::string missed_verdict(const Plan& plan) {
  std::string out = "No plan meets the limits.";
  for (const auto& [limit, trial] : plan.relaxations) {
    const double ratio = trial.figures[limit] / plan.limits[limit];
    out += fmt::format(" {} {} from {} to {}{}, for {}.",
                       &trial == &plan.relaxations.front().trial ? "Raise" : "Or raise",
                       limit_key(limit), constraint_text(limit, plan.limits[limit], plan.costs),
                       text_of(trial, limit, plan),
                       std::isfinite(ratio) ? fmt::format(" ({})", figure::gain(ratio)) : "",
                       design_text(trial, plan));
  }
  if (!plan.relaxations.empty()) return out;
  if (plan.nearest && plan.nearest->works()) {
    return out + fmt::format(" Raising any one is not enough. The nearest is {}, which {}.",
                             design_text(*plan.nearest, plan),
                             excesses(plan.nearest->figures, plan));
  }
  return plan.rejected.empty() ? out
                               : out + fmt::format(" No candidate can run the job here: {}.",
                                                   plan.rejected.front().reason);
}

}  // namespace

std::string design_text(const Trial& trial, const Plan& plan) {
  const Design& design = trial.design;
  return fmt::format(
      "{} of {}{}{}{}",
      figure::counted(trial.scenario ? trial.scenario->cluster.nodes : design.nodes, "node"),
      plan.names[design.offering],
      design.taper > 0 ? fmt::format(", tapered {}:1", design.taper) : "",
      design.cap_watts > 0 ? fmt::format(", capped at {} W", design.cap_watts) : "",
      plan.serving && trial.scenario ? ", " + layout_text(trial.scenario->job) : "");
}

std::string plan_verdict(const Plan& plan) {
  return plan.results.empty() ? missed_verdict(plan) : found_verdict(plan);
}

}  // namespace rackcast
