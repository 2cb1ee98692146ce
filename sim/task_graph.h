// What the engine simulates: tasks, their dependencies, and the resources that they share.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "sim/prefetch.h"
#include "sim/units.h"

namespace rackcast::sim {

using TaskId = std::uint32_t;
using ResourceId = std::uint32_t;
using LoadId = std::uint32_t;
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

struct Demand {
  ResourceId resource = kNone;
  double weight = 1;
};

// A task's demands on resources. Many tasks share one load, as many messages share one path.
struct Load {
  std::vector<Demand> demands;  // a task at rate r takes weight x r of each
  std::vector<Demand> holds;    // taken off the capacity while it works, whatever its rate
};

// A task waits for its predecessors, then for `delay`, then does `work` at its fair rate.
struct Task {
  Seconds delay;
  double work = 0;  // in the units of its resources' capacities, times seconds
  LoadId load = kNone;
  std::uint32_t tag = kNone;  // the caller's own; the engine does not read it
};

struct Edge {
  TaskId before;
  TaskId after;
};

// Runs its tasks one after another, in the order queued.
struct Stream {
  TaskId last = kNone;
};

// Holds never take a resource below this share of its capacity, so that its users still finish.
inline constexpr double kUnholdableShare = 0.1;

class TaskGraph {
 public:
  ResourceId add_resource(double capacity);
  LoadId add_load(Load load);

  TaskId add(const Task& task) {
    tasks_.push_back(task);
    return static_cast<TaskId>(tasks_.size() - 1);
  }

  TaskId add(Stream& stream, const Task& task) {
    const TaskId id = add(task);
    order(stream.last, id);
    stream.last = id;
    return id;
  }

  // `after` starts once `before` has ended. A `before` of kNone is no constraint.
  void order(TaskId before, TaskId after) {
    if (before != kNone) edges_.push_back({before, after});
  }

  // A task that ends when all of these have.
  TaskId join(std::span<const TaskId> tasks);

  // Keeps the resources and the loads.
  void clear_tasks() {
    tasks_.clear();
    edges_.clear();
  }

  void reserve(std::size_t tasks, std::size_t edges) {
    tasks_.reserve(tasks);
    edges_.reserve(edges);
  }

  const std::vector<double>& capacities() const { return capacities_; }
  const std::vector<Load>& loads() const { return loads_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  const std::vector<Edge>& edges() const { return edges_; }

 private:
  std::vector<double> capacities_;
  std::vector<Load> loads_;
  std::vector<Task> tasks_;
  std::vector<Edge> edges_;
};

// Sorts by resource, and sums the weights on each.
void merge(std::vector<Demand>& demands);

// The edges by task, and how many predecessors each task still waits for.
class Dependencies {
 public:
  explicit Dependencies(const TaskGraph& graph);

  bool ready(TaskId task) const { return nodes_[task].waiting == 0; }

  std::span<const TaskId> successors(TaskId task) const {
    return {successors_.data() + nodes_[task].first, successors_.data() + nodes_[task + 1].first};
  }

  void prefetch(TaskId task) const { sim::prefetch(&nodes_[task]); }

  template <class Start>
  void finish(TaskId task, Start start) {
    for (const TaskId next : successors(task)) {
      if (--nodes_[next].waiting == 0) start(next);
    }
  }

 private:
  struct Node {
    std::uint32_t first = 0;  // of its successors
    std::uint32_t waiting = 0;
  };

  std::vector<Node> nodes_;
  std::vector<TaskId> successors_;
};

}  // namespace rackcast::sim
