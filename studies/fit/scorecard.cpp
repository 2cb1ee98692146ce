#include "studies/fit/scorecard.h"

#include <algorithm>
#include <numeric>

namespace rackcast {
namespace {

using BySource = std::map<std::string, std::vector<double>>;

template <class Measure>
BySource by_source(const Validation& validation, Measure measure) {
  BySource sources;
  for (std::size_t i = 0; i < validation.runs.size(); ++i) {
    const MeasuredRun& run = validation.runs[i];
    const Prediction& prediction = validation.predictions[i];
    if (!run.scored || !run.scenario || !prediction.refusal.empty()) continue;
    if (const std::optional<double> value = measure(run, *run.scenario, prediction))
      sources[run.source()].push_back(*value);
  }
  return sources;
}

double mean_of_means(const BySource& sources) {
  double sum = 0;
  for (const auto& [source, values] : sources)
    sum += std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return sources.empty() ? 0 : sum / static_cast<double>(sources.size());
}

GroupScore score_of(const BySource& errors) {
  GroupScore score{static_cast<int>(errors.size())};
  std::vector<double> sizes;
  std::vector<double> biases;
  for (const auto& [source, values] : errors) {
    const Errors own = errors_of(values);
    score.runs += own.count;
    sizes.push_back(own.median);
    biases.push_back(own.bias);
  }
  if (errors.empty()) return score;
  score.median = quantile(sizes, 0.5);
  score.p90 = quantile(sizes, 0.9);
  score.bias = quantile(biases, 0.5);
  return score;
}

struct RunGroup {
  std::string_view name;
  bool (*holds)(const Scenario&);
};

constexpr std::array kRunGroups{
    RunGroup{"all", [](const Scenario& /*s*/) { return true; }},
    RunGroup{"production",
             [](const Scenario& s) { return s.job.software.tuning == Tuning::kProduction; }},
    RunGroup{"amd", [](const Scenario& s) { return runs_rocm(s.cluster.gpu.architecture); }},
    RunGroup{"lora", [](const Scenario& s) { return s.job.training.lora_rank > 0; }},
    RunGroup{"experts", [](const Scenario& s) { return s.job.model.experts > 0; }}};

}  // namespace

Scorecard scorecard_of(const Validation& validation) {
  using R = const MeasuredRun&;
  using S = const Scenario&;
  using P = const Prediction&;
  Scorecard card;
  for (const RunGroup& group : kRunGroups) {
    const auto timed = [&](auto value) {
      return by_source(validation, [&](R run, S s, P p) -> std::optional<double> {
        if (!run.step_time || !group.holds(s)) return {};
        return value(*run.step_time, p);
      });
    };
    GroupScore score = score_of(timed([](Seconds time, P p) { return p.time / time - 1; }));
    score.within_band = mean_of_means(
        timed([](Seconds time, P p) { return p.low <= time && time <= p.high ? 1.0 : 0.0; }));
    card.step_time.emplace_back(group.name, score);
  }
  card.memory = score_of(by_source(validation, [](R run, S /*s*/, P p) -> std::optional<double> {
    if (!run.peak_memory) return {};
    return p.memory / *run.peak_memory - 1;
  }));
  const auto right = [&](bool failed) {
    return mean_of_means(by_source(validation, [&](R run, S /*s*/, P p) -> std::optional<double> {
      if (run.out_of_memory != failed) return {};
      return p.fits == failed ? 0.0 : 1.0;
    }));
  };
  card.oom_right = right(true);
  card.fit_right = right(false);
  return card;
}

std::vector<std::pair<std::string, GroupScore>> other_scores(const Validation& serving,
                                                             const Validation& rl) {
  using R = const MeasuredRun&;
  using P = const Prediction&;
  std::vector<std::pair<std::string, GroupScore>> all;
  // `ratio` is predicted over measured.
  const auto add = [&](const char* name, const Validation& validation, bool is_rate, bool banded,
                       auto ratio) {
    const auto each = [&](auto value) {
      return by_source(validation, [&](R run, const Scenario& /*s*/, P p) -> std::optional<double> {
        const std::optional<double> own = ratio(run, p);
        return own ? std::optional(value(*own, p)) : std::nullopt;
      });
    };
    GroupScore score = score_of(each([](double own, P /*p*/) { return own - 1; }));
    if (banded) {
      score.within_band = mean_of_means(each([&](double own, P p) {
        const double slower = is_rate ? own : 1 / own;
        return p.band.low <= slower && slower <= p.band.high ? 1.0 : 0.0;
      }));
    }
    all.emplace_back(name, score);
  };
  const auto over = [](double predicted, std::optional<double> measured) {
    return measured ? std::optional(predicted / *measured) : std::nullopt;
  };
  const auto served = [&](Latency which) {
    return [&, which](R run, P p) { return over(p.served[which], run.served[which]); };
  };
  add("serving.tokens", serving, true, true, [&](R run, P p) {
    return run.served[Latency::kTokens] ? served(Latency::kTokens)(run, p)
                                        : over(p.input_tokens_per_s, run.input_tokens_per_s);
  });
  add("serving.tpot", serving, false, true, served(Latency::kTpot));
  add("serving.ttft", serving, false, false, served(Latency::kTtft));
  add("rl", rl, false, true, [](R run, P p) {
    return run.step_time ? std::optional(p.time / *run.step_time) : std::nullopt;
  });
  return all;
}

std::vector<std::pair<std::string, GroupScore>> power_scores(const Validation& validation) {
  std::vector<std::pair<std::string, GroupScore>> all;
  for (const auto& [name, of] :
       {std::pair{"power.gpu", Meter::kGpu}, {"power.wall", Meter::kNode}}) {
    const auto each = [&, meter = of](auto value) {
      return by_source(validation,
                       [&](const MeasuredRun& run, const Scenario& /*s*/,
                           const Prediction& p) -> std::optional<double> {
                         const std::optional<double> watts = run.watts[meter];
                         return watts ? std::optional(value(Watts{*watts}, p.draw[meter]))
                                      : std::nullopt;
                       });
    };
    GroupScore score =
        score_of(each([](Watts measured, DrawBand draw) { return draw.mid / measured - 1; }));
    score.within_band = mean_of_means(each([](Watts measured, DrawBand draw) {
      return draw.low <= measured && measured <= draw.high ? 1.0 : 0.0;
    }));
    all.emplace_back(name, score);
  }
  return all;
}

std::map<std::string, double, std::less<>> Scorecard::figures() const {
  std::map<std::string, double, std::less<>> all{{"memory.median", memory.median},
                                                 {"memory.oom_right", oom_right},
                                                 {"memory.fit_right", fit_right}};
  for (const auto& [name, score] : step_time) {
    all[name + ".median"] = score.median;
    all[name + ".p90"] = score.p90;
    all[name + ".bias"] = score.bias;
    all[name + ".within_band"] = score.within_band;
  }
  return all;
}

}  // namespace rackcast
