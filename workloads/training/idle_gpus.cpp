#include "workloads/training/idle_gpus.h"

#include <algorithm>
#include <limits>

#include "models/parallel/step.h"

namespace rackcast {
namespace {

constexpr Seconds kNoTime{std::numeric_limits<double>::infinity()};
// A margin: another count may allow a split whose passes are a little more efficient.
constexpr double kPassesSafety = 0.95;
// A count that suits the batch is kept if its best layout's passes fill this share of the step.
// The next smaller count would have to make up for its lost GPUs out of the rest.
constexpr double kWellUsed = 0.85;

// The step's time, less what it waits for other stages and replicas.
Seconds passes_time(const Alternative& found, const Scenario& scenario) {
  const Step step = simulate_step(found.job, healthy(scenario.cluster));
  const Breakdown& time = step.breakdown;
  return step.time - time[Activity::kBubble] - time[Activity::kPp] - time[Activity::kDp];
}

// No more than passes_time(), and needs no simulation.
Seconds passes_floor(const Alternative& found, const Scenario& scenario) {
  return mean_passes_time(found.job, healthy(scenario.cluster));
}

// The GPU time that the passes take where the count does not stand in the layout's way: on the
// largest of `counts` that suits the batch. Infinite if there is none, or no layout fits it.
Seconds unhindered_gpu_time(const std::vector<int>& counts, const LayoutCandidate& own,
                            const Scenario& scenario, double headroom, SearchOptions options) {
  options.top = 1;
  for (const int gpus : counts) {
    if (is_indivisible_for_dp(gpus, scenario.job.training)) continue;
    const auto found =
        faster_than(kNoTime, smaller_space(scenario, gpus, own), scenario, headroom, options);
    return found.empty() ? kNoTime : passes_time(found.front(), scenario) * gpus;
  }
  return kNoTime;
}

}  // namespace

// Fewer GPUs can win only by waiting less. So the counts are tried in turn, until one would lose
// even if it never waited, at the least GPU time that any count's winner has spent in passes.
Ranking fastest_on_any_count(const LayoutList& own, const Scenario& scenario, double headroom,
                             const SearchOptions& options,
                             const std::optional<Alternative>& incumbent) {
  Ranking ranking{
      faster_than(incumbent ? incumbent->step_time : kNoTime, own, scenario, headroom, options),
      own.size()};
  std::vector<Alternative>& best = ranking.best;
  if (best.empty() && incumbent) best = {*incumbent};
  const int own_gpus = own.front().gpus;
  const std::vector<int> counts = smaller_counts(scenario, own_gpus);
  if (counts.empty()) return ranking;

  const Seconds on_all = best.empty() ? kNoTime : best.front().step_time;
  const bool suits = !is_indivisible_for_dp(own_gpus, scenario.job.training);
  const auto in_passes = [&](auto time_of) {
    return best.empty() ? kNoTime
                        : time_of(best.front(), scenario) * best.front().job.training.gpus;
  };
  const auto well_used = [&](Seconds gpu_time) {
    return suits && !scenario.search.any_count && gpu_time / own_gpus >= on_all * kWellUsed;
  };
  if (well_used(in_passes(passes_floor))) return ranking;
  Seconds gpu_time = in_passes(passes_time);
  if (well_used(gpu_time)) return ranking;
  if (!suits) {
    gpu_time =
        std::min(gpu_time, unhindered_gpu_time(counts, own.front(), scenario, headroom, options));
  }
  for (const int gpus : counts) {
    if (!best.empty() && gpu_time * kPassesSafety / gpus >= best.front().step_time) break;
    const Seconds to_beat =
        std::ssize(best) < options.top ? on_all : std::min(on_all, best.back().step_time);
    const LayoutList space = smaller_space(scenario, gpus, own.front());
    if (space.empty()) continue;
    ranking.considered += space.size();
    const std::vector<Alternative> found = faster_than(to_beat, space, scenario, headroom, options);
    if (found.empty()) continue;
    if (best.empty() || found.front().step_time < best.front().step_time)
      gpu_time = std::min(gpu_time, passes_time(found.front(), scenario) * gpus);
    best.insert(best.end(), found.begin(), found.end());
    std::stable_sort(best.begin(), best.end(), [](const Alternative& a, const Alternative& b) {
      return a.step_time < b.step_time;
    });
    best.resize(std::min<std::size_t>(best.size(), options.top));
  }
  return ranking;
}

}  // namespace rackcast
