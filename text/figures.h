// Numbers as reports print them: three significant figures, and always a unit.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/units.h"

namespace rackcast::figure {

std::string plain(double value);    // 0.0123, 15.1, 1,024
std::string whole(double value);    // 1,024
std::string count(double value);    // 1.11M
std::string percent(double share);  // 49%, 3.2%
std::string gain(double ratio);     // +52%
std::string of(Seconds time);
std::string wait(Seconds time);  // 45.0 s, 12.5 min, 1.50 h
std::string of(Bytes size);
std::string of(Watts power);
std::string of(Joules energy);
std::string of(Bandwidth rate);
std::string in_unit(std::string_view unit, double value);  // "s", "B" or none

std::string counted(double count, std::string_view one, std::string_view many = {});  // 3 nodes
std::string in_currency(std::string_view currency, double amount);                    // $1.20M

// Cells of text.
using Rows = std::vector<std::vector<std::string>>;

}  // namespace rackcast::figure
