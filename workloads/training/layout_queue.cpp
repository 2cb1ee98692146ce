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

Parameters split_parameters(const Model& model) {
  Model bare = model;
  bare.top_k = 0;
  const double dense = active_parameters(bare);
  return {dense * kCountSafety, (parameters(model) - dense) * kCountSafety};
}

}  // namespace

LayoutQueue::LayoutQueue(std::span<const LayoutCandidate> space, const Job& job,
                         const Cluster& cluster, Bytes room, const SearchOptions& options)
    : space_(space), job_(job), cluster_(cluster), room_(room), work_(options.work) {
  if (options.exhaustive) {
    for (std::size_t i = 0; i < space.size(); ++i) queue_.push({.index = i});
    return;
  }
  TimedShapes& shapes = options.shapes != nullptr ? *options.shapes : own_shapes_;
  const Parameters whole = split_parameters(job.model);
  std::map<std::pair<const TimedShape*, int>, std::size_t> known;
  Job own = job;
  for (std::size_t i = 0; i < space.size(); ++i) {
    space[i].apply(own);
    const Bytes state = state_floor(own, whole) + job.stack.runtime_memory;
    if (state > room) continue;
    TimedShape& shape = shapes.of(own);
    const auto [group, fresh] = known.try_emplace({&shape, space[i].gpus}, groups_.size());
    if (fresh) groups_.push_back({&shape});
    groups_[group->second].members.push_back({i, shapes.split_of(own), state.value});
  }
  share_out(groups_.size(), work_, "bounding layouts",
            [&](std::size_t i, const Work& /*own*/) { screen(groups_[i]); });
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (!groups_[i].members.empty())
      queue_.push({groups_[i].members.front().screen, Bound::kScreen, i, i});
  }
}

void LayoutQueue::screen(Group& group) {
  TimedShape& shape = *group.shape;
  const std::scoped_lock lock(shape.mutex);
  Job own = job_;
  group.least_energy = Joules{kUnbounded};
  for (Member& member : group.members) {
    space_[member.index].apply(own);
    const Bytes state{member.screen};
    LayoutScreen least;
    if (member.split != nullptr) {
      member.split->count(own);
      const bool may_fit = state + shape.saved(own, *member.split) <= room_;
      least = may_fit ? shape.screen(own, cluster_, *member.split)
                      : LayoutScreen{Seconds{kUnbounded}, Joules{kUnbounded}};
    }
    member.screen = least.time.value;
    group.least_energy = std::min(group.least_energy, least.energy);
  }
  shape.shrink();
  std::erase_if(group.members, [](const Member& member) { return member.screen == kUnbounded; });
  std::sort(group.members.begin(), group.members.end(),
            [](const Member& a, const Member& b) { return a.screen < b.screen; });
}

void LayoutQueue::push(const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  queue_.push(entry);
}

void LayoutQueue::open(std::size_t index, double cutoff) {
  Group& group = groups_[index];
  TimedShape& shape = *group.shape;
  const std::scoped_lock lock(shape.mutex);
  Job& own = *(group.job = std::make_unique<Job>(job_));
  space_[group.members.front().index].apply(own);
  Stages& stages = shape.stages(own);
  for (const Member& member : group.members) {
    if (member.screen > cutoff) break;
    space_[member.index].apply(own);
    stages.cut(own);
    if (memory_floor(own, stages) > room_) continue;
    if (!group.floor) group.floor = std::make_unique<RoughFloor>(own, cluster_, stages);
    push({group.floor->of_present_cut().value, Bound::kCut, member.index, index});
  }
  if (group.floor) shape.remember(own, cluster_, group.floor->latencies());
  shape.shrink();
}

void LayoutQueue::tighten(Entry entry) {
  const Group& group = groups_[entry.group];
  const std::scoped_lock lock(group.shape->mutex);
  Job& own = *group.job;
  space_[entry.index].apply(own);
  Stages& stages = group.shape->stages(own);
  stages.cut(own);
  entry.floor = std::max(entry.floor, group.floor->along_schedule().value);
  entry.bound = Bound::kSchedule;
  push(entry);
}

void LayoutQueue::drain(const std::function<double()>& cutoff,
                        const std::function<void(std::size_t index, double floor)>& visit) {
  const auto next = [&]() -> std::optional<Entry> {
    const std::scoped_lock lock(mutex_);
    if (queue_.empty() || queue_.top().floor > cutoff()) return std::nullopt;
    const Entry entry = queue_.top();
    queue_.pop();
    return entry;
  };
  // A thread that finds the queue empty stops. One that then fills it goes on.
  const std::size_t threads =
      work_.jobs > 0 ? work_.jobs : std::max(std::thread::hardware_concurrency(), 1U);
  share_out(threads, work_, "simulating layouts", [&](std::size_t /*thread*/, const Work& own) {
    while (const std::optional<Entry> entry = next()) {
      own.progress("", 0);
      if (entry->bound == Bound::kScreen) open(entry->group, cutoff());
      if (entry->bound == Bound::kCut) tighten(*entry);
      if (entry->bound == Bound::kSchedule) visit(entry->index, entry->floor);
    }
  });
}

Joules LayoutQueue::least_energy() const {
  Joules least{kUnbounded};
  for (const Group& group : groups_) least = std::min(least, group.least_energy);
  return least;
}

}  // namespace rackcast
