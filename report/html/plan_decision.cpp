// What a plan comes to, and why its other designs lost.
#include <fmt/format.h>

#include <set>

#include "report/html/job_decision.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostAlternatives = 12;

std::string design_name(const Field& design) {
  const double taper = design["oversubscription"].number();
  const bool capped = design["design"].text().find(", capped at") != std::string::npos;
  // An offer has a name of its own, and a node of the catalog only an id.
  const std::string candidate = design["candidate"].text();
  const bool is_id =
      candidate.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  return listed(
      {!design["node"] ? candidate
                       : (is_id ? "" : candidate + ": ") + servers_text(design["nodes"].number(),
                                                                        design["gpus"].number(),
                                                                        design["node"].text()),
       taper > 1 ? fmt::format("a network thinned {:g} to 1", taper) : "",
       capped ? fmt::format("GPUs held to {:.0f} W", design["power_limit_w"].number()) : ""});
}

std::string broken_limits(const Field& design, const Field& plan) {
  struct PlanLimit {
    const char* key;
    const char* limit;
    const char* name;
  };
  std::vector<std::string> clauses;
  for (const auto& [key, limit, name] :
       {PlanLimit{"days", "deadline_days", "the time allowed"},
        {"capex", "budget", "the budget"},
        {"facility_provisioned_w", "facility_w", "the site's power"},
        {"racks", "racks", "the hall's racks"},
        {"least_rack_w", "rack_w", "a rack's power"}}) {
    const Field most = plan["limits"][limit];
    const double ratio = most.number() > 0 ? design[key].number() / most.number() : 0;
    if (ratio <= 1) continue;
    clauses.push_back(ratio >= 3
                          ? fmt::format("takes {} times {}", figure::plain(ratio), name)
                          : fmt::format("takes {} more than {}", figure::percent(ratio - 1), name));
  }
  return clauses.empty() ? "does not fit the hall or the budget" : listed(clauses, "; ");
}

std::string why_design_lost(const Field& design, const Field& best, const Field& plan) {
  const Wording trade = plan.view().wording();
  const auto over_best = [&](std::string_view key) {
    return design[key].number() / best[key].number();
  };
  if (design[trade.time.design_key].number() <= 0) return "cannot run this work";
  if (!design["meets_limits"].flag()) return broken_limits(design, plan);
  if (design["design"].text() == best["design"].text()) return "the plan";
  const double time = over_best(trade.time.design_key);
  const std::string cost =
      best[trade.cost.design_key].number() > 0 ? dearer_by(over_best(trade.cost.design_key)) : "";
  return listed({listed({cost, std::abs(time - 1) < 0.005
                                   ? ""
                                   : fmt::format("takes {} {}", figure::percent(std::abs(time - 1)),
                                                 time > 1 ? "longer" : "less time")},
                        ", and "),
                 plan["minimize"].text() == "energy" && best["energy_kwh"].number() > 0
                     ? "its energy is " + figure::gain(over_best("energy_kwh"))
                     : "",
                 design["ties"].flag() ? "a tie, within the error" : ""},
                "; ");
}

// The plan first, and then each other that is listed, once.
Alternatives design_rows(const Field& plan) {
  const Field best = plan["plan"];
  std::vector<Field> designs = best ? std::vector{best} : plan["relax"].items();
  for (const char* list : {"rejected", "frontier"}) {
    for (const Field& design : plan[list].items()) designs.push_back(design);
  }
  const auto priced = [&](const Field& amount) {
    return amount.number() > 0 ? money(plan["currency"].text(), amount.number()) : "";
  };
  Alternatives table;
  std::set<std::string> seen;
  for (const Field& design : designs) {
    if (table.rows.size() == kMostAlternatives || !seen.insert(design_name(design)).second)
      continue;
    table.rows.push_back({{"Choice", design_name(design)},
                          {"To buy", priced(design["capex"])},
                          {"Cost of the job", priced(design["per_run"])},
                          {"Time", design["days"].number() > 0 ? days(design["days"]) : ""},
                          {"Why", capitalised(why_design_lost(design, best, plan))}});
  }
  return table;
}

std::string way_out(const Field& design, const Field& plan) {
  const std::string key = design["key"].text();
  const double factor = design["factor"].number();
  const auto raise = [&](const char* what, const char* limit, auto say) {
    const double now = plan["limits"][limit].number();
    return fmt::format("Raising {} from {} to {} would allow {}.", what, say(now),
                       factor > 0 ? say(now * factor) : "more", design_name(design));
  };
  const auto watts = [](double power) { return figure::of(Watts{power}); };
  if (key == "plan.deadline")
    return raise("the time allowed", "deadline_days",
                 [](double time) { return figure::of(time * kDay); });
  if (key == "plan.budget")
    return raise("the budget", "budget",
                 [&](double sum) { return money(plan["currency"].text(), sum); });
  if (key == "facility.power") return raise("the site's power", "facility_w", watts);
  if (key == "facility.it_power") return raise("the hall's leased power", "it_w", watts);
  if (key == "facility.rack_power") return raise("a rack's power", "rack_w", watts);
  if (key == "facility.racks") return raise("the hall's racks", "racks", figure::whole);
  return fmt::format("More racks in the fullest zone would allow {}.", design_name(design));
}

}  // namespace

Decision plan_decision(const Field& plan) {
  const Field best = plan["results"].first();
  Decision decision{title_or(best ? best : plan["nearest"], "A plan"), {}};
  for (const Field& run : plan["results"].items())
    decision.options.push_back({run["design"].text(), run});
  decision.alternatives = {design_rows(plan)};
  decision.on_alternatives = fmt::format(
      "{} were weighed. These are each other kind of server at its best, and the nearest sizes.",
      words::counted(plan["tried"], "design"));
  if (!best) {
    decision.stands = false;
    decision.headline = "Order nothing yet: no design meets the limits.";
    for (const Field& design : plan["relax"].items())
      decision.grounds.push_back(way_out(design, plan));
    if (decision.grounds.empty()) decision.grounds = {"Raising any one limit is not enough."};
    if (const Field nearest = plan["nearest"]) decision.options = {{servers_of(nearest), nearest}};
    return decision;
  }
  const std::string goal = plan["minimize"].text();
  decision.headline = capitalised(order_of(best)) + ".";
  decision.grounds = {
      fmt::format("Within the limits, it {}.", goal == "cost"   ? "does the work for the least"
                                               : goal == "time" ? "is the fastest"
                                                                : "uses the least energy"),
      whole_cost(best), plainly(best).outcome, against_other_tenure(best)};
  decision.doubts = {doubt_of_use(best)};
  std::vector<std::string> tied;
  for (const Field& design : plan["rejected"].items()) {
    if (design["ties"].flag() && design["candidate"].text() != best["candidate"].text())
      tied.push_back(design_name(design));
  }
  if (!tied.empty()) {
    decision.doubts.push_back(
        fmt::format("Within the error it ties with {}: get quotes for each.", listed(tied, "; ")));
  }
  const Field deadline = plan["limits.deadline_days"];
  const double everyday = best["training.days"].number() * best["step.production_time_s"].number() /
                          best["step.time_s"].number();
  if (deadline && everyday > deadline.number()) {
    decision.doubts.push_back(
        fmt::format("It meets the deadline of {} only if tuned as for a benchmark. In everyday use "
                    "it takes {}, and is late.",
                    days(deadline), figure::of(everyday * kDay)));
  } else if (deadline && best["training.days_high"].number() > deadline.number()) {
    decision.doubts.push_back(
        fmt::format("At the slow end of its range it misses the deadline of {}.", days(deadline)));
  }
  return decision;
}

}  // namespace rackcast::html
