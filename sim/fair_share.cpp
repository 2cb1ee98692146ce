#include "sim/fair_share.h"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <utility>

#include "sim/prefetch.h"
#include "sim/redundant_resources.h"

namespace rackcast::sim {
namespace {

// Rates within this ratio count as equal.
constexpr double kSlack = 1 + 1e-9;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr std::size_t kMostPrefetched = 32;

}  // namespace

FairShare::FairShare(const TaskGraph& graph)
    : graph_(graph),
      first_flows_(graph.loads().size(), kNone),
      rooms_(graph.capacities().size() + 2),
      held_(graph.capacities().size()) {
  const std::vector<bool> redundant = redundant_resources(graph);
  paths_.reserve(graph.loads().size());
  for (const Load& load : graph.loads()) {
    double alone = kUnlimited;
    const auto first = static_cast<std::uint32_t>(demands_.size());
    for (const auto& [resource, weight] : load.demands) {
      if (redundant[resource]) continue;
      demands_.push_back({resource, weight / graph.capacities()[resource]});
      ++rooms_[resource + 2].first_use;
      alone = std::min(alone, graph.capacities()[resource] / weight);
    }
    paths_.push_back({first, static_cast<std::uint32_t>(demands_.size()) - first, alone});
    holds_.push_back(!load.holds.empty());
  }
  for (std::size_t r = 1; r < rooms_.size(); ++r) rooms_[r].first_use += rooms_[r - 1].first_use;
  uses_.resize(demands_.size());
  for (LoadId load = 0; load < paths_.size(); ++load) {
    for (const auto& [resource, weight] : demands(paths_[load]))
      uses_[rooms_[resource + 1].first_use++] = {load, weight};
  }
}

void FairShare::prefetch_demands(LoadId load) const {
  for (const Demand& demand : demands(paths_[load])) sim::prefetch(&demand);
}

void FairShare::prefetch_rooms(const Path& path) const {
  if (path.demands > kMostPrefetched) return;
  for (const Demand& demand : demands(path)) sim::prefetch(&rooms_[demand.resource]);
}

void FairShare::prefetch(std::span<const LoadId> loads) const {
  for (const LoadId load : loads) prefetch_demands(load);
  for (const LoadId load : loads) prefetch_rooms(paths_[load]);
}

template <class Visit>
void FairShare::each_user(ResourceId resource, Visit visit) const {
  for (auto i = rooms_[resource].first_use; i < rooms_[resource + 1].first_use; ++i) {
    const auto [load, weight] = uses_[i];
    for (FlowId id = first_flows_[load]; id != kNone; id = flows_[id].next) visit(id, weight);
  }
}

FairShare::FlowId FairShare::add(LoadId load) {
  if (free_.empty()) {
    free_.push_back(static_cast<FlowId>(flows_.size()));
    flows_.emplace_back();
  }
  const FlowId id = free_.back();
  free_.pop_back();
  const Path path = paths_[load];
  Flow& flow = flows_[id];
  flow.path = path;
  flow.load = load;
  flow.next = std::exchange(first_flows_[load], id);
  flow.cursor = 0;
  flow.fresh = true;
  flow.rate = path.alone;
  bool fits = true;
  for (const auto& [resource, weight] : demands(path)) {
    Room& room = rooms_[resource];
    ++room.users;
    room.spare -= weight * path.alone;
    if (room.spare >= weight * path.alone * (1 - kSlack)) continue;
    fits = false;
    sim::prefetch(&uses_[room.first_use]);
  }
  fresh_.push_back(id);
  if (!fits) opened_.push_back(id);
  if (holds_[load]) hold(load, 1);
  return id;
}

void FairShare::remove(FlowId flow) {
  Flow& gone = flows_[flow];
  if (gone.fresh) {
    std::erase(fresh_, flow);
    std::erase(opened_, flow);
  }
  set_bottleneck(gone, kNone);
  FlowId* link = &first_flows_[gone.load];
  while (*link != flow) link = &flows_[*link].next;
  *link = gone.next;
  for (const auto& [resource, weight] : demands(gone.path)) {
    Room& room = rooms_[resource];
    // Resetting an idle resource keeps rounding errors from building up.
    const std::array spare{room.spare + weight * gone.rate, 1.0};
    room.spare = spare[--room.users == 0 ? 1 : 0];
    if (room.limited > 0) relieved_.push_back(resource);
  }
  if (holds_[gone.load]) hold(gone.load, -1);
  free_.push_back(flow);
}

void FairShare::hold(LoadId load, int sign) {
  for (const auto& [resource, amount] : graph_.loads()[load].holds) {
    double& held = held_[resource];
    const double before = std::min(held, 1 - kUnholdableShare);
    held += sign * amount / graph_.capacities()[resource];
    if (held < kSlack - 1) held = 0;
    Room& room = rooms_[resource];
    room.users += sign;
    room.spare = room.users == 0 ? 1 : room.spare + (before - std::min(held, 1 - kUnholdableShare));
    resized_.push_back(resource);
  }
}

void FairShare::set_bottleneck(Flow& flow, ResourceId resource) {
  if (flow.bottleneck != kNone) --rooms_[flow.bottleneck].limited;
  flow.bottleneck = resource;
  if (resource != kNone) ++rooms_[resource].limited;
}

std::span<const FairShare::FlowId> FairShare::solve() {
  changed_.clear();
  for (const FlowId id : opened_) open(id);
  for (const ResourceId r : resized_) {
    each_user(r, [&](FlowId id, double /*weight*/) {
      if (!flows_[id].open) open(opened_.emplace_back(id));
    });
  }
  resized_.clear();
  open_relieved();
  if (open_flows_ > 0) fill();

  for (const FlowId id : fresh_) {
    flows_[id].fresh = false;
    if (!flows_[id].settled) changed_.push_back(id);
  }
  fresh_.clear();
  for (const FlowId id : changed_) flows_[id].settled = false;
  return changed_;
}

void FairShare::open(FlowId id) {
  Flow& flow = flows_[id];
  flow.open = true;
  ++open_flows_;
  set_bottleneck(flow, kNone);
  for (const auto& [resource, weight] : demands(flow.path)) {
    Room& room = rooms_[resource];
    room.spare += weight * flow.rate;
    room.rising += weight;
    ++room.open;
  }
}

bool FairShare::is_overfull(ResourceId resource) const {
  return rooms_[resource].spare < 2 * (1 - kSlack);
}

// An open flow stops rising, or another is slowed.
void FairShare::settle(FlowId id, double rate, ResourceId bottleneck) {
  Flow& flow = flows_[id];
  if (!flow.open) prefetch_rooms(flow.path);
  const bool slowed = rate * kSlack < flow.rate;
  const double taken = flow.open ? rate : rate - flow.rate;
  set_bottleneck(flow, bottleneck);
  for (const auto& [resource, weight] : demands(flow.path)) {
    Room& room = rooms_[resource];
    room.spare -= weight * taken;
    if (flow.open) {
      room.rising = --room.open == 0 ? 0 : room.rising - weight;
      if (room.open == 0 && resource != bottleneck && is_overfull(resource))
        overfull_.push_back(resource);
    }
    if (slowed && room.limited > 0 && resource != bottleneck) relieved_.push_back(resource);
  }
  flow.rate = rate;
  if (std::exchange(flow.open, false)) --open_flows_;
  if (!std::exchange(flow.settled, true)) changed_.push_back(id);
}

bool FairShare::holds_back(ResourceId resource, const Flow& flow) const {
  if (rooms_[resource].spare > 2 * (kSlack - 1) || rooms_[resource].open > 0) return false;
  bool fastest = true;
  each_user(resource, [&](FlowId id, double /*weight*/) {
    fastest &= flows_[id].rate <= flow.rate * kSlack;
  });
  return fastest;
}

// Links fill in simple ratios, so a ring that crosses thousands usually has a second bottleneck.
bool FairShare::has_bottleneck(Flow& flow) {
  const std::span<const Demand> all = demands(flow.path);
  prefetch_rooms(flow.path);
  for (std::size_t tried = 0; tried < all.size(); ++tried) {
    if (++flow.cursor >= all.size()) flow.cursor = 0;
    if (!holds_back(all[flow.cursor].resource, flow)) continue;
    set_bottleneck(flow, all[flow.cursor].resource);
    return true;
  }
  return false;
}

void FairShare::open_relieved() {
  for (const ResourceId r : relieved_) sim::prefetch(&uses_[rooms_[r].first_use]);
  for (const ResourceId r : relieved_) {
    if (rooms_[r].limited == 0) continue;
    each_user(r, [&](FlowId id, double /*weight*/) {
      Flow& flow = flows_[id];
      if (flow.bottleneck == r && !flow.settled && !has_bottleneck(flow))
        open(opened_.emplace_back(id));
    });
  }
  relieved_.clear();
}

// The rate of its open flows at which it is full, once every faster flow is slowed to that rate.
double FairShare::level_of(ResourceId resource) const {
  const Room& room = rooms_[resource];
  double level = room.spare > 0 ? room.spare / room.rising : 0;
  while (room.users > room.open) {
    double spare = room.spare;
    double sharing = room.rising;
    double slowest = kUnlimited;
    each_user(resource, [&](FlowId id, double weight) {
      const Flow& flow = flows_[id];
      if (flow.open || flow.rate <= level) return;
      spare += weight * flow.rate;
      sharing += weight;
      slowest = std::min(slowest, flow.rate);
    });
    level = std::max(level, spare / sharing);
    if (level <= slowest) break;
  }
  return level;
}

FairShare::Limit FairShare::limit_of(FlowId id) const {
  const Path& path = flows_[id].path;
  Limit limit{path.alone, id, kNone};
  for (const Demand& demand : demands(path)) {
    const ResourceId r = demand.resource;
    if (rooms_[r].spare * kSlack >= rooms_[r].rising * limit.level) continue;
    const double level = level_of(r);
    if (level * kSlack < limit.level) limit = {level, id, r};
  }
  return limit;
}

void FairShare::queue(const Limit& limit) {
  limits_.push_back(limit);
  std::push_heap(limits_.begin(), limits_.end(), std::greater<>());
}

// A flow that is opened `beside_others`, whose limits are queued already, may lower those.
void FairShare::queue_opened(bool beside_others) {
  for (const FlowId id : opened_) {
    queue(limit_of(id));
    if (!beside_others) continue;
    for (const Demand& demand : demands(flows_[id].path)) {
      const ResourceId r = demand.resource;
      if (rooms_[r].open > 1) queue({rooms_[r].spare / rooms_[r].rising, kNone, r});
    }
  }
  opened_.clear();
}

// A resource's level only grows as its flows settle, so a limit is mended when it is next.
void FairShare::fill() {
  limits_.clear();
  queue_opened(false);
  double level = -1;
  while (!limits_.empty()) {
    std::pop_heap(limits_.begin(), limits_.end(), std::greater<>());
    const auto [known, flow, resource] = limits_.back();
    limits_.pop_back();
    if (flow == kNone ? rooms_[resource].open == 0 && !is_overfull(resource) : !flows_[flow].open)
      continue;
    const double now = resource == kNone ? known : level_of(resource);
    if (now > known * kSlack) {
      queue(flow == kNone ? Limit{now, kNone, resource} : limit_of(flow));
      continue;
    }
    if (now > level * kSlack) level = now;
    if (resource == kNone) {
      settle(flow, level, kNone);
    } else {
      each_user(resource, [&, full = resource](FlowId id, double /*weight*/) {
        if (flows_[id].open || flows_[id].rate > level * kSlack) settle(id, level, full);
      });
    }
    for (const ResourceId r : overfull_) queue({level, kNone, r});
    overfull_.clear();
    const bool beside_others = open_flows_ > 0;
    open_relieved();
    queue_opened(beside_others);
  }
}

}  // namespace rackcast::sim
