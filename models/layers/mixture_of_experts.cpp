// A mixture of experts, or MoE, with any shared experts. Latent experts work in a narrower space
// than the model's, as in Nemotron 3, which shrinks their all-to-all too.

#include "models/layers/block_writer.h"
#include "models/layers/layer_constants.h"
#include "models/layers/mlp.h"

namespace rackcast {

namespace {

// Estimated from Megatron Core's router and dispatchers: the small kernels that score, pick, count
// and sort. The fused dispatchers do most of it in one.
constexpr double kRouterLaunches = 10;
constexpr double kPlainDispatchLaunches = 6;

Linear router_of(const Model& model) {
  return {.name = "router",
          .inputs = 1.0 * model.hidden,
          .outputs = 1.0 * model.experts,
          .narrow = false};
}

MlpShape routed_experts(const Model& model, const Sharding& sharding) {
  return mlp_shape(model, ceil_div(model.expert_ffn_hidden, sharding.expert_tp),
                   ceil_div(model.experts, sharding.ep));
}

MlpShape shared_experts(const Model& model, const Sharding& sharding) {
  MlpShape shape = mlp_shape(model, ceil_div(model.shared_expert_ffn_hidden, sharding.tp));
  shape.up.kind = shape.down.kind = WeightKind::kSharedExperts;
  return shape;
}

Linear into_latent(const Model& model) {
  return {.name = "into latent",
          .inputs = 1.0 * model.hidden,
          .outputs = 1.0 * model.expert_latent,
          .saves_input = false};
}

Linear out_of_latent(const Model& model) {
  return {
      .name = "out of latent", .inputs = 1.0 * model.expert_latent, .outputs = 1.0 * model.hidden};
}

class MixtureOfExperts : public FeedForward {
  bool is_at(const Model& model, int depth) const override { return model.has_experts(depth); }

  std::vector<Linear> linears(const Model& model, const Sharding& sharding) const override {
    const auto [up, down] = routed_experts(model, sharding);
    std::vector<Linear> all{router_of(model), up, down};
    if (model.shared_expert_ffn_hidden > 0) {
      const MlpShape shared = shared_experts(model, sharding);
      all.insert(all.begin(), {shared.up, shared.down});
    }
    if (model.expert_latent > 0) all.insert(all.end(), {into_latent(model), out_of_latent(model)});
    return all;
  }

  double vector_parameters(const Model& model) const override {
    return mlp_vector_parameters(model);
  }

  void write(BlockWriter& out) const override;

  double widest_activation(const Model& model, const Sharding& sharding) const override {
    const Linear up = routed_experts(model, sharding).up;
    return model.top_k * (up.inputs + up.outputs);
  }
};

// Each token goes to its top-k experts and comes back (Lepikhin et al., GShard, 2020). The group
// waits for its busiest GPU, so it is that GPU's load that counts.
void MixtureOfExperts::write(BlockWriter& out) const {
  const Job& job = out.job;
  const Model& model = job.model;
  const Parallel& parallel = job.parallel;
  const MlpShape experts = routed_experts(model, out.sharding());
  const int local_experts = experts.up.experts;
  const bool plain = job.software.moe_dispatcher == MoeDispatcher::kAllToAll;
  const bool ragged = job.has_ragged_experts();
  const bool uneven = job.training.moe_routing == MoeRouting::kReal && parallel.ep > 1;
  const double sent = out.own_tokens * model.top_k * (uneven ? job.stack.routing_imbalance : 1);
  const Bytes tokens = out.values(out.own_tokens * experts.up.inputs);
  const Bytes copies = out.values(sent * experts.up.inputs);

  out.apply(router_of(model), out.own_tokens);
  const Bytes scores{4 * out.own_tokens * model.experts};
  out.elementwise("top-k", 8 * scores, 4 * scores, kRouterLaunches);
  if (model.expert_latent > 0) out.apply(into_latent(model), out.own_tokens);

  const bool overlaps = job.software.overlap_ep || parallel.schedule == Schedule::kDualPipe;
  const Overlap overlap = overlaps ? Overlap::kBackground : Overlap::kBlocking;
  // The fused dispatchers cast tokens to low precision before they send them to the experts.
  const Bytes inbound = !plain && is_low_precision(job.training.precision) ? copies / 2 : copies;
  const auto all_to_all = [&](std::string_view name, Bytes forward, Bytes backward) {
    if (parallel.ep == 1) return;
    const auto op = [&](Bytes size) {
      return Op{name, Exchange{ProcessGroup::kExpert,
                               {Collective::kAllToAll, size, plain ? 1 : model.top_k},
                               overlap}};
    };
    out.add({op(forward)}, {op(backward)});
  };
  const auto among_shards = [&](Collective op) {
    if (parallel.expert_tp == 1) return;
    out.exchange(name_of(op), {ProcessGroup::kExpertTensor, {op, copies * parallel.expert_tp}});
  };
  // A plain all-to-all sorts the copies by GPU before, and by expert after.
  const bool sorts_twice = plain && local_experts > 1 && parallel.ep > 1;
  const auto permute = [&](std::string_view name) {
    const Bytes traffic = (tokens + copies) * job.stack.named[kPermuteTraffic] +
                          (sorts_twice ? 2 * copies * job.stack.elementwise_traffic : Bytes{});
    const double pieces = sorts_twice && ragged ? model.experts * job.stack.sort_launches : 0;
    const Op op{name, Elementwise{traffic}, plain ? kPlainDispatchLaunches + pieces : 1};
    out.add({op}, {op});
  };

  // Unless tokens are padded to a capacity, the host must read each expert's count: before a plain
  // all-to-all, or after a fused one.
  out.after_sync = ragged && plain;
  permute("permute");
  all_to_all("dispatch", inbound, copies);
  among_shards(Collective::kAllGather);
  out.after_sync = ragged;
  // The busiest GPU is another in each layer, so a GPU's memory holds about the mean load.
  out.saved_share = out.own_tokens * model.top_k / sent;
  write_projections(out, experts, std::ceil(sent * parallel.expert_tp / local_experts));
  out.saved_share = 1;
  out.after_sync = ragged && plain;
  among_shards(Collective::kReduceScatter);
  all_to_all("combine", copies, inbound);
  permute("unpermute");
  out.after_sync = false;
  if (model.expert_latent > 0) out.apply(out_of_latent(model), out.own_tokens);
  if (model.shared_expert_ffn_hidden > 0)
    write_projections(out, shared_experts(model, out.sharding()), out.tokens);
}

}  // namespace

const FeedForward& mixture_of_experts() {
  static const MixtureOfExperts kLayer;
  return kLayer;
}

}  // namespace rackcast
