// The defaults of WorkloadModel.
#include "workloads/workload.h"

#include <fmt/format.h>

#include "workloads/measured_power.h"
#include "workloads/sizing.h"
#include "workloads/step_view.h"

namespace rackcast {

namespace {

// Caps the residual of a run that fit although it is predicted to be OOM. No constant explains a
// larger gap, so it must not pull on the fit any harder.
constexpr double kLargestVerdictGap = 0.12;

std::string run_key(const WorkloadInfo& info, const Scenario& scenario, Part part) {
  return fmt::format("{}.{}", info.name, scenario.owners[part]);
}

}  // namespace

bool WorkloadModel::is_described_by(const UnresolvedConfig& config) const {
  const auto& keys = info().own_keys;
  return std::any_of(keys.begin(), keys.end(), [&](std::string_view key) {
    return key.ends_with('.') && config.user.has_table(key.substr(0, key.size() - 1));
  });
}

bool WorkloadModel::applies(std::string_view key, const Job& /*job*/) const {
  return among(key, {"software.preset", "software.date", "software.calibration", "training.gpus",
                     "training.tokens", "training.samples", "training.copies"}) ||
         !among(key, {"model.", "training.", "parallel.", "software.", "search."});
}

std::string WorkloadModel::why_unused(std::string_view /*key*/, const Job& /*job*/) const {
  return fmt::format("on {}", info().activity);
}

void WorkloadModel::resolve(UnresolvedConfig& config) const {
  Job& job = config.scenario.job;
  const Training given = job.training;
  job.training = {
      .gpus = given.gpus, .tokens = given.tokens, .samples = given.samples, .copies = given.copies};
  job.parallel = {.zero = 0};
  config.scenario.free = {};
  resolve_size(config);
  resolve_length(config);
}

std::vector<Problem> WorkloadModel::cluster_rules(const Job& job, const Cluster& cluster) const {
  return size_problems(job, cluster);
}

Choices WorkloadModel::choose_layouts(const Scenario& scenario,
                                      const SearchOptions& /*options*/) const {
  return {{scenario}, 1};
}

Memory WorkloadModel::memory(const Job& job, const Cluster& cluster) const {
  return simulate(job, cluster, {}).memory;
}

Seconds WorkloadModel::work_time(const Job& job, const Cluster& cluster, Engine engine) const {
  return step_in(simulate(job, cluster, {engine})).time;
}

std::function<double(const Scenario&)> WorkloadModel::speedup_from(const JobFacts& facts) const {
  return [this, time = step_in(facts.profile).time,
          engine = facts.profile.engine](const Scenario& changed) {
    return time / work_time(changed.job, changed.cluster, engine);
  };
}

std::optional<Problem> WorkloadModel::plan_problem(const Job& job) const {
  if (job.training.tokens > 0) return {};
  return Problem{{"training."},
                 "a plan needs the length of the run",
                 R"(add tokens = "15T", or samples, under [training])"};
}

double WorkloadModel::fewest_gpus(const Scenario& scenario, Seconds /*deadline*/) const {
  return saved_state(scenario.job).size / scenario.cluster.gpu.memory;
}

BandKind WorkloadModel::band_kind(const Scenario& /*scenario*/,
                                  const Coverage& /*coverage*/) const {
  return BandKind::kUnmeasuredExperts;  // the widest
}

std::vector<std::string> WorkloadModel::unvalidated(const Scenario& scenario,
                                                    const Coverage& coverage) const {
  std::vector<std::string> ways;
  if (!coverage.runs.contains(run_key(info(), scenario, Part::kArchitecture))) {
    ways.push_back(fmt::format("no measured {} run used the architecture of the {}", info().name,
                               scenario.cluster.gpu.name));
  }
  if (!coverage.runs.contains(run_key(info(), scenario, Part::kStack))) {
    ways.push_back(fmt::format("no measured {} run used the stack \"{}\"", info().name,
                               scenario.job.software.preset));
  }
  return ways;
}

// One kind's runs say nothing of another's, so each is counted under its own name.
RunTally WorkloadModel::tally(const Scenario& scenario) const {
  return {
      {run_key(info(), scenario, Part::kArchitecture), run_key(info(), scenario, Part::kStack)}};
}

Prediction WorkloadModel::predict(const Scenario& scenario, MemoryKind memory_kind) const {
  const JobProfile profile = simulate(scenario.job, scenario.cluster, {Engine::kFolded});
  const Memory& needed = profile.memory;
  const Step& step = step_in(profile);
  const Seconds time = step.time;
  Prediction prediction{.time = time,
                        .low = time * scenario.band.low,
                        .high = time * scenario.band.high,
                        .memory = needed.peak(memory_kind),
                        .fits = needed.fits(),
                        .layout = scenario.job.parallel,
                        .band = scenario.band};
  predict_power(scenario, step, prediction);
  return prediction;
}

bool WorkloadModel::observe(const MeasuredRun& run, const Scenario& scenario, RunWeight weight,
                            Observations& out) const {
  if (run.peak_memory) {
    const auto residual = [this, peak = *run.peak_memory,
                           kind = run.memory_kind](const Scenario& s) {
      return std::log(memory(s.job, s.cluster).peak(kind) / peak);
    };
    out[Evidence::kMemory].push_back({scenario, residual, weight.measurement});
  } else if (run.out_of_memory) {
    const auto miss = [this, failed = *run.out_of_memory](const Scenario& s) {
      const Memory needed = memory(s.job, s.cluster);
      const double gap = needed.fits() == failed ? std::log(needed.peak() / needed.capacity) : 0;
      return std::min(gap, kLargestVerdictGap);
    };
    out[Evidence::kMemory].push_back({scenario, miss, weight.verdict});
  }
  if (!run.step_time) return false;
  const auto residual = [this, time = *run.step_time](const Scenario& s) {
    return std::log(work_time(s.job, s.cluster, Engine::kFolded) / time);
  };
  out[step_evidence(scenario.job)].push_back({scenario, residual, weight.measurement});
  return true;
}

const WorkloadView& WorkloadModel::view() const {
  static const StepView kView;
  return kView;
}

}  // namespace rackcast
