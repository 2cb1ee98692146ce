// Predicts a serving benchmark, and fits to it.

#include <deque>
#include <utility>

#include "models/serving/pools.h"
#include "workloads/measured_power.h"
#include "workloads/serving/benchmark.h"
#include "workloads/serving/serving.h"

namespace rackcast {

namespace {

// TTFT gets a low weight: it depends on how a benchmark starts its clients, which no table states.
constexpr double kTtftWeight = 0.15;
// Among a fixed number of clients, tokens a second and TPOT say much the same.
constexpr double kPairedWeight = 0.6;

// With no load stated, a benchmark queues all its requests at once.
Service benchmarked(const Scenario& scenario) {
  const Inference& inference = scenario.job.inference;
  if (inference.open_loop() || inference.concurrency + inference.batch > 0)
    return serve_load(scenario.job, scenario.cluster);
  if (inference.requests == 0) return serve_clients(scenario.job, scenario.cluster, 0);
  Job queued = scenario.job;
  queued.inference.concurrency = inference.requests;
  return serve_load(queued, scenario.cluster);
}

Prediction reported(const Scenario& scenario, const Service& service) {
  const Job& job = scenario.job;
  const Served& served = service.served;
  const bool medians = own_settings<BenchmarkReport>(job).medians;
  const int copies = job.training.copies;
  return {.served = {{(medians ? served.ttft.median : served.mean_ttft).value,
                      (medians ? served.tpot.median : served.mean_tpot).value,
                      service.tokens_per_s(job) * copies}},
          .input_tokens_per_s = service.requests_per_s * copies * job.inference.prompt_len,
          .median_ttft = served.ttft.median.value,
          .band = scenario.band};
}

// A run's figures are fitted one after another, at the same values of the constants.
class RecentPredictions {
 public:
  const Prediction& of(const Scenario& scenario) {
    std::vector<double> values;
    Scenario own = scenario;
    for (const Constant& constant : constants()) {
      if (constant.evidence == Evidence::kServing) values.push_back(constant.in(own));
    }
    for (const auto& [known, prediction] : recent_) {
      if (known == values) return prediction;
    }
    if (recent_.size() > values.size()) recent_.pop_front();
    return recent_.emplace_back(values, reported(scenario, benchmarked(scenario))).second;
  }

 private:
  std::deque<std::pair<std::vector<double>, Prediction>> recent_;
};

}  // namespace

EnumArray<Latency, double> predict_serving(const Scenario& scenario) {
  return reported(scenario, benchmarked(scenario)).served;
}

Prediction predict_serving_run(const Scenario& scenario, MemoryKind memory_kind) {
  const Service service = benchmarked(scenario);
  Prediction prediction = reported(scenario, service);
  const int sequences = std::max(std::min(service.batch, service.max_batch), 1);
  prediction.memory =
      serving_memory(scenario.job, scenario.cluster.gpu, sequences).peak(memory_kind);
  prediction.fits = workers_fit(scenario.job, scenario.cluster.gpu);
  predict_power(scenario, step_of(service, scenario.job, scenario.cluster), prediction);
  return prediction;
}

void observe_serving_run(const MeasuredRun& run, const Scenario& scenario, double weight,
                         Observations& out) {
  const auto recent = std::make_shared<RecentPredictions>();
  bool follows = false;
  const auto observe = [&](std::optional<double> measured, double share, auto figure) {
    if (!measured) return;
    out[Evidence::kServing].push_back(
        {.scenario = scenario,
         .residual =
             [recent, figure, value = *measured](const Scenario& s) {
               return std::log(std::max(std::invoke(figure, recent->of(s)), 1e-9) / value);
             },
         .weight = weight * share,
         .follows = std::exchange(follows, true)});
  };
  const auto served = [](Latency which) {
    return [which](const Prediction& prediction) { return prediction.served[which]; };
  };
  const auto& [ttft, tpot, tokens] = run.served.values;
  const double paired = tpot && tokens ? kPairedWeight : 1;
  observe(tokens, paired, served(Latency::kTokens));
  if (scenario.job.inference.output_len > 1) observe(tpot, paired, served(Latency::kTpot));
  if (!tokens) observe(run.input_tokens_per_s, 1, &Prediction::input_tokens_per_s);
  observe(ttft, kTtftWeight, served(Latency::kTtft));
  if (run.median_ttft != ttft) observe(run.median_ttft, kTtftWeight, &Prediction::median_ttft);
}

}  // namespace rackcast
