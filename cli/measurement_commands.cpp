// The commands that compare predictions with measured runs, and fit to them.

#include "cli/deliver.h"
#include "cli/terminal.h"
#include "io/calibration_file.h"
#include "io/docs/pages.h"
#include "io/files.h"
#include "io/report/json.h"
#include "io/scenario/reader.h"
#include "io/tables/measurements.h"
#include "io/tables/run_table.h"

namespace rackcast::cli {
namespace {

int validate(const Arguments& arguments) {
  check_outputs(arguments, arguments.tables);
  const auto source =
      arguments.tables.empty() ? catalog_source("runs.csv") : read_source(arguments.tables.front());
  const Document overrides = text_document("", arguments.overrides);
  return deliver(arguments,
                 answer_of(rackcast::validate(read_runs(source, {}, overrides), arguments.jobs)));
}

int refit(const Arguments& arguments) {
  const std::filesystem::path docs = arguments.docs;
  check_writable(arguments.output);
  if (!docs.empty()) check_writable(docs / "accuracy.md");
  const Measurements measurements = read_measurements(arguments.folder);
  ProgressLine progress;
  const Refit result = rackcast::refit(
      shipped_calibration(), measurements,
      {arguments.jobs, !docs.empty(),
       [&](const std::string& doing, double share) { progress.show(doing, share); }});
  progress.clear();
  write_file(arguments.output, shipped_calibration_toml(result.calibration));
  if (result.left_out) {
    write_file(docs / "constants.md", constants_page(result.calibration));
    write_file(docs / "accuracy.md", accuracy_page(result, *result.left_out, measurements));
    write_file(docs / "accuracy.svg", accuracy_picture(result.fitted, result.left_out->validation));
  }
  print(arguments.json ? validation_json(result.fitted) : validation_text(result.fitted));
  return kDone;
}

}  // namespace

std::vector<Command> measurement_commands() {
  return {
      {"validate",
       validate,
       "Predicted against measured, for a table of runs",
       {{"RUNS", &Arguments::tables, "A CSV file; by default the published runs", "", false, {}, 1},
        kSet,
        kJson,
        kCsv,
        kHtml,
        kJobs}},
      {"refit",
       refit,
       "Refit the shipped constants to the published measurements",
       {{"FOLDER", &Arguments::folder, "Holds runs.csv and the tables of kernels and collectives",
         "", true},
        {"--output", &Arguments::output, "The constants file to write", "FILE", true},
        {"--docs", &Arguments::docs,
         "Also leave each source out, set the bands, and write the pages here", "FOLDER"},
        kJson,
        kJobs}}};
}

}  // namespace rackcast::cli
