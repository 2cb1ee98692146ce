#include "models/layers/mlp.h"

#include "models/layers/block_writer.h"
#include "models/layers/layer_constants.h"

namespace rackcast {

namespace {

class DenseMlp : public FeedForward {
  static MlpShape shape(const Model& model, const Sharding& sharding) {
    return mlp_shape(model, ceil_div(model.ffn_hidden, sharding.tp));
  }

  bool is_at(const Model& /*model*/, int /*depth*/) const override { return true; }

  std::vector<Linear> linears(const Model& model, const Sharding& sharding) const override {
    const auto [up, down] = shape(model, sharding);
    return {up, down};
  }

  double vector_parameters(const Model& model) const override {
    return mlp_vector_parameters(model);
  }

  void write(BlockWriter& out) const override {
    write_projections(out, shape(out.job.model, out.sharding()), out.tokens);
  }

  double widest_activation(const Model& model, const Sharding& sharding) const override {
    return 1.5 * shape(model, sharding).up.outputs;
  }
};

}  // namespace

MlpShape mlp_shape(const Model& model, double width, int experts) {
  const bool routed = experts > 0;
  const double hidden = routed && model.expert_latent > 0 ? model.expert_latent : model.hidden;
  const WeightKind kind = routed ? WeightKind::kExperts : WeightKind::kMlp;
  return {{.name = routed ? "experts up" : "mlp up",
           .inputs = hidden,
           .outputs = model.gated_mlp ? 2 * width : width,
           .cut = routed ? Cut::kNone : Cut::kColumns,
           .experts = experts,
           .per_op_redone = model.gated_mlp ? 0.5 : 0,
           .matrices = model.gated_mlp ? 2 : 1,
           .kind = kind},
          {.name = routed ? "experts down" : "mlp down",
           .inputs = width,
           .outputs = hidden,
           .cut = routed ? Cut::kNone : Cut::kRows,
           .experts = experts,
           .saves_input = !routed,
           .per_op_redone = model.gated_mlp ? 0.0 : 1.0,
           .ends_layer = !routed,
           .kind = kind}};
}

void write_projections(BlockWriter& out, const MlpShape& mlp, double tokens) {
  const double up = mlp.up.outputs;
  const double width = mlp.down.inputs;
  const double rows = tokens * std::max(mlp.up.experts, 1);
  const bool routed = mlp.up.experts > 0;
  out.apply(mlp.up, tokens);
  out.save(out.values(rows * up));
  if (out.job.model.gated_mlp && !out.job.software.compiled)
    out.save(out.values(rows * width * out.job.stack.named[kGateCopies]));
  // Selective recomputation drops the experts' activations, which are many and cheap.
  out.selective = routed;
  const Bytes input = out.values(rows * up);
  const Bytes output = out.values(rows * width);
  // In a GEMM's epilogue it need not read that GEMM's result.
  out.fusable("activation", {input + output, 2 * input + output}, {input, output});
  if (routed) out.save(Bytes{rows * width * bytes_per_value(out.job.training.precision)});
  out.selective = false;
  out.apply(mlp.down, tokens);
  out.needs_working(out.values(rows * (up + width)));
}

double mlp_vector_parameters(const Model& model) {
  if (!model.bias) return model.hidden;
  return 3.0 * model.hidden + (model.gated_mlp ? 2.0 : 1.0) * model.ffn_hidden;
}

const FeedForward& dense_mlp() {
  static const DenseMlp kLayer;
  return kLayer;
}

}  // namespace rackcast
