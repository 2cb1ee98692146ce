// The keys of a job that workloads share.
#include "workloads/codecs.h"
#include "workloads/declare.h"

namespace rackcast::declare {

// clang-format off
void parallel(Settings& all) {
  const Keys<Parallel> key(all, "parallel.", [](Scenario& s) -> Parallel& { return s.job.parallel; });
  key("tp", &Parallel::tp, kGroupSize, "Tensor-parallel size");
  key("pp", &Parallel::pp, Whole{1, 1024}, "Pipeline stages");
  key("vpp", &Parallel::vpp, Whole{1, 1024}, "Chunks on each stage; above 1, the schedule is interleaved");
  key("cp", &Parallel::cp, Whole{1, 1024}, "Context-parallel size");
  key("cp_kind", &Parallel::cp_kind, Choice<CpKind>{}, "Keys go round a ring; all-to-alls trade tokens for heads; or each rank gathers all the keys", kStack);
  key("ep", &Parallel::ep, kGroupSize, "Expert-parallel size; it does not multiply the GPUs");
  key("attention_dp", &Parallel::attention_dp, kGroupSize, "Serving: a replica's attention groups, each of `tp` GPUs and with its own batch. They share the experts", "`ep` / `tp`");
  key("expert_tp", &Parallel::expert_tp, kGroupSize, "Tensor-parallel size within an expert");
  // The reader checks a given `dp` against the one that it derives.
  all.push_back({"parallel.dp", kGpuCount.type(), "Data-parallel size; checked if given", "GPUs / (tp x cp x pp)",
                 [](const Value& value, Scenario& /*scenario*/) { kGpuCount.read(value); },
                 [](Scenario& s) { return kGpuCount.write(s.job.dp()); }});
  key("micro_batch", &Parallel::micro_batch, kWidth, "Sequences in a microbatch");
  key("zero", &Parallel::zero, Whole{0, 3}, "What is sharded: 0 nothing, 1 the optimizer, 2 and gradients, 3 and weights (FSDP)");
  key("shard_group", &Parallel::shard_group, kGpuCount, "GPUs that share one copy (hybrid sharding)", "dp x cp");
  key("sequence_parallel", &Parallel::sequence_parallel, Flag{}, "Norms and residuals are split over the tensor-parallel group");
  key("recompute", &Parallel::recompute, Recomputation{}, "What the backward pass runs again; a number is a share of the layers, in full");
  key("schedule", &Parallel::schedule, Choice<Schedule>{}, "The order of a stage's passes");
  key("offload_layers", &Parallel::offload_layers, kLayerCount, "Layers of each stage whose activations wait in host memory");
  key("offload", &Parallel::offload, Offload{}, "The optimizer's state is in host memory, and the host updates it");
  key("offloaded", &Parallel::offloaded, codec::OffloadedParts{}, "What lives in host memory. Weights need ZeRO 3, and gradients ZeRO 2; `optimizer` sets `offload`", "none");
  key("first_stage_layers", &Parallel::first_stage_layers, kLayerCount, "Layers in the chunk with the embedding", "an even share");
  key("last_stage_layers", &Parallel::last_stage_layers, kLayerCount, "Layers in the chunk with the loss", "an even share");
}

void software(Settings& all) {
  const Keys<Software> key(all, "software.", [](Scenario& s) -> Software& { return s.job.software; });
  key("preset", &Software::preset, Text{}, "A stack. One that the catalog lacks gets typical constants", "`nemo`, or `primus` on AMD; `vllm` for serving, `ddp` for vision, `cuda` for phases");
  key("date", &Software::date, Month{}, "Picks the stack's generation", "its newest measured");
  key("tuning", &Software::tuning, Choice<Tuning>{}, "A tuned benchmark, or [a production run](method.md#production-runs). A result shows both");
  key("sharder", &Software::sharder, Choice<Sharder>{}, "Whose way of holding weights and gradients decides [the memory](method.md#memory), and how gradients are reduced", kStack);
  key("flash_attention", &Software::flash_attention, Whole{0, 4}, "Its generation: 0 is unfused; 3 and 4 include cuDNN's", kStack);
  key("overlap_dp", &Software::overlap_dp, Flag{}, "Gradients are reduced during the backward pass, and sharded weights prefetched", kStack);
  key("bucket_size", &Software::bucket_size, kAnySize, "With `overlap_dp`, the gradients that are reduced together, in whole layers", "the stack's; else Megatron's 40M parameters, or a million a rank");
  key("overlap_gather", &Software::overlap_gather, Flag{}, "With `overlap_dp`, ZeRO 1 and 2 gather new weights during the first forward pass", kStack);
  key("overlap_tp", &Software::overlap_tp, Flag{}, "Tensor-parallel traffic is pipelined with the GEMMs that need it", kStack);
  key("overlap_tp_backward", &Software::overlap_tp_backward, Flag{}, "Tensor-parallel backward traffic runs beside the weights' gradient", kStack);
  key("overlap_pp", &Software::overlap_pp, Flag{}, "A stage goes on while it sends", kStack);
  key("overlap_ep", &Software::overlap_ep, Flag{}, "The experts' all-to-all runs beside another microbatch's kernels; in serving, across the fabric and where that is faster", kStack);
  key("scatter_pp", &Software::scatter_pp, Flag{}, "Each tensor-parallel rank sends only its share to the next stage", kStack);
  key("compiled", &Software::compiled, Flag{}, "A compiler fuses the small kernels", kStack);
  key("cuda_graphs", &Software::cuda_graphs, Flag{}, "Launches are replayed from a graph", kStack);
  key("fused_norm", &Software::fused_norm, Flag{}, "A norm is one kernel", kStack);
  key("fused_accumulation", &Software::fused_accumulation, Flag{}, "GEMMs add straight into the gradient buffer", kStack);
  key("loss", &Software::loss, Choice<Loss>{}, "How the cross-entropy holds [the logits](method.md#memory)", kStack);
  key("repeats_kv", &Software::repeats_kv, Flag{}, "Keys and values are copied for each query head before fused attention. The copies are kept, and context parallelism sends them", kStack);
  key("parallel_loss", &Software::parallel_loss, Flag{}, "The loss works on each tensor-parallel rank's share of the logits, without gathering them", kStack);
  key("balance_stages", &Software::balance_stages, Flag{}, "The last stage gives up layers for its output layer, even where they divide evenly", kStack);
  key("moe_dispatcher", &Software::moe_dispatcher, Choice<MoeDispatcher>{}, "The fused ones send a token once to each node", kStack);
  key("host_speed", &Software::host_speed, Number{0.005, 100}, "How fast the CPU launches kernels and runs a training step's Python, over a usual server's");
  key("channels_last", &Software::channels_last, Flag{}, "Vision: tensors are laid out NHWC", "the stack's, in 16 bits");
  key("max_sequences", &Software::max_sequences, Whole{1, 1 << 16}, "Serving and RL's rollouts: the most sequences that an attention group runs at once", kStack);
  key("chunk_tokens", &Software::chunk_tokens, Whole{64, 1 << 20}, "Serving: the most tokens that it takes in an iteration", kStack);
  key("preempts", &Software::preempts, Flag{}, "Serving: a request takes KV cache as it grows, and the newest starts again when that is full. Otherwise each reserves its whole length", kStack);
  key("hybrid_engine", &Software::hybrid_engine, Flag{}, "Colocated RL: the trainer itself generates `max_sequences` answers a GPU, and trains on them before it generates more", kStack);
  key("mixed_batches", &Software::mixed_batches, Flag{}, "Serving: prompts share an iteration with decoding. Otherwise decoding waits for them", kStack);
  key("narrow_cache", &Software::narrow_cache, Flag{}, "Serving: FP8 or FP4 GEMMs come with an FP8 KV cache", kStack);
  key("supports", &Software::supports, codec::Choices<Feature>{}, "What a search may use: kinds of parallelism, a schedule, ZeRO levels and kinds of recomputation", kStack);
  key("speedups", &Software::speedups, codec::Choices<Speedup>{}, "What a search may turn on, where there is no `[parallel]` table and the option's own key is not set", kStack);
  key("rules", &Software::rules, codec::Choices<StackRule>{}, "[What the stack demands](studies.md#a-stacks-rules) of a job. A search keeps to them, and any other layout gets a warning", kStack);
  Keys<Scenario>(all, "software.", [](Scenario& s) -> Scenario& { return s; })(
      "calibration", &Scenario::calibration_file, Text{}, "A file that `rackcast calibrate` wrote", "none");
}

void studies(Settings& all) {
  Keys<SearchRules>(all, "search.", [](Scenario& s) -> SearchRules& { return s.search; })(
      "memory_headroom", &SearchRules::memory_headroom, Number{0, 0.9}, "Share of a GPU's memory that a chosen layout leaves free");
  const Keys<Goal> key(all, "plan.", [](Scenario& s) -> Goal& { return s.goal; });
  key("candidates", &Goal::candidates, Texts{}, "Node presets, or files that each describe an offer", "the scenario's node; else the catalog's usual six");
  key("deadline", &Goal::deadline, Amount<Seconds>{&kDeadline, 1, 1e10}, "For the median run, with its checkpoints and failures", "no limit");
  key("budget", &Goal::budget, kMoney, "Capital; when renting, the run's whole rent. Of a shared cluster: capital, commitments, and the period's rent on demand", "no limit");
  key("minimize", &Goal::minimize, Choice<Objective>{}, "`cost` is the run's share of the capital and of the operating cost");
  key("batch_tolerance", &Goal::batch_tolerance, Number{0, 0.5}, "Share by which `training.global_batch` may move, to suit a count of GPUs");
}
// clang-format on

}  // namespace rackcast::declare
