#include "report/html/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace rackcast::html {
namespace {

constexpr double kStrip = 1000;
// With more points than this, marks are small and let each other show through.
constexpr std::size_t kCrowd = 60;

// Series differ in shape as well as in colour, for a page printed in grey.
constexpr std::array<std::string_view, 5> kMarks{"M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
                                                 "M-4.5-4.5h9v9h-9z", "M0-6L6 5H-6z",
                                                 "M0-6.5L6 0 0 6.5-6 0z", "M0 6L6-5H-6z"};

Html mark(int series, double scale = 1) {
  return markup(R"svg(<path class="c{}" transform="scale({})" d="{}"/>)svg", series % kColours,
                scale, kMarks.at(series % kMarks.size()));
}

Html key(const Html& sample, std::string_view name) {
  return markup(R"(<span><svg width="20" height="14" viewBox="-10 -7 20 14">{}</svg>{}</span>)",
                sample, name);
}

Html dashed_key(std::string_view name) {
  return key(markup(R"(<path class="limit" d="M-10 0H10"/>)"), name);
}

Html bar_shapes(const Bar& bar, const Bars& bars, const Axis& axis) {
  const auto at = [&](double value) { return kStrip * axis.share(value); };
  std::string grid;
  for (const double tick : axis.ticks()) grid += fmt::format("M{:.1f} 0v26", at(tick));
  Html shapes = markup(R"(<path class="grid" d="{}"/>)", grid);

  std::map<int, std::string> paths;
  for (const Span& span : bar.spans) {
    if (at(span.to) > at(span.from))
      paths[span.series] +=
          fmt::format("M{0:.2f} 4H{1:.2f}v18H{0:.2f}z", at(span.from), at(span.to));
  }
  for (const auto& [series, path] : paths)
    shapes += markup(R"(<path class="c{}" d="{}"/>)", series % kColours, path);
  if (bar.band) {
    shapes += markup(R"(<path class="band" d="M{0:.1f} 8v10m0-5H{1:.1f}m0-5v10"/>)",
                     at(bar.band->from), at(bar.band->to));
  }
  if (bars.limit) shapes += markup(R"(<path class="limit" d="M{:.1f} 0v26"/>)", at(bars.limit->at));
  return shapes;
}

std::vector<double> coordinates(const Plot& plot, double Point::*which) {
  std::vector<double> all;
  for (const auto* list : {&plot.series, &plot.guides}) {
    for (const Series& series : *list) {
      for (const Point& point : series.points) all.push_back(point.*which);
    }
  }
  return all;
}

}  // namespace

Html swatch(int series, std::string_view name) {
  return key(markup(R"(<path class="c{}" d="M-8-6H8V6H-8z"/>)",
                    series == kGrey ? kColours : series % kColours),
             name);
}

Html outlined_swatch(std::string_view name) {
  return key(markup(R"(<path class="grid" d="M-8-6H8V6H-8z"/>)"), name);
}

Html legend(const Html& keys) {
  return keys.code.empty() ? keys : markup("<div class=\"legend\">{}</div>\n", keys);
}

Html labelled_strip(std::string_view label, const Html& shapes, std::string_view figure) {
  return markup(R"(<div class="row"><span class="label">{}</span>)"
                R"(<svg class="bar" viewBox="0 0 1000 26" preserveAspectRatio="none">{}</svg>)"
                "<span class=\"value\">{}</span></div>\n",
                label, shapes, figure);
}

Bar& Bar::stack(double amount, int series) {
  spans.push_back({end(), end() + std::max(amount, 0.0), series});
  return *this;
}

double Bar::end() const { return spans.empty() ? 0 : spans.back().to; }

double Bars::most() const {
  double furthest = limit ? limit->at : 0;
  for (const Bar& bar : rows)
    furthest = std::max({furthest, bar.end(), bar.band ? bar.band->to : 0});
  return furthest;
}

Html draw(const Bars& bars, const Axis& axis) {
  std::vector<bool> used(std::max<std::size_t>(bars.series.size(), 1));
  Html rows;
  for (const Bar& bar : bars.rows) {
    for (const Span& span : bar.spans) {
      if (axis.share(span.to) > axis.share(span.from)) used.at(span.series) = true;
    }
    rows += labelled_strip(bar.label, bar_shapes(bar, bars, axis), bar.figure);
  }
  if (std::find(used.begin(), used.end(), true) == used.end()) return {};

  Html keys;
  for (int i = 0; i < std::ssize(bars.series); ++i) {
    if (used[i]) keys += swatch(i, bars.series[i]);
  }
  if (bars.limit) keys += dashed_key(bars.limit->name);
  return markup(
      "<figure class=\"{}\">\n{}{}"
      "<div class=\"row\"><div class=\"bar\">{}</div></div>\n</figure>\n",
      bars.short_labels ? "chart slim" : "chart", legend(keys), rows, axis.underneath());
}

Html draw(const Bars& bars, std::string_view quantity, const AxisUnits& units) {
  return draw(bars, Axis::linear(quantity, units, bars.most()));
}

std::vector<double> Plot::xs() const { return coordinates(*this, &Point::x); }
std::vector<double> Plot::ys() const { return coordinates(*this, &Point::y); }

Html draw(const Plot& plot, const Axis& x, const Axis& y) {
  const auto across = [&](const Point& point) { return 100 * x.share(point.x); };
  const auto down = [&](double value) { return plot.height * (1 - y.share(value)); };
  const auto polyline = [&](const Series& series, const std::string& style) {
    std::string points;
    for (const Point& p : series.points)
      points += fmt::format("{:.2f},{:.1f} ", across(p), down(p.y));
    return markup(R"(<polyline class="{}" points="{}"/>)", style, points);
  };

  std::string grid;
  Html labels;
  for (const double tick : x.ticks())
    grid += fmt::format("M{:.2f} 0v{}", 100 * x.share(tick), plot.height);
  for (const double tick : y.ticks()) {
    grid += fmt::format("M0 {:.1f}h100", down(tick));
    labels += markup(R"(<text x="-8" y="{:.1f}" text-anchor="end">{}</text>)", down(tick) + 3,
                     y.tick_label(tick));
  }

  const bool crowded = plot.xs().size() > kCrowd;
  Html keys;
  Html lines;
  Html marks;
  for (int i = 0; i < std::ssize(plot.series); ++i) {
    const Series& series = plot.series[i];
    if (series.points.empty()) continue;
    const std::string style = fmt::format("line c{}", i % kColours);
    if (series.joined) lines += polyline(series, style);
    if (!series.name.empty()) {
      keys += key((series.joined ? markup(R"(<path class="{}" d="M-10 0H10"/>)", style) : Html{}) +
                      (series.marked ? mark(i) : Html{}),
                  series.name);
    }
    if (!series.marked) continue;
    // Earlier series matter more, so they go on top.
    Html own;
    for (const Point& point : series.points) {
      own += markup("<svg x=\"{:.2f}%\" y=\"{:.1f}\"><title>{}</title>{}</svg>\n", across(point),
                    down(point.y), point.name,
                    mark(i, plot.stressed && i == 0 ? 1.7
                            : crowded               ? 0.6
                                                    : 1));
    }
    marks = own + marks;
  }
  if (lines.code.empty() && marks.code.empty()) return {};
  for (const Series& guide : plot.guides) {
    lines += polyline(guide, "limit");
    keys += dashed_key(guide.name);
  }
  return markup(
      "<figure class=\"chart\">\n{0}<div class=\"axis-title up\">{1}</div><div class=\"plot\">"
      R"(<svg width="100%" style="height:{2}px">{3}<svg viewBox="0 0 100 {2}" preserveAspectRatio="none">)"
      R"(<path class="grid" d="{4}"/>{5}</svg><g class="{6}">{7}</g></svg>{8}</div>)"
      "\n</figure>\n",
      legend(keys), y.title(), plot.height, labels, grid, lines, crowded ? "crowd" : "", marks,
      x.underneath());
}

}  // namespace rackcast::html
