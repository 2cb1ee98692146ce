#include "studies/fit/other_fits.h"

#include <set>

#include "studies/fit/bands.h"
#include "studies/fit/teams.h"

namespace rackcast {
namespace {

constexpr int kOtherIterations = 12;

// Of measured over predicted times, so that rates count upside down.
std::vector<double> log_ratios(const Validation& validation, std::size_t i) {
  std::vector<double> ratios;
  const MeasuredRun& run = validation.runs[i];
  if (!run.scored || !validation.predictions[i].refusal.empty()) return ratios;
  for (const auto error : {validation.time_error(i), validation.serving_error(i, Latency::kTpot)}) {
    if (error) ratios.push_back(-std::log1p(*error));
  }
  if (const auto error = validation.serving_error(i, Latency::kTokens))
    ratios.push_back(std::log1p(*error));
  if (run.input_tokens_per_s)
    ratios.push_back(
        std::log(validation.predictions[i].input_tokens_per_s / *run.input_tokens_per_s));
  return ratios;
}

// Each source counts once. So few of them cannot show a lean, so the band is even about the
// prediction. Empty if no run is left.
std::optional<Band> band_without(const Validation& left_out, const std::vector<BandKind>& kinds,
                                 BandKind kind, const std::string& team) {
  std::map<std::string, std::vector<double>> sources;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] != kind || team_of(left_out.runs[i]) == team) continue;
    for (const double ratio : log_ratios(left_out, i)) {
      for (const double sign : {-1, 1}) sources[left_out.runs[i].source()].push_back(sign * ratio);
    }
  }
  if (sources.empty()) return std::nullopt;
  return band_of_sources(sources, true);
}

void fit_other_bands(Validation& left_out, Calibration& all) {
  std::vector<BandKind> kinds;
  for (const MeasuredRun& run : left_out.runs)
    kinds.push_back(run.scenario ? all.band_kind(*run.scenario) : BandKind{});
  for (const BandKind kind : std::set(kinds.begin(), kinds.end())) {
    if (const auto band = band_without(left_out, kinds, kind, "")) all.bands[kind] = *band;
  }
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    Prediction& prediction = left_out.predictions[i];
    prediction.band = band_without(left_out, kinds, kinds[i], team_of(left_out.runs[i]))
                          .value_or(all.bands[kinds[i]]);
    prediction.low = prediction.time * prediction.band.low;
    prediction.high = prediction.time * prediction.band.high;
  }
}

}  // namespace

Blind blind_to_each_team(const Calibration& start, const std::vector<MeasuredRun>& runs,
                         const RefitOptions& options) {
  Blind blind;
  for (const MeasuredRun& run : runs) {
    if (options.leave_out) blind.try_emplace(team_of(run), start);
  }
  return blind;
}

Validation validate_blind(const Blind& blind, std::vector<MeasuredRun> runs, int jobs) {
  for (MeasuredRun& run : runs) {
    if (run.scenario) blind.at(team_of(run)).apply(*run.scenario);
  }
  return validate(std::move(runs), jobs);
}

OtherFit fit_other(const std::vector<MeasuredRun>& runs, const RefitOptions& options,
                   Calibration& all) {
  Blind blind = blind_to_each_team(all, runs, options);
  all = fit_runs(all, runs,
                 {.jobs = options.jobs, .iterations = kOtherIterations, .without = &blind});
  OtherFit result;
  if (options.leave_out)
    fit_other_bands(result.left_out = validate_blind(blind, runs, options.jobs), all);
  result.fitted = validate_with(all, runs, options.jobs);
  return result;
}

}  // namespace rackcast
