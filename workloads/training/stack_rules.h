// Whether a stack would launch a job. One that it would refuse can still be simulated.
#pragma once

#include "models/job.h"
#include "text/issue.h"

namespace rackcast {

// Whether its stack has this rule, and the job breaks it.
bool breaks(const Job& job, StackRule rule);

// How many of its own stack's rules the job breaks.
int broken_rule_count(const Job& job);

// A warning for each of `rules` that the job breaks. `stack` is whose they are.
Issues broken_rules(const Job& job, const StackRules& rules, std::string_view stack);

}  // namespace rackcast
