#include "io/tables/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

// RFC 4180, but a quote counts only at the start of a cell. Empty rows are dropped.
std::vector<CsvTable::Row> split(const std::shared_ptr<const Source>& source, char delimiter,
                                 std::optional<Place>& unclosed) {
  const std::string& text = source->text;
  std::vector<CsvTable::Row> rows;
  CsvTable::Row row{1, {}};
  std::string cell;
  bool quoted = false;
  int line = 1;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : '\n';
    if (c == '\n') ++line;
    if (quoted && c == '"' && text[i + 1] == '"') {
      cell += text[++i];
    } else if (c == '"' && (quoted || trimmed(cell).empty())) {
      quoted = !quoted;
    } else if (quoted || (c != delimiter && c != '\n')) {
      cell += c;
    } else {
      row.cells.emplace_back(trimmed(cell));
      cell.clear();
      if (c != '\n') continue;
      const auto filled = [](const std::string& s) { return !s.empty(); };
      if (std::any_of(row.cells.begin(), row.cells.end(), filled)) rows.push_back(std::move(row));
      row = {line, {}};
    }
  }
  unclosed = quoted ? std::optional(Place{source, row.line, 1}) : std::nullopt;
  return rows;
}

}  // namespace

CsvTable::CsvTable(std::shared_ptr<const Source> source, const std::vector<std::string>& expected)
    : source_(std::move(source)) {
  std::vector<std::string> known;
  known.reserve(expected.size());
  for (const std::string& column : expected) known.push_back(squashed(column));
  const auto is_heading = [&](const Row& row) {
    return std::count_if(row.cells.begin(), row.cells.end(), [&](const std::string& cell) {
             return std::find(known.begin(), known.end(), squashed(cell)) != known.end();
           }) >= 2;
  };
  for (const char delimiter : {',', ';', '\t', '|'}) {
    std::optional<Place> unclosed;
    rows_ = split(source_, delimiter, unclosed);
    const auto heading = std::find_if(rows_.begin(), rows_.end(), is_heading);
    if (heading == rows_.end()) continue;
    if (unclosed)
      throw InputError("a quote opens in this row and never closes", "close it", *unclosed);
    delimiter_ = delimiter;
    for (std::size_t i = 0; i < heading->cells.size(); ++i) {
      const std::string name = squashed(heading->cells[i]);
      if (name.empty()) continue;
      width_ = i + 1;
      if (!columns_.emplace(name, i).second && std::count(known.begin(), known.end(), name) > 0) {
        throw InputError(fmt::format("two columns are headed {}", heading->cells[i]),
                         "remove one, or rename it", place(*heading));
      }
    }
    const std::vector<std::string> headings = heading->cells;
    rows_.erase(rows_.begin(), heading + 1);
    std::erase_if(rows_, [&](const Row& row) {
      return row.cells == headings || row.cells[0].starts_with('#');
    });
    return;
  }
  throw InputError(
      "this is not a table of the kind expected",
      fmt::format(
          "it needs a heading row with columns such as {}",
          fmt::join(expected.begin(),
                    expected.begin() + std::min<std::ptrdiff_t>(6, std::ssize(expected)), ", ")),
      {source_});
}

std::string_view CsvTable::text(const Row& row, std::string_view column) const {
  const auto found = columns_.find(squashed(column));
  if (found == columns_.end() || found->second >= row.cells.size()) return {};
  const std::string& cell = row.cells[found->second];
  for (const std::string_view nothing : {"-", "n/a", "na", "#n/a", "null", "nan"}) {
    if (cell.size() == nothing.size() && lowered(cell) == nothing) return {};
  }
  return cell;
}

Value CsvTable::value(const Row& row, std::string_view column) const {
  const std::string cell(text(row, column));
  std::string pointed = cell;
  std::replace(pointed.begin(), pointed.end(), ',', '.');
  // Where commas part the cells, one before three digits more likely marks thousands.
  const bool decimal = delimiter_ != ',' || cell.size() - cell.find(',') != 4;
  const Value number = parse_value(decimal ? pointed : cell);
  return number.number() ? number : Value{cell};
}

std::optional<double> CsvTable::number(const Row& row, std::string_view column) const {
  if (text(row, column).empty()) return std::nullopt;
  const double number = value(row, column).number().value_or(NAN);
  if (std::isfinite(number)) return number;
  throw InputError(fmt::format("{} must be a number, not \"{}\"", column, text(row, column)),
                   "write it with no unit and no thousands separator", place(row));
}

void CsvTable::check_width(const Row& row) const {
  const auto beyond =
      row.cells.begin() + static_cast<std::ptrdiff_t>(std::min(width_, row.cells.size()));
  if (row.cells.size() >= width_ &&
      std::all_of(beyond, row.cells.end(), [](const auto& c) { return c.empty(); })) {
    return;
  }
  throw InputError(
      fmt::format("line {} has {} cells under {} headings", row.line, row.cells.size(), width_),
      "give each heading a cell, and quote any cell that holds the separator", place(row));
}

}  // namespace rackcast
