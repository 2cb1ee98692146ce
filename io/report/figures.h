// Numbers as reports print them: three significant figures, and always a unit.
#pragma once

#include <string>
#include <vector>

#include "models/basics.h"

namespace rackcast::figure {

std::string plain(double value);    // 0.0123, 15.1, 1,024
std::string whole(double value);    // 1,024
std::string count(double value);    // 1.11M
std::string percent(double share);  // 49%, 3.2%
std::string gain(double ratio);     // +52%
std::string of(Seconds time);
std::string of(Bytes size);
std::string of(Watts power);
std::string of(Joules energy);
std::string of(Bandwidth rate);
std::string in_unit(std::string_view unit, double value);  // "s", "B" or none

std::string counted(double count, std::string_view one, std::string_view many = {});  // 3 nodes

template <class Enum, std::size_t N>
std::string label(const Names<N>& labels, Enum value) {
  static_assert(N == names(Enum{}).size());
  return std::string(labels.at(static_cast<std::size_t>(value)));
}

using Rows = std::vector<std::vector<std::string>>;

// Rows of cells, padded into columns. `align` has an 'l' or an 'r' for each.
std::string columns(const Rows& rows, std::string_view align, std::string_view indent = "  ");

}  // namespace rackcast::figure
