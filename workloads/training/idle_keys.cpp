// Training's keys that do nothing beside its other keys.
#include "workloads/training/training.h"

namespace rackcast {
namespace {

void idle_layout_keys(const Scenario& scenario, IdleKeys& idle) {
  const Job& job = scenario.job;
  const Parallel& p = job.parallel;
  const auto is = [&](LayoutKey key, bool holds) { return holds && !scenario.free[key]; };
  using enum LayoutKey;
  idle.when(is(kTp, p.tp == 1), "without tensor parallelism",
            {"parallel.sequence_parallel", "software.overlap_tp", "software.overlap_tp_backward",
             "software.scatter_pp", "software.parallel_loss"});
  const auto& free = scenario.free.values;
  idle.when(std::find(free.begin(), free.end(), false) != free.end(), "beside a [parallel] table",
            {"software.speedups"});
  idle.when(is(kCp, p.cp == 1), "without context parallelism", {"parallel.cp_kind"});
  idle.when(job.software.flash_attention == 0, "without fused attention",
            {"parallel.cp_kind", "training.document_mask", "training.document_len",
             "software.repeats_kv"});
  idle.when(job.model.kv_heads == job.model.heads, "without grouped-query attention",
            {"software.repeats_kv"});
  idle.when(is(kZero, p.offloaded[Offloaded::kWeights] && !p.offloads_weights()),
            "on the weights but under ZeRO 3 with no pipeline", {"parallel.offloaded"});
  idle.when(is(kZero, p.offloaded[Offloaded::kGradients] && !p.offloads_gradients()),
            "on the gradients but under ZeRO 2 or 3 with no pipeline", {"parallel.offloaded"});
  idle.when(p.offloaded[Offloaded::kActivations], "where all the activations are offloaded",
            {"parallel.offload_layers"});
  idle.when(p.schedule == Schedule::kDualPipe, "under DualPipe, which includes it",
            {"software.overlap_ep"});
  idle.when(is(kPp, p.pp == 1), "without a pipeline",
            {"software.overlap_pp", "software.scatter_pp", "software.balance_stages",
             "parallel.first_stage_layers", "parallel.last_stage_layers"});
  idle.when(job.model.experts == 0, "without experts",
            {"parallel.ep", "parallel.expert_tp", "software.overlap_ep", "software.moe_dispatcher",
             "training.moe_routing"});
  idle.when(is(kZero, p.zero == 0), "under ZeRO 0", {"parallel.shard_group"});
  idle.when(is(kZero, p.zero == 0 || (p.zero == 3 && is(kPp, p.pp == 1))), "but under ZeRO 1 and 2",
            {"software.overlap_gather"});
  idle.when(is(kZero, p.zero == 3), "under ZeRO 3, which sends a layer at a time",
            {"software.bucket_size"});
  const bool one_copy = job.training.gpus == 1 ||
                        (is(kTp, is(kPp, job.stage_ranks() == p.tp)) && job.expert_span() == 1);
  idle.when(one_copy && scenario.search.offered_gpus <= job.training.gpus,
            "without data parallelism",
            {"parallel.shard_group", "software.overlap_gather", "software.bucket_size"});
  idle.when(one_copy && scenario.search.offered_gpus <= job.training.gpus,
            "on the step without data parallelism", {"software.overlap_dp"});
  idle.when(job.software.overlap_tp, "beside software.overlap_tp, which includes it",
            {"software.overlap_tp_backward"});
  idle.when(p.sequence_parallel, "under sequence parallelism, which already splits the sends",
            {"software.scatter_pp"});
  // The switches speed up a reduce-scatter or an all-gather only if it is small.
  const bool sums_gradients = !is(kZero, p.zero > 0 && p.shard_group == 0);
  const bool sums_activations = !is(kTp, p.tp == 1 || (p.tp == 2 && p.sequence_parallel));
  idle.when(!sums_gradients && !sums_activations && p.expert_tp == 1,
            "on the step: it speeds up all-reduces and small gathers, and this layout has none "
            "that it takes",
            {"fabric.sharp", "gpu.switch_reduction"});
  idle.when(!job.software.overlap_dp, "without software.overlap_dp", {"software.overlap_gather"});
  idle.when(!job.software.overlap_dp && is(kZero, p.zero < 2), "without software.overlap_dp",
            {"software.bucket_size"});
}

}  // namespace

void TrainingWorkload::find_idle_keys(const Scenario& scenario, IdleKeys& idle) const {
  const Training& training = scenario.job.training;
  idle_model_keys(scenario.job.model, idle);
  idle_layout_keys(scenario, idle);
  const bool resnet = scenario.job.model.convolutional();
  idle.when(resnet, "on a ResNet",
            {"training.fp8_attention", "training.dropout", "parallel.offload_layers",
             "software.flash_attention", "software.fused_norm"});
  idle.when(scenario.job.model.takes_images(), "on a model of images", {"software.loss"});
  idle.when(training.lora_rank > 0, "under LoRA", {"software.fused_accumulation"});
  idle.when(!is_low_precision(training.precision), "without FP8", {"training.fp8_scaling"});
}

bool TrainingWorkload::computes_in(const Job& job, Precision precision) const {
  const Training& training = job.training;
  return precision == training.precision || precision == working_precision(training.precision) ||
         (precision == Precision::kFp8 && training.fp8_attention);
}

}  // namespace rackcast
