#include "studies/run/bottlenecks.h"

#include <algorithm>

#include "models/serving/constants.h"
#include "sim/parallel_for.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// So that resources which gain nothing stay in their order.
constexpr double kRounding = 1e-13;

// True where the step waits for none of the resource, which a second simulation would only confirm.
bool is_ample(Resource resource, const JobFacts& facts) {
  const Cluster& cluster = facts.scenario.cluster;
  if (!workload_for(facts.scenario.job).info().uses_engines) return false;
  if (resource == Resource::kStorage) return !step_in(facts.profile).waits_for_input();
  return resource == Resource::kFabricCore && facts.profile.engine == Engine::kFolded &&
         cluster.fabric.sites == 1 && !Network(cluster, false).has_uplinks();
}

}  // namespace

Scenario relieved(Scenario scenario, Resource resource) {
  Gpu& gpu = scenario.cluster.gpu;
  Node& node = scenario.cluster.node;
  Stack& stack = scenario.job.stack;
  switch (resource) {
    case Resource::kGpuFlops:
      for (FlopRate* rate :
           {&gpu.fp32_flops, &gpu.tf32_flops, &gpu.fp16_flops, &gpu.bf16_flops, &gpu.fp8_flops,
            &gpu.fp4_flops, &gpu.int8_flops, &gpu.fp64_flops, &gpu.fp64_matrix_flops}) {
        *rate *= 2;
      }
      break;
    case Resource::kMemoryBandwidth:
      gpu.memory_bandwidth *= 2;
      break;
    case Resource::kScaleUpBandwidth:
      node.scale_up_bandwidth *= 2;
      if (node.scale_up_domain >= node.gpus) break;
      // Some of the node's GPUs meet over PCIe.
      node.socket_bandwidth *= 2;
      scenario.cluster.fabric.staging_speed *= 2;
      ++node.pcie_gen;
      break;
    case Resource::kNicSpeed:
      node.nic_speed *= 2;
      scenario.cluster.fabric.feed_speed *= 2;
      break;
    case Resource::kFabricCore:
      scenario.cluster.fabric.core_speed *= 2;
      scenario.cluster.fabric.site_latency *= 0.5;
      break;
    case Resource::kStorage:
      scenario.cluster.storage.read_bandwidth *= 2;
      node.storage_nic_speed *= 2;
      node.local_disk_bandwidth *= 2;
      break;
    case Resource::kHost:
      node.cpu_cores *= 2;
      for (Seconds* time :
           {&stack.launch_time, &stack.collective_launch, &stack.step_overhead,
            &stack.microbatch_overhead, &stack.pipeline_sync, &stack.image_step_overhead,
            &stack.iteration_overhead, &stack.sequence_overhead, &stack.eager_layer_time}) {
        *time *= 0.5;
      }
      for (const NamedConstant& time : {kEagerExpertTime, kEagerLatentTime, kDraftTime,
                                        kLockstepTime, kRolloutLayerTime, kReloadTime})
        stack.named.slot(time) *= 0.5;
      node.host_bandwidth *= 2;
      node.host_memory_bandwidth *= 2;
      break;
    case Resource::kPowerLimit:
      gpu.power_limit = gpu.thermal_limit = gpu.supply_limit =
          std::max(gpu.power_limit, gpu.design_power * 10);
      break;
  }
  return scenario;
}

std::vector<Bottleneck> bottlenecks_of(const JobFacts& facts, int jobs) {
  return bottlenecks_beside([] {}, facts, jobs);
}

std::vector<Bottleneck> bottlenecks_beside(const std::function<void()>& other,
                                           const JobFacts& facts, int jobs) {
  const auto speedup = workload_for(facts.scenario.job).speedup_from(facts);
  constexpr auto kResources = all_of_enum<Resource>();
  std::vector<Bottleneck> found(kResources.size());

  parallel_for(found.size() + 1, jobs, [&](std::size_t task) {
    if (task == 0) return other();
    const std::size_t i = task - 1;
    const Resource resource = kResources.at(i);
    const double gain = is_ample(resource, facts) ? 1 : speedup(relieved(facts.scenario, resource));
    found[i] = {resource, std::abs(gain - 1) < kRounding ? 1 : gain};
  });
  std::stable_sort(found.begin(), found.end(),
                   [](const Bottleneck& a, const Bottleneck& b) { return a.speedup > b.speedup; });
  return found;
}

}  // namespace rackcast
