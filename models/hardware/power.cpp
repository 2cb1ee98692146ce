#include "models/hardware/power.h"

#include <algorithm>

namespace rackcast {
namespace {

// Estimated, as shares of the design power: the clock tree and schedulers of busy SMs; memory at
// its full rate (about 4 pJ a bit); the links and the SMs that drive them.
constexpr double kBusyShare = 0.25;
constexpr double kMemoryShare = 0.2;
constexpr double kLinkShare = 0.12;
constexpr double kLowestClock = 0.1;

// Estimated: what fans, CPUs and supply losses add for each watt that the GPUs draw above idle.
// An air-cooled 8 x H100 node goes from 1.8 kW idle to 8.4 kW at its peak (arXiv:2412.08602), and
// an immersed one, with no fans, from 2.1 kW to 7.4 kW (MLPerf Training v4.0, SMC).
constexpr double kAirOverhead = 0.28;
constexpr double kLiquidOverhead = 0.06;

// In degrees Celsius. Quoted: the limits of a DGX H100's air and of a GB300 NVL72's coolant.
// Estimated: where a chip starts to lower its clock.
constexpr double kHottestAir = 30;
constexpr double kHottestCoolant = 45;
constexpr double kThrottlingChip = 85;

// The energy of a switching transistor goes as the square of the voltage, which falls with the
// clock down to a floor. Estimated from an H100's clock under caps of 200 W to 700 W
// (arXiv:2604.11391).
double voltage_squared(double clock) { return 0.62 + 0.38 * std::pow(clock, 6); }

}  // namespace

Joules kernel_energy(std::span<const KernelCost> kernels, double clock, const Gpu& gpu,
                     const Architecture& architecture) {
  Seconds logic;
  Seconds memory;
  for (const KernelCost& kernel : kernels) {
    logic += kernel.time(clock) * clock * kBusyShare +
             kernel.at_peak * (architecture.matmul_power - kBusyShare);
    memory += kernel.memory * kMemoryShare;
  }
  return gpu.design_power * (logic * voltage_squared(clock) + memory);
}

double sustained_clock(const Burst& burst, const Gpu& gpu, const Architecture& architecture) {
  const auto excess = [&](double clock) {
    Seconds time = burst.waiting;
    for (const KernelCost& kernel : burst.kernels) time += kernel.time(clock);
    const Joules energy =
        kernel_energy(burst.kernels, clock, gpu, architecture) + link_power(gpu) * burst.waiting;
    return (gpu.idle_power + energy / std::max(time, burst.at_least) - gpu.limit()).value;
  };
  if (burst.kernels.empty()) return 1;
  double high = 1;
  double over = excess(high);
  if (over <= 0) return high;
  double low = kLowestClock;
  double under = excess(low);
  if (under >= 0) return low;
  // False position, with the Illinois step.
  for (int i = 0; i < 30; ++i) {
    const double clock = (low * over - high * under) / (over - under);
    const double here = excess(clock);
    if (std::abs(here) < 1e-6 * gpu.limit().value) return clock;
    if ((here > 0) == (over > 0)) {
      under /= 2;
    } else {
      low = high;
      under = over;
    }
    high = clock;
    over = here;
  }
  return high;
}

Watts link_power(const Gpu& gpu) { return gpu.design_power * kLinkShare; }

Watts lowest_power_limit(const Gpu& gpu) { return gpu.idle_power + link_power(gpu); }

// Heat flows in proportion to the difference between the chip and the inlet, and the cooler is
// built to shed the design power at the hottest inlet that the node is rated for.
Watts thermal_limit(const Gpu& gpu, Cooling cooling, double inlet_celsius) {
  const double rated = cooling == Cooling::kAir ? kHottestAir : kHottestCoolant;
  if (inlet_celsius <= rated) return Gpu{}.thermal_limit;
  return std::max(
      gpu.design_power * ((kThrottlingChip - inlet_celsius) / (kThrottlingChip - rated)),
      lowest_power_limit(gpu));
}

Watts node_power(const Node& node, const Gpu& gpu, Watts gpus) {
  const double overhead = node.cooling == Cooling::kAir ? kAirOverhead : kLiquidOverhead;
  return node.idle_power + (gpus - gpu.idle_power * node.gpus) * (1 + overhead);
}

}  // namespace rackcast
