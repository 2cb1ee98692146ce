// A recorded Chakra trace as a workload.
#pragma once

#include "models/replay/execution_trace.h"
#include "workloads/workload.h"

namespace rackcast {

const WorkloadModel& trace_replay();

struct RecordedRanks {
  std::vector<chakra::RankTrace> ranks;
  std::vector<std::string> doubts;
};

// Each of `names` is a file, a folder, or what the files' names have before ".N.et". Throws
// InputError.
RecordedRanks read_ranks(const std::vector<std::string>& names, const Place& place);

}  // namespace rackcast
