// The commands that take the files that users already have.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/calibration_file.h"
#include "io/files.h"
#include "io/report/json.h"
#include "io/scenario/reader.h"
#include "io/tables/run_table.h"

namespace rackcast::cli {
namespace {

// No constant explains a run this many times slower or faster than predicted.
constexpr double kLargestRatio = 10;

std::string objection(const MeasuredRun& run, const Prediction& prediction) {
  if (!prediction.refusal.empty() || !run.step_time) return prediction.refusal;
  const double ratio = *run.step_time / prediction.time;
  if (ratio < kLargestRatio && ratio > 1 / kLargestRatio) return "";
  return fmt::format(
      "a step of {:g} s against a predicted {:.3g} s; step_time_s is in seconds, for the whole "
      "global batch",
      run.step_time->value, prediction.time.value);
}

std::vector<MeasuredRun> calibration_runs(const Arguments& arguments, const Document& base) {
  std::vector<MeasuredRun> runs;
  std::vector<Diagnostic> errors;
  for (const std::string& table : arguments.tables) {
    const auto source = read_source(table);
    for (MeasuredRun& run : read_runs(source, base)) {
      if (run.scenario) run.refusal = objection(run, predict(*run.scenario, run.memory_kind));
      if (!run.refusal.empty()) {
        errors.push_back(
            {fmt::format("{}: {}", run.id, run.refusal), "mend the row, or remove it", {source}});
      }
      runs.push_back(std::move(run));
    }
  }
  if (!errors.empty()) throw InputError(std::move(errors));
  if (std::none_of(runs.begin(), runs.end(),
                   [](const MeasuredRun& r) { return r.step_time || r.peak_memory; })) {
    throw InputError("no run has a measurement to calibrate on",
                     "fill in the column step_time_s, or peak_memory_gib");
  }
  return runs;
}

int calibrate(const Arguments& arguments) {
  const Document base = load_document(arguments.scenario, arguments.overrides);
  check_writable(arguments.output, arguments.tables);
  check_writable(arguments.output, base.files());
  const Calibration start = calibration_of(read_scenario(base, {.needs_job = false}));
  const UserCalibration result =
      rackcast::calibrate(start, calibration_runs(arguments, base), arguments.jobs);
  write_file(arguments.output, user_calibration_toml(start, result));
  print(arguments.json ? calibration_json(result)
                       : calibration_text(result) +
                             fmt::format("\nTo use it, set software.calibration to {}\n",
                                         Value{arguments.output}.toml()));
  return kDone;
}

}  // namespace

std::vector<Command> import_commands() {
  return {{"calibrate",
           calibrate,
           "Fit the constants to your own runs",
           {kScenario,
            kSet,
            {"FILE", &Arguments::tables,
             "CSV files of runs; the scenario gives what they leave out", "", true},
            {"--output", &Arguments::output, "The calibration file to write", "FILE", true},
            kJson,
            kJobs}}};
}

}  // namespace rackcast::cli
