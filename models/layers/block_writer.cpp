#include "models/layers/block_writer.h"

#include "models/layers/hyper_connections.h"
#include "models/layers/layer_constants.h"

namespace rackcast {
namespace {

// Counted, in transformers' Llama: an RMS norm of separate operations. Its kernels, and its memory
// traffic in units of its input.
struct UnfusedPass {
  double launches;
  double traffic;
};
constexpr UnfusedPass kUnfusedNormForward{8, 18};
constexpr UnfusedPass kUnfusedNormBackward{16, 48};
// The traffic of both passes of a fused one, which `unfused_norm_traffic` multiplies.
constexpr double kNormTraffic = 6;

// Estimated: the rate of a kernel that loads one value at a time, relative to a streaming one.
constexpr double kUnvectorisedRate = 0.7;

Collective mirror(Collective op) {
  if (op == Collective::kAllGather) return Collective::kReduceScatter;
  return op == Collective::kReduceScatter ? Collective::kAllGather : op;
}

}  // namespace

BlockWriter::BlockWriter(const Job& of_job, std::string_view name, RecomputeKind recompute)
    : job(of_job),
      precision(working_precision(job.training.precision)),
      tokens(1.0 * job.parallel.micro_batch * job.training.seq_len / job.parallel.cp),
      own_tokens(job.parallel.sequence_parallel ? tokens / job.parallel.tp : tokens),
      adapted(job.training.lora_rank > 0),
      recompute_(recompute) {
  block_.name = name;
}

bool BlockWriter::dropped() const {
  return recompute_ == RecomputeKind::kFull ||
         (recompute_ == RecomputeKind::kSelective && selective) ||
         (recompute_ == RecomputeKind::kPerOp && !per_op_kept);
}

void BlockWriter::add_parameters(double count) {
  if (adapted) {
    block_.frozen += values(count);
  } else {
    block_.dense_parameters += count;
  }
}

void BlockWriter::save(Bytes bytes) {
  (dropped() ? dropped_ : block_.saved) += bytes * saved_share;
}

void BlockWriter::redo(const std::vector<Op>& forward) {
  for (Op op : forward) {
    op.recomputed = true;
    op.after_sync = after_sync;
    redone_.push_back(op);
  }
}

void BlockWriter::add(const std::vector<Op>& forward, const std::vector<Op>& backward) {
  for (Op op : forward) {
    op.after_sync = after_sync;
    block_.ops[Phase::kForward].push_back(op);
  }
  auto& back = block_.ops[Phase::kBackward];
  back.insert(back.begin(), backward.begin(), backward.end());
  if (dropped()) redo(forward);
}

void BlockWriter::elementwise(std::string_view name, Bytes forward, Bytes backward,
                              double launches) {
  fusable(name, {forward, backward}, {}, launches);
}

void BlockWriter::fusable(std::string_view name, PassBytes alone, PassBytes spared,
                          double launches) {
  const Stack& stack = job.stack;
  const double fused = job.software.compiled ? stack.compiled_traffic : 1;
  // A compiler joins small kernels to each other, but not to a library's GEMMs.
  const auto op = [&](Bytes traffic, Bytes less) {
    const Bytes by_hand = traffic * stack.elementwise_traffic - less;
    const Bytes compiled = traffic * std::max(stack.elementwise_traffic * fused, 1.0);
    return Op{name, Elementwise{std::min(by_hand, compiled)}, launches * fused};
  };
  add({op(alone.forward, spared.forward)}, {op(alone.backward, spared.backward)});
}

void BlockWriter::norm(double rows, double width) {
  const Bytes x = values(rows * width);
  add_parameters(width * (job.model.bias ? 2 : 1));
  save(x);
  if (job.software.fused_norm || job.software.compiled) return elementwise("norm", 2 * x, 3 * x);
  // Most of them cast or broadcast, and PyTorch does not vectorise those.
  const double scale = kNormTraffic * job.stack.unfused_norm_traffic / kUnvectorisedRate /
                       (kUnfusedNormForward.traffic + kUnfusedNormBackward.traffic);
  const auto op = [&](UnfusedPass pass) {
    return Op{"norm", Elementwise{x * pass.traffic * scale},
              pass.launches * job.stack.named[kPlainLaunch]};
  };
  add({op(kUnfusedNormForward)}, {op(kUnfusedNormBackward)});
  save(Bytes{4 * rows * width});  // an FP32 copy
}

void BlockWriter::residual() {
  const Bytes x = values(own_tokens * job.model.hidden);
  const Bytes mask{job.training.dropout ? own_tokens * job.model.hidden : 0};
  if (job.model.residual_streams > 1) {
    if (job.training.dropout) elementwise("dropout", 2 * x + mask, 2 * x + mask);
    write_hyper_connection(*this);
  } else if (job.training.dropout) {
    elementwise("dropout and residual", 3 * x + mask, 5 * x + mask, 2);
  } else {
    fusable("residual", {3 * x, 3 * x}, {x, 2 * x});  // into the norm beside it
  }
  save(mask);
}

void BlockWriter::exchange(std::string_view name, const Exchange& forward) {
  Exchange backward = forward;
  backward.message.op = mirror(forward.message.op);
  add({{name, forward}}, {{name, backward}});
}

// Experts with uneven token counts are launched one by one; padded ones are one batched GEMM.
bool BlockWriter::is_ragged(const Linear& linear) const {
  return linear.experts > 0 && job.has_ragged_experts();
}

double BlockWriter::launches_of(const Linear& linear) const {
  return 1 + (is_ragged(linear) ? linear.experts * job.stack.expert_launches : 0);
}

// A low-precision GEMM needs a cast of each operand, which reads it and writes it scaled, both as
// it is and transposed.
void BlockWriter::add_casts(const Linear& linear, std::vector<Op>& forward,
                            std::vector<Op>& backward) const {
  const Training& training = job.training;
  // A scale for the whole tensor needs its maximum first, unless it reuses the last step's.
  const bool two_reads =
      training.precision != Precision::kMxfp8 && training.fp8_scaling != Fp8Scaling::kDelayed;
  const double per_value =
      ((two_reads ? 4 : 2) + 2 * bytes_per_value(training.precision)) * job.stack.cast_traffic *
      (bytes_per_value(training.precision) < 1 ? job.stack.named[kFp4CastTraffic] : 1);
  const double copies = std::max(linear.experts, 1);
  // Sequence parallelism casts its own tokens, before it gathers them.
  const auto rows = [&](Cut gathered) {
    return copies * (linear.cut == gathered ? own_tokens : linear.tokens);
  };
  // Weights that are gathered for each pass are cast for each pass.
  const double weights = job.shards_within_step() ? copies * linear.inputs * linear.outputs : 0;
  const double launches = job.stack.narrow_launches * launches_of(linear);
  forward.push_back(
      {"cast", Elementwise{Bytes{per_value * (rows(Cut::kColumns) * linear.inputs + weights)}},
       launches});
  backward.push_back(
      {"cast", Elementwise{Bytes{per_value * rows(Cut::kRows) * linear.outputs}}, launches});
}

// An exchange that overlaps a GEMM is listed just before it.
void BlockWriter::add_tensor_exchanges(const Linear& linear, std::vector<Op>& forward,
                                       std::vector<Op>& backward, std::vector<Op>& weights) const {
  if (linear.cut == Cut::kNone || job.parallel.tp == 1) return;
  const Software& software = job.software;
  const bool columns = linear.cut == Cut::kColumns;
  const Bytes whole = values(linear.tokens * (columns ? linear.inputs : linear.outputs));
  const bool low_precision = linear.narrow && is_low_precision(job.training.precision);
  const auto op = [&](Collective collective, Overlap overlap) {
    const bool halved = low_precision && collective == Collective::kAllGather;
    return Op{name_of(collective),
              Exchange{ProcessGroup::kTensor, {collective, halved ? whole / 2 : whole}, overlap}};
  };
  const auto place = [](std::vector<Op>& ops, const Op& exchange, bool follows) {
    const bool blocking = std::get<Exchange>(exchange.what).overlap == Overlap::kBlocking;
    ops.insert(follows && blocking ? ops.end() : ops.end() - 1, exchange);
  };
  const bool sequence = job.parallel.sequence_parallel;
  const Overlap dependent =
      software.overlap_tp && sequence ? Overlap::kPipelined : Overlap::kBlocking;
  const Overlap independent =
      software.overlap_tp || software.overlap_tp_backward ? Overlap::kBeside : Overlap::kBlocking;
  const Collective reduce = sequence ? Collective::kReduceScatter : Collective::kAllReduce;

  if (columns) {
    if (sequence) {
      place(forward, op(Collective::kAllGather, dependent), false);
      // Only this GPU's tokens were saved, and the weights' gradient needs them all.
      place(backward, op(Collective::kAllGather, independent), false);
    }
    if (job.parallel.splits_backward()) {
      backward.push_back(op(reduce, Overlap::kBlocking));
    } else {
      place(weights, op(reduce, independent), true);
    }
  } else {
    place(forward, op(reduce, dependent), true);
    if (sequence) place(backward, op(Collective::kAllGather, dependent), false);
  }
}

bool BlockWriter::has_adapter(const Linear& linear) const {
  return linear.narrow &&
         (job.training.lora_targets == LoraTargets::kAll || linear.kind <= WeightKind::kRecurrent);
}

// LoRA (Hu et al., 2021) adds two low-rank GEMMs beside a frozen one, and QLoRA (Dettmers et al.,
// 2023) dequantises the frozen weights for each use. Returns the ops for the adapters' gradients.
std::vector<Op> BlockWriter::adapt(const Linear& linear, std::vector<Op>& forward,
                                   std::vector<Op>& backward) {
  const double copies = std::max(linear.experts, 1);
  const double count = copies * linear.inputs * linear.outputs;
  const Precision base = job.training.base_precision;
  const Bytes stored =
      linear.narrow && is_low_precision(base) ? Bytes{count * stored_bytes(base)} : values(count);
  block_.frozen += stored;
  // Weights that are stored in the GEMM's own precision are used as they are.
  if (stored < values(count) && bytes_per_value(base) != bytes_per_value(job.training.precision)) {
    const Op unpack{"unpack weights",
                    Elementwise{(stored + values(count)) * job.stack.named[kDequantizeTraffic]},
                    2.0 * linear.matrices};
    for (std::vector<Op>* ops : {&forward, &backward}) ops->insert(ops->begin(), unpack);
    needs_working(values(count));
  }
  if (!has_adapter(linear)) return {{"frozen", Elementwise{}, 0}};

  const double rank = job.training.lora_rank;
  const double plain = job.stack.named[kPlainLaunch];
  const double thin = rank * linear.matrices;
  (linear.experts > 0 ? block_.expert_parameters : block_.dense_parameters) +=
      copies * (thin * linear.inputs + rank * linear.outputs);
  const auto gemm = [&](double m, double n, double k) {
    return Op{"adapter", Matmul{m, n, k, copies, precision, bytes_per_value(precision)},
              plain * linear.matrices};
  };
  // In both passes, each matrix's adapter reads its own copy of the input, and its result is scaled
  // and added to the frozen GEMM's. For a square matrix, one kernel that adds would move as much.
  const Bytes joined =
      values(1.5 * copies * linear.tokens * (linear.inputs * linear.matrices + linear.outputs));
  const auto beside = [&](std::vector<Op>& ops, double from, double to) {
    const double waste = job.stack.named[kAdapterTraffic];
    const std::array more{
        gemm(linear.tokens, thin, from), gemm(linear.tokens, to, rank),
        Op{"adapter", Elementwise{joined * waste}, 2 * waste * plain * linear.matrices}};
    ops.insert(ops.begin(), more.begin(), more.end());
  };
  beside(forward, linear.inputs, linear.outputs);
  beside(backward, linear.outputs, linear.inputs);
  return {gemm(linear.outputs, rank, linear.tokens), gemm(thin, linear.inputs, linear.tokens)};
}

void BlockWriter::linear(const Linear& linear) {
  constexpr std::size_t kUsualOpsOfLinear = 6;
  const Training& training = job.training;
  const bool low_precision = linear.narrow && is_low_precision(training.precision);
  const Precision gemm_precision = low_precision ? training.precision : precision;
  const bool fine =
      gemm_precision == Precision::kFp8 && training.fp8_scaling >= Fp8Scaling::kRowwise;
  const double copies = std::max(linear.experts, 1);
  const double count = copies * linear.inputs * linear.outputs;
  const double stored = bytes_per_value(precision);
  const double gradient = bytes_per_value(job.gradient_precision());
  const double launches = launches_of(linear);
  const double rate = is_ragged(linear) ? job.stack.named[kGroupedRate] : 1;
  const auto matmul = [&](double m, double n, double k, double output_bytes) {
    return Op{linear.name, Matmul{m, n, k, copies, gemm_precision, output_bytes, fine, {}, rate},
              launches};
  };

  std::vector<Op> forward;
  std::vector<Op> backward;
  forward.reserve(kUsualOpsOfLinear);
  backward.reserve(kUsualOpsOfLinear);
  if (low_precision) add_casts(linear, forward, backward);
  forward.push_back(matmul(linear.tokens, linear.outputs, linear.inputs, stored));
  backward.push_back(matmul(linear.tokens, linear.inputs, linear.outputs, stored));
  const bool fused = job.software.fused_accumulation;
  std::vector<Op> weights{
      matmul(linear.outputs, linear.inputs, linear.tokens, fused ? 2 * gradient : stored)};
  if (adapted) weights = adapt(linear, forward, backward);
  add_tensor_exchanges(linear, forward, backward, weights);
  // Every rank's tokens pass through this GPU: once gathered, and once as a gradient to reduce.
  if (linear.cut == Cut::kColumns && job.parallel.tp > 1)
    exchanged_ = std::max(exchanged_, 2 * values(linear.tokens * linear.inputs));
  if (!adapted && !fused && (job.microbatches() > 1 || gradient > stored)) {
    const double kept = job.shards_within_step() ? gradient : 2 * gradient;
    weights.push_back({"accumulate gradient", Elementwise{Bytes{count * (stored + kept)}}});
  }
  auto& home = job.parallel.splits_backward() ? block_.ops[Phase::kWeights] : backward;
  home.insert(home.end(), weights.begin(), weights.end());

  if (!adapted) (linear.experts > 0 ? block_.expert_parameters : block_.dense_parameters) += count;
  // Only the gradient of a weight needs its input.
  if (linear.saves_input && (!adapted || has_adapter(linear))) {
    const double rows = linear.cut == Cut::kColumns ? own_tokens : copies * linear.tokens;
    save(Bytes{rows * linear.inputs * bytes_per_value(gemm_precision)});
  }

  const std::size_t redone_before = redone_.size();
  add(forward, backward);
  const bool unread = linear.ends_layer && job.software.compiled;
  if (recompute_ == RecomputeKind::kPerOp && !unread) {
    const double rows = linear.cut == Cut::kRows ? own_tokens : copies * linear.tokens;
    block_.saved += values(rows * linear.outputs * (1 - linear.per_op_redone));
  }
  // Per-op recomputation keeps a reduction's output, so the GEMM before it is not rerun.
  const bool kept = linear.per_op_redone == 0 ||
                    (linear.cut == Cut::kRows && job.parallel.tp > 1 && job.software.compiled);
  if (unread || (recompute_ == RecomputeKind::kPerOp && kept)) {
    redone_.resize(redone_before);
  } else if (recompute_ == RecomputeKind::kPerOp) {
    for (std::size_t i = redone_before; i < redone_.size(); ++i) {
      auto* kernel = std::get_if<Kernel>(&redone_[i].what);
      if (auto* part = std::get_if<Matmul>(kernel)) part->n *= linear.per_op_redone;
    }
  }
}

// An offloaded shard of the weights comes up for each pass, and one of the gradients goes down.
void BlockWriter::add_host_copies() {
  const Parallel& p = job.parallel;
  const int shards = p.shard_group > 0 ? p.shard_group : std::max(job.stage_ranks() / p.tp, 1);
  const double trained = block_.dense_parameters + block_.expert_parameters;
  const auto copy = [&](Phase phase, Bytes whole) {
    if (whole <= Bytes{}) return;
    std::vector<Op>& ops = block_.ops[phase];
    ops.insert(ops.begin(), {"offload", Exchange{ProcessGroup::kHost,
                                                 {Collective::kSendRecv, whole / shards},
                                                 Overlap::kBackground}});
  };
  if (p.offloads_weights()) {
    for (const Phase phase : {Phase::kForward, Phase::kBackward})
      copy(phase, values(trained) + block_.frozen);
  }
  if (p.offloads_gradients())
    copy(Phase::kBackward, Bytes{trained * bytes_per_value(job.gradient_precision())});
}

Block BlockWriter::finish() && {
  auto& backward = block_.ops[Phase::kBackward];
  if (job.shards_within_step() && job.parallel.zero == 3 && job.stage_ranks() > job.parallel.tp) {
    const double count =
        block_.dense_parameters + block_.expert_parameters + block_.frozen / values(1);
    const Op unpack{"unpack weights", Elementwise{Bytes{count * job.stack.shard_traffic}}, 4};
    block_.ops[Phase::kForward].insert(block_.ops[Phase::kForward].begin(), unpack);
    redone_.insert(redone_.begin(), unpack);
  }
  backward.insert(backward.begin(), redone_.begin(), redone_.end());
  add_host_copies();
  if (recompute_ >= RecomputeKind::kPerOp) {
    // PEFT prepares a 4-bit model by casting its norms, and so the layers' inputs, to FP32.
    const bool upcast = adapted && bytes_per_value(job.training.base_precision) < 1 &&
                        job.software.sharder == Sharder::kDeepSpeed;
    const double inputs = own_tokens * job.model.hidden * job.model.residual_streams;
    block_.saved += upcast ? Bytes{4 * inputs} : values(inputs);
    block_.saved_exactly = block_.saved;
  }
  block_.working += dropped_ + exchanged_;
  return std::move(block_);
}

}  // namespace rackcast
