// A lower bound on a pipeline's passes: the longest chain of them, in the schedule's order, when
// nothing contends. It takes a few nanoseconds a pass, where the engine takes hundreds.
#pragma once

#include <span>

#include "models/layers/block.h"

namespace rackcast {

using PhaseTimes = EnumArray<Phase, Seconds>;

// `chunks` has each chunk's passes, and `send` is the time from one stage to the next.
Seconds longest_path(const Job& job, std::span<const PhaseTimes> chunks, Seconds send,
                     int microbatches);

}  // namespace rackcast
