// What is bought, and what it comes to over the years.
#include <fmt/format.h>

#include <algorithm>

#include "report/html/charts.h"
#include "report/html/decision.h"
#include "report/html/fleet_sections.h"
#include "report/html/sections.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

Html items_table(const Field& run, bool yearly) {
  Table table{{"Item", "For", "Quantity", "Each", yearly ? "A year" : "Total", "Price"}, "llrrrl"};
  const bool quoted_whole =
      run["scenario.cost.capex"] || run["scenario.fabric.price"] || run["scenario.storage.price"];
  for (const Field& item : run["cost.items"].items()) {
    if (item["yearly"].flag() != yearly) continue;
    const bool within_total = !yearly && quoted_whole && item["total"].number() == 0;
    const auto priced = [&](const char* key) { return within_total ? "" : money(run, item[key]); };
    table.rows.push_back(
        {capitalised(item["name"].text()), yearly ? "" : label_of(item["group"].text()),
         whole(item["quantity"]), priced("unit_price"), priced("total"),
         within_total ? "in a quoted total" : item[item["note"] ? "note" : "basis"].text()});
  }
  if (table.rows.empty()) return {};
  table.rows.push_back(
      {"In all", "", "", "", money(run, run[yearly ? "cost.opex_per_year" : "cost.capex"])});
  return subheading(yearly ? "To run" : "To buy") + draw(table);
}

}  // namespace

Html bill_of_materials(const Field& run) {
  return items_table(run, false) + items_table(run, true);
}

Html cost_over_years(const Field& run) {
  const Field cost = run["cost"];
  const double years = run["scenario.cost.years"].number();
  const double capex = cost["capex"].number();
  const double spent = capex + cost["opex_per_year"].number() * years;
  if (spent <= 0) return {};

  const bool rented = static_cast<bool>(run["scenario.cost.gpu_hour"]);
  const double hourly = cost["per_gpu_hour"].number();
  const Field other = cost[rented ? "buying.per_gpu_hour" : "renting.per_gpu_hour"];
  Plot plot{{{rented ? "renting" : "buying", {{0, capex}, {years, spent}}, true, false}}};
  std::string says = fmt::format("Over {} at {} use, {} comes to {}, or {} a GPU-hour.",
                                 span_of_years(years), percent(run["scenario.cost.utilization"]),
                                 plot.series[0].name, money(run, spent), money(run, hourly));
  double most = spent;
  if (other && hourly > 0) {
    // Both buy the same GPU-hours.
    const double instead = spent * other.number() / hourly;
    says += fmt::format(" {} comes to {}, or {} a GPU-hour.", rented ? "Buying" : "Renting",
                        money(run, instead), money(run, other));
    if (!rented) {
      plot.series.push_back({"renting", {{0, 0}, {years, instead}}, true, false});
      most = std::max(most, instead);
    }
    const Field even = cost["break_even_utilization"];
    says += even && even.number() == 0 ? " Buying is cheaper at any use."
            : even && even.number() <= 1
                ? fmt::format(" Buying is cheaper above {} use.", percent(even))
                : " Renting is cheaper at any use.";
  }
  return paragraph(says) +
         draw(plot, Axis::spanning("Time in service", {{"years", 1}}, years),
              Axis::linear("Spent so far", multiples_of(currency_of(run)), most)) +
         (cost["npv"] ? paragraph(fmt::format("At a discount rate of {}, its present cost is {}.",
                                              percent(run["scenario.cost.discount_rate"]),
                                              money(run, cost["npv"]))) +
                            cash_flow_table(run)
                      : Html{});
}

}  // namespace rackcast::html
