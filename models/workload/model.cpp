#include "models/workload/model.h"

#include "models/workload/resnet.h"

namespace rackcast {
namespace {

double attention_weights(const Model& m) {
  const double h = m.hidden;
  const double queries = 1.0 * m.heads * m.qk_dim();
  const double output = h * m.heads * m.v_dim();
  if (!m.latent()) return h * (queries + 2.0 * m.kv_heads * m.head_dim) + output;
  const double q = m.q_lora_rank > 0 ? m.q_lora_rank * (h + queries) : h * queries;
  const double kv = h * (m.kv_lora_rank + m.qk_rope_head_dim) +
                    1.0 * m.kv_lora_rank * m.heads * (m.qk_nope_head_dim + m.v_head_dim);
  return q + kv + output;
}

double mlp_weights(const Model& m, int layer, int experts_counted) {
  const double per_width = (m.gated_mlp ? 3.0 : 2.0) * m.hidden;
  if (!m.has_experts(layer)) return per_width * m.ffn_hidden;
  const double router = 1.0 * m.hidden * m.experts;
  return router +
         per_width * (1.0 * experts_counted * m.expert_ffn_hidden + m.shared_expert_ffn_hidden);
}

// The norms' gains, and the biases.
double layer_vectors(const Model& m) {
  const double norms = 2.0 * m.hidden + (m.latent() ? m.q_lora_rank + m.kv_lora_rank : 0);
  if (!m.bias) return norms;
  return 2 * norms + (m.heads + 2.0 * m.kv_heads) * m.head_dim + 2.0 * m.hidden +
         (m.gated_mlp ? 2.0 : 1.0) * m.ffn_hidden;
}

// For each token, in the forward pass.
double layer_multiplies(const Model& m, int layer, int seq_len) {
  const double keys =
      m.patch_size > 0 ? seq_len : mean_keys(seq_len, m.has_window(layer) ? m.sliding_window : 0);
  return attention_weights(m) + mlp_weights(m, layer, m.top_k) +
         keys * m.heads * (m.qk_dim() + m.v_dim());
}

double output_multiplies(const Model& m) {
  const double h = m.hidden;
  if (m.patch_size > 0)
    return h * kImageChannels * m.patch_size *
           m.patch_size;  // its way in; its way out sees one token
  return h * m.vocab * (1 + m.mtp_layers) + 2 * h * h * m.mtp_layers;
}

double count(const Model& m, int experts_counted) {
  if (m.convolutional()) return resnet_parameters(m);
  // A ViT has a projection of each patch with its bias, a class token, and a classifier.
  const double ends = m.patch_size > 0 ? 1.0 * kImageChannels * m.patch_size * m.patch_size + 2 +
                                             m.classes + 1.0 * m.classes / m.hidden
                                       : (m.tied_embeddings ? 1.0 : 2.0) * m.vocab;
  double total = m.hidden * (ends + m.learned_positions + (m.bias ? 2 : 1));
  for (int layer = 0; layer < m.layers; ++layer) {
    total += attention_weights(m) + mlp_weights(m, layer, experts_counted) + layer_vectors(m);
  }
  return total;
}

}  // namespace

double parameters(const Model& model) { return count(model, model.experts); }
double active_parameters(const Model& model) { return count(model, model.top_k); }

double mean_keys(int seq_len, int window) {
  if (window <= 0 || window >= seq_len) return seq_len / 2.0;
  return window * (1 - window / (2.0 * seq_len));
}

double output_cost_in_layers(const Model& model, int seq_len) {
  return output_multiplies(model) / layer_multiplies(model, model.layers - 1, seq_len);
}

Flops training_flops_per_token(const Model& model, int seq_len) {
  if (model.convolutional()) return Flops{6 * resnet_multiplies(model)};
  double multiplies = output_multiplies(model);
  for (int layer = 0; layer < model.layers + model.mtp_layers; ++layer) {
    multiplies += layer_multiplies(model, layer, seq_len);
  }
  return Flops{6 * multiplies};
}

}  // namespace rackcast
