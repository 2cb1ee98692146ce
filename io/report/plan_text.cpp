#include <fmt/format.h>

#include "io/report/studies.h"

namespace rackcast {
namespace {

using fmt::format;

// A difference of less than this is far inside the error of a prediction.
constexpr double kAsGood = 1.03;

std::string text_of(const Trial& trial, Gauge gauge, const Plan& plan) {
  return gauge_text(gauge, trial.figures[gauge], plan.costs);
}

std::string found_verdict(const Plan& plan) {
  const Trial& best = plan.chosen.front();
  const Result& result = plan.results.front();
  const bool rented = result.scenario.costs.gpu_hour.has_value();
  if (plan.serving) {
    return format("The plan is {}, on {} of {}: {} a million tokens{}, and {} between tokens.",
                  design_text(best, plan), figure::whole(busy_gpus(result.scenario)),
                  figure::counted(result.scenario.cluster.installed_gpus(), "GPU"),
                  text_of(best, Gauge::kCost, plan),
                  rented ? "" : format(", {} to buy", text_of(best, Gauge::kCapital, plan)),
                  text_of(best, Gauge::kElapsed, plan));
  }
  std::string out = format(
      "The {} plan is {} ({}): {}, {} for the run{}, {} and {} to provision.",
      plan.least == Gauge::kCost      ? "cheapest"
      : plan.least == Gauge::kElapsed ? "fastest"
                                      : "leanest",
      design_text(best, plan), figure::counted(result.scenario.cluster.installed_gpus(), "GPU"),
      text_of(best, Gauge::kElapsed, plan), text_of(best, Gauge::kCost, plan),
      rented ? "" : format(", {} to buy", text_of(best, Gauge::kCapital, plan)),
      text_of(best, Gauge::kRacks, plan), text_of(best, Gauge::kSitePower, plan));
  const Trial* bargain = &best;
  for (const Trial& other : plan.chosen) {
    if (other.figures[plan.least] < best.figures[plan.least] * kAsGood &&
        other.figures[Gauge::kCost] < bargain->figures[Gauge::kCost] / kAsGood)
      bargain = &other;
  }
  if (bargain != &best) {
    out += format(" Within {} of it, {} costs {} less.",
                  figure::percent(bargain->figures[plan.least] / best.figures[plan.least] - 1),
                  design_text(*bargain, plan),
                  figure::percent(1 - bargain->figures[Gauge::kCost] / best.figures[Gauge::kCost]));
  }
  const double slow = best.figures[Gauge::kElapsed] * result.scenario.band.high;
  if (slow > plan.limits[Gauge::kElapsed]) {
    out += format(
        " At the slow end of its 80% band it takes {}, and misses the deadline; to be safe, plan "
        "for {}.",
        figure::of(Seconds{slow}),
        figure::of(Seconds{plan.limits[Gauge::kElapsed] / result.scenario.band.high}));
  }
  return out;
}

std::string missed_verdict(const Plan& plan) {
  std::string out = "No plan meets the limits.";
  for (const auto& [limit, trial] : plan.relaxations) {
    const double ratio = trial.figures[limit] / plan.limits[limit];
    out += format(
        " {} {} from {} to {}{}, for {}.",
        &trial == &plan.relaxations.front().trial ? "Raise" : "Or raise", limit_key(limit),
        gauge_text(limit, plan.limits[limit], plan.costs), text_of(trial, limit, plan),
        std::isfinite(ratio) ? format(" ({})", figure::gain(ratio)) : "", design_text(trial, plan));
  }
  if (!plan.relaxations.empty()) return out;
  if (plan.nearest && plan.nearest->works()) {
    return out + format(" Raising any one is not enough. The nearest is {}, which {}.",
                        design_text(*plan.nearest, plan), excesses(plan.nearest->figures, plan));
  }
  return plan.rejected.empty() ? out
                               : out + format(" No candidate can run the job here: {}.",
                                              plan.rejected.front().reason);
}

std::string frontier_text(const Plan& plan) {
  std::vector<Record> records;
  for (const Trial& trial : plan.frontier) {
    const bool best = !plan.chosen.empty() && trial.design == plan.chosen.front().design;
    records.push_back(
        {{"Cluster", design_text(trial, plan)},
         {plan.serving ? "Between tokens" : "Time", text_of(trial, Gauge::kElapsed, plan)},
         {plan.serving ? "A million tokens" : "Run cost", text_of(trial, Gauge::kCost, plan)},
         {"Capital", trial.scenario && trial.scenario->costs.gpu_hour
                         ? "rented"
                         : text_of(trial, Gauge::kCapital, plan)},
         {"Energy", text_of(trial, Gauge::kEnergy, plan)},
         {"Site", text_of(trial, Gauge::kSitePower, plan)},
         {"", best                       ? "the plan"
              : trial.meets(plan.limits) ? ""
                                         : "late"}});
  }
  return records.empty() ? ""
                         : format("\nCost against time, of {} clusters tried\n", plan.tried) +
                               table_of(records);
}

}  // namespace

std::string design_text(const Trial& trial, const Plan& plan) {
  const Design& design = trial.design;
  return format(
      "{} of {}{}{}{}",
      figure::counted(trial.scenario ? trial.scenario->cluster.nodes : design.nodes, "node"),
      plan.names[design.offering], design.taper > 0 ? format(", tapered {}:1", design.taper) : "",
      design.cap_watts > 0 ? format(", capped at {} W", design.cap_watts) : "",
      plan.serving && trial.scenario ? ", " + layout_text(trial.scenario->job) : "");
}

std::string plan_verdict(const Plan& plan) {
  return plan.results.empty() ? missed_verdict(plan) : found_verdict(plan);
}

std::string plan_text(const Plan& plan) {
  std::string out = figure::paragraph(plan_verdict(plan)) + frontier_text(plan);
  figure::Rows losers;
  for (const auto& [trial, reason] : plan.rejected)
    losers.push_back({design_text(trial, plan), reason});
  if (!losers.empty())
    out += format("\nWhy {} lost\n", plan.results.empty() ? "each" : "the others") +
           figure::columns(losers, "ll");
  if (!plan.results.empty()) return out + "\n" + run_summary(plan.results.front());
  return plan.nearest_result ? out + "\nThe nearest:\n" + run_summary(*plan.nearest_result) : out;
}

std::string plan_csv(const Plan& plan) {
  std::vector<Record> records;
  const auto start = [&](const Trial& trial, const char* status) -> Record& {
    Record& record = records.emplace_back(
        Record{{"candidate", plan.names[trial.design.offering]}, {"status", status}});
    if (trial.scenario) {
      append(record,
             {{"oversubscription", csv_number(trial.scenario->cluster.fabric.taper(0))},
              {"power_limit_w", csv_number(trial.scenario->cluster.gpu.power_limit.value)}});
    }
    return record;
  };
  for (std::size_t i = 0; i < plan.results.size(); ++i)
    append(start(plan.chosen[i], i == 0 ? "best" : "meets the limits"),
           csv_record(plan.results[i]));
  for (const auto& [trial, reason] : plan.rejected) {
    if (trial.meets(plan.limits)) continue;
    append(
        start(trial, "rejected"),
        {{"nodes", csv_number(trial.scenario ? trial.scenario->cluster.nodes : trial.design.nodes)},
         {"reason", reason}});
  }
  return csv_of(records);
}

}  // namespace rackcast
