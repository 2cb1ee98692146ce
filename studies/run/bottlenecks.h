// What limits a step, found by simulating it again with one resource doubled.
#pragma once

#include "models/parallel/step.h"
#include "models/scenario.h"
#include "workloads/profile.h"

namespace rackcast {

enum class Resource {
  kGpuFlops,
  kMemoryBandwidth,
  kScaleUpBandwidth,
  kNicSpeed,
  kFabricCore,
  kStorage,
  kHost,
  kPowerLimit
};
constexpr Names<8> names(Resource /*unused*/) {
  return {"gpu_flops", "memory_bandwidth", "scale_up_bandwidth",
          "nic_speed", "fabric_core",      "storage",
          "host",      "power_limit"};
}

struct Bottleneck {
  Resource resource = Resource::kGpuFlops;
  double speedup = 1;
};

// With twice the resource, at the same power; or with the power limit lifted.
Scenario relieved(Scenario scenario, Resource resource);

// Largest first.
std::vector<Bottleneck> bottlenecks_of(const JobFacts& facts, int jobs = 1);
// The same, with one `other` task among those that its threads share.
std::vector<Bottleneck> bottlenecks_beside(const std::function<void()>& other,
                                           const JobFacts& facts, int jobs);

}  // namespace rackcast
