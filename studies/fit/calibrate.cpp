#include "studies/fit/calibrate.h"

#include <algorithm>
#include <set>

#include "models/hardware/power.h"
#include "models/hardware/power_constants.h"
#include "scenario/calibration_file.h"
#include "sim/parallel_for.h"
#include "studies/collective/collective.h"
#include "studies/fit/collective_observations.h"
#include "studies/fit/row_weights.h"
#include "studies/fit/teams.h"
#include "studies/run/run.h"
#include "text/setting.h"
#include "workloads/measured_power.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// Training's step times share more than other rows do: a cluster, and every version. A user's own
// calibration is meant to learn those.
constexpr double kStepsWorth = 2;

// The weight of "it fit in memory" in a family with no OOM runs. It says little there, since such
// tables leave out the tricks that made their runs fit.
constexpr double kOneSidedVerdictWeight = 0.3;

template <class Row>
void fit_table(Calibration& calibration, Evidence evidence, const std::vector<Row>& rows, int jobs,
               bool adjust = false) {
  const auto weights = row_weights(rows, &Row::table);
  std::vector<Observation> observations;
  observations.reserve(rows.size());
  for (const Row& row : rows) {
    observations.push_back(
        {row.scenario, [&row](const Scenario& s) { return std::log(row.predicted(s) / row.time); },
         weights.at(row.table)});
  }
  fit_constants(calibration, evidence, std::move(observations),
                {.jobs = jobs, .iterations = 15, .adjust = adjust});
}

}  // namespace

// A benchmark starts at the full clock, and falls to the one that the power limit allows.
Seconds MeasuredKernel::predicted(const Scenario& with) const {
  const Gpu& gpu = with.cluster.gpu;
  Architecture architecture = with.cluster.architecture;
  architecture.matmul_power = architecture.named[kBenchmarkPower];
  std::vector kernels{kernel_cost(kernel, gpu, architecture)};
  if (beside > Bytes{}) {
    kernels.insert(kernels.end(), kernels_beside,
                   kernel_cost(Elementwise{beside / kernels_beside}, gpu, architecture));
  }
  const auto time_at = [&](double clock) {
    Seconds sum;
    for (const KernelCost& cost : kernels) sum += cost.time(clock);
    return sum;
  };
  const double settled =
      -std::expm1(-repeats * time_at(1).value / architecture.named[kPowerResponse]);
  return time_at(std::lerp(1.0, sustained_clock({kernels}, gpu, architecture), settled));
}

Seconds MeasuredCollective::predicted(const Scenario& with) const {
  return time_messages(with.cluster, with.job.training.gpus, {&message, 1})[0].time;
}

Calibration fit_hardware(Calibration estimates, const Measurements& measurements, int jobs) {
  fit_table(estimates, Evidence::kStreams, measurements.streams, jobs);
  fit_table(estimates, Evidence::kMatmuls, measurements.matmuls, jobs);
  fit_table(estimates, Evidence::kAttention, measurements.attention, jobs);
  fit_constants(estimates, Evidence::kCollectives,
                collective_observations(estimates, measurements.collectives),
                {.jobs = jobs, .iterations = 15});
  return estimates;
}

Calibration fit_runs(Calibration calibration, const std::vector<MeasuredRun>& runs,
                     const FitOptions& options) {
  const auto weights = row_weights(runs, &MeasuredRun::source);
  const auto step_weights =
      row_weights(runs, &MeasuredRun::source, options.adjust ? kRowsWorth : kStepsWorth);
  std::set<std::string> with_failures;
  for (const MeasuredRun& run : runs) {
    if (run.out_of_memory == true) with_failures.insert(run.family);
  }
  std::vector<std::optional<Scenario>> placed(runs.size());
  parallel_for(runs.size(), options.jobs, [&](std::size_t i) {
    std::optional<Scenario> scenario = runs[i].scenario;
    if (!scenario || !runs[i].scored) return;
    calibration.apply(*scenario);
    try {
      placed[i] = with_layout(*scenario);
    } catch (const Infeasible&) {
      // Validation lists it, with its reason.
    }
  });
  Observations observations;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::optional<Scenario>& scenario = placed[i];
    if (!scenario) continue;
    const MeasuredRun& run = runs[i];
    const std::string team = team_of(run);
    const double weight = weights.at(run.source());
    const double verdict =
        weight * (with_failures.contains(run.family) ? 1 : kOneSidedVerdictWeight);
    Observations own;
    const bool timed = workload_for(scenario->job).observe(run, *scenario, {weight, verdict}, own);
    observe_power(run, *scenario, weight, own);
    for (Observation& step : own[Evidence::kStepTimes]) step.weight = step_weights.at(run.source());
    for (const Evidence evidence : all_of_enum<Evidence>()) {
      for (Observation& observation : own[evidence])
        observations[evidence].emplace_back(std::move(observation)).team = team;
    }
    if (!timed) continue;
    calibration.count_run(*scenario);
    if (options.without == nullptr) continue;
    for (auto& [left_out, blind] : *options.without) {
      if (left_out != team) blind.count_run(*scenario);
    }
  }
  for (const Evidence evidence : all_of_enum<Evidence>()) {
    if (evidence >= Evidence::kMemory)
      fit_constants(calibration, evidence, std::move(observations[evidence]), options);
  }
  return calibration;
}

Validation validate_with(const Calibration& calibration, std::vector<MeasuredRun> runs, int jobs) {
  for (MeasuredRun& run : runs) {
    if (run.scenario) calibration.apply(*run.scenario);
  }
  return validate(std::move(runs), jobs);
}

UserCalibration calibrate(const Calibration& shipped, const std::vector<MeasuredRun>& runs,
                          int jobs) {
  return calibrate(shipped, runs, {}, jobs);
}

UserCalibration calibrate(const Calibration& shipped, const std::vector<MeasuredRun>& runs,
                          const std::vector<MeasuredCollective>& collectives, int jobs,
                          const decltype(Work::progress)& progress) {
  Calibration own = shipped;
  fit_table(own, Evidence::kCollectives, collectives, jobs, true);
  own = fit_runs(std::move(own), runs, {.jobs = jobs, .adjust = true, .progress = progress});
  own.runs = shipped.runs;  // a few runs do not narrow the band
  UserCalibration result{validate_with(shipped, runs, jobs), validate_with(own, runs, jobs), {}};
  for (const auto& [key, value] : own.fitted) {
    const std::string_view owner = std::string_view(key).substr(0, key.rfind('.'));
    for (const Constant& constant : constants()) {
      if (constant_key(owner, constant) != key) continue;
      const double before = shipped.value(owner, constant);
      if (std::abs(value / before - 1) > 1e-6)
        result.moves.push_back({key, &constant, before, value});
      break;
    }
  }
  const auto size = [](const Move& move) { return std::abs(std::log(move.after / move.before)); };
  std::stable_sort(result.moves.begin(), result.moves.end(),
                   [&](const Move& a, const Move& b) { return size(a) > size(b); });
  return result;
}

std::string user_calibration_toml(const Calibration& base, const UserCalibration& result) {
  std::map<std::string, double> moved;
  for (const Move& move : result.moves) moved[move.key] = move.after;
  return own_calibration_toml(base, moved);
}

}  // namespace rackcast
