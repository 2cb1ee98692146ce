#include "models/parallel/step.h"

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "models/parallel/steady_state.h"
#include "sim/engine.h"
#include "sim/memory_claim.h"
#include "sim/parallel_for.h"
#include "sim/simgrid/client.h"

namespace rackcast {
namespace {

// A steady pipeline repeats every round of microbatches. A step with more than kMostRounds rounds
// and kMostPasses passes is simulated at the two lengths of kShortRounds, and extrapolated
// linearly.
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

// Measured: the simulator's memory for a task with its edges and times, and for a GPU's routes and
// links.
constexpr Bytes kBytesPerTask{110};
constexpr Bytes kSimgridBytesPerTask{200};
constexpr Bytes kBytesPerRank{2560};
constexpr Bytes kBytesPerPlayedRank{6144};

std::pair<int, int> short_lengths(const Job& job) {
  const int pp = job.parallel.pp;
  const int odd = job.microbatches() % pp;
  return {kShortRounds[0] * pp + odd, kShortRounds[1] * pp + odd};
}

// How far the job's step lies past the second, in units of the distance between the two.
double beyond_short_lengths(const Job& job) {
  const auto [first, second] = short_lengths(job);
  return 1.0 * (job.microbatches() - second) / (second - first);
}

struct Played {
  Step step;
  Settling settling;
};

Watts mean_draw(const PowerTimeline& power, Seconds length) {
  Watts mean;
  const std::vector<double> shares = power.shares();
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (shares[i] > 0) mean += slice_means(power.curves[i], length, 1).front() * shares[i];
  }
  return mean;
}

// A job's routes and latencies, on which steps of any length are played.
class StepPlayer {
 public:
  StepPlayer(const Job& job, const Stages& stages, const Cluster& cluster,
             const StepOptions& options, bool gives_up_early)
      : options_(options), folded_(options.engine == Engine::kFolded) {
    claim(kBytesPerRank * (folded_ ? 0 : job.training.gpus));
    StepGraph& graph = graph_.emplace(job, stages, cluster, !folded_);
    if (options.engine != Engine::kFull || options.inspect) {
      graph.lay_routes();
      return;
    }
    const int fewest = std::min(job.microbatches(), short_lengths(job).second);
    graph.fold([&](int lanes) {
      const double tasks = task_estimate(job, {.window = lanes, .folded = false}, fewest);
      const Bytes needed =
          kBytesPerTask * tasks + kBytesPerPlayedRank * lanes * job.parallel.pp * graph.ranks.lane;
      if (gives_up_early && needed > options.memory_budget) refuse(needed, options.memory_budget);
    });
  }

  const StepGraph& graph() const { return graph_.value(); }
  double tasks_for(int microbatches) { return graph_.value().tasks_for(microbatches); }

  // It is inspected if it is the `last`.
  Played play(int microbatches, bool last) {
    StepGraph& graph = graph_.value();
    const bool simgrid = options_.engine == Engine::kSimgrid;
    const double tasks = graph.tasks_for(microbatches);
    const double played = folded_ ? 0 : static_cast<double>(graph.lanes.size()) * graph.ranks.lane;
    claim((simgrid ? kSimgridBytesPerTask : kBytesPerTask) * tasks + kBytesPerPlayedRank * played,
          tasks);
    graph.add_step(microbatches);
    const sim::Timeline timeline = simgrid ? sim::simulate_on_simgrid(graph.graph)
                                           : sim::simulate(graph.graph, {options_.progress, {}});
    Step step;
    step.time = step.period_played = timeline.length;
    step.ranks_per_island = graph.map.per_island();
    step.microbatches_played = microbatches;
    step.exact = graph.ranks.exact;
    if (options_.inspect && last) options_.inspect(graph, timeline);
    Settling settling;
    if (last && microbatches < graph.job.microbatches() && tends_to_settle(graph))
      settling = settling_of(graph, timeline, microbatches);
    if (options_.time_only) return {step, settling};

    const StepReading reading(graph, timeline);
    step.breakdown = reading.breakdown();
    step.power = reading.power();
    step.gpu_mean = mean_draw(step.power, step.time);
    step.busiest_links = reading.busiest_links();
    step.holdback = reading.holdback();
    return {std::move(step), settling};
  }

 private:
  void claim(Bytes needed, double tasks = 0) {
    const Bytes free = std::min(options_.memory_budget, claim_.claim(needed));
    if (needed <= free && tasks < sim::kNone / 4.0) return;
    refuse(needed, free);
  }

  [[noreturn]] void refuse(Bytes needed, Bytes free) const {
    throw Infeasible(fmt::format(
        "this simulation needs about {:.1f} GiB of memory, and {:.1f} GiB is free here; use {}",
        needed / kGiB, free / kGiB,
        folded_ ? "a shorter pipeline" : "--engine folded, or fewer GPUs"));
  }

  const StepOptions& options_;
  bool folded_;
  MemoryClaim claim_;
  std::optional<StepGraph> graph_;
};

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

// Plays the step at its two short lengths, and extrapolates. `player` may be used up. Empty
// if it is not a long step, and the rounds that the second adds are not those of its slowest lane.
std::optional<Step> play_shortened(std::unique_ptr<StepPlayer>& player, const Stages& stages,
                                   const StepOptions& options, int jobs) {
  const Job& job = player->graph().job;
  const Cluster& cluster = player->graph().cluster;
  const int first = short_lengths(job).first;
  const int second = short_lengths(job).second;
  Step shorter;
  Played longer;
  if (threads_of(jobs) == 1 || options.engine != Engine::kFull ||
      player->tasks_for(first) < kTasksForThread * job.training.gpus + kLeastTasksForThread) {
    shorter = player->play(first, false).step;
    longer = player->play(second, true);
  } else {
    on_two_threads(
        // Its claim on memory ends with it, since the other may be waiting for that.
        [&] { longer = std::exchange(player, nullptr)->play(second, true); },
        [&](const std::function<void()>& stop_if_asked) {
          StepOptions quiet = options;
          quiet.progress = [&](double /*share*/) { stop_if_asked(); };
          shorter = StepPlayer(job, stages, cluster, quiet, false).play(first, false).step;
        });
  }
  const Seconds round = (longer.step.time - shorter.time) / (kShortRounds[1] - kShortRounds[0]);
  if (!shortened_steps(job) && std::abs(longer.settling.longest_round / round - 1) > kSteady)
    return std::nullopt;
  return extend(shorter, std::move(longer.step), beyond_short_lengths(job));
}

}  // namespace

Engine engine_for(const Cluster& cluster) {
  const bool wide = cluster.domains() > 1;
  const bool uneven = cluster.has_local_faults() ||
                      (wide && cluster.fabric.routing == Routing::kEcmp) ||
                      (wide && cluster.placement == Placement::kScattered);
  return uneven ? Engine::kFull : Engine::kFolded;
}

Step simulate_step(const Job& job, const Cluster& cluster, const StepOptions& options) {
  return simulate_stages(job, Stages(job), cluster, options);
}

std::optional<std::pair<int, int>> shortened_steps(const Job& job) {
  const int microbatches = job.microbatches();
  const double pieces = job.shards_within_step() ? job.model.layers : job.chunks();
  if (microbatches <= kMostRounds * job.parallel.pp || pieces * microbatches <= kMostPasses)
    return std::nullopt;
  return short_lengths(job);
}

Step simulate_stages(const Job& job, const Stages& stages, const Cluster& cluster,
                     const StepOptions& options, StepEffort effort) {
  const auto new_player = [&] {
    return std::make_unique<StepPlayer>(job, stages, cluster, options, effort.gives_up_early);
  };
  std::unique_ptr<StepPlayer> player = new_player();
  const int microbatches = job.microbatches();
  if (options.no_shortcut) return player->play(microbatches, true).step;

  const bool is_long = shortened_steps(job).has_value();
  const auto [first, second] = short_lengths(job);
  // One that turns out not to have settled is played again, so the saving must be worth that.
  const bool may_settle = microbatches > first + second && options.engine != Engine::kSimgrid &&
                          tends_to_settle(player->graph());
  if (may_settle && options.time_only && !options.inspect) {
    auto [step, settling] = player->play(second, true);
    if (settling.length) {
      step.time = *settling.length;
      return step;
    }
    if (is_long) return extend(player->play(first, false).step, step, beyond_short_lengths(job));
  } else if (is_long || (may_settle && options.engine == Engine::kFull &&
                         player->tasks_for(microbatches) > kMostTasks)) {
    if (auto step = play_shortened(player, stages, options, effort.jobs)) return std::move(*step);
    if (!player) player = new_player();
  }
  return player->play(microbatches, true).step;
}

Seconds step_time(const Job& job, const Cluster& cluster, Engine engine) {
  return simulate_step(job, cluster, {.engine = engine, .time_only = true}).time;
}

}  // namespace rackcast
