#include "studies/merit.h"

namespace rackcast {

std::string_view work_unit(const Job& job) {
  if (job.counts_tokens()) return "token";
  return job.workload == Workload::kVision ? "image" : "step";
}

std::optional<Merit> merit_of(const Result& result) {
  const Scenario& scenario = result.scenario;
  const Site& site = result.site;
  if (!result.step || (!site.run && !result.service)) return std::nullopt;
  const int copies = scenario.job.training.copies;
  const double each = scenario.job.counts_tokens() ? result.throughput.tokens_per_s
                                                   : result.throughput.samples_per_s;
  Merit merit{
      work_unit(scenario.job), each * copies, site.bill.chosen.per_gpu_hour * busy_gpus(scenario),
      scenario.costs.usd_rate,
      (site.power.it_mean - site.power.it_parts[Subsystem::kExisting]) * scenario.facility.pue};
  if (!site.run) return merit;
  const Seconds length = ends(result) ? site.run->outcome.median : site.run->outcome.length;
  merit.per_second *= site.run->ideal / length;
  merit.draw = site.run->energy * copies / length;
  return merit;
}

std::optional<double> jobs_per_week(const Result& result) {
  if (!result.site.run || !ends(result)) return std::nullopt;
  return result.scenario.job.training.copies * (7 * kDay / result.site.run->outcome.median);
}

}  // namespace rackcast
