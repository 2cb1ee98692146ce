// The rows of tables of vision and serving runs, whose columns are not those of runs.csv.
#pragma once

#include "io/tables/csv.h"
#include "io/tables/run_table.h"

namespace rackcast {

// By its headings.
Workload workload_of(const CsvTable& table);

const std::vector<RunColumn>& vision_columns();
const std::vector<RunColumn>& serving_columns();

// Sets the keys that no one column gives, and takes what was measured.
void finish_vision_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                       MeasuredRun& run);
void finish_serving_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                        MeasuredRun& run);

// Empty if the cell is. Throws InputError if it is not positive.
std::optional<double> measured_in(const CsvTable& table, const CsvTable::Row& row,
                                  std::string_view column);

}  // namespace rackcast
