// The commands that describe a cluster, or the inputs.
#include <fmt/core.h>

#include "cli/deliver.h"
#include "cli/option_value.h"
#include "cli/terminal.h"
#include "io/docs/pages.h"
#include "io/export/megatron.h"
#include "io/export/orders.h"
#include "io/export/topology.h"
#include "io/quick_answers.h"
#include "io/report/json.h"
#include "io/scenario/reader.h"

namespace rackcast::cli {
namespace {

int collective(const Arguments& arguments) {
  const Collective op = option("--op", arguments.op, codec::Choice<Collective>::read);
  std::vector<Bytes> sizes;
  sizes.reserve(arguments.sizes.size());
  for (const std::string& text : arguments.sizes)
    sizes.push_back(option("--bytes", text, read_message_size));
  return deliver(arguments, collective_answer(
                                load_document(arguments.scenario, arguments.overrides), op, sizes));
}

int export_launch(const Document& document) {
  const Scenario scenario = with_layout(read_scenario(document), {});
  if (scenario.job.workload != Workload::kLanguage)
    throw InputError("Megatron-LM's arguments are for training a language model",
                     "export another format");
  const Launch launch = megatron_arguments(scenario);
  warn(scenario.warnings);
  warn(launch.warnings);
  print(launch.arguments);
  if (peak_memory(scenario.job, scenario.cluster.gpu).fits()) return kDone;
  complain("Cannot work: it does not fit in memory; `rackcast run` says what would.\n");
  return kCannotWork;
}

int export_as(const Arguments& arguments) {
  constexpr std::array<std::string_view, 6> kFormats{"dot", "slurm",  "simgrid",
                                                     "bom", "cables", "megatron"};
  constexpr std::array kTopologies{fabric_dot, slurm_topology, simgrid_platform};
  constexpr std::array kOrders{bill_of_materials_csv, cable_list_csv};
  const std::size_t format = option(
      "--as", arguments.export_as, [&](const Value& v) { return codec::read_choice(v, kFormats); });
  const Document document = load_document(arguments.scenario, arguments.overrides);
  if (kFormats.at(format) == "megatron") return export_launch(document);
  const bool order = format >= kTopologies.size();
  // The job sizes the storage and, when racks are packed by their peak, the racks.
  const bool with_job = order && (document.has_table("model") || document.has_table("phase") ||
                                  lowered(document.text("facility.provision")) == "peak");
  const Scenario scenario = read_scenario(document, {.needs_job = with_job});
  warn(scenario.warnings);
  if (!order) {
    print(kTopologies.at(format)(scenario.cluster));
    return kDone;
  }
  Site site;
  if (with_job) {
    const Result result = run(
        scenario, {.engine = Engine::kFolded, .bottlenecks = false, .advice = false, .work = {}});
    if (!result.step) throw Infeasible(result.obstacles.back());
    site = result.site;
    warn(site.warnings);
  } else {
    site.inventory =
        take_inventory(scenario.cluster, scenario.facility, scenario.cluster.node.max_power);
    site.obstacles = site.inventory.misfits;
  }
  print(kOrders.at(format - kTopologies.size())(scenario, site.inventory));
  for (const std::string& obstacle : site.obstacles)
    complain("Cannot work: " + printable(obstacle) + ".\n");
  return site.obstacles.empty() ? kDone : kCannotWork;
}

int catalog(const Arguments& arguments) {
  if (arguments.id.empty()) {
    if (arguments.toml)
      throw InputError("--toml needs an id", "try: rackcast catalog dgx-h100 --toml");
    print(arguments.json ? catalog_json() : catalog_text());
    return kDone;
  }
  const CatalogEntry& entry = catalog_entry_named(arguments.id);
  print(arguments.toml   ? entry.source->text
        : arguments.json ? catalog_entry_json(entry)
                         : catalog_entry_text(entry));
  return kDone;
}

int reference(const Arguments& /*arguments*/) {
  print(scenario_reference());
  return kDone;
}

}  // namespace

std::vector<Command> scenario_commands() {
  return {{"collective",
           collective,
           "What nccl-tests should print on this cluster",
           {kScenario,
            kSet,
            {"--op", &Arguments::op,
             "all_reduce (the default), all_gather, reduce_scatter, all_to_all or send_recv", "",
             false, choices_of<Collective>()},
            {"--bytes", &Arguments::sizes,
             "A size, such as \"1 GiB\"; repeatable; by default 1 KiB to 16 GiB"},
            kJson}},
          {"export",
           export_as,
           "A bill of materials, a cable list, the topology, or launch arguments",
           {kScenario,
            kSet,
            {"--as",
             &Arguments::export_as,
             "bom, cables, dot, slurm, simgrid or megatron",
             "",
             true,
             {"bom", "cables", "dot", "slurm", "simgrid", "megatron"}}}},
          {"catalog",
           catalog,
           "List the hardware, models and stacks, or show one",
           {{"ID", &Arguments::id, "An entry, to show with its sources"},
            {"--toml", &Arguments::toml, "Print it as a file to edit and use as a preset"},
            kJson}},
          {"reference", reference, "List every scenario key"}};
}

}  // namespace rackcast::cli
