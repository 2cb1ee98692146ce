// The fitted constants of power. models/constants.cpp says what each means.
#pragma once

#include "models/named_constants.h"

namespace rackcast {

inline constexpr NamedConstant kArithmeticPower{"arithmetic_power", 1.1};
inline constexpr NamedConstant kBenchmarkPower{"benchmark_power", 1.3};
inline constexpr NamedConstant kPowerResponse{"power_response", 0.03};
inline constexpr NamedConstant kBusyPower{"busy_power", 0.25};
inline constexpr NamedConstant kMemoryEnergy{"memory_energy", 100e-12};
inline constexpr NamedConstant kVoltageFloor{"voltage_floor", 0.62};
inline constexpr NamedConstant kVoltageKnee{"voltage_knee", 6};
inline constexpr NamedConstant kHostPower{"host_power", 200};
inline constexpr NamedConstant kFanPower{"fan_power", 0.1};

}  // namespace rackcast
