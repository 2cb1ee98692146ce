// The hall rack by rack, as a facilities engineer needs it.
#include "studies/run/metrics.h"

namespace rackcast {
namespace {

struct SheetRack {
  const Result& result;
  const RackGroup& group;

  const Facility& facility() const { return result.scenario.facility; }
  const Equipment& equipment(std::size_t item) const {
    return result.site.inventory.items[item].equipment;
  }
};

// Units of one kind, one above another.
struct RackSlot {
  std::string_view part;
  int count;
  int units;  // of each
};

struct SheetCircuit {
  const Electrical& electrical;
  const Circuit& circuit;
};

std::vector<SheetRack> sheet_racks(const Result& result) {
  std::vector<SheetRack> all;
  for (const RackGroup& group : result.site.inventory.groups) all.push_back({result, group});
  return all;
}

// A rack-scale system has shelves at both ends, and its NVLink switches amid the compute trays.
std::vector<RackSlot> slots_of(const SheetRack& rack) {
  std::vector<RackSlot> slots;
  for (const auto& [index, count] : rack.group.contents) {
    const Item& item = rack.result.site.inventory.items[index];
    slots.push_back({name_of(item.subsystem), count, item.equipment.rack_units});
  }
  const auto& [trays, units, switch_trays, shelves] = rack.group.system;
  if (trays == 0) return slots;
  slots = {{"power_shelves", shelves / 2, 1},
           {"compute_trays", trays / 2, units},
           {"nvlink_switches", switch_trays, 1},
           {"compute_trays", trays - trays / 2, units},
           {"power_shelves", shelves - shelves / 2, 1}};
  std::erase_if(slots, [](const RackSlot& slot) { return slot.count == 0; });
  return slots;
}

std::vector<SheetCircuit> sheet_circuits(const SheetRack& rack) {
  std::vector<SheetCircuit> all;
  for (const Circuit& circuit : rack.group.circuits.circuits)
    all.push_back({rack.facility().electrical, circuit});
  return all;
}

Kilograms loaded_weight(const SheetRack& rack) {
  const bool has_own_cabinet = rack.group.system.trays > 0;
  return rack.group.provisioned.weight +
         (has_own_cabinet ? Kilograms{} : rack.facility().kit[BomPart::kRack].weight);
}

bool is_weighed(const SheetRack& rack) {
  return std::all_of(rack.group.contents.begin(), rack.group.contents.end(), [&](const auto& held) {
    return rack.equipment(held.first).weight > Kilograms{};
  });
}

// clang-format off
void declare_sheet_rack(const Metrics<SheetRack>& rack) {
  using K = const SheetRack&;
  using C = const SheetCircuit&;
  rack("first", [](K k) { return k.group.first; }, "Its number, as in the exports; the others follow it");
  rack("count", [](K k) { return k.group.count; }, "Of such racks");
  rack("role", [](K k) { return k.group.role; }, one_of<RackRole>());
  rack("zone", [](K k) { return k.group.zone; }, "Its index in `zones`");
  rack("holds", [](K k) { return contents_of(k.group, k.result.site.inventory); }, "Such as `4 x DGX H100`");
  rack("nameplate_w", [](K k) { return k.group.nameplate; }, "A switch's includes its optics");
  rack("provisioned_w", [](K k) { return k.group.provisioned.power; }, "Below that, when provisioning by the peak");
  rack("limit_w", [](K k) { return k.group.limit; }, "Of its position's power and cooling, less the headroom");
  rack("to_liquid_w", [](K k) { return k.group.cooling == Cooling::kLiquid ? heat_to_liquid(k.group.provisioned.power) : Watts{}; }, "Of the provisioned heat; air takes the rest");
  const auto flow = rack.object("", [](K k) { return cooling_flow(k.group.cooling, k.group.provisioned.power); });
  flow("airflow_m3_per_s", &CoolingFlow::air_m3_per_s, "To carry it away");
  flow("coolant_l_per_min", &CoolingFlow::coolant_l_per_min, "Likewise");
  rack("weight_kg", &loaded_weight, "With its cabinet");
  rack("weight_known", &is_weighed, "If not, its nodes' weight is estimated from their rating");
  const auto slot = rack.list("elevation", &slots_of, "From the floor up");
  slot("part", &RackSlot::part, "A subsystem; or `compute_trays`, `nvlink_switches` or `power_shelves`");
  slot("count", &RackSlot::count, "One above another");
  slot("units", &RackSlot::units, "The height of each");
  const auto circuit = rack.list("circuits", &sheet_circuits, "Those that are alike, once");
  circuit("feed", [](C c) { return std::string(1, static_cast<char>('A' + c.circuit.feed)); }, "`A`, `B` or `C`");
  circuit("count", [](C c) { return std::llround(c.circuit.count); }, "How many");
  circuit("load_w", [](C c) { return c.circuit.load; }, "Of each, with every feed up");
  circuit("phase_a", [](C c) { return phase_current(c.electrical, c.circuit.load); }, "The same, in each phase");
  circuit("most_w", [](C c) { return c.circuit.most(); }, "With another feed lost, if there is one");
  circuit("most_phase_a", [](C c) { return phase_current(c.electrical, c.circuit.most()); }, "Likewise");
}

void declare_hall_sheet(const Metrics<Result>& hall) {
  const auto supply = hall.object("", [](const Result& r) -> auto& { return r.scenario.facility.electrical; });
  supply("voltage_v", &Electrical::voltage, "Between phases, if there are three");
  supply("phases", &Electrical::phases, "Of a circuit");
  supply("breaker_a", &Electrical::breaker, "Its rating");
  supply("limit_a", [](const Electrical& e) { return e.breaker.value * e.derating; }, "What it may carry without a break");
  hall("positions", [](const Result& r) { return when(r.scenario.facility.racks > 0, r.scenario.facility.racks); }, "`facility.racks`; null for no limit");
  const auto zone = hall.list("zones", [](const Result& r) -> auto& { return r.site.inventory.zones; }, "The hall's, or the hall as one");
  zone("name", &Zone::name, "As given");
  zone("rack_units", &Zone::rack_units, "The height of a rack");
  zone("rack_weight_kg", [](const Zone& z) { return when(z.rack_weight > Kilograms{}, z.rack_weight); }, "That a position bears; null for no limit");
  declare_sheet_rack(hall.list("racks", &sheet_racks, "Each run of racks that hold the same. The figures are one rack's"));
}
// clang-format on

}  // namespace

const Schema<Result>& hall_sheet_schema() {
  static const Schema<Result> kSchema("hall", declare_hall_sheet);
  return kSchema;
}

}  // namespace rackcast
