#include "studies/fit/power_fit.h"

#include <fmt/format.h>

#include "scenario/catalog.h"
#include "scenario/reader.h"
#include "studies/fit/bands.h"
#include "studies/fit/row_weights.h"
#include "studies/fit/scorecard.h"
#include "studies/fit/teams.h"
#include "text/files.h"
#include "workloads/layouts.h"
#include "workloads/measured_power.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr int kPowerIterations = 12;
// A speed relative to the same job's on the same machine scatters half as much as a draw does.
constexpr double kCapSharpness = 2;

// Each source counts once. So few of them cannot show a lean, so the band is even.
Band power_band(const Validation& left_out, Meter meter, const std::string& without) {
  std::map<std::string, std::vector<double>> sources;
  for (std::size_t i = 0; i < left_out.runs.size(); ++i) {
    const MeasuredRun& run = left_out.runs[i];
    const std::optional<double> measured = run.watts[meter];
    const Prediction& prediction = left_out.predictions[i];
    if (!measured || !prediction.refusal.empty() || team_of(run) == without) continue;
    for (const double sign : {-1, 1})
      sources[run.source()].push_back(sign *
                                      std::log(Watts{*measured} / prediction.draw[meter].mid));
  }
  return band_of_sources(sources, true);
}

PowerBands power_bands(const Validation& left_out, const std::string& without) {
  return {power_band(left_out, Meter::kGpu, without), power_band(left_out, Meter::kNode, without)};
}

double cap_error(const MeasuredCap& row, const Calibration& calibration) {
  Scenario scenario = row.scenario;
  calibration.apply(scenario);
  return row.predicted(scenario) - row.relative;
}

// Sets the constants. Returns them as they are fitted without each team.
Blind fit_draws_and_caps(const Measurements& measurements, const RefitOptions& options,
                         Calibration& timed) {
  Blind blind = blind_to_each_team(timed, measurements.power, options);
  std::vector<Observation> observations;
  const auto weights = row_weights(measurements.power, &MeasuredRun::source);
  for (const MeasuredRun& run : measurements.power) {
    if (!run.scenario || !run.scored) continue;
    Scenario scenario = *run.scenario;
    timed.apply(scenario);
    Observations own;
    observe_power(run, with_layout(scenario), weights.at(run.source()), own);
    for (Observation& observation : own[Evidence::kPower])
      observations.emplace_back(std::move(observation)).team = team_of(run);
  }
  const auto cap_weights = row_weights(measurements.caps, &MeasuredCap::team);
  for (const MeasuredCap& row : measurements.caps) {
    if (options.leave_out) blind.try_emplace(row.team, timed);
    // In points, and not as a ratio, which the deepest caps would rule.
    observations.push_back(
        {row.scenario,
         [&row](const Scenario& s) { return (row.predicted(s) - row.relative) * kCapSharpness; },
         cap_weights.at(row.team), row.team});
  }
  fit_constants(timed, Evidence::kPower, std::move(observations),
                {.jobs = options.jobs, .iterations = kPowerIterations, .without = &blind});
  return blind;
}

}  // namespace

double MeasuredCap::predicted(const Scenario& with) const {
  Cluster capped = with.cluster;
  capped.gpu.power_limit = cap;
  const WorkloadModel& workload = workload_for(with.job);
  return workload.work_time(with.job, with.cluster, Engine::kFolded) /
         workload.work_time(with.job, capped, Engine::kFolded);
}

std::vector<MeasuredCap> read_caps(const std::filesystem::path& folder) {
  const Document curves = parse_toml(catalog_source("cap_curves.toml"));
  std::vector<MeasuredCap> caps;
  for (const char* name : {"power_cap.csv", "power_cap-more.csv"}) {
    if (!exists(folder / name)) continue;
    const CsvTable table(read_source(folder / name), {"gpu", "workload", "cap_w", "relative"});
    for (int i = 0; curves.has(fmt::format("curve.{}.gpu", i)); ++i) {
      const auto key = [&](const char* own) { return fmt::format("curve.{}.{}", i, own); };
      const std::string workload = curves.text(key("workload"));
      for (const CsvTable::Row& row : table.rows()) {
        const std::optional<double> cap = table.number(row, "cap_w");
        const std::optional<double> relative = table.number(row, "relative");
        const std::optional<double> reference = table.number(row, "reference_w");
        if (!table.text(row, "gpu").starts_with(curves.text(key("gpu"))) ||
            !table.text(row, "workload").starts_with(workload) || !cap || !relative || !reference ||
            cap == reference)
          continue;
        const Document job = text_document(curves.text(key("job")),
                                           {fmt::format("gpu.power_limit={} W", *reference)});
        caps.push_back({fmt::format("{}: {}", curves.text(key("gpu")), workload),
                        curves.text(key("team")), with_layout(read_scenario(job)), Watts{*cap},
                        *relative});
      }
    }
  }
  return caps;
}

PowerFit fit_power(const Measurements& measurements, const RefitOptions& options,
                   Calibration& all) {
  Blind whole = fit_draws_and_caps(measurements, options, all);
  PowerFit fit;
  if (options.leave_out) {
    const Validation unbanded = validate_blind(whole, measurements.power, options.jobs);
    all.power_bands = power_bands(unbanded, "");
    for (auto& [team, own] : whole) own.power_bands = power_bands(unbanded, team);
    fit.draws.left_out = validate_blind(whole, measurements.power, options.jobs);
    for (const MeasuredCap& row : measurements.caps)
      fit.left_out_cap_errors.push_back(cap_error(row, whole.at(row.team)));
    for (const auto& [name, score] : power_scores(fit.draws.left_out)) {
      all.left_out.insert({{name + ".median", score.median},
                           {name + ".bias", score.bias},
                           {name + ".within_band", score.within_band}});
    }
  }
  fit.draws.fitted = validate_with(all, measurements.power, options.jobs);
  for (const MeasuredCap& row : measurements.caps)
    fit.fitted_cap_errors.push_back(cap_error(row, all));
  return fit;
}

}  // namespace rackcast
