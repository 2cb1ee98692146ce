// What to buy, keep and rent for a shared cluster.
#include <fmt/format.h>

#include <set>

#include "report/fleet_words.h"
#include "report/html/decision.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostSizesListed = 12;
constexpr double kLittleUse = 0.4;
constexpr double kWithinRunningCosts = 1.03;  // as in the comparison's own verdict

// "keep 64 GPUs in 8 servers (DGX A100), and buy 16 GPUs in 2 servers (HGX H200) for $935k"
std::string pools_order(const Field& fleet) {
  std::vector<std::string> parts;
  for (const Field& pool : fleet["pools"].items()) {
    const std::string tenure = pool["tenure"].text();
    if (pool["nodes"].number() == 0 || (tenure == "on-demand" && pool["gpu_hours"].number() == 0))
      continue;
    const std::string servers =
        servers_text(pool["nodes"].number(), pool["gpus"].number(), pool["node"].text());
    const std::string yearly = money(fleet, pool["cost_per_year"]);
    parts.push_back(
        tenure == "owned"    ? "keep " + servers
        : tenure == "bought" ? fmt::format("buy {} for {}", servers, money(fleet, pool["capex"]))
        : tenure == "committed"
            ? commitment(fleet, servers, pool["term_s"].number(), pool["cost_per_year"].number())
            : fmt::format("rent up to {} by the hour, for about {} a year", servers, yearly));
  }
  return parts.empty() ? "buy nothing" : listed(parts, ", and ");
}

// Of the pools for which buying pays, or of those for which it does not.
std::string against_renting(const Field& fleet, bool pays) {
  std::vector<std::string> sentences;
  for (const Field& pool : fleet["pools"].items()) {
    const Field even = pool["break_even_utilization"];
    if (pool["nodes"].number() == 0 || even.number() <= 0 ||
        (even.number() <= pool["utilization"].number()) != pays)
      continue;
    sentences.push_back(fmt::format(
        "{} ({}) beats renting by the hour {}, and they will be {} busy.",
        pays ? "Buying" : "At list rents, renting looks cheaper, so get a quote for it: buying",
        pool["node"].text(),
        even.number() > 1 ? "at no level of use"
                          : fmt::format("only if they are over {} busy", percent(even)),
        percent(pool["utilization"])));
  }
  return listed(sentences, " ");
}

// `lead` starts the headline, before the order.
void describe_first(Decision& decision, const std::string& lead) {
  const Field fleet = decision.chosen();
  decision.stands = fleet["meets_limits"].flag();
  decision.headline = decision.stands ? capitalised(lead + pools_order(fleet)) + "."
                      : decision.options.size() > 1
                          ? "Order none of these yet: no offer meets the limits."
                          : "Do not order this yet: it does not meet the limits.";
  if (!decision.stands) {
    decision.grounds.push_back(
        fmt::format("If you {}, {}.", pools_order(fleet), plain_obstacle(fleet)));
  }
  if (fleet["cost.over_budget"].flag()) {
    decision.grounds.push_back(fmt::format("It commits {}, against a budget of {}.",
                                           money(fleet, fleet["cost.outlay"]),
                                           money(fleet, fleet["cost.budget"])));
  }
  decision.grounds.insert(decision.grounds.end(), {whole_cost(fleet), plainly(fleet).outcome});
  const std::string renting = against_renting(fleet, false);
  const bool idle = fleet["queue.utilization"].number() < kLittleUse &&
                    fleet["cost.outlay"].number() > 0 && fleet["queue.gpus"].number() > 0 &&
                    !is_rented(fleet);
  decision.doubts = {renting.empty() && idle ? "It stands idle most of the time, so a smaller one, "
                                               "or renting by the hour, may cost far less."
                                             : renting};
}

std::string sizes_name(const Field& option, const Field& fleet) {
  const std::vector<Field> pools = fleet["pools"].items();
  std::vector<std::string> parts;
  for (std::size_t i = 0; const Field& nodes : option["nodes"].items()) {
    const Field& pool = pools.at(i++);
    const std::string tenure = pool["tenure"].text();
    if (nodes.number() == 0 || tenure == "owned") continue;
    parts.push_back(fmt::format("{} {} of the {}",
                                tenure == "bought"      ? "buy"
                                : tenure == "committed" ? "rent"
                                                        : "rent up to",
                                whole(nodes), pool["node"].text()));
  }
  const std::string order = parts.empty() ? "Buy nothing" : capitalised(listed(parts));
  return option["rented_share"].number() > 0 ? fmt::format("{}; {} of the daily peak rented", order,
                                                           percent(option["rented_share"]))
                                             : order;
}

Alternatives size_rows(const Field& study, const Field& fleet) {
  std::vector<Field> options;
  std::set<std::string> seen;
  for (const char* list : {"rejected", "frontier"}) {
    for (const Field& option : study[list].items()) {
      if (seen.insert(option["design"].text()).second) options.push_back(option);
    }
  }
  const double cost = fleet["cost.npv"].number();
  const auto is_plan = [&](const Field& option) {
    return option["design"].text() == fleet["design"].text();
  };
  std::stable_partition(options.begin(), options.end(), is_plan);
  options.resize(std::min(options.size(), kMostSizesListed));
  std::stable_sort(options.begin(), options.end(), [](const Field& a, const Field& b) {
    return a["npv"].number() < b["npv"].number();
  });
  Alternatives table;
  for (const Field& option : options) {
    const double more = option["npv"].number() - cost;
    table.rows.push_back(
        {{"Choice", sizes_name(option, fleet)},
         {"Present cost", money(fleet, option["npv"])},
         {"Nine jobs in ten start within", plain_wait(option["wait_p90_s"])},
         {"Busy", percent(option["utilization"])},
         {"Why", capitalised(option["code"]    ? plain_issue(option["code"].text())
                             : is_plan(option) ? "the plan"
                             : more > 0        ? fmt::format("costs {} more", money(fleet, more))
                                               : "costs the same")}});
  }
  return table;
}

// Offers' costs compare only in one currency.
std::optional<double> yearly_ratio(const Field& fleet, const Field& best) {
  const double least = best["cost.per_year"].number();
  if (least <= 0 || currency_of(fleet) != currency_of(best)) return std::nullopt;
  return fleet["cost.per_year"].number() / least;
}

Alternatives fleet_offer_rows(const NamedRuns& offers) {
  Alternatives table;
  for (const auto& [name, fleet] : offers) {
    const std::optional<double> ratio = yearly_ratio(fleet, offers.front().run);
    table.rows.push_back(
        {{"Choice", name},
         {"To buy", is_rented(fleet) ? "rented" : money(fleet, fleet["cost.capex"])},
         {"To run, a year", money(fleet, fleet["cost.opex_per_year"])},
         {"Present cost", money(fleet, fleet["cost.npv"])},
         {"Nine jobs in ten start within", plainly(fleet).time},
         {"Why", capitalised(!fleet["meets_limits"].flag() ? plain_obstacle(fleet)
                             : table.rows.empty()          ? "does the work for the least"
                             : ratio                       ? dearer_by(*ratio)
                                                           : "costs more")}});
  }
  return table;
}

void weigh_runner_up(Decision& decision) {
  const Field best = decision.chosen();
  const auto& [name, next] = decision.options.at(1);
  const std::optional<double> ratio = yearly_ratio(next, best);
  if (!next["meets_limits"].flag() || !ratio) return;
  decision.rival = {{name, next}, *ratio};
  decision.grounds.push_back(fmt::format("The next best, {}, {}.", name, dearer_by(*ratio)));
  if (*ratio > kWithinRunningCosts) return;
  decision.headline =
      fmt::format("Lean to {}: {}.", decision.options.front().name, pools_order(best));
  decision.doubts.push_back(
      fmt::format("The choice is too close to call: the error in the running costs "
                  "could put {} ahead.",
                  name));
}

}  // namespace

Decision fleet_decision(const Field& fleet) {
  Decision decision{fleet["name"].text(), {{fleet["design"].text(), fleet}}};
  describe_first(decision, "it does the work: ");
  decision.on_alternatives =
      listed({against_renting(fleet, true),
              "One design was costed. Having Rackcast plan the sizes may find a cheaper one."},
             " ");
  return decision;
}

Decision fleets_decision(const Field& study) {
  Decision decision{study["name"].text(), {}};
  for (const Field& fleet : study["results"].items())
    decision.options.push_back({fleet[fleet["offer"] ? "offer" : "design"].text(), fleet});
  if (const Field nearest = study["nearest"])
    decision.options = {{nearest["design"].text(), nearest}};
  if (decision.options.size() > 1) {
    describe_first(decision, fmt::format("choose {}: ", decision.options.front().name));
    if (decision.stands) weigh_runner_up(decision);
    decision.alternatives = {fleet_offer_rows(decision.options)};
    decision.on_alternatives = "Those that meet the limits are ranked by their cost for a year.";
    return decision;
  }
  describe_first(decision, "");
  if (decision.stands) {
    decision.grounds.insert(decision.grounds.begin(),
                            "Of the kinds of server that were considered, it is the cheapest mix "
                            "that meets the limits.");
  } else {
    decision.headline = "Order nothing yet: no design meets the limits.";
  }
  decision.alternatives = {size_rows(study, decision.chosen())};
  decision.on_alternatives =
      listed({fmt::format("{} were simulated.", words::counted(study["tried"], "design")),
              against_renting(decision.chosen(), true)},
             " ");
  return decision;
}

}  // namespace rackcast::html
