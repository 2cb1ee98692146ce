// Trace Event JSON of any length, an event at a time.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace rackcast::importers {

// In microseconds. An event with no duration has a negative one.
struct TraceEvent {
  std::string name;
  std::string category;
  double start = 0;
  double duration = -1;
};

// What PyTorch adds beside the events.
struct TraceHeader {
  std::optional<int> rank;
  std::optional<int> world_size;
  std::string gpu;
  bool cut_short = false;  // or it stops being JSON
};

TraceHeader read_trace_events(const std::function<std::string_view()>& next,
                              const std::function<void(const TraceEvent&)>& take);

}  // namespace rackcast::importers
