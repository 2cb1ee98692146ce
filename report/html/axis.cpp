#include "report/html/axis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rackcast::html {
namespace {

// As many as leave room for their labels on a phone.
constexpr double kMostIntervals = 5;
// Values further apart than this would crowd into the end of a linear axis.
constexpr double kWidestLinear = 30;

const AxisUnit& unit_for(const AxisUnits& units, double most) {
  const auto suits = [&](const AxisUnit& unit) { return most >= 2 * unit.size; };
  const auto found = std::find_if(units.rbegin(), units.rend(), suits);
  return found == units.rend() ? units.front() : *found;
}

double round_interval(double range) {
  const double decade = std::pow(10, std::floor(std::log10(range / kMostIntervals)));
  for (const double multiple : {1.0, 2.0, 2.5, 5.0}) {
    if (decade * multiple * kMostIntervals >= range) return decade * multiple;
  }
  return decade * 10;
}

}  // namespace

AxisUnits multiples_of(const std::string& unit) {
  return {{unit, 1}, {"thousand " + unit, 1e3}, {"million " + unit, 1e6}, {"billion " + unit, 1e9}};
}

Axis Axis::linear(std::string_view quantity, const AxisUnits& units, double most) {
  const AxisUnit& unit = unit_for(units, most);
  Axis axis;
  axis.title_ = fmt::format("{} ({})", quantity, unit.name);
  axis.unit_ = unit.size;
  if (!std::isnormal(most) || most < 0) most = unit.size;
  const double interval = round_interval(most / unit.size) * unit.size;
  const int intervals = static_cast<int>(std::ceil(most / interval - 1e-9));
  for (int i = 0; i <= intervals; ++i) axis.ticks_.push_back(i * interval);
  axis.high_ = axis.ticks_.back();
  return axis;
}

Axis Axis::spanning(std::string_view quantity, const AxisUnits& units, double most) {
  Axis axis = linear(quantity, units, most);
  if (most > 0 && axis.high_ > most) {
    axis.high_ = most;
    axis.ticks_.pop_back();
  }
  return axis;
}

Axis Axis::between(std::string_view quantity, const AxisUnits& units, double least, double most) {
  Axis axis = linear(quantity, units, std::max(std::abs(least), std::abs(most)));
  if (!std::isnormal(most - least)) return axis;
  const double interval = round_interval((most - least) / axis.unit_) * axis.unit_;
  axis.ticks_.clear();
  for (auto tick = std::llround(std::floor(least / interval));
       tick <= std::llround(std::ceil(most / interval)); ++tick)
    axis.ticks_.push_back(static_cast<double>(tick) * interval);
  axis.low_ = axis.ticks_.front();
  axis.high_ = axis.ticks_.back();
  return axis;
}

Axis Axis::fitting(std::string_view quantity, const AxisUnits& units,
                   const std::vector<double>& values) {
  if (values.empty()) return linear(quantity, units, 0);
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  if (*least <= 0 || *most < *least * kWidestLinear) return linear(quantity, units, *most);

  const AxisUnit& unit = unit_for(units, 10 * std::sqrt(*least * *most));
  Axis axis;
  axis.title_ = fmt::format("{} ({}, log scale)", quantity, unit.name);
  axis.unit_ = unit.size;
  axis.logarithmic_ = true;
  const double first = std::floor(std::log10(*least / unit.size));
  const double decades = std::ceil(std::log10(*most / unit.size)) - first;
  const double stride = std::ceil(decades / kMostIntervals);
  for (int i = 0; i <= std::ceil(decades / stride); ++i)
    axis.ticks_.push_back(std::pow(10, first + i * stride) * unit.size);
  axis.low_ = axis.ticks_.front();
  axis.high_ = axis.ticks_.back();
  return axis;
}

double Axis::share(double value) const {
  value = std::clamp(value, low_, high_);
  return logarithmic_ ? std::log(value / low_) / std::log(high_ / low_)
                      : (value - low_) / (high_ - low_);
}

std::string Axis::tick_label(double tick) const {
  const double shown = tick / unit_;
  if (shown >= 999999) return fmt::format("{:g}M", shown / 1e6);
  if (shown >= 9999) return fmt::format("{:g}k", shown / 1e3);
  return shown >= 999 ? figure::whole(shown) : fmt::format("{:g}", shown);
}

Html Axis::underneath() const {
  Html labels;
  for (const double tick : ticks_) {
    labels += markup(R"(<text x="{:.2f}%" y="15" text-anchor="middle">{}</text>)",
                     100 * share(tick), tick_label(tick));
  }
  return markup(R"(<svg width="100%" style="height:20px">{}</svg><div class="axis-title">{}</div>)",
                labels, title_);
}

}  // namespace rackcast::html
