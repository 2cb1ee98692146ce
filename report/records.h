// Records as tables: for a terminal, or for a spreadsheet.
#pragma once

#include "text/field.h"
#include "text/figures.h"

namespace rackcast {

// The last column, wherever it stands in a record.
inline constexpr std::string_view kReasonHeading = "Cannot work";

std::string table_of(const std::vector<Record>& records);
// With a column for each record.
std::string side_by_side(const std::vector<Record>& records);

std::string csv_of(const std::vector<Record>& records);
std::string csv_number(double value);
// A cell that a spreadsheet opens as the same text, even if it looks like a formula.
std::string csv_cell(std::string_view text);

// The headings, then a row for each record. Each new heading follows the one before it in its
// record.
figure::Rows grid_of(const std::vector<Record>& records);
// An 'l' for each of its columns that has words, and an 'r' for each of figures.
std::string alignment_of(const figure::Rows& rows);

}  // namespace rackcast
