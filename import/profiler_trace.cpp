#include "import/profiler_trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "import/json_stream.h"
#include "import/step_log.h"
#include "text/limits.h"
#include "text/lines.h"
#include "text/quantity.h"

namespace rackcast::importers {
namespace {

constexpr double kLongGap = 0.02;
constexpr int kStretchesDrawn = 400;

using Intervals = std::vector<std::pair<double, double>>;  // in microseconds

void join_overlaps(Intervals& all) {
  std::sort(all.begin(), all.end());
  std::size_t kept = 0;
  for (const auto& interval : all) {
    if (kept > 0 && interval.first <= all[kept - 1].second) {
      all[kept - 1].second = std::max(all[kept - 1].second, interval.second);
    } else {
      all[kept++] = interval;
    }
  }
  all.resize(kept);
}

Intervals union_of(Intervals a, const Intervals& b) {
  a.insert(a.end(), b.begin(), b.end());
  join_overlaps(a);
  return a;
}

double seconds_in(const Intervals& all, double from = -INFINITY, double to = INFINITY) {
  double sum = 0;
  const auto ends_before = [&](const auto& interval) { return interval.second <= from; };
  for (auto at = std::partition_point(all.begin(), all.end(), ends_before);
       at != all.end() && at->first < to; ++at)
    sum += std::min(at->second, to) - std::max(at->first, from);
  return sum * 1e-6;
}

// NCCL's and RCCL's; DeepEP's; and Transformer Engine's own overlap of tensor parallelism.
bool communicates(std::string_view kernel) {
  return kernel.starts_with("nccl") || kernel.starts_with("rccl") ||
         kernel.starts_with("void nccl") || kernel.starts_with("void rccl") ||
         contains(kernel, "ep::internode") || contains(kernel, "ep::intranode") ||
         contains(kernel, "userbuffers");
}

class TraceEvents {
 public:
  void add(const TraceEvent& event) {
    ++profile_.events;
    if (!(event.duration >= 0 && event.duration < 1e13 && std::abs(event.start) < 1e19)) return;
    const std::string_view kind = event.category;
    const bool kernel = kind == "kernel" || kind == "Kernel";
    if (kernel || kind == "gpu_memcpy" || kind == "gpu_memset" || kind == "Memcpy" ||
        kind == "Memset") {
      if (compute_.size() + comm_.size() + copies_.size() == kMostGpuEvents)
        throw BadValue{fmt::format("it has more than {} events of a GPU", kMostGpuEvents),
                       "profile fewer steps"};
      if (!origin_) origin_ = event.start;
      const double from = event.start - *origin_;
      (!kernel                    ? copies_
       : communicates(event.name) ? comm_
                                  : compute_)
          .emplace_back(from, from + event.duration);
    } else if (kind == "gpu_user_annotation") {
      return;
    } else if (event.name.starts_with("ProfilerStep#") && event.duration > 0 &&
               profile_.step_s.size() < kMostLoggedSteps) {
      profile_.step_s.push_back(event.duration * 1e-6);
    } else if (event.name.starts_with("enumerate(DataLoader)")) {
      profile_.loader_s += event.duration * 1e-6;
    }
  }

  RankProfile profile() && {
    profile_.comm_kernels = std::ssize(comm_);
    profile_.kernels = std::ssize(compute_) + std::ssize(comm_);
    join_overlaps(compute_);
    join_overlaps(comm_);
    const Intervals kernels = union_of(compute_, comm_);
    const Intervals busy = union_of(kernels, copies_);
    if (busy.empty() || busy.back().second <= busy.front().first) return std::move(profile_);
    GpuTime& time = profile_.time.emplace();
    time.span = (busy.back().second - busy.front().first) * 1e-6;
    time.idle = std::max(time.span - seconds_in(busy), 0.0);
    time.compute = seconds_in(compute_);
    time.comm = seconds_in(comm_);
    time.exposed_comm = std::max(seconds_in(kernels) - time.compute, 0.0);
    const double step =
        profile_.step_s.empty() ? time.span : std::min(median_of(profile_.step_s), time.span);
    for (std::size_t i = 1; i < busy.size(); ++i) {
      const double gap = (busy[i].first - busy[i - 1].second) * 1e-6;
      if (gap > kLongGap * step) time.long_idle += gap;
    }
    draw_step(kernels, busy.back().second - step * 1e6, step / kStretchesDrawn);
    return std::move(profile_);
  }

 private:
  // Each slice has its compute, and then its exposed traffic.
  void draw_step(const Intervals& kernels, double start, double slice) {
    std::vector<TraceStretch>& all = profile_.stretches;
    const auto add_stretch = [&](double from, double length, bool comm) {
      if (length < slice * kLongGap) return;
      if (all.empty() || all.back().comm != comm || from - all.back().to > slice * kLongGap)
        all.push_back({from, from, comm});
      all.back().to = from + length;
    };
    for (int i = 0; i < kStretchesDrawn; ++i) {
      const double from = start + i * slice * 1e6;
      const double compute = seconds_in(compute_, from, from + slice * 1e6);
      add_stretch(i * slice, compute, false);
      add_stretch(i * slice + compute, seconds_in(kernels, from, from + slice * 1e6) - compute,
                  true);
    }
  }

  RankProfile profile_;
  std::optional<double> origin_;
  Intervals compute_;
  Intervals comm_;
  Intervals copies_;
};

}  // namespace

bool is_profiler_trace(std::string_view start) {
  const std::size_t first = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return first != start.npos && (start[first] == '{' || start[first] == '[') &&
         (contains(start, "\"traceEvents\"") || contains(start, "\"schemaVersion\"") ||
          contains(start, "\"ph\""));
}

RankProfile read_profiler_trace(const std::function<std::string_view()>& next) {
  TraceEvents events;
  const TraceHeader header =
      read_trace_events(next, [&](const TraceEvent& event) { events.add(event); });
  RankProfile profile = std::move(events).profile();
  profile.rank = header.rank;
  profile.world_size = header.world_size;
  profile.gpu = header.gpu;
  profile.cut_short = header.cut_short;
  return profile;
}

}  // namespace rackcast::importers
