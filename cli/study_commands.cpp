// The commands that simulate a job.
#include "cli/deliver.h"
#include "cli/option_value.h"
#include "cli/terminal.h"
#include "io/export/trace.h"
#include "io/files.h"
#include "io/scenario/reader.h"
#include "sim/simgrid/client.h"

namespace rackcast::cli {
namespace {

int run(const Arguments& arguments) {
  RunOptions options;
  if (!arguments.engine.empty())
    options.engine = option("--engine", arguments.engine, codec::Choice<Engine>::read);
  if (options.engine == Engine::kSimgrid && !sim::find_simgrid_worker()) {
    throw InputError(
        "--engine simgrid needs the rackcast-simgrid worker, and it is not beside this program",
        "install SimGrid 3.32 (apt-get install libsimgrid-dev) and build again, or name the worker "
        "in "
        "RACKCAST_SIMGRID");
  }
  if (arguments.bottlenecks) options.bottlenecks = true;
  const Document document = load_document(arguments.scenario, arguments.overrides);
  const Scenario scenario = read_scenario(document);

  check_outputs(arguments, document.files());
  std::string trace;
  if (!arguments.trace.empty()) {
    check_writable(arguments.trace, document.files());
    options.step.inspect = [&](const StepGraph& step, const sim::Timeline& timeline) {
      trace = trace_json(step, timeline);
    };
  }
  ProgressLine progress;
  options.step.progress = [&](double share) { progress.show("playing the step", share); };
  options.step.memory_budget = free_memory();
  Result result = rackcast::run(scenario, options);
  progress.clear();

  if (!trace.empty()) {
    write_file(arguments.trace, trace);
    if (result.step && result.step->microbatches_played < result.scenario.job.microbatches()) {
      result.warnings.push_back(
          fmt::format("the trace shows {} of the {} microbatches; the rest repeat the steady state",
                      result.step->microbatches_played, result.scenario.job.microbatches()));
    }
  }
  return deliver(arguments, answer_of(result));
}

}  // namespace

std::vector<Command> study_commands() {
  return {{"run",
           run,
           "Simulate a job: time, memory, bottlenecks, power and cost",
           {kScenario,
            kSet,
            {"--engine", &Arguments::engine,
             "folded, full or simgrid; by default the cheapest that serves", "", false,
             choices_of<Engine>()},
            {"--trace", &Arguments::trace, "Write the step for Perfetto", "FILE"},
            {"--bottlenecks", &Arguments::bottlenecks,
             "Find the bottlenecks under full and simgrid too"},
            kJson,
            kCsv,
            kHtml,
            kJobs}}};
}

}  // namespace rackcast::cli
