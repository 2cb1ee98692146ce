// The accuracy page's section on power.
#include <fmt/format.h>

#include "studies/fit/pages.h"
#include "studies/fit/scorecard.h"
#include "text/figures.h"

namespace rackcast {
namespace {

std::string signed_percent(double error) { return fmt::format("{:+.1f}%", 100 * error); }

std::string power_summary(const OtherFit& draws) {
  constexpr Names<2> kMeters{"A GPU's mean draw", "A node's, at the wall"};
  const auto seen = power_scores(draws.fitted);
  const auto blind = power_scores(draws.left_out);
  std::string out =
      "| Left out | Sources | Runs | Median | 90th | Bias | In the 80% band | Fitted, median |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|\n";
  for (std::size_t i = 0; i < kMeters.size(); ++i) {
    const GroupScore& score = blind.at(i).second;
    out += fmt::format("| {} | {} | {} | {:.1f}% | {:.1f}% | {} | {} | {:.1f}% |\n", kMeters.at(i),
                       score.sources, score.runs, 100 * score.median, 100 * score.p90,
                       signed_percent(score.bias), figure::percent(score.within_band),
                       100 * seen.at(i).second.median);
  }
  return out;
}

std::string power_by_source(const OtherFit& draws) {
  std::map<std::pair<Meter, std::string>, std::array<std::vector<double>, 2>> sources;
  for (std::size_t i = 0; i < draws.fitted.runs.size(); ++i) {
    const MeasuredRun& run = draws.fitted.runs[i];
    for (const Meter meter : all_of_enum<Meter>()) {
      const std::optional<double> watts = run.watts[meter];
      if (!watts) continue;
      auto& [seen, blind] = sources[{meter, run.source()}];
      seen.push_back(draws.fitted.predictions[i].draw[meter].mid.value / *watts - 1);
      blind.push_back(draws.left_out.predictions[i].draw[meter].mid.value / *watts - 1);
    }
  }
  std::string out = "| Column | Source | Runs | Bias, fitted | Left out |\n|---|---|--:|--:|--:|\n";
  for (const auto& [key, errors] : sources) {
    out += fmt::format("| `{}` | {} | {} | {} | {} |\n", name_of(key.first), key.second,
                       errors[0].size(), signed_percent(errors_of(errors[0]).bias),
                       signed_percent(errors_of(errors[1]).bias));
  }
  return out;
}

std::string cap_curves(const PowerFit& fit, const std::vector<MeasuredCap>& caps) {
  std::map<std::string, std::array<std::vector<double>, 2>> curves;
  for (std::size_t i = 0; i < caps.size(); ++i) {
    auto& [seen, blind] = curves[caps[i].table];
    seen.push_back(100 * std::abs(fit.fitted_cap_errors[i]));
    blind.push_back(100 * std::abs(fit.left_out_cap_errors[i]));
  }
  std::string out =
      "| Curve | Caps | Median | Worst | Left out: median | Worst |\n|---|--:|--:|--:|--:|--:|\n";
  for (const auto& [name, errors] : curves) {
    out += fmt::format("| {} | {}", name, errors[0].size());
    for (const std::vector<double>& points : errors)
      out += fmt::format(" | {:.1f} | {:.1f}", quantile(points, 0.5), quantile(points, 1));
    out += " |\n";
  }
  return out;
}

}  // namespace

std::string power_accuracy(const Refit& refit, const Measurements& measurements) {
  const PowerBands& bands = refit.calibration.power_bands;
  return fmt::format(
      "\n## Power\n\nThe tables are `power-serving.csv` and `power-training.csv` in "
      "`configs/catalog`; {} of their rows are\nrefused. Each source counts once. Left out are the "
      "constants of power; those of time never see\nthese runs.\n\n{}\n"
      "Measured over predicted is {:.2f} to {:.2f} for a GPU 80% of the time, and {:.2f} to {:.2f} "
      "at the wall.\n\n{}\n"
      "These are the errors in the speed under a cap, in points of the uncapped speed. Most "
      "sources do\nnot state their job; `cap_curves.toml` has what was assumed.\n\n{}",
      refit.power.draws.fitted.refused(), power_summary(refit.power.draws), bands.gpu.low,
      bands.gpu.high, bands.wall.low, bands.wall.high, power_by_source(refit.power.draws),
      cap_curves(refit.power, measurements.caps));
}

}  // namespace rackcast
