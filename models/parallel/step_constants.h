// The fitted constants of a training step and its memory. models/constants.cpp says what each
// means.
#pragma once

#include "models/named_constants.h"

namespace rackcast {

inline constexpr NamedConstant kTrainingStreamRate{"training_stream_rate", 1};
inline constexpr NamedConstant kValueTime{"value_time", 0.15e-9};
inline constexpr NamedConstant kRocmRate{"rocm_rate", 0.8};
inline constexpr NamedConstant kCachedBytes{"cached_bytes", 20e6};
inline constexpr NamedConstant kRailTax{"rail_tax", 0.4};
inline constexpr NamedConstant kArmLaunch{"arm_launch", 1.2};
inline constexpr NamedConstant kFusedDispatchRate{"fused_dispatch_rate", 0.85};
inline constexpr NamedConstant kCongestion{"congestion", 0.05};
inline constexpr NamedConstant kProductionSpread{"production_spread", 1.6};
inline constexpr NamedConstant kProductionOverhead{"production_overhead", 30e-3};
inline constexpr NamedConstant kProductionAllowance{"production_allowance", 0.06};
// Counted: the middle of eight traced fine-tunes, played through a model of PyTorch's allocator.
inline constexpr NamedConstant kTransientSlack{"transient_slack", 0.3};
inline constexpr NamedConstant kReleasableSlack{"releasable_slack", 0.6};
inline constexpr NamedConstant kCommunicatorMemory{"communicator_memory", 0.4 * (1 << 30)};

}  // namespace rackcast
