#include "io/scenario/settings.h"

#include <fmt/core.h>

#include "io/scenario/codecs.h"

namespace rackcast {
namespace {

using namespace codec;  // NOLINT(google-build-using-namespace): this file is their one user

// Declares the keys of one table, which are members of one struct.
template <class Owner, class Part>
class Table {
 public:
  Table(std::vector<Setting<Owner>>& settings, std::string_view prefix, Part& (*part)(Owner&))
      : settings_(settings), prefix_(prefix), part_(part) {}

  template <class T, class Codec>
  void operator()(std::string_view key, T Part::*member, Codec codec, std::string_view help,
                  std::string_view derived = {}) const {
    auto* part = part_;
    settings_.push_back(
        {std::string(prefix_).append(key), codec.type(), help, derived,
         [=](const Value& value, Owner& owner) { part(owner).*member = codec.read(value); },
         [=](Owner& owner) { return codec.write(part(owner).*member); }});
  }

 private:
  std::vector<Setting<Owner>>& settings_;
  std::string_view prefix_;
  Part& (*part_)(Owner&);
};

using Settings = std::vector<Setting<Scenario>>;
template <class Part>
using Keys = Table<Scenario, Part>;

constexpr Whole kGpuCount{1, kMostGpus};
constexpr Whole kWidth{1, 1 << 20};
constexpr Whole kAnyWidth{0, 1 << 20};
constexpr Whole kLayerCount{0, 4096};
constexpr Whole kHeadWidth{0, 1 << 14};
constexpr Whole kGroupSize{1, 4096};
constexpr Amount<FlopRate> kFlops{&kFlopRate, 1e9, 1e18};
constexpr Amount<Bandwidth> kBytesPerSecond{&kByteRate, 1e6, 1e15};
constexpr Amount<Bandwidth> kBitsPerSecond{&kBitRate, 1e6 / 8, 1e16};
constexpr Amount<Watts> kWatts{&kWattage, 1, 1e10};
constexpr std::string_view kPreset = "the preset's";
constexpr std::string_view kStack = "the stack's";
constexpr std::string_view kNeeded = "the preset's; else required";

// clang-format off
void declare_cluster(Settings& all) {
  const Keys<Cluster> key(all, "cluster.", [](Scenario& s) -> Cluster& { return s.cluster; });
  key("gpus", &Cluster::gpus, kGpuCount, "GPUs in the cluster", "this or `nodes` is required");
  key("nodes", &Cluster::nodes, kGpuCount, "Nodes in the cluster", "as many as the GPUs need");
  key("placement", &Cluster::placement, Choice<Placement>{}, "Whether the job gets neighbouring nodes, or nodes in a random order");
  key("seed", &Cluster::seed, Whole{0, 1 << 30}, "Seeds scattered placement and ECMP's hashes");
}

void declare_node(Settings& all) {
  const Keys<Node> key(all, "node.", [](Scenario& s) -> Node& { return s.cluster.node; });
  key("preset", &Node::preset, Text{}, "A catalog id, or the path of a file in the catalog's form", "the GPU's usual node");
  key("name", &Node::name, Text{}, "What reports call it", kPreset);
  key("gpus", &Node::gpus, Whole{1, 1024}, "GPUs in one node", kNeeded);
  key("scale_up", &Node::scale_up, Choice<ScaleUp>{}, "How its GPUs are joined", "the preset's; else `nvswitch` if there is a link");
  key("scale_up_domain", &Node::scale_up_domain, Whole{1, 1024}, "GPUs that reach each other over scale-up links; 1 is PCIe only", "the node's GPUs; 2 for a bridge");
  key("scale_up_bandwidth", &Node::scale_up_bandwidth, kBytesPerSecond, "All of one GPU's scale-up links, in one direction", "`gpu.link_bandwidth`");
  key("mesh_links", &Node::mesh_links, LinkTable{}, "Links between each pair of a mesh's GPUs", "all pairs alike");
  key("pcie_gen", &Node::pcie_gen, Whole{1, 7}, "PCIe generation", "the GPU's");
  key("pcie_lanes", &Node::pcie_lanes, Whole{1, 32}, "PCIe lanes to each GPU");
  key("gpus_per_pcie_switch", &Node::gpus_per_pcie_switch, Whole{1, 64}, "GPUs that share one PCIe link to the CPU");
  key("sockets", &Node::sockets, Whole{1, 64}, "CPU sockets, which share the GPUs evenly");
  key("socket_bandwidth", &Node::socket_bandwidth, kBytesPerSecond, "What the link between sockets gives PCIe traffic, in one direction");
  key("host_bandwidth", &Node::host_bandwidth, kBytesPerSecond, "From a GPU to host memory: PCIe, or Grace's chip-to-chip link", "its PCIe link's");
  key("nics", &Node::nics, Whole{0, 4096}, "Compute NICs. With fewer than GPUs, neighbours share one");
  key("nic_speed", &Node::nic_speed, kBitsPerSecond, "One NIC, in one direction", kPreset);
  key("rails", &Node::rails, Whole{1, 1024}, "Leaves that a node's NICs go to in a rail-optimised fabric", "one a NIC");
  key("max_power", &Node::max_power, kWatts, "Nameplate rating", "the preset's; else from its GPUs and NICs");
  key("idle_power", &Node::idle_power, kWatts, "Draw at the wall with idle GPUs", "idle GPUs plus 12% of the rating");
  key("rack_units", &Node::rack_units, Whole{1, 100}, "Height");
  key("weight", &Node::weight, Amount<Kilograms>{&kMass, 0.01, 1e5}, "Weight", kPreset);
  key("cooling", &Node::cooling, Choice<Cooling>{}, "Air-cooled nodes spend more on fans under load");
}

void declare_gpu(Settings& all) {
  const Keys<Gpu> key(all, "gpu.", [](Scenario& s) -> Gpu& { return s.cluster.gpu; });
  key("preset", &Gpu::preset, Text{}, "A catalog id, or the path of a file in the catalog's form", "the node's");
  key("name", &Gpu::name, Text{}, "What reports call it", kPreset);
  key("architecture", &Gpu::architecture, Text{}, "Whose fitted constants it takes");
  key("memory", &Gpu::memory, Amount<Bytes>{&kSize, 1e8, 1e14}, "Capacity. The driver keeps 0.5%", kNeeded);
  key("memory_bandwidth", &Gpu::memory_bandwidth, kBytesPerSecond, "From the data sheet", kNeeded);
  key("sm_count", &Gpu::sm_count, Whole{1, 1 << 16}, "Streaming multiprocessors, or compute units");
  key("fp64_flops", &Gpu::fp64_flops, kFlops, "Dense FP64 rate", kPreset);
  key("fp32_flops", &Gpu::fp32_flops, kFlops, "Dense FP32 rate", kPreset);
  key("tf32_flops", &Gpu::tf32_flops, kFlops, "Dense TF32 rate", kPreset);
  key("fp16_flops", &Gpu::fp16_flops, kFlops, "Dense FP16 rate", "the preset's; else the BF16 rate");
  key("bf16_flops", &Gpu::bf16_flops, kFlops, "Dense BF16 rate: half of a data sheet's figure with sparsity", kPreset);
  key("fp8_flops", &Gpu::fp8_flops, kFlops, "Dense FP8 rate", kPreset);
  key("fp4_flops", &Gpu::fp4_flops, kFlops, "Dense FP4 rate", kPreset);
  key("power_limit", &Gpu::power_limit, kWatts, "Board power cap; the clock drops to stay under it", kNeeded);
  key("design_power", &Gpu::design_power, kWatts, "The rating of this chip at these rates with no cut to its power; sets its draw", "the preset's limit; else `power_limit`");
  key("idle_power", &Gpu::idle_power, kWatts, "Draw when idle", "12% of the design power");
  key("link_bandwidth", &Gpu::link_bandwidth, kBytesPerSecond, "All its scale-up links, in one direction: half of NVIDIA's figure", kPreset);
  key("link_kind", &Gpu::link_kind, Text{}, "Whose fitted constants those links take");
  key("switch_reduction", &Gpu::switch_reduction, Flag{}, "Its NVSwitch can sum an all-reduce (NVLink SHARP)");
  key("pcie_gen", &Gpu::pcie_gen, Whole{1, 7}, "PCIe generation");
  key("peer_to_peer", &Gpu::peer_to_peer, Flag{}, "Without it, PCIe traffic goes through host memory");
  key("usual_node", &Gpu::usual_node, Text{}, "The node to assume when none is given", kPreset);
}

void declare_fabric(Settings& all) {
  const Keys<Fabric> key(all, "fabric.", [](Scenario& s) -> Fabric& { return s.cluster.fabric; });
  key("kind", &Fabric::kind, Choice<FabricKind>{}, "The transport, which sets latency and efficiency");
  key("topology", &Fabric::topology, Choice<Topology>{}, "How NICs are wired to leaves");
  key("switch", &Fabric::switch_model, Text{}, "A catalog id, or the path of a file in the catalog's form", "by the kind and the NICs' speed");
  key("switch_ports", &Fabric::switch_ports, Whole{4, 4096}, "Ports of one switch, at the NICs' speed", "the switch's");
  key("oversubscription", &Fabric::oversubscription, Tapers{}, "Down over up, at the leaves; or at the leaves and then the spines");
  key("pod_gpus", &Fabric::pod_gpus, kGpuCount, "GPUs under one group of spines; a larger cluster gets a third tier", "as many as the ports allow");
  key("design_gpus", &Fabric::design_gpus, kGpuCount, "Size the spines and cores for growth to this many GPUs", "the cluster's");
  key("routing", &Fabric::routing, Choice<Routing>{}, "Spread packets over all uplinks, or hash each flow onto one");
  key("ecmp_paths", &Fabric::ecmp_paths, Whole{1, 64}, "Queue pairs of a connection, each hashed on its own");
  key("sharp", &Fabric::sharp, Flag{}, "The switches sum all-reduces");
  key("sites", &Fabric::sites, Whole{1, 64}, "Sites, which share the nodes evenly and in order");
  key("site_bandwidth", &Fabric::site_bandwidth, kBitsPerSecond, "One site's whole link to the others, in one direction", "required with several sites");
  key("site_latency", &Fabric::site_latency, Amount<Seconds>{&kTime, 0, 10}, "One way between sites: 5 us a kilometre of fibre", "none");
}

void declare_model(Settings& all) {
  const Keys<Model> key(all, "model.", [](Scenario& s) -> Model& { return s.job.model; });
  key("preset", &Model::preset, Text{}, "A catalog id, or the path of a file in the catalog's form", "none");
  key("name", &Model::name, Text{}, "What reports call it", kPreset);
  key("layers", &Model::layers, kGroupSize, "Transformer layers", kNeeded);
  key("hidden", &Model::hidden, kWidth, "Width of the residual stream", kNeeded);
  key("ffn_hidden", &Model::ffn_hidden, kWidth, "Width of one of the MLP's matrices", "4 x hidden");
  key("heads", &Model::heads, kGroupSize, "Query heads", kNeeded);
  key("kv_heads", &Model::kv_heads, kGroupSize, "Key and value heads", "heads");
  key("head_dim", &Model::head_dim, Whole{1, 1 << 14}, "Width of one head", "hidden / heads");
  key("vocab", &Model::vocab, Whole{1, 1 << 24}, "Vocabulary, before padding", kNeeded);
  key("gated_mlp", &Model::gated_mlp, Flag{}, "The MLP has three matrices, as SwiGLU does");
  key("tied_embeddings", &Model::tied_embeddings, Flag{}, "The output layer reuses the embedding table");
  key("bias", &Model::bias, Flag{}, "Linear layers and norms have biases", "as GPT: if tied and not gated");
  key("learned_positions", &Model::learned_positions, Whole{0, 1 << 24}, "Rows of the position table; 0 is rotary", "as GPT: seq_len if tied and not gated");
  key("sliding_window", &Model::sliding_window, Whole{0, 1 << 24, true}, "Keys that a query sees; 0 is all");
  key("full_attention_every", &Model::full_attention_every, kLayerCount, "Every n-th layer has no window");
  key("experts", &Model::experts, Whole{0, 1 << 16}, "Routed experts in a layer");
  key("top_k", &Model::top_k, Whole{0, 1 << 10}, "Experts that each token goes to");
  key("expert_ffn_hidden", &Model::expert_ffn_hidden, kAnyWidth, "Width of one of an expert's matrices", "ffn_hidden");
  key("shared_expert_ffn_hidden", &Model::shared_expert_ffn_hidden, kAnyWidth, "Width of all the shared experts together");
  key("dense_layers", &Model::dense_layers, kLayerCount, "First layers, which have no experts");
  key("attention_kind", &Model::attention_kind, Choice<AttentionKind>{}, "`mla` is latent attention", "from kv_heads and kv_lora_rank");
  key("q_lora_rank", &Model::q_lora_rank, kHeadWidth, "Latent attention: width of the queries' latent; 0 is none");
  key("kv_lora_rank", &Model::kv_lora_rank, kHeadWidth, "Latent attention: width of the keys' and values' latent");
  key("qk_nope_head_dim", &Model::qk_nope_head_dim, kHeadWidth, "Latent attention: a key's width without position");
  key("qk_rope_head_dim", &Model::qk_rope_head_dim, kHeadWidth, "Latent attention: a key's rotary width");
  key("v_head_dim", &Model::v_head_dim, kHeadWidth, "Latent attention: a value's width");
  key("mtp_layers", &Model::mtp_layers, Whole{0, 16}, "Multi-token prediction layers, each with its own loss");
}

void declare_training(Settings& all) {
  const Keys<Training> key(all, "training.", [](Scenario& s) -> Training& { return s.job.training; });
  key("seq_len", &Training::seq_len, Whole{1, 1 << 24, true}, "Tokens in a sequence; \"8k\" is 8,192", kRequired);
  key("global_batch", &Training::global_batch, Whole{1, 1 << 26}, "Sequences in a step", kRequired);
  key("gpus", &Training::gpus, kGpuCount, "The job's part of the cluster", "all of it");
  key("tokens", &Training::tokens, Count{}, "Length of the whole run", "none");
  key("precision", &Training::precision, Choice<Precision>{}, "Of the layers' matrix products", "`bf16`, or the best that the GPU has");
  key("grad_precision", &Training::grad_precision, StatePrecision{}, "In which gradients are summed and sent", kStack);
  key("optimizer_precision", &Training::optimizer_precision, StatePrecision{}, "Of Adam's moments; `fp32` also keeps master weights");
  key("fp8_scaling", &Training::fp8_scaling, Choice<Fp8Scaling>{}, "How many values share a scale", kStack);
  key("fp8_attention", &Training::fp8_attention, Flag{}, "Attention runs in FP8 too");
  key("dropout", &Training::dropout, Flag{}, "After attention's softmax and before each residual", "the stack's, for an ungated MLP");
  key("moe_routing", &Training::moe_routing, Choice<MoeRouting>{}, "Forced even; learned, so uneven; or dropped and padded to a capacity");
}

void declare_parallel(Settings& all) {
  const Keys<Parallel> key(all, "parallel.", [](Scenario& s) -> Parallel& { return s.job.parallel; });
  key("tp", &Parallel::tp, kGroupSize, "Tensor-parallel size");
  key("pp", &Parallel::pp, Whole{1, 1024}, "Pipeline stages");
  key("vpp", &Parallel::vpp, Whole{1, 1024}, "Chunks on each stage; above 1, the schedule is interleaved");
  key("cp", &Parallel::cp, Whole{1, 1024}, "Context-parallel size");
  key("ep", &Parallel::ep, kGroupSize, "Expert-parallel size; it does not multiply the GPUs");
  key("expert_tp", &Parallel::expert_tp, kGroupSize, "Tensor-parallel size within an expert");
  // The reader checks a given `dp` against the one that it derives.
  all.push_back({"parallel.dp", kGpuCount.type(), "Data-parallel size; checked if given", "GPUs / (tp x cp x pp)",
                 [](const Value& value, Scenario& /*scenario*/) { kGpuCount.read(value); },
                 [](Scenario& s) { return kGpuCount.write(s.job.dp()); }});
  key("micro_batch", &Parallel::micro_batch, kWidth, "Sequences in a microbatch");
  key("zero", &Parallel::zero, Whole{0, 3}, "What is sharded: 0 nothing, 1 the optimizer, 2 and gradients, 3 and weights (FSDP)");
  key("shard_group", &Parallel::shard_group, kGpuCount, "GPUs that share one copy (hybrid sharding)", "dp x cp");
  key("sequence_parallel", &Parallel::sequence_parallel, Flag{}, "Norms and residuals are split over the tensor-parallel group");
  key("recompute", &Parallel::recompute, Recomputation{}, "What the backward pass runs again; a number is a share of the layers, in full");
  key("schedule", &Parallel::schedule, Choice<Schedule>{}, "The order of a stage's passes");
  key("offload_layers", &Parallel::offload_layers, kLayerCount, "Layers of each stage whose activations wait in host memory");
  key("first_stage_layers", &Parallel::first_stage_layers, kLayerCount, "Layers in the chunk with the embedding", "an even share");
  key("last_stage_layers", &Parallel::last_stage_layers, kLayerCount, "Layers in the chunk with the loss", "an even share");
}

void declare_software(Settings& all) {
  const Keys<Software> key(all, "software.", [](Scenario& s) -> Software& { return s.job.software; });
  key("preset", &Software::preset, Text{}, "A stack. One that the catalog lacks gets typical constants", "`nemo`");
  key("date", &Software::date, Month{}, "Picks the stack's generation", "its newest measured");
  key("flash_attention", &Software::flash_attention, Whole{0, 4}, "Its generation: 0 is unfused; 3 and 4 include cuDNN's", kStack);
  key("overlap_dp", &Software::overlap_dp, Flag{}, "Gradients are reduced during the backward pass, and sharded weights prefetched", kStack);
  key("overlap_gather", &Software::overlap_gather, Flag{}, "With it, ZeRO 1 and 2 gather new weights during the first forward pass", kStack);
  key("overlap_tp", &Software::overlap_tp, Flag{}, "Tensor-parallel traffic is pipelined with the products that need it", kStack);
  key("overlap_tp_backward", &Software::overlap_tp_backward, Flag{}, "Its backward traffic runs beside the weights' gradient", kStack);
  key("overlap_pp", &Software::overlap_pp, Flag{}, "A stage goes on while it sends", kStack);
  key("overlap_ep", &Software::overlap_ep, Flag{}, "The experts' all-to-all runs beside another microbatch's kernels", kStack);
  key("scatter_pp", &Software::scatter_pp, Flag{}, "Each tensor-parallel rank sends only its share to the next stage", kStack);
  key("compiled", &Software::compiled, Flag{}, "A compiler fuses the small kernels", kStack);
  key("cuda_graphs", &Software::cuda_graphs, Flag{}, "Launches are replayed from a graph", kStack);
  key("fused_norm", &Software::fused_norm, Flag{}, "A norm is one kernel", kStack);
  key("fused_accumulation", &Software::fused_accumulation, Flag{}, "Products add straight into the gradient buffer", kStack);
  key("parallel_loss", &Software::parallel_loss, Flag{}, "The loss works on each tensor-parallel rank's share of the logits, without gathering them", kStack);
  key("balance_stages", &Software::balance_stages, Flag{}, "The last stage gives up layers for its output layer, even where they divide evenly", kStack);
  key("moe_dispatcher", &Software::moe_dispatcher, Choice<MoeDispatcher>{}, "The fused ones send a token once to each node", kStack);
  Keys<Scenario>(all, "software.", [](Scenario& s) -> Scenario& { return s; })(
      "calibration", &Scenario::calibration_file, Text{}, "A file that `rackcast calibrate` wrote", "none");
}

void declare_facility(Settings& all) {
  const Keys<Facility> key(all, "facility.", [](Scenario& s) -> Facility& { return s.facility; });
  key("rack_power", &Facility::rack_power, kWatts, "What one rack can supply; nodes are packed by nameplate", "41 kW, or what one node or domain needs");
  key("rack_units", &Facility::rack_units, Whole{1, 100}, "Height of a rack");
  key("nodes_per_rack", &Facility::nodes_per_rack, kGroupSize, "Fixes the count", "as many as fit");
}

void declare_fault(std::vector<Setting<Fault>>& all) {
  const Table<Fault, Fault> key(all, "", [](Fault& fault) -> Fault& { return fault; });
  constexpr Whole kIndex{0, kMostGpus};
  key("kind", &Fault::kind, Choice<FaultKind>{}, "What is wrong", kRequired);
  key("gpu", &Fault::gpu, kIndex, "A GPU, or its NIC or its cable; numbered from 0 across the cluster", "none");
  key("node", &Fault::node, kIndex, "All of a node's GPUs, NICs or cables", "none");
  key("leaf", &Fault::leaf, kIndex, "A leaf switch, or one of its uplinks", "none");
  key("spine", &Fault::spine, kIndex, "A spine switch, or one of its cables; with `leaf` or `core`, one cable between the two", "none");
  key("core", &Fault::core, kIndex, "A core switch, or one of its cables", "none");
  key("factor", &Fault::factor, Number{0.001, 1}, "The share of its speed that a slow part has left");
}
// clang-format on

}  // namespace

const std::vector<Setting<Scenario>>& scenario_settings() {
  static const Settings settings = [] {
    Settings all;
    Keys<Scenario>(all, "", [](Scenario& s) -> Scenario& { return s; })(
        "name", &Scenario::name, Text{}, "A title for reports", "none");
    for (auto* declare : {declare_cluster, declare_node, declare_gpu, declare_fabric, declare_model,
                          declare_training, declare_parallel, declare_software, declare_facility}) {
      declare(all);
    }
    return all;
  }();
  return settings;
}

const std::vector<Setting<Fault>>& fault_settings() {
  static const std::vector<Setting<Fault>> settings = [] {
    std::vector<Setting<Fault>> all;
    declare_fault(all);
    return all;
  }();
  return settings;
}

std::vector<std::pair<std::string, Value>> resolved_settings(Scenario scenario) {
  std::vector<std::pair<std::string, Value>> values;
  for (const auto& setting : scenario_settings()) {
    if (auto value = setting.write(scenario)) values.emplace_back(setting.key, std::move(*value));
  }
  for (int index = 0; Fault & fault : scenario.cluster.faults) {
    for (const auto& setting : fault_settings()) {
      if (auto value = setting.write(fault)) {
        values.emplace_back(fmt::format("fault.{}.{}", index, setting.key), std::move(*value));
      }
    }
    ++index;
  }
  return values;
}

}  // namespace rackcast
