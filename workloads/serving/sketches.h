// Every deployment that a scenario leaves open, at each size of batch, with its pace in closed
// form.
#pragma once

#include "workloads/layouts.h"

namespace rackcast {

struct Sketch {
  std::size_t layout = 0;  // of its replicas
  int replicas = 1;
  PrefillPool prefill = {};  // no workers if it is not disaggregated
  int gpus = 1;
  double running = 1;  // sequences, in all the replicas
  double requests_per_s = 0;
  Seconds tpot;
  Seconds ttft;             // of a lone request with a long prompt
  double prefill_load = 0;  // the offered rate, over the most that its prefill pool takes

  bool disaggregated() const { return prefill.workers > 0; }
  double per_gpu() const { return requests_per_s / gpus; }
};

class Sketches {
 public:
  // Throws Infeasible if the cluster holds none.
  Sketches(const Scenario& scenario, const Work& work);

  const std::vector<Sketch>& all() const { return all_; }
  // Layouts of a replica, once with and once without a prefill pool.
  std::size_t considered() const;
  Scenario scenario_of(const Sketch& sketch) const;

  // The best for the scenario's own load; or, for a plan, those that need the fewest GPUs for any
  // load, and the quickest.
  enum class Aim { kOnThisCluster, kForAnySize };
  std::vector<Scenario> promising(std::size_t count, Aim aim) const;
  // Those with two pools that carry the offered rate with the shortest TTFT.
  std::vector<Scenario> safest(std::size_t count) const;
  // Whether any is estimated to carry the offered rate within the limits.
  bool may_carry_the_load() const;

 private:
  std::vector<Scenario> layouts_;
  std::vector<Sketch> all_;
};

}  // namespace rackcast
