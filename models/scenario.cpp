#include "models/scenario.h"

#include "models/parallel/storage_flows.h"
#include "models/serving/replica.h"

namespace rackcast {

Bytes storage_needed(const Scenario& scenario) {
  return scenario.job.training.dataset_size + checkpoint_size(scenario.job) *
                                                  (scenario.checkpointing.keep + 1) *
                                                  scenario.job.training.copies;
}

int usable_devices(const Scenario& scenario) {
  const Cluster& cluster = scenario.cluster;
  const int nodes = std::max(cluster.nodes - scenario.reliability.spare_nodes.value_or(0), 0);
  return std::clamp(nodes * cluster.node.gpus, 1, cluster.gpus) * cluster.instances;
}

int busy_gpus(const Scenario& scenario) {
  const Training& training = scenario.job.training;
  return ceil_div(training.gpus * training.copies, scenario.cluster.instances);
}

// A replica that one island can hold does not straddle two.
void place_replicas(Scenario& scenario) {
  Job& job = scenario.job;
  const int each = job.training.gpus = replica_gpus(job.parallel);
  const int devices = usable_devices(scenario);
  const int island = scenario.cluster.node.island() * scenario.cluster.instances;
  const int held =
      each > island ? devices / each : devices / island * (island / each) + devices % island / each;
  job.training.copies = job.inference.replicas > 0 ? job.inference.replicas : std::max(held, 1);
}

}  // namespace rackcast
