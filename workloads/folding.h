// Checks a `folded` step whose ranks are not all placed alike against the `full` engine.
#pragma once

#include "workloads/profile.h"

namespace rackcast {

// Where they differ by 2% or more, `full` takes its place in the profile, unless `options` names
// the engine. Then, and where `full` would take more than a second or two, the profile gets a
// warning.
void check_folding(const Job& job, const Stages& stages, const Cluster& cluster,
                   const SimOptions& options, JobProfile& profile);

}  // namespace rackcast
