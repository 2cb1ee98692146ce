// A pass, or a bucket's part of one, as tasks on each lane of its stage.
#pragma once

#include "models/parallel/data_parallel.h"
#include "models/parallel/step_graph.h"

namespace rackcast {

struct PassTasks {
  double work = 0;  // on the lane's SMs
  std::uint32_t tag = sim::kNone;
  std::vector<sim::Task> beside = {};  // its paced flows, which start with it
  std::vector<sim::Task> after = {};   // in turn, once it and those have ended
};

// Where a pass's collectives leave the scale-up links, the time that it waits for them is split off
// as flows that follow it at their full rate. The rest of its traffic is paced.
std::vector<PassTasks> pass_tasks(StepGraph& step, int chunk, Phase phase, const Bucket& blocks);

}  // namespace rackcast
