// The commands that simulate a job.
#include <atomic>
#include <csignal>

#include "cli/deliver.h"
#include "cli/option_value.h"
#include "cli/terminal.h"
#include "io/export/trace.h"
#include "io/files.h"
#include "io/scenario/parts.h"
#include "io/scenario/reader.h"
#include "sim/simgrid/client.h"

namespace rackcast::cli {
namespace {

constexpr int kInterrupted = 130;  // as a shell reports SIGINT

std::atomic<bool> interrupted = false;  // NOLINT(*-non-const-global-variables): a signal sets it

// A second Ctrl-C ends the process.
void interrupt(int signal) {
  interrupted = true;
  static_cast<void>(std::signal(signal, SIG_DFL));
}

Work work_of(const Arguments& arguments, ProgressLine& progress) {
  return {arguments.jobs, [&progress](std::string_view doing, double share) {
            if (interrupted) throw Interrupted();
            progress.show(doing, share);
          }};
}

// Checks the output files, asks, and delivers the answer.
template <class Ask>
int answer(const Arguments& arguments, const std::vector<std::string>& inputs, Ask ask) {
  check_outputs(arguments, inputs);
  ProgressLine progress;
  const Answer found = ask(work_of(arguments, progress));
  progress.clear();
  return deliver(arguments, found);
}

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

  if (scenario.job.serves() &&
      (!arguments.trace.empty() || options.engine.value_or(Engine::kFolded) != Engine::kFolded)) {
    throw InputError("--trace and --engine are for a step of training, and this model is served",
                     "leave them out");
  }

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
  options.work = work_of(arguments, progress);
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

int search(const Arguments& arguments) {
  const Document document = load_document(arguments.scenario, arguments.overrides);
  return answer(arguments, document.files(), [&](const Work& work) {
    return answer_search(
        document, {arguments.top > 0 ? arguments.top : kUsualTop, arguments.exhaustive, work});
  });
}

int sweep(const Arguments& arguments) {
  const Document document = load_document(arguments.scenario, arguments.overrides);
  std::vector<Axis> axes;
  axes.reserve(arguments.vary.size());
  for (const std::string& text : arguments.vary) axes.push_back(parse_axis(text));
  static_cast<void>(std::signal(SIGINT, interrupt));
  const int status = answer(arguments, document.files(), [&](const Work& work) {
    return answer_sweep(
        document, axes,
        sweep_rows(document, axes, {work, arguments.json || !arguments.html.empty()}));
  });
  return interrupted ? kInterrupted : status;
}

int compare(const Arguments& arguments) {
  std::vector<std::string> inputs;
  const auto load = [&](const std::vector<std::string>& paths,
                        const std::vector<std::string>& overrides) {
    std::vector<Document> documents;
    for (const std::string& path : paths) {
      for (std::string& file : documents.emplace_back(load_document(path, overrides)).files())
        inputs.push_back(std::move(file));
    }
    return documents;
  };
  std::vector<std::string> for_jobs = arguments.overrides;
  std::erase_if(for_jobs, [](const std::string& set) { return !is_job_key(trimmed(set)); });
  const std::vector<Document> offers = load(arguments.offers, arguments.overrides);
  const std::vector<Document> jobs = load(arguments.job_files, for_jobs);
  return answer(arguments, inputs,
                [&](const Work& work) { return answer_compare(offers, jobs, work); });
}

int plan(const Arguments& arguments) {
  const Document document = load_document(arguments.scenario, arguments.overrides);
  return answer(arguments, document.files(),
                [&](const Work& work) { return answer_plan(document, work); });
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
            kJobs}},
          {"search",
           search,
           "The fastest layouts of a job on a cluster",
           {kScenario,
            kSet,
            {"--top", &Arguments::top, "How many to show; 5 by default", "N", false, {}, kMostTop},
            {"--exhaustive", &Arguments::exhaustive,
             "Simulate every layout that fits; the answer is the same"},
            kJson,
            kCsv,
            kHtml,
            kJobs}},
          {"sweep",
           sweep,
           "Simulate every combination of some keys' values",
           {kScenario,
            {"--vary", &Arguments::vary, "A key and its values; repeatable", "KEY=A,B,C", true},
            kSet,
            kJson,
            kCsv,
            kHtml,
            kJobs}},
          {"compare",
           compare,
           "Offers side by side, and which does the most for the money",
           {{"SCENARIO", &Arguments::offers, "Two or more TOML files", "", true},
            {"--job", &Arguments::job_files, "A job for every offer to run; repeatable", "FILE"},
            kSet,
            kJson,
            kCsv,
            kHtml,
            kJobs}},
          {"plan",
           plan,
           "The cheapest, fastest or leanest cluster for a job, within limits",
           {kScenario, kSet, kJson, kCsv, kHtml, kJobs}}};
}

}  // namespace rackcast::cli
