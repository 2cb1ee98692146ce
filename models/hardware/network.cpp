#include "models/hardware/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "models/hardware/node_paths.h"

namespace rackcast {
namespace {

void slow_down(std::map<int, double>& speeds, int first, int count, double factor) {
  for (int i = first; i < first + count; ++i) speeds.try_emplace(i, 1).first->second *= factor;
}

double speed_of(const std::map<int, double>& speeds, int index) {
  const auto found = speeds.find(index);
  return found == speeds.end() ? 1 : found->second;
}

bool breaks_links(const Cluster& cluster) {
  return std::any_of(cluster.faults.begin(), cluster.faults.end(), [](const Fault& fault) {
    return !is_feed_down(fault) && fault.kind != FaultKind::kSlowGpu;
  });
}

}  // namespace

Network::Network(const Cluster& cluster, bool every_link)
    : cluster_(cluster),
      shape_(fabric_shape(cluster)),
      port_speed_(cluster.node.nics > 0 ? cluster.usable_port_speed() : Bandwidth{}),
      has_nic_paths_(cluster.node.nics > 0 && has_nic_paths(cluster)) {
  const bool irregular = cluster.fabric.routing == Routing::kEcmp || breaks_links(cluster);
  if (irregular && shape_.tiers > 0) graph_ = std::make_unique<FabricGraph>(cluster);
  if (graph_ && cluster.fabric.planes > 1)
    sound_plane_ = std::make_unique<FabricGraph>(without_faults(cluster));
  const bool all = every_link || irregular;
  leaves_count_ = shape_.tiers >= 2 && (all || shape_.leaf_up < shape_.leaf_down);
  pods_count_ =
      shape_.tiers >= 3 && (all || shape_.pod_up() < shape_.leaves_per_pod * shape_.leaf_up);

  const int ports = cluster.ports_per_node();
  if (ports > 0 && (cluster.node.scale_up == ScaleUp::kNvswitch || shape_.trees_per_site > 1))
    rail_span_ = ceil_div(shape_.rails * cluster.node.gpus, ports);
  for (const Fault& fault : cluster.faults) {
    if (is_feed_down(fault)) continue;
    const double factor = fault.kind == FaultKind::kLinkDown ? 0 : fault.factor;
    if (fault.kind == FaultKind::kSlowGpu) {
      if (fault.gpu) slow_down(slow_gpus_, *fault.gpu, 1, factor);
      if (fault.node)
        slow_down(slow_gpus_, *fault.node * cluster.node.gpus, cluster.node.gpus, factor);
    } else if (fault.kind == FaultKind::kLinkDown && fault.gpu && sound_plane_) {
      cut_ports_.insert(cluster.port_of(*fault.gpu));
    } else {
      if (fault.gpu) slow_down(slow_ports_, cluster.port_of(*fault.gpu), 1, factor);
      if (fault.node) slow_down(slow_ports_, *fault.node * ports, ports, factor);
    }
  }
}

double Network::gpu_speed(int gpu) const { return speed_of(slow_gpus_, gpu); }

// A NIC spreads its traffic over the planes that it can reach.
double Network::port_health(int port) const {
  const double planes = cluster_.fabric.planes;
  return speed_of(slow_ports_, port) * (lacks_first_plane(port) ? (planes - 1) / planes : 1);
}

bool Network::lacks_first_plane(int port) const {
  return sound_plane_ && (cut_ports_.contains(port) || !graph_->alive(shape_.leaf_of(port)));
}

const Network::Place& Network::find_place(int gpu) const {
  const auto index = static_cast<std::size_t>(gpu);
  if (index / kPage >= places_.size()) places_.resize(index / kPage + 1);
  places_[index / kPage].resize(kPage);
  Place& place = places_[index / kPage][index % kPage];
  place.domain = gpu / cluster_.node.domain_gpus();
  place.port = cluster_.port_of(gpu);
  place.leaf = shape_.leaf_of(place.port);
  place.pod = pods_count_ ? shape_.pod_of_leaf(place.leaf) : 0;
  place.on_rails = rail_span_ > 0 ? gpu % rail_span_ : 0;
  return place;
}

int Network::site_of(int gpu) const {
  return shape_.sites > 1 ? shape_.site_of(cluster_.port_of(gpu)) : 0;
}

std::vector<int> Network::block_sizes() const {
  std::vector<int> sizes{cluster_.node.domain_gpus()};
  const auto add = [&](int ports) {
    const int per_node = cluster_.ports_per_node();
    sizes.push_back(std::lcm(ports, per_node) / per_node * cluster_.node.gpus);
  };
  if (leaves_count_) add(shape_.ports_per_leaf_row());
  if (pods_count_) add(shape_.ports_per_pod());
  if (shape_.sites > 1) add(shape_.ports_per_site);
  return sizes;
}

std::optional<int> Network::period() const {
  if (graph_) return std::nullopt;
  std::int64_t period = 1;
  for (const int size : block_sizes()) {
    period = std::lcm(period, std::int64_t{size});
    if (period > cluster_.installed_gpus()) return std::nullopt;
  }
  return static_cast<int>(period);
}

void Network::add_path(Endpoint from, Endpoint to, Path& path) const {
  add_path_in_part(from, to, 1, path, nullptr);
}

void Network::add_path_in_part(Endpoint from, Endpoint to, double weight, Path& path,
                               Connections* later) const {
  const int domain = cluster_.node.domain_gpus();
  if (from.gpu / domain == to.gpu / domain) return add_local_path(cluster_, from, to, path);

  const Gateways gateways = choose_gateways(from.gpu, to.gpu);
  const Endpoint exit = from.neighbour(gateways.from_gpu);
  const Endpoint entry = to.neighbour(gateways.to_gpu);
  if (from.gpu != exit.gpu) add_local_path(cluster_, from, exit, path);
  if (has_nic_paths_) add_nic_path(cluster_, exit, true, path);
  add_link(path, LinkType::kNic, true, place_of(exit.alias).port);
  if (cluster_.fabric.routing == Routing::kEcmp) {
    add_hashed_paths(exit.gpu, entry.gpu, weight, path, later);
  } else {
    add_pooled_path(exit, entry, path);
  }
  if (site_of(from.gpu) != site_of(to.gpu)) {
    add_link(path, LinkType::kSite, true, site_of(from.alias));
    add_link(path, LinkType::kSite, false, site_of(to.alias));
  }
  add_link(path, LinkType::kNic, false, place_of(entry.alias).port);
  if (has_nic_paths_) add_nic_path(cluster_, entry, false, path);
  if (entry.gpu != to.gpu) add_local_path(cluster_, entry, to, path);
}

int Network::domains_in_row() const {
  const int gpus = cluster_.node.domain_gpus();
  const int ports = cluster_.port_of(gpus);
  const bool alike = !graph_ && shape_.sites == 1 && gpus % cluster_.node.gpus == 0 && ports > 0 &&
                     ports % shape_.rails == 0 && gpus % std::max(rail_span_, 1) == 0 &&
                     shape_.ports_per_leaf_row() % ports == 0;
  return alike ? shape_.ports_per_leaf_row() / ports : 1;
}

void Network::add_uplinks(Endpoint from, Endpoint to, Path& path) const {
  if (place_of(from.gpu).domain == place_of(to.gpu).domain) return;
  const Gateways gateways = choose_gateways(from.gpu, to.gpu);
  add_pooled_path(from.neighbour(gateways.from_gpu), to.neighbour(gateways.to_gpu), path);
}

// The GPUs whose NICs carry a flow. Across rails, NCCL first moves the data over NVLink to the GPU
// on the receiver's rail (PXN). To avoid a fault it takes any pair of NICs that are still
// connected.
Network::Gateways Network::choose_gateways(int from, int to) const {
  const Node& node = cluster_.node;
  const int on_rail = from - place_of(from).on_rails + place_of(to).on_rails;
  const int exit = place_of(on_rail).port != place_of(from).port ? on_rail : from;
  if (cluster_.faults.empty() || !graph_ || joined(cluster_.port_of(exit), cluster_.port_of(to)))
    return {exit, to};

  const auto beside = [&](int gpu, int step) {
    return gpu - gpu % node.gpus + (gpu + step) % node.gpus;
  };
  for (int skew = 0; skew < node.gpus; ++skew) {
    for (int step = 0; step < node.gpus; ++step) {
      const Gateways other{beside(exit, step + skew), beside(to, step)};
      if (joined(cluster_.port_of(other.from_gpu), cluster_.port_of(other.to_gpu))) return other;
    }
  }
  report_cut(from, to);
}

int Network::live_pod_uplinks(const FabricGraph& plane, int pod) const {
  int live = 0;
  for (int i = 0; i < shape_.spines_per_pod; ++i)
    live += plane.live_uplinks(plane.spine(pod * shape_.spines_per_pod + i));
  return live;
}

bool Network::reaches_other_sites(const FabricGraph& plane, int leaf) const {
  return plane.alive(leaf) && (shape_.tiers == 1 || plane.live_uplinks(leaf) > 0) &&
         (shape_.tiers < 3 || live_pod_uplinks(plane, shape_.pod_of_leaf(leaf)) > 0);
}

bool Network::joined_in(const FabricGraph& plane, int from_port, int to_port) const {
  const int a = shape_.leaf_of(from_port);
  const int b = shape_.leaf_of(to_port);
  if (shape_.site_of(from_port) == shape_.site_of(to_port)) return plane.connected(a, b);
  return reaches_other_sites(plane, a) && reaches_other_sites(plane, b);
}

bool Network::joined(int from_port, int to_port) const {
  return port_health(from_port) > 0 && port_health(to_port) > 0 &&
         joined_in(sound_plane_ ? *sound_plane_ : *graph_, from_port, to_port);
}

void Network::report_cut(int from, int to) const {
  std::string down;
  for (const Fault& fault : cluster_.faults) {
    if (fault.kind != FaultKind::kLinkDown && fault.kind != FaultKind::kSwitchDown) continue;
    std::string place;
    for (const auto& [label, index] : {std::pair{"GPU", fault.gpu},
                                       {"node", fault.node},
                                       {"leaf", fault.leaf},
                                       {"spine", fault.spine},
                                       {"core", fault.core}}) {
      if (index) place += fmt::format("{}{} {}", place.empty() ? "" : " to ", label, *index);
    }
    down += fmt::format("{}{} at {}", down.empty() ? "" : "; ", name_of(fault.kind), place);
  }
  throw Infeasible(fmt::format(
      "the job is cut in two: node {} (on leaf {}) has no way to node {} (on leaf {}). The cut: "
      "{}. A fault is simulated as it stands, and no spare takes its place",
      from / cluster_.node.gpus, leaf_of(from), to / cluster_.node.gpus, leaf_of(to), down));
}

// Adaptive routing spreads packets over all of a switch's uplinks, so they act as one.
void Network::add_pooled_path(Endpoint from, Endpoint to, Path& path) const {
  if (!leaves_count_ && !pods_count_) return;
  const Place& a = place_of(from.gpu);
  const Place& b = place_of(to.gpu);
  if (a.leaf == b.leaf) return;
  const Place& out = from.alias == from.gpu ? a : place_of(from.alias);
  const Place& in = to.alias == to.gpu ? b : place_of(to.alias);
  if (leaves_count_) {
    add_link(path, LinkType::kLeafPool, true, out.leaf);
    add_link(path, LinkType::kLeafPool, false, in.leaf);
  }
  if (a.pod != b.pod) {
    add_link(path, LinkType::kPodPool, true, out.pod);
    add_link(path, LinkType::kPodPool, false, in.pod);
  }
}

// A connection is split evenly over the planes that join its ends, and in each over its queue
// pairs, which keep the paths that they hash to.
void Network::add_hashed_paths(int from, int to, double weight, Path& path,
                               Connections* later) const {
  const int pairs = cluster_.fabric.ecmp_paths;
  const int planes = cluster_.fabric.planes;
  const Place& source = place_of(from);
  const Place& target = place_of(to);
  const int a = source.port;
  const int b = target.port;
  const bool first_is_cut =
      sound_plane_ && (lacks_first_plane(a) || lacks_first_plane(b) || !joined_in(*graph_, a, b));
  const int first = first_is_cut ? 1 : 0;
  const double share = 1.0 / (pairs * (planes - first));
  for (int plane = first; plane < planes; ++plane) {
    const FabricGraph& graph = plane == 0 ? *graph_ : *sound_plane_;
    const auto add = [&](const std::vector<FabricGraph::Crossing>& crossings, bool reversed) {
      for (const auto& [cable, upward] : crossings) {
        LinkShare& use = add_link(path, LinkType::kCable, upward != reversed, cable);
        use.link.peer = plane;
        use.share = share;
      }
    };
    for (int pair = 0; pair < pairs; ++pair) {
      const std::uint64_t flow = mix(mix(mix(cluster_.seed, from), to), plane * pairs + pair);
      if (site_of(from) == site_of(to) && plane == 0 && later != nullptr) {
        FabricGraph::Connection& connection = later->emplace_back();
        connection.at = source.leaf;
        connection.leaf = target.leaf;
        connection.flow = flow;
        connection.weight = weight * share;
      } else if (site_of(from) == site_of(to)) {
        crossings_.clear();
        graph.add_hashed_path(source.leaf, target.leaf, flow, crossings_);
        add(crossings_, false);
      } else {
        add(graph.hashed_climb(source.leaf, flow), false);
        add(graph.hashed_climb(target.leaf, flow), true);
      }
    }
  }
}

// A port or a pool stands for its twins in every plane, since packets are sprayed over them all.
Bandwidth Network::capacity(Link link) const {
  if (link.type < LinkType::kNic) return local_capacity(cluster_, link);
  const double efficiency = cluster_.network_link.efficiency * cluster_.fabric.core_speed;
  const Bandwidth cable = cluster_.link_speed() * efficiency;
  const auto pool = [&](int laid, int live_in_first) {
    return cable * (live_in_first + (cluster_.fabric.planes - 1) * laid);
  };
  switch (link.type) {
    case LinkType::kNic:
      return port_speed_ * port_health(link.index);
    case LinkType::kLeafPool:
      return pool(shape_.leaf_up, graph_ ? graph_->live_uplinks(link.index) : shape_.leaf_up);
    case LinkType::kPodPool:
      return pool(shape_.pod_up(),
                  graph_ ? live_pod_uplinks(*graph_, link.index) : shape_.pod_up());
    case LinkType::kSite:
      return cluster_.fabric.site_bandwidth * efficiency;
    default:
      return cable;
  }
}

Tier Network::tier(Link link) const {
  if (link.type <= LinkType::kMeshPair) return Tier::kScaleUp;
  if (link.type < LinkType::kNic) return Tier::kPcie;
  if (link.type == LinkType::kNic) return Tier::kNic;
  if (link.type == LinkType::kSite) return Tier::kSite;
  const bool from_leaf = link.type == LinkType::kCable
                             ? graph_->cables()[link.index].lower < shape_.leaf_switches()
                             : link.type == LinkType::kLeafPool;
  return from_leaf ? Tier::kLeafSpine : Tier::kSpineCore;
}

std::string Network::name(Link link) const {
  const char* way = link.outward ? "out" : "in";
  const int i = link.index;
  const int node = i / cluster_.node.gpus;
  switch (link.type) {
    case LinkType::kScaleUpPort:
      return fmt::format("GPU {} scale-up link, {}", i, way);
    case LinkType::kMeshPair:
      return fmt::format("GPU {} to GPU {}", i, node * cluster_.node.gpus + link.peer);
    case LinkType::kPciePort:
      return fmt::format("GPU {} PCIe link, {}", i, way);
    case LinkType::kPcieSwitch:
      return fmt::format("PCIe switch of GPU {}, {}", i, way);
    case LinkType::kHostMemory:
      return fmt::format("node {} host memory", node);
    case LinkType::kSocketLink:
      return fmt::format("node {} link between sockets", node);
    case LinkType::kNic:
      return fmt::format("node {} NIC {}, {}", i / cluster_.ports_per_node(),
                         i % cluster_.ports_per_node(), way);
    case LinkType::kLeafPool:
      return fmt::format("leaf {} uplinks, {}", i, way);
    case LinkType::kPodPool:
      return fmt::format("pod {} uplinks, {}", i, way);
    case LinkType::kSite:
      return fmt::format("site {} link, {}", i, way);
    default: {
      const FabricGraph::Cable& cable = graph_->cables()[i];
      return fmt::format("{} to {}{}", graph_->name(link.outward ? cable.lower : cable.upper),
                         graph_->name(link.outward ? cable.upper : cable.lower),
                         sound_plane_ ? fmt::format(" in plane {}", link.peer) : "");
    }
  }
}

}  // namespace rackcast
