// The hardware's defaults that follow from other keys.
#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "io/scenario/codecs.h"
#include "io/scenario/draft.h"
#include "models/hardware/mig.h"
#include "models/parallel/ranks.h"

namespace rackcast {
namespace {

// Estimated from the H100, which idles at 70 W of 700, and the A100, at 62 W of 400.
constexpr double kGpuIdleShare = 0.12;
// Estimated from the DGX H100. Beyond its idle GPUs it idles at 12% of its rating. That rating,
// 10.2 kW, is its GPUs' 5.6 kW with 40% for fans and supply losses, eight NICs, and its host,
// which is larger than the 1 kW taken for a node with no rating.
constexpr double kNodeIdleShare = 0.12;
constexpr double kRatingPerGpuWatt = 1.4;
constexpr Watts kRatingPerNic{30};
constexpr Watts kRatingOfHost{1000};
// Estimated, in dollars, from the H100's $31,250 for 989 TFLOP/s and a ConnectX-7's $1,750: a GPU
// with no price, a NIC, and the rest of a node for each of its GPUs.
constexpr double kPricePerTflops = 32;
constexpr double kPricePerGigabit = 4.4;
constexpr double kHostShareOfGpuPrice = 0.2;
constexpr double kPriceOfHost = 4000;
// Estimated: ZeRO-Offload's Adam updates a billion parameters in 0.22 s on two sockets (Ren et al.,
// 2021; recalled, not checked).
constexpr Bandwidth kAdamOnSocket = 65 * kGBps;
// Estimated: usual NVMe disks.
constexpr Bytes kDiskPerGpu{2e12};
constexpr Seconds kTimeToReadDisk = Bytes{3.84e12} / (6 * kGBps);

// A figure as a preset has it, whatever the user laid over it.
template <class Read>
double preset_figure(const CatalogEntry* preset, std::string_view key, Read read,
                     double otherwise) {
  const Entry* entry = preset != nullptr ? preset->figures.find(key) : nullptr;
  try {
    return entry != nullptr ? read(entry->value) : otherwise;
  } catch (const BadValue&) {
    return otherwise;
  }
}

const CatalogEntry* preset_of(const Draft& draft, CatalogKind kind) {
  const auto& preset = draft.presets[kind];
  return preset ? &*preset : nullptr;
}

int preset_count(const CatalogEntry* preset, std::string_view key, int otherwise) {
  const auto read = [](const Value& v) { return codec::Whole{0, kMostGpus}.read(v); };
  return static_cast<int>(preset_figure(preset, key, read, otherwise));
}

Watts rated_power(const CatalogEntry* gpu, Watts otherwise) {
  const auto read = [](const Value& v) { return read_quantity(v, kWattage); };
  return Watts{preset_figure(gpu, "gpu.power_limit", read, otherwise.value)};
}

const MigProfile* profile_of(const Gpu& gpu) {
  for (const MigProfile& profile : gpu.mig_profiles) {
    if (squashed(profile.name) == squashed(gpu.mig)) return &profile;
  }
  return nullptr;
}

void derive_gpu(Draft& draft) {
  Gpu& gpu = draft.scenario.cluster.gpu;
  if (!draft.all.has("gpu.design_power")) {
    gpu.design_power = rated_power(preset_of(draft, CatalogKind::kGpu), gpu.power_limit);
  }
  if (!draft.all.has("gpu.idle_power")) gpu.idle_power = gpu.design_power * kGpuIdleShare;
  if (!draft.all.has("gpu.fp16_flops")) gpu.fp16_flops = gpu.bf16_flops;
  if (!draft.all.has("gpu.fp64_matrix_flops") ||
      (draft.user.has("gpu.fp64_flops") && !draft.user.has("gpu.fp64_matrix_flops")))
    gpu.fp64_matrix_flops = gpu.fp64_flops;
  if (!draft.all.has("gpu.int8_flops")) gpu.int8_flops = gpu.fp8_flops;
  if (gpu.mig.empty()) return;
  if (const MigProfile* profile = profile_of(gpu)) {
    gpu.mig = profile->name;
    draft.scenario.cluster.instances = profile->instances;
    return;
  }
  std::vector<std::string> has;
  for (const MigProfile& profile : gpu.mig_profiles)
    has.push_back(fmt::format("{} ({} to a GPU)", profile.name, profile.instances));
  if (draft.is_unknown("gpu.")) return;
  draft.fail(
      "gpu.mig", fmt::format("the {} has no MIG profile \"{}\"", gpu.name, gpu.mig),
      has.empty()
          ? "the catalog has profiles for the A100 and the H100; give another's in gpu.mig_profiles"
          : fmt::format("it has {}", fmt::join(has, ", ")));
}

void derive_scale_up(Draft& draft) {
  const Gpu& gpu = draft.scenario.cluster.gpu;
  Node& node = draft.scenario.cluster.node;
  if (!draft.all.has("node.scale_up_bandwidth")) node.scale_up_bandwidth = gpu.link_bandwidth;
  const bool domain_given = draft.user.has("node.scale_up_domain");
  if (!draft.user.has("node.scale_up")) {
    const bool plain = node.scale_up == ScaleUp::kPcie || node.scale_up == ScaleUp::kBridge;
    if (domain_given ? node.scale_up_domain == 1 : node.scale_up_bandwidth <= Bandwidth{}) {
      node.scale_up = ScaleUp::kPcie;
    } else if (domain_given && (plain || node.scale_up_domain > node.gpus)) {
      node.scale_up = node.scale_up_domain == 2 ? ScaleUp::kBridge : ScaleUp::kNvswitch;
    }
  }
  if (node.scale_up == ScaleUp::kPcie) {
    node.scale_up_domain = 1;
  } else if (!domain_given && node.scale_up == ScaleUp::kBridge) {
    node.scale_up_domain = std::min(node.gpus, 2);
  } else if (!domain_given &&
             (!draft.all.has("node.scale_up_domain") || node.scale_up == ScaleUp::kMesh)) {
    node.scale_up_domain = node.gpus;
  }
  if (!draft.user.has("node.mesh_links") && std::ssize(node.mesh_links) != node.gpus) {
    node.mesh_links.clear();
  }

  if (!draft.user.has("node.pcie_gen")) {
    node.pcie_gen =
        draft.all.has("node.pcie_gen") ? std::min(node.pcie_gen, gpu.pcie_gen) : gpu.pcie_gen;
  }
  if (!draft.all.has("node.host_bandwidth")) node.host_bandwidth = node.pcie_bandwidth();
  const int ports = std::max(draft.scenario.cluster.ports_per_node(), 1);
  if (!draft.user.has("node.rails")) {
    node.rails = draft.all.has("node.rails") ? std::gcd(node.rails, ports) : ports;
  }
}

// A preset's rating holds for its own GPUs and NICs. With others, it moves by the difference.
void derive_node_power(Draft& draft) {
  const Gpu& gpu = draft.scenario.cluster.gpu;
  Node& node = draft.scenario.cluster.node;
  const CatalogEntry* preset = preset_of(draft, CatalogKind::kNode);
  const Watts each = rated_power(preset_of(draft, CatalogKind::kGpu), gpu.power_limit);
  const auto parts = [](Watts gpus, int nics) {
    return gpus * kRatingPerGpuWatt + kRatingPerNic * nics;
  };
  const Watts own = parts(each * node.gpus, node.nics);
  bool changed = false;
  if (!draft.all.has("node.max_power")) {
    node.max_power = kRatingOfHost + own;
  } else if (preset != nullptr && !draft.user.has("node.max_power")) {
    const CatalogEntry* usual =
        find_in_catalog(CatalogKind::kGpu, preset->figures.text("gpu.preset"));
    const Watts before =
        parts(rated_power(usual, each) * preset_count(preset, "node.gpus", node.gpus),
              preset_count(preset, "node.nics", node.nics));
    changed = own != before;
    if (changed) {
      const Watts rating = std::max(node.max_power + own - before, each * node.gpus);
      draft.scenario.warnings.push_back(fmt::format(
          "the {}'s GPUs or NICs were changed, so its rating is re-derived as {:.3g} kW, from "
          "{:.3g} kW; set node.max_power if you know it",
          node.name, rating.value / 1e3, node.max_power.value / 1e3));
      node.max_power = rating;
    }
  }
  if (!draft.all.has("node.idle_power") || (changed && !draft.user.has("node.idle_power"))) {
    const double share = kNodeIdleShare * (node.cooling == Cooling::kLiquid ? 0.5 : 1);  // no fans
    node.idle_power = gpu.idle_power * node.gpus + node.max_power * share;
  }
}

// A count of GPUs that does not fill NVL72 racks gets racks for the share of each that divides it.
int nodes_for(int gpus, const Node& node) {
  const int island = node.island();
  if (island > kLargestFilledIsland && gpus > island) {
    for (int share = island; 2 * share > island; --share) {
      if (gpus % share == 0 && (share == island || share % 8 == 0))
        return gpus / share * island / node.gpus;
    }
  }
  return ceil_div(gpus, node.gpus);
}

void derive_size(Draft& draft) {
  Cluster& cluster = draft.scenario.cluster;
  const bool by_gpus = draft.all.has("cluster.gpus");
  const bool by_nodes = draft.all.has("cluster.nodes");
  const int needed = nodes_for(cluster.gpus, cluster.node);
  const bool known = !draft.is_unknown("cluster.gpus") && !draft.is_unknown("cluster.nodes") &&
                     !draft.is_unknown("node.gpus");
  const std::int64_t installed = std::int64_t{cluster.nodes} * cluster.node.gpus;
  if (!by_gpus && !by_nodes && known) {
    draft.fail("cluster.gpus", "the cluster has no size",
               "add gpus = 1024, or nodes = 128, under [cluster]");
  } else if (by_gpus && by_nodes && known && cluster.nodes != needed) {
    draft.fail(
        "cluster.nodes",
        fmt::format("{} nodes hold {} GPUs, not {}", cluster.nodes, installed, cluster.gpus),
        "give only one of cluster.gpus and cluster.nodes; training.gpus runs a job on a part");
  } else if (!by_gpus && installed > kMostGpus) {
    draft.fail("cluster.nodes", fmt::format("{} nodes hold {} GPUs", cluster.nodes, installed),
               fmt::format("keep to at most {} GPUs", kMostGpus));
  } else if (known) {
    if (by_gpus) cluster.nodes = needed;
    if (!by_gpus) cluster.gpus = cluster.installed_gpus();
    return;
  }
  cluster.nodes = cluster.gpus = 1;
  draft.unknown.insert("cluster.");
  if (!draft.all.has("training.gpus")) draft.unknown.insert("training.gpus");
}

// As with its rating, a preset's price moves by the difference that other GPUs or NICs make.
void derive_node_price(Draft& draft) {
  Gpu& gpu = draft.scenario.cluster.gpu;
  Node& node = draft.scenario.cluster.node;
  const auto by_rate = [](FlopRate rate) { return kPricePerTflops * (rate / kTflops); };
  if (!draft.all.has("gpu.usual_price"))
    gpu.usual_price = by_rate(std::max(gpu.fp16_flops, gpu.fp32_flops));
  const double nic = kPricePerGigabit * (node.nic_speed / kGbitps);
  const double own = gpu.usual_price * node.gpus + nic * node.nics;
  const CatalogEntry* preset = preset_of(draft, CatalogKind::kNode);
  if (!draft.all.has("node.usual_price")) {
    node.usual_price = kPriceOfHost + own + gpu.usual_price * node.gpus * kHostShareOfGpuPrice;
  } else if (preset != nullptr && !draft.user.has("node.usual_price")) {
    const CatalogEntry* usual =
        find_in_catalog(CatalogKind::kGpu, preset->figures.text("gpu.preset"));
    const auto read = [](const Value& v) { return codec::Number{0, 1e15}.read(v); };
    const double before = preset_figure(usual, "gpu.usual_price", read, gpu.usual_price) *
                              preset_count(preset, "node.gpus", node.gpus) +
                          nic * preset_count(preset, "node.nics", node.nics);
    if (own == before) return;
    node.usual_price = std::max(node.usual_price + own - before, own);
    if (draft.all.has("node.price") || draft.all.has("cost.capex") ||
        draft.all.has("cost.gpu_hour"))
      return;
    draft.scenario.warnings.push_back(
        fmt::format("the {}'s GPUs or NICs were changed, so its price is re-derived as ${:.0f}; "
                    "set node.price if you know it",
                    node.name, node.usual_price));
  }
}

void derive_host(Draft& draft) {
  Node& node = draft.scenario.cluster.node;
  if (!draft.all.has("node.host_memory_bandwidth"))
    node.host_memory_bandwidth = kAdamOnSocket * node.sockets;
  if (!draft.all.has("node.host_memory"))
    node.host_memory = draft.scenario.cluster.gpu.memory * 2 * node.gpus;
  if (!draft.all.has("node.storage_nic_speed"))
    node.storage_nic_speed = std::clamp(node.nic_speed, 10 * kGbitps, 400 * kGbitps);
  if (!draft.all.has("node.local_disk")) node.local_disk = kDiskPerGpu * node.gpus;
  if (!draft.all.has("node.local_disk_bandwidth"))
    node.local_disk_bandwidth = std::max(node.local_disk / kTimeToReadDisk, kGBps);
}

}  // namespace

void derive_hardware(Draft& draft) {
  derive_gpu(draft);
  derive_scale_up(draft);
  derive_node_power(draft);
  derive_size(draft);
  derive_node_price(draft);
  derive_host(draft);
}

void derive_instance(Draft& draft) {
  Cluster& cluster = draft.scenario.cluster;
  const MigProfile* profile = profile_of(cluster.gpu);
  if (profile == nullptr || cluster.gpu.mig.empty()) return;
  const Gpu instance = mig_instance(cluster.gpu, *profile);
  cluster.whole_gpu = std::exchange(cluster.gpu, instance);
}

}  // namespace rackcast
