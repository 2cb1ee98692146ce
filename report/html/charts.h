// The two kinds of chart, as inline SVG. A series' place in its list gives its colour and its mark.
#pragma once

#include <optional>

#include "report/html/axis.h"

namespace rackcast::html {

inline constexpr int kColours = 7;
inline constexpr int kGrey = -1;  // for a swatch of what is no series

// A dashed line across a chart.
struct Limit {
  std::string name;
  double at = 0;
};

struct Span {
  double from = 0;
  double to = 0;
  int series = 0;
};

struct Bar {
  std::string label;
  std::string figure;  // printed beside it
  std::vector<Span> spans = {};
  std::optional<Span> band = {};  // of its uncertainty

  // Adds a part at its end.
  Bar& stack(double amount, int series = 0);
  double end() const;
};

struct Bars {
  std::vector<Bar> rows;
  std::vector<std::string> series = {};  // none if there is only one
  std::optional<Limit> limit = {};
  bool short_labels = false;

  double most() const;
};

// Each is empty if there is nothing to draw.
Html draw(const Bars& bars, const Axis& axis);
Html draw(const Bars& bars, std::string_view quantity, const AxisUnits& units);

struct Point {
  double x = 0;
  double y = 0;
  std::string name = {};  // shown on hovering
};

struct Series {
  std::string name;
  std::vector<Point> points = {};
  bool joined = false;
  bool marked = true;
};

struct Plot {
  std::vector<Series> series;
  std::vector<Series> guides = {};  // dashed lines: limits, or where predicted equals measured
  double height = 240;              // in pixels
  bool stressed = false;            // the first series has larger marks

  std::vector<double> xs() const;
  std::vector<double> ys() const;
};

Html draw(const Plot& plot, const Axis& x, const Axis& y);

// For drawings of other kinds.
Html swatch(int series, std::string_view name);
Html outlined_swatch(std::string_view name);
Html legend(const Html& keys);
// A strip whose units are 1,000 across and 26 down, between a label and a figure.
Html labelled_strip(std::string_view label, const Html& shapes, std::string_view figure);

}  // namespace rackcast::html
