#include "models/serving/iteration.h"

#include "models/serving/replica.h"

namespace rackcast {
namespace {

// Amounts are priced at 1, 1.5, 2, 3, 4, 6 and so on.
double grid_point(int index) { return std::ldexp(index % 2 == 0 ? 1 : 1.5, index / 2); }
constexpr int kGridPoints = 128;

// Estimated: sampling reads each FP32 logit a few times.
constexpr double kSamplingBytes = 12;
// Estimated: the share of a product's rate that attention reaches with one query a sequence.
constexpr double kDecodeEfficiency = 0.6;

// The engine's constants, in the places where a pass looks for a training stack's. Its graphs leave
// the host nothing to launch, and `of` adds what is not in a graph.
Job as_played(Job job, const Cluster& cluster) {
  Stack& stack = job.stack;
  stack.matmul_rate = stack.engine_matmul_rate * cluster.architecture.serving_rate /
                      cluster.architecture.training_rate;
  stack.attention_rate = stack.engine_attention_rate;
  stack.launch_time = stack.collective_launch = {};
  job.training.gpus = replica_gpus(job.parallel);
  job.parallel.expert_tp = std::max(job.parallel.tp / job.parallel.ep, 1);
  return job;
}

Cluster as_played(Cluster cluster, const Job& job) {
  Architecture& a = cluster.architecture;
  a.kernel_latency *= job.stack.graph_kernel_latency;
  a.operand_efficiency = std::min(a.operand_efficiency * a.weight_stream_rate, 1.0);
  cluster.faults.clear();
  cluster.fabric.routing = Routing::kAdaptive;
  return cluster;
}

}  // namespace

void IterationCost::add(const IterationCost& other, double times) {
  time += other.time * times;
  energy += other.energy * times;
  tp += other.tp * times;
  ep += other.ep * times;
  pp += other.pp * times;
  host += other.host * times;
}

Precision arithmetic_precision(Precision weights, const Gpu& gpu) {
  for (const Precision precision :
       {weights, Precision::kBf16, Precision::kFp16, Precision::kFp32}) {
    if (gpu.peak(precision) > FlopRate{}) return precision;
  }
  return working_precision(weights);
}

IterationPrices::IterationPrices(const Job& job, const Cluster& cluster)
    : job_(as_played(job, cluster)),
      cluster_(as_played(cluster, job)),
      network_(cluster_, false),
      map_(cluster_, job_.training.gpus, {job_.parallel.tp, job_.stage_ranks()}),
      traffic_(cluster_, network_, map_,
               {job_.stage_ranks(), job_.stage_ranks(), job_.stage_ranks(), true, true},
               {job.stack.engine_collective_rate, job.stack.fabric_rate}, graph_) {
  for (int layer = 0; layer < job.model.layers; ++layer)
    windowed_layers_ += job.model.has_window(layer) ? 1 : 0;
  for (auto& points : known_) points.resize(kGridPoints);
}

Op IterationPrices::product(std::string_view name, double rows, double inputs, double outputs,
                            Precision weights, double copies) const {
  const Precision precision = arithmetic_precision(weights, cluster_.gpu);
  const double unpacking =
      bytes_per_value(weights) < 1 ? cluster_.architecture.four_bit_stream_rate : 1;
  const double each = inputs * outputs * stored_bytes(weights) / unpacking +
                      rows * (inputs * bytes_per_value(precision) + outputs * 2);
  return {name, Matmul{.m = rows,
                       .n = outputs,
                       .k = inputs,
                       .batch = copies,
                       .precision = precision,
                       .traffic = Bytes{each * copies}}};
}

// Only the experts that some token chose are read.
void IterationPrices::add_experts(double tokens, std::vector<Op>& ops) const {
  const Model& m = job_.model;
  const Parallel& p = job_.parallel;
  const int groups = attention_groups(p);
  const double all = tokens * groups;
  const double busy =
      std::max(1.0 * m.experts / p.ep * (1 - std::pow(1 - 1.0 * m.top_k / m.experts, all)), 1.0);
  const double routed =
      std::max(all * m.top_k / p.ep * (p.ep > 1 ? job_.stack.routing_imbalance : 1), busy);
  const Bytes copies{2 * routed * m.hidden};
  const Op exchange{"all_to_all",
                    Exchange{Peers::kExpert, {Collective::kAllToAll, copies, m.top_k}}};
  const Op permute{"permute", Sweep{2 * copies * job_.stack.engine_elementwise_traffic}};
  ops.push_back(permute);
  if (groups > 1) ops.push_back(exchange);
  for (const Shard& shard : expert_shards(job_)) {
    Op& op = ops.emplace_back(product("experts", routed / busy, shard.inputs, shard.outputs,
                                      job_.inference.precision, busy));
    std::get<Matmul>(std::get<Kernel>(op.what)).rate = job_.stack.engine_expert_rate;
  }
  ops.push_back({"activation", Sweep{Bytes{3 * routed * expert_shards(job_)[0].outputs *
                                           job_.stack.engine_elementwise_traffic}}});
  if (groups > 1) ops.push_back(exchange);
  ops.push_back(permute);
}

// All of a layer but its attention. Before each product a kernel norms, rotates, activates or
// casts.
std::vector<Op> IterationPrices::layer_ops(double tokens, bool with_experts) const {
  std::vector<Op> ops;
  for (const Shard& shard : dense_shards(job_, with_experts)) {
    const Bytes touched{2 * tokens * (shard.inputs + shard.outputs) *
                        job_.stack.engine_elementwise_traffic};
    ops.push_back({"elementwise", Sweep{touched}});
    ops.push_back(product("linear", tokens, shard.inputs, shard.outputs, job_.inference.precision));
  }
  if (with_experts) add_experts(tokens, ops);
  const Op reduce{
      "all_reduce",
      Exchange{Peers::kTensor, {Collective::kAllReduce, Bytes{2 * tokens * job_.model.hidden}}}};
  if (job_.parallel.tp > 1) ops.insert(ops.end(), 2, reduce);
  return ops;
}

IterationCost IterationPrices::play(const std::vector<Op>& ops) {
  std::vector<ExchangeTime> times;
  for (const Op& op : ops) {
    const auto* exchange = std::get_if<Exchange>(&op.what);
    if (exchange == nullptr) continue;
    const Transfer transfer =
        traffic_.plan(0, groups_of(job_, exchange->peers), exchange->message, Coupling::kLane)
            .front();
    // An engine's own collectives work only among GPUs that can read each other's memory.
    times.push_back(
        {transfer.delay *
             (transfer.route->leaves_scale_up ? 1 : job_.stack.engine_collective_latency),
         transfer.wire()});
  }
  const PassCost cost = play_pass({ops, times}, job_, cluster_);
  return {cost.duration, cost.energy, cost.time[Activity::kTp], cost.time[Activity::kEp]};
}

IterationCost IterationPrices::layers(double tokens) {
  const Model& m = job_.model;
  const int pp = job_.parallel.pp;
  const int routed = m.experts > 0 ? m.layers - m.dense_layers : 0;
  IterationCost cost;
  if (routed < m.layers) cost.add(play(layer_ops(tokens, false)), m.layers - routed);
  if (routed > 0) cost.add(play(layer_ops(tokens, true)), routed);
  const Message sent{Collective::kSendRecv, Bytes{2 * tokens * m.hidden}};
  for (int stage = 0; stage + 1 < pp; ++stage) {
    const Transfer transfer =
        traffic_.plan(stage, {job_.stage_ranks(), pp}, sent, Coupling::kRank).front();
    cost.pp += transfer.delay + transfer.wire();
  }
  cost.time += cost.pp;
  return cost;
}

IterationCost IterationPrices::price(Piece piece, double amount) {
  const Model& m = job_.model;
  const Inference& inference = job_.inference;
  const int tp = job_.parallel.tp;
  const double heads = ceil_div(m.heads, tp);
  const Precision wide = arithmetic_precision(working_precision(inference.precision), cluster_.gpu);
  if (piece == Piece::kLayers) return layers(amount);
  if (piece == Piece::kOutput) {
    return play({product("logits", amount, m.hidden, ceil_div(m.vocab, tp), wide),
                 {"sample", Sweep{Bytes{kSamplingBytes * amount * m.vocab}}}});
  }
  IterationCost cost;
  if (piece == Piece::kCache) {
    // A latent is read once for all the heads, which multiply by it as it is.
    const double depth = m.latent() ? 2.0 * m.kv_lora_rank + m.qk_rope_head_dim : 2.0 * m.head_dim;
    const Bytes cache = kv_bytes_on_rank(job_, 1) / m.layers * amount;
    cost.add(play({{"decode attention",
                    Sweep{cache / job_.stack.cache_read_rate, Flops{2 * amount * heads * depth},
                          wide, true, kDecodeEfficiency}}}),
             m.layers);
    return cost;
  }
  const bool narrow =
      inference.kv_precision == Precision::kFp8 && cluster_.gpu.fp8_flops > FlopRate{};
  for (const auto& [window, count] :
       {std::pair{0, m.layers - windowed_layers_}, {m.sliding_window, windowed_layers_}}) {
    if (count == 0) continue;
    const Attention kernel{.batch = amount / inference.prompt_len,
                           .heads = heads,
                           .kv_heads = m.latent() ? heads : ceil_div(m.kv_heads, tp),
                           .queries = 1.0 * inference.prompt_len,
                           .keys = mean_keys(inference.prompt_len, window),
                           .head_dim = 1.0 * m.qk_dim(),
                           .v_head_dim = 1.0 * m.v_dim(),
                           .paged = true,
                           .precision = narrow ? Precision::kFp8 : wide};
    cost.add(play({{"prefill attention", kernel}}), count);
  }
  return cost;
}

IterationCost IterationPrices::read(Piece piece, double amount) {
  if (amount <= 0) return {};
  int exponent = 0;
  const double fraction = std::frexp(std::max(amount, 1.0), &exponent);
  const int below = std::min(2 * (exponent - 1) + (fraction >= 0.75 ? 1 : 0), kGridPoints - 2);
  const double beyond =
      (std::max(amount, 1.0) - grid_point(below)) / (grid_point(below + 1) - grid_point(below));
  IterationCost cost;
  for (const auto& [index, weight] : {std::pair{below, 1 - beyond}, {below + 1, beyond}}) {
    if (weight == 0) continue;
    std::optional<IterationCost>& known = known_.at(static_cast<std::size_t>(piece))[index];
    if (!known) known = price(piece, grid_point(index));
    cost.add(*known, weight);
  }
  return cost;
}

IterationCost IterationPrices::of(const Batch& batch) {
  const Model& m = job_.model;
  const Stack& stack = job_.stack;
  const double seen =
      batch.context - std::max(batch.context - m.sliding_window, 0.0) * windowed_layers_ / m.layers;
  IterationCost cost = read(Piece::kLayers, batch.decoding + batch.prompt_tokens);
  cost.add(read(Piece::kPrefill, batch.prompt_work * job_.inference.prompt_len));
  cost.add(read(Piece::kCache, batch.decoding * seen));
  cost.add(read(Piece::kOutput, batch.decoding + batch.first_tokens));
  cost.host =
      stack.iteration_overhead + stack.sequence_overhead * (batch.decoding + batch.first_tokens);
  // With prompts there is no graph, and the GPU may wait for its launches.
  if (batch.prompt_tokens > 0)
    cost.host +=
        Seconds{std::hypot(cost.time.value, stack.eager_layer_time.value * m.layers)} - cost.time;
  cost.time += cost.host;
  return cost;
}

}  // namespace rackcast
