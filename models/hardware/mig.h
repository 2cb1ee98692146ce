// Multi-instance GPU: one instance, as a GPU of its own.
#pragma once

#include "models/hardware/gpu.h"

namespace rackcast {

// As its name states it.
Bytes nominal_memory(const MigProfile& profile);

Gpu mig_instance(const Gpu& whole, const MigProfile& profile);

}  // namespace rackcast
