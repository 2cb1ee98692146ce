#include "workloads/phases/phases.h"

#include <fmt/format.h>

#include "models/hardware/kernel_time.h"
#include "text/words.h"
#include "workloads/step_view.h"
#include "workloads/stepped.h"

namespace rackcast {

namespace {

class PhasesView : public StepView {
  Wording wording() const override { return {.weights = "data"}; }

  std::string layout(const Field& /*layout*/) const override {
    return "each phase on all the GPUs";
  }

  std::string job_name(const Field& run) const override {
    return figure::counted(static_cast<double>(run["scenario.phase"].items().size()), "phase");
  }

  std::string utilization(const Field& run) const override {
    const FlopRate rate{run["model.flops_per_step"].number() / run["step.time_s"].number()};
    return fmt::format("{} TFLOP/s, or of the peak {}", figure::plain(rate / kTflops),
                       words::percent(run["step.mfu"]));
  }
};

void check_phases(UnresolvedConfig& config) {
  const std::vector<WorkPhase>& phases = config.scenario.job.phases;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const std::string table = fmt::format("phase.{}.", i);
    if (!config.user.has(table + "bytes") && phases[i].collective != WorkPhase{}.collective)
      config.fail(table + "collective", "a collective needs its size", R"(add bytes = "1 MiB")");
  }
  const bool works = std::any_of(phases.begin(), phases.end(), [](const WorkPhase& phase) {
    return phase.flops > 0 || phase.memory_traffic + phase.host_copy > Bytes{};
  });
  if (!works && config.errors.empty())
    config.fail("phase.0.flops", "no phase has any work of its own",
                R"(give one flops = "2T", or memory_traffic = "10 GB")");
}

class UserPhases : public SteppedWorkload {
  const WorkloadInfo& info() const override {
    static const WorkloadInfo kInfo{.name = "phases",
                                    .activity = "[[phase]] tables",
                                    .unit = "step",
                                    .own_keys = {"phase."},
                                    .uses_engines = true};
    return kInfo;
  }

  std::vector<ArraySettings> arrays() const override {
    return {array_of<WorkPhase>(
        "phase", phase_settings(), [](Scenario & s) -> auto& { return s.job.phases; })};
  }

  bool applies(std::string_view key, const Job& job) const override {
    return key == "software.cuda_graphs" || key == "software.host_speed" ||
           WorkloadModel::applies(key, job);
  }

  void find_idle_keys(const Scenario& scenario, IdleKeys& idle) const override {
    const std::vector<WorkPhase>& phases = scenario.job.phases;
    idle.when(
        std::none_of(phases.begin(), phases.end(), [](const WorkPhase& p) { return p.matrix; }),
        "unless a phase has matrix = true", {"gpu.fp64_matrix_flops", "gpu.sm_count"});
  }

  bool computes_in(const Job& job, Precision precision) const override {
    return std::any_of(job.phases.begin(), job.phases.end(), [&](const WorkPhase& phase) {
      return phase.flops > 0 && phase.precision == precision;
    });
  }

  void resolve(UnresolvedConfig& config) const override {
    check_phases(config);
    const Gpu& gpu = config.scenario.cluster.gpu;
    if (runs_on_weak_fp64(config.scenario.job, gpu) && gpu.fp64_flops > FlopRate{}) {
      warn(config.scenario, "weak_fp64", "gpu.fp64_flops",
           fmt::format("the {} has weak FP64: {:.3g} TFLOP/s, against {:.3g} in FP32", gpu.name,
                       gpu.fp64_flops / kTflops, gpu.fp32_flops / kTflops));
    }
    WorkloadModel::resolve(config);
  }

  std::vector<Problem> cluster_rules(const Job& job, const Cluster& cluster) const override {
    std::vector<Problem> problems = WorkloadModel::cluster_rules(job, cluster);
    for (std::size_t i = 0; i < job.phases.size(); ++i) {
      const WorkPhase& phase = job.phases[i];
      if (phase.flops <= 0 || cluster.gpu.peak(phase.precision) > FlopRate{}) continue;
      problems.push_back({{fmt::format("phase.{}.precision", i), "gpu."},
                          fmt::format("the catalog gives the {} no {} rate", cluster.gpu.name,
                                      name_of(phase.precision)),
                          R"(give it under [gpu], such as fp64_flops = "1.4 TFLOP/s")"});
    }
    return problems;
  }

  Flops flops_per_step(const Job& job) const override {
    Flops flops;
    for (const WorkPhase& phase : job.phases) flops += Flops{phase.flops * phase.repeats};
    return flops;
  }

  // Each phase against the peak of its own precision.
  double share_of_peak(const Job& job, const Gpu& gpu, Seconds step) const override {
    Seconds at_peak;
    for (const WorkPhase& phase : job.phases)
      at_peak +=
          kernel_cost(Elementwise{{}, Flops{phase.flops}, phase.precision, phase.matrix}, gpu, {})
              .at_peak *
          phase.repeats;
    return at_peak / step / job.training.gpus;
  }

  SavedState saved_state(const Job& job) const override {
    SavedState state;
    for (const WorkPhase& phase : job.phases) state.size += phase.memory;
    return state;
  }

  std::vector<Finding> review_hardware(const JobFacts& facts) const override {
    const Job& job = facts.scenario.job;
    const Gpu& gpu = facts.scenario.cluster.gpu;
    if (!runs_on_weak_fp64(job, gpu)) return {};
    Cluster stronger = facts.scenario.cluster;
    stronger.gpu.fp64_flops = stronger.gpu.fp64_matrix_flops = gpu.fp32_flops / 2;
    return {{"weak_fp64",
             fmt::format("the {} does FP64 at 1/{:.0f} of its FP32 rate", gpu.name,
                         gpu.fp32_flops / gpu.fp64_flops),
             fmt::format("the step takes {} times as long as at half of that rate",
                         figure::plain(step_in(facts.profile).time / step_time(job, stronger))),
             "use mixed precision if the code allows it, or a GPU such as a100-sxm-80gb, h100-sxm "
             "or mi250x"}};
  }

  std::vector<std::string> unvalidated(const Scenario& /*scenario*/,
                                       const Coverage& /*coverage*/) const override {
    return {"a prediction for phases is as good as their own figures, and its band is a guess"};
  }

  const WorkloadView& view() const override {
    static const PhasesView kView;
    return kView;
  }
};

}  // namespace

bool runs_on_weak_fp64(const Job& job, const Gpu& gpu) {
  return gpu.fp64_flops * 8 < gpu.fp32_flops &&
         std::any_of(job.phases.begin(), job.phases.end(), [](const WorkPhase& phase) {
           return phase.flops > 0 && phase.precision == Precision::kFp64;
         });
}

const std::vector<Setting<WorkPhase>>& phase_settings() {
  static const auto kSettings = declare::gathered<WorkPhase>(declare::phase);
  return kSettings;
}

const WorkloadModel& user_phases() {
  static const UserPhases kWorkload;
  return kWorkload;
}

}  // namespace rackcast
