#include "studies/diagnose/diagnose.h"

#include <fmt/format.h>

#include <utility>

#include "scenario/settings.h"
#include "sim/parallel_for.h"
#include "studies/diagnose/weighing.h"
#include "studies/run/metrics.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr double kLeastListed = 0.01;
// A layout is named if the best is this much faster, which is beyond the error between two.
constexpr double kPoorLayoutGain = 1.25;
// The likeliest cause stands alone if it has this share of all the faults' probability.
constexpr double kClearShare = 0.8;

// One for each kind: its likeliest fault, with the probability of them all.
void add_faults(const Suspects& suspects, const Weights& weights, Diagnosis& diagnosis) {
  EnumArray<CauseKind, double> of_kind;
  for (const Weighed& weighed : weights.suspects)
    of_kind[weighed.suspect->kind] += weighed.probability;
  const Seconds healthy = diagnosis.expected.step.value_or(Step{}).time;
  for (const auto& [suspect, probability, severity] : weights.suspects) {
    const double all = std::exchange(of_kind[suspect->kind], 0);
    if (all < kLeastListed) continue;
    const std::optional<Signature> step = suspects.simulate(suspect->what, severity, true);
    if (!step) continue;
    Cause& cause = diagnosis.causes.emplace_back(describe_cause(*suspect, severity, diagnosis));
    cause.probability = all;
    cause.set = suspects.keys(suspect->what, severity);
    cause.step = Seconds{step->time};
    cause.speedup = cause.step / healthy;
    cause.evidence = evidence_for(cause, *suspect, diagnosis);
  }
  std::stable_sort(diagnosis.causes.begin(), diagnosis.causes.end(),
                   [](const Cause& a, const Cause& b) { return a.probability > b.probability; });
  if (diagnosis.causes.size() > 1 &&
      diagnosis.causes[0].probability < kClearShare * (1 - weights.healthy))
    diagnosis.next_test = test_between(diagnosis);
}

void add_layout(const ScenarioSpec& spec, Diagnosis& diagnosis, const Work& work) {
  const Scenario& own = diagnosis.expected.scenario;
  if (!own.job.has_network() || any(own.chosen)) return;
  try {
    const Scenario best =
        with_layout(spec.without({"parallel", "fault"})
                        .with("training.gpus", {{std::int64_t{own.job.training.gpus}}})
                        .resolve(),
                    work);
    const WorkloadModel& workload = workload_for(own.job);
    const Seconds time = workload.work_time(best.job, best.cluster, Engine::kFolded);
    const double gain = workload.work_time(own.job, best.cluster, Engine::kFolded) / time;
    if (gain < kPoorLayoutGain || !workload.memory(best.job, best.cluster).fits()) return;
    diagnosis.causes.push_back(
        {.kind = CauseKind::kPoorLayout,
         .what = "a layout that is slower than it need be",
         .evidence = fmt::format("with nothing else changed, {} is simulated at {} a step",
                                 layout_text(best.job), figure::of(time)),
         .set = changes(own, {best.job, time}),
         .step = time,
         .speedup = gain,
         .remedy = "use that layout; `rackcast search` lists others",
         .test = "run ten steps with it"});
  } catch (const InputError&) {
    return;  // its other keys hold for its own layout alone
  } catch (const Infeasible&) {
    return;
  }
}

}  // namespace

importers::Recordings read_recordings(const std::vector<std::string>& names, const Work& work) {
  std::vector<std::string> files;
  for (const std::string& name : names) {
    std::set<std::string> inside;
    std::error_code no_folder;
    for (const auto& entry : std::filesystem::directory_iterator(name, no_folder)) {
      if (entry.is_regular_file(no_folder) && !entry.path().filename().string().starts_with('.'))
        inside.insert(entry.path());
    }
    if (inside.empty()) inside.insert(name);
    files.insert(files.end(), inside.begin(), inside.end());
  }
  std::vector<importers::Recordings> each(files.size());
  share_out(files.size(), work, "reading", [&](std::size_t i, const Work& /*own*/) {
    if (each[i].add(files[i])) return;
    throw InputError(
        fmt::format("{} has no step and no reading of power", files[i]),
        "give a log of Megatron, NeMo, torchtitan, Hugging Face's trainer or MLPerf; a "
        "trace of PyTorch's profiler; or power from nvidia-smi --query-gpu with its heading (not "
        "noheader), DCGM, MLPerf, "
        "or a table headed time_s and power_w");
  });
  importers::Recordings all;
  const auto append = [](auto& to, auto& from) {
    std::move(from.begin(), from.end(), std::back_inserter(to));
  };
  for (importers::Recordings& one : each) {
    append(all.logs, one.logs);
    append(all.ranks, one.ranks);
    append(all.power, one.power);
    append(all.issues, one.issues);
  }
  return all;
}

Diagnosis diagnose(const ScenarioSpec& spec, importers::Recordings files, const Work& work,
                   bool layouts) {
  const Scenario scenario = spec.resolve();
  if (const WorkloadInfo& info = workload_for(scenario.job).info(); !info.uses_engines) {
    throw InputError(
        fmt::format("a diagnosis is of a step of training, and not of {}", info.activity),
        "to set a serving benchmark against its prediction, use `rackcast calibrate`");
  }
  Diagnosis diagnosis{.expected =
                          run(scenario, {.bottlenecks = false, .advice = layouts, .work = work})};
  const Result& expected = diagnosis.expected;
  if (!expected.step) throw Infeasible(expected.obstacles.back());
  const Measured& measured = diagnosis.measured = measure(std::move(files), expected.scenario);
  diagnosis.issues = measured.files.issues;
  // It ran, so what the simulator holds against it is only a doubt.
  for (Issue issue : expected.issues) {
    issue.severity = Severity::kWarning;
    diagnosis.issues.push_back(std::move(issue));
  }
  if (any(expected.scenario.chosen)) {
    diagnosis.issues.push_back(warning("log_differs", "parallel",
                                       "the scenario has no layout, so the run is held against the "
                                       "best; give its own in [parallel]"));
  }
  if (measured.mismatches.empty() && (measured.step || measured.whole_steps) &&
      !is_too_fast(measured, expected)) {
    const Suspects suspects(
        spec, expected, measured.power ? measured.power->limit : std::nullopt,
        std::clamp(slowest_rank(measured).value_or(0), 0, expected.scenario.job.training.gpus - 1),
        work);
    const Weights weights = weigh(measured, expected, suspects.all());
    diagnosis.healthy_probability = weights.healthy;
    diagnosis.health = weights.healthy > 0.5 ? Health::kHealthy : Health::kSlow;
    if (diagnosis.health == Health::kSlow) add_faults(suspects, weights, diagnosis);
    if (layouts) add_layout(spec, diagnosis, work);
  }
  diagnosis.verdict = diagnosis_verdict(diagnosis);
  return diagnosis;
}

}  // namespace rackcast
