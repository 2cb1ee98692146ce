// The defaults of the storage, the hall and the prices, and the equipment that they are made of.
#include <fmt/format.h>

#include <mutex>

#include "scenario/catalog.h"
#include "scenario/reader.h"
#include "scenario/resolve.h"
#include "scenario/settings.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// Estimated: the smallest file system is sized as for this many GPUs, which gives about NVIDIA's
// figures for one node; a GPU is given 1 TB; and disks write at half the rate at which they read.
constexpr int kFewestGpusServed = 64;
constexpr Bytes kCapacityPerGpu{1e12};
constexpr double kDiskWriteShare = 0.5;
// Estimated from the QM9700, for a switch whose figures are not known: for each Tb/s of its ports.
constexpr Watts kSwitchPowerPerTbit{29};
constexpr double kSwitchPricePerTbit = 1400;
constexpr Kilograms kWeightPerRackUnit{15};

Equipment equipment_of(UnresolvedConfig& config, const CatalogEntry& entry) {
  Equipment equipment;
  for (const auto& [key, held] : entry.figures.entries) {
    if (const auto* setting = find_setting(equipment_settings(), key.substr(key.find('.') + 1))) {
      config.read(*setting, key, held, equipment);
    } else {
      config.errors.push_back({fmt::format("there is no key {}", key),
                               "`rackcast catalog qm9700 --toml` shows the form", held.key_place});
    }
  }
  if (entry.kind == CatalogKind::kSwitch) {
    const double terabits =
        equipment.port_speed / kGbitps * equipment.ports * equipment.switches_per_chassis / 1e3;
    if (equipment.typical_power <= Watts{})
      equipment.typical_power = kSwitchPowerPerTbit * terabits;
    if (equipment.price <= 0) equipment.price = kSwitchPricePerTbit * terabits;
    equipment.rack_units = std::max(equipment.rack_units, 1);
    // A switch's published maximum includes its optics, which are counted on their own.
    equipment.max_power = equipment.typical_power * 1.5;
  }
  if (equipment.weight <= Kilograms{}) equipment.weight = kWeightPerRackUnit * equipment.rack_units;
  if (equipment.typical_power <= Watts{}) equipment.typical_power = equipment.max_power;
  return equipment;
}

std::string usual_switch(FabricKind kind, Bandwidth speed) {
  if (kind == FabricKind::kOmniPath) return speed <= 100 * kGbitps ? "opa100" : "cn5000";
  if (kind == FabricKind::kSpectrumX) return "sn5610";
  if (kind != FabricKind::kInfiniband) {
    return speed <= 100 * kGbitps ? "sn4600c" : "sn5600";
  }
  return speed <= 200 * kGbitps ? "qm8700" : speed <= 400 * kGbitps ? "qm9700" : "q3400";
}

void derive_compute_switch(UnresolvedConfig& config) {
  Cluster& cluster = config.scenario.cluster;
  Fabric& fabric = cluster.fabric;
  if (cluster.node.nics == 0 || cluster.node.nic_speed <= Bandwidth{}) return;
  const bool named = config.all.has("fabric.switch");
  const Entry name = named ? *config.all.find("fabric.switch")
                           : Entry{{usual_switch(fabric.kind, cluster.link_speed())}, {}, {}};
  const CatalogEntry* entry = config.load_preset(CatalogKind::kSwitch, "fabric.switch", name);
  if (entry == nullptr) return;
  fabric.switch_model = entry->id;
  Equipment& model = config.scenario.facility.kit[BomPart::kComputeSwitch] =
      equipment_of(config, *entry);
  const FabricKind carried = entry->about.text("carries") == "omni-path" ? FabricKind::kOmniPath
                             : model.infiniband                          ? FabricKind::kInfiniband
                                                                         : FabricKind::kRoce;
  const bool ethernet =
      fabric.kind != FabricKind::kInfiniband && fabric.kind != FabricKind::kOmniPath;
  if (fabric.kind == FabricKind::kOmniPath && carried == FabricKind::kInfiniband) {
    warn(config.scenario, "stand_in_switch", "fabric.switch",
         fmt::format("the {} does not carry omni-path, and stands for a switch that does",
                     model.name));
  } else if (named && carried != (ethernet ? FabricKind::kRoce : fabric.kind) &&
             !config.is_unknown("fabric.kind")) {
    if (config.user.has("fabric.kind")) {
      config.fail("fabric.switch",
                  fmt::format("the {} does not carry {}", model.name, name_of(fabric.kind)),
                  "change fabric.kind, or leave the switch out");
    }
    fabric.kind = carried;
  } else if (fabric.kind == FabricKind::kSpectrumX &&
             entry->about.text("carries") != "spectrum-x") {
    config.fail("fabric.switch", fmt::format("the {} does not carry spectrum-x", model.name),
                R"(set fabric.kind = "roce", or leave the switch out)");
  }
  if (fabric.kind == FabricKind::kSpectrumX && cluster.domains() > 1) {
    warn(config.scenario, "unvalidated", "fabric.kind",
         "outside what was validated: no measurement is known to have used Spectrum-X, so its "
         "constants start from InfiniBand's");
  }
  const int ports = ports_at(model.ports, model.port_speed, cluster.link_speed());
  if (!config.all.has("fabric.switch_ports")) {
    fabric.switch_ports = std::clamp(ports, 4, 4096);
    if (ports < 4 && named) {
      config.fail("fabric.switch",
                  fmt::format("the {} cannot serve NICs of {:g} Gb/s", model.name,
                              cluster.link_speed() / kGbitps),
                  "choose a faster switch, or give fabric.switch_ports");
    }
  } else if (fabric.switch_ports != ports && ports > 0) {
    const double scale = 1.0 * fabric.switch_ports / ports;
    model.name = fmt::format("{}-port switch, scaled from the {}", fabric.switch_ports, model.name);
    model.price *= scale;
    model.typical_power *= scale;
    model.max_power *= scale;
  }
}

// Every scenario takes the same dozen entries, so each is read once.
const Equipment& shipped_equipment(CatalogKind kind, const std::string& id) {
  static std::mutex mutex;
  static std::map<std::string, Equipment> known;
  const std::scoped_lock lock(mutex);
  const auto [found, fresh] = known.try_emplace(id);
  if (fresh) {
    UnresolvedConfig unused;
    found->second = equipment_of(unused, *find_in_catalog(kind, id));
  }
  return found->second;
}

void derive_bom_parts(UnresolvedConfig& config) {
  const Cluster& cluster = config.scenario.cluster;
  for (const BomPart which : all_of_enum<BomPart>()) {
    if (which == BomPart::kComputeSwitch) continue;
    const std::string id = part_id(which, cluster);
    config.scenario.facility.kit[which] = shipped_equipment(
        which <= BomPart::kOutOfBandSwitch ? CatalogKind::kSwitch : CatalogKind::kPart, id);
  }
}

void derive_existing(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  for (int index = 0; Existing & old : scenario.facility.existing) {
    const Entry* named = config.user.find(fmt::format("existing.{}.node", index++));
    if (named == nullptr) continue;
    Document one = text_document("cluster.nodes = 1");
    one.entries["node.preset"] = *named;
    try {
      old.spec = read_scenario(one, {.needs_job = false}).cluster.node;
      old.node = old.spec.preset;
      scenario.cluster.other_ports += std::min(old.nodes * std::min(old.spec.nics, old.spec.gpus),
                                               kMostGpus - scenario.cluster.other_ports);
    } catch (const InputError& error) {
      config.fail(error);
    }
  }
}

void derive_storage(UnresolvedConfig& config) {
  const Cluster& cluster = config.scenario.cluster;
  Storage& storage = config.scenario.cluster.storage;
  const bool sized =
      config.user.has("storage.read_bandwidth") || config.user.has("storage.write_bandwidth");
  const Entry usual{
      {std::string((cluster.nodes > 1 && cluster.installed_gpus() > kMostGpusUnmanaged) ||
                           cluster.node.is_rack() || sized
                       ? "superpod-better"
                       : "local")},
      {},
      {}};
  const Entry* named = config.user.find("storage.preset");
  const CatalogEntry* preset = config.load_preset(CatalogKind::kStorage, "storage.preset",
                                                  named != nullptr ? *named : usual);
  if (preset != nullptr) {
    storage.preset = preset->id;
    for (const auto& [key, held] : preset->figures.entries) {
      const auto* setting = find_setting(scenario_settings(), key);
      if (setting == nullptr) {
        config.errors.push_back({fmt::format("there is no key {}", key),
                                 "`rackcast catalog superpod-good --toml` shows the form",
                                 held.key_place});
      } else if (config.all.entries.emplace(key, held).second) {
        config.read(*setting, key, held, config.scenario);
      }
    }
  }
  const int gpus = std::max(cluster.installed_gpus(), kFewestGpusServed);
  const Bandwidth disks = cluster.node.local_disk_bandwidth * cluster.nodes;
  const auto rate = [&](Bandwidth per_gpu, Bandwidth of_disks) {
    return per_gpu > Bandwidth{} ? per_gpu * gpus : of_disks;
  };
  if (!config.all.has("storage.read_bandwidth"))
    storage.read_bandwidth = rate(storage.read_per_gpu, disks);
  if (!config.all.has("storage.write_bandwidth"))
    storage.write_bandwidth = rate(storage.write_per_gpu, disks * kDiskWriteShare);
  Training& training = config.scenario.job.training;
  if (!config.all.has("training.dataset_size") && storage.shared) {
    training.dataset_size =
        std::min(training.sample_size * (training.tokens / training.seq_len), Bytes{1e18});
  }
  if (config.all.has("storage.capacity")) return;
  storage.capacity =
      storage.shared ? kCapacityPerGpu * gpus : cluster.node.local_disk * cluster.nodes;
  if (storage.shared)
    storage.capacity =
        std::clamp(storage_needed(config.scenario) * 1.25, storage.capacity, Bytes{1e19});
}

void check_currency(UnresolvedConfig& config) {
  std::string& currency = config.scenario.costs.currency;
  if (lowered(currency) == "usd" || currency == "$") currency = "USD";
  if (currency == "USD" && config.scenario.costs.usd_rate != 1 &&
      !config.is_unknown("cost.currency")) {
    config.fail("cost.usd_rate", "a dollar buys one dollar",
                R"(name the currency too, such as currency = "EUR")");
  }
  if (currency != "USD" && !config.all.has("cost.usd_rate") &&
      !config.is_unknown("cost.usd_rate")) {
    config.fail("cost.currency", "default prices are in dollars, so another currency needs a rate",
                fmt::format("add usd_rate, the number of {} that one dollar buys", currency));
  }
}

}  // namespace

std::string part_id(BomPart which, const Cluster& cluster) {
  if (which == BomPart::kComputeSwitch) return cluster.fabric.switch_model;
  if (which == BomPart::kStorageSwitch)
    return usual_switch(cluster.fabric.kind, cluster.node.storage_nic_speed);
  return std::string(name_of(which));
}

void derive_site(UnresolvedConfig& config) {
  derive_compute_switch(config);
  derive_bom_parts(config);
  derive_existing(config);
  derive_storage(config);
  derive_hall(config);
  check_currency(config);
}

}  // namespace rackcast
