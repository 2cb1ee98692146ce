// What must hold between a scenario's settings.
#pragma once

#include "models/scenario.h"

namespace rackcast {

struct Problem {
  // The keys that the rule reads, the one to blame first. One that ends in a dot is a whole table.
  std::vector<std::string> keys;
  std::string message;
  std::string remedy;
  // A framework would refuse it, but it can be simulated: the largest share sets the pace.
  bool tolerable = false;
};

std::vector<Problem> cluster_problems(const Cluster& cluster);
std::vector<Problem> model_problems(const Model& model);
std::vector<Problem> layout_problems(const Job& job);
// The job against the cluster.
std::vector<Problem> fit_problems(const Job& job, const Cluster& cluster);

// Some phase is in FP64, and the GPU has under an eighth of its FP32 rate there.
bool runs_on_weak_fp64(const Job& job, const Gpu& gpu);

}  // namespace rackcast
