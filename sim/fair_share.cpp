#include "sim/fair_share.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "sim/redundant_resources.h"

namespace rackcast::sim {
namespace {

// Rates within this ratio count as equal.
constexpr double kSlack = 1 + 1e-9;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();

}  // namespace

FairShare::FairShare(const TaskGraph& graph)
    : graph_(graph),
      first_use_(graph.capacities().size() + 2),
      rooms_(graph.capacities().size()),
      rising_(rooms_.size()),
      capacities_(graph.capacities()),
      held_(capacities_.size()) {
  const std::vector<bool> redundant = redundant_resources(graph);
  for (const Load& load : graph.loads()) {
    double alone = kUnlimited;
    const auto first = static_cast<std::uint32_t>(demands_.size());
    for (const Demand& demand : load.demands) {
      if (redundant[demand.resource]) continue;
      demands_.push_back(demand);
      ++first_use_[demand.resource + 2];
      alone = std::min(alone, capacities_[demand.resource] / demand.weight);
    }
    loads_.push_back({first, static_cast<std::uint32_t>(demands_.size()) - first, alone, kNone,
                      !load.holds.empty()});
  }
  std::partial_sum(first_use_.begin(), first_use_.end(), first_use_.begin());
  uses_.resize(demands_.size());
  for (LoadId load = 0; load < loads_.size(); ++load) {
    for (const auto& [resource, weight] : demands(load))
      uses_[first_use_[resource + 1]++] = {load, weight};
  }
  for (std::size_t r = 0; r < rooms_.size(); ++r) rooms_[r].spare = capacities_[r];
}

template <class Visit>
void FairShare::each_user(ResourceId resource, Visit visit) const {
  for (auto i = first_use_[resource]; i < first_use_[resource + 1]; ++i) {
    const auto [load, weight] = uses_[i];
    for (FlowId id = loads_[load].first_flow; id != kNone; id = flows_[id].next) visit(id, weight);
  }
}

FairShare::FlowId FairShare::add(LoadId load) {
  if (free_.empty()) {
    free_.push_back(static_cast<FlowId>(flows_.size()));
    flows_.emplace_back();
  }
  const FlowId id = free_.back();
  free_.pop_back();
  const double alone = loads_[load].alone;
  flows_[id] = {.load = load, .next = std::exchange(loads_[load].first_flow, id), .rate = alone};
  bool fits = true;
  for (const auto& [resource, weight] : demands(load)) {
    Room& room = rooms_[resource];
    ++room.users;
    room.spare -= weight * alone;
    fits &= room.spare >= weight * alone * (1 - kSlack);
  }
  fresh_.push_back(id);
  if (!fits) opened_.push_back(id);
  if (loads_[load].holds) hold(load, 1);
  return id;
}

void FairShare::remove(FlowId flow) {
  Flow& gone = flows_[flow];
  if (gone.fresh) {
    std::erase(fresh_, flow);
    std::erase(opened_, flow);
  }
  set_bottleneck(gone, kNone);
  FlowId* link = &loads_[gone.load].first_flow;
  while (*link != flow) link = &flows_[*link].next;
  *link = gone.next;
  for (const auto& [resource, weight] : demands(gone.load)) {
    Room& room = rooms_[resource];
    // Resetting an idle resource keeps rounding errors from building up.
    room.spare = --room.users == 0 ? capacities_[resource] : room.spare + weight * gone.rate;
    if (room.limited > 0) relieved_.push_back(resource);
  }
  if (loads_[gone.load].holds) hold(gone.load, -1);
  free_.push_back(flow);
}

void FairShare::hold(LoadId load, double sign) {
  for (const auto& [resource, amount] : graph_.loads()[load].holds) {
    const double whole = graph_.capacities()[resource];
    held_[resource] += sign * amount;
    if (held_[resource] < whole * (kSlack - 1)) held_[resource] = 0;
    const double capacity = std::max(whole - held_[resource], whole * kUnholdableShare);
    rooms_[resource].spare += capacity - std::exchange(capacities_[resource], capacity);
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
  for (const auto& [resource, weight] : demands(flow.load)) {
    rooms_[resource].spare += weight * flow.rate;
    rising_[resource].weight += weight;
    ++rising_[resource].flows;
  }
}

bool FairShare::is_overfull(ResourceId resource) const {
  const double spare = rooms_[resource].spare;
  return spare < 0 && spare < capacities_[resource] * 2 * (1 - kSlack);
}

// An open flow stops rising, or another is slowed.
void FairShare::settle(FlowId id, double rate, ResourceId bottleneck) {
  Flow& flow = flows_[id];
  const bool slowed = rate * kSlack < flow.rate;
  const double taken = flow.open ? rate : rate - flow.rate;
  set_bottleneck(flow, bottleneck);
  for (const auto& [resource, weight] : demands(flow.load)) {
    Room& room = rooms_[resource];
    room.spare -= weight * taken;
    if (flow.open) {
      Rising& rising = rising_[resource];
      rising.weight = --rising.flows == 0 ? 0 : rising.weight - weight;
      if (rising.flows == 0 && resource != bottleneck && is_overfull(resource))
        overfull_.push_back(resource);
    }
    if (slowed && room.limited > 0 && resource != bottleneck) relieved_.push_back(resource);
  }
  flow.rate = rate;
  if (std::exchange(flow.open, false)) --open_flows_;
  if (!std::exchange(flow.settled, true)) changed_.push_back(id);
}

bool FairShare::holds_back(ResourceId resource, const Flow& flow) const {
  if (rooms_[resource].spare > capacities_[resource] * 2 * (kSlack - 1) ||
      rising_[resource].flows > 0)
    return false;
  bool fastest = true;
  each_user(resource, [&](FlowId id, double /*weight*/) {
    fastest &= flows_[id].rate <= flow.rate * kSlack;
  });
  return fastest;
}

// Links fill in simple ratios, so a ring that crosses thousands usually has a second bottleneck.
bool FairShare::has_bottleneck(Flow& flow) {
  const std::span<const Demand> all = demands(flow.load);
  for (std::size_t tried = 0; tried < all.size(); ++tried) {
    if (++flow.cursor >= all.size()) flow.cursor = 0;
    if (!holds_back(all[flow.cursor].resource, flow)) continue;
    set_bottleneck(flow, all[flow.cursor].resource);
    return true;
  }
  return false;
}

void FairShare::open_relieved() {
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
  const Rising& rising = rising_[resource];
  double level = room.spare > 0 ? room.spare / rising.weight : 0;
  while (room.users > rising.flows) {
    double spare = room.spare;
    double sharing = rising.weight;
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
  const LoadId load = flows_[id].load;
  Limit limit{loads_[load].alone, id, kNone};
  for (const Demand& demand : demands(load)) {
    const ResourceId r = demand.resource;
    if (rooms_[r].spare * kSlack >= rising_[r].weight * limit.level) continue;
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
    for (const Demand& demand : demands(flows_[id].load)) {
      const ResourceId r = demand.resource;
      if (rising_[r].flows > 1) queue({rooms_[r].spare / rising_[r].weight, kNone, r});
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
    if (flow == kNone ? rising_[resource].flows == 0 && !is_overfull(resource) : !flows_[flow].open)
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
