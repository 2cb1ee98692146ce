#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "models/basics.h"
#include "models/named_constants.h"

namespace rackcast {

enum class ScaleUp { kNvswitch, kMesh, kBridge, kPcie };
constexpr Names<4> names(ScaleUp /*unused*/) { return {"nvswitch", "mesh", "bridge", "pcie"}; }

enum class Cooling { kAir, kLiquid };
constexpr Names<2> names(Cooling /*unused*/) { return {"air", "liquid"}; }

// Quoted: PCIe 3 carries 8 GT/s a lane in a 128b/130b code, and each generation doubles it.
inline Bandwidth pcie_rate(int generation, int lanes) {
  return kGBps * (lanes * (128.0 / 130) * std::exp2(generation - 3));
}

// The payload's share of a PCIe link under a NIC's DMA. Estimated: a packet of 256 bytes has 24 of
// headers, and acknowledgements and read requests take about 7% more.
inline constexpr double kDmaEfficiency = 0.85;

struct Node {
  std::string preset;
  std::string name = "node";
  int gpus = 8;
  ScaleUp scale_up = ScaleUp::kNvswitch;
  int scale_up_domain = 8;
  Bandwidth scale_up_bandwidth;
  std::vector<std::vector<int>> mesh_links;  // between each pair; empty if all pairs are alike
  int pcie_gen = 5;
  int pcie_lanes = 16;
  int gpus_per_pcie_switch = 1;
  int sockets = 2;
  Bandwidth socket_bandwidth = 40 * kGBps;
  Bandwidth host_bandwidth;
  int nics = 0;
  Bandwidth nic_speed;
  int rails = 1;
  Watts max_power;
  Watts idle_power;
  int rack_units = 8;
  Kilograms weight;
  Cooling cooling = Cooling::kAir;
  int supplies = 0;
  Watts supply_power;
  int cpu_cores = 64;
  Bytes host_memory;
  int storage_nics = 1;
  Bandwidth storage_nic_speed;
  Bytes local_disk;
  Bandwidth local_disk_bandwidth;
  double usual_price = 0;  // in dollars
  std::string price_date;
  Bandwidth host_memory_bandwidth;
  int links = 0;         // scale-up links in use on a GPU; zero if not known
  int nic_pcie_gen = 0;  // of the NICs' slots; zero if it is pcie_gen
  int nics_per_cage = 1;
  // Of the rack that it is, or that it is a tray of.
  int shelves = 0;
  Watts shelf_power = {};
  int switch_trays = 0;
  bool arm_host = false;

  // It is a whole rack, with its own cabinet, as an NVL72 is.
  bool is_rack() const { return gpus > 16 && rack_units >= 40; }
  // It is such a rack or one of its trays, whose figures then include a share of the cabinet.
  bool comes_racked() const {
    return is_rack() || (gpus <= 4 && rack_units <= 2 && domain_gpus() > 16);
  }

  int island() const;  // release 0.1's name for domain_gpus(); defined in compat/

  // The GPUs that reach each other without the fabric: an NVLink domain, or else the node. NCCL
  // joins a node's switched islands through their NICs where those beat the link between its
  // sockets.
  int domain_gpus() const {
    const bool switched = scale_up == ScaleUp::kNvswitch && scale_up_domain > 1 && nics >= gpus &&
                          nic_speed * scale_up_domain > socket_bandwidth;
    return switched ? scale_up_domain : std::max(gpus, scale_up_domain);
  }

  // Of a GPU's link, and of a NIC's slot.
  Bandwidth pcie_bandwidth() const { return pcie_rate(pcie_gen, pcie_lanes); }
  Bandwidth nic_slot_bandwidth() const {
    return pcie_rate(nic_pcie_gen > 0 ? nic_pcie_gen : pcie_gen, 16);
  }
};

// What a kind of link achieves under NCCL. models/constants.cpp says what each means; the values
// here are the estimates from which the fit starts.
struct LinkKind {
  double efficiency = 0.8;
  Seconds launch = 6 * kMicrosecond;
  Seconds hop = kMicrosecond;
  double pipeline_fill = 1;
  // Inside a node.
  double own_slice = 0.3;
  double switch_reduction = 0.7;
  // Across the fabric.
  Seconds message = 2 * kMicrosecond;
  double tree_efficiency = 0.8;
  double all_to_all_efficiency = 0.85;

  NamedConstants named = {};
};

}  // namespace rackcast
