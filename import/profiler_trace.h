// One rank's trace from PyTorch's profiler, read as a stream.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace rackcast::importers {

// As Holistic Trace Analysis counts them, in seconds. From the GPU's first event to its last:
struct GpuTime {
  double span = 0;
  double idle = 0;  // with no kernel and no copy
  double compute = 0;
  double comm = 0;
  double exposed_comm = 0;  // with no compute beside it
  double long_idle = 0;     // of `idle`, in gaps of over 2% of a step
};

// A stretch of its timeline, in which it mostly computes or mostly waits for traffic.
struct TraceStretch {
  double from = 0;
  double to = 0;
  bool comm = false;
};

struct RankProfile {
  std::optional<int> rank = {};
  std::optional<int> world_size = {};
  std::string gpu = {};
  std::vector<double> step_s = {};
  std::int64_t events = 0;
  std::int64_t kernels = 0;
  std::int64_t comm_kernels = 0;
  std::optional<GpuTime> time = {};          // empty if it has no event of a GPU
  double loader_s = 0;                       // that the host spent waiting for its DataLoader
  std::vector<TraceStretch> stretches = {};  // of one step
  bool cut_short = false;
};

bool is_profiler_trace(std::string_view start);
// `next` gives the file's bytes, a block at a time, and then nothing. Throws BadValue.
RankProfile read_profiler_trace(const std::function<std::string_view()>& next);

}  // namespace rackcast::importers
