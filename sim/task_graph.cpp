#include "sim/task_graph.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace rackcast::sim {

ResourceId TaskGraph::add_resource(double capacity) {
  if (!std::isfinite(capacity) || capacity <= 0) {
    throw std::logic_error("a resource needs a positive, finite capacity");
  }
  capacities_.push_back(capacity);
  return static_cast<ResourceId>(capacities_.size() - 1);
}

LoadId TaskGraph::add_load(Load load) {
  merge(load.demands);
  merge(load.holds);
  if (load.demands.empty()) throw std::logic_error("a load needs a resource to work on");
  loads_.push_back(std::move(load));
  return static_cast<LoadId>(loads_.size() - 1);
}

TaskId TaskGraph::join(std::span<const TaskId> tasks) {
  if (tasks.size() == 1) return tasks.front();
  const TaskId all = add({});
  for (const TaskId task : tasks) order(task, all);
  return all;
}

void merge(std::vector<Demand>& demands) {
  const auto before = [](const Demand& a, const Demand& b) {
    return a.resource != b.resource ? a.resource < b.resource : a.weight < b.weight;
  };
  if (!std::is_sorted(demands.begin(), demands.end(), before))
    std::sort(demands.begin(), demands.end(), before);
  std::size_t kept = 0;
  for (const Demand& demand : demands) {
    if (demand.weight <= 0) continue;
    if (kept > 0 && demands[kept - 1].resource == demand.resource) {
      demands[kept - 1].weight += demand.weight;
    } else {
      demands[kept++] = demand;
    }
  }
  demands.resize(kept);
}

Dependencies::Dependencies(const TaskGraph& graph)
    : nodes_(graph.tasks().size() + 2), successors_(graph.edges().size()) {
  for (const Edge& edge : graph.edges()) {
    ++nodes_[edge.before + 2].first;
    ++nodes_[edge.after].waiting;
  }
  for (std::uint32_t sum = 0; Node & node : nodes_) node.first = sum += node.first;
  for (const Edge& edge : graph.edges()) successors_[nodes_[edge.before + 1].first++] = edge.after;
}

}  // namespace rackcast::sim
