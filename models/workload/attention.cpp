// The attention half of a layer.
#include "models/workload/block_writer.h"

namespace rackcast {
namespace {

struct Heads {
  double queries;
  double keys;  // a GPU with no whole group of its own keeps a copy of one
  double qk_dim;
  double v_dim;
};

Heads local_heads(const Job& job) {
  const Model& m = job.model;
  const int kv = m.latent() ? m.heads : m.kv_heads;
  return {1.0 * ceil_div(m.heads, job.parallel.tp), 1.0 * ceil_div(kv, job.parallel.tp),
          1.0 * m.qk_dim(), 1.0 * m.v_dim()};
}

void write_projections(BlockWriter& out, const Heads& heads) {
  const double outputs = (heads.queries + 2 * heads.keys) * heads.qk_dim;
  out.linear({.name = "qkv",
              .tokens = out.tokens,
              .inputs = 1.0 * out.job.model.hidden,
              .outputs = outputs,
              .cut = Cut::kColumns,
              .per_op_redone = heads.keys * heads.qk_dim / outputs,
              .matrices = 3});
}

// Queries, keys and values come up from narrow latents (DeepSeek-V2, section 2.1). It is these
// cheap products that selective recomputation runs again.
void write_latent_projections(BlockWriter& out, const Heads& heads) {
  const Model& m = out.job.model;
  out.linear({.name = "latents",
              .tokens = out.own_tokens,
              .inputs = 1.0 * m.hidden,
              .outputs = 1.0 * m.q_lora_rank + m.kv_lora_rank + m.qk_rope_head_dim});
  if (m.q_lora_rank > 0) out.norm(out.own_tokens, m.q_lora_rank);
  out.norm(out.own_tokens, m.kv_lora_rank);
  out.selective = true;
  out.linear({.name = "queries",
              .tokens = out.tokens,
              .inputs = 1.0 * (m.q_lora_rank > 0 ? m.q_lora_rank : m.hidden),
              .outputs = heads.queries * heads.qk_dim,
              .cut = Cut::kColumns,
              .per_op_redone = 1});
  out.linear({.name = "keys and values",
              .tokens = out.tokens,
              .inputs = 1.0 * m.kv_lora_rank,
              .outputs = heads.queries * (m.qk_nope_head_dim + heads.v_dim),
              .cut = Cut::kColumns});
}

// The scores go through memory, whole: the mask saves no products.
void write_unfused_core(BlockWriter& out, const Heads& heads) {
  const Job& job = out.job;
  const double keys = job.training.seq_len;
  const double queries = keys / job.parallel.cp;
  const double batch = job.parallel.micro_batch * heads.queries;
  const auto product = [&](std::string_view name, double m, double n, double k) {
    return Op{name, Matmul{m, n, k, batch, out.precision, bytes_per_value(out.precision)}};
  };
  const Bytes scores = out.values(batch * queries * keys);
  // Only 16-bit scores have a kernel that scales, masks and normalises at once.
  const double passes = bytes_per_value(out.precision) > 2 ? 3 : 1;
  const Bytes swept = scores * job.stack.softmax_traffic;

  if (job.parallel.cp > 1) {
    const Bytes kv =
        out.values(job.parallel.micro_batch * keys * heads.keys * (heads.qk_dim + heads.v_dim));
    out.exchange("gather keys", {Peers::kContext, {Collective::kAllGather, kv}});
  }
  const Op score_gradient = product("scores", queries, heads.qk_dim, keys);
  out.add({product("scores", queries, keys, heads.qk_dim)}, {score_gradient, score_gradient});
  out.add({{"softmax", Sweep{2 * passes * swept}, passes}},
          {{"softmax", Sweep{(2 * passes + 1) * swept}, passes}});
  out.save(scores);
  if (job.training.dropout) {
    const Bytes mask{batch * queries * keys};
    const Op dropout{"attention dropout", Sweep{2 * swept + mask}};
    out.add({dropout}, {dropout});
    out.save(scores + mask);
  }
  const Op mix = product("weighted values", queries, heads.v_dim, keys);
  out.add({mix}, {product("weighted values", queries, keys, heads.v_dim), mix});
  out.needs_working(2 * scores);
}

// With context parallelism the keys and values go round a ring, one rank's share at a time, beside
// the kernel that works on the previous share (Liu et al., Ring Attention, 2023). The sequence is
// dealt out so that every step has the same work.
void write_fused_core(BlockWriter& out, const Heads& heads, bool windowed) {
  const Job& job = out.job;
  const int cp = job.parallel.cp;
  const double keys = job.model.patch_size > 0 ? job.training.seq_len  // no mask
                                               : mean_keys(job.training.seq_len,
                                                           windowed ? job.model.sliding_window : 0);
  Attention kernel{.batch = 1.0 * job.parallel.micro_batch,
                   .heads = heads.queries,
                   .kv_heads = heads.keys,
                   .queries = 1.0 * job.training.seq_len / cp,
                   .keys = keys / cp,
                   .head_dim = heads.qk_dim,
                   .v_head_dim = heads.v_dim,
                   .generation = job.software.flash_attention,
                   .precision = job.training.fp8_attention ? Precision::kFp8 : out.precision};
  const Bytes kv = out.values(out.tokens * heads.keys * (heads.qk_dim + heads.v_dim));
  const Bytes result = out.values(out.tokens * heads.queries * heads.v_dim);

  const auto ring = [&](Bytes passed_on) {
    std::vector<Op> ops;
    for (int step = 0; step < cp; ++step) {
      if (step + 1 < cp) {
        ops.push_back(
            {"pass keys on",
             Exchange{Peers::kContext, {Collective::kSendRecv, passed_on}, Overlap::kBeside}});
      }
      ops.push_back({"attention", kernel, 2});
      if (cp > 1) ops.push_back({"merge partial results", Sweep{3 * result}, 2});
    }
    return ops;
  };
  const std::vector<Op> forward = ring(kv);
  kernel.backward = true;
  out.per_op_kept = true;
  out.add(forward, ring(2 * kv));  // the keys' gradients travel with them
  if (job.parallel.recompute.kind == RecomputeKind::kPerOp) out.save(result);
  out.per_op_kept = false;
}

}  // namespace

void write_attention(BlockWriter& out, bool windowed) {
  const Job& job = out.job;
  const Heads heads = local_heads(job);
  const bool fused = job.software.flash_attention > 0;
  out.norm(out.own_tokens, job.model.hidden);
  if (job.model.latent()) {
    write_latent_projections(out, heads);
  } else {
    write_projections(out, heads);
  }
  const Bytes qk = out.values(out.tokens * (heads.queries + heads.keys) * heads.qk_dim);
  const Bytes v = out.values(out.tokens * heads.keys * heads.v_dim);
  if (job.model.learned_positions == 0) out.elementwise("rotary", 2 * qk, 2 * qk, 2);
  out.save(qk + v);
  // The gradients of the queries, keys and values are joined again, and often transposed.
  out.elementwise("split heads", v, 2 * (qk + v));

  out.selective = !(job.model.latent() && fused);
  if (fused) {
    write_fused_core(out, heads, windowed);
  } else {
    write_unfused_core(out, heads);
  }
  out.selective = false;
  out.linear({.name = "attention output",
              .tokens = out.tokens,
              .inputs = heads.queries * heads.v_dim,
              .outputs = 1.0 * job.model.hidden,
              .cut = Cut::kRows,
              .per_op_redone = 1});
  out.residual();
}

}  // namespace rackcast
