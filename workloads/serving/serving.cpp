#include "workloads/serving/serving.h"

#include <fmt/format.h>

#include "models/serving/pools.h"
#include "text/words.h"
#include "workloads/findings.h"
#include "workloads/serving/layouts.h"
#include "workloads/sizing.h"

namespace rackcast {

namespace {

// Why one of its own keys does nothing in this job. Empty if it does something.
std::string_view overridden(std::string_view key, const Inference& inference) {
  if (key.starts_with("prefill.") && !inference.disaggregated() &&
      inference.mode != ServingMode::kAuto)
    return "unless inference.mode is disaggregated or auto";
  if (among(key, {"inference.output_len", "inference.output_len_p99"}) &&
      inference.mode == ServingMode::kPrefillOnly)
    return "on workers that only prefill";
  const bool from_trace =
      among(key, {"inference.prompt_len", "inference.output_len", "inference.prompt_len_p99",
                  "inference.output_len_p99", "inference.requests"});
  return from_trace && !inference.trace_file.empty() ? "beside inference.trace" : "";
}

// "TP 2 x attention DP 4, EP 8"
std::string worker_sizes(const Parallel& p) {
  const auto size = [](const char* name, int count) {
    return count > 1 ? fmt::format("{} {}", name, count) : "";
  };
  return words::listed(
      {words::listed(
           {size("TP", p.tp), size("attention DP", attention_groups(p)), size("PP", p.pp)}, " x "),
       size("EP", p.ep)});
}

class LlmServing : public WorkloadModel {
  const WorkloadInfo& info() const override {
    static const WorkloadInfo kInfo{
        .name = "serving",
        .activity = "serving",
        .unit = "token",
        .usual_stack = "vllm",
        .own_keys = {"inference.", "prefill.", "model.quantization", "parallel.attention_dp",
                     "software.max_sequences", "software.chunk_tokens", "software.preempts",
                     "software.mixed_batches", "software.narrow_cache"},
        .replaces = "training."};
    return kInfo;
  }

  const ServiceModel* service() const override { return &serving_pools(); }

  void declare_keys(declare::Settings& all) const override { declare::inference(all); }

  bool applies(std::string_view key, const Job& job) const override {
    if (!overridden(key, job.inference).empty()) return false;
    return among(key, info().own_keys) ||
           among(key,
                 {"software.preset", "software.date", "software.calibration", "software.overlap_ep",
                  "reliability.spare_nodes", "parallel.tp", "parallel.pp", "parallel.ep"}) ||
           !among(key, {"training.", "parallel.", "software.", "checkpoint.", "reliability.",
                        "search.", "plan.deadline"});
  }

  std::string why_unused(std::string_view key, const Job& job) const override {
    const std::string_view why = overridden(key, job.inference);
    return why.empty() ? WorkloadModel::why_unused(key, job) : std::string(why);
  }

  void find_idle_keys(const Scenario& scenario, IdleKeys& idle) const override {
    idle_model_keys(scenario.job.model, idle);
    const std::optional<WeightFormat> own = scenario.job.model.quantization.main();
    idle.when(own && own->precision != scenario.job.inference.precision,
              "beside another inference.precision", {"model.quantization"});
    idle.when(scenario.job.model.experts == 0, "without experts", {"parallel.ep"});
    const Inference& inference = scenario.job.inference;
    const bool settled = !any(scenario.free) && !scenario.search.any_count;
    idle.when(scenario.job.model.experts == 0 ||
                  (settled && !experts_cross_fabric(scenario.job, scenario.cluster) &&
                   !experts_cross_fabric(prefill_job(scenario.job), scenario.cluster)),
              "unless attention groups share experts across the fabric", {"software.overlap_ep"});
    idle.when(true,
              "on the step: serving's traffic is taken to be routed adaptively, with no SHARP",
              {"fabric.routing", "fabric.ecmp_paths", "fabric.sharp"});
    idle.when(inference.mode != ServingMode::kAggregated && inference.mode != ServingMode::kAuto,
              "on workers that run one phase", {"software.mixed_batches"});
    idle.when(inference.memory_utilization.has_value(), "beside inference.memory_utilization",
              {"inference.cache_share"});
    idle.when(inference.draft_tokens == 0, "without inference.draft_tokens",
              {"inference.accepted_tokens"});
    idle.when(inference.mode == ServingMode::kDecodeOnly, "on workers that only decode",
              {"inference.prefix_hit"});
    idle.when(!is_low_precision(scenario.job.training.precision), "without FP8 or FP4 GEMMs",
              {"software.narrow_cache"});
    idle.when(true, "on serving, which reads no data and writes no checkpoints",
              {"node.cpu_cores", "node.host_bandwidth", "node.local_disk_bandwidth"});
    idle.when(true, "on serving, whose host times belong to its engine", {"node.arm_host"});
    idle.when((inference.trace || (!inference.requests_per_s &&
                                   inference.prompt_len_p99 + inference.output_len_p99 == 0)) &&
                  scenario.cluster.placement == Placement::kPacked &&
                  scenario.cluster.fabric.routing == Routing::kAdaptive,
              "without random arrivals or lengths", {"cluster.seed"});
  }

  bool computes_in(const Job& job, Precision precision) const override {
    const Inference& inference = job.inference;
    for (const WeightKind kind : all_of_enum<WeightKind>()) {
      if (served_format(job, kind).arithmetic() == precision) return true;
    }
    if (precision == Precision::kFp8 && job.model.indexer.top_k > 0) return true;
    if (precision == Precision::kFp8 && inference.precision == Precision::kMxfp4) return true;
    return precision == job.training.precision || precision == inference.precision ||
           precision == working_precision(job.training.precision) ||
           precision == inference.kv_precision;
  }

  void require_keys(UnresolvedConfig& config) const override {
    require_language_model(config);
    prepare_serving(config);
    if (config.all.has("inference.trace")) return;
    std::vector<std::string> lengths{"inference.prompt_len", "inference.output_len"};
    if (config.scenario.job.inference.mode == ServingMode::kPrefillOnly) lengths.pop_back();
    require(config, lengths,
            "add prompt_len = 1024 and output_len = 256, in tokens, under [inference]; or a trace");
  }

  void resolve(UnresolvedConfig& config) const override { resolve_serving(config); }

  std::vector<Problem> cluster_rules(const Job& job, const Cluster& cluster) const override {
    return serving_cluster_problems(job, cluster);
  }

  std::vector<Problem> layout_rules(const Job& job) const override {
    return serving_layout_problems(job);
  }

  Choices choose_layouts(const Scenario& scenario, const SearchOptions& options) const override {
    return choose_deployments(scenario, options);
  }

  std::string other_pool(const Job& job) const override {
    if (!job.inference.disaggregated()) return {};
    const std::string sizes = worker_sizes(prefill_job(job).parallel);
    return figure::counted(job.inference.prefill.workers, "prefill worker") +
           words::phrase(" of {}", sizes);
  }

  Frontier frontier(const Scenario& scenario, const Work& work) const override {
    return serving_frontier(scenario, work);
  }

  std::optional<Launch> serve_command(const Scenario& scenario,
                                      ServingEngine engine) const override {
    return engine_command(scenario, engine);
  }

  JobProfile simulate(const Job& job, const Cluster& cluster,
                      const SimOptions& /*options*/) const override {
    return simulate_serving(job, cluster);
  }

  // The time per request of a fully loaded replica.
  Seconds work_time(const Job& job, const Cluster& cluster, Engine /*engine*/) const override {
    return Seconds{1 / serve_clients(job, cluster, job.inference.batch).requests_per_s};
  }

  // Compares a replica's throughput, with as many clients as it has at this load.
  std::function<double(const Scenario&)> speedup_from(const JobFacts& facts) const override {
    const auto rate = [clients = service_in(facts.profile).batch](const Scenario& s) {
      return serve_clients(s.job, s.cluster, clients).requests_per_s;
    };
    return
        [rate, now = rate(facts.scenario)](const Scenario& changed) { return rate(changed) / now; };
  }

  ModelSize model_size(const Job& job) const override {
    return {parameters(job.model), active_parameters(job.model)};
  }

  std::vector<Finding> review_layout(const JobFacts& facts) const override {
    if (const auto found = tensor_leaves_domain(facts, step_in(facts.profile))) return {*found};
    return {};
  }

  std::optional<Problem> plan_problem(const Job& job) const override {
    if (offered_rate(job.inference) > 0) return {};
    return Problem{
        {"inference."}, "a plan needs the load", "add requests_per_s = 100 under [inference]"};
  }

  BandKind band_kind(const Scenario& scenario, const Coverage& /*coverage*/) const override {
    return scenario.job.model.experts > 0 ? BandKind::kServedExperts : BandKind::kServing;
  }

  std::vector<std::string> unvalidated(const Scenario& scenario,
                                       const Coverage& coverage) const override {
    std::vector<std::string> ways = WorkloadModel::unvalidated(scenario, coverage);
    if (scenario.job.inference.precision == Precision::kInt8)
      ways.emplace_back("no measured run served INT8 weights");
    return ways;
  }

  const RunTable* run_table() const override { return &serving_run_table(); }

  Prediction predict(const Scenario& scenario, MemoryKind memory_kind) const override {
    return predict_serving_run(scenario, memory_kind);
  }

  bool observe(const MeasuredRun& run, const Scenario& scenario, RunWeight weight,
               Observations& out) const override {
    observe_serving_run(run, scenario, weight.measurement, out);
    return true;
  }

  void declare_metrics(const Metrics<JobFacts>& run) const override {
    declare_serving_metrics(run);
  }

  const WorkloadView& view() const override { return serving_view(); }
};

}  // namespace

const WorkloadModel& llm_serving() {
  static const LlmServing kWorkload;
  return kWorkload;
}

}  // namespace rackcast
