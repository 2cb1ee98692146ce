#include "commands/commands.h"

#include <fmt/format.h>

#include "commands/handlers.h"
#include "commands/option_value.h"
#include "commands/pages.h"
#include "report/html/decision.h"
#include "report/html/page.h"
#include "scenario/catalog_metrics.h"
#include "scenario/reproduction.h"
#include "studies/collective/collective.h"
#include "studies/compare/compare.h"
#include "studies/diagnose/diagnose.h"
#include "studies/fit/own_runs.h"
#include "studies/fleet/fleet.h"
#include "studies/plan/plan.h"
#include "studies/run/metrics.h"
#include "studies/search/search.h"

namespace rackcast {

namespace {

template <auto& kSchema>
const Metric& metrics_of() {
  return kSchema().root();
}

Option repeated(Option option) {
  option.changes_answer = true;
  return option;
}

std::vector<Command> declare_commands() {
  const Option scenario{"SCENARIO", &Arguments::scenario, "A TOML file", "", true};
  const Option set{"--set", &Arguments::overrides, "Override a key; repeatable", "KEY=VALUE"};
  const Option json{"--json", &Arguments::json, "Print JSON"};
  const Option csv{"--csv", &Arguments::csv, "Write the results as a table", "FILE"};
  const Option page{"--html", &Arguments::html, "Write a report for a browser", "FILE"};
  const Option reader{"--for",
                      &Arguments::reader,
                      "That report's reader: engineer (the default); or for run, search, compare, "
                      "plan and fleet, buyer or facility",
                      "READER",
                      false,
                      choices_of<PageReader>()};
  const Option jobs{"--jobs", &Arguments::jobs, "Threads; all cores by default", "N", false, {},
                    1024};
  // clang-format off
  return {
    {"new", ask::new_scenario, "Print a scenario to start from, with comments",
     {{"--model", &Arguments::model, "A model of the catalog, or a Hugging Face config.json; llama-3-70b by default", "ID"},
      {"--node", &Arguments::node, "A node or a GPU of the catalog; dgx-h100 by default", "ID"},
      {"--gpus", &Arguments::gpus, "How many GPUs; by default, enough to train it in about a month", "N", false, {}, kMostGpus},
      {"--output", &Arguments::output, "Write it to a file instead", "FILE"}}},
    {"run", ask::run, "Simulate a job: time, memory, bottlenecks, power and cost",
     {{"SCENARIO", &Arguments::scenario, "A TOML file. With none, --set gives the keys, and any that are required are as `rackcast new` has them"}, set,
      repeated({"--engine", &Arguments::engine, "folded, full or simgrid; by default the cheapest that serves", "", false, choices_of<Engine>()}),
      {"--trace", &Arguments::trace, "Write the step for Perfetto", "FILE"},
      repeated({"--bottlenecks", &Arguments::bottlenecks, "Find the bottlenecks under full and simgrid too"}),
      json, csv, page, reader, jobs},
     metrics_of<run_schema>, html::run_outline, false, html::run_decision},
    {"search", ask::search, "The fastest layouts of a job on a cluster",
     {scenario, set,
      repeated({"--top", &Arguments::top, "How many to show; 5 by default", "N", false, {}, kMostTop}),
      repeated({"--exhaustive", &Arguments::exhaustive, "Simulate every layout that fits; the answer is the same"}),
      json, csv, page, reader, jobs},
     metrics_of<search_schema>, html::search_outline, false, html::search_decision},
    {"sweep", ask::sweep, "Simulate every combination of some keys' values, or a list of points",
     {scenario, repeated({"--vary", &Arguments::vary, "A key and its values; repeatable", "KEY=A,B,C"}),
      repeated({"--point", &Arguments::points, "One point, with the keys that it sets; repeatable", "KEY=A,KEY=B"}), set, json, csv, page, reader, jobs},
     metrics_of<sweep_schema>, html::sweep_outline, true},
    {"compare", ask::compare, "Offers side by side, and which does the most for the money",
     {{"SCENARIO", &Arguments::offers, "Two or more TOML files", "", true},
      {"--job", &Arguments::job_files, "A job for every offer to run; repeatable", "FILE"},
      set, json, csv, page, reader, jobs},
     metrics_of<compare_schema>, html::compare_outline, false, html::compare_decision},
    {"plan", ask::plan, "The cheapest, fastest or leanest cluster for a job, or the pools of a shared one, within limits",
     {scenario, set,
      repeated({"--exhaustive", &Arguments::exhaustive, "Search every design's layouts; it takes minutes, and the plan is the same"}),
      json, csv, page, reader, jobs},
     metrics_of<plan_schema>, html::plan_outline, false, html::plan_decision},
    {"fleet", ask::fleet, "Months of a shared cluster: waits, use, power and cost",
     {scenario, set, json, csv, page, reader, jobs},
     metrics_of<fleet_schema>, html::fleet_outline, false, html::fleet_decision},
    {"diagnose", ask::diagnose, "Why a real run is slow, from its logs, profiler traces and power logs",
     {scenario, repeated({"FILE", &Arguments::tables, "Logs, traces of PyTorch's profiler, or power logs; any may be gzipped", "", true}), set, json, page, reader, jobs},
     metrics_of<diagnose_schema>, html::diagnosis_outline},
    {"collective", ask::collective, "What nccl-tests should print on this cluster",
     {scenario, set,
      {"--op", &Arguments::op, "all_reduce (the default), all_gather, reduce_scatter, all_to_all or send_recv", "", false, choices_of<Collective>()},
      {"--bytes", &Arguments::sizes, "A size, such as \"1 GiB\"; repeatable; by default 1 KiB to 16 GiB"},
      {"--algorithm", &Arguments::algorithm, "What NCCL_ALGO is set to, such as Ring; by default NCCL chooses", "", false, {"Ring", "Tree", "NVLS", "NVLSTree", "CollNetDirect", "CollNetChain", "PAT"}},
      json},
     metrics_of<collective_schema>},
    {"export", ask::export_as, "A bill of materials, a workbook, a cable list, the topology, or launch arguments",
     {scenario, set, {"--as", &Arguments::export_as, "bom, xlsx, cables, circuits, dot, slurm, slurm-yaml, simgrid, megatron, vllm, sglang or chakra; or jobs, for the waits of a shared cluster", "", true, export_formats()},
      {"--output", &Arguments::output, "Write it to a file instead; for chakra, what each rank's file starts with", "FILE"}}},
    {"catalog", ask::catalog, "List the hardware and its prices, the models and the stacks, or show one",
     {{"ID", &Arguments::id, "An entry, to show with its sources"},
      {"--toml", &Arguments::toml, "Print it as a file to edit and use as a preset"},
      json},
     metrics_of<catalog_schema>},
    {"reference", ask::reference, "List every scenario key, or every JSON key",
     {{"--of", &Arguments::of, "keys (the default), json, or python for the types of a result", "", false, reference_kinds()}}},
    {"validate", ask::validate, "Predicted against measured, for a table of runs",
     {repeated({"RUNS", &Arguments::tables, "A CSV file; by default the published runs", "", false, {}, 1}), repeated(set), json, csv, page, reader, jobs},
     metrics_of<validate_schema>, html::validate_outline},
    {"refit", ask::refit, "Refit the shipped constants to the published measurements",
     {{"FOLDER", &Arguments::folder, "Holds runs.csv and the tables of kernels and collectives", "", true},
      {"--output", &Arguments::output, "The constants file to write", "FILE", true},
      {"--docs", &Arguments::docs, "Also leave each source out, set the bands, and write the pages here", "FOLDER"},
      json, jobs}},
    {"calibrate", ask::calibrate, "Fit the constants to your own runs, and check the network against nccl-tests",
     {scenario, set,
      {"FILE", &Arguments::tables, "CSV files of runs, the output of nccl-tests, or what diagnose reads; the scenario gives what they leave out", "", true},
      {"--output", &Arguments::output, "The calibration file to write", "FILE", true},
      json, jobs},
     metrics_of<calibrate_schema>},
    {"import", ask::import_file, "Print other tools' files as scenario tables",
     {{"FILE", &Arguments::tables, "A model's, a trainer's or a serving engine's config, a command, a log, a trace, a topology or a result; - is standard input. Several merge", "", true},
      {"--output", &Arguments::output, "Write the tables to a file instead", "FILE"}}},
  };
  // clang-format on
}

// The values that were given for an option, as they would be typed. A flag that is set has an empty
// one.
std::vector<std::string> given_values(const Option& option, const Arguments& arguments) {
  return std::visit(
      [&]<class T>(T Arguments::*member) -> std::vector<std::string> {
        const T& value = arguments.*member;
        if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return value;
        } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, int>) {
          return value == T{} ? std::vector<std::string>{} : std::vector{fmt::to_string(value)};
        } else {
          return std::vector<std::string>(std::optional<bool>(value).value_or(false) ? 1 : 0);
        }
      },
      option.member);
}

}  // namespace

const std::vector<Command>& commands() {
  static const std::vector<Command> kCommands = declare_commands();
  return kCommands;
}

const Command* find_command(std::string_view name) {
  for (const Command& command : commands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

Reproduction reproduction_for(const Command& command, const Request& request) {
  std::vector<std::string> typed;
  for (const Option& option : command.options) {
    if (!option.changes_answer) continue;
    for (const std::string& value : given_values(option, request.arguments)) {
      if (option.name.starts_with("--")) typed.push_back(option.name);
      if (!option.is_flag()) typed.push_back(value);
    }
  }
  return reproduction_of(command.name, request.scenarios, request.jobs, typed);
}

}  // namespace rackcast
