// A served model's defaults.

#include <fmt/format.h>

#include "models/serving/lengths.h"
#include "models/serving/pools.h"
#include "workloads/registry.h"
#include "workloads/serving/serving.h"
#include "workloads/serving/trace_file.h"

namespace rackcast {

namespace {

// So that a format for experts does not name the precision of a model that has none.
void drop_absent_kinds(Scenario& scenario) {
  Model& model = scenario.job.model;
  const std::optional<WeightFormat> stated = model.quantization.main();
  if (!stated) return;
  EnumArray<WeightKind, bool> present;
  present[WeightKind::kOutput] = true;
  for (const auto& [layer, count] : distinct_layers(model)) {
    for (const Linear& linear : layer.linears(model, {})) present[linear.kind] = true;
  }
  for (const WeightKind kind : all_of_enum<WeightKind>()) {
    if (!present[kind]) model.quantization.weights[kind].reset();
  }
  const std::optional<WeightFormat> left = model.quantization.main();
  if (left && left->precision == stated->precision) return;
  warn(scenario, "doubtful_value", "model.quantization",
       fmt::format("model.quantization gives {} only to kinds of matrix that this model lacks",
                   stated->text()));
}

void resolve_precisions(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  Job& job = scenario.job;
  Inference& inference = job.inference;
  const Gpu& gpu = scenario.cluster.gpu;
  const Quantization& checkpoint = job.model.quantization;
  const bool asked = config.all.has("inference.precision");
  const std::optional<WeightFormat> own = checkpoint.main();
  if (!asked)
    inference.precision = own ? own->precision : arithmetic_precision(Precision::kBf16, gpu);
  const bool as_stored = own && own->precision == inference.precision;
  const WeightFormat format = as_stored ? *own : WeightFormat{inference.precision};
  const Precision wanted = format.arithmetic();
  const Precision gemms = gemm_precision(format, gpu);
  job.training = {.seq_len = inference.prompt_len, .precision = gemms};
  if (!config.all.has("inference.kv_precision")) {
    const bool low = is_low_precision(gemms) && gemms != Precision::kInt8;
    inference.kv_precision =
        (checkpoint.fp8_cache && (as_stored || !asked)) ||
                (asked && low && job.software.narrow_cache)
            ? Precision::kFp8
            : arithmetic_precision(working_precision(inference.precision), gpu);
  }
  if (inference.precision == Precision::kBf16 && gemms == Precision::kFp16) {
    warn(scenario, "precision_unsupported", "inference.precision",
         fmt::format("the catalog gives the {} no bf16 rate, so it is served as fp16", gpu.name));
  }
  if (is_low_precision(wanted) && wanted != gemms) {
    warn(scenario, "precision_unsupported", "inference.precision",
         fmt::format("the catalog gives the {} no {} rate, so the weights are stored so, and "
                     "multiplied in {}",
                     gpu.name, name_of(wanted), name_of(gemms)));
  }
}

void resolve_trace(UnresolvedConfig& config) {
  const Entry* named = config.all.find("inference.trace");
  if (named == nullptr || config.is_unknown("inference.trace")) return;
  Inference& inference = config.scenario.job.inference;
  try {
    const std::shared_ptr<const LoadedTrace> loaded = load_trace(*named);
    inference.trace = {loaded, &loaded->requests};
    for (const std::string& doubt : loaded->warnings)
      warn(config.scenario, "import_guess", "inference.trace", named->value.text() + ": " + doubt);
  } catch (const InputError& error) {
    return config.fail(error);
  }
  inference.trace_file = std::filesystem::absolute(path_in(*named)).lexically_normal();
  const TraceSpan& all = inference.trace->whole();
  const auto mean = [&](double tokens) {
    return static_cast<int>(std::lround(tokens / static_cast<double>(all.requests)));
  };
  inference.prompt_len = mean(all.prompt_tokens);
  inference.output_len = mean(all.output_tokens);
  inference.prompt_len_p99 = inference.output_len_p99 = inference.requests = 0;
  if (inference.requests_per_s && all.rate() == 0) {
    config.fail("inference.requests_per_s",
                "the trace's requests all come at once, so it has no clock to rescale",
                "remove requests_per_s, or give the trace a column of times");
  }
}

void check_lengths(UnresolvedConfig& config) {
  const Inference& inference = config.scenario.job.inference;
  for (const auto& [name, mean, p99] :
       {std::tuple{"prompt_len", inference.prompt_len, inference.prompt_len_p99},
        {"output_len", inference.output_len, inference.output_len_p99}}) {
    const std::string key = fmt::format("inference.{}", name);
    if (p99 == 0 || !config.all.has(key) || config.is_unknown(key) ||
        (p99 >= mean && p99 <= kWidestLengths * mean))
      continue;
    config.fail(key + "_p99",
                fmt::format("no log-normal lengths have a mean of {} and a 99th percentile of {}",
                            mean, p99),
                fmt::format("write from {} to {}; for a longer tail, give inference.trace", mean,
                            kWidestLengths * mean));
  }
}

void check_load(UnresolvedConfig& config) {
  const Inference& inference = config.scenario.job.inference;
  if (inference.concurrency > 0 && (inference.open_loop() || inference.batch > 0)) {
    config.fail("inference.concurrency", "the load is given twice",
                "concurrency stands in place of batch, requests_per_s and trace");
  }
  if (inference.accepted_tokens > 1 + inference.draft_tokens &&
      !config.is_unknown("inference.draft_tokens")) {
    config.fail("inference.accepted_tokens",
                fmt::format("with {}, an iteration gives at most {}",
                            figure::counted(inference.draft_tokens, "draft token"),
                            figure::counted(1 + inference.draft_tokens, "token")),
                "lower accepted_tokens, or raise inference.draft_tokens");
  }
  const std::vector<double>& curve = inference.load_curve;
  if (curve.empty() || config.is_unknown("inference.requests_per_s")) return;
  if (!inference.requests_per_s || inference.trace) {
    config.fail("inference.load_curve",
                inference.trace ? "a trace has its own load through the day"
                                : "a load curve needs the rate at its peak",
                inference.trace ? "keep one of trace and load_curve"
                                : "add requests_per_s = 100 under [inference]");
  } else if (const double highest = *std::max_element(curve.begin(), curve.end()); highest < 1) {
    warn(config.scenario, "doubtful_value", "inference.load_curve",
         fmt::format("inference.load_curve reaches only {:g}, but the latencies and a plan are for "
                     "the whole of requests_per_s",
                     highest));
  }
}

// Sizes that [prefill] leaves out are 1, unless it gives none.
void resolve_pools(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  Inference& inference = scenario.job.inference;
  PrefillPool& pool = inference.prefill;
  if (!inference.disaggregated() && inference.mode != ServingMode::kAuto) pool = {};
  if (pool.tp + pool.pp + pool.ep + pool.attention_dp > 0) {
    for (int* size : {&pool.tp, &pool.pp, &pool.ep}) *size = std::max(*size, 1);
  }
  scenario.search.any_count = inference.mode == ServingMode::kAuto ||
                              (inference.disaggregated() && (pool.tp == 0 || pool.workers == 0));
  if (inference.mode == ServingMode::kPrefillOnly) {
    inference.output_len = 1;
    inference.output_len_p99 = 0;
  }
}

}  // namespace

void prepare_serving(UnresolvedConfig& config) {
  Inference& inference = config.scenario.job.inference;
  if (config.user.has_table("prefill") && !config.all.has("inference.mode"))
    inference.mode = ServingMode::kDisaggregated;
  if (config.user.has("inference.cache_share") && !config.user.has("inference.memory_utilization"))
    inference.memory_utilization.reset();
}

void resolve_serving(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  Job& job = scenario.job;
  if (config.errors.empty()) drop_absent_kinds(scenario);
  resolve_trace(config);
  resolve_pools(config);
  check_lengths(config);
  check_load(config);
  resolve_precisions(config);
  if (scenario.cluster.has_local_faults())
    warn(scenario, "no_effect", "fault", "faults have no effect on serving, but for feed-down");
  for (const LayoutKey key : all_of_enum<LayoutKey>()) {
    scenario.free[key] =
        scenario.free[key] && applies(fmt::format("parallel.{}", name_of(key)), job);
  }
  if (const int spares = scenario.reliability.spare_nodes.value_or(0);
      spares >= scenario.cluster.nodes && !config.is_unknown("cluster.")) {
    config.fail("reliability.spare_nodes", "the spares leave no node to serve on",
                "spares are part of the cluster: enlarge it, or keep fewer");
  }
  scenario.checkpointing = {};
  const Parallel given = job.parallel;
  job.parallel = {
      .tp = given.tp, .pp = given.pp, .ep = given.ep, .attention_dp = given.attention_dp};
  const auto countable = [](const Parallel& p) {
    return 1.0 * p.tp * attention_groups(p) * p.pp <= 4.0 * kMostGpus;
  };
  const PrefillPool& pool = job.inference.prefill;
  if (countable(job.parallel) &&
      1.0 * pool.pp *
              std::max(1.0 * pool.tp * pool.attention_dp, 1.0 * std::max(pool.ep, pool.tp)) <=
          4.0 * kMostGpus)
    return place_replicas(scenario);
  config.fail(countable(job.parallel) ? "prefill.attention_dp" : "parallel.attention_dp",
              fmt::format("a worker would take more than {} GPUs", kMostGpus),
              "lower tp, pp, attention_dp or ep");
  job.parallel = {};
  job.inference.prefill = {};
}

}  // namespace rackcast
