#include "workloads/training/ranking.h"

#include <algorithm>
#include <limits>
#include <map>

#include "models/parallel/memory.h"
#include "models/parallel/step.h"
#include "sim/parallel_for.h"
#include "workloads/training/layout_queue.h"

namespace rackcast {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// A margin: slowing some flows by oversubscription can, rarely, end a step a little sooner.
constexpr double kOversubscriptionSafety = 0.995;
// From here on, routing over oversubscribed uplinks takes longer than the rest of a simulation.
constexpr int kManyUplinks = 4096;

// A candidate's score and its index. Ties go to the lower index.
using Scored = std::pair<double, std::size_t>;

// The best few candidates so far. Thread-safe.
class Leaders {
 public:
  Leaders(std::size_t places, double to_beat) : places_(places), cutoff_(to_beat) {}

  void enter(Scored entry) {
    const std::scoped_lock lock(mutex_);
    if (entry.first >= cutoff_) return;
    best_.insert(std::upper_bound(best_.begin(), best_.end(), entry), entry);
    if (best_.size() > places_) best_.pop_back();
    if (best_.size() == places_) cutoff_ = std::min(cutoff(), best_.back().first * (1 + 1e-9));
  }
  // A score above this cannot be among the best.
  double cutoff() const { return cutoff_; }
  const std::vector<Scored>& best() const { return best_; }

 private:
  std::size_t places_;
  std::mutex mutex_;
  std::vector<Scored> best_;
  std::atomic<double> cutoff_;
};

}  // namespace

std::vector<Alternative> fastest_of(std::span<const LayoutCandidate> space,
                                    const Scenario& scenario, double headroom,
                                    const SearchOptions& options) {
  return faster_than(Seconds{kNever}, LayoutList(space), scenario, headroom, options);
}

std::vector<Alternative> faster_than(Seconds to_beat, const LayoutList& space,
                                     const Scenario& scenario, double headroom,
                                     const SearchOptions& options) {
  const Cluster cluster = healthy(scenario.cluster);
  const Bytes room = usable_memory(cluster.gpu) * (1 - headroom);
  const auto job_at = [&](std::size_t index) {
    Job job = scenario.job;
    space.apply(index, job);
    return job;
  };
  // A lower bound: a non-blocking fabric is never slower than an oversubscribed one.
  const Cluster untapered = non_blocking(cluster);
  const bool screens = !options.exhaustive && scenario.job.training.gpus >= kManyUplinks &&
                       (cluster.fabric.taper(0) > 1 || cluster.fabric.taper(1) > 1);
  Leaders leaders(options.top, to_beat.value);
  // Which layouts a tolerance spares depends on the order in which they come.
  SearchOptions ordered = options;
  if (options.tolerance > 0) ordered.work.jobs = 1;
  const auto cutoff = [&] { return leaders.cutoff() / (1 + options.tolerance); };
  LayoutQueue(space, scenario.job, cluster, room, ordered, cutoff(), Closeness::kClose)
      .drain(cutoff, [&](std::size_t index, double /*floor*/) {
        const Job job = job_at(index);
        const Stages stages(job);
        if (peak_memory(job, stages, cluster.gpu).peak() > room) return;
        const auto time_on = [&](const Cluster& machine) {
          return simulate_stages(job, stages, machine, {.time_only = true}).time.value;
        };
        if (screens && cutoff() < kNever && time_on(untapered) * kOversubscriptionSafety > cutoff())
          return;
        leaders.enter({time_on(cluster), index});
      });

  std::vector<Alternative> best;
  for (const auto& [time, index] : leaders.best()) {
    const Job job = job_at(index);
    best.push_back({job, Seconds{time}, peak_memory(job, cluster.gpu).peak()});
  }
  return best;
}

StepFloor floor_of(const LayoutList& space, const Scenario& scenario, double headroom,
                   TimedShapes& shapes, Closeness closeness) {
  const Cluster cluster = healthy(scenario.cluster);
  const Bytes room = usable_memory(cluster.gpu) * (1 - headroom);
  const SearchOptions options{.shapes = &shapes};
  LayoutQueue queue(space, scenario.job, cluster, room, options, kNever, closeness);
  double least = kNever;
  Job job = scenario.job;
  queue.drain([&] { return std::nextafter(least, 0); },
              [&](std::size_t index, double floor) {
                space.apply(index, job);
                Stages& stages = shapes.of(job).keep_stages(job);
                stages.cut(job);
                if (peak_memory(job, stages, cluster.gpu).peak() <= room) least = floor;
              });
  return {Seconds{least}, queue.least_energy()};
}

LayoutCandidate leanest_of(std::span<const LayoutCandidate> space, const Scenario& scenario,
                           const Work& work) {
  Job job = scenario.job;
  std::map<BlockShape, std::vector<std::size_t>> by_shape;
  for (std::size_t i = 0; i < space.size(); ++i) {
    space[i].apply(job);
    by_shape[block_shape(job)].push_back(i);
  }
  const std::vector<std::pair<BlockShape, std::vector<std::size_t>>> shapes(by_shape.begin(),
                                                                            by_shape.end());
  std::vector<Scored> floors(space.size());
  share_out(shapes.size(), work, "bounding layouts", [&](std::size_t shape, const Work& /*own*/) {
    Job own = job;
    std::optional<Stages> stages;
    for (const std::size_t i : shapes[shape].second) {
      space[i].apply(own);
      stages ? stages->cut(own) : void(stages.emplace(own));
      floors[i] = {memory_floor(own, *stages).value, i};
    }
  });
  std::sort(floors.begin(), floors.end());
  Scored least{kNever, 0};
  for (const auto& [floor, index] : floors) {
    if (floor > least.first) break;
    space[index].apply(job);
    least = std::min(least, {peak_memory(job, scenario.cluster.gpu).peak().value, index});
  }
  return space[least.second];
}

}  // namespace rackcast
