// What to buy for one job: as it was described, among offers, or by a plan.
#include <fmt/format.h>

#include <map>
#include <set>

#include "report/html/decision.h"
#include "report/html/study_sections.h"

namespace rackcast::html {
namespace {

// Estimated: a list rent and a list price are not known better than this against each other.
constexpr double kAboutEven = 1.1;
constexpr std::size_t kMostAlternatives = 12;

std::string servers_of(const Field& run) {
  const double nodes = run["scenario.cluster.nodes"].number();
  return servers_text(nodes, nodes * run["scenario.node.gpus"].number(),
                      run["scenario.node.name"].text());
}

// A job is charged only its share of the years, as if other work took the rest.
std::string doubt_of_use(const Field& run) {
  const double share = run["training.days"].number() * (kDay / kYear) / run["cost.years"].number();
  if (share <= 0 || share > 0.5 || run["cost.capex"].number() <= 0) return "";
  const Field rent = run["cost.renting.per_run"];
  return fmt::format(
      "The job takes {} of those {}, so its cost holds only if other work fills the rest.{}",
      figure::percent(share), span_of_years(run["cost.years"].number()),
      rent ? fmt::format(" If there is none, rent: the job alone would cost about {}.",
                         money(run, rent))
           : "");
}

std::string order_of(const Field& run) {
  if (!is_rented(run))
    return fmt::format("buy {} for {}", servers_of(run), money(run, run["cost.capex"]));
  return fmt::format("rent {} for {} a year", servers_of(run),
                     money(run, run["cost.opex_per_year"]));
}

void cannot_work(Decision& decision, const std::string& headline, const std::string& whose) {
  decision.stands = false;
  decision.headline = headline;
  std::vector<std::string> obstacles = plain_issues(decision.chosen(), true);
  if (obstacles.empty()) obstacles.push_back(plain_obstacle(decision.chosen()));
  decision.grounds.push_back(fmt::format("With {}, {}.", whose, listed(obstacles, "; and ")));
}

// The other way to get the same GPUs, over this way. Zero if there is no price for it.
double other_tenure_ratio(const Field& run) {
  const double own = run["cost.per_gpu_hour"].number();
  const Field other = run[is_rented(run) ? "cost.buying" : "cost.renting"];
  return own > 0 ? other["per_gpu_hour"].number() / own : 0;
}

std::string against_other_tenure(const Field& run) {
  const double ratio = other_tenure_ratio(run);
  if (ratio <= 0) return "";
  const Field even = run["cost.break_even_utilization"];
  return fmt::format(
      "{} the same GPUs {}{}.", is_rented(run) ? "Buying" : "Renting", dearer_by(ratio),
      even.number() > 0 && even.number() <= 1
          ? fmt::format("; buying pays if they are busy over {} of the time, and {} is assumed",
                        percent(even), percent(run["scenario.cost.utilization"]))
          : "");
}

Record option_cells(const std::string& name, const Field& run, const std::string& verdict) {
  if (!works(run)) return {{"Choice", name}, {"Why", capitalised(plain_obstacle(run))}};
  const PlainWords plain = plainly(run);
  return {{"Choice", name},
          {"To buy", is_rented(run) ? "rented" : money(run, run["cost.capex"])},
          {"To run, a year", money(run, run["cost.opex_per_year"])},
          {"Cost of " + plain.work, money(run, plain.cost)},
          {"Time", plain.time},
          {"Why", capitalised(verdict)}};
}

double work_per_dollar(const Field& run) {
  for (const auto& [key, value] : run["efficiency"].members()) {
    if (key.ends_with("_per_dollar") && value) return value.number();
  }
  return 0;
}

Alternatives offer_rows(const JobOffers& job, bool several_jobs) {
  Alternatives table{several_jobs ? job.name : "", {}};
  const double best = work_per_dollar(job.offers.front().run);
  for (const auto& [name, run] : job.offers) {
    const double own = work_per_dollar(run);
    const std::vector<std::string> cautions = plain_issues(run, false);
    const bool over = std::count(cautions.begin(), cautions.end(), plain_issue("over_budget")) > 0;
    table.rows.push_back(option_cells(name, run,
                                      listed({table.rows.empty()    ? "does the most for the money"
                                              : own > 0 && best > 0 ? dearer_by(best / own)
                                                                    : "costs more",
                                              over ? plain_issue("over_budget") : ""},
                                             "; ")));
  }
  return table;
}

// One job's contest between its first two offers.
void weigh_margin(const Field& job, const JobOffers& offers, bool several_jobs,
                  Decision& decision) {
  if (!job["runner_up"]) return;
  const auto& [name, run] = offers.offers.at(1);
  const double ratio = job["cost_ratio"].number();
  decision.rival = {
      {name, run}, ratio, {job["cost_ratio_low"].number(), job["cost_ratio_high"].number()}};
  const Field even = job[is_rented(run) ? "break_even_gpu_hour" : "break_even_capex"];
  decision.grounds.push_back(
      fmt::format("The next best{}, {}, {}; it would {}.", several_jobs ? " at " + offers.name : "",
                  name, dearer_by(ratio),
                  even ? fmt::format("win at a price below {}{}", money(run, even),
                                     is_rented(run) ? " a GPU-hour" : "")
                       : "lose even if it were free"));
  decision.doubts.push_back(
      job["too_close_to_call"].flag()
          ? fmt::format("The choice is too close to call: the error in the speeds could put {} "
                        "ahead. Have both vendors run your work, or choose on price and service.",
                        name)
          : fmt::format("The choice holds across the likely error in the speeds: {} stays at "
                        "least {} dearer.",
                        name, figure::percent(job["cost_ratio_low"].number() - 1)));
}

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

std::string way_out(const Field& design) {
  static const std::map<std::string, std::string> kLimits{
      {"plan.deadline", "the time allowed"},     {"plan.budget", "the budget"},
      {"facility.power", "the site's power"},    {"facility.racks", "the hall's racks"},
      {"facility.rack_power", "a rack's power"}, {"facility.it_power", "the hall's leased power"},
      {"zone.racks", "the fullest zone's racks"}};
  const auto limit = kLimits.find(design["key"].text());
  if (limit == kLimits.end()) return "";
  return fmt::format("Raising {}{} would allow {}.", limit->second,
                     !design["factor"] ? ""
                     : design["factor"].number() >= 3
                         ? fmt::format(" to {} times as much", words::plain(design["factor"]))
                         : " by " + figure::percent(design["factor"].number() - 1),
                     design_name(design));
}

}  // namespace

Decision run_decision(const Field& run) {
  Decision decision{title_or(run, "A job on " + hardware_of(run)), {{servers_of(run), run}}};
  if (!works(run)) {
    cannot_work(decision, "Do not order this: it cannot do the work.", servers_of(run));
    return decision;
  }
  const bool rented = is_rented(run);
  const double ratio = other_tenure_ratio(run);
  decision.headline =
      ratio > 0 && ratio < 1 / kAboutEven
          ? fmt::format("Get a quote to {} before you {}.", rented ? "buy" : "rent", order_of(run))
          : fmt::format("It does the work: {}.", order_of(run));
  decision.grounds = {whole_cost(run), plainly(run).outcome, against_other_tenure(run)};
  decision.doubts = {doubt_of_use(run)};
  decision.on_alternatives =
      "One design was costed. Setting several quotes side by side, or having Rackcast plan the "
      "size, may find a cheaper one.";
  if (ratio <= 0) return decision;
  if (ratio < kAboutEven && ratio > 1 / kAboutEven)
    decision.doubts.emplace_back("Buying and renting are too close to call on these prices.");
  const PlainWords plain = plainly(run);
  decision.alternatives = {{"",
                            {option_cells(rented ? "Rent it" : "Buy it", run, "as described"),
                             {{"Choice", rented ? "Buy the same GPUs" : "Rent the same GPUs"},
                              {"Cost of " + plain.work, money(run, plain.cost * ratio)},
                              {"Time", plain.time},
                              {"Why", capitalised(dearer_by(ratio))}}}}};
  return decision;
}

Decision search_decision(const Field& search) { return run_decision(search["results"].first()); }

Decision compare_decision(const Field& comparison) {
  const std::vector<JobOffers> jobs = jobs_of(comparison);
  const std::vector<Field> contests = comparison["jobs"].items();
  const bool several = jobs.size() > 1;
  // Of several jobs, the closest contest is the one that could change the choice.
  const auto lead = [&](std::size_t job) {
    return std::tuple(!contests[job]["winner"], !contests[job]["runner_up"],
                      contests[job]["cost_ratio"].number());
  };
  std::size_t shown = 0;
  std::set<std::string> winners;
  std::vector<std::string> each;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (lead(job) < lead(shown)) shown = job;
    const std::string winner = contests[job]["winner"].text();
    winners.insert(winner);
    each.push_back(fmt::format("{} at {}", winner.empty() ? "none" : winner, jobs[job].name));
  }
  Decision decision{"Offers compared" + (several ? "" : phrase(": {}", jobs[0].name)),
                    jobs[shown].offers};
  for (const JobOffers& job : jobs) decision.alternatives.push_back(offer_rows(job, several));
  const auto& [name, run] = decision.options.front();
  if (!works(run)) {
    cannot_work(decision, "Order none of these: no offer can do the work.", name);
    return decision;
  }
  decision.headline =
      winners.size() > 1
          ? fmt::format("No offer is best at every job: {}.", listed(each, "; "))
          : fmt::format("{} {}{}: {}.",
                        contests[shown]["too_close_to_call"].flag() ? "Lean to" : "Choose", name,
                        several ? ", which is best at every job" : "", order_of(run));
  if (winners.size() > 1)
    decision.grounds.push_back(fmt::format("With {}, you {}.", name, order_of(run)));
  decision.grounds.insert(decision.grounds.end(), {whole_cost(run), plainly(run).outcome});
  weigh_margin(contests[shown], jobs[shown], several, decision);
  decision.doubts.push_back(doubt_of_use(run));
  for (const Field& issue : comparison["issues"].items()) {
    if (issue["code"].text() != "different_jobs") continue;
    decision.doubts.push_back(capitalised(plain_issue("different_jobs")) + ".");
    break;
  }
  decision.on_alternatives =
      "They are ranked by the cost of the same work, so a dearer cluster that does more may win.";
  return decision;
}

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
    for (const Field& design : plan["relax"].items()) decision.grounds.push_back(way_out(design));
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
  if (const Field deadline = plan["limits.deadline_days"];
      deadline && best["training.days_high"].number() > deadline.number()) {
    decision.doubts.push_back(
        fmt::format("At the slow end of its range it misses the deadline of {}.", days(deadline)));
  }
  return decision;
}

}  // namespace rackcast::html
