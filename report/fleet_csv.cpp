// Shared clusters as CSV, one to a row.
#include "report/csv.h"
#include "text/words.h"

namespace rackcast {

Record fleet_csv_row(const Field& fleet) {
  Record row;
  for (const char* key : {"name",
                          "design",
                          "meets_limits",
                          "queue.jobs",
                          "queue.days",
                          "queue.wait_mean_s",
                          "queue.wait_p50_s",
                          "queue.wait_p90_s",
                          "queue.utilization",
                          "queue.gpus",
                          "queue.gpu_hours",
                          "power.facility_mean_w",
                          "power.facility_provisioned_w",
                          "cost.currency",
                          "cost.capex",
                          "cost.opex_per_year",
                          "cost.outlay",
                          "cost.npv",
                          "cost.per_gpu_hour",
                          "reason"}) {
    const Field value = fleet[key];
    const std::string_view path = key;
    row.emplace_back(path.substr(path.find('.') + 1),
                     value.is_number() ? csv_number(value.number()) : value.text());
  }
  row.emplace_back("warnings", words::listed(fleet["warnings"].texts(), "; "));
  return row;
}

std::string fleet_table_csv(const Field& answer) {
  if (answer.probe("queue")) return csv_of({fleet_csv_row(answer)});
  std::vector<Record> rows;
  for (const Field& fleet : answer["results"].items()) {
    Record& row = rows.emplace_back();
    if (fleet["offer"]) row.emplace_back("offer", fleet["offer"].text());
    append(row, fleet_csv_row(fleet));
  }
  if (rows.empty()) rows.push_back(fleet_csv_row(answer["nearest"]));
  return csv_of(rows);
}

}  // namespace rackcast
