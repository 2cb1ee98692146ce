#include "studies/exhibits/replay.h"

#include <algorithm>

#include "models/parallel/stage_memory.h"
#include "scenario/reader.h"
#include "scenario/reproduction.h"
#include "studies/run/metrics.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// Simulating every rank of a larger job again would take seconds.
constexpr int kMostGpusSimulatedInFull = 4096;

bool agrees(double replayed, const Field& reported, double tolerance = 1e-6) {
  return std::abs(replayed - reported.number()) <= tolerance * reported.number();
}

std::vector<std::vector<TimedPass>> busiest_lanes(const StepGraph& step,
                                                  const sim::Timeline& timeline) {
  std::vector<std::vector<TimedPass>> lanes(step.lanes.size());
  std::vector<Seconds> busy(step.lanes.size());
  for (sim::TaskId task = 0; task < step.graph.tasks().size(); ++task) {
    const Label* label = step.label_of(task);
    if (label == nullptr || !label->on_compute_stream() || label->kind == Label::Kind::kEnd)
      continue;
    const int lane = step.places[task].lane;
    std::vector<TimedPass>& passes = lanes[lane];
    busy[lane] += timeline.end[task] - timeline.start[task];
    if (label->kind == Label::Kind::kPassFlow) {
      passes.back().end = std::max(passes.back().end, timeline.end[task]);
    } else {
      passes.push_back({timeline.start[task], timeline.end[task],
                        label->chunk < 0 ? std::nullopt : std::optional(label->phase)});
    }
  }
  std::vector<std::vector<TimedPass>> stages;
  for (auto first = busy.begin(); first != busy.end(); first += step.ranks.lanes()) {
    const auto busiest = std::max_element(first, first + step.ranks.lanes());
    stages.push_back(std::move(lanes[busiest - busy.begin()]));
  }
  return stages;
}

}  // namespace

std::optional<Scenario> scenario_from(const std::vector<std::pair<std::string, Value>>& keys) {
  if (keys.empty()) return std::nullopt;
  Document document;
  for (const auto& [key, value] : keys) document.entries[key] = {value, {}, {}};
  try {
    return read_scenario(std::move(document));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Replay::Replay(Field run)
    : run_(std::move(run)), scenario_(scenario_from(run_["scenario"].flattened())) {}

std::optional<StepTimeline> Replay::step() const {
  if (!scenario_ || !run_["step"]) return std::nullopt;
  const WorkloadModel& workload = workload_for(scenario_->job);
  if (!workload.info().uses_engines) return std::nullopt;
  const std::string engine = run_["engine"].text();
  const bool folded = engine == name_of(Engine::kFolded);
  StepTimeline simulated;
  simulated.folded_instead = !folded && scenario_->job.training.gpus > kMostGpusSimulatedInFull;
  StepOptions options{
      .engine = folded || simulated.folded_instead ? Engine::kFolded : Engine::kFull,
      .time_only = true};
  options.inspect = [&](const StepGraph& graph, const sim::Timeline& timeline) {
    simulated.stages = busiest_lanes(graph, timeline);
    simulated.length = timeline.length;
  };
  const Step again =
      step_in(workload.simulate(scenario_->job, scenario_->cluster, {options.engine, options}));
  simulated.microbatches = again.microbatches_played;
  simulated.shortened = simulated.microbatches < scenario_->job.microbatches();
  const double tolerance = engine == name_of(Engine::kSimgrid) ? 0.02 : 1e-4;
  if (!simulated.folded_instead && !agrees(again.time.value, run_["step.time_s"], tolerance))
    return std::nullopt;
  return simulated;
}

std::vector<Memory> Replay::stage_memories() const {
  if (!scenario_ || !run_["step"]) return {};
  std::vector<Memory> all = workload_for(scenario_->job).stage_memories(scenario_->job);
  Bytes fullest;
  for (Memory& stage : all) {
    stage = stage.within(usable_memory(scenario_->cluster.gpu));
    fullest = std::max(fullest, stage.peak());
  }
  if (!agrees(fullest.value, run_["memory.peak_bytes"])) all.clear();
  return all;
}

std::optional<Inventory> Replay::inventory() const {
  if (!scenario_ || !run_["racks"]) return std::nullopt;
  const Watts each{run_["racks.heat_w"].number() / run_["racks.nodes_per_rack"].number()};
  Facility facility = scenario_->facility;
  if (!run_["racks.list"] || run_["racks.list"].items().empty()) {
    // Release 0.1 packed switches without their optics, and up to a liquid-cooled rack's power.
    facility.air_cooling = {};
    for (Equipment& part : facility.kit.values) {
      if (part.rack_units == 0) part.max_power = {};
    }
  }
  Inventory again = take_inventory(scenario_->cluster, facility, each);
  if (!agrees(again.racks(), run_["racks.total"])) return std::nullopt;
  return again;
}

Field Replay::hall() const {
  std::optional<Inventory> racked = inventory();
  if (!scenario_ || !racked) return {};
  Result result{.scenario = *scenario_};
  result.site.inventory = std::move(*racked);
  return hall_sheet_schema().read(result);
}

Reproduction reproduction_from(const Field& run) {
  if (!run["scenario"]) return {};
  Document resolved;
  for (const auto& [key, value] : run["scenario"].flattened()) resolved.entries[key] = {value};
  return reproduction_of("run", {resolved});
}

}  // namespace rackcast
