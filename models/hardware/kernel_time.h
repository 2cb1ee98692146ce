// How long a kernel takes on a GPU.
#pragma once

#include "models/hardware/gpu.h"

namespace rackcast {

struct KernelCost {
  Seconds latency;     // to start and drain it
  Seconds arithmetic;  // in the SMs, at full clock
  Seconds memory;      // to move its operands
  Seconds at_peak;     // its FLOPs at the data sheet's rate; sets the power that it draws

  // `clock` is a share of the full clock.
  Seconds time(double clock = 1) const;
};

KernelCost kernel_cost(const Kernel& kernel, const Gpu& gpu, const Architecture& architecture);

}  // namespace rackcast
