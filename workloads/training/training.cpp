#include "workloads/training/training.h"

#include <fmt/format.h>

#include <utility>

#include "workloads/sizing.h"
#include "workloads/training/layouts.h"
#include "workloads/training/rules.h"
#include "workloads/training/space.h"
#include "workloads/training/speedups.h"
#include "workloads/training/stack_rules.h"

namespace rackcast {

namespace {

// With a layout left to the search, the job may take fewer GPUs than it is offered.
void leave_gpus_idle(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  int& gpus = scenario.job.training.gpus;
  const bool automatic = lowered(config.all.text("training.gpus")) == "auto";
  const FreeKeys& keys = scenario.free;
  const bool shaped = keys[LayoutKey::kTp] || keys[LayoutKey::kPp] || keys[LayoutKey::kCp];
  const bool may_idle = automatic || (shaped && !config.all.has("training.gpus") &&
                                      !config.all.has("parallel.dp") && !scenario.measured);
  if (!may_idle || !config.errors.empty()) return;
  // If no smaller count will do, the layout rules report what is wrong with the full count.
  const int divided = most_gpus_divided(scenario);
  if (divided == 0 || (!automatic && 2 * divided <= gpus)) return;
  scenario.search.offered_gpus = std::exchange(gpus, divided);
  scenario.search.any_count = automatic || divided < scenario.search.offered_gpus;
}

void check_stated_dp(UnresolvedConfig& config) {
  const Job& job = config.scenario.job;
  const Parallel& p = job.parallel;
  const Entry* dp = config.user.find("parallel.dp");
  if (dp == nullptr || job.training.gpus % (std::int64_t{p.tp} * p.cp * p.pp) != 0 ||
      parse_value(dp->value.text()).number() == job.dp())
    return;
  report_problems(config,
                  {{{"parallel.dp", "parallel.tp", "parallel.cp", "parallel.pp", "training.gpus"},
                    fmt::format("{} GPUs / (tp x cp x pp) gives dp = {}, not {}", job.training.gpus,
                                job.dp(), dp->value.text()),
                    "remove dp, which is derived; or set training.gpus"}});
}

bool needs_lora(std::string_view key) {
  return among(key, {"training.base_precision", "training.lora_targets"});
}

void resolve_offload(UnresolvedConfig& config) {
  Parallel& parallel = config.scenario.job.parallel;
  if (!std::exchange(parallel.offloaded[Offloaded::kOptimizer], false)) return;
  if (config.user.has("parallel.offload") && !parallel.offload) {
    config.fail("parallel.offloaded", "the optimizer is listed here, but parallel.offload is false",
                "remove one of them");
  }
  parallel.offload = true;
}

// Where the user gave no layout, the search may also turn on what the user left alone.
Speedups speedups_to_try(const UnresolvedConfig& config) {
  if (config.user.has_table("parallel") || config.scenario.measured) return {};
  constexpr Names<4> kKeys{"software.moe_dispatcher", "software.moe_dispatcher",
                           "software.overlap_ep", "software.cuda_graphs"};
  Speedups open = config.scenario.job.software.speedups;
  for (const Speedup speedup : all_of_enum<Speedup>()) {
    if (config.user.has(kKeys.at(static_cast<std::size_t>(speedup)))) open[speedup] = false;
  }
  return open;
}

// A key of the layout that is "auto" counts as 1.
void resolve_batch(UnresolvedConfig& config) {
  Job& job = config.scenario.job;
  const double microbatches = std::exchange(job.training.accumulation, 0);
  if (microbatches == 0) return;
  const Parallel& layout = job.parallel;
  const double batch = microbatches * layout.micro_batch *
                       std::max(job.training.gpus / layout.tp / layout.cp / layout.pp, 1);
  if (config.all.has("training.global_batch")) {
    config.fail("training.accumulation", "the batch is given twice",
                "keep one of global_batch and accumulation");
  } else if (batch > 1 << 26) {
    config.fail("training.accumulation", fmt::format("it makes a batch of {:.0f}", batch),
                "lower it");
  } else {
    job.training.global_batch = static_cast<int>(batch);
  }
}

}  // namespace

bool TrainingWorkload::applies(std::string_view key, const Job& job) const {
  if (key == "training.document_len") return job.training.document_mask;
  return !needs_lora(key) || job.training.lora_rank > 0;
}

std::string TrainingWorkload::why_unused(std::string_view key, const Job& job) const {
  if (key == "training.document_len") return "without training.document_mask";
  return needs_lora(key) ? "without training.lora_rank" : WorkloadModel::why_unused(key, job);
}

void TrainingWorkload::resolve(UnresolvedConfig& config) const {
  Job& job = config.scenario.job;
  resolve_offload(config);
  if (job.training.document_mask && job.training.document_len == 0)
    job.training.document_len = job.training.seq_len;
  config.scenario.search.may_try = speedups_to_try(config);
  resolve_size(config);
  resolve_batch(config);
  leave_gpus_idle(config);
  resolve_length(config);
  // A published layout may state a larger ep than a stage has ranks, so it is clamped to those.
  const int expert_ranks = job.stage_ranks() / job.parallel.expert_tp;
  if (config.scenario.measured && job.parallel.ep > expert_ranks)
    job.parallel.ep = std::max(expert_ranks, 1);
  if (!config.user.has("training.freeze_vision") && job.model.tower.images > 0)
    job.model.tower.frozen = job.training.lora_rank > 0;
  // Models with gated MLPs are recent enough to be trained without dropout.
  if (!config.user.has("training.dropout") && job.model.gated_mlp) job.training.dropout = false;
}

std::vector<Problem> TrainingWorkload::cluster_rules(const Job& job, const Cluster& cluster) const {
  std::vector<Problem> problems = size_problems(job, cluster);
  check_precision(job, cluster, "training.precision", problems);
  return problems;
}

std::vector<Problem> TrainingWorkload::layout_rules(const Job& job) const {
  return training_layout_problems(job);
}

void TrainingWorkload::check(UnresolvedConfig& config) const {
  check_stated_dp(config);
  const Scenario& scenario = config.scenario;
  const Training& training = scenario.job.training;
  const bool known_to_divide = scenario.search.offered_gpus > 0;
  if (!config.errors.empty() || scenario.measured || !any(scenario.free) || known_to_divide) return;
  const int divided = most_gpus_divided(scenario);
  if (divided == training.gpus) return;
  config.fail(
      config.user.has("training.gpus") ? "training.gpus" : "training.global_batch",
      no_layout_divides(scenario.job),
      divided > 0
          ? fmt::format("change the batch, or run on part of the cluster with training.gpus = {}",
                        divided)
          : "change the batch, or the keys that [parallel] fixes");
}

std::vector<int> TrainingWorkload::lockstep_spans(const Job& job) const {
  return {job.parallel.tp, job.parallel.tp * job.parallel.cp, job.expert_span()};
}

Choices TrainingWorkload::choose_layouts(const Scenario& scenario,
                                         const SearchOptions& options) const {
  return training_layouts(scenario, options);
}

std::optional<Alternative> TrainingWorkload::nearest_fit(const Scenario& scenario) const {
  return rackcast::nearest_fit(scenario);
}

Issues TrainingWorkload::launch_issues(const Job& job) const {
  return broken_rules(job, job.software.rules, job.software.preset);
}

// A benchmark may force the router to be even, and a real run cannot.
std::optional<Job> TrainingWorkload::tuned_as(const Job& job, Tuning tuning) const {
  Job other = job;
  other.software.tuning = tuning;
  if (tuning != job.software.tuning && tuning == Tuning::kProduction &&
      job.training.moe_routing == MoeRouting::kEven)
    other.training.moe_routing = MoeRouting::kReal;
  return other;
}

Flops TrainingWorkload::flops_per_step(const Job& job) const { return training_step_flops(job); }

double TrainingWorkload::share_of_peak(const Job& job, const Gpu& gpu, Seconds step) const {
  return training_step_flops(job) / step / (gpu.peak(job.training.precision) * job.training.gpus);
}

ModelSize TrainingWorkload::model_size(const Job& job) const {
  return {parameters(job.model), active_parameters(job.model), trainable_parameters(job)};
}

// The trained weights and the optimizer's state, once.
SavedState TrainingWorkload::saved_state(const Job& job) const {
  const BytesPerParameter each = bytes_per_parameter(job);
  return {(each.weights + each.optimizer) * trainable_parameters(job),
          data_groups(job, false).copies.size};
}

// An oversubscribed fabric seldom folds, so a large job is judged on fewer data-parallel replicas,
// each with the same work. They still fill several rows of leaves.
Job TrainingWorkload::fabric_proxy(const Job& job) const {
  constexpr int kFewestInStage = 1024;
  Job proxy = job;
  for (Job half = job; half.stage_ranks() >= 2 * kFewestInStage && half.dp() % 2 == 0;
       proxy = half) {
    half.training.gpus /= 2;
    half.training.global_batch = ceil_div(half.training.global_batch, 2);
    if (!training_layout_problems(half).empty()) break;
  }
  return proxy;
}

// Enough to hold the model's state and, at the data sheet's rate, to meet the deadline.
std::optional<StepFloor> TrainingWorkload::step_floor(const Scenario& scenario, TimedShapes& shapes,
                                                      Closeness closeness) const {
  return floor_with_speedups(scenario, shapes, closeness);
}

double TrainingWorkload::fewest_gpus(const Scenario& scenario, Seconds deadline) const {
  const Job& job = scenario.job;
  const FlopRate peak = scenario.cluster.gpu.peak(job.training.precision);
  const Flops work =
      training_step_flops(job) * (job.training.tokens / job.training.tokens_per_step());
  return std::max(
      job.parallel.offloads_state() ? 0 : WorkloadModel::fewest_gpus(scenario, deadline),
      peak > FlopRate{} && !scenario.cluster.whole_gpu ? work / peak / deadline : 0);
}

}  // namespace rackcast
