#include "report/export/circuits.h"

#include <fmt/format.h>

#include "report/records.h"
#include "text/diagnostic.h"

namespace rackcast {
namespace {

constexpr double kMostScheduleRows = 1 << 20;

// Each row of one rack, from its zone on.
std::vector<std::string> schedule_rows(const Electrical& e, const RackGroup& group,
                                       const std::string& zone) {
  std::vector<std::string> rows;
  std::array<int, 3> numbered{};
  for (const Circuit& circuit : group.circuits.circuits) {
    const char feed = static_cast<char>('A' + circuit.feed);
    const std::string lost = circuit.feed_lost > Watts{}
                                 ? fmt::format("{:.1f},{:.2f}", circuit.feed_lost.value,
                                               phase_current(e, circuit.feed_lost).value)
                                 : ",";
    for (int i = 0; i < static_cast<int>(circuit.count); ++i) {
      rows.push_back(fmt::format(
          "{0},{1},{2},{2}{3},{4},{5:g},{6},{7:g},{8:g},{9:.1f},{10:.1f},{11:.3f},{12:.2f},{13}\n",
          csv_cell(zone), name_of(group.role), feed, ++numbered.at(circuit.feed),
          circuit.cords > 0 ? std::to_string(circuit.cords) : "", e.voltage.value, e.phases,
          e.breaker.value, e.breaker.value * e.derating, circuit_capacity(e).value,
          circuit.load.value, circuit.load.value / e.power_factor / 1e3,
          phase_current(e, circuit.load).value, lost));
    }
  }
  return rows;
}

}  // namespace

std::string circuit_schedule_csv(const Scenario& scenario, const Inventory& inventory) {
  double count = 0;
  for (const RackGroup& group : inventory.groups) count += group.count * group.circuits.count();
  if (count >= kMostScheduleRows) {
    throw InputError(
        fmt::format("the schedule would have {:.0f} rows, and a spreadsheet holds {:.0f}", count,
                    kMostScheduleRows),
        "check [electrical]; `racks.list` in the JSON of `rackcast run` has each kind of rack "
        "once");
  }
  std::string out =
      "rack,zone,role,feed,circuit,cords,voltage_v,phases,breaker_a,limit_a,limit_w,load_w,load_"
      "kva,"
      "load_phase_a,feed_lost_w,feed_lost_phase_a\n";
  for (const RackGroup& group : inventory.groups) {
    const std::vector<std::string> rows =
        schedule_rows(scenario.facility.electrical, group, inventory.zones[group.zone].name);
    for (int rack = group.first; rack < group.first + group.count; ++rack) {
      for (const std::string& row : rows) out += fmt::format("{},{}", rack, row);
    }
  }
  return out;
}

}  // namespace rackcast
