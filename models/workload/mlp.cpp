// The feed-forward half of a layer: one MLP, or a mixture of experts.
#include "models/workload/block_writer.h"

namespace rackcast {
namespace {

// Estimated from Megatron Core's router and dispatchers: the small kernels that score, pick, count
// and sort. The fused dispatchers do most of it in one.
constexpr double kRouterLaunches = 10;
constexpr double kPlainDispatchLaunches = 6;

void write_two_products(BlockWriter& out, double tokens, double width, int experts) {
  const Model& model = out.job.model;
  const double hidden = model.hidden;
  const double up = model.gated_mlp ? 2 * width : width;
  const double rows = tokens * std::max(experts, 1);
  const bool routed = experts > 0;
  out.linear({.name = routed ? "experts up" : "mlp up",
              .tokens = tokens,
              .inputs = hidden,
              .outputs = up,
              .cut = routed ? Cut::kNone : Cut::kColumns,
              .experts = experts,
              .per_op_redone = model.gated_mlp ? 0.5 : 0,
              .matrices = model.gated_mlp ? 2 : 1});
  out.save(out.values(rows * up));
  // Selective recomputation drops the experts' activations, which are many and cheap.
  out.selective = routed;
  out.elementwise("activation", out.values(rows * (up + width)),
                  out.values(rows * (2 * up + width)));
  if (routed) out.save(Bytes{rows * width * bytes_per_value(out.job.training.precision)});
  out.selective = false;
  out.linear({.name = routed ? "experts down" : "mlp down",
              .tokens = tokens,
              .inputs = width,
              .outputs = hidden,
              .cut = routed ? Cut::kNone : Cut::kRows,
              .experts = experts,
              .saves_input = !routed,
              .per_op_redone = model.gated_mlp ? 0.0 : 1.0,
              .ends_layer = !routed});
  out.needs_working(out.values(rows * (up + width)));
}

}  // namespace

void write_mlp(BlockWriter& out, double width) {
  write_two_products(out, out.tokens, std::ceil(width / out.job.parallel.tp), 0);
}

// Each token goes to its top-k experts and comes back (Lepikhin et al., GShard, 2020). The group
// waits for its busiest GPU, so it is that GPU's load that counts.
void write_experts(BlockWriter& out) {
  const Job& job = out.job;
  const Model& model = job.model;
  const Parallel& parallel = job.parallel;
  const int local_experts = ceil_div(model.experts, parallel.ep);
  const bool plain = job.software.moe_dispatcher == MoeDispatcher::kAllToAll;
  const bool ragged = job.training.moe_routing != MoeRouting::kDrop;
  const bool uneven = job.training.moe_routing == MoeRouting::kReal && parallel.ep > 1;
  const double sent = out.own_tokens * model.top_k * (uneven ? job.stack.routing_imbalance : 1);
  const Bytes tokens = out.values(out.own_tokens * model.hidden);
  const Bytes copies = out.values(sent * model.hidden);

  out.linear({.name = "router",
              .tokens = out.own_tokens,
              .inputs = 1.0 * model.hidden,
              .outputs = 1.0 * model.experts,
              .narrow = false});
  const Bytes scores{4 * out.own_tokens * model.experts};
  out.elementwise("top-k", 8 * scores, 4 * scores, kRouterLaunches);

  const Overlap overlap = job.software.overlap_ep ? Overlap::kBackground : Overlap::kBlocking;
  // The fused dispatchers send what the experts' products will read already cast.
  const Bytes inbound = !plain && is_narrow(job.training.precision) ? copies / 2 : copies;
  const auto all_to_all = [&](std::string_view name, Bytes forward, Bytes backward) {
    if (parallel.ep == 1) return;
    const auto op = [&](Bytes size) {
      return Op{name, Exchange{Peers::kExpert,
                               {Collective::kAllToAll, size, plain ? 1 : model.top_k},
                               overlap}};
    };
    out.add({op(forward)}, {op(backward)});
  };
  const auto among_shards = [&](Collective op) {
    if (parallel.expert_tp == 1) return;
    out.exchange(name_of(op), {Peers::kExpertTensor, {op, copies * parallel.expert_tp}});
  };
  // A plain all-to-all sorts the copies by GPU before, and by expert after.
  const bool sorts_twice = plain && local_experts > 1 && parallel.ep > 1;
  const auto permute = [&](std::string_view name) {
    const Bytes traffic = tokens + copies * (sorts_twice ? 3 : 1);
    const double pieces = sorts_twice && ragged ? model.experts * job.stack.sort_launches : 0;
    out.elementwise(name, traffic, traffic, plain ? kPlainDispatchLaunches + pieces : 1);
  };

  // Unless tokens are padded to a capacity, the host must read each expert's count: before a plain
  // all-to-all, or after a fused one.
  out.after_sync = ragged && plain;
  permute("permute");
  all_to_all("dispatch", inbound, copies);
  among_shards(Collective::kAllGather);
  out.after_sync = ragged;
  write_two_products(out, std::ceil(sent * parallel.expert_tp / local_experts),
                     ceil_div(model.expert_ffn_hidden, parallel.expert_tp), local_experts);
  out.after_sync = ragged && plain;
  among_shards(Collective::kReduceScatter);
  all_to_all("combine", copies, inbound);
  permute("unpermute");
  out.after_sync = false;
  if (model.shared_expert_ffn_hidden > 0) write_mlp(out, model.shared_expert_ffn_hidden);
}

}  // namespace rackcast
