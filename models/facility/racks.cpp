#include "models/facility/racks.h"

#include <fmt/format.h>

#include <limits>

namespace rackcast {
namespace {

// Quoted: 157 cubic feet a minute for each kW (NVIDIA's DGX H100 SuperPOD design guide).
constexpr double kAirPerKw = 157 * 0.0283168 / 60;
// Quoted: a GB300 NVL72 gives 90% of its 135 kW to 89 L/min at a 35 C supply (Lenovo, LP2357).
constexpr double kLiquidShare = 0.9;
constexpr double kCoolantPerKw = 89 / (135 * kLiquidShare);

struct Limit {
  RackLimit kind;
  double room;
  double taken;
  std::string_view unit;
  std::string_view key;

  double fits() const {
    return taken > 0 ? std::floor(room / taken + 1e-9) : std::numeric_limits<double>::infinity();
  }
};

// A limit that the facility does not set never binds.
std::array<Limit, 4> limits_on(const Footprint& thing, const RackRoom& room, Kilograms cabinet) {
  const double kilowatts = thing.power.value / 1e3;
  return {{{RackLimit::kPower, room.power.value / 1e3, kilowatts, "kW", "rack_power"},
           {RackLimit::kSpace, 1.0 * room.units, 1.0 * thing.units, "rack units", "rack_units"},
           {RackLimit::kWeight, (room.weight - cabinet).value,
            room.weight > Kilograms{} ? thing.weight.value : 0, "kg", "rack_weight"},
           {RackLimit::kCooling, room.cooling.value / 1e3, room.cooling > Watts{} ? kilowatts : 0,
            "kW of cooling", room.by_air ? "air_cooling" : "rack_cooling"}}};
}

Zone zone_at(const Facility& facility, std::size_t index) {
  if (!facility.zones.empty()) return facility.zones[index];
  // facility.racks is weighed on its own, as it counts the racks of all zones.
  return {
      "hall", 0, facility.rack_power, facility.cooling, facility.rack_units, facility.rack_weight};
}

}  // namespace

bool RackRoom::holds(const Footprint& all) const {
  const auto limits = limits_on(all, *this, cabinet);
  return std::all_of(limits.begin(), limits.end(),
                     [](const Limit& l) { return l.taken <= 0 || l.room >= l.taken * (1 - 1e-9); });
}

Kilograms weight_of(const Node& node) {
  // Estimated: a DGX H100 weighs 12.8 kg for each kW of its rating, a DGX B200 10 and a GB300
  // NVL72 10.2.
  constexpr double kKilogramsForKw = 12;
  return node.weight > Kilograms{} ? node.weight
                                   : Kilograms{kKilogramsForKw * node.max_power.value / 1e3};
}

std::vector<Zone> zones_of(const Facility& facility) {
  return facility.zones.empty() ? std::vector{zone_at(facility, 0)} : facility.zones;
}

RackRoom room_in(const Facility& facility, std::size_t zone, Cooling cooling) {
  const Zone own = zone_at(facility, zone);
  RackRoom room{own.rack_power * (1 - facility.headroom), facility.rack_cooling, own.rack_units,
                own.rack_weight, facility.kit[BomPart::kRack].weight};
  if (!facility.zones.empty()) room.table = fmt::format("zone.{}", zone);
  room.by_air = cooling < own.cooling && facility.air_cooling > Watts{} &&
                (room.cooling <= Watts{} || facility.air_cooling < room.cooling);
  if (room.by_air) room.cooling = facility.air_cooling;
  return room;
}

int nodes_together(const Node& node, int nodes) {
  return std::min(ceil_div(node.domain_gpus(), node.gpus), nodes);
}

Packing pack_in(const RackRoom& room, const Node& node, int nodes, Watts power, int fixed_count) {
  const auto limits = limits_on({power, node.rack_units, weight_of(node)}, room,
                                node.comes_racked() ? Kilograms{} : room.cabinet);
  const Limit& tightest =
      *std::min_element(limits.begin(), limits.end(),
                        [](const Limit& a, const Limit& b) { return a.fits() < b.fits(); });
  const int together = nodes_together(node, nodes);
  const int wanted = node.is_rack() || node.domain_gpus() > node.gpus ? together : fixed_count;

  Packing packing;
  packing.each = wanted > 0 ? std::min(wanted, nodes)
                            : static_cast<int>(std::clamp<double>(tightest.fits(), 1, nodes));
  packing.racks = ceil_div(nodes, packing.each);
  const bool binds = wanted > 0 ? packing.each > tightest.fits() : packing.each >= tightest.fits();
  packing.limited_by = binds ? tightest.kind : RackLimit::kDesign;
  if (packing.each > tightest.fits()) {
    const double taken = packing.each * tightest.taken;
    const double given = std::max(tightest.room, 0.0);
    packing.misfit = fmt::format(
        "{0} x {1} takes {2:.4g} {3}, and a rack has {4:.4g} {3} to give, {5:.3g} {3} too little; "
        "raise {6}.{7}",
        packing.each, node.name, taken, tightest.unit, given, taken - given,
        tightest.kind == RackLimit::kCooling ? "facility" : room.table, tightest.key);
  }
  return packing;
}

// N+1 is three circuits of half the load each, as in NVIDIA's SuperPOD design guide.
Feeds rack_feeds(Redundancy redundancy, Watts rack) {
  if (redundancy == Redundancy::kNPlusOne) return {3, rack / 2};
  return {redundancy == Redundancy::kTwoN ? 2 : 1, rack};
}

Watts heat_to_liquid(Watts heat) { return heat * kLiquidShare; }

CoolingFlow cooling_flow(Cooling cooling, Watts heat) {
  const double to_liquid = cooling == Cooling::kLiquid ? kLiquidShare : 0;
  return {heat.value / 1e3 * (1 - to_liquid) * kAirPerKw,
          heat.value / 1e3 * to_liquid * kCoolantPerKw};
}

}  // namespace rackcast
