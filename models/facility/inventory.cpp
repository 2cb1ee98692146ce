#include "models/facility/inventory.h"

#include <fmt/format.h>

#include <limits>
#include <map>
#include <span>
#include <utility>

#include "models/facility/floor_plan.h"
#include "models/facility/optics.h"

namespace rackcast {
namespace {

// Quoted from the 127-node DGX H100 SuperPOD (RA-11333-001): two in-band ports a node, five
// management servers, four fabric managers, and a storage fabric oversubscribed about 4:3.
constexpr int kInBandPorts = 2;
constexpr int kManagementServers = 5;
constexpr int kFabricManagers = 4;
constexpr double kStorageOversubscription = 4.0 / 3;
// Estimated: a cluster with fewer GPUs than this has one head node, which also manages the fabric;
// and the management networks carry little traffic.
constexpr int kSmallestPod = 128;
constexpr double kInBandOversubscription = 3;
constexpr double kOutOfBandOversubscription = 11;
// Estimated from the measured 76% of an 8 x H100 node in training (arXiv:2506.14551).
constexpr double kExistingLoad = 0.76;

// Estimated: a rack-sized node has one host for each four-GPU tray.
int hosts_in(const Node& node) { return node.is_rack() ? ceil_div(node.gpus, 4) : 1; }

int as_count(double parts) {
  return static_cast<int>(std::min<double>(parts, std::numeric_limits<int>::max()));
}

RackScale rack_scale_of(const Node& node, int nodes) {
  if (!node.comes_racked()) return {};
  return {node.is_rack() ? hosts_in(node) : nodes, node.is_rack() ? 1 : node.rack_units,
          node.switch_trays, node.shelves};
}

Equipment equipment_of(const Node& node) {
  Equipment equipment;
  equipment.name = node.name;
  equipment.rack_units = node.rack_units;
  equipment.weight = node.weight;
  equipment.max_power = node.max_power;
  return equipment;
}

// So that what does not fit a rack is named as a node would be.
Node as_node(const Item& item) {
  Node node;
  node.name = item.equipment.name;
  node.gpus = node.scale_up_domain = 1;
  node.rack_units = item.equipment.rack_units;
  node.weight = item.equipment.weight;
  return node;
}

// Models a storage or management network as the fat-tree of a cluster with one port a node.
Cluster tree_of(int ends, Bandwidth speed, int switch_ports, double oversubscription) {
  Cluster tree;
  tree.gpus = tree.nodes = std::max(ends, 2);
  tree.node.gpus = tree.node.scale_up_domain = tree.node.nics = 1;
  tree.node.nic_speed = speed;
  tree.fabric.topology = Topology::kFatTree;
  tree.fabric.switch_ports = switch_ports;
  tree.fabric.oversubscription = {oversubscription};
  return tree;
}

class Builder {
 public:
  Builder(const Cluster& cluster, const Facility& facility, bool densest_first)
      : cluster_(cluster), facility_(facility), floor_(facility, densest_first) {}

  Inventory build(Watts node_power) && {
    const Node& node = cluster_.node;
    const std::vector<Attachment> fabric = add_all_nodes(node_power);
    const bool several_hosts = cluster_.nodes * hosts_in(node) > 1;
    const bool managed = cluster_.storage.shared ||
                         (several_hosts && cluster_.installed_gpus() > kMostGpusUnmanaged);
    if (managed) {
      add_services(fabric);
    } else {
      add_network({Subsystem::kComputeFabric, cluster_, {}, 0, fabric}, BomPart::kComputeSwitch);
    }
    wire_service_racks();
    if (managed) {
      add_racks();
      add_cdus();
    }
    out_.zones = floor_.zones();
    out_.zone_racks = floor_.racks_taken();
    return std::move(out_);
  }

 private:
  struct NodeKind {
    const Node& node;
    int count;
    Watts power;
    std::vector<ZoneShare> shares = {};
  };

  const Equipment& bom_part(BomPart which) const { return facility_.kit[which]; }

  std::size_t add(Subsystem subsystem, const Equipment& equipment, int count) {
    out_.items.push_back({subsystem, equipment, count});
    return out_.items.size() - 1;
  }

  // Returns the ends of the compute fabric.
  std::vector<Attachment> add_all_nodes(Watts node_power) {
    std::vector<NodeKind> kinds{{cluster_.node, cluster_.nodes, node_power}};
    for (const Existing& old : facility_.existing)
      kinds.push_back({old.spec, old.nodes, old.spec.max_power});
    // What needs liquid has the fewest places to go, and what is there already keeps its own.
    for (const Cooling cooling : {Cooling::kLiquid, Cooling::kAir}) {
      for (std::size_t i = 1; i <= kinds.size(); ++i) {
        NodeKind& kind = kinds[i % kinds.size()];
        if (kind.node.cooling != cooling) continue;
        kind.shares = floor_.place_nodes(kind.node, kind.count, kind.power,
                                         i == kinds.size() ? facility_.nodes_per_rack : 0);
      }
    }
    out_.compute = kinds.front().shares.front().packing;
    out_.compute.racks = add_nodes(RackRole::kCompute, kinds.front());
    std::vector<Attachment> fabric{{0, cluster_.ports_per_node()}};
    for (const NodeKind& old : std::span(kinds).subspan(1)) {
      out_.existing_racks += add_nodes(RackRole::kExisting, old);
      out_.items.back().equipment.typical_power = old.power * kExistingLoad;
      if (fabric_shape(cluster_).other_ports > 0)
        fabric.push_back({out_.items.size() - 1, std::min(old.node.nics, old.node.gpus)});
    }
    return fabric;
  }

  // Returns how many racks they take.
  int add_nodes(RackRole role, const NodeKind& kind) {
    const Node& node = kind.node;
    const std::size_t item =
        add(role == RackRole::kCompute ? Subsystem::kNodes : Subsystem::kExisting,
            equipment_of(node), kind.count);
    const int first = next_rack_;
    for (const auto& [zone, nodes, packing] : kind.shares) {
      if (!packing.misfit.empty()) out_.misfits.push_back(packing.misfit);
      for (const auto& [racks, each] :
           {std::pair{nodes / packing.each, packing.each}, {1, nodes % packing.each}}) {
        if (racks == 0 || each == 0) continue;
        out_.groups.push_back({role,
                               zone,
                               node.cooling,
                               next_rack_,
                               racks,
                               {{item, each}},
                               {kind.power * each, node.rack_units * each, weight_of(node) * each},
                               node.max_power * each,
                               room_in(facility_, zone, node.cooling).most_load(),
                               rack_circuits(facility_, kind.power * each, &node, each),
                               rack_scale_of(node, each)});
        for (int i = 0; i < racks; ++i) out_.items[item].placed.emplace_back(next_rack_++, each);
      }
    }
    return next_rack_ - first;
  }

  // Fills racks of this role one after another. What is too large for any gets one to itself.
  void rack_up(std::size_t index, RackRole role) {
    Item& item = out_.items[index];
    const Footprint unit{item.nameplate(), item.equipment.rack_units, item.equipment.weight};
    bool named = false;
    for (int i = 0; i < item.count; ++i) {
      if (out_.groups.back().role != role || !room_.holds(out_.groups.back().provisioned + unit)) {
        if (i > 0) i += repeat_rack(index, item.count - i);
        close_rack();
        const std::size_t zone = floor_.open_rack(unit);
        room_ = room_in(facility_, zone, Cooling::kAir);
        out_.groups.push_back(
            {.role = role, .zone = zone, .first = next_rack_++, .limit = room_.most_load()});
        ++(role == RackRole::kNetwork ? out_.network_racks : out_.storage_racks);
        if (!room_.holds(unit) && !std::exchange(named, true)) {
          out_.misfits.push_back(pack_in(room_, as_node(item), 1, unit.power, 0).misfit);
        }
      }
      RackGroup& rack = out_.groups.back();
      rack.nameplate = (rack.provisioned = rack.provisioned + unit).power;
      if (rack.contents.empty() || rack.contents.back().first != index) {
        rack.contents.emplace_back(index, 0);
        item.placed.emplace_back(rack.first, 0);
      }
      ++rack.contents.back().second;
      ++item.placed.back().second;
    }
  }

  // In a hall of one zone, a full rack of one item is followed by more like it. Adds those at once,
  // and returns how many of the `left` units they take, which is never all.
  int repeat_rack(std::size_t index, int left) {
    RackGroup& full = out_.groups.back();
    if (floor_.zones().size() > 1 || full.contents.size() > 1) return 0;
    const int each = full.contents.front().second;
    const int racks = (left - 1) / each;
    for (int rack = 0; rack < racks; ++rack) {
      floor_.open_rack(full.provisioned);
      out_.items[index].placed.emplace_back(next_rack_++, each);
    }
    full.count += racks;
    (full.role == RackRole::kNetwork ? out_.network_racks : out_.storage_racks) += racks;
    return racks * each;
  }

  // Joins the last rack to the group before it, if it is like those.
  void close_rack() {
    std::vector<RackGroup>& groups = out_.groups;
    if (groups.size() < 2) return;
    RackGroup& before = groups[groups.size() - 2];
    if (before.zone != groups.back().zone || before.contents != groups.back().contents) return;
    before.count += groups.back().count;
    groups.pop_back();
  }

  void wire_service_racks() {
    close_rack();
    for (RackGroup& group : out_.groups) {
      if (group.role >= RackRole::kStorage)
        group.circuits = rack_circuits(facility_, group.nameplate);
    }
  }

  std::size_t add_server(Subsystem subsystem, BomPart part, int count) {
    const std::size_t item = add(subsystem, bom_part(part), count);
    rack_up(item, RackRole::kStorage);
    return item;
  }

  int appliances_needed() const {
    const Storage& storage = cluster_.storage;
    const Equipment& one = bom_part(BomPart::kStorageAppliance);
    if (!storage.shared) return 0;
    return static_cast<int>(std::ceil(
        std::max({storage.read_bandwidth / one.read_bandwidth,
                  storage.write_bandwidth / one.write_bandwidth, storage.capacity / one.capacity}) -
        1e-9));
  }

  void add_services(const std::vector<Attachment>& fabric) {
    const Node& node = cluster_.node;
    const bool pod = cluster_.installed_gpus() >= kSmallestPod;
    const bool managed =
        pod && cluster_.fabric.kind == FabricKind::kInfiniband && cluster_.domains() > 1;
    const std::size_t storage =
        add_server(Subsystem::kStorage, BomPart::kStorageAppliance, appliances_needed());
    const std::size_t heads = add_server(Subsystem::kManagement, BomPart::kManagementServer,
                                         pod ? kManagementServers : 1);
    const std::size_t managers =
        add_server(Subsystem::kManagement, BomPart::kFabricManager, managed ? kFabricManagers : 0);

    add_network({Subsystem::kComputeFabric, cluster_, {}, 0, fabric}, BomPart::kComputeSwitch);
    if (cluster_.storage.shared) {
      const std::vector<Attachment> ends{{0, node.storage_nics},
                                         {storage, bom_part(BomPart::kStorageAppliance).ports}};
      add_tree(Subsystem::kStorageFabric, BomPart::kStorageSwitch, node.storage_nic_speed,
               kStorageOversubscription, ends);
    }
    add_tree(Subsystem::kInBand, BomPart::kInBandSwitch,
             bom_part(BomPart::kInBandSwitch).port_speed, kInBandOversubscription,
             {{0, kInBandPorts * hosts_in(node)},
              {storage, kInBandPorts},
              {heads, kInBandPorts},
              {managers, kInBandPorts}});
    std::vector<Attachment> watched{{0, hosts_in(node)}, {storage, 1}, {heads, 1}, {managers, 1}};
    for (const NetworkPlan& network : out_.networks) watched.push_back({network.switches, 1});
    add_tree(Subsystem::kOutOfBand, BomPart::kOutOfBandSwitch,
             bom_part(BomPart::kOutOfBandSwitch).port_speed, kOutOfBandOversubscription, watched);
  }

  void add_tree(Subsystem subsystem, BomPart model, Bandwidth speed, double oversubscription,
                const std::vector<Attachment>& ends) {
    int count = 0;
    for (const Attachment& end : ends) count += end.ports * out_.items[end.item].count;
    const int ports = ports_at(bom_part(model).ports, bom_part(model).port_speed, speed);
    add_network(
        {subsystem, tree_of(count, speed, std::max(ports, 4), oversubscription), {}, 0, ends},
        model);
  }

  void add_network(NetworkPlan plan, BomPart model) {
    plan.summary = summarize_fabric(plan.tree);
    FabricSummary& s = plan.summary;
    if (s.tiers == 0) return;
    const Equipment& chassis = bom_part(model);
    const int switches = s.leaf_switches + s.spine_switches + s.core_switches;
    plan.switches = add(plan.subsystem, chassis, ceil_div(switches, chassis.switches_per_chassis));
    const LinkMedium medium = link_medium(plan.tree, chassis);
    plan.cable = medium.cable;
    plan.cables_per_link = medium.cables_per_link;
    s.cables = as_count(1.0 * s.cables * medium.cables_per_link);
    add(plan.subsystem, bom_part(plan.cable), s.cables);
    plug(plan.cable, s.cables, plan.switches);
    add_transceivers(plan, medium);
    rack_up(plan.switches, RackRole::kNetwork);
    out_.networks.push_back(std::move(plan));
  }

  // Spreads this many optics over all the units of an item.
  void plug(BomPart part, double count, std::size_t into) {
    Item& item = out_.items[into];
    if (item.count == 0) return;
    item.optics_typical += bom_part(part).typical_power * (count / item.count);
    if (item.subsystem < Subsystem::kNodes)
      item.optics_nameplate += bom_part(part).max_power * (count / item.count);
  }

  void add_transceivers(const NetworkPlan& plan, const LinkMedium& medium) {
    if (!medium.in_switch || !medium.in_nic) return;
    std::map<BomPart, double> counts;
    const auto count = [&](BomPart part, double more, std::size_t into) {
      counts[part] += more;
      plug(part, more, into);
    };
    count(*medium.in_switch, transceivers_in_switches(plan.tree, medium), plan.switches);
    for (const auto& [item, ports] : plan.attachments) {
      const double cables = 1.0 * ports * plan.tree.fabric.planes * medium.cables_per_link;
      const int hosts = out_.items[item].count;
      const bool paired = medium.splits_nic || (item == 0 && plan.tree.node.nics_per_cage == 2);
      if (paired && medium.twin_in_nic) {
        count(*medium.twin_in_nic, hosts * std::ceil(cables / medium.cables_per_twin), item);
      } else {
        count(*medium.in_nic, hosts * cables, item);
      }
    }
    for (const auto& [part, all] : counts) add(plan.subsystem, bom_part(part), as_count(all));
  }

  // An NVL72, bought whole or as trays, brings its own cabinet and power shelves. Any other rack
  // has a PDU on each circuit.
  void add_racks() {
    int cabinets = 0;
    double pdus = 0;
    for (const RackGroup& group : out_.groups) {
      if (group.role == RackRole::kExisting ||
          (group.role == RackRole::kCompute && cluster_.node.comes_racked()))
        continue;
      cabinets += group.count;
      pdus += group.count * group.circuits.count();
    }
    add(Subsystem::kRacks, bom_part(BomPart::kRack), cabinets);
    add(Subsystem::kRacks, bom_part(BomPart::kPdu), as_count(pdus));
  }

  // Each zone has a loop of its own, and a spare unit unless there is no redundancy. One size
  // serves them all: that which costs less.
  void add_cdus() {
    std::map<std::size_t, Watts> heat;
    for (const RackGroup& group : out_.groups) {
      if (group.role == RackRole::kCompute && group.cooling == Cooling::kLiquid)
        heat[group.zone] += heat_to_liquid(group.provisioned.power) * group.count;
    }
    const auto needed = [&](BomPart size) {
      double count = 0;
      for (const auto& [zone, own] : heat) {
        count += std::ceil(own / bom_part(size).heat_removed) +
                 (facility_.redundancy == Redundancy::kNone ? 0 : 1);
      }
      return count;
    };
    if (heat.empty() || bom_part(BomPart::kRowCdu).heat_removed <= Watts{}) return;
    const BomPart size = std::min(BomPart::kRowCdu, BomPart::kRackCdu, [&](BomPart a, BomPart b) {
      return needed(a) * bom_part(a).price < needed(b) * bom_part(b).price;
    });
    out_.cdus = as_count(needed(size));
    add(Subsystem::kRacks, bom_part(size), out_.cdus);
  }

  const Cluster& cluster_;
  const Facility& facility_;
  FloorPlan floor_;
  Inventory out_;
  RackRoom room_;  // of the service rack that is being filled
  int next_rack_ = 0;
};

}  // namespace

std::vector<std::string> contents_of(const RackGroup& group, const Inventory& inventory) {
  std::vector<std::pair<std::string, int>> counts;
  for (const auto& [index, count] : group.contents) {
    const std::string& name = inventory.items[index].equipment.name;
    auto same = std::find_if(counts.begin(), counts.end(),
                             [&](const auto& it) { return it.first == name; });
    if (same == counts.end()) same = counts.insert(same, {name, 0});
    same->second += count;
  }
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [name, count] : counts) lines.push_back(fmt::format("{} x {}", count, name));
  return lines;
}

Watts Inventory::provisioned() const {
  Watts sum;
  for (const RackGroup& group : groups) sum += group.provisioned.power * group.count;
  return sum;
}

Watts Inventory::nameplate() const {
  Watts sum;
  for (const RackGroup& group : groups) sum += group.nameplate * group.count;
  return sum;
}

double Inventory::zone_use() const {
  double most = 0;
  for (std::size_t zone = 0; zone < zones.size(); ++zone) {
    if (zones[zone].racks > 0) most = std::max(most, 1.0 * zone_racks[zone] / zones[zone].racks);
  }
  return most;
}

Inventory take_inventory(const Cluster& cluster, const Facility& facility, Watts node_power) {
  Inventory sparing = Builder(cluster, facility, false).build(node_power);
  const auto fits = [&](const Inventory& inventory) {
    return inventory.zone_use() <= 1 &&
           (facility.racks == 0 || inventory.racks() <= facility.racks);
  };
  if (facility.zones.size() < 2 || fits(sparing)) return sparing;
  Inventory dense = Builder(cluster, facility, true).build(node_power);
  return fits(dense) ? dense : sparing;
}

}  // namespace rackcast
