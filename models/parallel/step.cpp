#include "models/parallel/step.h"

#include <fmt/format.h>

#include "models/parallel/steady_state.h"
#include "sim/engine.h"
#include "sim/memory_claim.h"
#include "sim/parallel_for.h"
#include "sim/simgrid/client.h"

namespace rackcast {
namespace {

// A steady pipeline repeats every round of microbatches. A step with more than kMostRounds rounds
// and kMostPasses passes is simulated at the two lengths of kShortRounds, and extrapolated
// linearly. So is one of more than kMostTasks tasks on every rank, if that plays fewer.
constexpr int kMostRounds = 16;
constexpr double kMostPasses = 1000;
constexpr double kMostTasks = 4e6;
constexpr std::array kShortRounds{4, 6};
// A step that turns out not to have settled is then played twice.
constexpr int kFewestRoundsToSettle = 10;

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
    const auto shortened =
        options.no_shortcut ? std::nullopt : shortened_steps(job, options.engine);
    const int most = shortened ? shortened->second : job.microbatches();
    graph.fold([&](int lanes) {
      const double tasks = task_estimate(job, {.window = lanes, .folded = false}, most);
      const Bytes needed =
          kBytesPerTask * tasks + kBytesPerPlayedRank * lanes * job.parallel.pp * graph.ranks.lane;
      if (gives_up_early && needed > options.memory_budget) refuse(needed, options.memory_budget);
    });
  }

  const StepGraph& graph() const { return graph_.value(); }
  double tasks_for(int microbatches) { return graph_.value().tasks_for(microbatches); }

  // It is inspected if it is the `last`. `settled` gets the whole step's length, if this shows it.
  Step play(int microbatches, bool last, std::optional<Seconds>* settled = nullptr) {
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
    if (settled != nullptr) *settled = settled_length(graph, timeline, microbatches);
    if (options_.time_only) return step;

    const StepReading reading(graph, timeline);
    step.breakdown = reading.breakdown();
    step.power = reading.power();
    step.gpu_mean = mean_draw(step.power, step.time);
    step.busiest_links = reading.busiest_links();
    step.holdback = reading.holdback();
    return step;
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

// Its time alone may follow from one short step.
bool may_settle(const StepGraph& graph, const StepOptions& options) {
  const Job& job = graph.job;
  return options.time_only && !options.no_shortcut && !options.inspect &&
         job.microbatches() >= kFewestRoundsToSettle * job.parallel.pp && tends_to_settle(graph);
}

// Extrapolates linearly. `beyond` is how far past `second` to go, in units of the distance from
// `first` to `second`.
Step extend(const Step& first, Step second, double beyond) {
  const auto onward = [&](auto a, auto b) { return b + std::max(b - a, decltype(a){}) * beyond; };
  const Seconds time = onward(first.time, second.time);
  second.gpu_mean = onward(first.gpu_mean * first.time, second.gpu_mean * second.time) / time;
  for (LinkUse& link : second.busiest_links) {
    const auto before = std::find_if(first.busiest_links.begin(), first.busiest_links.end(),
                                     [&](const LinkUse& use) { return use.tier == link.tier; });
    const double earlier = before == first.busiest_links.end() ? 0 : before->utilization;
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

std::optional<std::pair<int, int>> shortened_steps(const Job& job, Engine engine) {
  const int microbatches = job.microbatches();
  const int pp = job.parallel.pp;
  const std::pair lengths(kShortRounds[0] * pp + microbatches % pp,
                          kShortRounds[1] * pp + microbatches % pp);
  const double pieces = job.shards_within_step() ? job.model.layers : job.chunks();
  if (microbatches > kMostRounds * pp && pieces * microbatches > kMostPasses) return lengths;
  if (engine != Engine::kFolded && microbatches > lengths.first + lengths.second &&
      task_estimate(job, every_rank(job.stage_ranks(), lockstep_ranks(job)), microbatches) >
          kMostTasks)
    return lengths;
  return std::nullopt;
}

Step simulate_stages(const Job& job, const Stages& stages, const Cluster& cluster,
                     const StepOptions& options, StepEffort effort) {
  const int microbatches = job.microbatches();
  auto player = std::make_unique<StepPlayer>(job, stages, cluster, options, effort.gives_up_early);
  const std::optional<std::pair<int, int>> shortened = shortened_steps(job, options.engine);
  std::optional<Step> longer;
  if (may_settle(player->graph(), options)) {
    std::optional<Seconds> length;
    longer = player->play(kShortRounds[1] * job.parallel.pp + microbatches % job.parallel.pp, true,
                          &length);
    if (length) {
      longer->time = *length;
      return *longer;
    }
  }
  if (options.no_shortcut || !shortened) return player->play(microbatches, true);
  const int first = shortened->first;
  const int second = shortened->second;
  const double beyond = 1.0 * (microbatches - second) / (second - first);
  if (longer) return extend(player->play(first, false), *longer, beyond);
  if (threads_of(effort.jobs) == 1 || options.engine != Engine::kFull ||
      player->tasks_for(first) < kTasksForThread * job.training.gpus + kLeastTasksForThread) {
    const Step shorter = player->play(first, false);
    return extend(shorter, player->play(second, true), beyond);
  }
  Step shorter;
  on_two_threads(
      [&] {
        // Its claim on memory ends with it, since the other may be waiting for that.
        const std::unique_ptr<StepPlayer> own = std::move(player);
        longer = own->play(second, true);
      },
      [&](const std::function<void()>& stop_if_asked) {
        StepOptions quiet = options;
        quiet.progress = [&](double /*share*/) { stop_if_asked(); };
        shorter = StepPlayer(job, stages, cluster, quiet, false).play(first, false);
      });
  return extend(shorter, std::move(longer).value(), beyond);
}

Seconds step_time(const Job& job, const Cluster& cluster, Engine engine) {
  return simulate_step(job, cluster, {.engine = engine, .time_only = true}).time;
}

}  // namespace rackcast
