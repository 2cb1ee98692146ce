// Everything that a cluster is built from, and the racks that it stands in.
#pragma once

#include "models/facility/circuits.h"
#include "models/facility/racks.h"
#include "models/hardware/fabric_shape.h"

namespace rackcast {

// The first four are the networks.
enum class Subsystem {
  kComputeFabric,
  kStorageFabric,
  kInBand,
  kOutOfBand,
  kNodes,
  kStorage,
  kManagement,
  kRacks,
  kExisting
};
constexpr Names<9> names(Subsystem /*unused*/) {
  return {"compute_fabric", "storage_fabric", "in_band", "out_of_band", "nodes",
          "storage",        "management",     "racks",   "existing"};
}

// Equipment of one kind in one subsystem.
struct Item {
  Subsystem subsystem = Subsystem::kNodes;
  Equipment equipment;
  int count = 0;
  // (rack, count) pairs. Empty for equipment that takes no rack units.
  std::vector<std::pair<int, int>> placed = {};
  // What the optics that are plugged into one unit draw. They are items of their own too. A node's
  // rating allows for its optics, so only a switch has a nameplate for them.
  Watts optics_typical = {};
  Watts optics_nameplate = {};

  Watts nameplate() const { return equipment.max_power + optics_nameplate; }
};

enum class RackRole { kCompute, kExisting, kStorage, kNetwork };
constexpr Names<4> names(RackRole /*unused*/) {
  return {"compute", "existing", "storage", "network"};
}

// What a rack-scale system, such as an NVL72, holds in its own cabinet. All zero for another rack.
struct RackScale {
  int trays = 0;
  int tray_units = 0;
  int switch_trays = 0;
  int shelves = 0;
};

// Racks that stand side by side and hold the same. Each figure is one rack's.
struct RackGroup {
  RackRole role = RackRole::kCompute;
  std::size_t zone = 0;
  Cooling cooling = Cooling::kAir;
  int first = 0;
  int count = 1;
  std::vector<std::pair<std::size_t, int>> contents = {};  // (item, count) pairs
  Footprint provisioned = {};
  Watts nameplate = {};
  Watts limit = {};  // of its power and its cooling
  RackCircuits circuits = {};
  RackScale system = {};
};

// Endpoints of a network: `ports` on each unit of an inventory item.
struct Attachment {
  std::size_t item = 0;
  int ports = 1;
};

struct NetworkPlan {
  Subsystem subsystem = Subsystem::kComputeFabric;
  Cluster tree;  // a stand-in cluster whose fabric has this network's shape
  FabricSummary summary;
  std::size_t switches = 0;  // index in `items`
  std::vector<Attachment> attachments;
  BomPart cable = BomPart::kFibre;
  int cables_per_link = 1;  // `summary` counts them all
};

struct Inventory {
  std::vector<Item> items;  // the cluster's nodes first
  std::vector<NetworkPlan> networks;
  Packing compute;                   // `racks` counts those of all zones; the rest is of the first
  std::vector<std::string> misfits;  // what does not fit a rack or the hall's cooling
  int existing_racks = 0;
  int network_racks = 0;
  int storage_racks = 0;  // which hold the management servers too

  std::vector<RackGroup> groups = {};  // in the order of their racks
  std::vector<Zone> zones = {};
  std::vector<int> zone_racks = {};  // taken in each, which may be more than it has

  int cdus = 0;

  Watts provisioned() const;
  Watts nameplate() const;
  // The largest ratio of a zone's racks that are taken to those that it has.
  double zone_use() const;
  // Racks are numbered compute first, then existing, storage and network.
  int racks() const { return compute.racks + existing_racks + network_racks + storage_racks; }
};

// "4 x DGX H100", for each kind of equipment in one of its racks.
std::vector<std::string> contents_of(const RackGroup& group, const Inventory& inventory);

// A cluster this small is a few machines in a room: no head node, no management networks and no
// new racks, unless it has a shared file system.
inline constexpr int kMostGpusUnmanaged = 8;

// `node_power` is the power budgeted for each node when racks are packed.
Inventory take_inventory(const Cluster& cluster, const Facility& facility, Watts node_power);

}  // namespace rackcast
