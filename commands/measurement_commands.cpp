// The commands that take measured runs, and other files that users already have.

#include <fmt/format.h>

#include "commands/handlers.h"
#include "import/import.h"
#include "report/text/text.h"
#include "scenario/calibration_file.h"
#include "scenario/catalog.h"
#include "scenario/reader.h"
#include "studies/diagnose/diagnose.h"
#include "studies/fit/measurements.h"
#include "studies/fit/pages.h"
#include "studies/validate/run_table.h"
#include "text/files.h"

namespace rackcast::ask {

namespace {

void name_model_as_catalog_does(Imported& imported) {
  for (auto& [key, value] : imported.keys) {
    if (key != "model.preset" || value.text().ends_with(".toml")) continue;
    if (const CatalogEntry* entry = find_in_catalog(CatalogKind::kModel, value.text())) {
      value = {entry->id};
    } else {
      imported.warnings.push_back(
          fmt::format("the catalog has no model {}: in place of model.preset, set "
                      "model.huggingface to its config.json",
                      value.toml()));
    }
  }
}

}  // namespace

Response validate(const Request& request) {
  const Arguments& arguments = request.arguments;
  const auto source =
      arguments.tables.empty() ? catalog_source("runs.csv") : read_source(arguments.tables.front());
  RunsRead read = read_run_table(source, {}, text_document("", arguments.overrides));
  Validation validation = rackcast::validate(std::move(read.runs), request.work);
  validation.issues = std::move(read.issues);
  return {answer_of(validation)};
}

Response refit(const Request& request) {
  const Arguments& arguments = request.arguments;
  const std::filesystem::path docs = arguments.docs;
  if (!docs.empty()) check_writable(docs / "accuracy.md");
  const Measurements measurements = read_measurements(arguments.folder);
  const Refit result = rackcast::refit(shipped_calibration(), measurements,
                                       {request.work.jobs, !docs.empty(), request.work.progress});
  Response response{answer_of(result.fitted),
                    {{arguments.output, shipped_calibration_toml(result.calibration)}}};
  if (result.left_out) {
    response.files.emplace_back(
        std::filesystem::path(arguments.output).replace_filename("precedents.csv"),
        precedents_csv(*result.calibration.precedents));
    response.files.emplace_back(docs / "constants.md", constants_page(result.calibration));
    response.files.emplace_back(docs / "accuracy.md",
                                accuracy_page(result, *result.left_out, measurements));
    response.files.emplace_back(docs / "accuracy.svg",
                                accuracy_picture(result.fitted, result.left_out->validation));
  }
  return response;
}

Response diagnose(const Request& request) {
  const ScenarioSpec spec(request.scenario());
  spec.resolve();
  const Diagnosis found = rackcast::diagnose(
      spec, read_recordings(request.arguments.tables, request.work), request.work);
  return {{"diagnose", render_diagnosis(diagnose_schema().read(found)),
           diagnose_schema().json(found), "", messages_of(found.issues, Severity::kWarning)}};
}

Response calibrate(const Request& request) {
  const Arguments& arguments = request.arguments;
  CalibrateAnswer found = calibrate_answer(request.scenario(), arguments.tables, request.work.jobs,
                                           request.work.progress);
  if (!arguments.output.empty())
    found.text += fmt::format("\nTo use it, set software.calibration to {}\n",
                              Value{arguments.output}.toml());
  return {{"calibrate", found.text, found.json, "", found.warnings},
          {{arguments.output, found.toml}}};
}

Response import_file(const Request& request) {
  const Arguments& arguments = request.arguments;
  std::vector<std::string> files = arguments.tables;
  std::replace(files.begin(), files.end(), std::string("-"), std::string("/dev/stdin"));
  Imported imported = import_files(files);
  name_model_as_catalog_does(imported);
  if (arguments.output.empty()) return {{.text = imported.toml(), .warnings = imported.warnings}};
  return {{.warnings = imported.warnings}, {{arguments.output, imported.toml()}}};
}

}  // namespace rackcast::ask
