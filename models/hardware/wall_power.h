// What a node draws at the wall: its GPUs, its host, its fans and its supplies' losses.
#pragma once

#include "models/hardware/cluster.h"

namespace rackcast {

class WallPower {
 public:
  explicit WallPower(const Cluster& cluster)
      : WallPower(cluster.node, cluster.board(), cluster.architecture) {}
  WallPower(const Node& node, const Gpu& gpu, const Architecture& architecture);

  // While a job runs on it, with each of its GPUs at this mean draw.
  Watts working(Watts gpu) const { return base_ + gpu * per_gpu_watt_; }
  // What the wall sees of one more watt in one GPU.
  double gain() const { return per_gpu_watt_ / gpus_; }
  // The most that any job can make it draw with its GPUs under this cap.
  Watts worst(Watts cap) const { return working(cap) + reserve_; }
  // The highest cap under which no job makes it draw more than this. It may be negative.
  Watts cap_within(Watts wall) const { return (wall - base_ - reserve_) / per_gpu_watt_; }

 private:
  int gpus_;
  double per_gpu_watt_;
  Watts base_;
  Watts reserve_;
};

// Of a node whose own is not known.
Watts usual_idle_power(const Node& node, const Gpu& gpu);

}  // namespace rackcast
