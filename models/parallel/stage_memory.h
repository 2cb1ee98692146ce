#pragma once

#include "models/parallel/memory.h"

namespace rackcast {

// What a GPU of one stage holds at its peak. Its capacity is not filled in.
Memory stage_memory(const Job& job, const Stages& stages, int stage);

}  // namespace rackcast
