// The keys of the machine.
#include "workloads/codecs.h"
#include "workloads/declare.h"

namespace rackcast::declare {

// clang-format off
void cluster(Settings& all) {
  const Keys<Cluster> key(all, "cluster.", [](Scenario& s) -> Cluster& { return s.cluster; });
  key("gpus", &Cluster::gpus, kGpuCount, "GPUs in the cluster", "this or `nodes` is required");
  key("nodes", &Cluster::nodes, kGpuCount, "Nodes in the cluster", "as many as the GPUs need");
  key("placement", &Cluster::placement, Choice<Placement>{}, "Whether the job gets neighbouring nodes, or nodes in a random order");
  key("seed", &Cluster::seed, Whole{0, 1 << 30}, "Seeds scattered placement and ECMP's hashes");
}

void node(Settings& all) {
  const Keys<Node> key(all, "node.", [](Scenario& s) -> Node& { return s.cluster.node; });
  key("preset", &Node::preset, Text{}, "A catalog id, or the path of a file in the catalog's form", "the GPU's usual node");
  imported_file(all, "node.topology_file", "What `nvidia-smi topo -m` printed: gives the GPUs, their links and the NICs");
  key("name", &Node::name, Text{}, "What reports call it", kPreset);
  key("gpus", &Node::gpus, Whole{1, 1024}, "GPUs in one node", kNeeded);
  key("scale_up", &Node::scale_up, Choice<ScaleUp>{}, "How its GPUs are joined", "the preset's; else `nvswitch` if there is a link");
  key("scale_up_domain", &Node::scale_up_domain, Whole{1, 1024}, "The NVLink domain: GPUs that reach each other over scale-up links; 1 is PCIe only", "the preset's; else the node's GPUs, or 2 for a bridge");
  key("scale_up_bandwidth", &Node::scale_up_bandwidth, kBytesPerSecond, "All of one GPU's scale-up links, in one direction", "`gpu.link_bandwidth`");
  key("mesh_links", &Node::mesh_links, LinkTable{}, "Links between each pair of a mesh's GPUs", "all pairs alike");
  key("links", &Node::links, Whole{1, 1 << 16}, "Scale-up links in use on a GPU. Fewer than `gpu.links` give that share of its bandwidth", "those of `mesh_links`; else all");
  key("pcie_gen", &Node::pcie_gen, Whole{1, 7}, "PCIe generation", "the GPU's");
  key("pcie_lanes", &Node::pcie_lanes, Whole{1, 32}, "PCIe lanes to each GPU");
  key("gpus_per_pcie_switch", &Node::gpus_per_pcie_switch, Whole{1, 64}, "GPUs that share one PCIe link to the CPU");
  key("sockets", &Node::sockets, Whole{1, 64}, "CPU sockets, which share the GPUs evenly");
  key("socket_bandwidth", &Node::socket_bandwidth, kBytesPerSecond, "What the link between sockets gives PCIe traffic, in one direction");
  key("host_bandwidth", &Node::host_bandwidth, kBytesPerSecond, "From a GPU to host memory: PCIe, or Grace's chip-to-chip link", "its PCIe link's");
  key("nics", &Node::nics, Whole{0, 4096}, "Compute NICs. With fewer than GPUs, neighbours share one");
  key("nic_speed", &Node::nic_speed, kBitsPerSecond, "One NIC, in one direction", kPreset);
  key("nic_pcie_gen", &Node::nic_pcie_gen, Whole{1, 7}, "PCIe generation of the NICs' slots, each of 16 lanes", "`pcie_gen`");
  key("nics_per_cage", &Node::nics_per_cage, Whole{1, 2}, "Compute NICs that share one twin-port transceiver, as a DGX H100's do", "the preset's; else 1");
  key("rails", &Node::rails, Whole{1, 1024}, "Leaves that a node's NICs go to in a rail-optimised fabric", "one a NIC");
  key("max_power", &Node::max_power, kWatts, "Nameplate rating", "the preset's; else from its GPUs and NICs");
  key("idle_power", &Node::idle_power, kWatts, "Draw at the wall with idle GPUs", "from its idle GPUs and its rating");
  key("rack_units", &Node::rack_units, Whole{1, 100}, "Height");
  key("weight", &Node::weight, Amount<Kilograms>{&kMass, 0.01, 1e5}, "Weight", kPreset);
  key("cooling", &Node::cooling, Choice<Cooling>{}, "Air-cooled nodes spend more on fans under load");
  key("supplies", &Node::supplies, Whole{1, 1024}, "Power supplies, which take the rack's feeds in turn", kPreset);
  key("supply_power", &Node::supply_power, kWatts, "One supply's rating", kPreset);
  key("shelves", &Node::shelves, Whole{1, 64}, "Power shelves of the rack that it is, or is a tray of; each takes a circuit", kPreset);
  key("shelf_power", &Node::shelf_power, kWatts, "One shelf's rating", "the preset's; else that of its supplies");
  key("switch_trays", &Node::switch_trays, Whole{1, 64}, "That rack's trays of NVLink switches, each taken to draw 1 kW", kPreset);
  key("arm_host", &Node::arm_host, Flag{}, "Its CPUs are Arm's, as Grace is, and launch a training step's kernels more slowly");
  key("cpu_cores", &Node::cpu_cores, Whole{1, 1 << 16}, "For the data loaders");
  key("host_memory", &Node::host_memory, kAnySize, "Holds an asynchronous checkpoint", "the preset's; else twice its GPUs'");
  key("host_memory_bandwidth", &Node::host_memory_bandwidth, kBytesPerSecond, "What an offloaded optimizer gets of it", "65 GB/s a socket");
  key("storage_nics", &Node::storage_nics, Whole{1, 1024}, "Ports on the storage network");
  key("storage_nic_speed", &Node::storage_nic_speed, kBitsPerSecond, "One of those", "the compute NICs', from 10 to 400 Gb/s");
  key("local_disk", &Node::local_disk, kAnySize, "Capacity of its NVMe disks", "the preset's; else 2 TB a GPU");
  key("local_disk_bandwidth", &Node::local_disk_bandwidth, kBytesPerSecond, "At which they read", "6 GB/s for each 3.84 TB");
  key("usual_price", &Node::usual_price, kMoney, "The catalog's estimate, in dollars", "the preset's; else from its GPUs and NICs");
  key("price_date", &Node::price_date, Text{}, "Of that estimate", kPreset);
  costs_in(all, "node.")("price", &Costs::node_price, kMoney, "A quote for one node", "`usual_price`");
}

void gpu(Settings& all) {
  const Keys<Gpu> key(all, "gpu.", [](Scenario& s) -> Gpu& { return s.cluster.whole_gpu ? *s.cluster.whole_gpu : s.cluster.gpu; });
  key("preset", &Gpu::preset, Text{}, "A catalog id, or the path of a file in the catalog's form", "the node's");
  key("name", &Gpu::name, Text{}, "What reports call it", kPreset);
  key("architecture", &Gpu::architecture, Text{}, "Whose fitted constants it takes");
  key("memory", &Gpu::memory, Amount<Bytes>{&kSize, 1e8, 1e14}, "Capacity. The driver keeps 0.5%", kNeeded);
  key("memory_bandwidth", &Gpu::memory_bandwidth, kBytesPerSecond, "From the data sheet", kNeeded);
  key("sm_count", &Gpu::sm_count, Whole{1, 1 << 16}, "Streaming multiprocessors, or compute units");
  key("fp64_flops", &Gpu::fp64_flops, kFlops, "Dense FP64 rate", kPreset);
  key("fp64_matrix_flops", &Gpu::fp64_matrix_flops, kFlops, "The same on its matrix units", "the preset's; else the FP64 rate");
  key("fp32_flops", &Gpu::fp32_flops, kFlops, "Dense FP32 rate", kPreset);
  key("tf32_flops", &Gpu::tf32_flops, kFlops, "Dense TF32 rate", kPreset);
  key("fp16_flops", &Gpu::fp16_flops, kFlops, "Dense FP16 rate", "the preset's; else the BF16 rate");
  key("bf16_flops", &Gpu::bf16_flops, kFlops, "Dense BF16 rate: half of a data sheet's figure with sparsity", kPreset);
  key("fp8_flops", &Gpu::fp8_flops, kFlops, "Dense FP8 rate", kPreset);
  key("fp4_flops", &Gpu::fp4_flops, kFlops, "Dense FP4 rate", kPreset);
  key("int8_flops", &Gpu::int8_flops, kFlops, "Dense INT8 rate", "the preset's; else the FP8 rate");
  key("mig", &Gpu::mig, Text{}, "A MIG profile, such as `1g.10gb`: every GPU is cut into these, and a job takes one", "none");
  key("mig_profiles", &Gpu::mig_profiles, MigProfiles{}, "Those that it has. A fourth item, such as `\"9.75 GiB\"`, gives an instance's memory", kPreset);
  key("power_limit", &Gpu::power_limit, kWatts, "Board power cap; the clock drops to stay under it", kNeeded);
  key("power_floor", &Gpu::power_floor, Amount<Watts>{&kWattage, 0, 1e10}, "It burns at least this while a job holds it, to smooth the load", "none");
  key("stored_energy", &Gpu::stored_energy, Amount<Joules>{&kJoules, 0.001, 1e7}, "Its share of the capacitors or batteries that smooth the load", "the preset's; else none");
  key("design_power", &Gpu::design_power, kWatts, "The rating of this chip at these rates with no cut to its power; sets its draw", "the preset's limit; else `power_limit`");
  key("idle_power", &Gpu::idle_power, kWatts, "Draw when idle", "12% of the design power");
  key("link_bandwidth", &Gpu::link_bandwidth, kBytesPerSecond, "All its scale-up links, in one direction: half of NVIDIA's figure", kPreset);
  key("links", &Gpu::links, Whole{1, 1 << 16}, "How many links that is, as `nvidia-smi topo -m` counts them", kPreset);
  key("link_kind", &Gpu::link_kind, Text{}, "Whose fitted constants those links take");
  key("switch_reduction", &Gpu::switch_reduction, Flag{}, "Its NVSwitch can sum an all-reduce (NVLink SHARP)");
  key("pcie_gen", &Gpu::pcie_gen, Whole{1, 7}, "PCIe generation");
  key("peer_to_peer", &Gpu::peer_to_peer, Flag{}, "Without it, PCIe traffic goes through host memory");
  key("ecc", &Gpu::ecc, Flag{}, "Its memory corrects errors; the design review says if not");
  key("desktop_cooler", &Gpu::desktop_cooler, Flag{}, "Open fans, which blow their heat into the case");
  key("usual_node", &Gpu::usual_node, Text{}, "The node to assume when none is given", kPreset);
  key("usual_price", &Gpu::usual_price, kMoney, "In dollars; for a node with no price of its own", "the preset's; else $32 a 16-bit TFLOP/s");
  key("usual_rental", &Gpu::usual_rental, kMoney, "For an hour, in dollars; buying is compared with it", kPreset);
  key("rental_term", &Gpu::rental_term, Amount<Seconds>{&kDeadline, 0, 3.2e8}, "The commitment that it takes, which is paid used or not", "the preset's; else on demand");
  key("rental_date", &Gpu::rental_date, Text{}, "Of that price", kPreset);
}

void fabric(Settings& all) {
  const Keys<Fabric> key(all, "fabric.", [](Scenario& s) -> Fabric& { return s.cluster.fabric; });
  key("kind", &Fabric::kind, Choice<FabricKind>{}, "The transport, which sets latency and efficiency");
  key("topology", &Fabric::topology, Choice<Topology>{}, "How NICs are wired to leaves");
  key("planes", &Fabric::planes, Whole{1, 8}, "Separate copies of the fabric, among which each GPU's NICs are split evenly");
  key("switch", &Fabric::switch_model, Text{}, "A catalog id, or the path of a file in the catalog's form", "by the kind and the NICs' speed");
  key("switch_ports", &Fabric::switch_ports, Whole{4, 4096}, "Ports of one switch, at the speed of a GPU's link to one plane", "the switch's");
  key("oversubscription", &Fabric::oversubscription, Oversubscription{}, "Downlinks over uplinks, at the leaves; or at the leaves and then the spines");
  key("pod_gpus", &Fabric::pod_gpus, kGpuCount, "GPUs under one group of spines; a larger cluster gets a third tier", "as many as the ports allow");
  key("design_gpus", &Fabric::design_gpus, kGpuCount, "Size the spines and cores for growth to this many GPUs", "the cluster's");
  key("routing", &Fabric::routing, Choice<Routing>{}, "Spread packets over all uplinks, or hash each flow onto one");
  key("ecmp_paths", &Fabric::ecmp_paths, Whole{1, 64}, "Queue pairs of a connection, each hashed on its own");
  key("gpudirect", &Fabric::gpudirect, Flag{}, "GPUDirect RDMA. Without it, traffic passes through host memory, at about 37 GB/s a socket");
  key("sharp", &Fabric::sharp, Flag{}, "The switches sum all-reduces");
  key("sites", &Fabric::sites, Whole{1, 64}, "Sites, which share the nodes evenly and in order");
  key("site_bandwidth", &Fabric::site_bandwidth, kBitsPerSecond, "One site's whole link to the others, in one direction", "required with several sites");
  key("site_latency", &Fabric::site_latency, Amount<Seconds>{&kTime, 0, 10}, "One way between sites: 5 us a kilometre of fibre", "none");
  costs_in(all, "fabric.")("price", &Costs::fabric_price, kMoney, "A quote for all its switches, optics and cables", "an estimate");
}

void fault(std::vector<Setting<Fault>>& all) {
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

}  // namespace rackcast::declare
