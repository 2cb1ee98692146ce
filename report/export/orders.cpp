#include "report/export/orders.h"

#include <fmt/format.h>

#include "models/facility/cabling.h"
#include "report/records.h"

namespace rackcast {

std::string bill_of_materials_csv(const Scenario& scenario, const Inventory& inventory) {
  std::string out =
      "subsystem,item,quantity,unit_price,total_price,currency,price_basis,rack_units_each,"
      "nameplate_w_each,weight_kg_each\n";
  for (const CostLine& line : capital_lines(scenario.cluster, inventory, scenario.costs)) {
    const Equipment each = line.item ? inventory.items[*line.item].equipment : Equipment{};
    const auto known = [](double value) { return value > 0 ? fmt::format("{:.10g}", value) : ""; };
    out += fmt::format(
        "{},{},{},{:.2f},{:.2f},{},{},{},{},{}\n", line.group, csv_cell(line.name), line.quantity,
        line.unit.amount, line.total(), csv_cell(scenario.costs.currency), csv_cell(basis_of(line)),
        known(each.rack_units), known(each.max_power.value), known(each.weight.value));
  }
  return out;
}

std::string cable_list_csv(const Scenario& scenario, const Inventory& inventory) {
  std::string out =
      "network,from_device,from_port,from_rack,to_device,to_port,to_rack,speed_gbps,cable,length_"
      "m\n";
  for_each_cable(inventory, [&](const CableRun& run) {
    out += fmt::format("{},{},{},{},{},{},{},{:g},{},{:g}\n", name_of(run.network),
                       csv_cell(run.from.device), run.from.port, run.from.rack,
                       csv_cell(run.to.device), run.to.port, run.to.rack, run.speed / kGbitps,
                       csv_cell(scenario.facility.kit[run.kind].name), run.metres);
  });
  return out;
}

}  // namespace rackcast
