
#include <utility>

#include "commands/fleet_answers.h"
#include "commands/handlers.h"
#include "commands/option_value.h"
#include "report/export/topology.h"
#include "scenario/reader.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

Response export_launch(const Document& document) {
  const Scenario scenario = with_layout(read_scenario(document), {});
  const WorkloadModel& workload = workload_for(scenario.job);
  const std::optional<Launch> launch = workload.launch_arguments(scenario);
  if (!launch)
    throw InputError("Megatron-LM's arguments are for training a language model",
                     "export another format");
  Response response{{.text = launch->arguments, .warnings = scenario.warnings}};
  for (const std::string& text : launch->warnings) response.answer.warnings.push_back(text);
  if (!workload.memory(scenario.job, scenario.cluster).fits())
    response.obstacles = {"it does not fit in memory; `rackcast run` says what would"};
  return response;
}

template <ServingEngine kEngine>
Response export_server(const Document& document) {
  const Scenario scenario = with_layout(read_scenario(document), {});
  const WorkloadModel& workload = workload_for(scenario.job);
  const std::optional<Launch> launch = workload.serve_command(scenario, kEngine);
  if (!launch) {
    throw InputError("a serving engine's command is for a served model",
                     "add an [inference] table, or export another format");
  }
  Response response{{.text = launch->arguments, .warnings = scenario.warnings}};
  for (const std::string& text : launch->warnings) response.answer.warnings.push_back(text);
  response.obstacles = messages_of(workload.simulate(scenario.job, scenario.cluster, {}).issues,
                                   Severity::kObstacle);
  return response;
}

template <std::string (&kWrite)(const Cluster&)>
Response export_topology(const Document& document) {
  const Scenario scenario = read_scenario(document, {.needs_job = false});
  return {{.text = kWrite(scenario.cluster), .warnings = scenario.warnings}};
}

struct ExportFormat {
  std::string_view name;
  Response (*write)(const Document&);  // null for Chakra, which is many files
};

constexpr std::array kExportFormats{
    ExportFormat{"bom", export_bom},
    ExportFormat{"xlsx", export_workbook},
    ExportFormat{"cables", export_cables},
    ExportFormat{"circuits", export_circuits},
    ExportFormat{"dot", export_topology<fabric_dot>},
    ExportFormat{"slurm", export_topology<slurm_topology>},
    ExportFormat{"slurm-yaml", export_topology<slurm_topology_yaml>},
    ExportFormat{"simgrid", export_topology<simgrid_platform>},
    ExportFormat{"megatron", export_launch},
    ExportFormat{"vllm", export_server<ServingEngine::kVllm>},
    ExportFormat{"sglang", export_server<ServingEngine::kSglang>},
    ExportFormat{"jobs", export_jobs},
    ExportFormat{"chakra", nullptr}};

}  // namespace

std::vector<std::string> export_formats() { return names_in(kExportFormats); }

Response ask::export_as(const Request& request) {
  const std::string& output = request.arguments.output;
  const ExportFormat& format = option_row("--as", request.arguments.export_as, kExportFormats);
  if (format.write == nullptr) return export_chakra(request.scenario(), output);
  Response response = format.write(request.scenario());
  if (!output.empty()) response.files.emplace_back(output, std::exchange(response.answer.text, ""));
  return response;
}

}  // namespace rackcast
