#include "report/html/study_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/html/words.h"

namespace rackcast::html {
namespace {

// A value of a varied key as a place on an axis: 512, or "500 W".
struct Amount {
  double number = 0;
  std::string unit;
};

std::optional<Amount> amount_of(const Field& value) {
  const std::string text = value.text();
  const std::size_t space = std::min(text.find(' '), text.size());
  const std::optional<double> number = parse_value(text.substr(0, space)).number();
  if (!number || *number < 0) return std::nullopt;
  return Amount{*number, std::string(trimmed(text.substr(space)))};
}

// What a key that is a bare number counts.
std::string bare_unit(const std::string& key) {
  if (key.ends_with("gpus")) return "GPUs";
  if (key.ends_with("nodes")) return "nodes";
  if (key.ends_with("_len") || key.ends_with("tokens")) return "tokens";
  if (key.ends_with("batch")) return "samples";
  return key.ends_with("oversubscription") ? "to 1" : "as set";
}

// Speed against one varied key, with a line for each setting of the others. Empty unless the key
// is an amount with several values, and the lines are few enough to tell apart.
Html speed_against(const std::string& key, const NamedRuns& points) {
  const std::string speed_unit = speed_of(points.front().run).unit;
  Plot plot;
  std::set<std::string> units;
  std::set<double> places;
  for (const auto& [name, run] : points) {
    std::vector<std::string> others;
    std::optional<Amount> amount;
    for (const auto& [varied, value] : run["point"].members()) {
      if (varied == key) amount = amount_of(value);
      if (varied != key) others.push_back(fmt::format("{} = {}", varied, value.text()));
    }
    const Speed speed = speed_of(run);
    if (!amount || speed.unit != speed_unit) return {};
    units.insert(amount->unit);
    places.insert(amount->number);
    const std::string line = listed(others);
    auto series = std::find_if(plot.series.begin(), plot.series.end(),
                               [&](const Series& s) { return s.name == line; });
    if (series == plot.series.end()) series = plot.series.insert(series, {line, {}, true});
    if (plot.series.size() > kColours) return {};
    series->points.push_back({amount->number, speed.value, name});
  }
  if (units.size() > 1 || places.size() < 3) return {};
  for (Series& series : plot.series) {
    std::sort(series.points.begin(), series.points.end(),
              [](const Point& a, const Point& b) { return a.x < b.x; });
    series.marked = places.size() <= 100;
  }
  const std::string unit = units.begin()->empty() ? bare_unit(key) : *units.begin();
  return draw(plot, Axis::fitting(key, {{unit, 1}}, plot.xs()),
              Axis::fitting("Throughput", multiples_of(speed_unit), plot.ys()));
}

// "tokens_per_dollar", or "tokens_per_joule".
Html efficiency_bars(const NamedRuns& offers, const std::string& per, std::string_view quantity) {
  Bars bars;
  std::set<std::string> keys;
  for (const auto& [name, run] : working(offers)) {
    for (const auto& [key, value] : run["efficiency"].members()) {
      if (!key.ends_with(per) || !value) continue;
      keys.insert(key);
      bars.rows.emplace_back(Bar{name, count(value)}).stack(value.number());
    }
  }
  if (keys.size() != 1) return {};
  return subheading(quantity) + draw(bars, quantity, multiples_of(label_of(*keys.begin())));
}

Html rack_bars(const NamedRuns& offers) {
  Bars bars{{}, {"mean draw", "up to its peak", "up to its nameplate"}};
  for (const auto& [name, run] : working(offers)) {
    const Field power = run["power"];
    Bar& bar = bars.rows.emplace_back(Bar{name, said<Watts>(power["rack_peak_w"]) + " peak"});
    for (const char* level : {"rack_mean_w", "rack_peak_w", "rack_nameplate_w"})
      bar.stack(power[level].number() - bar.end(), static_cast<int>(bar.spans.size()));
  }
  return titled("A rack's power", draw(bars, "A compute rack", kPowerUnits));
}

Html designs_table(const Field& plan, const std::vector<Field>& designs, bool with_reasons) {
  const Wording trade = plan.view().wording();
  Table table{{"Cluster", std::string(trade.time.heading), std::string(trade.cost.heading),
               "To buy", "To provision", "Racks", with_reasons ? "Why it lost" : "Verdict"},
              "lrrrrrl"};
  const std::vector<Field> chosen = plan["results"].items();
  const auto priced = [&](const Field& amount) {
    return amount.number() > 0 ? money(plan["currency"].text(), amount.number()) : "";
  };
  for (const Field& design : designs) {
    const std::string name = design["design"].text();
    const Field time = design[trade.time.design_key];
    const bool racked = design["racks"].number() > 0;
    const bool best = !chosen.empty() && chosen.front()["design"].text() == name;
    const char* verdict = best ? "the plan" : design["meets_limits"].flag() ? "" : "late";
    table.rows.push_back({name,
                          time.number() <= 0                ? ""
                          : trade.time.design_key == "days" ? days(time)
                                                            : said<Seconds>(time),
                          priced(design[trade.cost.design_key]), priced(design["capex"]),
                          racked ? said<Watts>(design["facility_provisioned_w"]) : "",
                          racked ? whole(design["racks"]) : "",
                          with_reasons ? design["reason"].text() : verdict});
  }
  return draw(table);
}

}  // namespace

NamedRuns layouts_of(const Field& search) {
  NamedRuns runs;
  for (const Field& run : search["results"].items()) runs.push_back({layout_of(run), run});
  return runs;
}

NamedRuns points_of(const Field& sweep) {
  // Drops a key's table from its label, unless that is ambiguous.
  const auto leaf = [](const std::string& key) { return key.substr(key.rfind('.') + 1); };
  std::multiset<std::string> leaves{"preset", "name", "price"};
  for (const Field& key : sweep["varied"].items()) leaves.insert(leaf(key.text()));
  NamedRuns runs;
  for (const Field& run : sweep["results"].items()) {
    std::vector<std::string> values;
    for (const auto& [key, value] : run["point"].members()) {
      const bool doubtful = leaves.count(leaf(key)) > 1 || key == "node.gpus";
      values.push_back(fmt::format("{} {}", doubtful ? key : leaf(key), value.text()));
    }
    runs.push_back({listed(values), run});
  }
  return runs;
}

// The results come job by job, with every offer. Two jobs may have one name.
std::vector<JobOffers> jobs_of(const Field& comparison) {
  std::vector<JobOffers> jobs;
  for (const Field& job : comparison["jobs"].items())
    jobs.push_back({job["job"].text(), job["verdict"].text()});
  const std::vector<Field> runs = comparison["results"].items();
  for (std::size_t i = 0; i < runs.size(); ++i)
    jobs.at(i * jobs.size() / runs.size()).offers.push_back({runs[i]["offer"].text(), runs[i]});
  return jobs;
}

Html sweep_extremes(const Field& sweep) {
  const NamedRuns points = working(points_of(sweep));
  if (points.size() < 2) return {};
  std::vector<Tile> tiles;
  const auto add = [&](std::string label, auto figure_of) {
    const NamedRun* best = &points.front();
    for (const NamedRun& point : points) {
      if (figure_of(point.run).unit != figure_of(points.front().run).unit) return;
      if (figure_of(point.run).value > figure_of(best->run).value) best = &point;
    }
    const Speed most = figure_of(best->run);
    if (most.value > 0)
      tiles.push_back({std::move(label), figure::count(most.value) + " " + most.unit, best->name});
  };
  const auto efficiency = [](const char* per) {
    return [per](const Field& run) {
      for (const auto& [key, value] : run["efficiency"].members()) {
        if (key.ends_with(per)) return Speed{value.number(), key.substr(0, key.find('_'))};
      }
      return Speed{};
    };
  };
  add("The fastest", speed_of);
  add("The most for a dollar", efficiency("_dollar"));
  add("The most for a joule", efficiency("_joule"));
  return draw(tiles);
}

Html sweep_results(const Field& sweep) {
  const NamedRuns points = points_of(sweep);
  const NamedRuns good = working(points);
  Html charts;
  for (const Field& key : sweep["varied"].items()) {
    if (!good.empty() && charts.code.empty()) charts = speed_against(key.text(), good);
  }
  if (charts.code.empty()) charts = speed_bars(points);
  return charts + titled("Where the step goes", step_bars(points)) + runs_table("Point", points);
}

Html comparison_results(const Field& comparison) {
  const std::vector<JobOffers> jobs = jobs_of(comparison);
  Html out;
  for (const auto& [name, verdict, offers] : jobs) {
    if (jobs.size() > 1) out += markup("<h3 class=\"job\">{}</h3>\n", name) + paragraph(verdict);
    out += runs_table("Offer", offers) + efficiency_bars(offers, "_dollar", "Work for the money") +
           titled("Throughput", speed_bars(offers)) +
           titled("Where the step goes", step_bars(offers)) +
           efficiency_bars(offers, "_joule", "Work for the energy") + rack_bars(offers);
  }
  return out;
}

Html comparison_costs(const Field& comparison) {
  const std::vector<JobOffers> jobs = jobs_of(comparison);
  Html out;
  for (const JobOffers& job : jobs) {
    const Html plot = cost_against_time(job.offers);
    out += jobs.size() > 1 ? titled(job.name, plot) : plot;
  }
  return out;
}

Html plan_frontier(const Field& plan) {
  Plot plot{{{"the plan"}, {"the frontier", {}, true}, {"other candidates"}}};
  const Wording trade = plan.view().wording();
  std::set<std::string> placed;
  const auto place = [&](Series& series, const Field& design,
                         std::string_view TradedFigure::*key = &TradedFigure::design_key) {
    const Point point{design[trade.time.*key].number(), design[trade.cost.*key].number(),
                      design["design"].text()};
    if (point.x > 0 && point.y > 0) series.points.push_back(point);
    placed.insert(point.name);
  };
  if (const Field best = plan["results"].first())
    place(plot.series[0], best, &TradedFigure::result_key);
  for (const Field& design : plan["frontier"].items()) place(plot.series[1], design);
  for (const Field& design : plan["rejected"].items()) {
    if (!placed.contains(design["design"].text())) place(plot.series[2], design);
  }
  plot.stressed = true;

  const Axis cost = traded_cost_axis(trade.cost, plan["currency"].text(), plot.ys());
  if (const Field deadline = plan["limits.deadline_days"]) {
    plot.guides.push_back(
        {"the deadline, " + days(deadline),
         {{deadline.number(), cost.ticks().front()}, {deadline.number(), cost.ticks().back()}}});
  }
  Html drawn = draw(plot, traded_time_axis(trade.time, plot.xs()), cost);
  const Html table = designs_table(plan, plan["frontier"].items(), false);
  if (table.code.empty()) return drawn;
  return paragraph(fmt::format(
             "Of {} clusters tried, those on the frontier meet every limit{}, and no other "
             "that was simulated is both faster and cheaper.",
             whole(plan["tried"]), plot.guides.empty() ? "" : " but perhaps the deadline")) +
         drawn + table;
}

Html plan_losers(const Field& plan) { return designs_table(plan, plan["rejected"].items(), true); }

}  // namespace rackcast::html
