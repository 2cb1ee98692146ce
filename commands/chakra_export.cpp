// `export --as chakra`: the step as a file for each rank, with their groups as ASTRA-sim takes
// them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands/handlers.h"
#include "import/chakra.h"
#include "models/replay/step_export.h"
#include "scenario/reader.h"
#include "workloads/registry.h"

namespace rackcast {

Response export_chakra(const Document& document, const std::string& prefix) {
  if (prefix.empty())
    throw InputError("a Chakra trace is a file for each rank",
                     "add --output step, for step.0.et, step.1.et and so on");
  const Scenario scenario = with_layout(read_scenario(document), {});
  const WorkloadInfo& info = workload_for(scenario.job).info();
  if (!info.uses_engines)
    throw InputError(
        fmt::format("a Chakra trace is of a step of training, and not of {}", info.activity),
        "export another format");
  const auto refuse_over = [](double nodes) {
    if (nodes <= kMostTraceNodes) return;
    throw InputError(fmt::format("the trace would have over {} nodes", kMostTraceNodes),
                     "export it on fewer GPUs, or with a smaller batch");
  };
  const Job& job = scenario.job;
  refuse_over(2.0 * job.training.gpus * job.microbatches() * job.parallel.vpp);

  Response response{{.warnings = scenario.warnings}};
  if (engine_for(scenario.cluster) != Engine::kFolded)
    response.answer.warnings.emplace_back(
        "a stage's ranks are all written alike, so faults, hashing and scattered nodes are left "
        "out");
  const auto write = [&](const StepGraph& step, const sim::Timeline& timeline) {
    chakra::StepExport traces(step, timeline);
    refuse_over(static_cast<double>(traces.nodes()));
    for (int rank = 0; rank < job.training.gpus; ++rank)
      response.files.emplace_back(fmt::format("{}.{}.et", prefix, rank),
                                  chakra::encode(traces.rank_trace(rank), rank));
    std::vector<std::string> groups;
    for (const auto& [name, ranks] : traces.groups())
      groups.push_back(fmt::format("  \"{}\": [{}]", name, fmt::join(ranks, ", ")));
    response.files.emplace_back(prefix + ".groups.json",
                                fmt::format("{{\n{}\n}}\n", fmt::join(groups, ",\n")));
  };
  simulate_step(job, without_faults(scenario.cluster), {.no_shortcut = true, .inspect = write});
  response.answer.text = printable(fmt::format("Wrote {0}.0.et to {0}.{1}.et, and {0}.groups.json.",
                                               prefix, job.training.gpus - 1)) +
                         "\n";
  return response;
}

}  // namespace rackcast
