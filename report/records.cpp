// Records as tables.
#include "report/records.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/text/columns.h"

namespace rackcast {
figure::Rows grid_of(const std::vector<Record>& records) {
  std::vector<std::string> headings;
  for (const Record& record : records) {
    auto next = headings.begin();
    for (const auto& [heading, cell] : record) {
      const auto known = std::find(headings.begin(), headings.end(), heading);
      next = (known != headings.end() ? known : headings.insert(next, heading)) + 1;
    }
  }
  std::stable_partition(headings.begin(), headings.end(),
                        [](const std::string& heading) { return heading != kReasonHeading; });
  figure::Rows rows{headings};
  for (const Record& record : records) {
    std::vector<std::string>& row = rows.emplace_back(headings.size());
    for (const auto& [heading, cell] : record)
      row[std::find(headings.begin(), headings.end(), heading) - headings.begin()] = cell;
  }
  return rows;
}

std::string alignment_of(const figure::Rows& rows) {
  std::string align;
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    const bool words = std::any_of(rows.begin() + 1, rows.end(), [&](const auto& row) {
      const std::string& cell = row[column];
      return !cell.empty() && (cell.find_first_of("0123456789$+-") != 0 ||
                               std::count(cell.begin(), cell.end(), ' ') > 1);
    });
    align += words || rows.front()[column] == kReasonHeading ? 'l' : 'r';
  }
  return align;
}

std::string table_of(const std::vector<Record>& records) {
  const figure::Rows rows = grid_of(records);
  return figure::columns(rows, alignment_of(rows));
}

std::string side_by_side(const std::vector<Record>& records) {
  const figure::Rows rows = grid_of(records);
  figure::Rows turned(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      turned[column].push_back(row[column]);
  }
  return figure::columns(turned, std::string(rows.size(), 'l'));
}

std::string csv_number(double value) {
  return std::isfinite(value) ? fmt::format("{:.10g}", value) : "";
}

std::string csv_cell(std::string_view text) {
  const bool number = text.size() > 1 && text[0] == '-' &&
                      text.find_first_not_of("0123456789.", 1) == std::string_view::npos;
  const bool formula = !text.empty() && !number &&
                       std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos;
  std::string out = formula ? "'" : "";
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  return out.find_first_of(",;\"\r\n") == std::string::npos ? out : '"' + out + '"';
}

std::string csv_of(const std::vector<Record>& records) {
  std::string out;
  for (const auto& row : grid_of(records)) {
    for (const std::string& cell : row)
      out.append(&cell == row.data() ? "" : ",").append(csv_cell(cell));
    out += "\n";
  }
  return out;
}

}  // namespace rackcast
