// What a cluster recorded of a run: logs, profiler traces and power logs, each known by its
// content.
#pragma once

#include "import/power_log.h"
#include "import/profiler_trace.h"
#include "import/step_log.h"
#include "text/diagnostic.h"
#include "text/issue.h"

namespace rackcast::importers {

template <class Held>
struct Recorded {
  std::string file;
  Held held;
};

struct Recordings {
  std::vector<Recorded<StepLog>> logs;
  std::vector<Recorded<RankProfile>> ranks;
  std::vector<Recorded<PowerLog>> power;
  Issues issues;

  // Each file is read as a stream, and may be gzipped. False if it is of none of those kinds.
  // Throws InputError.
  bool add(const std::filesystem::path& path);
  // The same, for a file that is held.
  bool add_text(const Source& source);
  bool empty() const { return logs.empty() && ranks.empty() && power.empty(); }
};

}  // namespace rackcast::importers
