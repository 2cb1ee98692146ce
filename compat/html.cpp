#include "compat/html.h"

#include "report/html/study_sections.h"
#include "studies/sweep/sweep.h"
#include "workloads/registry.h"
#include "workloads/serving/serving.h"
#include "workloads/training/training.h"

namespace rackcast {

Field Field::parse(std::string_view json) { return from_json(json, nullptr, view_of); }

namespace html {
namespace {

Exhibits hall_exhibits(const Replay& replay) {
  if (!replay.scenario()) return {};
  return {.facility = replay.scenario()->facility};
}

Wording traded(bool serving) {
  return (serving ? llm_serving() : language_training()).view().wording();
}

Field traded_in(const Field& of, const TradedFigure& figure) {
  return of.probe(of.probe("scenario") ? figure.result_key : figure.design_key);
}

}  // namespace

Field Tradeoff::time(const Field& of) const { return traded_in(of, traded(serving).time); }

Field Tradeoff::cost(const Field& of) const { return traded_in(of, traded(serving).cost); }

Axis Tradeoff::time_axis(const std::vector<double>& times) const {
  return traded_time_axis(traded(serving).time, times);
}

Axis Tradeoff::cost_axis(const std::string& currency, const std::vector<double>& costs) const {
  return traded_cost_axis(traded(serving).cost, currency, costs);
}

Html pipeline_timeline(const Replay& replay) {
  const bool drawn = replay.scenario() && workload_for(replay.scenario()->job).info().has_timeline;
  return drawn ? timeline_section(replay.run(), replay.step()) : Html{};
}

Html memory_by_stage(const Replay& replay) {
  return memory_section(replay.run(), replay.stage_memories());
}

Html power_over_time(const Replay& replay) {
  return power_section(replay.run(), hall_exhibits(replay));
}

Html rack_elevations(const Replay& replay) { return racks_section(replay.run(), replay.hall()); }

Html assumptions(const NamedRuns& runs) {
  std::vector<std::vector<Assumption>> each;
  each.reserve(runs.size());
  for (const NamedRun& named : runs) each.push_back(assumptions_of(named.run));
  return assumptions_section(runs, std::move(each));
}

}  // namespace html

}  // namespace rackcast
