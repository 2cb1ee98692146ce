// Tables as spreadsheets save them: with commas, semicolons or tabs, decimal commas, title rows,
// empty rows, and headings in any case.
#pragma once

#include <map>

#include "io/document.h"

namespace rackcast {

class CsvTable {
 public:
  struct Row {
    int line = 0;
    std::vector<std::string> cells;
  };

  // The heading is the first row that names any two of `expected`. Throws InputError if none does.
  CsvTable(std::shared_ptr<const Source> source, const std::vector<std::string>& expected);

  const std::vector<Row>& rows() const { return rows_; }
  bool has(std::string_view column) const { return columns_.contains(squashed(column)); }
  // Empty if the cell is, or if there is no such column.
  std::string_view text(const Row& row, std::string_view column) const;
  Value value(const Row& row, std::string_view column) const;
  // Empty if the cell is. Throws InputError if it holds anything but a number.
  std::optional<double> number(const Row& row, std::string_view column) const;
  // Throws InputError if the row has more cells than there are headings, or fewer.
  void check_width(const Row& row) const;
  Place place(const Row& row) const { return {source_, row.line, 1}; }

 private:
  std::shared_ptr<const Source> source_;
  char delimiter_ = ',';
  std::size_t width_ = 0;
  std::map<std::string, std::size_t> columns_;
  std::vector<Row> rows_;
};

}  // namespace rackcast
