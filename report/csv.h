// Results as CSV. A metric says whether it has a column.
#pragma once

#include "report/records.h"

namespace rackcast {

// Of a run, or of one of a study's results.
Record csv_row(const Field& run);
Record refused_record(const std::string& reason);

std::string run_table_csv(const Field& run);
std::string search_table_csv(const Field& search);
std::string compare_table_csv(const Field& compare);
std::string plan_table_csv(const Field& plan);
// Of a shared cluster, or of each of a study's.
Record fleet_csv_row(const Field& fleet);
std::string fleet_table_csv(const Field& answer);
std::string validate_table_csv(const Field& validation);

}  // namespace rackcast
