// A predicted draw, with its 80% band.
#pragma once

#include "models/hardware/wall_power.h"
#include "models/scenario.h"

namespace rackcast {

struct DrawBand {
  Watts mid;
  Watts low;
  Watts high;
};

// No GPU passes its limit, or draws less than its floor.
inline DrawBand gpu_band(const Scenario& scenario, Watts mean) {
  const Gpu& gpu = scenario.cluster.board();
  const Band band = scenario.power_bands.gpu;
  return {mean, std::min(std::max({mean * band.low, gpu.idle_power, gpu.power_floor}), mean),
          std::max(std::min(mean * band.high, gpu.limit()), mean)};
}

// Of a node whose GPUs each draw `gpu`: the wall's own band, or what the GPUs' error makes of it if
// that is wider. It stops at the node's rating.
inline Band wall_band(const Scenario& scenario, Watts gpu) {
  const WallPower wall(scenario.cluster);
  const DrawBand gpus = gpu_band(scenario, gpu);
  const Watts node = wall.working(gpu);
  const Band own = scenario.power_bands.wall;
  return {std::min(own.low, wall.working(gpus.low) / node),
          std::min(std::max(own.high, wall.working(gpus.high) / node),
                   std::max(scenario.cluster.node.max_power / node, 1.0))};
}

}  // namespace rackcast
