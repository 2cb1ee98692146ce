
#include "studies/run/metrics.h"

#include <fmt/format.h>

#include "studies/validate/validate.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

using V = const Validation&;

struct PredictedRun {
  const MeasuredRun& run;
  const Prediction& prediction;
  std::optional<double> time_error;

  template <class T>
  std::optional<T> predicted(T value) const {
    return when(prediction.refusal.empty(), value);
  }
};

std::vector<PredictedRun> predicted_runs(V validation) {
  std::vector<PredictedRun> rows;
  rows.reserve(validation.runs.size());
  for (std::size_t i = 0; i < validation.runs.size(); ++i)
    rows.push_back({validation.runs[i], validation.predictions[i], validation.time_error(i)});
  return rows;
}

std::optional<Errors> if_any(const Errors& errors) { return when(errors.count > 0, errors); }

std::optional<double> share_right(Share share) { return when(share.count > 0, share.value()); }

// A figure that some of the runs measure or predict.
struct FigureErrors {
  const Validation& validation;
  const MeasuredFigure& figure;

  std::map<std::string, Errors> by_family() const {
    std::map<std::string, std::vector<double>> families;
    for (std::size_t i = 0; i < validation.runs.size(); ++i) {
      if (const auto error = error_in(validation.runs[i], validation.predictions[i], figure))
        families[validation.runs[i].family].push_back(*error);
    }
    std::map<std::string, Errors> errors;
    for (auto& [family, own] : families) errors[family] = errors_of(std::move(own));
    return errors;
  }
};

std::vector<FigureErrors> figures_in(V validation) {
  std::vector<FigureErrors> all;
  for (const MeasuredFigure* figure : measured_figures()) {
    if (std::any_of(validation.runs.begin(), validation.runs.end(),
                    [&](const MeasuredRun& run) { return measures(run, *figure); }))
      all.push_back({validation, *figure});
  }
  return all;
}

// clang-format off
void declare_errors(const Metrics<Validation>& summary) {
  using F = const FigureErrors&;
  summary("runs", [](V v) { return v.runs.size(); }, "Rows of the table");
  summary("refused", &Validation::refused, "Of those");
  const auto errors = summary.object("time_error", [](V v) { return if_any(v.time_errors()); }, "In step time; null if none was measured");
  errors("runs", &Errors::count, "That measured it");
  errors("median", &Errors::median, "Of the size of predicted / measured - 1");
  errors("p90", &Errors::p90, "Its 90th percentile");
  errors("bias", &Errors::bias, "Its median, with the sign");
  summary("within_band", [](V v) { return share_right(v.within_band()); }, "The share of step times inside their 80% band");
  summary.object("memory_error", [](V v) { return if_any(v.memory_errors()); }, "In peak memory").like(errors);
  summary("fits_right", [](V v) { return share_right(v.fit_verdicts()); }, "The share of OOM verdicts that are right");
  summary.object("choice_regret", [](V v) { return if_any(v.choice_regrets()); }, "How much slower the layout ranked first was than the best").like(errors);
  summary.map("time_error_by_family", [](V v) { return v.time_errors_by(&MeasuredRun::family); }, "Under each family's name").like(errors);
  for (const MeasuredFigure* figure : measured_figures()) {
    const auto own = summary.object(fmt::format("{}_error", figure->name), [figure](V v) { return if_any(errors_in(v, *figure)); }, std::string(figure->heading));
    own.like(errors);
    own.metric().optional();
  }

  summary("fit_verdicts", [](V v) { return v.fit_verdicts().count; }, "Behind `fits_right`").not_in_json();
  const auto figure = summary.list("figures", &figures_in, "What the table measures besides step time and memory");
  figure.metric().not_in_json();
  figure("name", [](F f) { return f.figure.name; }, "As in NAME_error");
  figure("key", [](F f) { return f.figure.key; }, "As in predicted_KEY; empty if rows do not have it");
  figure("heading", [](F f) { return f.figure.heading; }, "In tables");
  figure("judges_calibration", [](F f) { return f.figure.judges_calibration; }, "It is shown before and after one");
  figure.map("by_family", &FigureErrors::by_family, "Its errors").like(errors);
}

void declare_row(const Metrics<PredictedRun>& row) {
  using P = const PredictedRun&;
  row("id", [](P p) { return p.run.id; }, "The row's, or its line").csv();
  row("family", [](P p) { return p.run.family; }, "The row's").csv();
  const auto step = row.group("", "", [](P p) {
    const RunTable* table = workload_measured_in(p.run).run_table();
    return table == nullptr || table->times_steps;
  });
  step("predicted_s", [](P p) { return p.predicted(p.prediction.time); }, "The step; this and the next three are left out of serving rows").csv();
  step("low_s", [](P p) { return p.predicted(p.prediction.low); }, "The low end of its 80% band").csv();
  step("high_s", [](P p) { return p.predicted(p.prediction.high); }, "The high end").csv();
  step("measured_s", [](P p) { return p.run.step_time; }, "The row's step").csv();
  step("time_error", &PredictedRun::time_error, "Predicted / measured - 1").not_in_json();
  row("predicted_memory_bytes", [](P p) { return p.predicted(p.prediction.memory); }, "Of the row's `memory_kind`").csv();
  row("fits", [](P p) { return p.predicted(p.prediction.fits); }, "False if it is predicted to be OOM").csv();
  row("refusal", [](P p) { return when(!p.prediction.refusal.empty(), p.prediction.refusal); }, "Why it has no prediction");
  for (const MeasuredFigure* figure : measured_figures()) {
    if (figure->key.empty()) continue;
    const auto own = row.object("", [figure](P p) { return measures(p.run, *figure) ? &p : nullptr; });
    own(fmt::format("predicted_{}", figure->key), [figure](P p) { return p.predicted(figure->predicted(p.prediction)); }, std::string(figure->heading)).heading(std::string(figure->heading), figure->format).csv();
    if (figure->band) {
      own(fmt::format("low_{}", figure->key), [figure](P p) { return p.predicted(figure->band(p.prediction).first); }, "The low end of its 80% band").csv();
      own(fmt::format("high_{}", figure->key), [figure](P p) { return p.predicted(figure->band(p.prediction).second); }, "The high end").csv();
    }
    own(fmt::format("measured_{}", figure->key), [figure](P p) { return figure->measured(p.run); }, "The row's").csv();
    own(fmt::format("{}_error", figure->name), [figure](P p) { return error_in(p.run, p.prediction, *figure); }, "Predicted / measured - 1").not_in_json();
  }
}

void declare_validation(const Metrics<Validation>& validation) {
  declare_version(validation);
  declare_row(validation.list("runs", &predicted_runs, "One for each row"));
  validation.group("summary", "The errors").like(error_summary_schema().metrics());
  declare_issues(validation);
}
// clang-format on

}  // namespace

const Schema<Validation>& error_summary_schema() {
  static const Schema<Validation> kSchema("summary", declare_errors);
  return kSchema;
}

const Schema<Validation>& validate_schema() {
  static const Schema<Validation> kSchema("validate", declare_validation);
  return kSchema;
}

}  // namespace rackcast
