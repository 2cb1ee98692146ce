
#include <utility>

#include "commands/fleet_answers.h"
#include "commands/handlers.h"
#include "commands/option_value.h"
#include "models/facility/power_caps.h"
#include "report/export/circuits.h"
#include "report/export/orders.h"
#include "report/export/topology.h"
#include "scenario/reader.h"
#include "scenario/spec.h"
#include "studies/run/hall_checks.h"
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

// The job sizes the storage.
Response export_order(const Document& document,
                      std::string (&write)(const Scenario&, const Inventory&)) {
  const bool with_job = names_a_job(document);
  const Scenario scenario = read_scenario(document, {.needs_job = with_job});
  Site site;
  if (with_job) {
    const Result result = run(
        scenario, {.engine = Engine::kFolded, .bottlenecks = false, .advice = false, .work = {}});
    if (!result.step) throw Infeasible(result.obstacles.back());
    site = result.site;
  } else {
    site.inventory = take_inventory(scenario.cluster, scenario.facility,
                                    node_budget(scenario.cluster, scenario.facility));
    const Issues issues = check_hall(scenario, site.inventory);
    site.warnings = messages_of(issues, Severity::kWarning);
    site.obstacles = messages_of(issues, Severity::kObstacle);
  }
  Response response{
      {.text = write(scenario, site.inventory), .warnings = scenario.warnings}, {}, site.obstacles};
  for (const std::string& text : site.warnings) response.answer.warnings.push_back(text);
  return response;
}

struct ExportFormat {
  std::string_view name;
  Response (*write)(const Document&);  // null for Chakra, which is many files
};

constexpr std::array kExportFormats{
    ExportFormat{"bom", [](const Document& d) { return export_order(d, bill_of_materials_csv); }},
    ExportFormat{"cables", [](const Document& d) { return export_order(d, cable_list_csv); }},
    ExportFormat{"circuits",
                 [](const Document& d) { return export_order(d, circuit_schedule_csv); }},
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
