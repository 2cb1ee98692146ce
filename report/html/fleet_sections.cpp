#include "report/html/fleet_sections.h"

#include <algorithm>

#include "report/fleet_words.h"
#include "report/html/charts.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kUsersOnPage = 15;

// Each slice's mean, at its middle.
Series over_period(const Field& fleet, std::string name, const char* key) {
  Series series{std::move(name), {}, true, false};
  const std::vector<Field> slices = fleet["queue.timeline"].items();
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const double until =
        (i + 1 < slices.size() ? slices[i + 1]["from_days"] : fleet["queue.days"]).number();
    series.points.push_back(
        {(slices[i]["from_days"].number() + until) / 2, slices[i][key].number()});
  }
  return series;
}

Series level(const Field& fleet, std::string name, double at) {
  return {std::move(name), {{0, at}, {fleet["queue.days"].number(), at}}};
}

double highest(const Plot& plot) {
  double most = 0;
  for (const auto* all : {&plot.series, &plot.guides}) {
    for (const Series& series : *all) {
      for (const Point& point : series.points) most = std::max(most, point.y);
    }
  }
  return most;
}

Html over_time(const Field& fleet, const Plot& plot, std::string_view quantity,
               const AxisUnits& units) {
  if (highest(plot) <= 0) return {};
  return draw(plot, Axis::spanning("Time", kDayUnits, fleet["queue.days"].number()),
              Axis::linear(quantity, units, highest(plot)));
}

std::string label_of_entry(const Field& entry) {
  std::vector<std::string> parts{entry["offer"].text()};
  for (const auto& [key, value] : entry.probe("point").members())
    parts.push_back(key + " = " + value.text());
  return listed(parts);
}

}  // namespace

Html fleet_summary(const Field& fleet) {
  std::vector<std::string> obstacles = fleet["obstacles"].texts();
  if (!obstacles.empty()) obstacles.erase(obstacles.begin());
  for (std::string& text : obstacles) text.insert(0, "It also cannot work: ");
  Html out = draw(words::fleet_tiles(fleet)) + bullets(obstacles, "warnings");
  for (const std::string& caveat : words::fleet_caveats(fleet)) out += note(caveat);
  return out;
}

Html fleet_year(const Field& fleet) {
  Plot used{{over_period(fleet, "in use", "busy_gpus")},
            {level(fleet, "installed or committed", fleet["queue.gpus"].number())}};
  if (Series rented = over_period(fleet, "of those, on demand", "rented_gpus");
      highest({{rented}}) > 0)
    used.series.push_back(std::move(rented));
  Plot waiting{{over_period(fleet, "asked for by waiting jobs", "waiting_gpus")}};
  waiting.height = 140;
  return over_time(fleet, used, "In use", multiples_of("GPUs")) +
         over_time(fleet, waiting, "Waited for", multiples_of("GPUs")) +
         note(fmt::format("Each point is a mean over {}.",
                          figure::of(kDay * (2 * used.series[0].points.at(0).x))));
}

Html fleet_waits(const Field& fleet) {
  return records_table(words::waits_by(fleet, "sizes", kUsersOnPage)) +
         titled("The largest users", records_table(words::waits_by(fleet, "users", kUsersOnPage)));
}

Html fleet_idle(const Field& fleet) {
  Bars bars;
  for (const auto& [label, share] : words::idle_shares(fleet))
    bars.rows.push_back(Bar{capitalised(label), figure::percent(share)}.stack(share));
  return draw(bars, "Share of the GPUs' time", kPercentUnits);
}

Html fleet_demands(const Field& fleet) {
  return records_table(words::demand_rows(fleet)) +
         note(
             "Lost is the share of its GPU-hours in checkpoints, restarts and work that was done "
             "again. A pool's cost, idle time and all, is shared by the GPU-hours that were used "
             "there.") +
         titled("On each pool", records_table(words::placing_rows(fleet)));
}

Html fleet_pools(const Field& fleet) { return records_table(words::pool_rows(fleet)); }

Html fleet_draw(const Field& fleet) {
  if (!fleet["site"]) return {};
  Plot plot{
      {over_period(fleet, "mean", "facility_w"), over_period(fleet, "most", "facility_most_w")}};
  const bool limited = static_cast<bool>(fleet["site.limit_w"]);
  plot.guides = {level(fleet, limited ? "the site's limit" : "to provision",
                       fleet[limited ? "site.limit_w" : "power.facility_provisioned_w"].number())};
  return paragraph(
             fmt::format("The site draws {} on average (80% band: {} to {}), and {} in the period.",
                         said<Watts>(fleet["power.facility_mean_w"]),
                         said<Watts>(fleet["power.facility_mean_low_w"]),
                         said<Watts>(fleet["power.facility_mean_high_w"]),
                         figure::of(Joules{fleet["site.energy_kwh"].number() * 3.6e6}))) +
         over_time(fleet, plot, "At the meter", kPowerUnits);
}

Html fleet_power(const Field& fleet) {
  std::vector<Record> racks;
  for (const Field& rack : fleet["racks.list"].items()) {
    racks.push_back({{"Racks", whole(rack["count"])},
                     {"Each holds", listed(rack["holds"].texts())},
                     {"Zone", rack["zone"].text()},
                     {"Mean", said<Watts>(rack["mean_w"])},
                     {"Provisioned", said<Watts>(rack["provisioned_w"])},
                     {"Limit", said<Watts>(rack["limit_w"])}});
  }
  return fleet_draw(fleet) + records_table(racks);
}

Html cash_flow_table(const Field& result) { return records_table(words::cash_rows(result)); }

Html fleet_cost(const Field& fleet) {
  std::vector<Record> lines;
  for (const Field& item : fleet["cost.items"].items()) {
    if (item["total"].number() <= 0) continue;
    lines.push_back({{"Item", item["name"].text()},
                     {"Quantity", whole(item["quantity"])},
                     {item["yearly"].flag() ? "A year" : "To buy", money(fleet, item["total"])},
                     {"Price", item[item["note"] ? "note" : "basis"].text()}});
  }
  return paragraph(fmt::format("The present cost is {}. Every year is taken to be like the period.",
                               money(fleet, fleet["cost.npv"]))) +
         cash_flow_table(fleet) + titled("The bill", records_table(lines));
}

Html fleet_assumptions(const Field& fleet) {
  const Field queue = fleet["queue"];
  return bullets(
      {fmt::format("The policy is {}. The cluster starts empty.", queue["policy"].text()),
       queue["failures"].flag()
           ? "Nodes fail, drain and are repaired as [reliability] says; by default, as in a trace "
             "of 400 servers. Jobs restart from their checkpoints."
           : "Nothing fails.",
       queue["trials"].number() > 1
           ? fmt::format("This is the median of {} seeded trials. Their ranges hold luck alone, "
                         "and not the error of each job's speed.",
                         whole(queue["trials"]))
           : "This is one trial.",
       "Each job's speed, draw and fit on each pool are simulated as `rackcast run` does, with the "
       "same defaults."});
}

Html fleets_results(const Field& study) {
  const Field first = study["results"].first();
  if (label_of_entry(first).empty())
    return records_table(words::option_rows(study["rejected"], first));
  std::vector<Record> rows;
  for (const Field& entry : study["results"].items())
    append(rows.emplace_back(Record{{entry["offer"] ? "Offer" : "Point", label_of_entry(entry)}}),
           words::fleet_cells(entry));
  return records_table(rows);
}

Html fleets_frontier(const Field& study) {
  const Field first = study["results"].first();
  const Field shown = first ? first : study["nearest"];
  Plot plot{{{"meets the limits"}, {"breaks one"}}};
  for (const Field& option : study["frontier"].items()) {
    plot.series[option["reason"] ? 1 : 0].points.push_back(
        {option["npv"].number(), option["wait_p90_s"].number(), option["design"].text()});
  }
  for (const Field& entry : study["results"].items()) {
    if (label_of_entry(entry).empty() || !entry["obstacles"].texts().empty()) continue;
    plot.series[entry["reason"] ? 1 : 0].points.push_back(
        {entry["cost.npv"].number(), entry["queue.wait_p90_s"].number(), label_of_entry(entry)});
  }
  std::erase_if(plot.series, [](const Series& series) { return series.points.empty(); });
  Html table = records_table(words::option_rows(study["frontier"], shown));
  if (plot.xs().size() < 2 || highest(plot) <= 0) return table;
  const AxisUnits waits{{"s", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}};
  return draw(plot, Axis::fitting("Present cost", multiples_of(currency_of(shown)), plot.xs()),
              Axis::fitting("90% start within", waits, plot.ys())) +
         table;
}

}  // namespace rackcast::html
