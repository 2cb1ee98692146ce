#include "models/scenario.h"

#include "models/parallel/storage_flows.h"

namespace rackcast {

Bytes storage_needed(const Scenario& scenario) {
  return scenario.job.training.dataset_size +
         checkpoint_size(scenario.job) * (scenario.checkpointing.keep + 1);
}

}  // namespace rackcast
