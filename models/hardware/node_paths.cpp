#include "models/hardware/node_paths.h"

#include <numeric>

namespace rackcast {
namespace {

// GPUs with no peer-to-peer access meet in pinned host memory, on the receiver's socket (NCCL's
// transport/shm.cc). One writes each byte and the other reads it, so a socket passes half of what
// its memory sustains. Estimated: 70% of the peak of a server of the PCIe generation, which has six
// channels of DDR4-2666, eight of DDR4-3200, or eight of DDR5-4800.
Bandwidth host_staging(const Node& node) {
  constexpr std::array kPeakGBps{128.0, 204.8, 307.2};
  constexpr double kSustained = 0.7;
  return kGBps * (kPeakGBps.at(std::clamp(node.pcie_gen, 3, 5) - 3) * kSustained / 2);
}

bool has_nics_on_board(const Node& node) {
  return node.scale_up == ScaleUp::kNvswitch || node.scale_up == ScaleUp::kMesh;
}

int gpus_per_socket(const Node& node) { return ceil_div(node.gpus, node.sockets); }

// The first GPU of the node's block of `size` that holds `gpu`.
int block_of(const Node& node, int gpu, int size) { return gpu - gpu % node.gpus % size; }

// Between a GPU and its socket's root complex.
void add_root_path(const Node& node, int gpu, bool outward, Path& path) {
  path.push_back({{LinkType::kPciePort, outward, gpu}});
  if (node.gpus_per_pcie_switch > 1) {
    path.push_back(
        {{LinkType::kPcieSwitch, outward, block_of(node, gpu, node.gpus_per_pcie_switch)}});
  }
}

void add_pcie_path(const Cluster& cluster, int from, int to, Path& path) {
  const Node& node = cluster.node;
  const auto together = [&](int size) {
    return block_of(node, from, size) == block_of(node, to, size);
  };
  if (cluster.gpu.peer_to_peer && together(node.gpus_per_pcie_switch)) {
    path.push_back({{LinkType::kPciePort, true, from}});
    path.push_back({{LinkType::kPciePort, false, to}});
    return;
  }
  add_root_path(node, from, true, path);
  add_root_path(node, to, false, path);
  const int socket = block_of(node, from, gpus_per_socket(node));
  if (!together(gpus_per_socket(node))) path.push_back({{LinkType::kSocketLink, true, socket}});
  if (!cluster.gpu.peer_to_peer)
    path.push_back({{LinkType::kHostMemory, true, block_of(node, to, gpus_per_socket(node))}});
}

// Two GPUs with no direct link relay through the neighbour that gives the most bandwidth.
bool add_mesh_path(const Node& node, int from, int to, Path& path) {
  const int first = block_of(node, from, node.gpus);
  const int a = from - first;
  const int b = to - first;
  if (mesh_share(node, a, b) > 0) {
    path.push_back({{LinkType::kMeshPair, true, from, b}});
    return true;
  }
  int relay = a;
  const auto width = [&](int via) {
    return std::min(mesh_share(node, a, via), mesh_share(node, via, b));
  };
  for (int via = 0; via < node.gpus; ++via) {
    if (width(via) > width(relay)) relay = via;
  }
  if (relay == a) return false;
  path.push_back({{LinkType::kMeshPair, true, from, relay}});
  path.push_back({{LinkType::kMeshPair, true, first + relay, b}});
  return true;
}

}  // namespace

double mesh_share(const Node& node, int a, int b) {
  if (a == b) return 0;
  if (node.mesh_links.empty()) {
    const int size = node.scale_up_domain;
    return a / size == b / size ? 1.0 / (size - 1) : 0;
  }
  const std::vector<int>& links = node.mesh_links[a];
  if (node.links > 0) return 1.0 * links[b] / node.links;
  return links[b] / std::max(std::accumulate(links.begin(), links.end(), 0.0), 1.0);
}

void add_local_path(const Cluster& cluster, Endpoint from, Endpoint to, Path& path) {
  if (from.gpu == to.gpu) return;
  const Node& node = cluster.node;
  if (node.scale_up == ScaleUp::kMesh) {
    if (add_mesh_path(node, from.alias, to.alias, path)) return;
  } else if (from.gpu / node.scale_up_domain == to.gpu / node.scale_up_domain) {
    add_link(path, LinkType::kScaleUpPort, true, from.alias);
    add_link(path, LinkType::kScaleUpPort, false, to.alias);
    return;
  }
  add_pcie_path(cluster, from.alias, to.alias, path);
}

// On an NVLink or mesh board the NICs sit beside the GPUs, on PCIe that nothing else uses, so the
// link counts only where it is narrower than the port.
bool has_nic_paths(const Cluster& cluster) {
  return !has_nics_on_board(cluster.node) || cluster.nic_feed() < cluster.usable_port_speed();
}

void add_nic_path(const Cluster& cluster, Endpoint gpu, bool outward, Path& path) {
  const Node& node = cluster.node;
  if (has_nics_on_board(node)) {
    // The link's capacity is what NCCL's own copies get, and DMA needs less of it.
    const Link link{LinkType::kPciePort, outward, gpu.alias};
    if (has_nic_paths(cluster))
      path.push_back({link, local_capacity(cluster, link) / cluster.nic_feed()});
    return;
  }
  const int socket = block_of(node, gpu.alias, gpus_per_socket(node));
  if (cluster.gpu.peer_to_peer) {
    path.push_back({{LinkType::kPciePort, outward, gpu.alias}});
  } else {
    add_root_path(node, gpu.alias, outward, path);
    path.push_back({{LinkType::kHostMemory, true, socket}});
  }
  // A shared NIC sits beside the first of its GPUs, which may be on another socket.
  const int beside = block_of(node, gpu.alias, ceil_div(node.gpus, cluster.ports_per_node()));
  const int nic_socket = block_of(node, beside, gpus_per_socket(node));
  if (nic_socket != socket)
    path.push_back({{LinkType::kSocketLink, true, outward ? socket : nic_socket}});
}

Bandwidth local_capacity(const Cluster& cluster, Link link) {
  const Node& node = cluster.node;
  const Bandwidth scale_up = node.scale_up_bandwidth * cluster.scale_up_link.efficiency;
  switch (link.type) {
    case LinkType::kScaleUpPort:
      return scale_up;
    case LinkType::kMeshPair:
      return scale_up * mesh_share(node, link.index % node.gpus, link.peer);
    case LinkType::kHostMemory:
      return host_staging(node) * cluster.fabric.staging_speed;
    case LinkType::kSocketLink:
      return node.socket_bandwidth * cluster.pcie_link.efficiency;
    default:
      return node.pcie_bandwidth() * cluster.pcie_link.efficiency;
  }
}

}  // namespace rackcast
