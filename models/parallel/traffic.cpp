#include "models/parallel/traffic.h"

#include <algorithm>
#include <utility>

#include "models/parallel/step_constants.h"

namespace rackcast {
namespace {

constexpr std::size_t kManyPeers = 16;

}  // namespace

Traffic::Traffic(const Cluster& cluster, const Network& network, const RankMap& map, RankSet ranks,
                 Derating derating, sim::TaskGraph& graph)
    : cluster_(cluster),
      network_(network),
      map_(map),
      ranks_(ranks),
      derating_(derating),
      graph_(graph) {}

void Traffic::set_sm_holds(std::vector<sim::ResourceId> lane_sms, double amount) {
  lane_sms_ = std::move(lane_sms);
  sm_hold_ = amount;
}

double Derating::of(const Message& message, bool remote, int domains) const {
  if (message.merged_copies > 1) return fused_dispatch;
  if (!remote) return local;
  if (message.op == Collective::kAllToAll) return fabric;  // its pattern counts its incast
  // A ring or a tree goes at the pace of its worst path, and a wider one has more paths.
  return fabric / (1 + congestion * std::log2(std::max(domains / 2.0, 1.0)));
}

Derating derating_of(const Stack& stack, const Cluster& cluster) {
  return {stack.collective_rate, stack.fabric_rate, cluster.network_link.named[kCongestion],
          stack.named[kFusedDispatchRate], stack.named[kRailTax]};
}

// All the groups use the algorithm that suits the one that spans the most domains.
GroupShape Traffic::widest_shape(int stage, Groups groups, const Message& message,
                                 int shift) const {
  const int first = stage * ranks_.stage;
  GroupShape widest = seating_.shape_at(first, {groups, message, shift});
  if (!nested(groups.span(), map_.per_island()) && message.op == Collective::kAllReduce) {
    for (int rank = first; rank < first + ranks_.window; ++rank) {
      const GroupShape shape = seating_.shape_at(rank, {groups, message, shift});
      if (shape.islands > widest.islands) widest = shape;
    }
  }
  return widest;
}

std::vector<Transfer> Traffic::plan(int stage, Groups groups, const Message& message,
                                    Coupling coupling, int shift) {
  const Algorithm& algorithm =
      choose_algorithm(message, widest_shape(stage, groups, message, shift), cluster_);
  return transfers_of(stage, {{groups, message, shift}, algorithm}, coupling);
}

void Traffic::lay(int stage, Groups groups, const Message& message, Coupling coupling, int shift) {
  const Algorithm& algorithm =
      choose_algorithm(message, widest_shape(stage, groups, message, shift), cluster_);
  routes_of(stage, {{groups, message, shift}, algorithm}, coupling);
}

std::vector<std::span<Route>> Traffic::laid(int stage, Coupling coupling) {
  std::vector<std::span<Route>> kinds;
  RouteKey first{};
  std::get<0>(first) = stage;
  for (auto entry = routes_.lower_bound(first);
       entry != routes_.end() && std::get<0>(entry->first) == stage; ++entry) {
    if (std::get<Coupling>(entry->first) == coupling) kinds.emplace_back(entry->second);
  }
  return kinds;
}

Seconds Traffic::time_alone(Groups groups, const Message& message) {
  const GroupShape shape = widest_shape(0, groups, message, 1);
  const auto by = [&](const Algorithm& algorithm) {
    return transfers_of(0, {{groups, message, 1}, algorithm}, Coupling::kGroup).front();
  };
  const Algorithm& chosen = choose_algorithm(message, shape, cluster_);
  const Transfer first = by(chosen);
  Seconds fastest = first.delay + first.wire();
  // No algorithm beats its time on idle links, so the tuner's choice stands if it reaches its own.
  const Seconds idle =
      idle_wire(chosen.pattern(message, shape, cluster_), message.size, shape, cluster_);
  if (first.wire() <= idle * (1 + 1e-9)) return fastest;
  const Candidates candidates(message, shape, cluster_);
  for (const Algorithm* other : candidates.all()) {
    if (other == &chosen) continue;
    const Transfer transfer = by(*other);
    fastest = std::min(fastest, transfer.delay + transfer.wire());
  }
  return fastest;
}

std::vector<Route>& Traffic::routes_of(int stage, const Request& request, Coupling coupling) {
  const auto& [groups, message, shift] = request.sending;
  const Algorithm& algorithm = request.algorithm;
  // A ring all-gather and a ring reduce-scatter load the same links, so they share routes.
  const Collective op =
      message.op == Collective::kReduceScatter ? Collective::kAllGather : message.op;
  const auto [entry, fresh] = routes_.try_emplace(
      {stage, groups.stride, groups.size, static_cast<int>(op), message.merged_copies, &algorithm,
       algorithm.name == message.algorithm, coupling, shift});
  if (fresh) entry->second = lay_routes(stage, request, coupling);

  return entry->second;
}

std::vector<Transfer> Traffic::transfers_of(int stage, const Request& request, Coupling coupling) {
  std::vector<Transfer> transfers;
  for (Route& route : routes_of(stage, request, coupling)) {
    if (coupling != Coupling::kLane && !route.played() && !transfers.empty()) continue;
    Transfer transfer{&route, {}, request.sending.message.size * route.volume};
    transfer.delay = collective_delay(route.pattern, route.shape, transfer.wire(), cluster_);
    transfers.push_back(transfer);
  }
  return transfers;
}

std::vector<Route> Traffic::lay_routes(int stage, const Request& request, Coupling coupling) {
  Groups flows = request.sending.groups;  // the ranks of each flow
  if (coupling == Coupling::kLane) flows = {1, ranks_.lane};
  if (coupling == Coupling::kRank) flows = {1, 1};
  if (ranks_.folded) flows = {1, ranks_.window};

  std::vector<Route> routes;
  routes.reserve(ceil_div(ranks_.window, flows.size));
  const int base = stage * ranks_.stage;
  const bool holds = coupling == Coupling::kGroup && !lane_sms_.empty();
  Members members(seating_, request.sending, request.algorithm, ranks_.window, mesh_rings_);
  const int leaders = ranks_.folded ? 1 : ranks_.window;
  for (int leader = 0; leader < leaders;
       leader += (leader + 1) % flows.stride == 0 ? flows.span() - flows.stride + 1 : 1) {
    Route& route = routes.emplace_back();
    for (int offset = leader; offset < leader + flows.span(); offset += flows.stride) {
      if (offset == local_.head && !(route.leaves_scale_up && network_.has_uplinks()))
        offset = ranks_.stage - local_.tail;
      if (offset == ranks_.stage) break;
      if (const int covered = add_alike_sends(base, offset, request.sending, route); covered > 0) {
        offset += covered - 1;
        continue;
      }
      add_member(base + offset, local_.has(offset), members.at(base + offset),
                 request.sending.groups.span(), route);
      if (holds && !ranks_.folded) {
        route.load.holds.push_back(
            {lane_sms_[stage * ranks_.lanes() + offset / ranks_.lane], sm_hold_ / ranks_.lane});
      }
    }
    cable_loads_.take([&](FabricGraph::Crossing crossing, double weight) {
      add_load({LinkType::kCable, crossing.upward, crossing.cable}, weight);
    });
    if (holds && ranks_.folded) route.load.holds = {{lane_sms_[stage], sm_hold_}};
    // NCCL gives a ring about two channels for each NIC of a node that it uses.
    for (sim::Demand& hold : route.load.holds)
      hold.weight *= route.shape.local == 1 ? derating_.rail_tax : 1;
    // Weights are normalised to one member's traffic on its slowest kind of link, so that flows
    // that meet on a link share it evenly, as queue pairs do.
    const double unit = route.pattern.remote > 0 ? route.pattern.remote : route.pattern.local;
    route.load.demands.reserve(crossed_.size());
    for (const sim::ResourceId link : crossed_)
      route.load.demands.push_back({link, std::exchange(weights_[link], 0) / unit});
    crossed_.clear();
    route.volume =
        unit / derating_.of(request.sending.message, route.pattern.remote > 0, route.shape.islands);
  }
  set_rates(routes);
  return routes;
}

inline void Traffic::add_load(Link link, double weight) {
  sim::ResourceId& resource = resources_[link];
  if (resource == sim::kNone) resource = add_resource(link);
  if (weights_[resource] == 0) crossed_.push_back(resource);
  weights_[resource] += weight;
}

// Of a member that is not laid, only the uplinks count.
void Traffic::add_member(int rank, bool is_laid, const Member& member, int span, Route& route) {
  if (crossed_.empty() || member.pattern->latency > route.pattern.latency) {
    route.pattern = *member.pattern;
    route.shape = member.shape;
  }
  Network::Connections* later = member.others.size() >= kManyPeers ? &connections_ : nullptr;
  const int left = span - rank % span;
  const auto add = [&](const std::vector<Hop>& hops) {
    for (const auto [ahead, weight] : hops) {
      const int to = rank + ahead - (ahead < left ? 0 : span);
      if (is_laid || !network_.stays_low(map_.gpu_of(rank), map_.gpu_of(to)))
        add_hop(rank, to, is_laid, weight, route, later);
    }
  };
  if (is_laid) add(member.local);
  add(member.others);
  if (!connections_.empty()) network_.forward(connections_, cable_loads_);
}

int Traffic::add_alike_sends(int base, int offset, const Sending& sending, Route& route) {
  const int domain = map_.per_island();
  if (sending.message.op != Collective::kSendRecv || local_.has(offset) || offset % domain != 0 ||
      ranks_.stage % domain != 0 || sending.groups.stride != ranks_.stage || map_.scattered())
    return 0;
  const int row = network_.domains_in_row();
  const int from = base + offset;
  const int to = sending.groups.shifted(from, sending.shift);
  const int not_laid = std::min(ranks_.window, ranks_.stage - local_.tail) - offset;
  const int domains =
      std::min({row - from / domain % row, row - to / domain % row, not_laid / domain});
  if (domains == 0) return 0;
  for (int i = 0; i < domain; ++i) add_hop(from + i, to + i, false, domains, route, nullptr);
  return domains * domain;
}

void Traffic::add_hop(int from, int to, bool is_laid, double weight, Route& route,
                      Network::Connections* later) {
  const auto endpoint = [&](int rank, const RankSet& folding) {
    const int twin = folding.twin(rank);
    const int gpu = map_.gpu_of(rank);
    return Endpoint{gpu, twin == rank ? gpu : map_.gpu_of(twin)};
  };
  path_.clear();
  if (is_laid)
    network_.add_path_in_part(endpoint(from, local_.folding), endpoint(to, local_.folding), weight,
                              path_, later);
  if (local_.head < ranks_.window && network_.has_uplinks()) {
    std::erase_if(path_, [](const LinkShare& use) { return use.link.type > LinkType::kNic; });
    network_.add_uplinks(endpoint(from, ranks_), endpoint(to, ranks_), path_);
  }
  bool leaves = route.leaves_scale_up;
  for (const auto& [link, share] : path_) {
    add_load(link, weight * share);
    leaves |= link.type > LinkType::kMeshPair;
  }
  route.leaves_scale_up = leaves;
}

sim::ResourceId Traffic::add_resource(Link link) {
  const sim::ResourceId resource = graph_.add_resource(network_.capacity(link).value);
  links_.resize(resource);
  weights_.resize(resource);
  links_.emplace_back(link);
  weights_.push_back(0);
  return resource;
}

void Traffic::set_rates(std::vector<Route>& routes) {
  const auto each_demand = [&](auto visit) {
    for (Route& route : routes) {
      for (const sim::Demand& demand : route.load.demands) visit(route, demand);
    }
  };
  each_demand([&](Route&, sim::Demand d) { weights_[d.resource] += d.weight; });
  each_demand([&](Route& route, sim::Demand d) {
    const Bandwidth rate{graph_.capacities()[d.resource] / weights_[d.resource]};
    if (route.tightest == sim::kNone || rate * (1 + 1e-9) < route.rate) {
      route.rate = rate;
      route.tightest = d.resource;
    }
  });
  each_demand([&](Route&, sim::Demand d) { weights_[d.resource] = 0; });
}

sim::LoadId Traffic::load_of(Route& route) {
  if (route.id == sim::kNone) route.id = graph_.add_load(route.load);
  return route.id;
}

std::optional<Link> Traffic::link_of(sim::ResourceId resource) const {
  return resource < links_.size() ? links_[resource] : std::nullopt;
}

}  // namespace rackcast
