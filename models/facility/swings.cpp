#include "models/facility/swings.h"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

constexpr double kSlicesInBriefWindow = 10;
constexpr double kFewestSlices = 256;
constexpr double kMostSlices = 1 << 15;

}  // namespace

MeteredCurve::MeteredCurve(const PowerCurve& curve, Seconds period) : period_(period), energy_(1) {
  const auto slices = static_cast<int>(
      std::clamp(period / kBriefWindow * kSlicesInBriefWindow, kFewestSlices, kMostSlices));
  for (const Watts mean : slice_means(curve, period, slices))
    energy_.push_back(energy_.back() + mean * (period / slices));
}

Joules MeteredCurve::energy_until(Seconds time) const {
  const double turns = std::floor(time / period_);
  const auto slices = static_cast<double>(energy_.size() - 1);
  const double place = std::clamp((time / period_ - turns) * slices, 0.0, slices);
  const std::size_t slice = std::min(static_cast<std::size_t>(place), energy_.size() - 2);
  return energy_.back() * turns + energy_[slice] +
         (energy_[slice + 1] - energy_[slice]) * (place - static_cast<double>(slice));
}

template <class Figure>
Watts MeteredCurve::most(Figure figure) const {
  const auto slices = static_cast<int>(energy_.size() - 1);
  Watts most;
  for (int slice = 0; slice < slices; ++slice)
    most = std::max(most, figure(period_ * slice / slices));
  return most;
}

Watts MeteredCurve::largest_change(Seconds window) const {
  const Watts change = most([&](Seconds time) {
    const Joules more =
        energy_until(time + window) + energy_until(time - window) - 2 * energy_until(time);
    return Joules{std::abs(more.value)} / window;
  });
  // Over very many periods, what is left is rounding.
  return change > energy_.back() / period_ * 1e-9 ? change : Watts{};
}

Watts MeteredCurve::highest(Seconds window) const {
  return most(
      [&](Seconds time) { return (energy_until(time + window) - energy_until(time)) / window; });
}

PowerCurve whole_step(const JobDraw& job, Seconds step) {
  PowerCurve curve = job.timeline.sum(0, job.ranks);
  const Seconds added = step - job.period;
  if (added <= step * 1e-6) return curve;
  const Watts played = slice_means(curve, job.period, 1).front();
  const Seconds middle = job.period / 2;
  const auto next =
      std::upper_bound(curve.begin(), curve.end(), middle,
                       [](Seconds time, PowerLevel level) { return time < level.from; });
  const Watts resumed = next == curve.begin() ? played : std::prev(next)->draw;
  for (auto level = next; level != curve.end(); ++level) level->from += added;
  const Watts steady = (job.gpu_mean * job.ranks * step - played * job.period) / added;
  curve.insert(next, {{middle, steady}, {middle + added, resumed}});
  return curve;
}

}  // namespace rackcast
