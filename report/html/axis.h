// An axis: its round ends and ticks, and a title that always names the unit.
#pragma once

#include <string>
#include <vector>

#include "report/html/markup.h"

namespace rackcast::html {

struct AxisUnit {
  std::string name;
  double size = 1;
};
using AxisUnits = std::vector<AxisUnit>;  // smallest first; an axis takes the one that suits it

inline const AxisUnits kTimeUnits{{"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"h", 3600}};
inline const AxisUnits kDayUnits{{"minutes", 1.0 / 1440}, {"hours", 1.0 / 24}, {"days", 1}};
inline const AxisUnits kPowerUnits{{"W", 1}, {"kW", 1e3}, {"MW", 1e6}};
inline const AxisUnits kMemoryUnits{{"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
inline const AxisUnits kPercentUnits{{"%", 0.01}};
// "USD", "thousand USD", "million USD" and so on.
AxisUnits multiples_of(const std::string& unit);

class Axis {
 public:
  // From zero to the first tick at or past `most`.
  static Axis linear(std::string_view quantity, const AxisUnits& units, double most);
  // From zero to exactly `most`.
  static Axis spanning(std::string_view quantity, const AxisUnits& units, double most);
  // From the last tick at or below `least`, which may be negative, to the first at or past `most`.
  static Axis between(std::string_view quantity, const AxisUnits& units, double least, double most);
  // Logarithmic if the values are all positive and far apart, and otherwise linear.
  static Axis fitting(std::string_view quantity, const AxisUnits& units,
                      const std::vector<double>& values);

  double share(double value) const;  // of the way along, from 0 to 1
  const std::vector<double>& ticks() const { return ticks_; }
  std::string tick_label(double tick) const;
  const std::string& title() const { return title_; }

  // The tick labels and the title, to go under a drawing.
  Html underneath() const;

 private:
  std::string title_;
  double unit_ = 1;
  double low_ = 0;
  double high_ = 1;
  bool logarithmic_ = false;
  std::vector<double> ticks_;
};

}  // namespace rackcast::html
