// Workloads whose step is a task graph of blocks, on the three engines.
#pragma once

#include "workloads/workload.h"

namespace rackcast {

class SteppedWorkload : public WorkloadModel {
 public:
  JobProfile simulate(const Job& job, const Cluster& cluster,
                      const SimOptions& options) const override;
  Memory memory(const Job& job, const Cluster& cluster) const override;
  Seconds work_time(const Job& job, const Cluster& cluster, Engine engine) const override;
  std::vector<Memory> stage_memories(const Job& job) const override;

  // The useful FLOPs, without recomputation.
  virtual Flops flops_per_step(const Job& job) const = 0;

 protected:
  // MFU, or the workload's equivalent.
  virtual double share_of_peak(const Job& job, const Gpu& gpu, Seconds step) const = 0;
};

}  // namespace rackcast
