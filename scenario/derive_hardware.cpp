// The hardware's defaults that follow from other keys.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

#include "models/hardware/mig.h"
#include "models/hardware/wall_power.h"
#include "scenario/catalog.h"
#include "scenario/resolve.h"
#include "text/codecs.h"

namespace rackcast {
namespace {

// Estimated from the H100, which idles at 70 W of 700, and the A100, at 62 W of 400.
constexpr double kGpuIdleShare = 0.12;
// Estimated from the DGX H100. Its rating, 10.2 kW, is its GPUs' 5.6 kW with 40% for fans and
// supply losses, eight NICs, and its host, which is larger than the 1 kW taken for a node with no
// rating.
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

// A preset's own value for a key, ignoring the user's override.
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

const CatalogEntry* preset_of(const UnresolvedConfig& config, CatalogKind kind) {
  const auto& preset = config.presets[kind];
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
    if (normalized(profile.name) == normalized(gpu.mig)) return &profile;
  }
  return nullptr;
}

void derive_gpu(UnresolvedConfig& config) {
  Gpu& gpu = config.scenario.cluster.gpu;
  const CatalogEntry* preset = preset_of(config, CatalogKind::kGpu);
  gpu.rated_power = rated_power(preset, gpu.power_limit);
  if (!config.all.has("gpu.design_power")) gpu.design_power = gpu.rated_power;
  // A node may be built to give its own GPUs less, which is no cap of the user's.
  const CatalogEntry* node = preset_of(config, CatalogKind::kNode);
  if (node != nullptr && preset != nullptr && node->figures.has("gpu.power_limit") &&
      node->figures.text("gpu.preset") == preset->id)
    gpu.rated_power = rated_power(node, gpu.rated_power);
  if (!config.all.has("gpu.idle_power")) gpu.idle_power = gpu.design_power * kGpuIdleShare;
  if (!config.all.has("gpu.fp16_flops")) gpu.fp16_flops = gpu.bf16_flops;
  if (!config.all.has("gpu.fp64_matrix_flops") ||
      (config.user.has("gpu.fp64_flops") && !config.user.has("gpu.fp64_matrix_flops")))
    gpu.fp64_matrix_flops = gpu.fp64_flops;
  if (!config.all.has("gpu.int8_flops")) gpu.int8_flops = gpu.fp8_flops;
  if (gpu.mig.empty()) return;
  if (const MigProfile* profile = profile_of(gpu)) {
    gpu.mig = profile->name;
    config.scenario.cluster.instances = profile->instances;
    return;
  }
  std::vector<std::string> has;
  for (const MigProfile& profile : gpu.mig_profiles)
    has.push_back(fmt::format("{} ({} to a GPU)", profile.name, profile.instances));
  if (config.is_unknown("gpu.")) return;
  config.fail("gpu.mig", fmt::format("the {} has no MIG profile \"{}\"", gpu.name, gpu.mig),
              has.empty()
                  ? "the catalog has none for it; copy `nvidia-smi mig -lgip` into gpu.mig_profiles"
                  : fmt::format("it has {}", fmt::join(has, ", ")));
}

void derive_scale_up(UnresolvedConfig& config) {
  const Gpu& gpu = config.scenario.cluster.gpu;
  Node& node = config.scenario.cluster.node;
  if (!config.all.has("node.scale_up_bandwidth")) node.scale_up_bandwidth = gpu.link_bandwidth;
  const bool domain_given = config.user.has("node.scale_up_domain");
  if (!config.user.has("node.scale_up")) {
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
    const bool of_preset =
        config.all.has("node.scale_up_domain") && !config.user.has("node.scale_up");
    node.scale_up_domain =
        of_preset ? std::gcd(node.gpus, node.scale_up_domain) : std::min(node.gpus, 2);
  } else if (!domain_given &&
             (!config.all.has("node.scale_up_domain") || node.scale_up == ScaleUp::kMesh)) {
    node.scale_up_domain = node.gpus;
  }
  if (!config.user.has("node.mesh_links") && std::ssize(node.mesh_links) != node.gpus) {
    node.mesh_links.clear();
  }

  if (!config.user.has("node.pcie_gen")) {
    node.pcie_gen =
        config.all.has("node.pcie_gen") ? std::min(node.pcie_gen, gpu.pcie_gen) : gpu.pcie_gen;
  }
  if (!config.all.has("node.host_bandwidth")) node.host_bandwidth = node.pcie_bandwidth();
  const int ports = std::max(config.scenario.cluster.ports_per_node(), 1);
  if (!config.user.has("node.rails")) {
    node.rails = config.all.has("node.rails") ? std::gcd(node.rails, ports) : ports;
  }
}

// A GPU gets the bandwidth of the links that are in use.
void derive_links(UnresolvedConfig& config) {
  const Gpu& gpu = config.scenario.cluster.gpu;
  Node& node = config.scenario.cluster.node;
  const bool tabled = node.scale_up == ScaleUp::kMesh && !node.mesh_links.empty();
  const char* key = tabled ? "node.mesh_links" : "node.links";
  if (tabled) {
    const int stated = std::exchange(node.links, 0);
    for (const std::vector<int>& row : node.mesh_links)
      node.links = std::max(node.links, std::accumulate(row.begin(), row.end(), 0));
    if (config.user.has("node.links") && stated != node.links) {
      warn(config.scenario, "no_effect", "node.links",
           fmt::format("node.links has no effect beside node.mesh_links, which has {} for a GPU",
                       node.links));
    }
  }
  if (!config.user.has(key) || config.user.has("node.scale_up_bandwidth") ||
      node.scale_up == ScaleUp::kPcie || node.links == 0 || node.links == gpu.links)
    return;
  if (node.links < gpu.links) {
    node.scale_up_bandwidth *= 1.0 * node.links / gpu.links;
    warn(config.scenario, "rederived", "node.scale_up_bandwidth",
         fmt::format("a GPU uses {} of the {}'s {} links, so it gets {:.4g} GB/s; set "
                     "node.scale_up_bandwidth if you know it",
                     node.links, gpu.name, gpu.links, node.scale_up_bandwidth / kGBps));
  } else if (gpu.links > 0 || !tabled) {
    warn(config.scenario, "doubtful_value", key,
         fmt::format("a GPU uses {} links, but {}; they are taken to give its whole {:.4g} GB/s",
                     node.links,
                     gpu.links > 0 ? fmt::format("the {} has {}", gpu.name, gpu.links)
                                   : "gpu.links does not say how many it has",
                     node.scale_up_bandwidth / kGBps));
  }
}

// A preset's rating holds for its own GPUs and NICs. With others, it moves by the difference.
void derive_node_power(UnresolvedConfig& config) {
  const Gpu& gpu = config.scenario.cluster.gpu;
  Node& node = config.scenario.cluster.node;
  const CatalogEntry* preset = preset_of(config, CatalogKind::kNode);
  const Watts each = rated_power(preset_of(config, CatalogKind::kGpu), gpu.power_limit);
  const auto parts = [](Watts gpus, int nics) {
    return gpus * kRatingPerGpuWatt + kRatingPerNic * nics;
  };
  const Watts own = parts(each * node.gpus, node.nics);
  bool changed = false;
  if (!config.all.has("node.max_power")) {
    node.max_power = kRatingOfHost + own;
  } else if (preset != nullptr && !config.user.has("node.max_power")) {
    const CatalogEntry* usual =
        find_in_catalog(CatalogKind::kGpu, preset->figures.text("gpu.preset"));
    const Watts before =
        parts(rated_power(usual, each) * preset_count(preset, "node.gpus", node.gpus),
              preset_count(preset, "node.nics", node.nics));
    changed = own != before;
    if (changed) {
      const Watts rating = std::max(node.max_power + own - before, each * node.gpus);
      warn(config.scenario, "rederived", "node.max_power",
           fmt::format(
               "the {}'s GPUs or NICs were changed, so its rating is re-derived as {:.3g} kW, from "
               "{:.3g} kW; set node.max_power if you know it",
               node.name, rating.value / 1e3, node.max_power.value / 1e3));
      node.max_power = rating;
    }
  }
  if (!config.all.has("node.idle_power") || (changed && !config.user.has("node.idle_power"))) {
    node.idle_power = usual_idle_power(node, gpu);
  }
  if (node.shelves > 0 && node.supplies > 0 && !config.all.has("node.shelf_power"))
    node.shelf_power = node.supply_power * node.supplies / node.shelves;
}

// As with its rating, a preset's price moves by the difference that other GPUs or NICs make.
void derive_node_price(UnresolvedConfig& config) {
  Gpu& gpu = config.scenario.cluster.gpu;
  Node& node = config.scenario.cluster.node;
  const auto by_rate = [](FlopRate rate) { return kPricePerTflops * (rate / kTflops); };
  if (!config.all.has("gpu.usual_price"))
    gpu.usual_price = by_rate(std::max(gpu.fp16_flops, gpu.fp32_flops));
  const double nic = kPricePerGigabit * (node.nic_speed / kGbitps);
  const double own = gpu.usual_price * node.gpus + nic * node.nics;
  const CatalogEntry* preset = preset_of(config, CatalogKind::kNode);
  if (!config.all.has("node.usual_price")) {
    node.usual_price = kPriceOfHost + own + gpu.usual_price * node.gpus * kHostShareOfGpuPrice;
  } else if (preset != nullptr && !config.user.has("node.usual_price")) {
    const CatalogEntry* usual =
        find_in_catalog(CatalogKind::kGpu, preset->figures.text("gpu.preset"));
    const auto read = [](const Value& v) { return codec::Number{0, 1e15}.read(v); };
    // NICs that are taken out are refunded at their own speed's price.
    const auto rate = [](const Value& v) { return read_quantity(v, kBitRate); };
    const Bandwidth speed{preset_figure(preset, "node.nic_speed", rate, node.nic_speed.value)};
    const int removed = preset_count(preset, "node.nics", node.nics) - node.nics;
    const double before = preset_figure(usual, "gpu.usual_price", read, gpu.usual_price) *
                              preset_count(preset, "node.gpus", node.gpus) +
                          nic * node.nics +
                          removed * (removed > 0 ? kPricePerGigabit * (speed / kGbitps) : nic);
    if (own == before) return;
    node.usual_price = std::max(node.usual_price + own - before, own);
    if (config.all.has("node.price") || config.all.has("cost.capex") ||
        config.all.has("cost.gpu_hour"))
      return;
    warn(config.scenario, "rederived", "node.price",
         fmt::format("the {}'s GPUs or NICs were changed, so its price is re-derived as ${:.0f}; "
                     "set node.price if you know it",
                     node.name, node.usual_price));
  }
}

void derive_host(UnresolvedConfig& config) {
  Node& node = config.scenario.cluster.node;
  if (!config.all.has("node.host_memory_bandwidth"))
    node.host_memory_bandwidth = kAdamOnSocket * node.sockets;
  if (!config.all.has("node.host_memory"))
    node.host_memory = config.scenario.cluster.gpu.memory * 2 * node.gpus;
  if (!config.all.has("node.storage_nic_speed"))
    node.storage_nic_speed = std::clamp(node.nic_speed, 10 * kGbitps, 400 * kGbitps);
  if (!config.all.has("node.local_disk")) node.local_disk = kDiskPerGpu * node.gpus;
  if (!config.all.has("node.local_disk_bandwidth"))
    node.local_disk_bandwidth = std::max(node.local_disk / kTimeToReadDisk, kGBps);
}

}  // namespace

void derive_hardware(UnresolvedConfig& config) {
  derive_gpu(config);
  derive_scale_up(config);
  derive_links(config);
  derive_node_power(config);
  derive_size(config);
  derive_node_price(config);
  derive_host(config);
}

void derive_instance(UnresolvedConfig& config) {
  Cluster& cluster = config.scenario.cluster;
  const MigProfile* profile = profile_of(cluster.gpu);
  if (profile == nullptr || cluster.gpu.mig.empty()) return;
  const Gpu instance = mig_instance(cluster.gpu, *profile);
  cluster.whole_gpu = std::exchange(cluster.gpu, instance);
}

}  // namespace rackcast
