#include "sim/fair_share.h"

#include <algorithm>
#include <limits>

#include "sim/redundant_resources.h"

namespace rackcast::sim {
namespace {

// Rates within this ratio count as equal.
constexpr double kSlack = 1 + 1e-9;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();

}  // namespace

FairShare::FairShare(const TaskGraph& graph)
    : graph_(graph), first_demand_{0}, resources_(graph.capacities().size()) {
  const std::vector<bool> redundant = redundant_resources(graph);
  for (std::size_t r = 0; r < resources_.size(); ++r) {
    resources_[r].capacity = graph.capacities()[r];
  }
  for (const Load& load : graph.loads()) {
    double alone = kUnlimited;
    for (const Demand& demand : load.demands) {
      if (redundant[demand.resource]) continue;
      demands_.push_back(demand);
      alone = std::min(alone, graph.capacities()[demand.resource] / demand.weight);
    }
    alone_.push_back(alone);
    first_demand_.push_back(static_cast<std::uint32_t>(demands_.size()));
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
  flows_[id] = {.load = load, .rate = alone};
  bool fits = true;
  for (const Demand& demand : demands(load)) {
    Resource& resource = resources_[demand.resource];
    resource.users.push_back({id, demand.weight});
    resource.used += demand.weight * alone;
    fits = fits && resource.used <= resource.capacity * kSlack;
  }
  fresh_.push_back(id);
  if (!fits) open(id);
  hold(load, 1);
  return id;
}

void FairShare::remove(FlowId flow) {
  Flow& gone = flows_[flow];
  set_bottleneck(gone, kNone);
  for (const Demand& demand : demands(gone.load)) {
    Resource& resource = resources_[demand.resource];
    auto& users = resource.users;
    *std::find_if(users.begin(), users.end(), [&](User u) { return u.flow == flow; }) =
        users.back();
    users.pop_back();
    resource.used = users.empty() ? 0 : resource.used - demand.weight * gone.rate;
    if (resource.limited > 0) relieved_.push_back(demand.resource);
  }
  hold(gone.load, -1);
  free_.push_back(flow);
}

void FairShare::hold(LoadId load, double sign) {
  for (const Demand& hold : graph_.loads()[load].holds) {
    Resource& resource = resources_[hold.resource];
    const double whole = graph_.capacities()[hold.resource];
    resource.held += sign * hold.weight;
    if (resource.held < whole * (kSlack - 1)) resource.held = 0;
    resource.capacity = std::max(whole - resource.held, whole * kUnholdableShare);
    resized_.push_back(hold.resource);
  }
}

void FairShare::open(FlowId flow) {
  if (flows_[flow].open) return;
  flows_[flow].open = true;
  open_.push_back(flow);
}

void FairShare::set_bottleneck(Flow& flow, ResourceId resource) {
  if (flow.bottleneck != kNone) --resources_[flow.bottleneck].limited;
  flow.bottleneck = resource;
  if (resource != kNone) ++resources_[resource].limited;
}

std::span<const FairShare::FlowId> FairShare::solve() {
  for (const ResourceId r : relieved_) {
    for (const User& user : resources_[r].users) {
      if (flows_[user.flow].bottleneck == r) open(user.flow);
    }
  }
  for (const ResourceId r : resized_) {
    for (const User& user : resources_[r].users) open(user.flow);
  }
  relieved_.clear();
  resized_.clear();

  if (!open_.empty()) {
    do {
      gather_resources();
      fill();
    } while (draw_in_neighbours());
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

// Lists the open flows' resources, each with what the other flows leave of it.
void FairShare::gather_resources() {
  touched_.clear();
  for (const FlowId id : open_) {
    flows_[id].frozen = false;
    for (const Demand& demand : demands(flows_[id].load)) {
      Resource& resource = resources_[demand.resource];
      if (resource.touched) continue;
      touched_.push_back(demand.resource);
      resource.touched = true;
      resource.spare = resource.capacity;
      resource.level = kUnlimited;
      resource.weight = 0;
      resource.unfrozen = 0;
      for (const User& user : resource.users) {
        if (flows_[user.flow].open) {
          resource.weight += user.weight;
          ++resource.unfrozen;
        } else {
          resource.spare -= user.weight * flows_[user.flow].rate;
        }
      }
    }
  }
}

// Progressive filling: raise all rates together, and freeze each flow when it meets a limit.
void FairShare::fill() {
  unfrozen_ = open_;
  filling_ = touched_;
  const auto share = [](const Resource& r) { return std::max(r.spare, 0.0) / r.weight; };
  while (!unfrozen_.empty()) {
    double level = kUnlimited;
    for (const FlowId id : unfrozen_) level = std::min(level, alone_[flows_[id].load]);
    for (const ResourceId r : filling_) level = std::min(level, share(resources_[r]));

    for (const FlowId id : unfrozen_) {
      if (alone_[flows_[id].load] <= level * kSlack) freeze(flows_[id], level, kNone);
    }
    for (const ResourceId r : filling_) {
      Resource& resource = resources_[r];
      if (resource.unfrozen == 0 || share(resource) > level * kSlack) continue;
      resource.level = level;
      for (const User& user : resource.users) {
        Flow& flow = flows_[user.flow];
        if (flow.open && !flow.frozen) freeze(flow, level, r);
      }
    }
    std::erase_if(unfrozen_, [&](FlowId id) { return flows_[id].frozen; });
    std::erase_if(filling_, [&](ResourceId r) { return resources_[r].unfrozen == 0; });
  }
}

void FairShare::freeze(Flow& flow, double rate, ResourceId bottleneck) {
  flow.frozen = true;
  flow.rate = rate;
  set_bottleneck(flow, bottleneck);
  for (const Demand& demand : demands(flow.load)) {
    Resource& resource = resources_[demand.resource];
    resource.spare -= demand.weight * rate;
    resource.weight -= demand.weight;
    --resource.unfrozen;
  }
}

bool FairShare::draw_in_neighbours() {
  const std::size_t before = open_.size();
  for (const ResourceId r : touched_) {
    Resource& resource = resources_[r];
    resource.touched = false;
    resource.used = resource.capacity - resource.spare;
    if (resource.limited == 0) continue;
    const bool full = resource.used * kSlack * kSlack >= resource.capacity;
    double fastest = 0;
    for (const User& user : resource.users) fastest = std::max(fastest, flows_[user.flow].rate);
    for (const User& user : resource.users) {
      const Flow& flow = flows_[user.flow];
      const bool takes_too_much = flow.rate > resource.level * kSlack;
      const bool gets_too_little = flow.bottleneck == r && (!full || flow.rate * kSlack < fastest);
      if (takes_too_much || gets_too_little) open(user.flow);
    }
  }
  return open_.size() > before;
}

}  // namespace rackcast::sim
