#include "models/parallel/short_steps.h"

#include <utility>

#include "sim/parallel_for.h"

namespace rackcast {
namespace {

// A step with more than kMostRounds rounds and kMostPasses passes is simulated at the two lengths
// of kShortRounds, and extrapolated linearly.
constexpr int kMostRounds = 16;
constexpr double kMostPasses = 1000;
constexpr std::array kShortRounds{4, 6};
// So is one of more than this many tasks, if its rounds are steady to within kSteady.
constexpr double kMostTasks = 4e6;
constexpr double kSteady = 2e-3;

// The shorter of them gets a thread if it has this many tasks, and this many more for each GPU,
// whose routes that thread lays again.
constexpr double kLeastTasksForThread = 50e3;
constexpr double kTasksForThread = 20;

// How far the job's step lies past the second, in units of the distance between the two.
double beyond_short_lengths(const Job& job) {
  const auto [first, second] = short_lengths(job);
  return 1.0 * (job.microbatches() - second) / (second - first);
}

// Extrapolates linearly. `beyond` is how far past `second` to go, in units of the distance from
// `first` to `second`.
Step extend(const Step& first, Step second, double beyond) {
  const auto onward = [&](auto a, auto b) { return b + std::max(b - a, decltype(a){}) * beyond; };
  const Seconds time = onward(first.time, second.time);
  second.gpu_mean = onward(first.gpu_mean * first.time, second.gpu_mean * second.time) / time;
  for (LinkUse& link : second.busiest_links) {
    const auto before = std::find_if(first.busiest_links.begin(), first.busiest_links.end(),
                                     [&](const LinkUse& use) { return use.name == link.name; });
    // One that was not among the busiest there is taken to be as busy throughout.
    if (before == first.busiest_links.end()) continue;
    const double earlier = before->utilization;
    link.utilization =
        std::min(onward(first.time * earlier, second.time * link.utilization) / time, 1.0);
  }
  if (second.holdback && first.holdback) {
    second.holdback->time = onward(first.holdback->time, second.holdback->time);
  }
  Seconds total;
  for (const Activity activity : all_of_enum<Activity>()) {
    total += second.breakdown[activity] =
        onward(first.breakdown[activity], second.breakdown[activity]);
  }
  if (total > Seconds{}) {
    for (Seconds& part : second.breakdown.values) part = time * (part / total);
  }
  second.time = time;
  return second;
}

// The step at its two short lengths. `settling` is that of the longer.
std::pair<Step, Step> play_both(std::unique_ptr<StepPlayer>& player, int jobs, Settling* settling) {
  const Job& job = player->graph().job;
  const Stages& stages = player->graph().stages;
  const Cluster& cluster = player->graph().cluster;
  const StepOptions& options = player->options();
  const std::pair<int, int> lengths = short_lengths(job);
  if (threads_of(jobs) == 1 || options.engine != Engine::kFull ||
      player->tasks_for(lengths.first) < kTasksForThread * job.training.gpus + kLeastTasksForThread)
    return {player->play(lengths.first, false), player->play(lengths.second, true, settling)};
  std::pair<Step, Step> both;
  on_two_threads(
      // Its claim on memory ends with it, since the other may be waiting for that.
      [&] { both.second = std::exchange(player, nullptr)->play(lengths.second, true, settling); },
      [&](const std::function<void()>& stop_if_asked) {
        StepOptions quiet = options;
        quiet.progress = [&](double /*share*/) { stop_if_asked(); };
        both.first = StepPlayer(job, stages, cluster, quiet).play(lengths.first, false);
      });
  return both;
}

// Only the time, which is exact if the longer of the two settles. Empty if it does not, unless the
// step is long.
std::optional<Step> settled_time(StepPlayer& player) {
  const Job& job = player.graph().job;
  const auto [first, second] = short_lengths(job);
  Settling settling;
  Step step = player.play(second, true, &settling);
  if (settling.length) {
    step.time = *settling.length;
    return step;
  }
  if (!shortened_steps(job)) return std::nullopt;
  return extend(player.play(first, false), std::move(step), beyond_short_lengths(job));
}

// Empty if the rounds that the longer of the two adds are not those of its slowest lane.
std::optional<Step> extended_if_steady(std::unique_ptr<StepPlayer>& player, int jobs) {
  const Job& job = player->graph().job;
  Settling settling;
  auto [shorter, longer] = play_both(player, jobs, &settling);
  const Seconds round = (longer.time - shorter.time) / (kShortRounds[1] - kShortRounds[0]);
  if (std::abs(settling.longest_round / round - 1) > kSteady) return std::nullopt;
  return extend(shorter, std::move(longer), beyond_short_lengths(job));
}

}  // namespace

std::pair<int, int> short_lengths(const Job& job) {
  const int pp = job.parallel.pp;
  const int odd = job.microbatches() % pp;
  return {kShortRounds[0] * pp + odd, kShortRounds[1] * pp + odd};
}

std::optional<std::pair<int, int>> shortened_steps(const Job& job) {
  const int microbatches = job.microbatches();
  const double pieces = job.shards_within_step() ? job.model.layers : job.chunks();
  if (microbatches <= kMostRounds * job.parallel.pp || pieces * microbatches <= kMostPasses)
    return std::nullopt;
  return short_lengths(job);
}

std::optional<Step> from_short_steps(std::unique_ptr<StepPlayer>& player, int jobs) {
  const Job& job = player->graph().job;
  const StepOptions& options = player->options();
  const auto [first, second] = short_lengths(job);
  // One that turns out not to have settled is played again, so the saving must be worth that.
  const bool may_settle = job.microbatches() > first + second &&
                          options.engine != Engine::kSimgrid && tends_to_settle(player->graph());
  if (may_settle && options.time_only && !options.inspect) return settled_time(*player);
  if (shortened_steps(job)) {
    auto [shorter, longer] = play_both(player, jobs, nullptr);
    return extend(shorter, std::move(longer), beyond_short_lengths(job));
  }
  if (may_settle && options.engine == Engine::kFull &&
      player->tasks_for(job.microbatches()) > kMostTasks)
    return extended_if_steady(player, jobs);
  return std::nullopt;
}

}  // namespace rackcast
