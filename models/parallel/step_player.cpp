#include "models/parallel/step_player.h"

#include <fmt/format.h>

#include "sim/engine.h"
#include "sim/simgrid/client.h"

namespace rackcast {
namespace {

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

}  // namespace

StepPlayer::StepPlayer(const Job& job, const Stages& stages, const Cluster& cluster,
                       const StepOptions& options, std::optional<int> fewest)
    : options_(options), folded_(options.engine == Engine::kFolded) {
  claim(kBytesPerRank * (folded_ ? 0 : job.training.gpus));
  StepGraph& graph = graph_.emplace(job, stages, cluster, !folded_);
  if (options.engine != Engine::kFull || options.inspect) {
    graph.lay_routes();
    return;
  }
  graph.fold([&](int lanes) {
    if (!fewest) return;
    const double tasks = task_estimate(job, {.window = lanes, .folded = false}, *fewest);
    const Bytes needed =
        kBytesPerTask * tasks + kBytesPerPlayedRank * lanes * job.parallel.pp * graph.ranks.lane;
    if (needed > options.memory_budget) refuse(needed, options.memory_budget);
  });
}

Step StepPlayer::play(int microbatches, bool last, Settling* settling) {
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
  if (settling != nullptr) *settling = settling_of(graph, timeline, microbatches);
  if (options_.time_only) return step;

  const StepReading reading(graph, timeline);
  step.breakdown = reading.breakdown();
  step.power = reading.power();
  step.gpu_mean = mean_draw(step.power, step.time);
  step.busiest_links = reading.busiest_links();
  step.holdback = reading.holdback();
  return step;
}

void StepPlayer::claim(Bytes needed, double tasks) {
  const Bytes free = std::min(options_.memory_budget, claim_.claim(needed));
  if (needed <= free && tasks < sim::kNone / 4.0) return;
  refuse(needed, free);
}

void StepPlayer::refuse(Bytes needed, Bytes free) const {
  throw Infeasible(fmt::format(
      "this simulation needs about {:.1f} GiB of memory, and {:.1f} GiB is free here; use {}",
      needed / kGiB, free / kGiB,
      folded_ ? "a shorter pipeline" : "--engine folded, or fewer GPUs"));
}

}  // namespace rackcast
