// Which keys of the machine and the site do nothing in a scenario, and the warning for any such
// key. tests/scenario/every_key_test.cpp holds these rules against the simulator, both ways.
#include <fmt/format.h>

#include "import/import.h"
#include "models/facility/optics.h"
#include "models/hardware/fabric_shape.h"
#include "scenario/resolve.h"
#include "scenario/settings.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

void node_keys(const UnresolvedConfig& config, IdleKeys& idle) {
  const Scenario& scenario = config.scenario;
  const Cluster& cluster = scenario.cluster;
  const Node& node = cluster.node;
  idle.when(node.scale_up == ScaleUp::kPcie, "on a node with no scale-up links",
            {"node.scale_up_bandwidth", "node.links", "gpu.link_bandwidth", "gpu.links",
             "gpu.link_kind"});
  idle.when(node.scale_up != ScaleUp::kNvswitch, "without an NVSwitch", {"gpu.switch_reduction"});
  idle.when(node.scale_up != ScaleUp::kMesh, "on a node that is not a mesh", {"node.mesh_links"});
  idle.when(node.links == 0, "without node.links", {"gpu.links"});
  const bool switched = node.scale_up == ScaleUp::kNvswitch && node.scale_up_domain >= node.gpus;
  const bool alone = scenario.job.training.gpus == 1 && scenario.search.offered_gpus <= 1 &&
                     (!any(scenario.free) || cluster.gpus == 1);
  const char* no_pcie = alone ? "on a job of one GPU" : "where NVSwitches join a node's GPUs";
  idle.when(switched || alone, no_pcie,
            {"node.gpus_per_pcie_switch", "node.socket_bandwidth", "gpu.peer_to_peer"});
  idle.when((switched || alone) && !scenario.job.parallel.offload, no_pcie, {"node.sockets"});
  idle.when(node.sockets == 1, "with one socket", {"node.socket_bandwidth"});
  idle.when(config.user.has("node.preset") || config.user.has("node.gpus"),
            "where the node is given", {"gpu.usual_node"});
  idle.when(node.supplies == 0, "without node.supplies", {"node.supply_power"});
  idle.when(node.supply_power <= Watts{}, "without node.supply_power", {"node.supplies"});
  idle.when(node.shelves == 0, "without node.shelves", {"node.shelf_power"});
  idle.when(node.shelf_power <= Watts{}, "without node.shelf_power", {"node.shelves"});
  idle.when(!node.comes_racked(), "on a node that is not part of a rack-scale system",
            {"node.switch_trays"});
  idle.when(cluster.board().power_floor <= cluster.board().idle_power, "below gpu.idle_power",
            {"gpu.power_floor"});
  const Parallel& layout = scenario.job.parallel;
  idle.when(!layout.offloads() && !layout.offloads_state() && !scenario.checkpointing.asynchronous,
            "without parallel.offload or checkpoint.asynchronous", {"node.host_memory"});
  idle.when(cluster.gpu.mig.empty(), "without gpu.mig", {"gpu.mig_profiles"});
  idle.when(!scenario.job.parallel.offload, "without parallel.offload",
            {"node.host_memory_bandwidth"});
}

void fabric_keys(const Scenario& scenario, bool sized, IdleKeys& idle) {
  const Cluster& cluster = scenario.cluster;
  const Fabric& fabric = cluster.fabric;
  idle.when(fabric.sites == 1, "with one site", {"fabric.site_bandwidth", "fabric.site_latency"});
  idle.when(fabric.routing != Routing::kEcmp, "under adaptive routing", {"fabric.ecmp_paths"});
  idle.when(fabric.topology == Topology::kFatTree, "in a fat tree, which has no rails",
            {"node.rails"});
  idle.when(cluster.ports_per_node() == 1, "with one NIC a node, which makes one rail",
            {"fabric.topology"});
  if (!sized) return;
  const FabricShape shape = fabric_shape(cluster);
  idle.when(cluster.domains() == 1, "in one node or NVLink domain", {"cluster.placement"});
  idle.when(shape.tiers == 0, "on a cluster that needs no fabric",
            {"fabric.switch", "fabric.switch_ports", "fabric.oversubscription", "fabric.pod_gpus",
             "fabric.design_gpus", "fabric.planes", "node.rails", "node.nics_per_cage"});
  if (shape.tiers > 0) {
    const LinkMedium medium = link_medium(cluster, scenario.facility.kit[BomPart::kComputeSwitch]);
    idle.when(!medium.twin_in_nic || medium.splits_nic, "where two NICs cannot share a transceiver",
              {"node.nics_per_cage"});
  }
  idle.when(shape.tiers == 1 && fabric.topology == Topology::kRailOptimized,
            "on a cluster that one switch joins", {"node.rails"});
  idle.when(fabric.design_gpus < cluster.gpus, "below the cluster's size", {"fabric.design_gpus"});
  idle.when(shape.tiers < 2, "on a cluster that needs no spines", {"fabric.oversubscription"});
  idle.when(shape.tiers < 3 && fabric.pod_gpus < cluster.gpus,
            "on a cluster under one row of leaves", {"fabric.pod_gpus"});
}

// A job or a replica that one NVLink domain holds, whatever layout is chosen for it.
bool stays_in_one_domain(const Scenario& scenario) {
  const int domain = scenario.cluster.node.domain_gpus();
  if (scenario.cluster.installed_gpus() <= domain) return true;
  const bool may_grow = any(scenario.free) && (workload_for(scenario.job).is_service() ||
                                               scenario.search.offered_gpus > domain);
  return scenario.job.training.gpus <= domain && !may_grow;
}

void hall_keys(const UnresolvedConfig& config, IdleKeys& idle) {
  const Facility& facility = config.scenario.facility;
  const std::vector<Zone> zones = zones_of(facility);
  idle.when(std::none_of(zones.begin(), zones.end(),
                         [](const Zone& zone) { return zone.cooling == Cooling::kLiquid; }),
            "in a hall with no liquid, where a rack's power is its limit",
            {"facility.air_cooling"});
  for (const std::string name : {"rack_power", "rack_units", "rack_weight"}) {
    bool replaced = !facility.zones.empty();
    for (std::size_t zone = 0; zone < facility.zones.size(); ++zone)
      replaced = replaced && config.user.has(fmt::format("zone.{}.{}", zone, name));
    idle.when(replaced, "where each zone has its own", {"facility." + name});
  }
}

void site_keys(const UnresolvedConfig& config, IdleKeys& idle) {
  const Scenario& scenario = config.scenario;
  const Costs& costs = scenario.costs;
  const Storage& storage = scenario.cluster.storage;
  idle.when(!scenario.reliability.spare_nodes, "without spare_nodes", {"reliability.repair_time"});
  idle.when(!storage.shared, "without a shared file system",
            {"storage.local_cache", "node.storage_nics", "node.storage_nic_speed"});
  idle.when(storage.shared && !storage.local_cache,
            "on a shared file system without storage.local_cache",
            {"node.local_disk", "node.local_disk_bandwidth"});
  const Training& training = scenario.job.training;
  idle.when(
      training.dataset_size <= Bytes{} ||
          (training.tokens > 0 && training.dataset_size * 1.001 >=
                                      training.sample_size * (training.tokens / training.seq_len)),
      "unless the run reads training.dataset_size more than once", {"storage.local_cache"});
  idle.when(config.user.has("storage.read_bandwidth"), "beside storage.read_bandwidth",
            {"storage.read_per_gpu"});
  idle.when(config.user.has("storage.write_bandwidth"), "beside storage.write_bandwidth",
            {"storage.write_per_gpu"});
  idle.when(costs.capex.has_value(), "beside cost.capex, which is the whole quote",
            {"node.price", "node.usual_price", "gpu.usual_price", "fabric.price", "storage.price"});
  idle.when(costs.node_price.has_value(), "beside node.price",
            {"node.usual_price", "gpu.usual_price"});
  idle.when(costs.gpu_hour.has_value(), "beside cost.gpu_hour",
            {"gpu.usual_rental", "gpu.rental_term"});
  idle.when(costs.listed_rent.has_value(), "beside a rent of the price list", {"gpu.rental_term"});
  idle.when(scenario.cluster.gpu.usual_rental <= 0, "without gpu.usual_rental",
            {"gpu.rental_term"});
  idle.when(!costs.gpu_hour && !costs.listed_rent,
            "without cost.gpu_hour; the catalog's rent has its own terms", {"cost.term"});
}

// Only a preset's figures can be told from a data sheet that was typed in whole.
void arithmetic_keys(const UnresolvedConfig& config, IdleKeys& idle) {
  if (!config.presets[CatalogKind::kGpu]) return;
  const Job& job = config.scenario.job;
  const auto unless = [&](std::initializer_list<Precision> precisions,
                          std::initializer_list<std::string_view> keys) {
    const auto used = [&](Precision p) { return workload_for(job).computes_in(job, p); };
    idle.when(
        std::none_of(precisions.begin(), precisions.end(), used),
        fmt::format("on the step, which does not compute in {}", name_of(*precisions.begin())),
        keys);
  };
  using enum Precision;
  unless({kFp64}, {"gpu.fp64_flops", "gpu.fp64_matrix_flops"});
  unless({kFp32, kFp64}, {"gpu.fp32_flops"});
  unless({kBf16, kFp16}, {"gpu.bf16_flops"});
  unless({kTf32}, {"gpu.tf32_flops"});
  unless({kFp16}, {"gpu.fp16_flops"});
  unless({kFp8, kMxfp8, kInt8}, {"gpu.fp8_flops"});
  unless({kNvfp4, kMxfp4}, {"gpu.fp4_flops"});
  unless({kInt8}, {"gpu.int8_flops"});
}

IdleKeys idle_keys(const UnresolvedConfig& config, const ReadOptions& options) {
  const Scenario& scenario = config.scenario;
  const bool sized =
      options.checks_fit && (config.user.has("cluster.gpus") || config.user.has("cluster.nodes"));
  IdleKeys idle;
  node_keys(config, idle);
  fabric_keys(scenario, sized, idle);
  hall_keys(config, idle);
  site_keys(config, idle);
  idle.when(sized && stays_in_one_domain(scenario),
            "on the step: the job fits in one node or NVLink domain",
            {"fabric.kind", "fabric.topology", "fabric.routing", "fabric.ecmp_paths",
             "fabric.sharp", "fabric.gpudirect", "node.nic_speed", "node.nic_pcie_gen"});
  if (options.needs_job) {
    idle.when(workload_for(scenario.job).is_service() && sized && stays_in_one_domain(scenario),
              "on replicas that each fit in one node or NVLink domain", {"cluster.placement"});
    arithmetic_keys(config, idle);
    workload_for(scenario.job).find_idle_keys(scenario, idle);
  }
  return idle;
}

std::string written(const std::string& key, Scenario& scenario) {
  const std::optional<Value> value = find_setting(scenario_settings(), key)->write(scenario);
  return value ? value->toml() : "";
}

}  // namespace

bool is_imported(const Entry& entry) {
  return entry.place.line == 0 && entry.place.source && !kind_of(*entry.place.source).empty();
}

// Being written is not enough, since a resolved scenario states every key. The value must differ
// from the one that the scenario would have without it.
void warn_of_idle_keys(UnresolvedConfig& config, const ReadOptions& options) {
  Scenario& scenario = config.scenario;
  if (scenario.measured) return;
  std::map<std::string, std::string> reasons = idle_keys(config, options).reasons();
  std::erase_if(reasons, [&](const auto& reason) {
    const Entry* entry = config.user.find(reason.first);
    return entry == nullptr || !applies(reason.first, scenario.job) || is_imported(*entry);
  });
  if (reasons.empty()) return;
  Document plain = config.user;
  for (const auto& [key, why] : reasons) plain.entries.erase(key);
  UnresolvedConfig without = resolve_document(std::move(plain), {options.needs_job, false, false});
  for (const auto& [key, why] : reasons) {
    if (written(key, scenario) == written(key, without.scenario)) continue;
    warn(scenario, "no_effect", key,
         fmt::format("{} = {} has no effect {}", key, config.user.find(key)->value.toml(), why));
  }
}

}  // namespace rackcast
