#include "models/hardware/power_timeline.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace rackcast {
namespace {

constexpr std::size_t kMostCopiedLevels = 1U << 20U;

// How many of some consecutive ranks draw each distinct curve.
std::map<int, int> ranks_by_curve(const PowerTimeline& timeline, int first_rank, int ranks) {
  const int each = timeline.ranks_per_curve;
  const int end = std::min(first_rank + ranks, static_cast<int>(timeline.curves.size()) * each);
  std::map<int, int> counts;
  for (int rank = first_rank; rank < end;) {
    const int next = std::min(end, (rank / each + 1) * each);
    counts[timeline.same_as.empty() ? rank / each : timeline.same_as[rank / each]] += next - rank;
    rank = next;
  }
  return counts;
}

// Of levels that start together, only the last does.
bool stands(const PowerCurve& curve, std::size_t i) {
  return i + 1 == curve.size() || curve[i + 1].from > curve[i].from;
}

PowerCurve scaled(PowerCurve curve, double count) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    if (stands(curve, i)) curve[kept++] = {curve[i].from, curve[i].draw * count};
  }
  curve.resize(kept);
  return curve;
}

Watts highest(const PowerCurve& curve) {
  Watts most;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    if (curve[i].draw > most && stands(curve, i)) [[unlikely]]
      most = curve[i].draw;
  }
  return most;
}

// The sum of two curves, each times a count.
PowerCurve added(const PowerCurve& a, double a_count, const PowerCurve& b, double b_count) {
  PowerCurve total(a.size() + b.size());
  auto next = total.begin();
  Watts of_a;
  Watts of_b;
  for (auto i = a.begin(), j = b.begin(); i != a.end() || j != b.end();) {
    const Seconds from = j == b.end() || (i != a.end() && i->from < j->from) ? i->from : j->from;
    for (; i != a.end() && i->from <= from; ++i) of_a = i->draw * a_count;
    for (; j != b.end() && j->from <= from; ++j) of_b = j->draw * b_count;
    next->from = from;
    (next++)->draw = of_a + of_b;
  }
  total.erase(next, total.end());
  return total;
}

}  // namespace

PowerTimeline shared_curves(std::vector<PowerCurve> distinct, const std::vector<int>& drawn,
                            int ranks_per_curve) {
  PowerTimeline timeline{std::vector<PowerCurve>(drawn.size()), ranks_per_curve};
  const bool copies = drawn.size() * distinct.front().size() <= kMostCopiedLevels;
  std::vector<int> firsts(distinct.size(), -1);
  for (int i = 0; i < std::ssize(drawn); ++i) {
    int& first = firsts[drawn[i]];
    if (first < 0) timeline.curves[first = i] = std::move(distinct[drawn[i]]);
    if (first != i && copies) timeline.curves[i] = timeline.curves[first];
    timeline.same_as.push_back(first);
  }
  return timeline;
}

std::vector<double> PowerTimeline::shares() const {
  std::vector<double> all(curves.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    all[same_as.empty() ? i : same_as[i]] += 1 / static_cast<double>(all.size());
  return all;
}

std::vector<Watts> slice_means(const PowerCurve& curve, Seconds period, int slices) {
  std::vector<Watts> means(slices);
  const Seconds width = period / slices;
  int slice = 0;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    const Seconds end = i + 1 < curve.size() ? curve[i + 1].from : period;
    Seconds from = curve[i].from;
    for (; slice + 1 < slices && width * (slice + 1) < end; ++slice) {
      means[slice] += curve[i].draw * ((width * (slice + 1) - from) / width);
      from = width * (slice + 1);
    }
    means[slice] += curve[i].draw * ((end - from) / width);
  }
  return means;
}

// Pair by pair, so that each level is merged a logarithmic number of times.
PowerCurve PowerTimeline::sum(int first_rank, int ranks) const {
  const std::map<int, int> counts = ranks_by_curve(*this, first_rank, ranks);
  std::vector<PowerCurve> sums;
  for (auto next = counts.begin(); next != counts.end();) {
    const auto [curve, count] = *next++;
    if (next == counts.end()) {
      sums.push_back(scaled(curves[curve], count));
    } else {
      sums.push_back(added(curves[curve], count, curves[next->first], next->second));
      ++next;
    }
  }
  for (std::size_t apart = 1; apart < sums.size(); apart *= 2) {
    for (std::size_t i = 0; i + apart < sums.size(); i += 2 * apart)
      sums[i] = added(sums[i], 1, std::exchange(sums[i + apart], {}), 1);
  }
  return sums.empty() ? PowerCurve{} : std::move(sums.front());
}

Watts PowerTimeline::peak(int ranks) const {
  Watts most;
  // Groups that lie within one curve draw the same, so checking two for each curve covers them all.
  int done = -1;
  std::set<std::map<int, int>> seen;
  for (int curve = 0; curve < static_cast<int>(curves.size()); ++curve) {
    const int first = curve * ranks_per_curve;
    for (const int run : {first / ranks, (first + ranks - 1) / ranks}) {
      if (run <= done) continue;
      done = run;
      const auto [counts, fresh] = seen.insert(ranks_by_curve(*this, run * ranks, ranks));
      if (!fresh) continue;
      if (counts->size() == 1) {
        const auto [only, count] = *counts->begin();
        most = std::max(most, highest(curves[only]) * count);
      } else {
        most = std::max(most, highest(sum(run * ranks, ranks)));
      }
    }
  }
  return most;
}

}  // namespace rackcast
