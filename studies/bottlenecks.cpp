#include "studies/bottlenecks.h"

#include <algorithm>

#include "studies/parallel_for.h"

namespace rackcast {

Scenario relieved(Scenario scenario, Resource resource) {
  Gpu& gpu = scenario.cluster.gpu;
  Node& node = scenario.cluster.node;
  Stack& stack = scenario.job.stack;
  switch (resource) {
    case Resource::kGpuFlops:
      for (FlopRate* rate : {&gpu.fp32_flops, &gpu.tf32_flops, &gpu.fp16_flops, &gpu.bf16_flops,
                             &gpu.fp8_flops, &gpu.fp4_flops}) {
        *rate *= 2;
      }
      break;
    case Resource::kMemoryBandwidth:
      gpu.memory_bandwidth *= 2;
      break;
    case Resource::kScaleUpBandwidth:
      node.scale_up_bandwidth *= 2;
      node.socket_bandwidth *= 2;
      ++node.pcie_gen;
      break;
    case Resource::kNicSpeed:
      node.nic_speed *= 2;
      break;
    case Resource::kFabricCore:
      scenario.cluster.fabric.core_speed *= 2;
      break;
    case Resource::kStorage:
      scenario.cluster.storage.read_bandwidth *= 2;
      node.storage_nic_speed *= 2;
      node.local_disk_bandwidth *= 2;
      break;
    case Resource::kHost:
      node.cpu_cores *= 2;
      for (Seconds* time : {&stack.launch_time, &stack.collective_launch, &stack.step_overhead,
                            &stack.microbatch_overhead, &stack.pipeline_sync}) {
        *time *= 0.5;
      }
      node.host_bandwidth *= 2;
      break;
    case Resource::kPowerLimit:
      gpu.power_limit = gpu.thermal_limit = std::max(gpu.power_limit, gpu.design_power * 10);
      break;
  }
  return scenario;
}

std::vector<Bottleneck> find_bottlenecks(const Scenario& scenario, Seconds step, Engine engine,
                                         int jobs) {
  constexpr auto kResources = all_of_enum<Resource>();
  std::vector<Bottleneck> found(kResources.size());
  // One simulation of every rank may take all the memory that there is.
  parallel_for(found.size(), engine == Engine::kFolded ? jobs : 1, [&](std::size_t i) {
    const Scenario better = relieved(scenario, kResources.at(i));
    found[i] = {kResources.at(i), step / step_time(better.job, better.cluster, engine)};
  });
  std::stable_sort(found.begin(), found.end(),
                   [](const Bottleneck& a, const Bottleneck& b) { return a.speedup > b.speedup; });
  return found;
}

}  // namespace rackcast
