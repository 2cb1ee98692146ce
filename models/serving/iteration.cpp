#include "models/serving/iteration.h"

#include <functional>

#include "models/hardware/power.h"
#include "models/hardware/power_constants.h"
#include "models/layers/indexer.h"
#include "models/layers/vision_tower.h"
#include "models/parallel/algorithms.h"
#include "models/parallel/step_constants.h"
#include "models/serving/constants.h"
#include "models/serving/experts.h"
#include "models/serving/replica.h"

namespace rackcast {
namespace {

// Estimated: sampling reads each FP32 logit a few times.
constexpr double kSamplingBytes = 12;
// Estimated: across a fabric, engines decode with DeepEP's low-latency kernels, whose buffers hold
// about this many tokens of a GPU. They prefill with its normal ones.
constexpr double kMostDirectTokens = 512;

// Puts the serving engine's constants where simulate_pass reads a training stack's. Launch times
// are zero, since the engine uses CUDA graphs; host_time adds the host's time outside them.
Job as_served(Job job, const Cluster& cluster) {
  Stack& stack = job.stack;
  stack.matmul_rate = stack.engine_matmul_rate * cluster.architecture.serving_rate /
                      cluster.architecture.training_rate;
  stack.attention_rate = stack.engine_attention_rate;
  stack.named.slot(kRocmRate) = 1;  // an engine's kernels are tuned for each shape
  stack.launch_time = stack.collective_launch = {};
  job.training.gpus = replica_gpus(job.parallel);
  job.parallel.expert_tp = replica_sharding(job.parallel).expert_tp;
  return job;
}

Cluster as_served(Cluster cluster, const Job& job) {
  Architecture& a = cluster.architecture;
  a.kernel_latency *= job.stack.graph_kernel_latency * a.named[kGraphLatency];
  a.operand_efficiency = std::min(a.operand_efficiency * a.weight_stream_rate, 1.0);
  a.named.slot(kTrainingStreamRate) = 1;
  cluster.faults.clear();
  cluster.fabric.routing = Routing::kAdaptive;
  cluster.fabric.sharp = false;
  return cluster;
}

bool is_routed(const Linear& linear) { return linear.experts > 0; }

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

// Where the GPU multiplies MXFP4 itself, engines cast the activations to MXFP8.
Precision gemm_precision(const WeightFormat& format, const Gpu& gpu) {
  const bool cast = format.precision == Precision::kMxfp4 && format.activation_bits > 0 &&
                    gpu.peak(Precision::kMxfp4) > FlopRate{};
  return arithmetic_precision(cast ? Precision::kFp8 : format.arithmetic(), gpu);
}

bool experts_cross_fabric(const Job& job, const Cluster& cluster) {
  const int groups = attention_groups(job.parallel);
  return job.model.experts > 0 && groups > 1 &&
         groups * job.parallel.tp > cluster.node.domain_gpus();
}

IterationLatencies::IterationLatencies(const Job& job, const Cluster& cluster)
    : job_(as_served(job, cluster)),
      cluster_(as_served(cluster, job)),
      network_(cluster_, false),
      map_(cluster_, job_.training.gpus, {job_.parallel.tp, job_.stage_ranks()}),
      traffic_(cluster_, network_, map_,
               {job_.stage_ranks(), job_.stage_ranks(), job_.stage_ranks(), true, true},
               {job.stack.engine_collective_rate, job.stack.fabric_rate}, graph_),
      wide_(arithmetic_precision(working_precision(job.inference.precision), cluster.gpu)),
      kinds_(count_layers(job.model,
                          [](const DecoderLayer& layer) {
                            return DecoderLayer{layer.mixer, layer.feed_forward};
                          })),
      overlaps_(job.software.overlap_ep && experts_cross_fabric(job, cluster)) {
  const Stack& stack = job_.stack;
  for (const auto& [layer, count] : kinds_) {
    eager_time_ += stack.eager_layer_time * (count * layer.halves() / 2.0);
    if (job.model.latent() && !layer.mixer->is_absent())
      eager_time_ += Seconds{stack.named[kEagerLatentTime] * count};
    small_kernels_ += cluster_.architecture.kernel_latency * small_kernels(layer) * count;
    std::vector<Linear> routed = layer.linears(job.model, replica_sharding(job.parallel));
    std::erase_if(routed, std::not_fn(is_routed));
    if (routed.empty()) continue;
    routed_ = std::move(routed);
    expert_layers_ += count;
  }
  eager_time_ += Seconds{stack.named[kEagerExpertTime] * expert_layers_};
  fixed_host_time_ = stack.iteration_overhead +
                     Seconds{stack.named[kDraftTime] * job.inference.draft_tokens +
                             (attention_groups(job.parallel) > 1 ? stack.named[kLockstepTime] : 0)};
  const auto core_of = [](const DecoderLayer& layer) {
    return std::pair(layer.mixer, layer.window);
  };
  for (const auto& counted : count_layers(job.model, core_of)) {
    const Mixer* mixer = counted.first.first;
    if (mixer->is_absent()) continue;
    auto same = std::find_if(mixers_.begin(), mixers_.end(),
                             [&](const Mixers& kind) { return kind.mixer == mixer; });
    if (same == mixers_.end()) same = mixers_.insert(same, {mixer});
    same->layers += counted.second;
    same->windows.emplace_back(counted.first.second, counted.second);
  }
  whole_prompt_ = std::max(prompt_work(job.inference.prompt_len), 1.0);
}

// The FP8 checkpoints of mixtures of experts are.
bool IterationLatencies::is_block_scaled(const Linear& shard) const {
  return job_.model.experts > 0 && served_format(job_, shard.kind).precision == Precision::kFp8;
}

// For each token: a cast reads 16 bits, and writes 8.
double IterationLatencies::cast_bytes(const Linear& shard) const {
  return is_block_scaled(shard) ? 3 * shard.inputs * job_.stack.named[kBlockCastKernels] : 0;
}

// Those that move too few bytes to take more than their start.
double IterationLatencies::small_kernels(const DecoderLayer& layer) const {
  const NamedConstants& named = job_.stack.named;
  const std::vector<Linear> linears = layer.linears(job_.model, replica_sharding(job_.parallel));
  const auto scaled = [&](const Linear& shard) { return is_block_scaled(shard); };
  return named[kBlockCastKernels] *
             static_cast<double>(std::count_if(linears.begin(), linears.end(), scaled)) +
         (std::any_of(linears.begin(), linears.end(), is_routed) ? named[kRoutingKernels] : 0) +
         (job_.model.latent() && !layer.mixer->is_absent() ? named[kLatentKernels] : 0);
}

Op IterationLatencies::gemm(std::string_view name, double rows, const Linear& shard,
                            double copies) const {
  const WeightFormat format = served_format(job_, shard.kind);
  const Linear held = padded(shard, format);
  const double inputs = held.inputs;
  const double outputs = held.outputs;
  const Precision precision = gemm_precision(format, cluster_.gpu);
  const double streaming =
      (bytes_per_value(format.precision) < 1 ? cluster_.architecture.four_bit_stream_rate : 1) *
      (is_routed(shard) ? job_.stack.named[kExpertStreamRate] : 1);
  const double each = inputs * outputs * format.bytes() / streaming +
                      rows * (inputs * bytes_per_value(precision) + outputs * 2);
  // Its advantage fades as the rows go from 16 to 128.
  const double few_rows = std::pow(cluster_.architecture.named[kFewRowsRate],
                                   std::clamp(std::log2(128 / rows) / 3, 0.0, 1.0));
  const bool unpacks = bytes_per_value(format.precision) < 2 && !is_low_precision(precision);
  return {name, Matmul{.m = rows,
                       .n = outputs,
                       .k = inputs,
                       .batch = copies,
                       .precision = precision,
                       .fine_scales = is_block_scaled(shard),
                       .traffic = Bytes{each * copies},
                       .rate = few_rows * (is_routed(shard) ? job_.stack.engine_expert_rate : 1) *
                               (unpacks ? job_.stack.named[kWeightOnlyRate] : 1)}};
}

// Before each GEMM is one elementwise kernel: a norm, a rotary embedding, an activation or a cast.
std::vector<Op> IterationLatencies::linear_ops(double tokens,
                                               const std::vector<Linear>& linears) const {
  std::vector<Op> ops;
  for (const Linear& shard : linears) {
    if (is_routed(shard)) continue;
    const Bytes touched{
        tokens * (2 * (shard.inputs + shard.outputs) * job_.stack.engine_elementwise_traffic +
                  cast_bytes(shard))};
    ops.push_back({"elementwise", Elementwise{touched}});
    ops.push_back(gemm("linear", tokens, shard));
  }
  return ops;
}

// All of a layer but its mixer's core and its routed experts.
std::vector<Op> IterationLatencies::layer_ops(double tokens, const Model& model,
                                              const DecoderLayer& layer) const {
  std::vector<Linear> linears = layer.linears(model, replica_sharding(job_.parallel));
  if (model.takes_images()) {
    for (Linear& linear : linears) linear.kind = WeightKind::kTower;
  }
  std::vector<Op> ops = linear_ops(tokens, linears);
  const Op reduce{
      "all_reduce",
      Exchange{ProcessGroup::kTensor, {Collective::kAllReduce, Bytes{2 * tokens * model.hidden}}}};
  if (job_.parallel.tp > 1) ops.insert(ops.end(), layer.halves(), reduce);
  return ops;
}

IterationCost IterationLatencies::simulate(const std::vector<Op>& ops) {
  std::vector<ExchangeTime> times;
  for (const Op& op : ops) {
    const auto* exchange = std::get_if<Exchange>(&op.what);
    if (exchange == nullptr) continue;
    const bool tensor = exchange->peers == ProcessGroup::kTensor;
    const Groups groups{1, tensor ? job_.parallel.tp : job_.stage_ranks()};
    const Transfer transfer = traffic_.plan(0, groups, exchange->message, Coupling::kLane).front();
    // An engine's custom collectives work only among GPUs that can read each other's memory.
    const double latency = transfer.route->leaves_scale_up ? 1
                           : tensor                        ? job_.stack.engine_collective_latency
                                    : job_.stack.named[kEngineDispatchLatency];
    times.push_back({transfer.delay * latency, transfer.wire()});
  }
  const PassCost cost = simulate_pass({ops, times}, job_, cluster_);
  return {cost.duration, cost.energy, cost.time[Activity::kTp], cost.time[Activity::kEp]};
}

IterationCost IterationLatencies::layers(double tokens) {
  const Model& m = job_.model;
  const int pp = job_.parallel.pp;
  IterationCost cost;
  for (const auto& [layer, count] : kinds_) cost.add(simulate(layer_ops(tokens, m, layer)), count);
  cost.time += small_kernels_;
  cost.energy +=
      cluster_.gpu.design_power * cluster_.architecture.named[kBusyPower] * small_kernels_;
  const Message sent{Collective::kSendRecv, Bytes{2 * tokens * m.hidden * m.residual_streams}};
  for (int stage = 0; stage + 1 < pp; ++stage) {
    const Transfer transfer =
        traffic_.plan(stage, {job_.stage_ranks(), pp}, sent, Coupling::kRank).front();
    cost.pp += transfer.delay + transfer.wire();
  }
  cost.time += cost.pp;
  return cost;
}

// One layer's routed experts, for the tokens of all the groups.
IterationCost IterationLatencies::experts(double tokens) {
  const ExpertLoad load = busiest_expert_load(job_, tokens);
  const double traffic = job_.stack.engine_elementwise_traffic * load.tokens;
  const Op permute{"permute", Elementwise{Bytes{3 * routed_.front().inputs * traffic}}};
  std::vector<Op> ops{permute};
  for (const Linear& shard : routed_)
    ops.push_back(gemm("experts", load.tokens / load.experts, shard, load.experts));
  ops.push_back({"activation", Elementwise{Bytes{3 * routed_.front().outputs * traffic +
                                                 load.tokens * cast_bytes(routed_.back())}}});
  ops.push_back(permute);
  return simulate(ops);
}

// One layer's all-to-alls, for a group's tokens. They go out in the experts' precision.
IterationCost IterationLatencies::dispatch(double tokens) {
  const int top_k = job_.model.top_k;
  const double own = tokens / job_.parallel.tp;
  const bool direct = experts_cross_fabric(job_, cluster_) && own <= kMostDirectTokens;
  const auto all_to_all = [&](double bytes) {
    return Op{"all_to_all",
              Exchange{ProcessGroup::kExpert,
                       {Collective::kAllToAll, Bytes{own * top_k * routed_.front().inputs * bytes},
                        top_k, direct ? kDirectDispatch : ""}}};
  };
  const Precision sent = gemm_precision(served_format(job_, WeightKind::kExperts), cluster_.gpu);
  return simulate({all_to_all(stored_bytes(sent)), all_to_all(2)});
}

// The other way: every GPU gathers the tokens of all the groups.
IterationCost IterationLatencies::gather(double tokens) {
  const Bytes size{2 * tokens * routed_.front().inputs};
  return simulate(
      {{"all_gather", Exchange{ProcessGroup::kExpert, {Collective::kAllGather, size}}},
       {"reduce_scatter", Exchange{ProcessGroup::kExpert, {Collective::kReduceScatter, size}}}});
}

IterationCost IterationLatencies::prefill(double tokens) {
  const Inference& inference = job_.inference;
  const Precision narrow = cluster_.gpu.fp8_flops > FlopRate{} ? Precision::kFp8 : wide_;
  PrefillBatch batch{.prompts = tokens / inference.prompt_len,
                     .length = inference.prompt_len,
                     .precision = inference.kv_precision == Precision::kFp8 ? narrow : wide_,
                     .index_precision = narrow};
  IterationCost cost;
  for (const Mixers& kind : mixers_) {
    for (const auto& [window, count] : kind.windows) {
      batch.window = window;
      cost.add(simulate(kind.mixer->prefill(job_.model, replica_sharding(job_.parallel), batch)),
               count);
    }
  }
  return cost;
}

double IterationLatencies::prompt_work(double tokens) {
  const auto for_mean_token = [&](double length) {
    Multiplies all;
    for (const Mixers& kind : mixers_) {
      for (const auto& [window, count] : kind.windows)
        all.add({kind.mixer->core_multiplies(job_.model, static_cast<int>(length), window)}, count);
    }
    return all;
  };
  return tokens * multiplies_.at(tokens, for_mean_token).count / whole_prompt_;
}

IterationCost IterationLatencies::images(double count) {
  const Model& m = job_.model;
  const Model tower = tower_model(m);
  const Sharding sharding = replica_sharding(job_.parallel);
  const DecoderLayer layer = decoder_layer(tower, 0);
  const int patches = patches_per_image(m);
  std::vector<Op> ops = layer_ops(count * patches, tower, layer);
  ops.push_back(layer.mixer->prefill(tower, sharding, {count, patches, 0, wide_}).front());
  IterationCost cost =
      simulate(linear_ops(count * m.tower.image_tokens, projector_linears(m, sharding)));
  cost.add(simulate(ops), tower.layers);
  return cost;
}

IterationCost IterationLatencies::output(double tokens) {
  return output_.at(tokens, [&](double rows) {
    const Model& m = job_.model;
    const Linear head{.name = "logits",
                      .inputs = 1.0 * m.hidden,
                      .outputs = 1.0 * ceil_div(m.vocab, job_.parallel.tp),
                      .kind = WeightKind::kOutput};
    return simulate({gemm(head.name, rows, head),
                     {"sample", Elementwise{Bytes{kSamplingBytes * rows * m.vocab}}}});
  });
}

// Layers with and without a window are timed as if each read their mean.
IterationCost IterationLatencies::decode(Mixers& kind, const Batch& batch) {
  const Model& m = job_.model;
  double read = kind.mixer->entries_read(m, batch.context);
  for (const auto& [window, count] : kind.windows) {
    if (window > 0) read -= std::max(batch.context - window, 0.0) * count / kind.layers;
  }
  const auto reading = [&](double entries) {
    const Precision cache = job_.inference.kv_precision;
    // The tensor cores that came with FP4 also multiply an FP8 cache as it is.
    const bool narrow = cache == Precision::kFp8 && cluster_.gpu.fp4_flops > FlopRate{};
    return DecodeBatch{entries,
                       cache,
                       narrow ? cache : wide_,
                       job_.stack.cache_read_rate,
                       1 + job_.inference.draft_tokens,
                       cluster_.architecture.named[kDecodeEfficiency]};
  };
  IterationCost cost = kind.reading.at(batch.decoding * read, [&](double entries) {
    return simulate(kind.mixer->decode(m, replica_sharding(job_.parallel), reading(entries)));
  });
  cost.add(kind.scoring.at(
      batch.decoding * kind.mixer->entries_scored(m, batch.context),
      [&](double entries) { return simulate({decode_indexer(m, reading(entries))}); }));
  return cost;
}

// All the layers but for their mixers' cores. The engine exchanges tokens the faster way.
IterationCost IterationLatencies::matrices(double tokens, double evenness) {
  IterationCost cost = layers_.at(tokens, [&](double n) { return layers(n); });
  cost.energy *= evenness;
  if (expert_layers_ == 0) return cost;
  const int groups = attention_groups(job_.parallel);
  const double all = tokens * evenness * groups;
  cost.add(experts_.at(all, [&](double n) { return experts(n); }), expert_layers_);
  if (groups == 1) return cost;
  IterationCost exchange = gather_.at(all, [&](double n) { return gather(n); });
  if (job_.parallel.expert_tp == 1) {
    const IterationCost dealt = dispatch_.at(tokens, [&](double n) { return dispatch(n); });
    if (dealt.time < exchange.time) exchange = dealt;
  }
  cost.add(exchange, expert_layers_);
  return cost;
}

// Two half batches hide each other's all-to-alls, but each reads the weights. The engine splits a
// batch only where that pays. DeepEP's low-latency kernels wait for the NIC without holding any SM.
IterationCost IterationLatencies::forward(double tokens, double evenness,
                                          const IterationCost& attention) {
  IterationCost whole = matrices(tokens, evenness);
  whole.add(attention);
  if (!overlaps_ || tokens < 2) return whole;
  IterationCost split = attention;
  split.add(matrices(tokens / 2, evenness), 2);
  const double tax = tokens / 2 / job_.parallel.tp > kMostDirectTokens ? job_.stack.overlap_tax : 0;
  const Seconds hidden = std::min(split.ep, split.time - split.ep) * (1 - tax);
  split.time -= hidden;
  split.ep -= hidden;
  return split.time < whole.time ? split : whole;
}

// The draft model is one more layer and the output layer, as MTP and EAGLE have it. Its first pass
// takes all the iteration's tokens, and each later one a token of each sequence.
IterationCost IterationLatencies::drafts(const Batch& batch, const IterationCost& verifying,
                                         const IterationCost& attention) {
  const double layer = 1.0 / job_.model.layers;
  const int passes = job_.inference.draft_tokens;
  const double sequences = batch.decoding + batch.first_tokens;
  IterationCost cost;
  cost.add(verifying, layer);
  cost.add(output(sequences), passes);
  if (passes > 1 && sequences > 0) {
    cost.add(matrices(sequences, 1), layer * (passes - 1));
    cost.add(attention, layer * (passes - 1));
  }
  return cost;
}

Seconds IterationLatencies::host_time(const Batch& batch, Seconds gpu) const {
  const Seconds scheduling =
      fixed_host_time_ + job_.stack.sequence_overhead * (batch.decoding + batch.first_tokens);
  if (batch.prompt_tokens == 0) return scheduling;
  // An iteration with prompts runs without a CUDA graph, so the GPU may wait for kernel launches.
  const double launching = eager_time_.value;
  return scheduling + Seconds{std::sqrt(gpu.value * gpu.value + launching * launching)} - gpu;
}

IterationCost IterationLatencies::of(const Batch& batch) {
  const Model& m = job_.model;
  const int prompt_len = job_.inference.prompt_len;
  const double verified = batch.decoding * (1 + job_.inference.draft_tokens);
  IterationCost reading;
  for (Mixers& kind : mixers_) reading.add(decode(kind, batch), kind.layers);
  IterationCost attention =
      prefill_.at(batch.prompt_work * prompt_len, [&](double n) { return prefill(n); });
  attention.add(reading);
  attention.energy *= batch.evenness;

  IterationCost cost = forward(verified + batch.prompt_tokens, batch.evenness, attention);
  if (job_.inference.draft_tokens > 0) cost.add(drafts(batch, cost, reading));
  // A prompt's images are encoded together, and their time is spread over its chunks.
  if (const double prompts = batch.prompt_tokens / prompt_len; m.tower.images > 0) {
    cost.add(
        images_.at(std::max(prompts, 1.0) * m.tower.images, [&](double n) { return images(n); }),
        std::min(prompts, 1.0));
  }
  cost.add(output(verified + batch.first_tokens));
  cost.host = host_time(batch, cost.time);
  cost.time += cost.host;
  cost.energy += link_power(cluster_.gpu) * cost.host;
  return cost;
}

}  // namespace rackcast
