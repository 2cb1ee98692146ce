#include "models/layers/attention_core.h"

#include "models/layers/block_writer.h"
#include "models/layers/layer_constants.h"

namespace rackcast {
namespace {

struct CorePasses {
  std::vector<Op> forward;
  std::vector<Op> backward;
};

Op attention_op(Attention kernel, bool backward) {
  kernel.backward = backward;
  return {"attention", kernel, 2};
}

Op context_op(std::string_view name, Collective op, Bytes size,
              Overlap overlap = Overlap::kBlocking) {
  return {name, Exchange{ProcessGroup::kContext, {op, size}, overlap}};
}

// The keys and values go round a ring, one rank's share at a time, beside the kernel that works on
// the previous share (Liu et al., Ring Attention, 2023). The sequence is dealt out so that every
// step has the same work. The keys' gradients travel with them.
CorePasses ring_core(Attention kernel, int cp, Bytes kv, Bytes result) {
  kernel.keys /= cp;
  const auto ring = [&](bool backward) {
    std::vector<Op> ops;
    for (int step = 0; step < cp; ++step) {
      if (step + 1 < cp) {
        ops.push_back(context_op("pass keys on", Collective::kSendRecv, backward ? 2 * kv : kv,
                                 Overlap::kBeside));
      }
      ops.push_back(attention_op(kernel, backward));
      if (cp > 1) ops.push_back({"merge partial results", Elementwise{3 * result}, 2});
    }
    return ops;
  };
  return {ring(false), ring(true)};
}

// Each rank gathers all the keys and values in both passes, as Llama 3 does.
CorePasses gathering_core(const Attention& kernel, int cp, Bytes kv) {
  const Op gather = context_op("gather keys", Collective::kAllGather, kv * cp);
  return {{gather, attention_op(kernel, false)},
          {gather, attention_op(kernel, true),
           context_op("scatter keys", Collective::kReduceScatter, kv * cp)}};
}

// All-to-alls trade each rank's tokens for its heads, and back (Jacobs et al., DeepSpeed Ulysses,
// 2023). Key heads are repeated if there are fewer than ranks.
CorePasses ulysses_core(Attention kernel, int cp, Bytes kv, Bytes queries, Bytes result) {
  const double kv_heads = std::ceil(kernel.kv_heads / cp);
  const Bytes inputs = queries + kv * (kv_heads * cp / kernel.kv_heads);
  kernel.queries *= cp;
  kernel.heads = std::ceil(kernel.heads / cp);
  kernel.kv_heads = kv_heads;
  const auto pass = [&](bool backward, Bytes before, Bytes after) {
    return std::vector<Op>{{"pack heads", Elementwise{4 * (before + after)}, 8},
                           context_op("tokens for heads", Collective::kAllToAll, before),
                           attention_op(kernel, backward),
                           context_op("heads for tokens", Collective::kAllToAll, after)};
  };
  return {pass(false, inputs, result), pass(true, result, inputs)};
}

// Megatron has a kernel that scales, masks and normalises 16-bit scores at once. Any others go
// through PyTorch's operations for each, and take the softmax in FP32.
void write_softmax(BlockWriter& out, Bytes scores) {
  const Job& job = out.job;
  const bool narrow = bytes_per_value(out.precision) < 4;
  out.save(scores);
  if (narrow && (job.software.fused_norm || job.software.compiled)) {
    const Bytes each = scores * job.stack.softmax_traffic;
    return out.add({{"softmax", Elementwise{2 * each}}}, {{"softmax", Elementwise{3 * each}}});
  }
  const Bytes each = scores * job.stack.named[kEagerSoftmaxTraffic];
  out.add({{"softmax", Elementwise{(narrow ? 10 : 6) * each}, narrow ? 4.0 : 3.0}},
          {{"softmax", Elementwise{(narrow ? 14 : 7) * each}, narrow ? 4.0 : 3.0}});
  if (narrow) out.save(2 * scores);
}

}  // namespace

// Unfused attention writes the whole score matrix to memory, and the causal mask saves no FLOPs.
void write_unfused_core(BlockWriter& out, const Heads& heads) {
  const Job& job = out.job;
  const double keys = job.training.seq_len;
  const double queries = keys / job.parallel.cp;
  const double batch = job.parallel.micro_batch * heads.queries;
  const auto gemm = [&](std::string_view name, double m, double n, double k) {
    return Op{name, Matmul{m, n, k, batch, out.precision, bytes_per_value(out.precision)}};
  };
  const Bytes scores = out.values(batch * queries * keys);
  const Bytes streamed = scores * job.stack.softmax_traffic;

  if (job.parallel.cp > 1) {
    const Bytes kv =
        out.values(job.parallel.micro_batch * keys * heads.keys * (heads.qk_dim + heads.v_dim));
    out.exchange("gather keys", {ProcessGroup::kContext, {Collective::kAllGather, kv}});
  }
  const Op score_gradient = gemm("scores", queries, heads.qk_dim, keys);
  out.add({gemm("scores", queries, keys, heads.qk_dim)}, {score_gradient, score_gradient});
  write_softmax(out, scores);
  if (job.training.dropout) {
    const Bytes mask{batch * queries * keys};
    const Op dropout{"attention dropout", Elementwise{2 * streamed + mask}};
    out.add({dropout}, {dropout});
    out.save(scores + mask);
  }
  const Op mix = gemm("weighted values", queries, heads.v_dim, keys);
  out.add({mix}, {gemm("weighted values", queries, keys, heads.v_dim), mix});
  out.needs_working(2 * scores);
}

void write_fused_core(BlockWriter& out, const Heads& heads, double keys) {
  const Job& job = out.job;
  const int cp = job.parallel.cp;
  const Attention kernel{.batch = 1.0 * job.parallel.micro_batch,
                         .heads = heads.queries,
                         .kv_heads = heads.keys,
                         .queries = 1.0 * job.training.seq_len / cp,
                         .keys = keys,
                         .head_dim = heads.qk_dim,
                         .v_head_dim = heads.v_dim,
                         .generation = job.software.flash_attention,
                         .precision = job.training.fp8_attention ? Precision::kFp8 : out.precision};
  const Bytes queries = out.values(out.tokens * heads.queries * heads.qk_dim);
  const Bytes kv = out.values(out.tokens * heads.keys * (heads.qk_dim + heads.v_dim));
  const Bytes result = out.values(out.tokens * heads.queries * heads.v_dim);

  const CpKind kind = cp > 1 ? job.parallel.cp_kind : CpKind::kRing;
  const CorePasses passes = kind == CpKind::kRing ? ring_core(kernel, cp, kv, result)
                            : kind == CpKind::kUlysses
                                ? ulysses_core(kernel, cp, kv, queries, result)
                                : gathering_core(kernel, cp, kv);
  if (kind == CpKind::kAllGather) out.needs_working(2 * kv * cp);
  out.per_op_kept = true;
  out.add(passes.forward, passes.backward);
  if (job.parallel.recompute.kind == RecomputeKind::kPerOp) out.save(result);
  out.per_op_kept = false;
}

// A query sees the key x tokens back with the chance exp(-x / document_len), and a share
// 1 - x / seq_len of the queries have that many before them.
double keys_in_documents(int seq_len, int window, int document_len) {
  const double reach = window > 0 ? std::min(window, seq_len) : seq_len;
  const double mean = document_len;
  const double within = -std::expm1(-reach / mean);
  return mean * (within - (mean * within - reach * (1 - within)) / seq_len);
}

}  // namespace rackcast
