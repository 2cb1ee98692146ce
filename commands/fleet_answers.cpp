#include "commands/fleet_answers.h"

#include <fmt/format.h>

#include "report/csv.h"
#include "report/fleet_words.h"
#include "report/text/text.h"
#include "scenario/reproduction.h"

namespace rackcast {
namespace {

struct FleetPoint {
  const SweepPoint& point;
  std::optional<Fleet> fleet = {};
  std::string refusal = {};
};

// clang-format off
void declare_fleet_point(const Metrics<FleetPoint>& entry) {
  using P = const FleetPoint&;
  const auto whole = entry.object("", [](P p) { return p.fleet ? &*p.fleet : nullptr; });
  whole.like(fleet_schema().metrics());
  whole.metric().blank_if_absent = true;
  const auto refused = entry.group("", "", [](P p) { return !p.fleet; });
  declare_version(refused);
  refused("kind", [](P) { return std::string_view("fleet"); }, "");
  refused("name", [](P p) { return title_of(p.point.document); }, "");
  refused("meets_limits", [](P) { return false; }, "");
  refused("reason", &FleetPoint::refusal, "");
  refused("obstacles", [](P p) { return std::vector{p.refusal}; }, "");
  refused.open("scenario", [](P p) { return std::optional(written_keys(p.point.document)); }, 2, "");
  declare_issue(refused.list("issues", [](P p) { return Issues{obstacle("refused", "", p.refusal)}; }, ""));
  entry.open("point", [](P p) { return std::optional(p.point.values); }, 0, "");
}
// clang-format on

}  // namespace

Answer answer_fleet(const Document& document, const Work& work) {
  const Fleet found = fleet_for(document, work);
  const Field result = fleet_schema().read(found);
  return {"fleet",
          render_fleet(result),
          result.json() + "\n",
          fleet_table_csv(result),
          messages_of(found.issues, Severity::kWarning),
          found.works()};
}

Answer answer_of_fleets(std::string question, const FleetStudy& study) {
  const Field result = fleet_study_schema().read(study);
  return {std::move(question),
          render_fleets(result),
          result.json() + "\n",
          fleet_table_csv(result),
          messages_of(study.issues, Severity::kWarning),
          study.works()};
}

SweepRow fleet_row(const SweepPoint& point, std::size_t index, bool json, const Work& work) {
  static const Schema<FleetPoint> kSchema("point", declare_fleet_point);
  FleetPoint found{point};
  try {
    found.fleet = fleet_for(point.document, work);
  } catch (const InputError& error) {
    found.refusal = error.brief();
  }
  SweepRow row{index, found.fleet && found.fleet->works()};
  for (const auto& [key, value] : point.values) row.shown.emplace_back(key, value.text());
  row.csv = row.shown;
  const Field fleet = kSchema.read(found);
  append(row.shown, words::fleet_cells(fleet));
  append(row.csv, fleet_csv_row(fleet));
  row.warnings = fleet["warnings"].texts();
  // The row has that already.
  std::erase(row.warnings, fleet["reason"].text());
  if (json) row.json = indented_entry(fleet);
  return row;
}

Response export_jobs(const Document& document) {
  const Fleet found = fleet_for(document, {});
  const FleetSpec& spec = found.spec();
  std::string csv = "demand,line,user,gpus,submit_s,wait_s,end_s,pool,recorded_wait_s\n";
  const auto known = [](double figure) { return figure < 0 ? "" : fmt::format("{:.12g}", figure); };
  for (std::size_t i = 0; i < found.shown.arrivals.size(); ++i) {
    const auto& [time, job] = found.shown.arrivals[i];
    const fleet::JobFate& fate = found.shown.outcome.fates[i];
    const bool traced = spec.demands[job->demand].is_trace();
    csv += fmt::format(
        "{},{},{},{},{},{},{},{},{}\n", csv_cell(spec.demands[job->demand].settings.name),
        known(traced ? job->line : -1), traced ? csv_cell(spec.trace->users[job->user]) : "",
        job->gpus, known(time), known(fate.wait), known(fate.end < 0 ? -1 : time + fate.end),
        fate.pool < 0 ? "" : csv_cell(spec.pools[fate.pool].name), known(job->recorded_wait));
  }
  return {{.text = std::move(csv), .warnings = messages_of(found.issues, Severity::kWarning)},
          {},
          messages_of(found.issues, Severity::kObstacle)};
}

}  // namespace rackcast
