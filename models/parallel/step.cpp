#include "models/parallel/step.h"

#include <fmt/format.h>

#include "sim/engine.h"
#include "sim/simgrid/client.h"

namespace rackcast {
namespace {

// A steady pipeline repeats every round of microbatches. A step with more than kMostRounds rounds
// and kMostPasses passes is simulated at the two lengths of kShortRounds, and extrapolated
// linearly.
constexpr int kMostRounds = 16;
constexpr double kMostPasses = 1000;
constexpr std::array kShortRounds{4, 6};

// Measured: the simulator's memory for a task with its edges and times, and for a GPU's routes and
// links.
constexpr Bytes kBytesPerTask{110};
constexpr Bytes kSimgridBytesPerTask{200};
constexpr Bytes kBytesPerRank{8192};

Watts mean_draw(const PowerTimeline& power, Seconds length) {
  Watts sum;
  for (const PowerCurve& curve : power.curves) sum += slice_means(curve, length, 1).front();
  return sum / static_cast<double>(power.curves.size());
}

void check_budget(const Job& job, int microbatches, const StepOptions& options) {
  const bool folded = options.engine == Engine::kFolded;
  const RankSet ranks = folded ? RankSet{} : every_rank(job.stage_ranks(), lockstep_ranks(job));
  const Bytes each = options.engine == Engine::kSimgrid ? kSimgridBytesPerTask : kBytesPerTask;
  const double tasks = task_estimate(job, ranks, microbatches);
  const Bytes needed = each * tasks + kBytesPerRank * ranks.window * job.parallel.pp;
  if (needed <= options.memory_budget && tasks < sim::kNone / 4.0) return;
  throw Infeasible(fmt::format(
      "this simulation needs about {:.1f} GiB of memory, and {:.1f} GiB is free here; use {}",
      needed / kGiB, options.memory_budget / kGiB,
      folded ? "a shorter pipeline" : "--engine folded, or fewer GPUs"));
}

Step simulate_microbatches(const Job& job, const Stages& stages, const Cluster& cluster,
                           int microbatches, const StepOptions& options) {
  check_budget(job, microbatches, options);
  StepGraph graph(job, stages, cluster, options.engine != Engine::kFolded);
  graph.add_step(microbatches);
  const sim::Timeline timeline = options.engine == Engine::kSimgrid
                                     ? sim::simulate_on_simgrid(graph.graph)
                                     : sim::simulate(graph.graph, {options.progress, {}});
  Step step;
  step.time = step.period_played = timeline.length;
  step.ranks_per_island = graph.map.per_island();
  step.microbatches_played = microbatches;
  step.exact = graph.ranks.exact;
  if (options.inspect) options.inspect(graph, timeline);
  if (options.time_only) return step;

  const StepReading reading(graph, timeline);
  step.breakdown = reading.breakdown();
  step.power = reading.power();
  step.gpu_mean = mean_draw(step.power, step.time);
  step.busiest_links = reading.busiest_links();
  step.holdback = reading.holdback();
  return step;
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

Step simulate_stages(const Job& job, const Stages& stages, const Cluster& cluster,
                     const StepOptions& options) {
  const int microbatches = job.microbatches();
  const int pp = job.parallel.pp;
  const double pieces = job.shards_within_step() ? job.model.layers : job.chunks();
  if (options.no_shortcut || microbatches <= kMostRounds * pp ||
      pieces * microbatches <= kMostPasses) {
    return simulate_microbatches(job, stages, cluster, microbatches, options);
  }
  const int first = kShortRounds[0] * pp + microbatches % pp;
  const int second = kShortRounds[1] * pp + microbatches % pp;
  StepOptions unseen = options;
  unseen.inspect = {};
  const Step shorter = simulate_microbatches(job, stages, cluster, first, unseen);
  return extend(shorter, simulate_microbatches(job, stages, cluster, second, options),
                1.0 * (microbatches - second) / (second - first));
}

Seconds rough_step_time(const Job& job, const Cluster& cluster) {
  const Stages stages(job);
  const int microbatches = job.microbatches();
  const int pp = job.parallel.pp;
  const auto time_of = [&](int count) {
    return simulate_microbatches(job, stages, cluster, count, {.time_only = true}).time;
  };
  const int first = std::max(pp, 2);
  if (microbatches <= 4 * first) return time_of(microbatches);
  const Seconds longer = time_of(2 * first);
  return longer + (longer - time_of(first)) * (1.0 * microbatches / first - 2);
}

Seconds step_time(const Job& job, const Cluster& cluster, Engine engine) {
  return simulate_step(job, cluster, {.engine = engine, .time_only = true}).time;
}

}  // namespace rackcast
