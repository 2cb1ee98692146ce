#include <fmt/format.h>

#include "io/report/studies.h"

namespace rackcast {

using fmt::format;

std::string search_verdict(const Search& search) {
  const Result& best = search.results.front();
  const Scenario& scenario = best.scenario;
  const std::string all = figure::counted(static_cast<double>(search.considered), "layout");
  if (!best.memory.fits() || !best.step)
    return format("None of {} can work: {}.", all, best.obstacles.front());
  if (best.service) {
    return format("Of {}, the {} is {}.{}", all,
                  scenario.job.inference.requests_per_s && best.obstacles.empty()
                      ? "quickest that carries the load"
                      : "one that serves the most",
                  layout_text(scenario.job),
                  best.obstacles.empty() ? "" : " It cannot take this load.");
  }
  const int idle = scenario.cluster.installed_gpus() - busy_gpus(scenario);
  return format("The fastest of {} for {} is {}: {} a step, in {} of memory.{}", all,
                scenario.job.software.preset, layout_text(scenario.job),
                figure::of(best.step->time), figure::of(best.memory.peak()),
                idle > 0 ? format(" It leaves {} idle.", figure::counted(idle, "GPU")) : "");
}

std::string search_text(const Search& search) {
  const Result& best = search.results.front();
  std::vector<Record> records;
  for (const Result& result : search.results) {
    if (!result.step || !best.step || !result.memory.fits()) continue;
    if (const auto& service = result.service) {
      records.push_back({{"Layout", layout_text(result.scenario.job)},
                         {"Most requests/s", figure::plain(service->most_requests_per_s *
                                                           result.scenario.job.training.copies)},
                         {"First token", figure::of(service->served.ttft.median)},
                         {"Between tokens", figure::of(service->served.tpot.median)}});
      continue;
    }
    records.push_back({{"Layout", layout_text(result.scenario.job)},
                       {"GPUs", figure::whole(result.scenario.job.training.gpus)},
                       {"Step", figure::of(result.step->time)},
                       {"Longer by", figure::gain(result.step->time / best.step->time)},
                       {"MFU", figure::percent(result.throughput.mfu)},
                       {"Memory", figure::of(result.memory.peak())}});
  }
  return figure::paragraph(search_verdict(search)) + "\n" +
         (records.empty() ? "" : table_of(records) + "\n") + run_summary(best);
}

}  // namespace rackcast
