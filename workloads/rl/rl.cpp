#include "workloads/rl/rl.h"

#include <fmt/format.h>

#include "workloads/sizing.h"
#include "workloads/training/training.h"

namespace rackcast {
namespace {

class RlTraining : public WorkloadModel {
  const WorkloadInfo& info() const override {
    static const WorkloadInfo kInfo{
        .name = "rl",
        .activity = "RL",
        .unit = "token",
        .usual_stack = "nemo-rl",
        .own_keys = {"rl.", "software.max_sequences", "software.hybrid_engine"},
        .replaces = "training."};
    return kInfo;
  }

  void declare_keys(declare::Settings& all) const override { declare_rl_keys(all); }

  // The trainer takes the keys of a training job, but for its batch and its length.
  bool applies(std::string_view key, const Job& job) const override {
    if (!overridden(key, job).empty()) return false;
    if (key.starts_with("training.")) {
      return among(
          key, {"training.gpus", "training.precision", "training.grad_precision",
                "training.optimizer_precision", "training.fp8_scaling", "training.moe_routing"});
    }
    return !among(key, {"parallel.dp", "software.tuning", "software.speedups"}) &&
           language_training().applies(key, job);
  }

  std::string why_unused(std::string_view key, const Job& job) const override {
    const std::string_view why = overridden(key, job);
    return why.empty() ? WorkloadModel::why_unused(key, job) : std::string(why);
  }

  static std::string_view overridden(std::string_view key, const Job& job) {
    const RlMode mode = own_settings<RlSettings>(job).mode;
    if (key == "rl.rollout_gpus" && mode == RlMode::kColocated)
      return "when colocated, where the rollouts take all the GPUs";
    if (key == "software.hybrid_engine" && mode != RlMode::kColocated)
      return "unless rl.mode is colocated";
    return key == "rl.staleness" && mode != RlMode::kAsynchronous ? "unless rl.mode is asynchronous"
                                                                  : "";
  }

  void find_idle_keys(const Scenario& scenario, IdleKeys& idle) const override {
    Scenario trained = scenario;
    trained.job = trainer_job(scenario.job);
    language_training().find_idle_keys(trained, idle);
  }

  bool computes_in(const Job& job, Precision precision) const override {
    return language_training().computes_in(job, precision) ||
           (precision == Precision::kFp8 && job.model.indexer.top_k > 0);
  }

  void require_keys(UnresolvedConfig& config) const override {
    require_language_model(config);
    require(config, {"rl.prompts", "rl.prompt_len", "rl.output_len"},
            "add prompts = 512, prompt_len = 512 and output_len = 4096 under [rl]");
  }

  void resolve(UnresolvedConfig& config) const override { resolve_rl(config); }

  std::vector<Problem> cluster_rules(const Job& job, const Cluster& cluster) const override {
    return language_training().cluster_rules(job, cluster);
  }

  std::vector<Problem> layout_rules(const Job& job) const override { return rl_problems(job); }

  Job laid_out(const Job& job) const override { return trainer_job(job); }

  std::string other_pool(const Job& job) const override {
    const int tp = std::max(own_settings<RlSettings>(job).rollout_tp, 1);
    return fmt::format("{} of {}",
                       figure::counted(std::floor(1.0 * rollout_gpus(job) / tp), "rollout worker"),
                       figure::counted(tp, "GPU"));
  }

  Choices choose_layouts(const Scenario& scenario, const SearchOptions& options) const override {
    return choose_splits(scenario, options);
  }

  JobProfile simulate(const Job& job, const Cluster& cluster,
                      const SimOptions& /*options*/) const override {
    return simulate_rl(job, cluster);
  }

  Memory memory(const Job& job, const Cluster& cluster) const override {
    return rl_memory(job, cluster);
  }

  ModelSize model_size(const Job& job) const override {
    return language_training().model_size(trainer_job(job));
  }

  SavedState saved_state(const Job& job) const override {
    return language_training().saved_state(trainer_job(job));
  }

  std::optional<Problem> plan_problem(const Job& job) const override {
    if (job.training.tokens > 0) return {};
    return Problem{{"rl."}, "a plan needs the length of the run", "add steps = 1000 under [rl]"};
  }

  BandKind band_kind(const Scenario& /*scenario*/, const Coverage& /*coverage*/) const override {
    return BandKind::kRl;
  }

  const RunTable* run_table() const override { return &rl_run_table(); }

  Evidence step_evidence(const Job& /*job*/) const override { return Evidence::kRl; }

  void declare_metrics(const Metrics<JobFacts>& run) const override { declare_rl_metrics(run); }

  const WorkloadView& view() const override { return rl_view(); }
};

}  // namespace

const WorkloadModel& rl_training() {
  static const RlTraining kWorkload;
  return kWorkload;
}

}  // namespace rackcast
