#include "studies/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/serving/replica.h"
#include "studies/parallel_for.h"
#include "studies/run.h"

namespace rackcast {
namespace {

// Estimated: serving benchmarks send about this many requests from each client.
constexpr double kBenchmarkRounds = 10;

// All that a run's layout and its tuning flags leave out.
std::string job_identity(const MeasuredRun& run, const Scenario& scenario) {
  const Job& job = scenario.job;
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}", run.family, scenario.cluster.gpu.preset,
                     job.training.gpus, parameters(job.model), job.training.seq_len,
                     job.training.global_batch, name_of(job.training.precision),
                     name_of(job.training.fp8_scaling), name_of(job.training.moe_routing),
                     job.software.date, job.software.compiled, job.software.fused_norm);
}

}  // namespace

EnumArray<Latency, double> predict_serving(const Scenario& scenario) {
  const Service service =
      serve_clients(scenario.job, scenario.cluster, scenario.job.inference.batch);
  const Served& served = service.served;
  // A benchmark's mean includes its first round, in which all its clients send at once.
  const Seconds prompt = served.prefilling.time / (served.requests_per_s * served.span.value);
  const Seconds first_round = prompt * (service.batch - 1) / 2 / kBenchmarkRounds;
  return {{(served.ttft.median + first_round).value, service.served.tpot.median.value,
           service.tokens_per_s(scenario.job)}};
}

Prediction predict(const Scenario& scenario, MemoryKind memory_kind) {
  Prediction prediction;
  try {
    if (scenario.job.serves()) {
      const Scenario placed = with_layout(scenario);
      const int held = cache_sequences(placed.job, placed.cluster.gpu);
      const int batch = placed.job.inference.batch;
      prediction.served = predict_serving(placed);
      prediction.memory = serving_memory(placed.job, placed.cluster.gpu,
                                         std::max(batch > 0 ? std::min(batch, held) : held, 1))
                              .peak(memory_kind);
      prediction.fits = held > 0;
      return prediction;
    }
    const Job job = with_layout(scenario).job;
    const Memory memory = peak_memory(job, scenario.cluster.gpu);
    prediction.time = step_time(job, scenario.cluster);
    prediction.low = prediction.time * scenario.band.low;
    prediction.high = prediction.time * scenario.band.high;
    prediction.memory = memory.peak(memory_kind);
    prediction.fits = memory.fits();
    prediction.layout = job.parallel;
  } catch (const Infeasible& reason) {
    prediction.refusal = reason.what();
  }
  return prediction;
}

std::vector<Prediction> predict_all(const std::vector<MeasuredRun>& runs, int jobs) {
  return validate(runs, jobs).predictions;
}

Validation validate(std::vector<MeasuredRun> runs, int jobs) {
  return validate(std::move(runs), Work{jobs});
}

Validation validate(std::vector<MeasuredRun> runs, const Work& work) {
  std::vector<Prediction> predictions(runs.size());
  share_out(runs.size(), work, "predicting", [&](std::size_t i, const Work& /*own*/) {
    const MeasuredRun& run = runs[i];
    predictions[i].refusal = run.refusal;
    if (run.scenario) predictions[i] = predict(*run.scenario, run.memory_kind);
  });
  return {std::move(runs), std::move(predictions)};
}

double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   place - static_cast<double>(below));
}

Errors errors_of(std::vector<double> signed_errors) {
  if (signed_errors.empty()) return {};
  const double bias = quantile(signed_errors, 0.5);
  for (double& error : signed_errors) error = std::abs(error);
  return {static_cast<int>(signed_errors.size()), quantile(signed_errors, 0.5),
          quantile(signed_errors, 0.9), bias};
}

std::optional<double> Validation::time_error(std::size_t run) const {
  const std::optional<Seconds>& measured = runs[run].step_time;
  if (!measured || !predictions[run].refusal.empty()) return std::nullopt;
  return predictions[run].time / *measured - 1;
}

int Validation::refused() const {
  return static_cast<int>(std::count_if(predictions.begin(), predictions.end(),
                                        [](const Prediction& p) { return !p.refusal.empty(); }));
}

Errors Validation::time_errors() const {
  return time_errors_by([](const MeasuredRun&) { return ""; })[""];
}

std::map<std::string, Errors> Validation::time_errors_by(
    const std::function<std::string(const MeasuredRun&)>& group) const {
  std::map<std::string, std::vector<double>> groups;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (const auto error = time_error(i)) groups[group(runs[i])].push_back(*error);
  }
  std::map<std::string, Errors> errors;
  for (auto& [name, values] : groups) errors[name] = errors_of(std::move(values));
  return errors;
}

Errors Validation::memory_errors() const {
  std::vector<double> errors;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::optional<Bytes>& measured = runs[i].peak_memory;
    if (measured && predictions[i].refusal.empty()) {
      errors.push_back(predictions[i].memory / *measured - 1);
    }
  }
  return errors_of(std::move(errors));
}

Errors Validation::image_errors() const {
  std::vector<double> errors;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto error = time_error(i);
    const std::optional<Scenario>& scenario = runs[i].scenario;
    if (error && scenario && scenario->job.workload == Workload::kVision)
      errors.push_back(1 / (1 + *error) - 1);
  }
  return errors_of(std::move(errors));
}

std::optional<double> Validation::serving_error(std::size_t run, Latency figure) const {
  const std::optional<double> measured = runs[run].served[figure];
  if (!measured || !predictions[run].refusal.empty()) return std::nullopt;
  return predictions[run].served[figure] / *measured - 1;
}

Errors Validation::serving_errors(Latency figure) const {
  std::vector<double> errors;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (const auto error = serving_error(i, figure)) errors.push_back(*error);
  }
  return errors_of(std::move(errors));
}

Share Validation::fit_verdicts() const {
  std::map<std::string, std::set<bool>> outcomes;
  for (const MeasuredRun& run : runs) {
    if (run.out_of_memory) outcomes[run.family].insert(*run.out_of_memory);
  }
  Share share;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!runs[i].out_of_memory || outcomes[runs[i].family].size() < 2) continue;
    ++share.count;
    if (predictions[i].refusal.empty() && runs[i].out_of_memory == !predictions[i].fits)
      ++share.right;
  }
  return share;
}

Share Validation::within_band() const {
  Share share;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!time_error(i)) continue;
    ++share.count;
    if (predictions[i].low <= runs[i].step_time && runs[i].step_time <= predictions[i].high) {
      ++share.right;
    }
  }
  return share;
}

Errors Validation::choice_regrets() const {
  struct Entry {
    Seconds predicted;
    Seconds measured;
  };
  std::map<std::string, std::vector<Entry>> sets;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const MeasuredRun& run = runs[i];
    if (!run.scenario || !run.step_time || !time_error(i)) continue;
    sets[job_identity(run, *run.scenario)].push_back({predictions[i].time, *run.step_time});
  }
  std::vector<double> regrets;
  for (const auto& [identity, set] : sets) {
    if (set.size() < 2) continue;
    const auto best_by = [&entries = set](Seconds Entry::*time) {
      return std::min_element(entries.begin(), entries.end(),
                              [&](const Entry& a, const Entry& b) { return a.*time < b.*time; });
    };
    regrets.push_back(best_by(&Entry::predicted)->measured / best_by(&Entry::measured)->measured -
                      1);
  }
  return errors_of(std::move(regrets));
}

}  // namespace rackcast
