#include "studies/run/site_draw.h"

namespace rackcast {

SiteDraw::SiteDraw(const Scenario& scenario, const Step& step, Watts floor)
    : step_(step),
      gpu_mean_(step.gpu_mean),
      gpus_(busy_gpus(scenario)),
      gpus_per_domain_(step.ranks_per_island) {
  if (scenario.job.training.copies > 1 || scenario.cluster.whole_gpu) join_copies(scenario);
  if (floor > Watts{}) raise_to(floor);
}

// Copies are not synchronised, so at worst they peak together. Under MIG a GPU draws the sum of its
// instances.
void SiteDraw::join_copies(const Scenario& scenario) {
  const Training& training = scenario.job.training;
  const double in_use = 1.0 * training.gpus * training.copies / gpus_;
  const Watts idling = scenario.cluster.gpu.idle_power * (scenario.cluster.instances - in_use);
  PowerCurve curve = step_.power.sum(0, training.gpus);
  for (PowerLevel& level : curve) level.draw = level.draw / training.gpus * in_use + idling;
  gpu_mean_ = gpu_mean_ * in_use + idling;
  own_ = {{curve}, gpus_};
  gpus_per_domain_ = scenario.cluster.node.domain_gpus();
}

// What a shortened step leaves out is like its middle third.
void SiteDraw::raise_to(Watts floor) {
  PowerTimeline& timeline = own_ ? *own_ : own_.emplace(step_.power);
  const Seconds played = step_.period_played;
  Joules added;
  const std::vector<double> shares = timeline.shares();
  for (auto share = shares.begin(); PowerCurve & curve : timeline.curves) {
    PowerCurve burnt = curve;
    for (std::size_t i = 0; i < curve.size(); ++i) {
      curve[i].draw = std::max(curve[i].draw, floor);
      burnt[i].draw = curve[i].draw - burnt[i].draw;
    }
    const std::vector<Watts> thirds = slice_means(burnt, played, 3);
    added +=
        ((thirds[0] + thirds[1] + thirds[2]) * (played / 3) + thirds[1] * (step_.time - played)) *
        *share++;
  }
  gpu_mean_ = std::max(gpu_mean_ + added / step_.time, floor);
}

}  // namespace rackcast
