// Read from Megatron-LM's arguments.py, transformer_config.py and schedules.py (Core 0.20), from
// PyTorch's pipeline schedules, and from torchtitan, nanotron and Megatron-DeepSpeed.
#include "workloads/training/stack_rules.h"

#include <fmt/format.h>

#include <algorithm>

namespace rackcast {
namespace {

struct StackRuleCheck {
  StackRule rule;
  bool (*broken_by)(const Job&);
  std::string_view key;
  std::string_view demand;  // as it follows "megatron needs"
  std::string_view remedy;
};

bool interleaves(const Job& job) { return job.parallel.pp > 1 && job.parallel.vpp > 1; }

bool has_zero_bubble(const Job& job) {
  return job.parallel.pp > 1 && job.parallel.schedule == Schedule::kZeroBubble;
}

bool recomputes(const Job& job, RecomputeKind kind) { return job.parallel.recompute.kind == kind; }

bool splits_sequences(const Job& job) {
  return job.parallel.tp > 1 && job.parallel.sequence_parallel;
}

bool has_uneven_shards(const Job& job) {
  const Parallel& p = job.parallel;
  const Model& m = job.model;
  if (splits_sequences(job) && job.training.seq_len % (std::int64_t{p.tp} * p.cp) != 0) return true;
  if (m.ffn_hidden % p.tp != 0 && m.has(FeedForwardKind::kDense)) return true;
  if (m.experts == 0) return false;
  const int copies = p.zero > 0 && p.shard_group > 0 ? job.dp() * p.cp / p.shard_group : 1;
  return m.expert_ffn_hidden % p.expert_tp != 0 || m.shared_expert_ffn_hidden % p.tp != 0 ||
         job.stage_ranks() / job.expert_span() % std::max(copies, 1) != 0;
}

// Only a graph of the whole step can hold full recomputation, and experts that take however many
// tokens they are sent have no fixed shape. No graph can draw a dropout mask a second time.
bool graphs_dynamic_work(const Job& job) {
  const bool dropless = job.model.experts > 0 && job.training.moe_routing != MoeRouting::kDrop;
  const bool whole_step = recomputes(job, RecomputeKind::kFull) || job.parallel.offload_layers > 0;
  return job.software.cuda_graphs &&
         ((dropless && whole_step) || (recomputes(job, RecomputeKind::kSelective) &&
                                       job.training.dropout && !job.model.latent()));
}

// clang-format off
constexpr std::array kStackRuleChecks{
  StackRuleCheck{StackRule::kWholeRounds,
    [](const Job& j) { return interleaves(j) && j.microbatches() % j.parallel.pp != 0; },
    "training.global_batch", "an interleaved pipeline's microbatches to divide by pp",
    "use vpp = 1, or a batch that divides by dp x micro_batch x pp"},
  StackRuleCheck{StackRule::kEqualRounds,
    [](const Job& j) {
      return interleaves(j) && j.microbatches() % std::max(j.microbatches() / j.parallel.pp, 1) != 0;
    },
    "training.global_batch", "an interleaved pipeline's microbatches to divide into floor(microbatches / pp) equal rounds",
    "use vpp = 1, or a batch that divides by dp x micro_batch x pp"},
  StackRuleCheck{StackRule::kInterleavingOverlaps,
    [](const Job& j) { return interleaves(j) && j.parallel.pp == 2 && !j.software.overlap_pp; },
    "parallel.vpp", "overlapped sends to interleave a pipeline of two stages",
    "use vpp = 1, or more stages"},
  StackRuleCheck{StackRule::kEvenStages,
    [](const Job& j) { return j.model.layers % j.chunks() != 0; },
    "parallel.pp", "the layers to divide by pp x vpp", "change pp or vpp"},
  StackRuleCheck{StackRule::kEvenShards, has_uneven_shards,
    "parallel.tp", "the MLPs' widths, a split sequence and the experts' copies to divide evenly among their GPUs",
    "change tp, expert_tp or shard_group"},
  StackRuleCheck{StackRule::kKvHeadsSplit,
    [](const Job& j) { return !j.model.latent() && j.model.kv_heads % j.parallel.tp != 0; },
    "parallel.tp", "the KV heads to divide by tp", "lower tp"},
  StackRuleCheck{StackRule::kZeroBubbleInterleaves,
    [](const Job& j) { return has_zero_bubble(j) && j.parallel.vpp == 1; },
    "parallel.schedule", "at least two chunks a stage for the zero-bubble schedule",
    "use vpp = 2, or the 1f1b schedule"},
  StackRuleCheck{StackRule::kZeroBubbleWholeSequences,
    [](const Job& j) { return has_zero_bubble(j) && splits_sequences(j); },
    "parallel.schedule", "sequence parallelism to be off for the zero-bubble schedule",
    "set sequence_parallel = false, or use the 1f1b schedule"},
  StackRuleCheck{StackRule::kUnshardedPipeline,
    [](const Job& j) { return j.parallel.pp > 1 && j.parallel.zero >= 2; },
    "parallel.zero", "ZeRO 0 or 1 in a pipeline", "use zero = 1, or pp = 1"},
  StackRuleCheck{StackRule::kCpAlone,
    [](const Job& j) {
      const Parallel& p = j.parallel;
      return p.cp > 1 && (p.tp > 1 || p.pp > 1 || j.model.heads % p.cp != 0);
    },
    "parallel.cp", "tp = 1, pp = 1 and heads that divide by cp for context parallelism", "use cp = 1"},
  StackRuleCheck{StackRule::kCpFusedAttention,
    [](const Job& j) { return j.parallel.cp > 1 && j.software.flash_attention == 0; },
    "parallel.cp", "fused attention for context parallelism", "use cp = 1, or raise software.flash_attention"},
  StackRuleCheck{StackRule::kOffloadAlone,
    [](const Job& j) {
      const Parallel& p = j.parallel;
      return p.offload_layers > 0 &&
             (p.pp > 1 || !recomputes(j, RecomputeKind::kNone) || p.offload_layers >= j.model.layers);
    },
    "parallel.offload_layers", "pp = 1, no recomputation and one layer left on the GPU to offload activations",
    "change those, or set offload_layers = 0"},
  StackRuleCheck{StackRule::kGraphsStatic, graphs_dynamic_work,
    "software.cuda_graphs", "CUDA graphs to hold neither recomputed dropout, nor dropless experts with full recomputation or offloading",
    "turn cuda_graphs off, or change parallel.recompute"},
  StackRuleCheck{StackRule::kExpertsSplitSequences,
    [](const Job& j) { return j.model.experts > 0 && j.parallel.tp > 1 && !splits_sequences(j); },
    "parallel.sequence_parallel", "sequence parallelism where a model with experts has tp above 1",
    "set sequence_parallel = true"},
  StackRuleCheck{StackRule::kExpertBiasUnsplit,
    [](const Job& j) { return j.model.experts > 0 && j.model.bias && j.parallel.expert_tp > 1; },
    "parallel.expert_tp", "experts with biases to be whole", "use expert_tp = 1"},
  StackRuleCheck{StackRule::kEpOverlapInterleaves,
    [](const Job& j) {
      const bool unfit = j.model.mtp_layers > 1 || bytes_per_value(working_precision(j.training.precision)) > 2;
      const bool unscheduled = (j.parallel.pp > 1 && !interleaves(j)) || recomputes(j, RecomputeKind::kFull);
      return j.software.overlap_ep && j.model.experts > 0 && (unfit || (j.parallel.ep > 1 && unscheduled));
    },
    "software.overlap_ep", "a pipeline to be interleaved, no full recomputation, 16-bit activations and at most one multi-token layer to overlap the experts' all-to-all",
    "change those, or turn overlap_ep off"},
  StackRuleCheck{StackRule::kDeepEpDropless,
    [](const Job& j) {
      return j.model.experts > 0 && j.training.moe_routing == MoeRouting::kDrop &&
             j.software.moe_dispatcher == MoeDispatcher::kDeepEp;
    },
    "software.moe_dispatcher", "DeepEP to run without dropping and padding",
    "choose another moe_dispatcher or training.moe_routing"},
  StackRuleCheck{StackRule::kExpertRecomputeCurrentScaling,
    [](const Job& j) {
      return j.model.experts > 0 && recomputes(j, RecomputeKind::kSelective) &&
             j.training.precision == Precision::kFp8 && j.training.fp8_scaling == Fp8Scaling::kDelayed;
    },
    "parallel.recompute", "FP8 scales that are not delayed to recompute the experts' activations",
    "change recompute or training.fp8_scaling"}};
// clang-format on
static_assert(kStackRuleChecks.size() == names(StackRule{}).size() &&
              std::ranges::is_sorted(kStackRuleChecks, {}, &StackRuleCheck::rule));

}  // namespace

bool breaks(const Job& job, StackRule rule) {
  return job.software.rules[rule] &&
         kStackRuleChecks.at(static_cast<std::size_t>(rule)).broken_by(job);
}

int broken_rule_count(const Job& job) {
  return static_cast<int>(
      std::count_if(kStackRuleChecks.begin(), kStackRuleChecks.end(),
                    [&](const auto& check) { return breaks(job, check.rule); }));
}

Issues broken_rules(const Job& job, const StackRules& rules, std::string_view stack) {
  Issues issues;
  for (const StackRuleCheck& check : kStackRuleChecks) {
    if (!rules[check.rule] || !check.broken_by(job)) continue;
    issues.push_back(
        warning("stack_rule", std::string(check.key),
                fmt::format("{} would not launch this job: it needs {} (the rule \"{}\"); {}",
                            stack, check.demand, name_of(check.rule), check.remedy)));
  }
  return issues;
}

}  // namespace rackcast
