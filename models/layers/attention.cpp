#include "models/layers/attention.h"

#include "models/layers/attention_core.h"
#include "models/layers/block_writer.h"

namespace rackcast {

Linear SoftmaxAttention::output_projection(const Model& model, const Heads& heads) {
  return {.name = "attention output",
          .inputs = heads.queries * heads.v_dim,
          .outputs = 1.0 * model.hidden,
          .cut = Cut::kRows,
          .per_op_redone = 1,
          .kind = WeightKind::kAttentionOutput};
}

double SoftmaxAttention::padded_to_tile(double heads) {
  constexpr double kRows = 64;  // of a Hopper tensor-core instruction
  return kRows * std::ceil(heads / kRows);
}

KeySpan SoftmaxAttention::key_span(const Model& model, int seq_len, int window) const {
  return {model.patch_size > 0 ? seq_len : mean_keys(seq_len, window)};  // a ViT has no mask
}

Bytes SoftmaxAttention::state_bytes(const Model& model, const Sharding& sharding, double context,
                                    Precision precision) const {
  return Bytes{context * bytes_per_value(precision) * cached_values(model, sharding)};
}

double SoftmaxAttention::vector_parameters(const Model& model) const {
  const double norms = model.hidden + inner_norms(model);
  if (!model.bias) return norms;
  return 2 * norms + (model.heads + 2.0 * model.kv_heads) * model.head_dim + model.hidden;
}

double SoftmaxAttention::core_multiplies(const Model& model, int seq_len, int window) const {
  const Heads all = heads(model, {});
  return key_span(model, seq_len, window).keys * all.queries * (all.qk_dim + all.v_dim);
}

void SoftmaxAttention::write(BlockWriter& out, int window) const {
  const Job& job = out.job;
  KeySpan span = key_span(job.model, job.training.seq_len, window);
  if (job.training.document_mask && job.model.patch_size == 0) {
    span.keys = std::min(
        span.keys, keys_in_documents(job.training.seq_len, window, job.training.document_len));
  }
  write_over(out, span);
}

void SoftmaxAttention::write_output(BlockWriter& out, const std::vector<Linear>& linears) const {
  out.apply(linears.back(), out.tokens);
}

void SoftmaxAttention::write_over(BlockWriter& out, KeySpan span) const {
  const Job& job = out.job;
  const Heads own = heads(job.model, out.sharding());
  const std::vector<Linear> shapes = linears(job.model, out.sharding());
  const bool fused = job.software.flash_attention > 0;
  out.norm(out.own_tokens, job.model.hidden);
  write_projections(out, shapes);

  const Bytes qk = out.values(out.tokens * (own.queries + own.keys) * own.qk_dim);
  const Bytes v = out.values(out.tokens * own.keys * own.v_dim);
  if (job.model.learned_positions == 0)
    out.fusable("rotary", {2 * qk, 2 * qk}, {2 * qk, 2 * qk}, 2);
  out.save(qk + v);
  // The gradients of the queries, keys and values are joined again, and often transposed.
  const BlockWriter::PassBytes copies{v, 2 * (qk + v)};
  out.fusable("split heads", copies, copies);
  Heads core = span.gathered ? gathering_heads(job.model, out.sharding()) : own;
  if (fused && job.software.repeats_kv && !span.gathered && own.keys < own.queries) {
    core.keys = own.queries;
    const Bytes per_kv_head = out.values(out.tokens * (own.qk_dim + own.v_dim));
    out.save(per_kv_head * (own.queries - own.keys));
    const Bytes copied = per_kv_head * (own.keys + own.queries);
    out.add({{"repeat keys", Elementwise{copied}, 2}}, {{"repeat keys", Elementwise{copied}, 2}});
  }

  out.selective = !fused || recomputes_fused_core();
  if (fused) {
    write_fused_core(out, core, span.keys);
  } else {
    write_unfused_core(out, own);
  }
  out.selective = false;
  if (job.model.output_gate) {
    const Bytes result = out.values(out.tokens * own.queries * own.v_dim);
    out.elementwise("output gate", 3 * result, 5 * result);
    out.save(2 * result);
  }
  write_output(out, shapes);
  out.residual();
}

std::vector<Op> SoftmaxAttention::prefill(const Model& model, const Sharding& sharding,
                                          const PrefillBatch& batch) const {
  return {prefill_over(model, sharding, batch, key_span(model, batch.length, batch.window))};
}

Op SoftmaxAttention::prefill_over(const Model& model, const Sharding& sharding,
                                  const PrefillBatch& batch, KeySpan span) const {
  const Heads own = span.gathered ? gathering_heads(model, sharding) : heads(model, sharding);
  return {"prefill attention", Attention{.batch = batch.prompts,
                                         .heads = own.queries,
                                         .kv_heads = own.keys,
                                         .queries = 1.0 * batch.length,
                                         .keys = span.keys,
                                         .head_dim = own.qk_dim,
                                         .v_head_dim = own.v_dim,
                                         .paged = true,
                                         .precision = batch.precision}};
}

std::vector<Op> SoftmaxAttention::decode(const Model& model, const Sharding& sharding,
                                         const DecodeBatch& batch) const {
  const Bytes cache =
      SoftmaxAttention::state_bytes(model, sharding, batch.entries, batch.cache_precision);
  const Flops flops{2 * batch.entries * batch.queries * heads(model, sharding).queries *
                    decode_depth(model)};
  return {{"decode attention",
           Elementwise{cache / batch.read_rate, flops, batch.precision, true, batch.efficiency}}};
}

}  // namespace rackcast
