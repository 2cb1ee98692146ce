// The page for a finance lead: the decision and its money on one sheet, and then what lost.
#include <fmt/format.h>

#include <map>

#include "report/fleet_words.h"
#include "report/html/reader_pages.h"

namespace rackcast::html {
namespace {

// More than these would not fit across a page, so the later ones share a column.
constexpr std::size_t kMostYearColumns = 7;
constexpr double kNotableGain = 1.05;

std::vector<Tile> money_tiles(const Field& result) {
  const Field cost = result["cost"];
  const std::string low = money(result, cost["capex_low"]);
  const std::string high = money(result, cost["capex_high"]);
  const PlainWords plain = plainly(result);
  const double rate = cost["discount_rate"].number();
  return {{"To buy", cost["capex"].number() > 0 ? money(result, cost["capex"]) : "nothing",
           cost["capex"].number() <= 0 ? ""
           : low == high               ? "quoted"
                                       : low + " to " + high},
          {is_rented(result) ? "Rent, a year" : "To run, a year",
           money(result, cost["opex_per_year"]), ""},
          {"Present cost", money(result, cost["npv"]),
           listed({span_of_years(cost["years"].number()),
                   rate > 0 ? "at " + figure::percent(rate) : "undiscounted"})},
          {capitalised(plain.work), money(result, plain.cost),
           cost["capex"].number() > 0 ? "with its share of the capital" : ""}};
}

Html decision_section(const Decision& decision) {
  return markup("<p class=\"{}\">{}</p>\n",
                decision.stands ? "verdict decided" : "verdict obstacles", decision.headline) +
         paragraph(listed(decision.grounds, " ")) +
         (decision.chosen()["cost"] ? draw(money_tiles(decision.chosen())) : Html{});
}

Html money_by_year(const Field& result) {
  const std::vector<Field> years = result["cost.cash_flow"].items();
  const std::size_t columns = std::min(years.size(), kMostYearColumns);
  Table table{{""}, "l" + std::string(columns + 1, 'r')};
  for (std::size_t year = 0; year < columns; ++year) {
    table.headings.push_back(year == 0 ? "At order"
                             : year + 1 == columns && columns < years.size()
                                 ? fmt::format("Years {}-{}", year, years.size() - 1)
                                 : fmt::format("Year {}", year));
  }
  table.headings.emplace_back("In all");
  for (const auto& [key, label] : {std::pair{"capital", "Purchase"},
                                   {"operating", "Running"},
                                   {"rent", "Rent"},
                                   {"resale", "Resale"},
                                   {"net", "Paid"},
                                   {"present", "Present value"}}) {
    std::vector<double> sums(columns + 1);
    for (std::size_t year = 0; year < years.size(); ++year) {
      const double paid = years[year][key].number() * (key == std::string_view("resale") ? -1 : 1);
      sums[std::min(year, columns - 1)] += paid;
      sums.back() += paid;
    }
    if (sums.back() == 0) continue;
    std::vector<std::string>& row = table.rows.emplace_back(1, label);
    for (const double sum : sums) row.push_back(sum == 0 ? "" : words::signed_money(result, sum));
  }
  if (table.rows.empty()) return {};
  return markup("<div class=\"years\">{}</div>\n", draw(table));
}

std::string doubt_of_prices(const Field& result) {
  const bool rented = is_rented(result);
  double estimated = 0;
  double all = 0;
  for (const Field& item : result["cost.items"].items()) {
    if (item["yearly"].flag() != (result["cost.capex"].number() <= 0)) continue;
    all += item["total"].number();
    estimated += item["basis"].text() == "quoted" ? 0 : item["total"].number();
  }
  const char* what = rented                              ? "rent"
                     : result["cost.capex"].number() > 0 ? "purchase price"
                                                         : "running cost";
  if (estimated <= 0) return all > 0 ? fmt::format("The {} is as it was quoted.", what) : "";
  return fmt::format(
      "{} {} is an estimate from dated public prices, and no quote. Get quotes before you sign.",
      estimated > 0.995 * all ? "The" : figure::percent(estimated / all) + " of the", what);
}

std::string doubt_of_tuning(const Field& result) {
  if (is_shared(result)) return "";
  const double slower = result["step.production_time_s"].number() / result["step.time_s"].number();
  return slower > kNotableGain
             ? fmt::format(
                   "That is with the software tuned as for a benchmark. In everyday use the "
                   "work typically takes, and costs, {} more.",
                   figure::percent(slower - 1))
             : "";
}

Html confidence_section(const Decision& decision) {
  const Field chosen = decision.chosen();
  std::vector<std::string> doubts = decision.doubts;
  doubts.push_back(listed({plainly(chosen).spread, doubt_of_tuning(chosen)}, " "));
  doubts.push_back(doubt_of_prices(chosen));
  const std::vector<std::string> cautions = plain_issues(chosen, false);
  if (!cautions.empty()) {
    doubts.push_back(fmt::format("Ask the engineers: {}{}.", cautions.front(),
                                 cautions.size() > 1 ? "; and see the next page" : ""));
  }
  std::erase(doubts, "");
  return bullets(doubts);
}

Html alternatives_section(const Decision& decision) {
  Html out = decision.on_alternatives.empty() ? Html{} : paragraph(decision.on_alternatives);
  for (const auto& [title, rows] : decision.alternatives)
    out += title.empty() ? records_table(rows) : titled(title, records_table(rows));
  return out;
}

// By what it is for, the largest first.
Html spending_section(const Field& result) {
  static const std::map<std::string, std::string> kPurposes{
      {"nodes", "Servers, with their GPUs"},
      {"compute_fabric", "The network between the GPUs"},
      {"storage_fabric", "Storage, with its network"},
      {"storage", "Storage, with its network"},
      {"racks", "Racks, power strips and coolers"},
      {"total", "Everything, in one quote"}};
  std::map<std::pair<bool, std::string>, std::pair<double, double>> sums;  // all, and the estimated
  for (const Field& item : result["cost.items"].items()) {
    const std::string name = item["name"].text();
    const auto known = kPurposes.find(item["group"].text());
    const std::string purpose =
        !item["yearly"].flag()
            ? (known == kPurposes.end() ? "Management servers and networks" : known->second)
        : name.ends_with("support")   ? "Support and staff"
        : name.ends_with("kWh")       ? "Electricity"
        : name.ends_with("GPU-hours") ? "Rent of GPUs"
                                      : "Space in the hall";
    auto& [all, estimated] = sums[{item["yearly"].flag(), purpose}];
    all += item["total"].number();
    estimated += item["basis"].text() == "quoted" ? 0 : item["total"].number();
  }
  std::vector<std::pair<std::pair<bool, std::string>, std::pair<double, double>>> rows(sums.begin(),
                                                                                       sums.end());
  std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.first, -a.second.first) < std::pair(b.first.first, -b.second.first);
  });
  Table table{{"For", "To buy", "A year", "Price"}, "lrrl"};
  for (const auto& [what, amounts] : rows) {
    const auto [all, estimated] = amounts;
    if (all <= 0) continue;
    table.rows.push_back({what.second, what.first ? "" : money(result, all),
                          what.first ? money(result, all) : "",
                          estimated == 0    ? "quoted"
                          : estimated < all ? "partly estimated"
                                            : "estimated"});
  }
  return draw(table);
}

Html questions_section(const Field& result) {
  std::vector<std::string> questions;
  for (const std::string& caution : plain_issues(result, false))
    questions.push_back(capitalised(caution) + ".");
  double gain = 1;
  for (const Field& finding : result.probe("findings").items())
    gain = std::max(gain, finding["speedup"].number());
  if (gain > kNotableGain) {
    questions.push_back(
        fmt::format("The design review found a change that makes the work {} faster.",
                    figure::percent(gain - 1)));
  }
  if (const Field power = result["power"]; power && !is_rented(result)) {
    questions.push_back(fmt::format(
        "The site must hold {} in all, and supply {}. Building work is not in these costs.",
        words::counted(result["racks.total"], "rack"),
        said<Watts>(power["facility_provisioned_w"])));
  }
  return bullets(questions);
}

Html terms_section(const Field& result) {
  const bool shared = is_shared(result);
  return bullets(
      {shared
           ? fmt::format("{} of the work were simulated, and every year is taken to be like them.",
                         days(result["queue.days"]))
           : fmt::format("The cluster is kept for {}, and is busy {} of that time. Work pays for "
                         "its share of it, idle time included.",
                         span_of_years(result["cost.years"].number()),
                         percent(result["scenario.cost.utilization"])),
       "Any purchase is paid at the order, and all else at the end of each year. There is no tax, "
       "and no price changes over the years.",
       shared ? "Each bar of the chart moves one thing, and holds the rest. The queue is not "
                "simulated again for it."
              : "Each bar of the chart moves one thing, and holds the rest. Slower work is taken "
                "to need the same hardware for longer, or more of it.",
       fmt::format(
           "Rackcast {} predicted these figures. Its page for engineers gives the source of each.",
           result["version"].text())});
}

}  // namespace

Outline buyer_outline(const Decision& decision) {
  const Field chosen = decision.chosen();
  Outline outline{.title = decision.title};
  const auto add = [&](std::string id, std::string heading, Html body) {
    outline.sections.push_back({std::move(id), std::move(heading),
                                [drawn = std::move(body)](const Exhibits&) { return drawn; }});
  };
  const bool costed = static_cast<bool>(chosen["cost"]);
  const bool weighed = costed && decision.stands;
  add("verdict", "", decision_section(decision));
  add("money", "The money, year by year", costed ? money_by_year(chosen) : Html{});
  add("confidence", "How sure it is", weighed ? confidence_section(decision) : Html{});
  add("tornado", "What could change it", weighed ? tornado(decision) : Html{});
  add("alternatives", "The alternatives, and why they lost", alternatives_section(decision));
  add("spending", "What the money is for", costed ? spending_section(chosen) : Html{});
  add("questions", "To check before signing", costed ? questions_section(chosen) : Html{});
  add("terms", "How this was counted", costed ? terms_section(chosen) : Html{});
  return outline;
}

}  // namespace rackcast::html
