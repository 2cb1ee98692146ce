#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "models/hardware/fabric_shape.h"
#include "models/hardware/power.h"
#include "models/rules.h"
#include "text/diagnostic.h"

namespace rackcast {
namespace {

void check_node(const Cluster& cluster, std::vector<Problem>& problems) {
  const Node& node = cluster.node;
  const bool switched = node.scale_up == ScaleUp::kNvswitch;
  if (!nested(node.scale_up_domain, node.gpus) || (!switched && node.scale_up_domain > node.gpus)) {
    problems.push_back({{"node.scale_up_domain", "node.gpus", "node.scale_up"},
                        fmt::format("a domain of {} GPUs does not line up with nodes of {}",
                                    node.scale_up_domain, node.gpus),
                        "make it a divisor of the node's GPUs or, with nvswitch, a multiple"});
  }
  if (node.scale_up_domain > 1 && node.scale_up_bandwidth <= Bandwidth{}) {
    problems.push_back({{"node.scale_up_bandwidth", "node.scale_up", "gpu."},
                        fmt::format("the {} has no scale-up link", cluster.gpu.name),
                        R"(set scale_up = "pcie", or give scale_up_bandwidth for one direction)"});
  }
  const auto size = static_cast<std::size_t>(node.gpus);
  const auto& links = node.mesh_links;
  bool square = links.empty() || links.size() == size;
  for (std::size_t a = 0; square && a < links.size(); ++a) square = links[a].size() == size;
  for (std::size_t i = 0; square && !links.empty() && i < size * size; ++i) {
    square = links[i / size][i % size] == links[i % size][i / size];
  }
  if (!square) {
    problems.push_back(
        {{"node.mesh_links", "node.gpus"},
         fmt::format("mesh_links must be a symmetric table of {0} rows of {0}", node.gpus),
         "give the number of links between each pair of GPUs"});
  }
  if (node.nics > 0 && cluster.ports_per_node() % node.rails != 0) {
    problems.push_back({{"node.rails", "node.nics", "node.gpus"},
                        fmt::format("{} network ports do not divide among {} rails",
                                    cluster.ports_per_node(), node.rails),
                        "make rails a divisor of the node's NICs"});
  }
  if (node.nics > 0 && node.nic_speed <= Bandwidth{}) {
    problems.push_back({{"node.nic_speed", "node."},
                        "the NICs have no speed",
                        R"(set node.nic_speed, such as "400 Gb/s")"});
  }
  const Gpu& gpu = cluster.board();
  if (gpu.power_limit < lowest_power_limit(gpu)) {
    problems.push_back(
        {{"gpu.power_limit", "gpu."},
         fmt::format("the {} cannot work within {:.4g} W", gpu.name, gpu.power_limit.value),
         fmt::format("use at least {:.0f} W", std::ceil(lowest_power_limit(gpu).value))});
  }
}

// Keeps every count of parts within an int. A million GPUs at 1.6 Tb/s each use a quarter of the
// limit.
void check_totals(const Cluster& cluster, std::vector<Problem>& problems) {
  constexpr double kMostPorts = 1 << 24;
  const Node& node = cluster.node;
  const double nodes = std::max(cluster.nodes, cluster.fabric.design_gpus / node.gpus);
  const auto check = [&](const char* count_key, const char* speed_key, double count,
                         Bandwidth speed) {
    const double ports = count * std::max(speed / (400 * kGbitps), 1.0);
    if (ports <= kMostPorts) return;
    problems.push_back(
        {{speed_key, count_key, "cluster.", "node."},
         fmt::format("this network needs {:.3g} ports of 400 Gb/s", ports),
         fmt::format("check {} and {}; keep it to {:.0f}", count_key, speed_key, kMostPorts)});
  };
  const double others = cluster.other_ports * std::max(1.0 * node.nics / node.gpus, 1.0);
  check("node.nics", "node.nic_speed", nodes * node.nics + others,
        std::max(node.nic_speed, 400 * kGbitps * cluster.fabric.planes));
  const Storage& storage = cluster.storage;
  if (!storage.shared) return;
  // Estimated: the file system's own ports, at one for each 25 GB/s or 25 TB.
  const double served =
      std::max({storage.read_bandwidth / (25 * kGBps), storage.write_bandwidth / (25 * kGBps),
                storage.capacity / Bytes{25e12}});
  if (served > kMostPorts / 4) {
    problems.push_back({{"storage.read_per_gpu", "storage.write_per_gpu", "cluster."},
                        "the file system is faster than 100 PB/s",
                        "read_per_gpu and write_per_gpu are for one GPU"});
    return;
  }
  check("node.storage_nics", "node.storage_nic_speed",
        1.0 * cluster.nodes * node.storage_nics + served, node.storage_nic_speed);
}

void check_fault(const Cluster& cluster, const FabricShape& shape, std::size_t index,
                 std::vector<Problem>& problems) {
  const Fault& fault = cluster.faults[index];
  const std::string table = fmt::format("fault.{}.", index);
  const auto report = [&](std::string_view key, std::string message, std::string remedy) {
    problems.push_back({{table + std::string(key), table, "cluster.", "node.", "fabric."},
                        std::move(message),
                        std::move(remedy)});
  };
  struct Place {
    std::string_view key;
    std::optional<int> index;
    int count;
  };
  std::string given;
  bool in_range = true;
  for (const Place& place : {Place{"gpu", fault.gpu, cluster.installed_gpus()},
                             {"node", fault.node, cluster.nodes},
                             {"leaf", fault.leaf, shape.leaf_switches()},
                             {"spine", fault.spine, shape.spine_switches()},
                             {"core", fault.core, shape.core_switches()}}) {
    if (!place.index) continue;
    given += fmt::format("{}{}", given.empty() ? "" : " and ", place.key);
    if (*place.index < place.count) continue;
    in_range = false;
    report(place.key, fmt::format("there is no {} {}", place.key, *place.index),
           place.count == 0 ? fmt::format("this cluster has no {}", place.key)
                            : fmt::format("they are numbered 0 to {}", place.count - 1));
  }

  std::vector<std::string_view> allowed{"gpu", "node"};
  if (fault.kind == FaultKind::kSwitchDown) allowed = {"leaf", "spine", "core"};
  if (is_feed_down(fault)) {
    if (given.empty() || given == "node") return;
    return report("kind", fmt::format("a feed-down fault cannot be placed by {}", given),
                  "leave that out: every rack loses one of its feeds");
  }
  if (fault.kind == FaultKind::kLinkDown) {
    allowed = {"gpu", "node", "leaf", "spine", "core", "leaf and spine", "spine and core"};
  }
  if (std::find(allowed.begin(), allowed.end(), given) == allowed.end()) {
    return report("kind",
                  fmt::format("a {} fault cannot be placed by {}", name_of(fault.kind),
                              given.empty() ? "nothing" : given),
                  fmt::format("place it by one of: {}", fmt::join(allowed, "; ")));
  }
  if (fault.kind != FaultKind::kSlowGpu && shape.tiers == 0) {
    return report("kind", "this cluster has no fabric", "remove the fault, or add nodes");
  }
  if (!in_range || !fault.spine) return;
  if (fault.leaf && shape.pod_of_leaf(*fault.leaf) != *fault.spine / shape.spines_per_pod) {
    const int first = shape.pod_of_leaf(*fault.leaf) * shape.spines_per_pod;
    report("spine", fmt::format("no cable joins leaf {} to spine {}", *fault.leaf, *fault.spine),
           fmt::format("that leaf's spines are {} to {}", first, first + shape.spines_per_pod - 1));
  }
  if (fault.core) {
    const int tree = *fault.spine / (shape.pods * shape.spines_per_pod) * shape.cores;
    const int first = *fault.spine % shape.spines_per_pod * shape.spine_up % shape.cores;
    const int core = *fault.core - tree;
    if (core < 0 || core >= shape.cores ||
        (core - first + shape.cores) % shape.cores >= shape.spine_up) {
      report("core", fmt::format("no cable joins spine {} to core {}", *fault.spine, *fault.core),
             fmt::format("that spine's cores start at {}", tree + first));
    }
  }
}

}  // namespace

std::vector<Problem> cluster_problems(const Cluster& cluster) {
  std::vector<Problem> problems;
  check_node(cluster, problems);
  check_totals(cluster, problems);
  const Fabric& fabric = cluster.fabric;
  if (fabric.sites > cluster.domains()) {
    problems.push_back(
        {{"fabric.sites", "cluster.", "node."},
         fmt::format("{} nodes or domains cannot fill {} sites", cluster.domains(), fabric.sites),
         "use fewer sites"});
  }
  if (fabric.sites > 1 && fabric.site_bandwidth <= Bandwidth{}) {
    problems.push_back(
        {{"fabric.sites", "fabric.site_bandwidth"},
         "several sites need a link between them",
         R"(set fabric.site_bandwidth, such as "6.4 Tb/s", and fabric.site_latency)"});
  }
  if (fabric.sharp && fabric.kind != FabricKind::kInfiniband) {
    problems.push_back({{"fabric.sharp", "fabric.kind"},
                        "SHARP needs InfiniBand switches",
                        R"(set sharp = false, or kind = "infiniband")"});
  }
  if (fabric.kind == FabricKind::kSpectrumX && fabric.routing == Routing::kEcmp) {
    problems.push_back(
        {{"fabric.routing", "fabric.kind"},
         "Spectrum-X routes adaptively",
         R"(leave routing out; or, for its switches under ECMP, set kind = "roce")"});
  }
  const Node& node = cluster.node;
  if (fabric.planes > 1 && node.nics > node.gpus &&
      (node.nics % node.gpus != 0 || !nested(node.nics / node.gpus, fabric.planes))) {
    problems.push_back(
        {{"fabric.planes", "node.nics", "node.gpus"},
         fmt::format("{} NICs on {} GPUs do not divide among {} planes", node.nics, node.gpus,
                     fabric.planes),
         "give each GPU the same NICs in every plane, or NICs that each split evenly among them"});
  }
  const int nics_each = std::max(node.nics / node.gpus, 1);
  if (!std::has_single_bit(static_cast<unsigned>(ceil_div(fabric.planes, nics_each))) &&
      nics_each % fabric.planes != 0) {
    problems.push_back({{"fabric.planes", "node.nics"},
                        fmt::format("a NIC's lanes do not divide among {} planes", fabric.planes),
                        "a NIC splits in 2, 4 or 8; or give each GPU a NIC for every plane"});
  }
  if (!problems.empty()) return problems;
  const FabricShape shape = fabric_shape(cluster);
  for (std::size_t i = 0; i < cluster.faults.size(); ++i) check_fault(cluster, shape, i, problems);
  return problems;
}

}  // namespace rackcast
