#include "compat/models.h"

#include "models/layers/mlp.h"
#include "models/serving/replica.h"
#include "workloads/registry.h"
#include "workloads/stepped.h"

namespace rackcast {

namespace {

DecoderLayer layer_of(const Model& model, bool experts, bool windowed) {
  return {decoder_layer(model, 0).mixer, experts ? &mixture_of_experts() : &dense_mlp(),
          windowed ? model.sliding_window : 0};
}

}  // namespace

int Node::island() const { return domain_gpus(); }

int Cluster::islands() const { return domains(); }

bool Job::serves() const { return workload_for(*this).is_service(); }

bool Job::counts_tokens() const { return workload_for(*this).info().counts_tokens(); }

PassCost play_pass(const PassInput& input, const Job& job, const Cluster& cluster,
                   std::vector<Slice>* slices) {
  return simulate_pass(input, job, cluster, slices);
}

std::optional<RunOutcome> play_run(const RunShape& run, Seconds interval, int seed) {
  return simulate_run(run, interval, seed);
}

Served play_requests(const Job& job, IterationPrices& prices, const Load& load) {
  return simulate_requests(job, prices, load);
}

Block layer_block(const Job& job, LayerKind kind) {
  return decoder_block(
      job, {layer_of(job.model, kind.experts, kind.windowed), kind.recompute, kind.offloaded});
}

void write_attention(BlockWriter& out, bool windowed) {
  const DecoderLayer layer = layer_of(out.job.model, false, windowed);
  layer.mixer->write(out, layer.window);
}

void write_mlp(BlockWriter& out, double width) {
  write_projections(out, mlp_shape(out.job.model, std::ceil(width / out.job.parallel.tp)),
                    out.tokens);
}

void write_experts(BlockWriter& out) { mixture_of_experts().write(out); }

std::vector<Shard> dense_shards(const Job& job, bool with_experts) {
  std::vector<Shard> shards;
  for (const Linear& linear : layer_of(job.model, with_experts, false)
                                  .linears(job.model, replica_sharding(job.parallel))) {
    if (!linear.name.starts_with("experts")) shards.push_back({linear.inputs, linear.outputs});
  }
  return shards;
}

std::array<Shard, 2> expert_shards(const Job& job) {
  const auto [up, down] = mlp_shape(
      job.model, ceil_div(job.model.expert_ffn_hidden, replica_sharding(job.parallel).expert_tp));
  return {{{up.inputs, up.outputs}, {down.inputs, down.outputs}}};
}

Packing pack_nodes(const Node& node, int nodes, Watts power, int fixed_count,
                   const Facility& facility) {
  return pack_in(room_in(facility, 0, node.cooling), node, nodes, power, fixed_count);
}

int RackFiller::add(const Footprint& thing) {
  used_ = used_ + thing;
  if (racks_ == 0 || !room_in(facility_, 0, Cooling::kAir).holds(used_)) {
    ++racks_;
    used_ = thing;
  }
  return racks_ - 1;
}

Flops step_flops(const Job& job) {
  const auto* stepped = dynamic_cast<const SteppedWorkload*>(&workload_for(job));
  return stepped != nullptr ? stepped->flops_per_step(job) : training_step_flops(job);
}

double trained_parameters(const Job& job) { return workload_for(job).model_size(job).trained; }

Bytes checkpoint_size(const Job& job) { return workload_for(job).saved_state(job).size; }

CheckpointCost checkpoint_cost(const Job& job, const Cluster& cluster, bool asynchronous) {
  return simulate_checkpoint(job, cluster, workload_for(job).saved_state(job), asynchronous);
}

std::vector<Problem> layout_problems(const Job& job) { return workload_for(job).layout_rules(job); }

std::vector<Problem> fit_problems(const Job& job, const Cluster& cluster) {
  return workload_for(job).cluster_rules(job, cluster);
}

}  // namespace rackcast
