// Figures in tables, for a terminal.
#pragma once

#include <vector>

#include "studies/figures.h"

namespace rackcast::figure {

template <class Enum, std::size_t N>
std::string label(const Names<N>& labels, Enum value) {
  static_assert(N == names(Enum{}).size());
  return std::string(labels.at(static_cast<std::size_t>(value)));
}

using Rows = std::vector<std::vector<std::string>>;

// Rows of cells, padded into columns. `align` has an 'l' or an 'r' for each.
std::string columns(const Rows& rows, std::string_view align, std::string_view indent = "  ");

// Broken into lines at its spaces, and ending in a new line.
std::string paragraph(std::string_view text);

}  // namespace rackcast::figure
