#include "models/parallel/longest_path.h"

#include <algorithm>
#include <stdexcept>

#include "models/parallel/schedule.h"

namespace rackcast {

Seconds longest_path(const Job& job, std::span<const PhaseTimes> chunks, Seconds send,
                     int microbatches) {
  struct Progress {
    std::vector<Pass> passes;
    std::size_t done = 0;
    Seconds free = {};
  };
  const int pp = job.parallel.pp;
  const int last = job.chunks() - 1;
  std::vector<Progress> stages;
  std::size_t left = 0;
  for (int stage = 0; stage < pp; ++stage) {
    stages.push_back(
        {stage_passes(job.parallel.schedule, stage, {pp, job.parallel.vpp, microbatches})});
    left += stages.back().passes.size();
  }
  // When each pass's input arrives, by direction, chunk and microbatch. Negative until it is sent.
  std::vector<Seconds> arrivals(2 * chunks.size() * microbatches, Seconds{-1});
  const auto arrival = [&](bool forward, int chunk, int microbatch) -> Seconds& {
    return arrivals[((forward ? 0 : chunks.size()) + chunk) * microbatches + microbatch];
  };
  const auto advance = [&](int stage) {
    auto& [passes, done, free] = stages[stage];
    for (; done < passes.size(); ++done, --left) {
      const auto [phase, own, microbatch] = passes[done];
      const int chunk = own * pp + stage;
      const bool forward = phase == Phase::kForward;
      if (phase != Phase::kWeights && chunk != (forward ? 0 : last)) {
        if (arrival(forward, chunk, microbatch) < Seconds{}) return;
        free = std::max(free, arrival(forward, chunk, microbatch));
      }
      free += chunks[chunk][phase];
      if (phase == Phase::kWeights || chunk == (forward ? last : 0)) continue;
      arrival(forward, chunk + (forward ? 1 : -1), microbatch) = free + send;
      if (!job.software.overlap_pp) free += send;
    }
  };
  while (left > 0) {
    const std::size_t before = left;
    for (int stage = 0; stage < pp; ++stage) advance(stage);
    for (int stage = pp; stage-- > 0;) advance(stage);
    if (left == before) throw std::logic_error("passes wait on each other in a cycle");
  }
  Seconds end;
  for (const Progress& stage : stages) end = std::max(end, stage.free);
  return end;
}

}  // namespace rackcast
