#include "studies/fit/bands.h"

#include <algorithm>
#include <limits>
#include <set>

#include "studies/fit/teams.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr double kCoverage = 0.8;

// A new source is one of n + 1, so a band that holds 80% of n holds less of it.
double coverage_among(double sources) { return std::min(kCoverage * (sources + 1) / sources, 0.9); }

// A timed run, as a fit without its team saw it.
struct Miss {
  std::size_t run = 0;
  std::string team;
  RunTraits traits;
  double log_ratio = 0;  // of measured over predicted
  double distance = 0;   // from the nearest run of another team
  double weight = 1;
};

struct Weighted {
  double value;
  double weight;
};

// The ends of this middle share of the logarithms, as ratios.
Band middle_of(std::vector<Weighted> all, double middle = kCoverage) {
  std::sort(all.begin(), all.end(), [](Weighted a, Weighted b) { return a.value < b.value; });
  double total = 0;
  for (const Weighted& one : all) total += one.weight;
  const auto at = [&](double share) {
    double below = 0;
    for (const Weighted& one : all) {
      below += one.weight;
      if (below >= share * total) return std::exp(one.value);
    }
    return 1.0;
  };
  return {std::min(at((1 - middle) / 2), 1.0), std::max(at((1 + middle) / 2), 1.0)};
}

std::vector<Miss> misses_of(const Validation& left_out) {
  std::vector<Miss> misses;
  std::map<std::string, int> counts;
  for (std::size_t i = 0; i < left_out.runs.size(); ++i) {
    const MeasuredRun& run = left_out.runs[i];
    const std::optional<double> error = left_out.time_error(i);
    if (!error || !run.scenario || !run.scored) continue;
    if (const auto traits = workload_for(run.scenario->job).traits(*run.scenario)) {
      misses.push_back({i, team_of(run), *traits, -std::log1p(*error)});
      ++counts[run.source()];
    }
  }
  for (Miss& miss : misses) {
    miss.weight = 1.0 / counts[left_out.runs[miss.run].source()];
    miss.distance = std::numeric_limits<double>::infinity();
    for (const Miss& other : misses) {
      if (other.team != miss.team)
        miss.distance = std::min(miss.distance, distance_between(miss.traits, other.traits));
    }
  }
  return misses;
}

// The factors under which the errors are likeliest as one Laplace distribution, found on a grid.
// The quantiles are then those of the errors over their scales.
BandRule rule_from(std::vector<Miss> misses, const std::string& without) {
  std::erase_if(misses, [&](const Miss& miss) { return miss.team == without; });
  BandRule best;
  double least = std::numeric_limits<double>::infinity();
  constexpr std::array kFactors{1.0, 1.15, 1.3, 1.5, 1.75, 2.0, 2.5};
  for (const double growth : {0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.5}) {
    for (const double experts : kFactors) {
      for (const double production : kFactors) {
        const BandRule rule{{}, growth, experts, production};
        double sizes = 0;
        double scales = 0;
        double total = 0;
        for (const Miss& miss : misses) {
          const double scale = rule.scale(miss.traits, miss.distance);
          sizes += miss.weight * std::abs(miss.log_ratio) / scale;
          scales += miss.weight * std::log(scale);
          total += miss.weight;
        }
        if (const double loss = total * std::log(sizes) + scales; loss < least) {
          least = loss;
          best = rule;
        }
      }
    }
  }
  std::vector<Weighted> scaled;
  scaled.reserve(misses.size());
  for (const Miss& miss : misses)
    scaled.push_back({miss.log_ratio / best.scale(miss.traits, miss.distance), miss.weight});
  double sources = 0;
  for (const Miss& miss : misses) sources += miss.weight;
  best.near = middle_of(std::move(scaled), coverage_among(sources));
  return best;
}

Band memory_band_of(const Validation& left_out) {
  std::map<std::string, std::vector<double>> sources;
  for (std::size_t i = 0; i < left_out.runs.size(); ++i) {
    const MeasuredRun& run = left_out.runs[i];
    if (run.peak_memory && run.scored && left_out.predictions[i].refusal.empty())
      sources[run.source()].push_back(std::log(*run.peak_memory / left_out.predictions[i].memory));
  }
  return band_of_sources(sources, false);
}

}  // namespace

Band band_of_sources(const std::map<std::string, std::vector<double>>& sources, bool for_another) {
  std::vector<Weighted> all;
  for (const auto& [source, ratios] : sources) {
    for (const double ratio : ratios)
      all.push_back({ratio, 1.0 / static_cast<double>(ratios.size())});
  }
  // Much of the scatter lies within a source, so each is taken to tell as much as two.
  return middle_of(std::move(all), for_another
                                       ? coverage_among(2.0 * static_cast<double>(sources.size()))
                                       : kCoverage);
}

std::vector<Precedent> precedents_of(const Validation& left_out) {
  std::map<std::string, std::vector<Precedent>> alike;
  for (const Miss& miss : misses_of(left_out)) {
    const MeasuredRun& run = left_out.runs[miss.run];
    const Precedent bare{"", run.source(), miss.traits};
    alike[precedents_csv({&bare, 1})].push_back({run.id, run.source(), miss.traits,
                                                 run.step_time.value_or(Seconds{}),
                                                 std::expm1(-miss.log_ratio)});
  }
  std::vector<Precedent> precedents;
  for (auto& [key, runs] : alike) {
    std::stable_sort(runs.begin(), runs.end(),
                     [](const Precedent& a, const Precedent& b) { return a.error < b.error; });
    precedents.push_back(runs[runs.size() / 2]);
  }
  return precedents;
}

void fit_bands(Validation& left_out, Calibration& calibration) {
  const std::vector<Miss> misses = misses_of(left_out);
  std::map<std::string, BandRule> rules;
  for (const Miss& miss : misses) {
    const auto [rule, fresh] = rules.try_emplace(miss.team);
    if (fresh) rule->second = rule_from(misses, miss.team);
    const Band band = rule->second.band(miss.traits, miss.distance);
    Prediction& prediction = left_out.predictions[miss.run];
    prediction.low = prediction.time * band.low;
    prediction.high = prediction.time * band.high;
  }

  const BandRule& rule = calibration.band_rule = rule_from(misses, "");
  calibration.memory_band = memory_band_of(left_out);
  // Other workloads borrow these. No run of theirs shares a stack, an architecture or a size.
  constexpr double kUnmeasured = 3;
  RunTraits experts;
  experts.marks[Mark::kExperts] = true;
  calibration.bands[BandKind::kDense] = rule.band({}, 0);
  calibration.bands[BandKind::kExperts] = rule.band(experts, 0);
  calibration.bands[BandKind::kUnmeasured] = rule.band({}, kUnmeasured);
  calibration.bands[BandKind::kUnmeasuredExperts] = rule.band(experts, kUnmeasured);
}

}  // namespace rackcast
