// What the site sees of a step: all the job's copies, on whole GPUs, above their power floor.
#pragma once

#include "models/facility/site_power.h"
#include "models/parallel/step.h"
#include "models/scenario.h"

namespace rackcast {

class SiteDraw {
 public:
  SiteDraw(const Scenario& scenario, const Step& step, Watts floor);

  // It refers to this object, and to the step.
  JobDraw job() const {
    return {own_ ? *own_ : step_.power, step_.period_played, gpu_mean_, gpus_, gpus_per_domain_};
  }

 private:
  void join_copies(const Scenario& scenario);
  void raise_to(Watts floor);

  const Step& step_;
  std::optional<PowerTimeline> own_;  // where it is not the step's
  Watts gpu_mean_;
  int gpus_;
  int gpus_per_domain_;
};

// The floor that holds, which a lower limit overrides.
inline Watts power_floor(const Cluster& cluster) {
  return std::min(cluster.board().power_floor, cluster.board().limit());
}

}  // namespace rackcast
