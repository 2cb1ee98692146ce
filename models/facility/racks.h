// Packs equipment into racks.
#pragma once

#include "models/facility/facility.h"

namespace rackcast {

enum class RackLimit { kPower, kSpace, kWeight, kCooling, kDesign };
constexpr Names<5> names(RackLimit /*unused*/) {
  return {"power", "space", "weight", "cooling", "design"};
}

// What one piece of equipment takes of a rack.
struct Footprint {
  Watts power;
  int units = 0;
  Kilograms weight;

  Footprint operator+(const Footprint& more) const {
    return {power + more.power, units + more.units, weight + more.weight};
  }
};

struct Packing {
  int each = 1;  // nodes in a full rack
  int racks = 0;
  RackLimit limited_by = RackLimit::kPower;
  std::string misfit;  // why `each` nodes do not fit a rack; empty if they do
};

// Its own, or else an estimate from its rating.
Kilograms weight_of(const Node& node);

// The nodes that must share a rack: those of one NVLink domain.
int nodes_together(const Node& node, int nodes);

// What one rack of a zone has to give.
struct RackRoom {
  Watts power;    // less the headroom
  Watts cooling;  // zero means no limit, as with the weight
  int units = 0;
  Kilograms weight;
  Kilograms cabinet;               // of that weight, unless the equipment brings its own
  std::string table = "facility";  // whose keys set these
  bool by_air = false;             // its cooling is only what air removes in a zone with liquid

  Watts most_load() const { return cooling > Watts{} ? std::min(power, cooling) : power; }
  bool holds(const Footprint& all) const;
};

// The user's zones, or else the whole hall as one.
std::vector<Zone> zones_of(const Facility& facility);
// For equipment that is cooled in this way, in one of those zones.
RackRoom room_in(const Facility& facility, std::size_t zone, Cooling cooling);

// `power` is budgeted for each node: its nameplate, or the most that it draws under its cap.
Packing pack_in(const RackRoom& room, const Node& node, int nodes, Watts power, int fixed_count);

// A rack's supply circuits, of which any one may fail unless there is no redundancy.
struct Feeds {
  int count = 1;
  Watts each;
};
Feeds rack_feeds(Redundancy redundancy, Watts rack);

// What carries a rack's heat away.
struct CoolingFlow {
  double air_m3_per_s = 0;
  double coolant_l_per_min = 0;
};
CoolingFlow cooling_flow(Cooling cooling, Watts heat);
// Of a liquid-cooled node's.
Watts heat_to_liquid(Watts heat);

}  // namespace rackcast
