// Training a network: a language model, or a vision model.
#pragma once

#include "workloads/stepped.h"
#include "workloads/training/layouts.h"

namespace rackcast {

const WorkloadModel& language_training();
const WorkloadModel& vision_training();

// What language and vision training share.
class TrainingWorkload : public SteppedWorkload {
 public:
  bool applies(std::string_view key, const Job& job) const override;
  std::string why_unused(std::string_view key, const Job& job) const override;
  void resolve(UnresolvedConfig& config) const override;
  std::vector<Problem> cluster_rules(const Job& job, const Cluster& cluster) const override;
  std::vector<Problem> layout_rules(const Job& job) const override;
  void check(UnresolvedConfig& config) const override;
  void find_idle_keys(const Scenario& scenario, IdleKeys& idle) const override;
  bool computes_in(const Job& job, Precision precision) const override;
  std::vector<int> lockstep_spans(const Job& job) const override;
  Choices choose_layouts(const Scenario& scenario, const SearchOptions& options) const override;
  std::optional<Alternative> nearest_fit(const Scenario& scenario) const override;
  Issues launch_issues(const Job& job) const override;
  std::optional<Job> tuned_as(const Job& job, Tuning tuning) const override;
  Flops flops_per_step(const Job& job) const override;
  ModelSize model_size(const Job& job) const override;
  SavedState saved_state(const Job& job) const override;
  std::vector<Finding> review_layout(const JobFacts& facts) const override;
  Job fabric_proxy(const Job& job) const override;
  double fewest_gpus(const Scenario& scenario, Seconds deadline) const override;
  std::optional<StepFloor> step_floor(const Scenario& scenario, TimedShapes& shapes,
                                      Closeness closeness) const override;

 protected:
  double share_of_peak(const Job& job, const Gpu& gpu, Seconds step) const override;
};

}  // namespace rackcast
