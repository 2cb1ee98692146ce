// The design review: what is wasteful or risky, what that costs, and how to fix it.
#pragma once

#include "studies/run/run.h"

namespace rackcast {

std::vector<Finding> review(const Result& result);

// The parts that are the same for every workload.
// A new check is one function and one line in a list.
std::vector<Finding> review_site(const Result& result, const Step& step);
std::vector<Finding> review_supply(const Result& result, const Step& step);

}  // namespace rackcast
