#include "workloads/training/layout_queue.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "models/parallel/memory.h"
#include "models/parallel/stage_memory.h"
#include "sim/parallel_for.h"

namespace rackcast {
namespace {

// A margin: the closed-form count of parameters includes norms and biases that the blocks may not.
constexpr double kCountSafety = 0.98;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr LayoutScreen kNoFit{Seconds{kUnbounded}, Joules{kUnbounded}};
constexpr std::size_t kBatch = 4096;  // layouts that a thread screens at a time
// A second screen takes about as long as a turn at the lock, so threads take several at a time.
constexpr std::size_t kScreensInTurn = 16;
constexpr std::size_t kRecentFamilies = 16;

Parameters split_parameters(const Model& model) {
  Model bare = model;
  bare.top_k = 0;
  const double dense = active_parameters(bare);
  return {dense * kCountSafety, (parameters(model) - dense) * kCountSafety};
}

}  // namespace

LayoutQueue::LayoutQueue(const LayoutList& space, const Job& job, const Cluster& cluster,
                         Bytes room, const SearchOptions& options, double to_beat,
                         Closeness closeness)
    : space_(space),
      job_(job),
      cluster_(cluster),
      room_(room),
      to_beat_(to_beat),
      last_bound_(closeness == Closeness::kClose ? Bound::kSchedule : Bound::kCut),
      work_(options.work),
      parameters_(split_parameters(job.model)),
      shapes_(options.shapes != nullptr ? *options.shapes : own_shapes_),
      least_energy_{kUnbounded},
      queue_(space.size()) {
  for (std::uint32_t i = 0; i < space.size(); ++i) queue_[i].index = i;
  if (options.exhaustive) return;

  share_out((space.size() + kBatch - 1) / kBatch, work_, "bounding layouts",
            [&](std::size_t batch, const Work& /*own*/) {
              screen_by_family(batch * kBatch, std::min(space.size(), (batch + 1) * kBatch));
            });
  std::erase_if(queue_,
                [&](Entry entry) { return entry.floor == kUnbounded || entry.floor > to_beat; });
  std::make_heap(queue_.begin(), queue_.end(), std::greater<>());
}

// Neighbours in the space share their split, and a few families.
void LayoutQueue::screen_by_family(std::size_t first, std::size_t end) {
  Job job = job_;
  Joules energy{kUnbounded};
  std::vector<std::pair<TimedShapes::Family, TimedShape*>> recent;
  std::optional<TimedShapes::Split> split_for;
  StageBlocks* split = nullptr;
  for (std::size_t i = first; i < end; ++i) {
    space_.apply(i, job);
    const Bytes left = room_left(job);
    queue_[i] = {kUnbounded, Bound::kFamily, queue_[i].index};
    if (left < Bytes{}) continue;
    const std::optional<TimedShapes::Family> key = TimedShapes::family(job);
    const auto known = std::find_if(recent.rbegin(), recent.rend(),
                                    [&](const auto& it) { return it.first == key; });
    TimedShape* family = known == recent.rend() ? nullptr : known->second;
    if (family == nullptr) {
      const std::scoped_lock lock(mutex_);
      family = &shapes_.family_of(job);
      if (recent.size() == kRecentFamilies) recent.clear();
      if (key) recent.emplace_back(*key, family);
    }
    if (TimedShapes::split(job) != split_for) {
      const std::scoped_lock lock(mutex_);
      split = shapes_.split_of(job);
      split_for = TimedShapes::split(job);
    }
    const LayoutScreen least = screen(job, left, *family, split);
    queue_[i].floor = least.time.value;
    energy = std::min(energy, least.energy);
  }
  const std::scoped_lock lock(mutex_);
  least_energy_ = std::min(least_energy_, energy);
}

Bytes LayoutQueue::room_left(const Job& job) const {
  return room_ - state_floor_at_loss(job, parameters_) - job.stack.runtime_memory;
}

LayoutScreen LayoutQueue::screen(const Job& job, Bytes left, TimedShape& shape,
                                 StageBlocks* split) const {
  if (split == nullptr) return {};
  split->count(job);
  LayoutScreen least = kNoFit;
  {
    const std::scoped_lock lock(shape.mutex);
    if (shape.saved(job, *split) <= left)
      least = shape.screen(job, cluster_, *split, shapes_.expects_graphs());
    shape.shrink();
  }
  if (job.shards_within_step() && job.training.lora_rank == 0 && !job.model.takes_images() &&
      least.time.value < to_beat_) {
    const Parameters held{parameters_.dense / job.parallel.tp,
                          parameters_.expert / job.expert_span()};
    least.time += sharding_waits(job, cluster_, held, least.time) * kFloorSafety;
  }
  return least;
}

LayoutQueue::Entry LayoutQueue::tightened(const Taken& taken, Job& job) {
  const Entry entry = taken.entry;
  const auto next = [&](Seconds floor, Bound bound) {
    return Entry{std::max(entry.floor, floor.value), bound, entry.index};
  };
  const LayoutCandidate candidate = space_[entry.index];
  candidate.apply(job);
  TimedShape& shape = *taken.shape;
  if (entry.bound == Bound::kFamily)
    return next(screen(job, room_left(job), shape, taken.split).time, Bound::kShape);

  Timed& timed = *taken.timed;
  const std::scoped_lock lock(shape.mutex);
  Stages& stages = shape.keep_stages(job);
  stages.cut(job);
  if (entry.bound == Bound::kShape && memory_floor(job, stages) > room_)
    return next(kNoFit.time, Bound::kCut);
  if (!timed.job) {
    // It costs less than timing the shape.
    if (stage_memory(job, stages, 0).within({}).peak() > room_)
      return next(kNoFit.time, Bound::kCut);
    timed.job = std::make_unique<Job>(job);
    timed.floor = std::make_unique<RoughFloor>(*timed.job, cluster_, stages);
    shape.remember(job, cluster_, timed.floor->latencies());
  }
  candidate.apply(*timed.job);
  return entry.bound == Bound::kShape ? next(timed.floor->of_present_cut(), Bound::kCut)
                                      : next(timed.floor->along_schedule(), Bound::kSchedule);
}

void LayoutQueue::exchange(std::vector<Taken>& taken, std::size_t most, double cutoff, Job& job) {
  const std::scoped_lock lock(mutex_);
  for (const Taken& last : taken) {
    if (last.entry.floor == kUnbounded || last.entry.floor > cutoff) continue;
    queue_.push_back(last.entry);
    std::push_heap(queue_.begin(), queue_.end(), std::greater<>());
  }
  taken.clear();
  while (taken.size() < most && !queue_.empty() && queue_.front().floor <= cutoff) {
    const Entry entry = queue_.front();
    if (!taken.empty() && entry.bound != Bound::kFamily) return;
    std::pop_heap(queue_.begin(), queue_.end(), std::greater<>());
    queue_.pop_back();
    Taken& next = taken.emplace_back(Taken{entry});
    if (entry.bound <= last_bound_) return;
    space_.apply(entry.index, job);
    next.shape = &shapes_.of(job);
    if (entry.bound != Bound::kFamily) {
      next.timed = &timed_[{next.shape, job.training.gpus}];
      return;
    }
    next.split = shapes_.split_of(job);
  }
}

void LayoutQueue::drain(const std::function<double()>& cutoff,
                        const std::function<void(std::size_t index, double floor)>& visit) {
  // A thread that finds the queue empty stops. One that then fills it goes on.
  const std::size_t threads = threads_of(work_.jobs);
  share_out(threads, work_, "simulating layouts", [&](std::size_t /*thread*/, const Work& own) {
    Job scratch = job_;
    std::vector<Taken> taken;
    do {
      own.progress("", 0);
      for (Taken& each : taken) {
        if (each.entry.bound <= last_bound_) {
          visit(each.entry.index, std::exchange(each.entry.floor, kUnbounded));
        } else {
          each.entry = tightened(each, scratch);
        }
      }
      exchange(taken, threads > 1 ? kScreensInTurn : 1, cutoff(), scratch);
    } while (!taken.empty());
  });
}

}  // namespace rackcast
