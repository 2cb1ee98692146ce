#include "models/parallel/step_reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/hardware/power.h"
#include "sim/engine.h"

namespace rackcast {
namespace {

constexpr int kLinksPerTier = 3;
constexpr Seconds kRounding = 2 * sim::kTimeTolerance;

sim::ResourceId tightest_resource(const sim::TaskGraph& graph, sim::LoadId load) {
  const auto& demands = graph.loads()[load].demands;
  const auto share = [&](sim::Demand d) { return d.weight / graph.capacities()[d.resource]; };
  return std::max_element(demands.begin(), demands.end(),
                          [&](sim::Demand a, sim::Demand b) { return share(a) < share(b); })
      ->resource;
}

}  // namespace

StepReading::StepReading(const StepGraph& step, const sim::Timeline& timeline)
    : step_(step), timeline_(timeline), cause_(sim::last_predecessors(step.graph, timeline)) {}

void StepReading::add_wait(sim::TaskId task, Seconds since, Breakdown& time) const {
  Seconds until = timeline_.start[task];
  for (sim::TaskId at = cause_[task]; until > since && at != sim::kNone; at = cause_[at]) {
    const Label* label = step_.label_of(at);
    if (label == nullptr) continue;
    if (label->on_compute_stream()) break;
    const Seconds from = std::max(timeline_.start[at], since);
    time[label->activity] += until - from;
    until = from;
  }
  time[Activity::kBubble] += until - since;
}

Breakdown StepReading::breakdown() const {
  Breakdown time;
  std::vector<Seconds> free_at(step_.lanes.size());
  std::vector<int> uses(step_.labels.size());
  for (sim::TaskId task = 0; task < step_.graph.tasks().size(); ++task) {
    const Label* label = step_.label_of(task);
    if (label == nullptr || !label->on_compute_stream()) continue;
    Seconds& since = free_at[step_.places[task].lane];
    add_wait(task, since, time);
    since = timeline_.end[task];
    ++uses[step_.graph.tasks()[task].tag];
    // Only data-parallel kernels, by taking SMs, slow a pass down.
    const Activity slowed = label->kind == Label::Kind::kPass ? Activity::kDp : label->activity;
    const Seconds late = since - timeline_.start[task] - label->cost.duration;
    if (std::abs(late.value) > kRounding.value) time[slowed] += late;
  }
  for (const Activity activity : all_of_enum<Activity>()) {
    for (std::size_t i = 0; i < uses.size(); ++i) {
      time[activity] += step_.labels[i].cost.time[activity] * uses[i];
    }
    time[activity] *= 1.0 / static_cast<double>(step_.lanes.size());
  }
  return time;
}

PowerTimeline StepReading::power() const {
  const Gpu& gpu = step_.cluster.gpu;
  // A GPU that waits for a peer spins in NCCL's kernel.
  const Watts waiting = std::min(gpu.idle_power + link_power(gpu), gpu.limit());
  PowerTimeline power{std::vector<PowerCurve>(step_.lanes.size()),
                      step_.ranks.stage / step_.ranks.lanes()};
  std::vector<Seconds> free_at(step_.lanes.size());
  for (sim::TaskId task = 0; task < step_.graph.tasks().size(); ++task) {
    const Label* label = step_.label_of(task);
    if (label == nullptr || !label->on_compute_stream()) continue;
    const int lane = step_.places[task].lane;
    const Seconds start = timeline_.start[task];
    const Seconds took = timeline_.end[task] - start;
    if (start > free_at[lane]) power.curves[lane].push_back({free_at[lane], waiting});
    free_at[lane] = timeline_.end[task];
    if (took <= Seconds{}) continue;
    const Joules energy = label->cost.energy + link_power(gpu) * (took - label->cost.duration);
    power.curves[lane].push_back({start, std::min(gpu.idle_power + energy / took, gpu.limit())});
  }
  return power;
}

std::vector<LinkUse> StepReading::busiest_links() const {
  const sim::TaskGraph& graph = step_.graph;
  std::vector<double> work(graph.loads().size());
  std::vector<EnumArray<ProcessGroup, Seconds>> wire(step_.lanes.size());
  for (sim::TaskId task = 0; task < graph.tasks().size(); ++task) {
    if (graph.tasks()[task].load == sim::kNone) continue;
    work[graph.tasks()[task].load] += graph.tasks()[task].work;
    for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
      wire[step_.places[task].lane][peers] += step_.label_of(task)->cost.wire[peers];
    }
  }
  std::vector<double> used(graph.capacities().size());
  const auto add = [&](const sim::Load& load, double amount) {
    for (const auto& [resource, weight] : load.demands) {
      used[resource] += amount * weight / (graph.capacities()[resource] * timeline_.length.value);
    }
  };
  for (std::size_t load = 0; load < work.size(); ++load) add(graph.loads()[load], work[load]);
  for (std::size_t lane = 0; lane < wire.size(); ++lane) {
    for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
      const Route* route = step_.lanes[lane].routes[peers];
      if (route != nullptr) add(route->load, (wire[lane][peers] * route->rate).value);
    }
  }

  EnumArray<Tier, std::vector<std::pair<double, sim::ResourceId>>> by_tier;
  for (sim::ResourceId resource = 0; resource < used.size(); ++resource) {
    const std::optional<Link> link = step_.traffic.link_of(resource);
    if (!link || used[resource] <= 0) continue;
    // Rounded, so that equally busy links are listed in the order of their ids.
    by_tier[step_.network.tier(*link)].emplace_back(-std::round(used[resource] * 1e9), resource);
  }
  std::vector<LinkUse> busiest;
  for (const Tier tier : all_of_enum<Tier>()) {
    auto& links = by_tier[tier];
    const auto end = links.begin() + std::min<std::ptrdiff_t>(kLinksPerTier, std::ssize(links));
    std::partial_sort(links.begin(), end, links.end());
    std::for_each(links.begin(), end, [&](const auto& entry) {
      const Link link = step_.traffic.link_of(entry.second).value_or(Link{});
      busiest.push_back({tier, step_.network.name(link), used[entry.second]});
    });
  }
  return busiest;
}

namespace {

// A sound NIC may take as much of the critical path as the link that a fault has weakened. So such
// a link is named if it takes at least half of what the foremost does.
sim::ResourceId link_to_blame(const StepGraph& step, const std::vector<Seconds>& on_link) {
  auto blamed = static_cast<sim::ResourceId>(std::max_element(on_link.begin(), on_link.end()) -
                                             on_link.begin());
  if (step.cluster.faults.empty()) return blamed;
  const Cluster whole = without_faults(step.cluster);
  const Network sound(whole, true);
  Seconds most = on_link[blamed] / 2;
  for (sim::ResourceId id = 0; id < static_cast<sim::ResourceId>(on_link.size()); ++id) {
    if (on_link[id] <= most) continue;
    const auto link = step.traffic.link_of(id);
    if (!link || step.network.capacity(*link) >= sound.capacity(*link)) continue;
    blamed = id;
    most = on_link[id];
  }
  return blamed;
}

}  // namespace

std::optional<Straggler> StepReading::holdback() const {
  const sim::TaskGraph& graph = step_.graph;
  std::vector<Seconds> on_link(graph.capacities().size());
  std::vector<Seconds> on_lane(step_.lanes.size());
  // The last task added ends the step.
  for (auto task = static_cast<sim::TaskId>(graph.tasks().size() - 1); task != sim::kNone;
       task = cause_[task]) {
    const Label* label = step_.label_of(task);
    if (label == nullptr || label->kind == Label::Kind::kEnd) continue;
    const Seconds took = timeline_.end[task] - timeline_.start[task];
    const int lane = step_.places[task].lane;
    if (label->kind == Label::Kind::kPass) {
      const Breakdown& time = label->cost.time;
      on_lane[lane] += (time[Activity::kCompute] + time[Activity::kRecompute]) *
                       (1 - step_.lanes[lane].pricing->gpu_speed());
    } else if (timeline_.contended[task] != sim::kNone) {
      on_link[timeline_.contended[task]] += took - graph.tasks()[task].delay;
    } else {
      on_link[tightest_resource(graph, graph.tasks()[task].load)] +=
          took - graph.tasks()[task].delay;
    }
  }

  const auto lane = std::max_element(on_lane.begin(), on_lane.end());
  const auto resource = on_link.begin() + link_to_blame(step_, on_link);
  if (*lane > *resource) {
    const int rank = step_.lanes[lane - on_lane.begin()].slowest_rank;
    const int gpu = step_.map.gpu_of(rank);
    return Straggler{
        fmt::format("rank {} (GPU {}, in node {})", rank, gpu, gpu / step_.cluster.node.gpus), rank,
        *lane};
  }
  const auto link = step_.traffic.link_of(static_cast<sim::ResourceId>(resource - on_link.begin()));
  if (!link || *resource <= Seconds{}) return std::nullopt;
  return Straggler{step_.network.name(*link), std::nullopt, *resource};
}

}  // namespace rackcast
