#include "workloads/registry.h"

#include "workloads/measured_power.h"
#include "workloads/phases/phases.h"
#include "workloads/replay/replay.h"
#include "workloads/rl/rl.h"
#include "workloads/serving/serving.h"
#include "workloads/training/training.h"

namespace rackcast {

namespace {

std::vector<const WorkloadModel*>& registry() {
  // In the order of the enum Workload. A new kind goes at the end.
  static std::vector<const WorkloadModel*> all{&language_training(), &vision_training(),
                                               &user_phases(),       &llm_serving(),
                                               &rl_training(),       &trace_replay()};
  return all;
}

const WorkloadModel& model_of(Workload workload) {
  return *registry().at(static_cast<std::size_t>(workload));
}

// Release 0.1's results do not name their workload.
Workload workload_stored_in(const Field& result) {
  if (result.probe("scenario.phase")) return Workload::kPhases;
  if (result.probe("scenario.model.image_size")) return Workload::kVision;
  bool served = static_cast<bool>(result.probe("inference"));
  for (const char* list : {"frontier", "rejected"}) {
    for (const Field& design : result.probe(list).items()) served = served || design["tpot_s"];
  }
  return served ? Workload::kServing : Workload::kLanguage;
}

}  // namespace

std::span<const WorkloadModel* const> workloads() { return registry(); }

Workload add_workload(const WorkloadModel& model) {
  registry().push_back(&model);
  return static_cast<Workload>(registry().size() - 1);
}

const WorkloadModel& workload_for(const Job& job) { return model_of(job.workload); }

const WorkloadModel& workload_measured_in(const MeasuredRun& run) {
  if (run.scenario) return workload_for(run.scenario->job);
  return model_of(run.serving ? Workload::kServing : Workload::kLanguage);
}

// If a scenario has the tables of two workloads, the one that needs no [model] wins, and the
// other's table is then reported.
Workload workload_described_by(const UnresolvedConfig& config) {
  for (const bool needs_model : {false, true}) {
    for (std::size_t index = 0; index < registry().size(); ++index) {
      const WorkloadModel& model = *registry()[index];
      if ((model.info().replaces != "model.") == needs_model && model.is_described_by(config))
        return static_cast<Workload>(index);
    }
  }
  return Workload::kLanguage;
}

const RunTable& run_table_for(const CsvTable& table) {
  for (std::size_t index = registry().size(); index-- > 0;) {
    const RunTable* kind = registry()[index]->run_table();
    if (kind != nullptr && std::any_of(kind->markers.begin(), kind->markers.end(),
                                       [&](std::string_view column) { return table.has(column); }))
      return *kind;
  }
  return *model_of(Workload::kLanguage).run_table();
}

const WorkloadView& view_of(const Field& result) {
  const std::string name = result.probe("workload").text();
  for (const WorkloadModel* model : registry()) {
    if (model->info().name == name) return model->view();
  }
  return model_of(workload_stored_in(result)).view();
}

const WorkloadModel* owner_of(std::string_view key) {
  for (const WorkloadModel* model : registry()) {
    if (among(key, model->info().own_keys)) return model;
  }
  return nullptr;
}

bool applies(std::string_view key, const Job& job) {
  const WorkloadModel& own = workload_for(job);
  const WorkloadModel* owner = owner_of(key);
  return (owner == nullptr || among(key, own.info().own_keys)) && own.applies(key, job);
}

Bytes storage_needed(const Scenario& scenario) {
  const Job& job = scenario.job;
  return job.training.dataset_size + workload_for(job).saved_state(job).size *
                                         (scenario.checkpointing.keep + 1) * job.training.copies;
}

std::vector<const MeasuredFigure*> measured_figures() {
  std::vector<const MeasuredFigure*> all;
  for (const WorkloadModel* model : registry()) {
    if (model->run_table() == nullptr) continue;
    for (const MeasuredFigure& figure : model->run_table()->figures) all.push_back(&figure);
  }
  for (const MeasuredFigure& figure : power_figures()) all.push_back(&figure);
  return all;
}

bool measures(const MeasuredRun& run, const MeasuredFigure& figure) {
  const RunTable* table = workload_measured_in(run).run_table();
  const auto is_among = [&](const std::vector<MeasuredFigure>& figures) {
    return std::any_of(figures.begin(), figures.end(),
                       [&](const MeasuredFigure& own) { return &own == &figure; });
  };
  return is_among(power_figures()) || (table != nullptr && is_among(table->figures));
}

std::optional<double> error_in(const MeasuredRun& run, const Prediction& prediction,
                               const MeasuredFigure& figure) {
  if (!prediction.refusal.empty() || !measures(run, figure)) return {};
  return figure.error(run, prediction);
}

}  // namespace rackcast
