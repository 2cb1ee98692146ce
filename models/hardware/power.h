// What a GPU draws, and the clock that a power limit allows.
#pragma once

#include <span>

#include "models/hardware/kernel_time.h"
#include "models/hardware/node.h"

namespace rackcast {

// A stretch of kernels, with the time in it during which the GPU only communicates or waits.
struct Burst {
  std::span<const KernelCost> kernels;
  Seconds waiting;
  Seconds at_least;  // the host takes this long to launch them
};

struct OperatingPoint {
  double clock = 1;   // as a share of the full one
  double capped = 1;  // as a share of that at its rated limit
  Watts draw;         // above idle
  Seconds time;       // that the burst then takes

  Seconds time_of(const KernelCost& kernel) const;
};

// How the GPU runs the burst. The clock at its rated limit is fitted on step times; the draw, and
// what a lower limit takes from that clock, on meters and on speeds under a cap.
OperatingPoint operating_point(const Burst& burst, const Gpu& gpu,
                               const Architecture& architecture);

// The share of its full clock at which the GPU stays within its power limit over the burst, and
// the energy above idle that the kernels take at a clock. Both go by `matmul_power` alone.
double sustained_clock(const Burst& burst, const Gpu& gpu, const Architecture& architecture);
Joules kernel_energy(std::span<const KernelCost> kernels, double clock, const Gpu& gpu,
                     const Architecture& architecture);

// The draw above idle of a GPU that waits at its full clock, for its links or for the host.
Watts link_power(const Gpu& gpu);

// The lowest power limit under which the GPU can still work.
Watts lowest_power_limit(const Gpu& gpu);

// The most heat that a GPU can shed with its air or coolant at this inlet temperature.
Watts thermal_limit(const Gpu& gpu, Cooling cooling, double inlet_celsius);

// A node's draw at the wall when its GPUs together draw `gpus`, with no fitted constant. Results
// come from WallPower.
Watts node_power(const Node& node, const Gpu& gpu, Watts gpus);

}  // namespace rackcast
