#include "models/layers/block.h"

#include <utility>

#include "models/layers/block_writer.h"

namespace rackcast {
namespace {

// Quoted: Megatron pads the vocabulary to a multiple of this for each tensor-parallel rank.
constexpr int kVocabPadding = 128;
// Estimated: a cross-entropy of casts, a maximum, an exponential, a sum and masks.
constexpr double kLossLaunches = 12;

// Quoted: torchtitan's default (torchtitan/components/loss.py).
constexpr double kLossChunks = 8;

// For each logit, over both passes.
struct LossCost {
  Bytes traffic;
  Bytes saved;
  Bytes working;
  double launches = 1;
};

// A fused loss reads the logits twice and writes their gradient, which a compiler gives a tensor of
// its own.
LossCost loss_cost(const Job& job) {
  const Stack& stack = job.stack;
  const Bytes logit{bytes_per_value(working_precision(job.training.precision))};
  const Bytes fused = 3 * logit * stack.elementwise_traffic;
  const Loss kind = job.software.loss;
  if (kind == Loss::kFused) return {fused, logit, {}};
  if (kind == Loss::kCompiled && job.software.compiled) return {fused, logit, logit};
  if (kind == Loss::kChunked) return {fused, {}, 2 * logit / kLossChunks, 3 * kLossChunks};
  // A third is the FP32 log-softmax, which waits for the backward pass. The constants are for
  // 16-bit logits; wider ones add to their own tensor, its copy and their two gradients.
  const Bytes held = Bytes{stack.logit_bytes} + 4 * (logit - Bytes{2});
  return {Bytes{stack.loss_traffic}, held / 3, 2 * held / 3, kLossLaunches};
}

double local_vocab(const Job& job) {
  return kVocabPadding * std::ceil(1.0 * job.model.vocab / kVocabPadding / job.parallel.tp);
}

}  // namespace

double embedding_parameters(const Job& job) { return local_vocab(job) * job.model.hidden; }

Bytes boundary_activations(const Job& job) {
  const BlockWriter sizes(job, "", RecomputeKind::kNone);
  const double tokens = job.software.scatter_pp ? sizes.tokens / job.parallel.tp : sizes.own_tokens;
  return sizes.values(tokens * job.model.hidden * job.model.residual_streams);
}

Block embedding_block(const Job& job) {
  if (job.model.patch_size > 0) return patch_block(job);
  BlockWriter out(job, "embedding", RecomputeKind::kNone);
  const double table = embedding_parameters(job);
  const Bytes x = out.values(out.tokens * job.model.hidden);
  out.add_parameters(table + 1.0 * job.model.learned_positions * job.model.hidden);
  // The backward pass writes a dense gradient for the whole table, then adds it in.
  const Bytes gradient =
      2 * out.values(table) + Bytes{2 * table * bytes_per_value(job.gradient_precision())};
  out.add({{"lookup", Elementwise{2 * x}, 4}}, {});
  if (!out.adapted) {
    out.add({}, {{"lookup", Elementwise{2 * x + gradient}, 6}});
    out.needs_working(out.values(table));
  }
  if (job.parallel.tp > 1) {
    if (job.parallel.sequence_parallel) {
      out.exchange("reduce_scatter", {ProcessGroup::kTensor, {Collective::kReduceScatter, x}});
    } else {
      out.add({{"all_reduce", Exchange{ProcessGroup::kTensor, {Collective::kAllReduce, x}}}}, {});
    }
  }
  Block block = std::move(out).finish();
  block.fetches_batch = true;
  return block;
}

Block decoder_block(const Job& job, const TrainedLayer& trained) {
  const DecoderLayer& layer = trained.layer;
  BlockWriter out(job, "layer", trained.recompute);
  layer.mixer->write(out, layer.window);
  if (!layer.feed_forward->is_absent()) {
    out.norm(out.own_tokens, job.model.hidden);
    layer.feed_forward->write(out);
    out.residual();
  }
  Block block = std::move(out).finish();

  if (block.expert_parameters > 0) block.name = "expert layer";
  if (trained.offloaded) {
    const Op copy{
        "offload",
        Exchange{ProcessGroup::kHost, {Collective::kSendRecv, block.saved}, Overlap::kBackground}};
    for (const Phase phase : {Phase::kForward, Phase::kBackward}) {
      block.ops[phase].insert(block.ops[phase].begin(), copy);
    }
    block.working += block.saved;
    block.working_exactly += std::exchange(block.saved_exactly, {});
    block.on_host = std::exchange(block.saved, {});
  }
  return block;
}

Block head_block(const Job& job, bool extra_token) {
  if (job.model.patch_size > 0) return classifier_block(job);
  BlockWriter out(job, extra_token ? "extra-token head" : "head", RecomputeKind::kNone);
  const double hidden = job.model.hidden;
  if (extra_token) {
    out.linear({.name = "join next token",
                .tokens = out.own_tokens,
                .inputs = 2 * hidden,
                .outputs = hidden});
  }
  out.norm(out.own_tokens, hidden);
  out.linear({.name = "logits",
              .tokens = out.tokens,
              .inputs = hidden,
              .outputs = local_vocab(job),
              .cut = Cut::kColumns,
              .narrow = false});
  const bool own_copy = !extra_token && (!job.model.tied_embeddings || job.parallel.pp > 1);
  if (!own_copy) out.add_parameters(-embedding_parameters(job));

  const bool gathered = job.parallel.tp > 1 && !job.software.parallel_loss;
  const double logits = out.tokens * local_vocab(job) * (gathered ? job.parallel.tp : 1);
  if (gathered) {
    out.add({{"all_gather",
              Exchange{ProcessGroup::kTensor, {Collective::kAllGather, out.values(logits)}}}},
            {});
  }
  const LossCost each = loss_cost(job);
  const Op loss{"cross-entropy", Elementwise{each.traffic * logits / 2}, each.launches};
  out.add({loss}, {loss});
  if (job.parallel.tp > 1 && !gathered) {
    // The shards agree on each token's largest logit, its target's logit and the sum.
    const Op agree{"all_reduce", Exchange{ProcessGroup::kTensor,
                                          {Collective::kAllReduce, Bytes{4 * out.tokens}}}};
    out.add({agree, agree, agree}, {});
  }
  out.save(each.saved * logits);
  out.needs_working(each.working * logits);
  Block block = std::move(out).finish();
  block.has_loss = true;
  block.saved_exactly = each.saved * logits;
  block.working_exactly = each.working * logits;
  return block;
}

}  // namespace rackcast
