#include "commands/answers.h"

#include <fmt/format.h>

#include "commands/fleet_answers.h"
#include "report/csv.h"
#include "report/text/text.h"
#include "scenario/fleet_settings.h"
#include "scenario/spec.h"
#include "studies/collective/tuning.h"
#include "studies/compare/compare.h"
#include "studies/fit/own_runs.h"
#include "studies/plan/plan.h"
#include "studies/run/metrics.h"
#include "studies/search/search.h"

namespace rackcast {

namespace {

using Render = std::string (*)(const Field&);

template <class Found>
Answer answer_from(const Schema<Found>& schema, const Found& found, Render text,
                   Render csv = nullptr) {
  const Field result = schema.read(found);
  return {schema.root().key, text(result), schema.json(found), csv != nullptr ? csv(result) : ""};
}

}  // namespace

Answer answer_of(const Result& result) {
  Answer answer = answer_from(run_schema(), result, render_run, run_table_csv);
  answer.warnings = result.warnings;
  answer.works = result.obstacles.empty();
  return answer;
}

Answer answer_of(const Validation& validation) {
  Answer answer = answer_from(validate_schema(), validation, render_validation, validate_table_csv);
  answer.warnings = messages_of(validation.issues, Severity::kWarning);
  if (validation.refused() > 0)
    answer.warnings.push_back(
        fmt::format("{} of {} rows were refused; each is listed with its reason",
                    validation.refused(), validation.runs.size()));
  return answer;
}

Answer answer_search(Document document, const SearchOptions& options) {
  const bool all_fixed = document.has_table("parallel") && !has_auto_key(document);
  const ScenarioSpec spec(std::move(document));
  const Search found = search((all_fixed ? spec.with_free_layout() : spec).resolve(), options);
  // With no more than the text shows, the JSON and the table would have gaps.
  const Schema<Search>& schema = search_schema();
  Answer answer = options.explains_all
                      ? answer_from(schema, found, render_search, search_table_csv)
                      : Answer{schema.root().key, render_search(schema.read(found))};
  answer.warnings = found.results.front().warnings;
  answer.works = found.results.front().obstacles.empty();
  return answer;
}

Answer answer_compare(const std::vector<Document>& offers, const std::vector<Document>& jobs,
                      const Work& work) {
  if (std::any_of(offers.begin(), offers.end(), is_fleet) ||
      std::any_of(jobs.begin(), jobs.end(), is_fleet))
    return answer_of_fleets("compare", compare_fleets(offers, jobs, work));
  const Comparisons found = compare_offers(offers, jobs, work);
  Answer answer = answer_from(compare_schema(), found, render_compare, compare_table_csv);
  answer.warnings = messages_of(found.issues, Severity::kWarning);
  answer.works = std::all_of(found.jobs.begin(), found.jobs.end(), [](const Comparison& job) {
    return job.entrants.front().merit().has_value();
  });
  return answer;
}

Answer answer_plan(const Document& document, const Work& work) {
  return plan_answer(document, work, {});
}

Answer plan_answer(const Document& document, const Work& work, PlanEffort effort) {
  if (is_fleet(document) && effort.exhaustive)
    throw InputError("--exhaustive is for one job's plan, and this is a shared cluster's",
                     "leave it out");
  if (is_fleet(document)) return answer_of_fleets("plan", plan_fleet(document, work));
  const Plan found = plan_for(ScenarioSpec(document), work, effort);
  Answer answer = answer_from(plan_schema(), found, render_plan, plan_table_csv);
  answer.works = !found.results.empty();
  if (answer.works) answer.warnings = found.results.front().warnings;
  return answer;
}

Bytes read_message_size(const Value& value) {
  return codec::Amount<Bytes>{&kSize, 1, 1e14}.read(value.number() ? Value{value.text() + " B"}
                                                                   : value);
}

Answer collective_answer(const Document& document, Collective op, std::vector<Bytes> sizes) {
  return answer_collective(document, op, std::move(sizes), "");
}

Answer answer_collective(const Document& document, Collective op, std::vector<Bytes> sizes,
                         const std::string& algorithm) {
  if (sizes.empty()) {
    for (Bytes size{1024}; size <= 16 * kGiB; size *= 4) sizes.push_back(size);
  }
  Scenario scenario = read_scenario(document, {.needs_job = false});
  const int gpus = scenario.job.training.gpus;
  if (gpus < 2) throw InputError("a collective needs at least two GPUs", "raise cluster.gpus");
  const TunedCollective test = tuned(scenario.cluster, gpus, op, {{"NCCL_ALGO", algorithm}});
  if (!test.handicaps.empty()) {
    warn(scenario, "no_effect", "",
         fmt::format("{} is not modelled here, so this is a ring's time; expect down to {} of its "
                     "speed",
                     test.handicaps.front(), figure::percent(test.least_share)));
  } else if (test.falls_back) {
    warn(scenario, "no_effect", "",
         fmt::format("{} cannot run this collective on this cluster, so this is a ring's time; "
                     "NCCL may refuse it instead",
                     algorithm));
  } else if (!algorithm.empty() && test.modelled.empty()) {
    warn(scenario, "no_effect", "",
         fmt::format("--algorithm {} does not change the time of {}", algorithm, name_of(op)));
  }
  const CollectiveTimes found{test.times(sizes), op,       gpus, scenario.cluster.gpu.name,
                              scenario.issues,   algorithm};
  Answer answer = answer_from(collective_schema(), found, render_collective);
  answer.warnings = scenario.warnings;
  return answer;
}

CalibrateAnswer calibrate_answer(const Document& scenario, const std::vector<std::string>& files,
                                 int jobs, const decltype(Work::progress)& progress) {
  const OwnCalibration found = calibrate_on(scenario, files, {jobs, progress});
  const Answer answer = answer_from(calibrate_schema(), found, render_calibration);
  return {found.toml, answer.text, answer.json, messages_of(found.issues, Severity::kWarning)};
}

}  // namespace rackcast
