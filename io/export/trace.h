#pragma once

#include <string>

#include "models/parallel/step_graph.h"
#include "sim/timeline.h"

namespace rackcast {

// A step as Trace Event JSON, for Perfetto. It shows each stage's first lane and its slowest, with
// the first and the last microbatch unfolded into kernels.
std::string trace_json(const StepGraph& step, const sim::Timeline& timeline);

}  // namespace rackcast
