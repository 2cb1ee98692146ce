#include "workloads/training/layout_queue.h"

#include <algorithm>
#include <limits>

#include "models/parallel/memory.h"
#include "sim/parallel_for.h"

namespace rackcast {
namespace {

// A margin: the closed-form count of parameters includes norms and biases that the blocks may not.
constexpr double kCountSafety = 0.98;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr LayoutScreen kNoFit{Seconds{kUnbounded}, Joules{kUnbounded}};
constexpr std::size_t kBatch = 4096;  // layouts that a thread screens at a time

Parameters split_parameters(const Model& model) {
  Model bare = model;
  bare.top_k = 0;
  const double dense = active_parameters(bare);
  return {dense * kCountSafety, (parameters(model) - dense) * kCountSafety};
}

}  // namespace

LayoutQueue::LayoutQueue(std::span<const LayoutCandidate> space, const Job& job,
                         const Cluster& cluster, Bytes room, const SearchOptions& options)
    : space_(space),
      job_(job),
      cluster_(cluster),
      room_(room),
      work_(options.work),
      parameters_(split_parameters(job.model)),
      shapes_(options.shapes != nullptr ? *options.shapes : own_shapes_),
      least_energy_{kUnbounded},
      queue_(space.size()) {
  for (std::uint32_t i = 0; i < space.size(); ++i) queue_[i].index = i;
  if (options.exhaustive) return;

  std::vector<std::pair<TimedShape*, StageBlocks*>> families(space.size());
  Job scratch = job;
  for (std::size_t i = 0; i < space.size(); ++i) {
    space[i].apply(scratch);
    if (may_fit(scratch, {}))
      families[i] = {&shapes_.family_of(scratch), shapes_.split_of(scratch)};
  }
  share_out((space.size() + kBatch - 1) / kBatch, work_, "bounding layouts",
            [&](std::size_t batch, const Work& /*own*/) {
              Job own = job;
              Joules energy{kUnbounded};
              for (auto i = batch * kBatch; i < std::min(space.size(), (batch + 1) * kBatch); ++i) {
                space[i].apply(own);
                const auto [family, split] = families[i];
                const LayoutScreen least = family == nullptr ? kNoFit : screen(own, *family, split);
                queue_[i] = {least.time.value, Bound::kFamily, queue_[i].index};
                energy = std::min(energy, least.energy);
              }
              const std::scoped_lock lock(mutex_);
              least_energy_ = std::min(least_energy_, energy);
            });
  std::erase_if(queue_, [](const Entry& entry) { return entry.floor == kUnbounded; });
  std::make_heap(queue_.begin(), queue_.end(), std::greater<>());
}

bool LayoutQueue::may_fit(const Job& job, Bytes activations) const {
  return state_floor(job, parameters_) + job.stack.runtime_memory + activations <= room_;
}

LayoutScreen LayoutQueue::screen(const Job& job, TimedShape& shape, StageBlocks* split) const {
  if (split == nullptr) return {};
  split->count(job);
  LayoutScreen least = kNoFit;
  {
    const std::scoped_lock lock(shape.mutex);
    if (may_fit(job, shape.saved(job, *split))) least = shape.screen(job, cluster_, *split);
    shape.shrink();
  }
  if (job.shards_within_step() && job.training.lora_rank == 0 && !job.model.takes_images() &&
      least.time.value < kUnbounded) {
    const Parameters held{parameters_.dense / job.parallel.tp,
                          parameters_.expert / job.expert_span()};
    least.time += sharding_waits(job, cluster_, held, least.time) * kFloorSafety;
  }
  return least;
}

LayoutQueue::Entry LayoutQueue::tightened(Entry entry, Job& job) {
  const auto next = [&](Seconds floor, Bound bound) {
    return Entry{std::max(entry.floor, floor.value), bound, entry.index};
  };
  const LayoutCandidate& candidate = space_[entry.index];
  candidate.apply(job);
  std::unique_lock shared(mutex_);
  TimedShape& shape = shapes_.of(job);
  StageBlocks* split = shapes_.split_of(job);
  Timed& timed = timed_[{&shape, candidate.gpus}];
  shared.unlock();
  if (entry.bound == Bound::kFamily) return next(screen(job, shape, split).time, Bound::kShape);

  const std::scoped_lock lock(shape.mutex);
  Stages& stages = shape.keep_stages(job);
  stages.cut(job);
  if (entry.bound == Bound::kShape && memory_floor(job, stages) > room_)
    return next(kNoFit.time, Bound::kCut);
  if (!timed.job) {
    timed.job = std::make_unique<Job>(job);
    timed.floor = std::make_unique<RoughFloor>(*timed.job, cluster_, stages);
    shape.remember(job, cluster_, timed.floor->latencies());
  }
  candidate.apply(*timed.job);
  return entry.bound == Bound::kShape ? next(timed.floor->of_present_cut(), Bound::kCut)
                                      : next(timed.floor->along_schedule(), Bound::kSchedule);
}

void LayoutQueue::drain(const std::function<double()>& cutoff,
                        const std::function<void(std::size_t index, double floor)>& visit) {
  // Puts the last one back, unless it is done with.
  const auto next = [&](std::optional<Entry> last) -> std::optional<Entry> {
    const std::scoped_lock lock(mutex_);
    if (last && last->floor < kUnbounded) {
      queue_.push_back(*last);
      std::push_heap(queue_.begin(), queue_.end(), std::greater<>());
    }
    if (queue_.empty() || queue_.front().floor > cutoff()) return std::nullopt;
    std::pop_heap(queue_.begin(), queue_.end(), std::greater<>());
    const Entry entry = queue_.back();
    queue_.pop_back();
    return entry;
  };
  // A thread that finds the queue empty stops. One that then fills it goes on.
  const std::size_t threads =
      work_.jobs > 0 ? work_.jobs : std::max(std::thread::hardware_concurrency(), 1U);
  share_out(threads, work_, "simulating layouts", [&](std::size_t /*thread*/, const Work& own) {
    Job scratch = job_;
    for (std::optional<Entry> entry; (entry = next(entry));) {
      own.progress("", 0);
      if (entry->bound == Bound::kSchedule) {
        visit(entry->index, entry->floor);
        entry.reset();
      } else {
        entry = tightened(*entry, scratch);
      }
    }
  });
}

}  // namespace rackcast
