#include "models/parallel/step_reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/hardware/power.h"
#include "sim/engine.h"

namespace rackcast {
namespace {

constexpr std::size_t kLinksPerTier = 3;
constexpr Seconds kRounding = 2 * sim::kTimeTolerance;

// The link, or else the resource, of which a load takes the largest share.
sim::ResourceId tightest_resource(const StepGraph& step, sim::LoadId load) {
  const auto& demands = step.graph.loads()[load].demands;
  const auto share = [&](sim::Demand d) {
    return std::pair(step.traffic.link_of(d.resource).has_value(),
                     d.weight / step.graph.capacities()[d.resource]);
  };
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
  const int played = step_.lanes_of_stage();
  std::vector<double> shares(played);  // of the job's GPUs, that a stage's lane stands for
  for (int lane = 0; lane < step_.ranks.lanes(); ++lane)
    shares[step_.twins.of_lane(lane)] += 1.0 / (step_.ranks.lanes() * step_.job.parallel.pp);
  std::vector<Breakdown> waits(step_.lanes.size());
  std::vector<Seconds> free_at(step_.lanes.size());
  std::vector<double> uses(step_.labels.size());
  for (sim::TaskId task = 0; task < step_.graph.tasks().size(); ++task) {
    const Label* label = step_.label_of(task);
    if (label == nullptr || !label->on_compute_stream()) continue;
    const int lane = step_.places[task].lane;
    Seconds& since = free_at[lane];
    add_wait(task, since, waits[lane]);
    since = timeline_.end[task];
    uses[step_.graph.tasks()[task].tag] += shares[lane % played];
    // Only data-parallel kernels, by taking SMs, slow a pass down.
    const Activity slowed = label->kind == Label::Kind::kPass ? Activity::kDp : label->activity;
    const Seconds late = since - timeline_.start[task] - label->cost.duration;
    if (std::abs(late.value) > kRounding.value) waits[lane][slowed] += late;
  }
  Breakdown time;
  for (const Activity activity : all_of_enum<Activity>()) {
    for (std::size_t i = 0; i < uses.size(); ++i) {
      time[activity] += step_.labels[i].cost.time[activity] * uses[i];
    }
    for (std::size_t lane = 0; lane < waits.size(); ++lane)
      time[activity] += waits[lane][activity] * shares[lane % played];
  }
  return time;
}

PowerTimeline StepReading::power() const {
  const Gpu& gpu = step_.cluster.gpu;
  // A GPU that waits for a peer spins in NCCL's kernel.
  const Watts waiting = std::min(gpu.idle_power + link_power(gpu), gpu.limit());
  std::vector<PowerCurve> curves(step_.lanes.size());
  std::vector<Seconds> free_at(step_.lanes.size());
  for (sim::TaskId task = 0; task < step_.graph.tasks().size(); ++task) {
    const Label* label = step_.label_of(task);
    if (label == nullptr || !label->on_compute_stream()) continue;
    const int lane = step_.places[task].lane;
    const Seconds start = timeline_.start[task];
    const Seconds took = timeline_.end[task] - start;
    if (start > free_at[lane]) curves[lane].push_back({free_at[lane], waiting});
    free_at[lane] = timeline_.end[task];
    if (took <= Seconds{}) continue;
    const Joules energy = label->cost.energy + link_power(gpu) * (took - label->cost.duration);
    curves[lane].push_back({start, std::min(gpu.idle_power + energy / took, gpu.limit())});
  }
  const int ranks = step_.ranks.stage / step_.ranks.lanes();
  if (step_.twins.lanes.empty()) return {std::move(curves), ranks};
  std::vector<int> drawn;
  for (int stage = 0; stage < step_.job.parallel.pp; ++stage) {
    for (const int twin : step_.twins.lanes) drawn.push_back(stage * step_.lanes_of_stage() + twin);
  }
  return shared_curves(std::move(curves), drawn, ranks);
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
    used[resource] = used[step_.twins.of_resource(resource)];
    if (!link || used[resource] <= 0) continue;
    // Rounded, so that equally busy links are listed in the order of their ids.
    const std::pair entry(-std::round(used[resource] * 1e9), resource);
    auto& links = by_tier[step_.network.tier(*link)];
    links.insert(std::upper_bound(links.begin(), links.end(), entry), entry);
    if (links.size() > kLinksPerTier) links.pop_back();
  }
  std::vector<LinkUse> busiest;
  for (const Tier tier : all_of_enum<Tier>()) {
    for (const auto& [order, resource] : by_tier[tier]) {
      const Link link = step_.traffic.link_of(resource).value_or(Link{});
      busiest.push_back({tier, step_.network.name(link), used[resource]});
    }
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
    const auto charge_lane = [&](const Label& pass) {
      const Breakdown& time = pass.cost.time;
      on_lane[lane] += (time[Activity::kCompute] + time[Activity::kRecompute]) *
                       (1 - step_.lanes[lane].pricing->gpu_speed());
    };
    const sim::Task& spec = graph.tasks()[task];
    if (label->kind == Label::Kind::kPass) charge_lane(*label);
    if (label->kind == Label::Kind::kPass || spec.load == sim::kNone) continue;
    Seconds lost = took - spec.delay;
    if (label->kind == Label::Kind::kPacedFlow) {
      sim::TaskId pass = task;
      while (step_.label_of(pass)->kind != Label::Kind::kPass) ++pass;
      charge_lane(*step_.label_of(pass));
      lost = timeline_.end[task] - timeline_.end[pass];
    }
    const sim::ResourceId contended = timeline_.contended[task];
    on_link[contended != sim::kNone ? contended : tightest_resource(step_, spec.load)] += lost;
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
