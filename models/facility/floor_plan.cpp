#include "models/facility/floor_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace rackcast {

FloorPlan::FloorPlan(const Facility& facility, bool densest_first)
    : facility_(facility),
      densest_first_(densest_first),
      zones_(zones_of(facility)),
      taken_(zones_.size()) {
  std::transform(zones_.begin(), zones_.end(), taken_.begin(),
                 [](const Zone& zone) { return zone.taken; });
}

int FloorPlan::free_in(std::size_t zone) const {
  return zones_[zone].racks > 0 ? std::max(zones_[zone].racks - taken_[zone], 0) : kMostGpus;
}

std::vector<ZoneShare> FloorPlan::place_nodes(const Node& node, int nodes, Watts power,
                                              int fixed_count) {
  std::vector<ZoneShare> shares;
  for (std::size_t zone = 0; zone < zones_.size(); ++zone) {
    Packing packing =
        pack_in(room_in(facility_, zone, node.cooling), node, nodes, power, fixed_count);
    if (zones_[zone].cooling < node.cooling) {
      packing.misfit = fmt::format(
          "the {} is liquid-cooled, and the hall has only air; set {}, or choose an air-cooled "
          "node{}",
          node.name,
          facility_.zones.empty() ? R"(facility.cooling = "liquid")"
                                  : R"(cooling = "liquid" in a zone)",
          packing.misfit.empty() ? "" : "; also, " + packing.misfit);
    }
    shares.push_back({zone, 0, std::move(packing)});
  }
  const auto rank = [&](const ZoneShare& share) {
    const Zone& zone = zones_[share.zone];
    const bool fits = share.packing.misfit.empty();
    return std::tuple(!fits, zone.cooling < node.cooling, fits ? 0 : -zone.rack_power.value,
                      !densest_first_ && zone.cooling > node.cooling, -share.packing.each,
                      zone.cooling, zone.rack_power.value);
  };
  std::stable_sort(shares.begin(), shares.end(),
                   [&](const ZoneShare& a, const ZoneShare& b) { return rank(a) < rank(b); });

  int left = nodes;
  for (ZoneShare& share : shares) {
    if (!share.packing.misfit.empty()) break;
    const int each = share.packing.each;
    share.nodes = std::min(left, std::min(free_in(share.zone), ceil_div(left, each)) * each);
    left -= share.nodes;
  }
  shares.front().nodes += left;
  std::erase_if(shares, [](const ZoneShare& share) { return share.nodes == 0; });
  for (ZoneShare& share : shares) {
    share.packing.each = std::min(share.packing.each, share.nodes);
    taken_[share.zone] += share.packing.racks = ceil_div(share.nodes, share.packing.each);
  }
  return shares;
}

std::size_t FloorPlan::open_rack(const Footprint& first) {
  const auto rank = [&](std::size_t zone) {
    const RackRoom room = room_in(facility_, zone, Cooling::kAir);
    return std::tuple(!room.holds(first), free_in(zone) == 0,
                      densest_first_ ? Cooling::kAir : zones_[zone].cooling,
                      -room.most_load().value, zones_[zone].cooling);
  };
  std::size_t best = 0;
  for (std::size_t zone = 1; zone < zones_.size(); ++zone) {
    if (rank(zone) < rank(best)) best = zone;
  }
  ++taken_[best];
  return best;
}

}  // namespace rackcast
