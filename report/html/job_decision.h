// What the decisions on one job say alike. Each takes a run's result.
#pragma once

#include "report/html/decision.h"

namespace rackcast::html {

std::string servers_of(const Field& run);
std::string order_of(const Field& run);  // "buy SERVERS for $49.4M"
// The cost of the other way to get the same GPUs, bought or rented, over this way's. Zero if there
// is no price for it.
double other_tenure_ratio(const Field& run);
// That in a sentence.
std::string against_other_tenure(const Field& run);
// A job is charged only its share of the years, as if other work took the rest. Empty if it takes
// most of them.
std::string doubt_of_use(const Field& run);
// A row of the alternatives.
Record option_cells(const std::string& name, const Field& run, const std::string& verdict);
// For a decision whose first option, `whose`, has an obstacle.
void cannot_work(Decision& decision, const std::string& headline, const std::string& whose);

}  // namespace rackcast::html
