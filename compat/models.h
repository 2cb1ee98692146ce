// Release 0.1's names in models/. Its functions took a job of any kind, so they ask its workload.
#pragma once

#include "compat/bindings.h"
#include "models/constants.h"
#include "models/layers/block_writer.h"
#include "models/parallel/memory.h"
#include "models/parallel/pass_latencies.h"
#include "models/parallel/step.h"
#include "models/parallel/step_graph.h"
#include "models/parallel/storage_flows.h"
#include "models/rules.h"
#include "models/scenario.h"
#include "models/serving/batching.h"
#include "workloads/coverage.h"

namespace rackcast {

using Sweep = Elementwise;
using Peers = ProcessGroup;
using Kit = BomPart;
using Holdback = Straggler;
using Pricing = BlockLatencies;
using PassPrices = PassLatencies;
using IterationPrices = IterationLatencies;
using Load = RequestLoad;

inline constexpr int kLargestFilledIsland = kLargestFilledDomain;

constexpr bool is_narrow(Precision precision) { return is_low_precision(precision); }

// For a program that takes the address of `names` with the length that an enum had in release 0.1.
// A call finds today's, which is not a template.
template <class Enum>
inline constexpr std::size_t kReleasedNames = 0;
template <>
inline constexpr std::size_t kReleasedNames<FabricKind> = 6;
template <>
inline constexpr std::size_t kReleasedNames<BomPart> = 13;
template <>
inline constexpr std::size_t kReleasedNames<Precision> = 10;
template <>
inline constexpr std::size_t kReleasedNames<Schedule> = 3;
template <>
inline constexpr std::size_t kReleasedNames<Feature> = 14;
template <>
inline constexpr std::size_t kReleasedNames<Activity> = 13;
template <>
inline constexpr std::size_t kReleasedNames<Evidence> = 8;
template <>
inline constexpr std::size_t kReleasedNames<BandKind> = 6;
template <>
inline constexpr std::size_t kReleasedNames<FaultKind> = 4;
enum class Constraint;  // a plan's; this must come before any use of its names
template <>
inline constexpr std::size_t kReleasedNames<Constraint> = 7;

template <class Enum>
requires(kReleasedNames<Enum> > 0) constexpr Names<kReleasedNames<Enum>> names(Enum any) {
  Names<kReleasedNames<Enum>> released{};
  std::copy_n(names(any).begin(), released.size(), released.begin());
  return released;
}

PassCost play_pass(const PassInput& input, const Job& job, const Cluster& cluster,
                   std::vector<Slice>* slices = nullptr);
std::optional<RunOutcome> play_run(const RunShape& run, Seconds interval, int seed);
Served play_requests(const Job& job, IterationPrices& prices, const Load& load);

struct LayerKind {
  bool experts = false;
  bool windowed = false;
  RecomputeKind recompute = RecomputeKind::kNone;
  bool offloaded = false;
  bool operator==(const LayerKind&) const = default;
};

Block layer_block(const Job& job, LayerKind kind);
void write_attention(BlockWriter& out, bool windowed);
void write_mlp(BlockWriter& out, double width);
void write_experts(BlockWriter& out);

struct Shard {
  double inputs = 1;
  double outputs = 1;
};

std::vector<Shard> dense_shards(const Job& job, bool with_experts);
std::array<Shard, 2> expert_shards(const Job& job);

Packing pack_nodes(const Node& node, int nodes, Watts power, int fixed_count,
                   const Facility& facility);

class RackFiller {
 public:
  explicit RackFiller(const Facility& facility) : facility_(facility) {}

  // Returns the index of its rack. Equipment too large for any rack gets one to itself.
  int add(const Footprint& thing);
  int racks() const { return racks_; }

 private:
  const Facility& facility_;
  Footprint used_;
  int racks_ = 0;
};

Flops step_flops(const Job& job);
double trained_parameters(const Job& job);
Bytes checkpoint_size(const Job& job);
CheckpointCost checkpoint_cost(const Job& job, const Cluster& cluster, bool asynchronous);
std::vector<Problem> layout_problems(const Job& job);
std::vector<Problem> fit_problems(const Job& job, const Cluster& cluster);

}  // namespace rackcast

// clang-format off
RACKCAST_RELEASED_MEMBERS(Facility, &T::rack_power, &T::rack_cooling, &T::rack_weight,
    &T::rack_units, &T::nodes_per_rack, &T::racks, &T::power, &T::provision, &T::headroom,
    &T::redundancy, &T::cooling, &T::pue, &T::inlet_celsius, &T::existing, &T::kit);
RACKCAST_RELEASED_MEMBERS(Goal, &T::candidates, &T::deadline, &T::budget, &T::minimize);
RACKCAST_RELEASED_MEMBERS(Item, &T::subsystem, &T::equipment, &T::count, &T::placed);
RACKCAST_RELEASED_MEMBERS(Inventory, &T::items, &T::networks, &T::compute, &T::misfits,
    &T::existing_racks, &T::network_racks, &T::storage_racks);
RACKCAST_RELEASED_MEMBERS(Architecture, &T::matmul_efficiency, &T::narrow_efficiency,
    &T::fine_scale_efficiency, &T::matmul_ramp, &T::wave_penalty, &T::operand_efficiency,
    &T::memory_efficiency, &T::kernel_latency, &T::attention_forward, &T::attention_backward,
    &T::attention_ramp, &T::softmax_cost, &T::legacy_attention, &T::paged_attention,
    &T::fp8_attention_gain, &T::training_rate, &T::matmul_power, &T::speed_spread,
    &T::conv_efficiency, &T::batch_norm_rate, &T::weight_stream_rate, &T::four_bit_stream_rate,
    &T::serving_rate);
RACKCAST_RELEASED_MEMBERS(PowerTimeline, &T::curves, &T::ranks_per_curve);
RACKCAST_RELEASED_MEMBERS(Message, &T::op, &T::size, &T::merged_copies);
RACKCAST_RELEASED_MEMBERS(Label, &T::kind, &T::name, &T::activity, &T::cost, &T::phase, &T::chunk,
    &T::blocks);
RACKCAST_RELEASED_MEMBERS(Pattern, &T::local, &T::remote, &T::to_all, &T::latency, &T::fill);
RACKCAST_RELEASED_MEMBERS(MigProfile, &T::name, &T::instances, &T::sm_count);
RACKCAST_RELEASED_MEMBERS(Gpu, &T::preset, &T::name, &T::architecture, &T::memory,
    &T::memory_bandwidth, &T::sm_count, &T::fp64_flops, &T::fp32_flops, &T::tf32_flops,
    &T::fp16_flops, &T::bf16_flops, &T::fp8_flops, &T::fp4_flops, &T::power_limit, &T::design_power,
    &T::idle_power, &T::link_bandwidth, &T::link_kind, &T::pcie_gen, &T::peer_to_peer,
    &T::switch_reduction, &T::ecc, &T::desktop_cooler, &T::fp64_matrix_flops, &T::int8_flops,
    &T::mig_profiles, &T::mig, &T::usual_node, &T::usual_price, &T::usual_rental, &T::rental_date,
    &T::thermal_limit);
RACKCAST_RELEASED_MEMBERS(Node, &T::preset, &T::name, &T::gpus, &T::scale_up, &T::scale_up_domain,
    &T::scale_up_bandwidth, &T::mesh_links, &T::pcie_gen, &T::pcie_lanes, &T::gpus_per_pcie_switch,
    &T::sockets, &T::socket_bandwidth, &T::host_bandwidth, &T::nics, &T::nic_speed, &T::rails,
    &T::max_power, &T::idle_power, &T::rack_units, &T::weight, &T::cooling, &T::supplies,
    &T::supply_power, &T::cpu_cores, &T::host_memory, &T::storage_nics, &T::storage_nic_speed,
    &T::local_disk, &T::local_disk_bandwidth, &T::usual_price, &T::price_date,
    &T::host_memory_bandwidth);
RACKCAST_RELEASED_MEMBERS(Fabric, &T::kind, &T::topology, &T::switch_model, &T::switch_ports,
    &T::oversubscription, &T::pod_gpus, &T::design_gpus, &T::routing, &T::ecmp_paths, &T::sharp,
    &T::sites, &T::site_bandwidth, &T::site_latency, &T::core_speed);
RACKCAST_RELEASED_MEMBERS(Equipment, &T::name, &T::ports, &T::port_speed, &T::infiniband,
    &T::rack_units, &T::weight, &T::latency, &T::typical_power, &T::max_power, &T::price,
    &T::price_date, &T::read_bandwidth, &T::write_bandwidth, &T::capacity);
RACKCAST_RELEASED_MEMBERS(NetworkPlan, &T::subsystem, &T::tree, &T::summary, &T::switches,
    &T::attachments, &T::cable);
RACKCAST_RELEASED_MEMBERS(Costs, &T::currency, &T::usd_rate, &T::capex, &T::node_price,
    &T::fabric_price, &T::storage_price, &T::support_per_year, &T::rack_per_month,
    &T::electricity_per_kwh, &T::gpu_hour, &T::years, &T::utilization);
RACKCAST_RELEASED_MEMBERS(CostLine, &T::group, &T::name, &T::quantity, &T::unit, &T::yearly,
    &T::item);
RACKCAST_RELEASED_MEMBERS(Software, &T::preset, &T::date, &T::flash_attention, &T::overlap_dp,
    &T::overlap_gather, &T::overlap_tp, &T::overlap_tp_backward, &T::overlap_pp, &T::overlap_ep,
    &T::scatter_pp, &T::compiled, &T::cuda_graphs, &T::fused_norm, &T::fused_accumulation,
    &T::parallel_loss, &T::balance_stages, &T::moe_dispatcher, &T::supports, &T::channels_last,
    &T::max_sequences, &T::chunk_tokens);
RACKCAST_RELEASED_MEMBERS(LinkKind, &T::efficiency, &T::launch, &T::hop, &T::pipeline_fill,
    &T::own_slice, &T::switch_reduction, &T::message, &T::tree_efficiency,
    &T::all_to_all_efficiency);
RACKCAST_RELEASED_MEMBERS(Stack, &T::matmul_rate, &T::attention_rate, &T::flash1_rate,
    &T::elementwise_traffic, &T::compiled_traffic, &T::unfused_norm_traffic, &T::softmax_traffic,
    &T::cast_traffic, &T::loss_traffic, &T::optimizer_traffic, &T::shard_traffic, &T::launch_time,
    &T::collective_launch, &T::host_jitter, &T::narrow_launches, &T::graph_launches,
    &T::expert_launches, &T::sort_launches, &T::microbatch_overhead, &T::pipeline_sync,
    &T::step_overhead, &T::collective_rate, &T::fabric_rate, &T::overlap_tax, &T::dispatch_rate,
    &T::routing_imbalance, &T::activation_overhead, &T::logit_bytes, &T::allocator_slack,
    &T::runtime_memory, &T::conv_rate, &T::first_norm_traffic, &T::half_norm_traffic,
    &T::last_norm_traffic, &T::transpose_traffic, &T::image_step_overhead, &T::engine_matmul_rate,
    &T::engine_attention_rate, &T::cache_read_rate, &T::engine_elementwise_traffic,
    &T::graph_kernel_latency, &T::engine_collective_latency, &T::engine_collective_rate,
    &T::engine_expert_rate, &T::iteration_overhead, &T::sequence_overhead, &T::eager_layer_time,
    &T::request_overhead);
RACKCAST_RELEASED_MEMBERS(Model, &T::preset, &T::name, &T::layers, &T::hidden, &T::ffn_hidden,
    &T::heads, &T::kv_heads, &T::head_dim, &T::vocab, &T::gated_mlp, &T::tied_embeddings, &T::bias,
    &T::learned_positions, &T::sliding_window, &T::full_attention_every, &T::experts, &T::top_k,
    &T::expert_ffn_hidden, &T::shared_expert_ffn_hidden, &T::dense_layers, &T::attention_kind,
    &T::q_lora_rank, &T::kv_lora_rank, &T::qk_nope_head_dim, &T::qk_rope_head_dim, &T::v_head_dim,
    &T::mtp_layers, &T::image_size, &T::classes, &T::patch_size, &T::stage_blocks,
    &T::stage_widths);
RACKCAST_RELEASED_MEMBERS(Linear, &T::name, &T::tokens, &T::inputs, &T::outputs, &T::cut,
    &T::experts, &T::narrow, &T::saves_input, &T::per_op_redone, &T::ends_layer, &T::matrices);
RACKCAST_RELEASED_MEMBERS(Job, &T::model, &T::training, &T::parallel, &T::software, &T::stack,
    &T::workload, &T::inference, &T::phases);
RACKCAST_RELEASED_MEMBERS(Scenario, &T::name, &T::cluster, &T::job, &T::facility, &T::checkpointing,
    &T::reliability, &T::costs, &T::free, &T::chosen, &T::measured, &T::owners,
    &T::calibration_file, &T::band, &T::warnings, &T::search, &T::goal);
RACKCAST_RELEASED_MEMBERS(Training, &T::seq_len, &T::global_batch, &T::gpus, &T::tokens,
    &T::samples, &T::sample_size, &T::dataset_size, &T::decode_rate, &T::precision,
    &T::grad_precision, &T::optimizer_precision, &T::fp8_scaling, &T::fp8_attention, &T::dropout,
    &T::moe_routing, &T::copies, &T::lora_rank, &T::base_precision);
RACKCAST_RELEASED_MEMBERS(Parallel, &T::tp, &T::pp, &T::vpp, &T::cp, &T::ep, &T::expert_tp,
    &T::micro_batch, &T::zero, &T::shard_group, &T::sequence_parallel, &T::recompute, &T::schedule,
    &T::offload_layers, &T::first_stage_layers, &T::last_stage_layers, &T::offload);
RACKCAST_RELEASED_MEMBERS(Derating, &T::local, &T::fabric);
RACKCAST_RELEASED_MEMBERS(Memory, &T::stage, &T::weights, &T::gradients, &T::optimizer,
    &T::activations, &T::buffers, &T::slack, &T::runtime, &T::capacity, &T::kv_cache, &T::on_host);
RACKCAST_RELEASED_MEMBERS(Block, &T::name, &T::ops, &T::fetches_batch, &T::saved, &T::working,
    &T::dense_parameters, &T::expert_parameters, &T::frozen, &T::repeats);
RACKCAST_RELEASED_MEMBERS(RunOutcome, &T::median, &T::p90, &T::length, &T::computing,
    &T::awaiting_repair, &T::interruptions);
RACKCAST_RELEASED_MEMBERS(SearchRules, &T::memory_headroom, &T::offered_gpus, &T::any_count);
RACKCAST_RELEASED_MEMBERS(Inference, &T::prompt_len, &T::output_len, &T::precision,
    &T::kv_precision, &T::batch, &T::requests_per_s, &T::max_ttft, &T::max_tpot, &T::replicas,
    &T::cache_share);
RACKCAST_RELEASED_MEMBERS(Batch, &T::decoding, &T::context, &T::prompt_tokens, &T::prompt_work,
    &T::first_tokens);
RACKCAST_RELEASED_MEMBERS(Served, &T::ttft, &T::tpot, &T::mean_latency, &T::requests_per_s,
    &T::mean_requests, &T::most_running, &T::span, &T::iterations, &T::prefilling, &T::decoding);
// clang-format on
