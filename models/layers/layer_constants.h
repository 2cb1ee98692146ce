// The fitted constants of layers in training. models/constants.cpp says what each means.
#pragma once

#include "models/named_constants.h"

namespace rackcast {

inline constexpr NamedConstant kAdapterTraffic{"adapter_traffic", 1.5};
inline constexpr NamedConstant kDequantizeTraffic{"dequantize_traffic", 1.5};
inline constexpr NamedConstant kPlainLaunch{"plain_launch", 0.4};
inline constexpr NamedConstant kPermuteTraffic{"permute_traffic", 2};
inline constexpr NamedConstant kEagerSoftmaxTraffic{"eager_softmax_traffic", 1.4};
inline constexpr NamedConstant kWinogradGain{"winograd_gain", 1.4};
inline constexpr NamedConstant kGroupedRate{"grouped_rate", 0.85};
inline constexpr NamedConstant kGateCopies{"gate_copies", 0.2};
inline constexpr NamedConstant kFp4CastTraffic{"fp4_cast_traffic", 1.8};

}  // namespace rackcast
