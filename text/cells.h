// The cells of one line of a table that is read as a stream.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace rackcast {

// Each without its margins and its quotes. Throws BadValue.
void split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells);

// Whether a line that starts with # is a remark. A row may start so too, as with #N/A.
bool is_remark(std::string_view line, char delimiter, std::size_t width);

// "2023-11-16 18:15:46.68", perhaps with a T and a zone, in seconds since 1970.
std::optional<double> moment_of(std::string_view text);

// Whether a name is one of these, which stand between spaces.
bool goes_by(std::string_view name, std::string_view names);

}  // namespace rackcast
