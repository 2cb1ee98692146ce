#include "models/hardware/power.h"

#include <algorithm>

#include "models/hardware/power_constants.h"

namespace rackcast {
namespace {

// Estimated, as a share of the design power: the clock tree, the links and the SMs that drive them.
constexpr double kLinkShare = 0.12;
constexpr double kLowestClock = 0.1;
// Estimated: of a byte's energy, the memory's own 5 pJ a bit does not fall with the chip's voltage.
// The rest is spent in the caches, the crossbar and the registers.
constexpr double kOffChipShare = 0.4;
// Estimated: no board is built so that streaming its memory takes more of its design power.
constexpr double kMostMemoryShare = 0.75;

// In degrees Celsius. Quoted: the limits of a DGX H100's air and of a GB300 NVL72's coolant.
// Estimated: where a chip starts to lower its clock.
constexpr double kHottestAir = 30;
constexpr double kHottestCoolant = 45;
constexpr double kThrottlingChip = 85;

// The energy of a switching transistor goes as the square of the voltage, which falls with the
// clock down to a floor.
double voltage_squared(double clock, const Architecture& architecture) {
  return std::lerp(architecture.named[kVoltageFloor], 1.0,
                   std::pow(clock, architecture.named[kVoltageKnee]));
}

}  // namespace

Joules kernel_energy(std::span<const KernelCost> kernels, double clock, const Gpu& gpu,
                     const Architecture& architecture) {
  const double busy = architecture.named[kBusyPower];
  Seconds logic;
  Seconds memory;
  for (const KernelCost& kernel : kernels) {
    logic += kernel.time(clock) * clock * busy + kernel.at_peak * (architecture.matmul_power - busy);
    memory += kernel.memory;
  }
  const Watts streaming =
      std::min(Watts{architecture.named[kMemoryEnergy] * gpu.memory_bandwidth.value},
               gpu.design_power * kMostMemoryShare);
  const double voltage = voltage_squared(clock, architecture);
  return gpu.design_power * logic * voltage +
         streaming * memory * std::lerp(voltage, 1.0, kOffChipShare);
}

double sustained_clock(const Burst& burst, const Gpu& gpu, const Architecture& architecture) {
  const auto excess = [&](double clock) {
    Seconds time = burst.waiting;
    for (const KernelCost& kernel : burst.kernels) time += kernel.time(clock);
    const Seconds whole = std::max(time, burst.at_least);
    const Joules energy = kernel_energy(burst.kernels, clock, gpu, architecture) +
                          link_power(gpu) * clock * (burst.waiting + whole - time);
    return (gpu.idle_power + energy / whole - gpu.limit()).value;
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

Watts lowest_power_limit(const Gpu& gpu) { return gpu.idle_power + link_power(gpu) / 2; }

// Heat flows in proportion to the difference between the chip and the inlet, and the cooler is
// built to shed the design power at the hottest inlet that the node is rated for.
Watts thermal_limit(const Gpu& gpu, Cooling cooling, double inlet_celsius) {
  const double rated = cooling == Cooling::kAir ? kHottestAir : kHottestCoolant;
  if (inlet_celsius <= rated) return Gpu{}.thermal_limit;
  return std::max(
      gpu.design_power * ((kThrottlingChip - inlet_celsius) / (kThrottlingChip - rated)),
      lowest_power_limit(gpu));
}

}  // namespace rackcast
