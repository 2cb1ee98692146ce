// The commands that describe the inputs and the results.

#include <fmt/format.h>

#include "commands/handlers.h"
#include "commands/option_value.h"
#include "report/docs/reference.h"
#include "report/text/text.h"
#include "scenario/catalog_metrics.h"
#include "scenario/fleet_settings.h"
#include "scenario/settings.h"
#include "studies/fleet/study.h"
#include "studies/run/metrics.h"
#include "studies/starter/starter.h"
#include "workloads/measured_power.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

std::string json_reference() {
  std::vector<const Metric*> answers;
  for (const Command& command : commands()) {
    if (command.metrics != nullptr) answers.push_back(&command.metrics());
  }
  answers.push_back(&fleet_study_schema().root());
  return json_reference_page(answers);
}

struct ReferenceKind {
  std::string_view name;
  std::string (*write)();
};

constexpr std::array kReferenceKinds{
    ReferenceKind{"keys", scenario_reference}, ReferenceKind{"json", json_reference},
    ReferenceKind{"python", [] { return python_types(run_schema().root()); }}};

}  // namespace

std::string scenario_reference() {
  KeyReference reference{describe(scenario_settings())};
  // The last of these is in [plan], as the last of the others is.
  std::vector<SettingRow> queue = describe(queue_settings());
  std::rotate(queue.begin(), queue.end() - 1, queue.end());
  reference.settings.insert(reference.settings.end(), queue.begin(), queue.end());
  reference.sections = {{"`[[pool]]`", describe(pool_settings())},
                        {"`[[demand]]`", describe(demand_settings())}};
  for (const ArraySettings& array : array_settings())
    reference.sections.push_back({"`[[" + array.name + "]]`", array.rows});
  reference.sections.push_back(
      {"A catalog file's `[switch]` or `[part]`", describe(equipment_settings())});
  for (const WorkloadModel* workload : workloads()) {
    const RunTable* table = workload->run_table();
    if (table == nullptr) continue;
    auto& [introduction, keys] = reference.run_tables.emplace_back();
    if (!table->markers.empty())
      introduction = fmt::format("A table with `{}` is of {} runs:", table->markers.front(),
                                 workload->info().name);
    for (const auto& [column, key] : table->columns) keys.emplace_back(column, key);
  }
  auto& [introduction, keys] = reference.run_tables.emplace_back();
  introduction = "Any table may have:";
  for (const auto& [column, key] : power_columns()) keys.emplace_back(column, key);
  return key_reference_page(reference);
}

std::vector<std::string> reference_kinds() { return names_in(kReferenceKinds); }

Response ask::new_scenario(const Request& request) {
  const Arguments& arguments = request.arguments;
  std::error_code ignored;
  if (std::filesystem::is_regular_file(arguments.output, ignored)) {
    throw InputError(
        fmt::format("{} is there already, and a new scenario would replace it", arguments.output),
        "name another file, or remove that one first");
  }
  const auto typed = [](const char* flag, const std::string& text) -> std::optional<Entry> {
    if (text.empty()) return std::nullopt;
    const Place place{std::make_shared<const Source>(Source{flag, text, {}}), 1, 1,
                      static_cast<int>(text.size())};
    return Entry{{text}, place, place};
  };
  Starter starter = starter_for(
      {typed("--model", arguments.model), typed("--node", arguments.node), arguments.gpus},
      request.work);
  Response response{{.warnings = std::move(starter.warnings)}};
  if (!starter.obstacle.empty()) response.obstacles = {starter.obstacle};
  (arguments.output.empty() ? response.answer.text
                            : response.files.emplace_back(arguments.output, "").second) =
      std::move(starter.toml);
  return response;
}

Response ask::reference(const Request& request) {
  return {{.text = option_row("--of", request.arguments.of, kReferenceKinds).write()}};
}

Response ask::catalog(const Request& request) {
  const Arguments& arguments = request.arguments;
  const CatalogEntry* entry = arguments.id.empty() ? nullptr : &catalog_entry_named(arguments.id);
  if (!arguments.toml)
    return {
        {"catalog", render_catalog(catalog_schema().read(entry)), catalog_schema().json(entry)}};
  if (entry == nullptr)
    throw InputError("--toml needs an id", "try: rackcast catalog dgx-h100 --toml");
  return {{"catalog", entry->source->text, entry->source->text}};
}

}  // namespace rackcast
