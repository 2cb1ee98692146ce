#include "studies/merit.h"

namespace rackcast {

std::optional<Merit> merit_of(const Result& result) {
  if (!result.site.run) return std::nullopt;
  const Training& training = result.scenario.job.training;
  const WholeRun& run = *result.site.run;
  const Seconds length = ends(result) ? run.outcome.median : run.outcome.length;
  return Merit{"token", result.throughput.tokens_per_s * (run.ideal / length),
               result.site.bill.chosen.per_gpu_hour * training.gpus, result.scenario.costs.usd_rate,
               run.energy / length};
}

}  // namespace rackcast
