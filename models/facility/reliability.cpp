#include "models/facility/reliability.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <utility>

#include "sim/event_queue.h"
#include "sim/normal.h"

namespace rackcast {
namespace {

// Of the logarithm of a repair's time: in the same trace, the mean is 6.5 times the median.
constexpr double kRepairSpread = 1.936;
constexpr double kLeastGoodput = 0.01;
// Runs with many failures vary little, so the trials share a budget of kFailuresInAll failures. A
// run with more than kFailuresInOne is simulated in part, and scaled up.
constexpr double kFailuresInAll = 20000;
constexpr double kFailuresInOne = 2000;
constexpr int kFewestTrials = 20;
constexpr int kMostTrials = 400;

// The expected time for each second of work, under exponential failures that may strike a restart
// too (Daly, 2006, equation 20), with a factor for the checkpoint that is not yet safe.
double expected_stretch(const RunShape& run, Seconds interval) {
  return std::exp((run.restart + run.lag) / run.mtbf) *
         std::expm1((interval + run.stall) / run.mtbf) * (run.mtbf / interval);
}

// A node comes back from repair.
struct Repaired {
  Seconds time;
  bool operator>(const Repaired& other) const { return time > other.time; }
};

// A trial's exponential draws, where it draws nothing else. A study repeats them for each design.
class Lifetimes {
 public:
  static Lifetimes& of(int seed, int trial) {
    thread_local std::array<Lifetimes, kMostTrials> known;
    Lifetimes& own = known.at(trial);
    if (std::exchange(own.seed_, seed) != seed) {
      own.rng_ = Rng(mix(seed, trial));
      own.drawn_.clear();
    }
    return own;
  }

  // At least this many.
  std::span<const double> first(std::size_t count) {
    while (drawn_.size() < count) drawn_.push_back(rng_.exponential());
    return drawn_;
  }

 private:
  std::optional<int> seed_;
  Rng rng_{0};
  std::vector<double> drawn_;
};

// `next_lifetime` gives an exponential draw. `repair` is called after each failure, and moves the
// clock on if the job must wait for nodes.
template <class Lifetime, class Repair>
RunOutcome trial(RunShape run, Seconds work, Seconds interval, Lifetime next_lifetime,
                 Repair repair) {
  const Seconds cycle = interval + run.stall;
  Seconds length, computing, awaiting_repair, starting;
  double interruptions = 0;
  for (Seconds left = work;; starting = run.restart) {
    const Seconds lasts = run.mtbf * next_lifetime();
    Seconds to_finish = starting + left;
    if (lasts >= to_finish) [[unlikely]] {
      to_finish += run.stall * std::max(std::ceil(left / interval - 1e-9) - 1, 0.0);
      if (lasts >= to_finish) {
        RunOutcome out;
        out.length = length + to_finish;
        out.computing = computing + left;
        out.awaiting_repair = awaiting_repair;
        out.interruptions = interruptions;
        return out;
      }
    }
    const Seconds running = std::max(lasts - starting, Seconds{});
    length += lasts;
    computing += running * (interval / cycle);
    left -= interval * std::max(std::floor((running - run.lag) / cycle), 0.0);
    ++interruptions;
    repair(length, awaiting_repair);
  }
}

// With no limit on spares. The draws are made first, which leaves the trial's loop with no call.
RunOutcome trial_with_any_spares(const RunShape& run, Seconds work, Seconds interval,
                                 Lifetimes& known) {
  for (std::size_t count = 1;;) {
    const std::span<const double> draws = known.first(count);
    std::size_t drawn = 0;
    const auto next = [&] {
      return ++drawn <= draws.size() ? draws[drawn - 1] : std::numeric_limits<double>::infinity();
    };
    const RunOutcome out =
        trial(run, work, interval, next, [](Seconds& /*now*/, Seconds& /*waited*/) {});
    if (drawn <= draws.size()) return out;
    count = 2 * draws.size();
  }
}

RunOutcome trial_of(const RunShape& run, Seconds work, Seconds interval, int seed, int index) {
  if (!run.spares) return trial_with_any_spares(run, work, interval, Lifetimes::of(seed, index));
  Rng rng(mix(seed, index));
  sim::EventQueue<Repaired> in_repair;
  const auto repair = [&](Seconds& now, Seconds& waited) {
    in_repair.run_until(now, [](Repaired /*node*/) {});
    // A node that was draining leaves as the job restarts.
    for (const double chance : {kHardwareShare, kDrainsPerInterruption}) {
      if (rng.uniform() < chance) in_repair.schedule({now + repair_length(run.repair, rng)});
    }
    while (std::ssize(in_repair) > *run.spares) {
      const Seconds back = in_repair.pop().time;
      waited += back - now;
      now = back;
    }
  };
  return trial(
      run, work, interval, [&] { return rng.exponential(); }, repair);
}

}  // namespace

Seconds repair_length(Seconds mean, Rng& rng) {
  return mean * std::exp(kRepairSpread * (normal_quantile(rng.uniform()) - kRepairSpread / 2));
}

// Long repairs are found more often, in proportion to their length.
Seconds repair_left(Seconds mean, Rng& rng) {
  const Seconds whole = repair_length(mean * std::exp(kRepairSpread * kRepairSpread), rng);
  return whole * rng.uniform();
}

double share_down(const Reliability& reliability, int host_gpus) {
  const Seconds up = reliability.gpu_mtbf / host_gpus / (kHardwareShare + kDrainsPerInterruption);
  return reliability.repair_time / (reliability.repair_time + up);
}

Seconds best_interval(const RunShape& run) {
  // Bisection, since expected_stretch is convex in the interval. The lower bound lets one
  // checkpoint finish writing before the next begins.
  double low = std::max(std::ceil(run.lag / run.step), 1.0);
  double high = std::max(std::ceil(std::min(run.mtbf, run.work) / run.step), low);
  while (high - low > std::max(0.5, low * 1e-6)) {
    const double middle = std::floor((low + high) / 2);
    if (expected_stretch(run, run.step * middle) <=
        expected_stretch(run, run.step * std::max(middle + 1, middle * (1 + 1e-7)))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return run.step * low;
}

std::optional<RunOutcome> simulate_run(const RunShape& run, Seconds interval, int seed) {
  const double stretch = expected_stretch(run, std::min(interval, run.work));
  if (!(stretch < 1 / kLeastGoodput) && run.work + run.restart > run.mtbf) return std::nullopt;
  const double failures = run.work / run.mtbf * std::min(stretch, 1 / kLeastGoodput);
  const double scale = std::max(failures / kFailuresInOne, 1.0);
  const int trials = static_cast<int>(
      std::clamp<double>(kFailuresInAll / (failures / scale), kFewestTrials, kMostTrials));

  RunOutcome mean;
  std::vector<Seconds> lengths;
  for (int i = 0; i < trials; ++i) {
    const RunOutcome one = trial_of(run, run.work / scale, interval, seed, i);
    lengths.push_back(one.length * scale);
    mean.length += one.length * (scale / trials);
    mean.computing += one.computing * (scale / trials);
    mean.awaiting_repair += one.awaiting_repair * (scale / trials);
    mean.interruptions += one.interruptions * (scale / trials);
  }
  std::sort(lengths.begin(), lengths.end());
  mean.median = lengths[trials / 2];
  mean.p10 = lengths[trials / 10];
  mean.p90 = lengths[trials * 9 / 10];
  return mean;
}

}  // namespace rackcast
