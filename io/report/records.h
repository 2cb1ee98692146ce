// A result as one row of a table: for a terminal, or for a spreadsheet.
#pragma once

#include "studies/run.h"
#include "studies/validate.h"

namespace rackcast {

// Headings with their cells. A table has every heading that any of its records has.
using Record = std::vector<std::pair<std::string, std::string>>;

inline void append(Record& record, const Record& more) {
  record.insert(record.end(), more.begin(), more.end());
}

// The last column, wherever it stands in a record.
inline constexpr std::string_view kReasonHeading = "Cannot work";

// "TP 4 x CP 2 x PP 4 x DP 32, EP 8"; or empty.
std::string sizes_text(const Job& job);
// With its chunks, microbatch, ZeRO level, recomputation and schedule, where they are not the
// usual.
std::string layout_text(const Job& job);

Record shown_record(const Result& result);
std::string table_of(const std::vector<Record>& records);
// With a column for each record.
std::string side_by_side(const std::vector<Record>& records);

Record csv_record(const Result& result);
Record refused_record(const std::string& reason);
std::string csv_of(const std::vector<Record>& records);
std::string csv_number(double value);
// A cell that a spreadsheet opens as the same text, even if it looks like a formula.
std::string csv_cell(std::string_view text);

std::string validation_csv(const Validation& validation);

}  // namespace rackcast
