#include "models/hardware/wall_power.h"

#include <algorithm>

#include "models/hardware/power.h"
#include "models/hardware/power_constants.h"

namespace rackcast {
namespace {

// Quoted: Lenovo declares 94% for the supplies of its 8 x B200 node (MLPerf Training v5.0).
constexpr double kSupplyLoss = 0.06;
// Estimated from idle 8-GPU servers, which draw 2.1 to 3.1 kW: the CPUs, memory, NICs and switch
// chips, for each GPU.
constexpr Watts kIdleHost{175};
// Estimated: those parts take at most this share of what the rating leaves beside the GPUs, when
// they work and when they idle. It binds in workstations and PCIe servers.
constexpr double kMostWorkingHost = 0.4;
constexpr double kMostIdleHost = 0.31;
// Estimated: with these, a GB200 NVL72 at its GPUs' limit draws NVIDIA's "about 120 kW", and a
// GB300 NVL72 Lenovo's 135 kW.
constexpr Watts kSwitchTray{1000};
// Estimated: the share of its unused rating that a node takes with its CPUs as busy as its GPUs.
// An 8 x H100 node then draws 8.48 kW (arXiv:2412.08602), and a water-cooled 8 x B200 node peaks at
// 10.4 kW (MLPerf Training v5.0).
constexpr double kReserveShare = 0.25;

Watts rated(const Gpu& gpu) {
  return gpu.rated_power > Watts{} ? gpu.rated_power : gpu.power_limit;
}

Watts beside_gpus(const Node& node, const Gpu& gpu) {
  return std::max(node.max_power - rated(gpu) * node.gpus, Watts{});
}

// A tray has its share of them.
Watts switch_trays(const Node& node) {
  return node.comes_racked() ? kSwitchTray * node.switch_trays * node.gpus / node.domain_gpus()
                             : Watts{};
}

double wall_gain(const Node& node, const Architecture& architecture) {
  return 1 + kSupplyLoss + (node.cooling == Cooling::kAir ? architecture.named[kFanPower] : 0);
}

}  // namespace

WallPower::WallPower(const Node& node, const Gpu& gpu, const Architecture& architecture)
    : gpus_(node.gpus), per_gpu_watt_(wall_gain(node, architecture) * node.gpus) {
  const Watts host = std::min(Watts{architecture.named[kHostPower]} * node.gpus,
                              beside_gpus(node, gpu) * kMostWorkingHost);
  base_ = std::max(host + switch_trays(node), node.idle_power - gpu.idle_power * per_gpu_watt_);
  reserve_ = std::max(node.max_power - working(rated(gpu)), Watts{}) * kReserveShare;
}

Watts usual_idle_power(const Node& node, const Gpu& gpu) {
  return std::min(kIdleHost * node.gpus, beside_gpus(node, gpu) * kMostIdleHost) +
         switch_trays(node) + gpu.idle_power * node.gpus * wall_gain(node, {});
}

Watts node_power(const Node& node, const Gpu& gpu, Watts gpus) {
  return node.idle_power + (gpus - gpu.idle_power * node.gpus) * wall_gain(node, {});
}

}  // namespace rackcast
