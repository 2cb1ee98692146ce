// Whether to buy or to rent one cluster, as it was described.
#include "report/html/job_decision.h"

#include <fmt/format.h>

namespace rackcast::html {
namespace {

// Estimated: a list rent and a list price are not known better than this against each other.
constexpr double kAboutEven = 1.1;

}  // namespace

std::string servers_of(const Field& run) {
  const double nodes = run["scenario.cluster.nodes"].number();
  return servers_text(nodes, nodes * run["scenario.node.gpus"].number(),
                      run["scenario.node.name"].text());
}

std::string order_of(const Field& run) {
  if (!is_rented(run))
    return fmt::format("buy {} for {}", servers_of(run), money(run, run["cost.capex"]));
  if (const double term = run["cost.term_s"].number(); term > 0)
    return commitment(run, servers_of(run), term, run["cost.opex_per_year"].number());
  return fmt::format("rent {} on demand, at {} a GPU-hour", servers_of(run),
                     money(run, run["scenario.cost.gpu_hour"]));
}

double other_tenure_ratio(const Field& run) {
  const double own = run["cost.per_gpu_hour"].number();
  const Field other = run[is_rented(run) ? "cost.buying" : "cost.renting"];
  return own > 0 ? other["per_gpu_hour"].number() / own : 0;
}

std::string against_other_tenure(const Field& run) {
  const double ratio = other_tenure_ratio(run);
  if (ratio <= 0) return "";
  const Field even = run["cost.break_even_utilization"];
  const double term = is_rented(run) ? 0 : run["cost.term_s"].number() / kYear.value;
  return fmt::format(
      "{} the same GPUs{} {}{}.", is_rented(run) ? "Buying" : "Renting",
      term > 0 ? ", on a commitment of " + span_of_years(term) + "," : "", dearer_by(ratio),
      even.number() > 0 && even.number() <= 1
          ? fmt::format("; buying pays if they are busy over {} of the time, and {} is assumed",
                        percent(even), percent(run["scenario.cost.utilization"]))
          : "");
}

std::string doubt_of_use(const Field& run) {
  const double share = run["training.days"].number() * (kDay / kYear) / run["cost.years"].number();
  if (share <= 0 || share > 0.5 || run["cost.capex"].number() <= 0) return "";
  const Field rent = run["cost.renting.per_run"];
  return fmt::format(
      "The job takes {} of those {}, so its cost holds only if other work fills the rest. If there "
      "is none, ask what renting by the hour costs{}.",
      figure::percent(share), span_of_years(run["cost.years"].number()),
      run["cost.term_s"].number() > 0 ? "" : phrase(": at list rents, about {}", money(run, rent)));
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

void cannot_work(Decision& decision, const std::string& headline, const std::string& whose) {
  decision.stands = false;
  decision.headline = headline;
  std::vector<std::string> obstacles = plain_issues(decision.chosen(), true);
  if (obstacles.empty()) obstacles.push_back(plain_obstacle(decision.chosen()));
  decision.grounds.push_back(fmt::format("With {}, {}.", whose, listed(obstacles, "; and ")));
}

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

}  // namespace rackcast::html
