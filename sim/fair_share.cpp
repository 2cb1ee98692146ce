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
constexpr std::size_t kWideFlow = 256;  // in demands
// After these, the open flows only grow in number, so that a solve ends.
constexpr int kMostRests = 6;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();

}  // namespace

FairShare::FairShare(const TaskGraph& graph)
    : graph_(graph),
      first_demand_{0},
      first_flow_(graph.loads().size(), kNone),
      first_use_(graph.capacities().size() + 2),
      rooms_(graph.capacities().size()),
      capacities_(graph.capacities()),
      held_(capacities_.size()),
      filling_of_(capacities_.size(), kNone) {
  const std::vector<bool> redundant = redundant_resources(graph);
  for (const Load& load : graph.loads()) {
    double alone = kUnlimited;
    for (const Demand& demand : load.demands) {
      if (redundant[demand.resource]) continue;
      demands_.push_back(demand);
      ++first_use_[demand.resource + 2];
      alone = std::min(alone, capacities_[demand.resource] / demand.weight);
    }
    alone_.push_back(alone);
    holds_.push_back(!load.holds.empty());
    first_demand_.push_back(static_cast<std::uint32_t>(demands_.size()));
  }
  std::partial_sum(first_use_.begin(), first_use_.end(), first_use_.begin());
  uses_.resize(demands_.size());
  for (LoadId load = 0; load < alone_.size(); ++load) {
    for (const Demand& demand : demands(load)) uses_[first_use_[demand.resource + 1]++] = load;
  }
  for (std::size_t r = 0; r < rooms_.size(); ++r) rooms_[r].spare = capacities_[r];
}

template <class Visit>
void FairShare::each_user(ResourceId resource, Visit visit) const {
  for (auto i = first_use_[resource]; i < first_use_[resource + 1]; ++i) {
    for (FlowId id = first_flow_[uses_[i]]; id != kNone; id = flows_[id].next) visit(id);
  }
}

FairShare::FlowId FairShare::add(LoadId load) {
  if (free_.empty()) {
    free_.push_back(static_cast<FlowId>(flows_.size()));
    flows_.emplace_back();
  }
  const FlowId id = free_.back();
  free_.pop_back();
  const double alone = alone_[load];
  flows_[id] = {.load = load, .next = std::exchange(first_flow_[load], id), .rate = alone};
  bool fits = true;
  for (const auto& [resource, weight] : demands(load)) {
    Room& room = rooms_[resource];
    ++room.users;
    room.spare -= weight * alone;
    fits &= room.spare >= weight * alone * (1 - kSlack);
  }
  fresh_.push_back(id);
  if (!fits) open(id);
  if (holds_[load]) hold(load, 1);
  return id;
}

void FairShare::remove(FlowId flow) {
  Flow& gone = flows_[flow];
  set_bottleneck(gone, kNone);
  FlowId* link = &first_flow_[gone.load];
  while (*link != flow) link = &flows_[*link].next;
  *link = gone.next;
  for (const auto& [resource, weight] : demands(gone.load)) {
    Room& room = rooms_[resource];
    // Resetting an idle resource keeps rounding errors from building up.
    room.spare = --room.users == 0 ? capacities_[resource] : room.spare + weight * gone.rate;
    if (room.limited > 0) relieved_.push_back(resource);
  }
  if (holds_[gone.load]) hold(gone.load, -1);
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

void FairShare::open(FlowId flow) {
  if (flows_[flow].open) return;
  flows_[flow].open = true;
  flows_[flow].steady = false;
  open_.push_back(flow);
}

void FairShare::set_bottleneck(Flow& flow, ResourceId resource) {
  if (flow.bottleneck != kNone) --rooms_[flow.bottleneck].limited;
  flow.bottleneck = resource;
  if (resource != kNone) ++rooms_[resource].limited;
}

std::span<const FairShare::FlowId> FairShare::solve() {
  for (const ResourceId r : relieved_) {
    if (rooms_[r].limited == 0) continue;
    each_user(r, [&](FlowId id) {
      if (flows_[id].bottleneck == r) open(id);
    });
  }
  for (const ResourceId r : resized_) each_user(r, [&](FlowId id) { open(id); });
  relieved_.clear();
  resized_.clear();

  if (!open_.empty()) {
    for (int rests = kMostRests; gather_resources(), fill(), draw_in_neighbours();) {
      if (rests > 0 && rest_wide_flows()) --rests;
    }
    for (const FlowId id : rested_) open(id);
    rested_.clear();
  }

  changed_.clear();
  for (const FlowId id : fresh_) {
    if (!flows_[id].open) changed_.push_back(id);
  }
  for (const FlowId id : open_) {
    flows_[id].open = false;
    changed_.push_back(id);
  }
  fresh_.clear();
  open_.clear();
  return changed_;
}

// A ring may cross thousands of links, and a change among its neighbours spreads for many rounds.
// So one whose rate has stood for a round is held like any other flow, until it is drawn in again.
bool FairShare::rest_wide_flows() {
  const std::size_t before = rested_.size();
  std::erase_if(open_, [&](FlowId id) {
    Flow& flow = flows_[id];
    if (!flow.steady || demands(flow.load).size() < kWideFlow) return false;
    flow.open = false;
    rested_.push_back(id);
    return true;
  });
  return rested_.size() > before;
}

// Lists the open flows' resources, each with what the other flows leave of it.
void FairShare::gather_resources() {
  fillings_.clear();
  for (const FlowId id : open_) {
    flows_[id].frozen = false;
    for (const auto& [resource, weight] : demands(flows_[id].load)) {
      if (filling_of_[resource] == kNone) {
        filling_of_[resource] = static_cast<std::uint32_t>(fillings_.size());
        fillings_.push_back({resource, 0, rooms_[resource].spare, 0, kUnlimited});
      }
      Filling& filling = fillings_[filling_of_[resource]];
      ++filling.unfrozen;
      filling.weight += weight;
      filling.spare += weight * flows_[id].rate;
    }
  }
}

// Progressive filling: raise all rates together, and freeze each flow when it meets a limit. A
// resource's share only grows as its flows freeze, so its place in the heap is mended when it is
// next.
void FairShare::fill() {
  const auto share = [](const Filling& f) { return std::max(f.spare, 0.0) / f.weight; };
  const auto alone = [&](FlowId id) { return alone_[flows_[id].load]; };
  unfrozen_ = open_;
  std::sort(unfrozen_.begin(), unfrozen_.end(),
            [&](FlowId a, FlowId b) { return std::pair(alone(a), a) > std::pair(alone(b), b); });
  rising_.clear();
  for (std::uint32_t i = 0; i < fillings_.size(); ++i) {
    const Filling& filling = fillings_[i];
    if (filling.unfrozen > 1 && filling.spare * kSlack < filling.weight * alone(unfrozen_.front()))
      rising_.emplace_back(share(filling), i);
  }
  // Of the resources that no other open flow uses, only the tightest can stop a flow.
  for (const FlowId id : open_) {
    std::pair tightest(alone(id) / kSlack, kNone);
    for (const Demand& demand : demands(flows_[id].load)) {
      const std::uint32_t i = filling_of_[demand.resource];
      if (fillings_[i].unfrozen == 1 && fillings_[i].spare < tightest.first * fillings_[i].weight)
        tightest = {share(fillings_[i]), i};
    }
    if (tightest.second != kNone) rising_.push_back(tightest);
  }
  std::make_heap(rising_.begin(), rising_.end(), std::greater<>());
  double level = -1;
  const auto rise_to = [&](double limit) { return level = limit > level * kSlack ? limit : level; };
  while (!unfrozen_.empty()) {
    const FlowId slowest = unfrozen_.back();
    if (flows_[slowest].frozen || rising_.empty() ||
        alone(slowest) <= rising_.front().first * kSlack) {
      if (!flows_[slowest].frozen) freeze(flows_[slowest], rise_to(alone(slowest)), kNone);
      unfrozen_.pop_back();
      continue;
    }
    std::pop_heap(rising_.begin(), rising_.end(), std::greater<>());
    const auto [known, index] = rising_.back();
    rising_.pop_back();
    Filling& filling = fillings_[index];
    if (filling.unfrozen == 0) continue;
    if (share(filling) > known * kSlack) {
      rising_.emplace_back(share(filling), index);
      std::push_heap(rising_.begin(), rising_.end(), std::greater<>());
      continue;
    }
    filling.level = rise_to(share(filling));
    each_user(filling.resource, [&](FlowId id) {
      if (flows_[id].open && !flows_[id].frozen) freeze(flows_[id], level, filling.resource);
    });
  }
}

void FairShare::freeze(Flow& flow, double rate, ResourceId bottleneck) {
  flow.frozen = true;
  flow.steady = rate <= flow.rate * kSlack && flow.rate <= rate * kSlack;
  flow.rate = rate;
  set_bottleneck(flow, bottleneck);
  for (const auto& [resource, weight] : demands(flow.load)) {
    Filling& filling = fillings_[filling_of_[resource]];
    filling.spare -= weight * rate;
    filling.weight -= weight;
    --filling.unfrozen;
  }
}

bool FairShare::draw_in_neighbours() {
  const std::size_t before = open_.size();
  for (const Filling& filling : fillings_) {
    const ResourceId r = filling.resource;
    filling_of_[r] = kNone;
    rooms_[r].spare = filling.spare;
    if (rooms_[r].limited == 0) continue;
    const bool full = filling.spare <= capacities_[r] * 2 * (kSlack - 1);
    double fastest = 0;
    each_user(r, [&](FlowId id) { fastest = std::max(fastest, flows_[id].rate); });
    each_user(r, [&](FlowId id) {
      const Flow& flow = flows_[id];
      const bool takes_too_much = flow.rate > filling.level * kSlack;
      const bool gets_too_little = flow.bottleneck == r && (!full || flow.rate * kSlack < fastest);
      if (takes_too_much || gets_too_little) open(id);
    });
  }
  return open_.size() > before;
}

}  // namespace rackcast::sim
