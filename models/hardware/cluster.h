// The cluster: nodes of GPUs on a fabric, and its faults.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "models/hardware/gpu.h"
#include "models/hardware/node.h"
#include "models/hardware/storage.h"

namespace rackcast {

enum class FabricKind { kInfiniband, kRoce, kTcp, kEfa, kSlingshot, kOmniPath, kSpectrumX };
constexpr Names<7> names(FabricKind /*unused*/) {
  return {"infiniband", "roce", "tcp", "efa", "slingshot", "omni-path", "spectrum-x"};
}

enum class Topology { kRailOptimized, kFatTree, kRailOnly };
constexpr Names<3> names(Topology /*unused*/) {
  return {"rail-optimized", "fat-tree", "rail-only"};
}

enum class Routing { kAdaptive, kEcmp };
constexpr Names<2> names(Routing /*unused*/) { return {"adaptive", "ecmp"}; }

struct Fabric {
  FabricKind kind = FabricKind::kInfiniband;
  Topology topology = Topology::kRailOptimized;
  std::string switch_model;
  int switch_ports = 64;                    // at the NICs' speed
  std::vector<double> oversubscription{1};  // leaves first
  int pod_gpus = 0;
  int design_gpus = 0;
  Routing routing = Routing::kAdaptive;
  int ecmp_paths = 2;  // estimated: NCCL lays two channels over each NIC
  bool sharp = false;
  int sites = 1;
  Bandwidth site_bandwidth;
  Seconds site_latency;
  double core_speed = 1;     // a factor above the leaves; not a setting, raised to find bottlenecks
  double feed_speed = 1;     // likewise, on what feeds the NICs: PCIe, and the host's sockets
  double staging_speed = 1;  // and on copies between GPUs through host memory
  int planes = 1;  // separate copies of the whole fabric, each with a link from every port

  bool gpudirect = true;  // NICs read and write the GPUs' memory, and not the host's

  // The oversubscription ratio of a tier; the leaves are tier 0.
  double taper(std::size_t tier) const {
    return tier < oversubscription.size() ? oversubscription[tier] : 1;
  }
};

enum class FaultKind { kSlowGpu, kSlowNic, kLinkDown, kSwitchDown, kFeedDown };
constexpr Names<5> names(FaultKind /*unused*/) {
  return {"slow-gpu", "slow-nic", "link-down", "switch-down", "feed-down"};
}

struct Fault {
  FaultKind kind = FaultKind::kSlowGpu;
  std::optional<int> gpu;
  std::optional<int> node;
  std::optional<int> leaf;
  std::optional<int> spine;
  std::optional<int> core;
  double factor = 0.5;  // the share of its speed that is left
};

inline bool is_feed_down(const Fault& fault) { return fault.kind == FaultKind::kFeedDown; }

enum class Placement { kPacked, kScattered };
constexpr Names<2> names(Placement /*unused*/) { return {"packed", "scattered"}; }

inline constexpr int kMostGpus = 1 << 20;

// Estimated: what DMA gets of eight channels of DDR4 or DDR5.
inline constexpr Bandwidth kHostMemoryOfSocket = 150 * kGBps;

struct Cluster {
  int gpus = 1;
  int nodes = 1;
  Placement placement = Placement::kPacked;
  int seed = 0;
  Gpu gpu;
  Node node;
  Fabric fabric;
  Storage storage;
  std::vector<Fault> faults;
  int other_ports = 0;  // of existing nodes, on the same fabric

  // Fitted.
  Architecture architecture;
  LinkKind scale_up_link;
  LinkKind pcie_link;
  LinkKind network_link;

  // Under MIG, `gpu` is one instance, and this is the GPU that holds `instances` of them.
  std::optional<Gpu> whole_gpu;
  int instances = 1;

  // The GPU as it is plugged in, however it is cut up.
  const Gpu& board() const { return whole_gpu ? *whole_gpu : gpu; }
  bool has_feed_down() const { return std::any_of(faults.begin(), faults.end(), is_feed_down); }
  // A lost feed slows every GPU alike. Any other fault tells ranks apart.
  bool has_local_faults() const { return !std::all_of(faults.begin(), faults.end(), is_feed_down); }
  int installed_gpus() const { return nodes * node.gpus; }
  int islands() const;  // release 0.1's name for domains(); defined in compat/
  int domains() const { return ceil_div(installed_gpus(), node.domain_gpus()); }
  // A GPU's NICs work as one port. With fewer NICs than GPUs, neighbours share one.
  int ports_per_node() const { return std::min(node.nics, node.gpus); }
  Bandwidth port_speed() const { return node.nic_speed * node.nics / ports_per_node(); }
  // Of a port's link to one plane, and of every link between that plane's switches.
  Bandwidth link_speed() const { return port_speed() / fabric.planes; }
  // What NCCL gets of a port, whose NICs each sit in a PCIe slot. Estimated: sockets copy through
  // the host, which sustains about 100 Gb/s in all, however fast its NICs.
  Bandwidth usable_port_speed() const {
    Bandwidth fed = node.nic_slot_bandwidth() * kDmaEfficiency * node.nics / ports_per_node();
    if (fabric.kind == FabricKind::kTcp) fed = std::min(fed, 100 * kGbitps / ports_per_node());
    // Without GPUDirect each byte is written to host memory and read from it, on its way in and
    // out.
    if (!fabric.gpudirect)
      fed = std::min(fed, kHostMemoryOfSocket * node.sockets / 4 / ports_per_node());
    return std::min(port_speed() * network_link.efficiency, fed * fabric.feed_speed);
  }
  // What one GPU's own PCIe link gives to NICs.
  Bandwidth nic_feed() const { return node.pcie_bandwidth() * kDmaEfficiency * fabric.feed_speed; }
  int port_of(int gpu_index) const {
    return gpu_index / node.gpus * ports_per_node() +
           gpu_index % node.gpus * ports_per_node() / node.gpus;
  }
};

inline Cluster without_faults(Cluster cluster) {
  cluster.faults.clear();
  return cluster;
}

inline Cluster non_blocking(Cluster cluster) {
  cluster.fabric.oversubscription = {1};
  return cluster;
}

}  // namespace rackcast
