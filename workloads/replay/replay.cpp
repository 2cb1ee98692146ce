#include "workloads/replay/replay.h"

#include <fmt/format.h>

#include "models/replay/playback.h"
#include "workloads/step_view.h"

namespace rackcast {
namespace {

// Estimated: a trace does not say what its kernels drew.
constexpr double kShareOfLimitDrawn = 0.85;

struct ReplaySettings {
  std::vector<std::string> trace;
  double compute_speed = 1;
  std::shared_ptr<const RecordedRanks> recorded;
};

class ReplayView : public StepView {
  std::string layout(const Field& /*layout*/) const override { return "as it was recorded"; }
  std::string job_name(const Field& /*run*/) const override { return "A recorded trace"; }
  Record columns(const Field& run, Listing listing) const override {
    Record record = StepView::columns(run, listing);
    std::erase_if(record,
                  [](const auto& cell) { return cell.first == "MFU" || cell.first == "Memory"; });
    return record;
  }
  std::string utilization(const Field& /*run*/) const override { return ""; }
};

class TraceReplay : public WorkloadModel {
  const WorkloadInfo& info() const override {
    static const WorkloadInfo kInfo{
        .name = "replay", .activity = "a recorded trace", .unit = "step", .own_keys = {"replay."}};
    return kInfo;
  }

  // clang-format off
  void declare_keys(declare::Settings& all) const override {
    const declare::Keys<ReplaySettings> key(all, "replay.", own_settings<ReplaySettings>);
    key("trace", &ReplaySettings::trace, codec::Texts{}, "Chakra files, one for each rank: a list, a folder, or `\"step\"` for `step.0.et` and so on. One file stands for every rank", kRequired);
    key("compute_speed", &ReplaySettings::compute_speed, codec::Number{0.001, 1000}, "Of this GPU's kernels, over those that were recorded");
  }
  // clang-format on

  void require_keys(UnresolvedConfig& config) const override {
    require(config, {"replay.trace"}, R"(add trace = "step.0.et" under [replay])");
  }

  void resolve(UnresolvedConfig& config) const override {
    WorkloadModel::resolve(config);
    const Entry* named = config.all.find("replay.trace");
    if (named == nullptr || config.is_unknown("replay.trace")) return;
    auto& settings = own_settings<ReplaySettings>(config.scenario);
    if (settings.trace.empty())
      return config.fail("replay.trace", "it names no file", R"(write trace = "step.0.et")");
    for (std::string& name : settings.trace)
      name = std::filesystem::absolute(path_in({{name.empty() ? "." : name}, named->place, {}}))
                 .lexically_normal();
    try {
      settings.recorded =
          std::make_shared<const RecordedRanks>(read_ranks(settings.trace, named->place));
    } catch (const InputError& error) {
      return config.fail(error);
    }
    for (const std::string& doubt : settings.recorded->doubts)
      warn(config.scenario, "cut_short", "replay.trace", doubt);
    const auto ranks = static_cast<int>(settings.recorded->ranks.size());
    int& gpus = config.scenario.job.training.gpus;
    if (ranks == 1) return;
    if (config.user.has("training.gpus") && gpus != ranks) {
      config.fail("training.gpus", fmt::format("the trace has {} ranks", ranks),
                  "leave training.gpus out; or give one rank's file, to stand for any count");
    }
    gpus = ranks;
  }

  JobProfile simulate(const Job& job, const Cluster& cluster,
                      const SimOptions& /*options*/) const override {
    const auto settings = own_settings<ReplaySettings>(job);
    JobProfile profile{.memory = {.capacity = usable_memory(cluster.gpu)}};
    try {
      const chakra::Replayed played = chakra::replay(settings.recorded->ranks, job.training.gpus,
                                                     cluster, settings.compute_speed);
      const Gpu& gpu = cluster.gpu;
      const Watts above_idle = std::max(gpu.limit() * kShareOfLimitDrawn - gpu.idle_power, Watts{});
      Step& step = profile.step.emplace(
          steady_step(played.length, gpu.idle_power + above_idle * (played.compute / played.length),
                      job, cluster));
      step.breakdown = {};
      step.breakdown[Activity::kCompute] = played.compute;
      step.breakdown[Activity::kExchange] = played.exposed_comm;
      step.breakdown[Activity::kHost] =
          std::max(played.length - played.compute - played.exposed_comm, Seconds{});
      profile.throughput.samples_per_s = 1 / played.length.value;
    } catch (const Infeasible& reason) {
      profile.issues.push_back(obstacle("step_cannot_finish", "replay.trace", reason.what()));
    }
    return profile;
  }

  // The trace does not say what bounds its kernels, so twice the FLOP/s is taken to halve them all.
  std::function<double(const Scenario&)> speedup_from(const JobFacts& facts) const override {
    return [speedup = WorkloadModel::speedup_from(facts),
            rate = facts.scenario.cluster.gpu.fp32_flops](Scenario changed) {
      if (changed.cluster.gpu.fp32_flops > rate)
        own_settings<ReplaySettings>(changed).compute_speed *= 2;
      return speedup(changed);
    };
  }

  std::vector<std::string> unvalidated(const Scenario& /*scenario*/,
                                       const Coverage& /*coverage*/) const override {
    return {
        "a trace's kernels take their recorded time on any GPU and at any power limit, and its "
        "traffic meets no fault of a link; the band is a guess"};
  }

  const WorkloadView& view() const override {
    static const ReplayView kView;
    return kView;
  }
};

}  // namespace

const WorkloadModel& trace_replay() {
  static const TraceReplay kWorkload;
  return kWorkload;
}

}  // namespace rackcast
