#include "text/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <utility>

#include "text/lines.h"
#include "text/quantity.h"

namespace rackcast {

void split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells) {
  cells.clear();
  for (bool more = true; more;) {
    const std::size_t closing =
        trimmed(line.substr(0, 2)).starts_with('"') ? line.find('"') : line.npos;
    std::size_t from = 0;
    // A doubled quote closes the cell and opens it again.
    for (std::size_t at = closing; at < line.size() && line[at] == '"'; at = from) {
      from = line.find('"', at + 1) + 1;
      if (from == 0)
        throw BadValue{"a quote opens in this row and never closes",
                       "close it, or remove that column"};
    }
    const std::size_t end = line.find(delimiter, from);
    std::string_view cell = trimmed(line.substr(0, end));
    if (from > 0 && cell.ends_with('"')) cell = cell.substr(1, cell.size() - 2);
    cells.push_back(cell);
    more = end != line.npos;
    line.remove_prefix(more ? end + 1 : 0);
  }
}

bool is_remark(std::string_view line, char delimiter, std::size_t width) {
  return line.starts_with('#') &&
         (line.starts_with("# ") ||
          std::cmp_less(std::count(line.begin(), line.end(), delimiter) + 1, width));
}

std::optional<double> moment_of(std::string_view text) {
  const char* at = text.data();
  const char* end = at + text.size();
  const auto next = [&](auto& number, std::string_view before) {
    if (!before.empty() && (at == end || before.find(*at++) == before.npos)) return false;
    const std::from_chars_result read = std::from_chars(at, end, number);
    at = read.ptr;
    return read.ec == std::errc{} && number >= 0 && number < 10000;
  };
  std::array<int, 5> parts{};
  auto& [year, month, day, hour, minute] = parts;
  double second = 0;
  if (!next(year, "") || !next(month, "-/") || !next(day, "-/") || !next(hour, " T") ||
      !next(minute, ":") || !next(second, ":"))
    return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (year < 1970 || month > 12 || day > 31 || !date.ok() || hour > 23 || minute > 59 ||
      second >= 61)
    return std::nullopt;
  int zone = 0;
  int zone_minutes = 0;
  const int sign = at != end && *at == '-' ? -1 : 1;
  if (const std::string_view rest(at, end); !rest.empty() && rest != "Z" && rest != " UTC") {
    if (!next(zone, "+-") || (at != end && !next(zone_minutes, ":")) || at != end)
      return std::nullopt;
    if (zone >= 100) std::tie(zone, zone_minutes) = std::pair(zone / 100, zone % 100);
  }
  const double days = std::chrono::sys_days(date).time_since_epoch().count();
  return ((days * 24 + hour - sign * zone) * 60 + minute - sign * zone_minutes) * 60 + second;
}

bool goes_by(std::string_view name, std::string_view names) {
  const std::vector<std::string_view> all = importers::words_of(names);
  return std::find(all.begin(), all.end(), name) != all.end();
}

}  // namespace rackcast
