// The hall, and what stands in it besides the cluster's nodes.
#pragma once

#include <string>
#include <vector>

#include "models/hardware/cluster.h"

namespace rackcast {

enum class Provision { kNameplate, kPeak };
constexpr Names<2> names(Provision /*unused*/) { return {"nameplate", "peak"}; }

enum class Redundancy { kNone, kNPlusOne, kTwoN };
constexpr Names<3> names(Redundancy /*unused*/) { return {"none", "n+1", "2n"}; }

// In the scenario's currency.
struct Price {
  double amount = 0;
  std::string basis;  // where an estimate comes from, and its date; empty for the user's own quote
};

struct Equipment {
  std::string name;
  int ports = 0;
  Bandwidth port_speed;
  bool infiniband = false;
  int rack_units = 0;
  Kilograms weight;
  Seconds latency;
  Watts typical_power;
  Watts max_power;
  double price = 0;  // in dollars
  std::string price_date;
  // Of a storage appliance.
  Bandwidth read_bandwidth;
  Bandwidth write_bandwidth;
  Bytes capacity;
  // Of a switch. `ports` are those of one switch, and the other figures those of the chassis.
  int ports_per_cage = 1;
  int switches_per_chassis = 1;
  bool listed = false;      // its price is from the user's price list
  Watts heat_removed = {};  // by a CDU
};

// The parts of the bill of materials (BOM), each an entry of the catalog.
enum class BomPart {
  kComputeSwitch,
  kStorageSwitch,
  kInBandSwitch,
  kOutOfBandSwitch,
  kTransceiver,  // two ports of 400G, for a switch
  kFibre,        // multimode
  kActiveCable,  // 200G
  kCopperCable,
  kStorageAppliance,
  kManagementServer,
  kFabricManager,
  kRack,
  kPdu,
  kActiveCable100G,
  kSingleModeFibre,
  kSixteenFibre,
  kTransceiver400G,
  kFlatTransceiver,  // two ports of 400G, for NICs
  kTransceiver800G,
  kTransceiverDr8,
  kTransceiver1600G,
  kRowCdu,
  kRackCdu,
};
// clang-format off
constexpr Names<23> names(BomPart /*unused*/) {
  return {"", "", "sn4600c", "sn2201", "osfp-800g-twin", "mpo-fibre", "hdr-aoc", "copper-cable",
          "flash-appliance", "management-server", "ufm", "rack-48u", "rack-pdu", "edr-aoc",
          "mpo-smf", "mpo16-fibre", "optic-400g", "osfp-800g-twin-flat", "osfp-800g",
          "osfp-800g-dr8", "osfp-1600g-twin", "row-cdu", "rack-cdu"};
}
// clang-format on

// Nodes that are already there: they take racks, power and ports, and run no part of the job.
struct Existing {
  std::string node;
  int nodes = 1;
  Node spec;
};

// A part of the hall whose rack positions are alike.
struct Zone {
  std::string name;
  int racks = 0;  // zero means no limit
  Watts rack_power;
  Cooling cooling = Cooling::kAir;  // one with liquid has air too
  int rack_units = 48;
  Kilograms rack_weight;
  int taken = 0;  // positions that another pool of a shared cluster has
};

// The circuits that feed the racks. Quoted: those of NVIDIA's DGX H100 SuperPOD design guide.
struct Electrical {
  Volts voltage{415};  // between phases, if there are three
  int phases = 3;
  Amps breaker{32};
  double derating = 1;
  double power_factor = 0.95;
  RampRate ramp_limit;  // the utility's; zero means none
};

struct Facility {
  Watts rack_power;
  Watts rack_cooling;  // zero means no limit, as with each of the limits below
  Kilograms rack_weight;
  int rack_units = 48;
  int nodes_per_rack = 0;
  int racks = 0;
  Watts power;
  Provision provision = Provision::kNameplate;
  double headroom = 0;
  Redundancy redundancy = Redundancy::kNPlusOne;
  Cooling cooling = Cooling::kAir;
  double pue = 1.3;
  double inlet_celsius = 25;

  std::vector<Existing> existing;
  EnumArray<BomPart, Equipment> kit;

  std::vector<Zone> zones = {};  // if there are none, the hall is one zone with the figures above
  Watts it_power = {};
  Watts air_cooling = {};  // of one rack, where the zone's own figure is for liquid
  Electrical electrical = {};
};

}  // namespace rackcast
