#include "studies/fit/refit.h"

#include <algorithm>
#include <set>

#include "studies/fit/bands.h"
#include "studies/fit/left_out_links.h"
#include "studies/fit/other_fits.h"
#include "studies/fit/power_fit.h"
#include "studies/fit/scorecard.h"
#include "studies/fit/teams.h"

namespace rackcast {
namespace {

constexpr std::size_t kCalibrationRuns = 5;
// With fewer pairs of runs than this, their errors are taken to be independent.
constexpr std::size_t kFewestPairs = 20;

// Calibrates on five timed runs, spread evenly through the source's table. Returns the median error
// on the rest, before and after.
std::optional<std::pair<double, double>> calibrate_on_five(const Calibration& calibration,
                                                           std::vector<MeasuredRun> runs,
                                                           int jobs) {
  std::erase_if(runs, [](const MeasuredRun& run) { return !run.step_time || !run.scored; });
  if (runs.size() < 2 * kCalibrationRuns) return std::nullopt;
  std::vector<MeasuredRun> five;
  std::vector<MeasuredRun> others;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const bool chosen = i == (2 * five.size() + 1) * runs.size() / (2 * kCalibrationRuns);
    (chosen ? five : others).push_back(runs[i]);
  }
  const Calibration own = fit_runs(calibration, five, {.jobs = jobs, .adjust = true});
  return std::pair{validate_with(calibration, others, jobs).time_errors().median,
                   validate_with(own, others, jobs).time_errors().median};
}

// From pairs of left-out runs of one model, sequence and stack from one source: each run with the
// next such run. Two errors of size e that have a correlation r differ by e x sqrt(2 - 2r).
double error_correlation(const Validation& left_out, bool same_architecture) {
  const auto job_of = [&](std::size_t i) {
    const Scenario& scenario = left_out.runs[i].scenario.value();
    return std::tuple(left_out.runs[i].source(), parameters(scenario.job.model),
                      scenario.job.training.seq_len, scenario.owners[Part::kStack]);
  };
  const auto architecture = [&](std::size_t i) {
    return left_out.runs[i].scenario.value().owners[Part::kArchitecture];
  };
  std::vector<double> sizes;
  std::vector<double> differences;
  for (std::size_t i = 0; i < left_out.runs.size(); ++i) {
    const auto own = left_out.time_error(i);
    for (std::size_t step = 1; own && step < left_out.runs.size(); ++step) {
      const std::size_t j = (i + step) % left_out.runs.size();
      const auto other = left_out.time_error(j);
      if (!other || job_of(i) != job_of(j) ||
          (architecture(i) == architecture(j)) != same_architecture)
        continue;
      sizes.push_back(std::abs(std::log1p(*own)));
      differences.push_back(std::abs(std::log1p(*own) - std::log1p(*other)));
      break;
    }
  }
  if (sizes.size() < kFewestPairs) return 0;
  return std::max(1 - std::pow(quantile(differences, 0.8) / quantile(sizes, 0.8), 2) / 2, 0.0);
}

LeftOut judge_left_out(const Blind& blind, const std::vector<MeasuredRun>& runs, int jobs) {
  LeftOut left_out{validate_blind(blind, runs, jobs)};
  std::map<std::string, std::vector<MeasuredRun>> sources;
  for (const MeasuredRun& run : runs) {
    sources[run.source()].push_back(run);
    left_out.band_kinds.push_back(run.scenario ? blind.at(team_of(run)).band_kind(*run.scenario)
                                               : BandKind{});
  }
  for (const auto& [source, own] : sources)
    left_out.sources.push_back(
        {source, calibrate_on_five(blind.at(team_of(own.front())), own, jobs)});
  return left_out;
}

}  // namespace

Refit refit(Calibration estimates, const Measurements& measurements, const RefitOptions& options) {
  if (options.progress) options.progress("fitting", 0);
  estimates.fitted.clear();
  estimates.runs.clear();
  estimates.most_gpus = estimates.longest_sequence = 0;
  const Calibration hardware = fit_hardware(estimates, measurements, options.jobs);

  Refit result;
  Calibration& all = result.calibration;
  const auto report = [&](const char* doing, double share) {
    if (options.progress) options.progress(doing, share);
  };
  report("fitting training", 0.1);
  Blind blind = blind_to_each_team(hardware, measurements.runs, options);
  all = fit_runs(hardware, measurements.runs, {.jobs = options.jobs, .without = &blind});
  if (options.leave_out) {
    report("judging the teams that were left out", 0.4);
    Validation& unseen =
        result.left_out.emplace(judge_left_out(blind, measurements.runs, options.jobs)).validation;
    fit_bands(unseen, all);
    all.precedents = std::make_shared<const std::vector<Precedent>>(precedents_of(unseen));
    all.left_out = scorecard_of(unseen).figures();
    const std::vector<double>& links = result.left_out->collective_errors =
        left_out_collective_errors(estimates, measurements.collectives, options.jobs);
    const FabricErrors across = fabric_errors_by_source(measurements.collectives, links);
    all.left_out.insert({{"collectives.large", across.large}, {"collectives.small", across.small}});
    all.shared_error = {error_correlation(unseen, true), error_correlation(unseen, false)};
  }
  report("fitting vision, serving and RL", 0.5);
  result.vision = fit_other(measurements.vision, options, all);
  result.serving = fit_other(measurements.serving, options, all);
  result.rl = fit_other(measurements.rl, options, all);
  if (options.leave_out) {
    for (const auto& [name, score] : other_scores(result.serving.left_out, result.rl.left_out)) {
      all.left_out[name + ".median"] = score.median;
      if (score.within_band > 0) all.left_out[name + ".within_band"] = score.within_band;
    }
  }
  report("fitting power", 0.9);
  result.power = fit_power(measurements, options, all);
  result.fitted = validate_with(result.calibration, measurements.runs, options.jobs);
  return result;
}

}  // namespace rackcast
