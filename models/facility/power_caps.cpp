#include "models/facility/power_caps.h"

#include <limits>
#include <map>

#include "models/facility/circuits.h"
#include "models/facility/racks.h"
#include "models/hardware/power.h"
#include "models/hardware/wall_power.h"

namespace rackcast {

Watts node_budget(const Cluster& cluster, const Facility& facility) {
  return facility.provision == Provision::kPeak
             ? WallPower(cluster).worst(cluster.board().power_limit)
             : cluster.node.max_power;
}

std::optional<Watts> cap_for(const Cluster& cluster, Watts node) {
  const Watts exact = WallPower(cluster).cap_within(node);
  const double step = exact.value < 100 ? 1 : 5;
  const Watts cap{step * std::floor(exact.value / step)};
  return cap >= lowest_power_limit(cluster.board()) ? std::optional(cap) : std::nullopt;
}

std::optional<Watts> cap_for_rack(const Cluster& cluster, const Facility& facility) {
  const Node& node = cluster.node;
  const bool whole = node.is_rack() || node.domain_gpus() > node.gpus;
  const int together = whole ? nodes_together(node, cluster.nodes)
                             : std::clamp(facility.nodes_per_rack, 1, cluster.nodes);
  const std::vector<Zone> zones = zones_of(facility);
  std::multimap<Watts, int, std::greater<>> positions;
  for (std::size_t zone = 0; zone < zones.size(); ++zone) {
    if (zones[zone].cooling >= node.cooling)
      positions.emplace(room_in(facility, zone, node.cooling).most_load(),
                        zones[zone].racks > 0 ? zones[zone].racks : kMostGpus);
  }
  if (positions.empty()) return {};
  int needed = whole || facility.nodes_per_rack > 0 ? ceil_div(cluster.nodes, together) : 1;
  for (const auto& [load, racks] : positions) {
    if ((needed -= racks) > 0) continue;
    if (const std::optional<Watts> cap = cap_for(cluster, load / together)) return cap;
    break;
  }
  return cap_for(cluster, positions.begin()->first / together);
}

std::optional<Watts> cap_for_supply(const Cluster& cluster, const Facility& facility,
                                    const Inventory& inventory) {
  std::optional<Watts> least;
  for (const Watts limit : {facility.power / facility.pue, facility.it_power}) {
    if (limit > Watts{}) least = std::min(least.value_or(limit), limit);
  }
  if (!least) return {};
  const Watts spare = *least * (1 - facility.headroom) - inventory.provisioned();
  return cap_for(cluster, node_budget(cluster, facility) + spare / cluster.nodes);
}

Watts feed_lost_cap(const Cluster& cluster, Redundancy redundancy) {
  const Node& node = cluster.node;
  const Gpu& gpu = cluster.board();
  const std::optional<SuppliesLeft> supplies = supplies_left(node, redundancy);
  if (!supplies || supplies->power >= node.max_power)
    return Watts{std::numeric_limits<double>::infinity()};
  const WallPower wall(cluster);
  Watts cap = wall.cap_within(supplies->power);
  // A rack's power manager meters its shelves. A server only counts its live supplies, and so
  // lowers its GPUs' limit by all that its rating lacks.
  if (!has_shelves(node))
    cap = std::min(
        cap, gpu.rated_power - (node.max_power - supplies->power) / (wall.gain() * node.gpus));
  return cap >= lowest_power_limit(gpu) ? Watts{std::floor(cap.value)} : Watts{};
}

void set_limit(Cluster& cluster, Watts Gpu::*limit, Watts board) {
  if (cluster.whole_gpu) *cluster.whole_gpu.*limit = board;
  cluster.gpu.*limit = board / cluster.instances;
}

}  // namespace rackcast
