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
// Estimated: capped to less than this share of its clock, a GPU cannot keep its memory busy.
constexpr double kStreamingClock = 0.5;

// In degrees Celsius. Quoted: the limits of a DGX H100's air and of a GB300 NVL72's coolant.
// Estimated: where a chip starts to lower its clock.
constexpr double kHottestAir = 30;
constexpr double kHottestCoolant = 45;
constexpr double kThrottlingChip = 85;

// What the parts of a GPU draw above idle at its full clock, and how that falls with the clock.
struct Demand {
  double busy;    // as a share of the design power, while any kernel runs
  double matmul;  // likewise, for GEMMs at the data sheet's rate
  Watts streaming;
  double off_chip;  // the share of that which does not fall with the voltage
  double voltage_floor;
  double voltage_knee;
  bool metered;  // it counts the clock that runs on in waits, and the slower streaming of deep caps
};

// The terms that explain step times at the rated limit. Only `matmul_power` is fitted. The rest are
// estimates: memory at about 4 pJ a bit, and an H100's clock under caps (arXiv:2604.11391).
Demand timed_demand(const Gpu& gpu, const Architecture& architecture) {
  return {0.25, architecture.matmul_power, gpu.design_power * 0.2, 1, 0.62, 6, false};
}

// Those that explain metered draws, and speeds under a cap.
Demand metered_demand(const Gpu& gpu, const Architecture& architecture) {
  return {architecture.named[kBusyPower],
          architecture.matmul_power * architecture.named[kArithmeticPower],
          std::min(Watts{architecture.named[kMemoryEnergy] * gpu.memory_bandwidth.value},
                   gpu.design_power * kMostMemoryShare),
          kOffChipShare,
          architecture.named[kVoltageFloor],
          architecture.named[kVoltageKnee],
          true};
}

Seconds time_under_cap(const KernelCost& kernel, double clock, double capped) {
  const Seconds time = kernel.time(clock);
  if (capped >= kStreamingClock) return time;
  return std::max(time, kernel.latency + kernel.memory * (kStreamingClock / capped));
}

// Sums over some kernels.
struct KernelTotals {
  Seconds time;
  Seconds at_peak;
  Seconds memory;
};

KernelTotals totals_of(std::span<const KernelCost> kernels, double clock, double capped) {
  KernelTotals sum;
  for (const KernelCost& kernel : kernels) {
    sum.time += time_under_cap(kernel, clock, capped);
    sum.at_peak += kernel.at_peak;
    sum.memory += kernel.memory;
  }
  return sum;
}

Joules energy_of(const KernelTotals& kernels, double clock, const Gpu& gpu, const Demand& demand) {
  const Seconds logic =
      kernels.time * clock * demand.busy + kernels.at_peak * (demand.matmul - demand.busy);
  // The energy of a switching transistor goes as the square of the voltage, which falls with the
  // clock down to a floor.
  const double voltage = std::lerp(demand.voltage_floor, 1.0, std::pow(clock, demand.voltage_knee));
  return gpu.design_power * logic * voltage +
         demand.streaming * kernels.memory * std::lerp(voltage, 1.0, demand.off_chip);
}

// The mean draw over the burst, with idle.
Watts draw_of(const Burst& burst, double clock, const Gpu& gpu, const Demand& demand) {
  const KernelTotals kernels = totals_of(burst.kernels, clock, demand.metered ? clock : 1);
  const Seconds time = burst.waiting + kernels.time;
  const Seconds whole = std::max(time, burst.at_least);
  const Seconds waits = demand.metered ? (burst.waiting + whole - time) * clock : burst.waiting;
  return gpu.idle_power +
         (energy_of(kernels, clock, gpu, demand) + link_power(gpu) * waits) / whole;
}

double clock_within(Watts limit, const Burst& burst, const Gpu& gpu, const Demand& demand) {
  const auto excess = [&](double clock) {
    return (draw_of(burst, clock, gpu, demand) - limit).value;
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
    if (std::abs(here) < 1e-6 * limit.value) return clock;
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

}  // namespace

Joules kernel_energy(std::span<const KernelCost> kernels, double clock, const Gpu& gpu,
                     const Architecture& architecture) {
  return energy_of(totals_of(kernels, clock, 1), clock, gpu, timed_demand(gpu, architecture));
}

double sustained_clock(const Burst& burst, const Gpu& gpu, const Architecture& architecture) {
  return clock_within(gpu.limit(), burst, gpu, timed_demand(gpu, architecture));
}

OperatingPoint operating_point(const Burst& burst, const Gpu& gpu,
                               const Architecture& architecture) {
  OperatingPoint point;
  if (burst.kernels.empty()) return point;
  const Watts limit = gpu.limit();
  const Watts uncapped = std::max(limit, gpu.rated_power);
  const Demand metered = metered_demand(gpu, architecture);
  if (limit < uncapped) {
    point.capped =
        clock_within(limit, burst, gpu, metered) / clock_within(uncapped, burst, gpu, metered);
  }
  point.clock = point.capped * clock_within(uncapped, burst, gpu, timed_demand(gpu, architecture));
  point.draw = std::min(draw_of(burst, 1, gpu, metered), limit) - gpu.idle_power;
  point.time = std::max(burst.waiting + totals_of(burst.kernels, point.clock, point.capped).time,
                        burst.at_least);
  return point;
}

Seconds OperatingPoint::time_of(const KernelCost& kernel) const {
  return time_under_cap(kernel, clock, capped);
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
