#include "models/serving/replica.h"

namespace rackcast {
namespace {

// Estimated: the CUDA context, the graphs and the libraries of a serving engine.
constexpr Bytes kRuntime = 1.25 * kGiB;
// Estimated: the tensors of one layer that are alive at once, in widths of the residual stream.
constexpr double kLiveResiduals = 6;
constexpr double kMostSequences = 1 << 24;

double weights_of(std::span<const Shard> shards) {
  double count = 0;
  for (const Shard& shard : shards) count += shard.inputs * shard.outputs;
  return count;
}

// The last stage's share of the layers, rounded up.
double stage_share(const Job& job) {
  return 1.0 * ceil_div(job.model.layers, job.parallel.pp) / job.model.layers;
}

Bytes kv_per_head(const Job& job, double tokens) {
  const Model& m = job.model;
  double cached = 0;
  for (int layer = 0; layer < m.layers; ++layer)
    cached += m.has_window(layer) ? std::min<double>(tokens, m.sliding_window) : tokens;
  return Bytes{cached * bytes_per_value(job.inference.kv_precision) *
               (m.latent() ? m.kv_lora_rank + m.qk_rope_head_dim : 2 * m.head_dim)};
}

Bytes one_sequence(const Job& job) {
  return kv_bytes_on_rank(job, 1.0 * job.inference.prompt_len + job.inference.output_len) *
         stage_share(job);
}

}  // namespace

std::vector<Shard> dense_shards(const Job& job, bool with_experts) {
  const Model& m = job.model;
  const int tp = job.parallel.tp;
  const double hidden = m.hidden;
  const double heads = ceil_div(m.heads, tp);
  std::vector<Shard> shards;
  if (m.latent()) {
    shards = {{hidden, 1.0 * m.q_lora_rank + m.kv_lora_rank + m.qk_rope_head_dim},
              {m.q_lora_rank > 0 ? m.q_lora_rank : hidden, heads * m.qk_dim()},
              {1.0 * m.kv_lora_rank, heads * (m.qk_nope_head_dim + m.v_head_dim)}};
  } else {
    shards = {{hidden, (heads + 2 * ceil_div(m.kv_heads, tp)) * m.head_dim}};
  }
  shards.push_back({heads * m.v_dim(), hidden});
  const double width = ceil_div(with_experts ? m.shared_expert_ffn_hidden : m.ffn_hidden, tp);
  if (width > 0)
    shards.insert(shards.end(), {{hidden, width * (m.gated_mlp ? 2 : 1)}, {width, hidden}});
  if (with_experts) shards.push_back({hidden, 1.0 * m.experts});
  return shards;
}

std::array<Shard, 2> expert_shards(const Job& job) {
  const Model& m = job.model;
  const double width =
      ceil_div(m.expert_ffn_hidden, std::max(job.parallel.tp / job.parallel.ep, 1));
  return {{{1.0 * m.hidden, width * (m.gated_mlp ? 2 : 1)}, {width, 1.0 * m.hidden}}};
}

Bytes kv_bytes(const Job& job, double tokens) {
  return kv_per_head(job, tokens) * (job.model.latent() ? 1 : job.model.kv_heads);
}

Bytes kv_bytes_on_rank(const Job& job, double tokens) {
  return kv_per_head(job, tokens) *
         (job.model.latent() ? 1 : ceil_div(job.model.kv_heads, job.parallel.tp));
}

Memory serving_memory(const Job& job, const Gpu& gpu, int sequences) {
  const Model& m = job.model;
  const Parallel& p = job.parallel;
  const int routed = m.experts > 0 ? m.layers - m.dense_layers : 0;
  const double layers = (m.layers - routed) * weights_of(dense_shards(job, false)) +
                        routed * (weights_of(dense_shards(job, true)) +
                                  ceil_div(m.experts, p.ep) * weights_of(expert_shards(job)));
  // The embedding and the output layer are not quantised.
  const double working = bytes_per_value(working_precision(job.inference.precision));
  const double tables =
      (m.tied_embeddings || p.pp > 1 ? 1.0 : 2.0) * ceil_div(m.vocab, p.tp) * m.hidden;
  const double widest = m.experts > 0 ? 1.0 * m.top_k * (m.hidden + expert_shards(job)[0].outputs)
                                      : 1.5 * dense_shards(job, false).rbegin()[1].outputs;

  Memory memory;
  memory.weights =
      Bytes{layers * stage_share(job) * stored_bytes(job.inference.precision) + tables * working};
  memory.activations =
      Bytes{job.software.chunk_tokens * (kLiveResiduals * m.hidden + widest) * working};
  memory.runtime = kRuntime;
  memory.kv_cache = one_sequence(job) * ceil_div(sequences, attention_groups(p));
  memory.slack = memory.kv_cache * (1 / job.inference.cache_share - 1);
  memory.capacity = usable_memory(gpu);
  return memory;
}

int cache_sequences(const Job& job, const Gpu& gpu) {
  const Memory empty = serving_memory(job, gpu, 0);
  const int groups = attention_groups(job.parallel);
  const double held =
      (empty.capacity - empty.peak()) * job.inference.cache_share / one_sequence(job);
  return static_cast<int>(std::clamp(held, 0.0, kMostSequences / groups)) * groups;
}

}  // namespace rackcast
