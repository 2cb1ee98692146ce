// Many runs side by side.
#include <fmt/format.h>

#include <algorithm>

#include "report/html/study_sections.h"
#include "report/html/words.h"
#include "report/records.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostBars = 32;
constexpr std::size_t kMostTableRows = 200;
constexpr std::size_t kMostPointsPlotted = 5000;
// Steps further apart than this are drawn as shares, or the shorter would vanish.
constexpr double kWidestSteps = 8;

// A point is on the frontier if no other is both faster and cheaper.
Plot with_frontier(std::vector<Point> points) {
  std::stable_sort(points.begin(), points.end(), [](const Point& a, const Point& b) {
    return std::pair(a.x, a.y) < std::pair(b.x, b.y);
  });
  Plot plot{{{"the frontier", {}, true}, {"the others"}}};
  const std::vector<Point>& frontier = plot.series[0].points;
  for (const Point& point : points)
    plot.series[frontier.empty() || point.y < frontier.back().y ? 0 : 1].points.push_back(point);
  return plot;
}

Html only_first(std::size_t shown, std::size_t all) {
  return shown < all ? note(fmt::format("The first {} of {} are shown; --csv gives them all.",
                                        figure::whole(static_cast<double>(shown)),
                                        figure::whole(static_cast<double>(all))))
                     : Html{};
}

template <class MakeBar>
Html bars_of(const NamedRuns& all, Bars bars, std::string_view quantity, const AxisUnits& units,
             MakeBar make) {
  for (const NamedRun& named : all) {
    if (bars.rows.size() < kMostBars) make(named.run, bars.rows.emplace_back(Bar{named.name, ""}));
  }
  return draw(bars, quantity, units) + only_first(bars.rows.size(), all.size());
}

}  // namespace

Axis traded_time_axis(const TradedFigure& time, const std::vector<double>& values) {
  return Axis::fitting(time.axis, time.design_key == "days" ? kDayUnits : kTimeUnits, values);
}

Axis traded_cost_axis(const TradedFigure& cost, const std::string& currency,
                      const std::vector<double>& values) {
  return Axis::fitting(cost.axis, multiples_of(currency), values);
}

NamedRuns working(NamedRuns runs) {
  std::erase_if(runs, [](const NamedRun& named) { return !works(named.run); });
  return runs;
}

Html runs_table(std::string_view heading, const NamedRuns& runs) {
  std::vector<Record> records;
  std::vector<Record> sites;  // a second table, as one would be wider than a page
  Table refused{{std::string(heading), "Why it cannot work"}, "ll"};
  std::size_t shown = 0;
  for (const auto& [name, run] : runs) {
    if ((works(run) ? records.size() : refused.rows.size()) == kMostTableRows) continue;
    ++shown;
    if (!works(run)) {
      refused.rows.push_back({name, listed(run["obstacles"].texts(), "; ")});
      continue;
    }
    Record& record =
        records.emplace_back(Record{{std::string(heading), name}, {"GPUs", whole(gpus_of(run))}});
    append(record, run.view().columns(run, Listing::kPage));
    record.emplace_back("Memory", run["memory.peak_bytes"].number() > 0
                                      ? said<Bytes>(run["memory.peak_bytes"])
                                      : "");
    sites.push_back(
        {{std::string(heading), name},
         {"Rack peak", said<Watts>(run["power.rack_peak_w"])},
         {"Racks", whole(run["racks.total"])},
         {"Whole run", days(run["training.days"])},
         {"Run cost", money(run, run["cost.per_run"])},
         {"To buy", run["scenario.cost.gpu_hour"] ? "rented" : money(run, run["cost.capex"])}});
  }
  const auto figures = [](const std::vector<Record>& rows) {
    const figure::Rows grid = grid_of(rows);
    return draw(Table{
        grid.front(), "l" + std::string(grid.front().size(), 'r'), {grid.begin() + 1, grid.end()}});
  };
  return figures(records) + figures(sites) + draw(refused) + only_first(shown, runs.size());
}

Html speed_bars(const NamedRuns& runs) {
  NamedRuns shown = working(runs);
  if (shown.empty()) return {};
  const std::string unit = speed_of(shown.front().run).unit;
  std::erase_if(shown, [&](const NamedRun& named) { return speed_of(named.run).unit != unit; });
  const bool banded = shown.front().run["step.time_low_s"].number() > 0;
  return bars_of(
      shown, {}, banded ? "Throughput, with its 80% band" : "Throughput", multiples_of(unit),
      [](const Field& run, Bar& bar) {
        const double speed = speed_of(run).value;
        bar.stack(speed).figure = figure::count(speed);
        const Field step = run["step"];
        if (step["time_low_s"].number() <= 0) return;
        const double work = speed * step["time_s"].number();
        bar.band = {work / step["time_high_s"].number(), work / step["time_low_s"].number()};
      });
}

Html step_bars(const NamedRuns& runs) {
  const auto series_of = [](const std::string& activity) {
    if (activity == "compute" || activity == "optimizer") return 0;
    if (activity == "recompute") return 2;
    if (activity == "bubble") return 3;
    return activity.size() == 2 ? 1 : 4;  // tp, cp, ep, dp and pp
  };
  NamedRuns shown = working(runs);
  std::erase_if(shown, [](const NamedRun& named) { return !named.run["step"]; });
  std::vector<double> times;
  for (const NamedRun& named : shown) times.push_back(named.run["step.time_s"].number());
  std::sort(times.begin(), times.end());
  const bool shares = !times.empty() && times.back() > kWidestSteps * times.front();
  return bars_of(shown, {{}, {"compute", "traffic", "recomputation", "bubble", "host and input"}},
                 shares ? "Share of the step" : "Time in a step",
                 shares ? kPercentUnits : kTimeUnits, [&](const Field& run, Bar& bar) {
                   const double scale = shares ? run["step.time_s"].number() : 1;
                   std::array<double, 5> parts{};
                   for (const auto& [activity, time] : run["step.breakdown_s"].members())
                     parts.at(series_of(activity)) += time.number() / scale;
                   for (const int series : {0, 2, 1, 3, 4}) bar.stack(parts.at(series), series);
                   bar.figure = said<Seconds>(run["step.time_s"]);
                 });
}

Html cost_against_time(const NamedRuns& runs) {
  NamedRuns shown = working(runs);
  if (shown.empty()) return {};
  const Wording trade = shown.front().run.view().wording();
  std::erase_if(shown, [&](const NamedRun& named) { return !named.run[trade.time.result_key]; });
  if (shown.empty()) return {};
  const std::size_t all = shown.size();
  shown.resize(std::min(all, kMostPointsPlotted));
  const std::string currency = currency_of(shown.front().run);
  const bool mixed = std::any_of(shown.begin(), shown.end(), [&](const NamedRun& named) {
    return currency_of(named.run) != currency;
  });
  std::vector<Point> points;
  for (const auto& [name, run] : shown) {
    const double rate = mixed ? run["scenario.cost.usd_rate"].number() : 1;
    points.push_back(
        {run[trade.time.result_key].number(), run[trade.cost.result_key].number() / rate, name});
  }
  const bool few = points.size() <= kColours;
  Plot plot = few ? Plot{} : with_frontier(points);
  for (std::size_t i = 0; few && i < points.size(); ++i)
    plot.series.push_back({points[i].name, {points[i]}});
  std::vector<std::string> frontier;
  for (const Point& point : plot.series.front().points) frontier.push_back(point.name);
  return draw(plot, traded_time_axis(trade.time, plot.xs()),
              traded_cost_axis(trade.cost, mixed ? "USD" : currency, plot.ys())) +
         (few || frontier.size() > kMostBars
              ? Html{}
              : note("The frontier, from the fastest to the cheapest: " + listed(frontier, "; ") +
                     ".")) +
         only_first(shown.size(), all);
}

}  // namespace rackcast::html
