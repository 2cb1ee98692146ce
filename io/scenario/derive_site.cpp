// The defaults of the storage, the hall and the prices, and the equipment that they are made of.
#include <fmt/core.h>

#include "io/scenario/draft.h"
#include "io/scenario/reader.h"
#include "io/scenario/settings.h"
#include "models/hardware/power.h"

namespace rackcast {
namespace {

// Estimated: the air-cooled rack of NVIDIA's SuperPOD design, which holds four DGX H100.
constexpr Watts kUsualRack{41e3};
// Estimated: the smallest file system is sized as for this many GPUs, which gives about NVIDIA's
// figures for one node; a GPU is given 1 TB; and disks write at half the rate at which they read.
constexpr int kFewestGpusServed = 64;
constexpr Bytes kCapacityPerGpu{1e12};
constexpr double kDiskWriteShare = 0.5;
// Estimated from the QM9700, for a switch whose figures are not known: for each Tb/s of its ports.
constexpr Watts kSwitchPowerPerTbit{29};
constexpr double kSwitchPricePerTbit = 1400;
constexpr Kilograms kWeightPerRackUnit{15};

Equipment equipment_of(Draft& draft, const CatalogEntry& entry) {
  Equipment equipment;
  for (const auto& [key, held] : entry.figures.entries) {
    if (const auto* setting = find_setting(equipment_settings(), key.substr(key.find('.') + 1))) {
      draft.read(*setting, key, held, equipment);
    } else {
      draft.errors.push_back({fmt::format("there is no key {}", key),
                              "`rackcast catalog qm9700 --toml` shows the form", held.key_place});
    }
  }
  if (entry.kind == CatalogKind::kSwitch) {
    const double terabits = equipment.port_speed / kGbitps * equipment.ports / 1e3;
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
  if (kind != FabricKind::kInfiniband) {
    return speed <= 100 * kGbitps ? "sn4600c" : "sn5600";
  }
  return speed <= 200 * kGbitps ? "qm8700" : speed <= 400 * kGbitps ? "qm9700" : "q3400";
}

void derive_compute_switch(Draft& draft) {
  Cluster& cluster = draft.scenario.cluster;
  Fabric& fabric = cluster.fabric;
  if (cluster.node.nics == 0 || cluster.node.nic_speed <= Bandwidth{}) return;
  const bool named = draft.all.has("fabric.switch");
  const Entry name = named ? *draft.all.find("fabric.switch")
                           : Entry{{usual_switch(fabric.kind, cluster.port_speed())}, {}, {}};
  const CatalogEntry* entry = draft.load_preset(CatalogKind::kSwitch, "fabric.switch", name);
  if (entry == nullptr) return;
  fabric.switch_model = entry->id;
  Equipment& model = draft.scenario.facility.kit[Kit::kComputeSwitch] = equipment_of(draft, *entry);
  const FabricKind carried = entry->about.text("carries") == "omni-path" ? FabricKind::kOmniPath
                             : model.infiniband                          ? FabricKind::kInfiniband
                                                                         : FabricKind::kRoce;
  const bool ethernet =
      fabric.kind != FabricKind::kInfiniband && fabric.kind != FabricKind::kOmniPath;
  if (fabric.kind == FabricKind::kOmniPath && carried == FabricKind::kInfiniband) {
    draft.scenario.warnings.push_back(fmt::format(
        "the {} does not carry omni-path, and stands for a switch that does", model.name));
  } else if (named && carried != (ethernet ? FabricKind::kRoce : fabric.kind) &&
             !draft.is_unknown("fabric.kind")) {
    if (draft.user.has("fabric.kind")) {
      draft.fail("fabric.switch",
                 fmt::format("the {} does not carry {}", model.name, name_of(fabric.kind)),
                 "change fabric.kind, or leave the switch out");
    }
    fabric.kind = carried;
  }
  const int ports = ports_at(model.ports, model.port_speed, cluster.port_speed());
  if (!draft.all.has("fabric.switch_ports")) {
    fabric.switch_ports = std::clamp(ports, 4, 4096);
    if (ports < 4 && named) {
      draft.fail("fabric.switch",
                 fmt::format("the {} cannot serve NICs of {:g} Gb/s", model.name,
                             cluster.port_speed() / kGbitps),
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

void derive_kit(Draft& draft) {
  const Cluster& cluster = draft.scenario.cluster;
  for (const Kit which : all_of_enum<Kit>()) {
    std::string id(name_of(which));
    if (which == Kit::kStorageSwitch)
      id = usual_switch(cluster.fabric.kind, cluster.node.storage_nic_speed);
    if (id.empty()) continue;
    const CatalogKind kind =
        which <= Kit::kOutOfBandSwitch ? CatalogKind::kSwitch : CatalogKind::kPart;
    draft.scenario.facility.kit[which] = equipment_of(draft, *find_in_catalog(kind, id));
  }
}

void derive_existing(Draft& draft) {
  Scenario& scenario = draft.scenario;
  for (int index = 0; Existing & old : scenario.facility.existing) {
    const Entry* named = draft.user.find(fmt::format("existing.{}.node", index++));
    if (named == nullptr) continue;
    Document one = text_document("cluster.nodes = 1");
    one.entries["node.preset"] = *named;
    try {
      old.spec = read_scenario(one, {.needs_job = false}).cluster.node;
      old.node = old.spec.preset;
      scenario.cluster.other_ports += std::min(old.nodes * std::min(old.spec.nics, old.spec.gpus),
                                               kMostGpus - scenario.cluster.other_ports);
    } catch (const InputError& error) {
      draft.fail(error);
    }
  }
}

void derive_storage(Draft& draft) {
  const Cluster& cluster = draft.scenario.cluster;
  Storage& storage = draft.scenario.cluster.storage;
  const bool sized =
      draft.user.has("storage.read_bandwidth") || draft.user.has("storage.write_bandwidth");
  const Entry usual{
      {std::string((cluster.nodes > 1 && cluster.installed_gpus() > kMostGpusUnmanaged) ||
                           cluster.node.is_rack() || sized
                       ? "superpod-better"
                       : "local")},
      {},
      {}};
  const Entry* named = draft.user.find("storage.preset");
  const CatalogEntry* preset =
      draft.load_preset(CatalogKind::kStorage, "storage.preset", named != nullptr ? *named : usual);
  if (preset != nullptr) {
    storage.preset = preset->id;
    for (const auto& [key, held] : preset->figures.entries) {
      const auto* setting = find_setting(scenario_settings(), key);
      if (setting == nullptr) {
        draft.errors.push_back({fmt::format("there is no key {}", key),
                                "`rackcast catalog superpod-good --toml` shows the form",
                                held.key_place});
      } else if (draft.all.entries.emplace(key, held).second) {
        draft.read(*setting, key, held, draft.scenario);
      }
    }
  }
  const int gpus = std::max(cluster.installed_gpus(), kFewestGpusServed);
  const Bandwidth disks = cluster.node.local_disk_bandwidth * cluster.nodes;
  const auto rate = [&](Bandwidth per_gpu, Bandwidth of_disks) {
    return per_gpu > Bandwidth{} ? per_gpu * gpus : of_disks;
  };
  if (!draft.all.has("storage.read_bandwidth"))
    storage.read_bandwidth = rate(storage.read_per_gpu, disks);
  if (!draft.all.has("storage.write_bandwidth"))
    storage.write_bandwidth = rate(storage.write_per_gpu, disks * kDiskWriteShare);
  Training& training = draft.scenario.job.training;
  if (!draft.all.has("training.dataset_size") && storage.shared) {
    training.dataset_size =
        std::min(training.sample_size * (training.tokens / training.seq_len), Bytes{1e18});
  }
  if (draft.all.has("storage.capacity")) return;
  storage.capacity =
      storage.shared ? kCapacityPerGpu * gpus : cluster.node.local_disk * cluster.nodes;
  if (storage.shared)
    storage.capacity =
        std::clamp(storage_needed(draft.scenario) * 1.25, storage.capacity, Bytes{1e19});
}

void derive_hall(Draft& draft) {
  Cluster& cluster = draft.scenario.cluster;
  Facility& facility = draft.scenario.facility;
  if (!draft.all.has("facility.rack_power")) {
    const int together =
        std::max(nodes_together(cluster.node, cluster.nodes), facility.nodes_per_rack);
    facility.rack_power =
        std::max(kUsualRack, cluster.node.max_power * together / (1 - facility.headroom));
  }
  if (!draft.all.has("facility.cooling")) {
    facility.cooling = cluster.node.cooling;
    for (const Existing& old : facility.existing)
      facility.cooling = std::max(facility.cooling, old.spec.cooling);
  }
  if (!draft.all.has("facility.pue") && facility.cooling == Cooling::kLiquid) facility.pue = 1.15;
  cluster.gpu.thermal_limit =
      thermal_limit(cluster.gpu, cluster.node.cooling, facility.inlet_celsius);
  if (cluster.gpu.thermal_limit < cluster.gpu.power_limit) {
    draft.scenario.warnings.push_back(
        fmt::format("at an inlet of {:g} C a GPU can shed only about {:.0f} W, so its clock falls",
                    facility.inlet_celsius, cluster.gpu.thermal_limit.value));
  }
}

void check_currency(Draft& draft) {
  std::string& currency = draft.scenario.costs.currency;
  if (lowered(currency) == "usd" || currency == "$") currency = "USD";
  if (currency == "USD" && draft.scenario.costs.usd_rate != 1 &&
      !draft.is_unknown("cost.currency")) {
    draft.fail("cost.usd_rate", "a dollar buys one dollar",
               R"(name the currency too, such as currency = "EUR")");
  }
  if (currency != "USD" && !draft.all.has("cost.usd_rate") && !draft.is_unknown("cost.usd_rate")) {
    draft.fail("cost.currency", "default prices are in dollars, so another currency needs a rate",
               fmt::format("add usd_rate, the number of {} that one dollar buys", currency));
  }
}

}  // namespace

void derive_site(Draft& draft) {
  derive_compute_switch(draft);
  derive_kit(draft);
  derive_existing(draft);
  derive_storage(draft);
  derive_hall(draft);
  check_currency(draft);
}

}  // namespace rackcast
