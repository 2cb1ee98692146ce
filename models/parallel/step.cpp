#include "models/parallel/step.h"

#include "models/parallel/short_steps.h"

namespace rackcast {

Engine engine_for(const Cluster& cluster) {
  const bool wide = cluster.domains() > 1;
  const bool uneven = cluster.has_local_faults() ||
                      (wide && cluster.fabric.routing == Routing::kEcmp) ||
                      (wide && cluster.placement == Placement::kScattered);
  return uneven ? Engine::kFull : Engine::kFolded;
}

Step simulate_step(const Job& job, const Cluster& cluster, const StepOptions& options) {
  return simulate_stages(job, Stages(job), cluster, options);
}

Step simulate_stages(const Job& job, const Stages& stages, const Cluster& cluster,
                     const StepOptions& options, StepEffort effort) {
  std::optional<int> fewest;
  if (effort.gives_up_early) fewest = std::min(job.microbatches(), short_lengths(job).second);
  auto player = std::make_unique<StepPlayer>(job, stages, cluster, options, fewest);
  if (!options.no_shortcut) {
    if (std::optional<Step> step = from_short_steps(player, effort.jobs)) return std::move(*step);
  }
  if (!player) player = std::make_unique<StepPlayer>(job, stages, cluster, options);
  return player->play(job.microbatches(), true);
}

Seconds step_time(const Job& job, const Cluster& cluster, Engine engine) {
  return simulate_step(job, cluster, {.engine = engine, .time_only = true}).time;
}

}  // namespace rackcast
