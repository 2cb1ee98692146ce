// The design review: what is wasteful or risky, what that costs, and how to mend it.
#pragma once

#include "studies/run.h"

namespace rackcast {

std::vector<Finding> review(const Result& result);

// Its two halves, for a result that has a step. A new check is one function and one line in a list.
std::vector<Finding> review_layout(const Result& result, const Step& step);
std::vector<Finding> review_site(const Result& result, const Step& step);

}  // namespace rackcast
