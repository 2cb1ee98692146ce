#include "models/parallel/longest_path.h"

#include <algorithm>
#include <stdexcept>

#include "models/parallel/schedule.h"

namespace rackcast {
namespace {

// One stage's way through its passes. Its data-parallel collectives run one at a time.
struct StageProgress {
  std::vector<Pass> passes;
  std::size_t done = 0;
  PathLength free = {};
  Seconds collectives = {};  // when the last of them so far ends
};

// The first microbatch waits for each bucket's weights, and the last starts each one's reduction.
void run_pass(const Job& job, const ChunkTimes& chunk, Pass pass, int microbatches,
              StageProgress& stage) {
  const Phase has_gradients = job.parallel.splits_backward() ? Phase::kWeights : Phase::kBackward;
  Seconds& now = stage.free.whole;
  stage.free.passes += chunk.passes[pass.phase];
  if (pass.phase == Phase::kForward && pass.microbatch == 0 && job.gathers_beside_passes()) {
    for (const BucketTimes& bucket : chunk.buckets)
      now = std::max(now, stage.collectives += bucket.gather) + bucket.passes[pass.phase];
  } else if (pass.phase == has_gradients && pass.microbatch == microbatches - 1 &&
             job.software.overlap_dp) {
    for (std::size_t i = chunk.buckets.size(); i-- > 0;) {
      now += chunk.buckets[i].passes[pass.phase];
      stage.collectives = std::max(stage.collectives, now) + chunk.buckets[i].reduce;
    }
  } else {
    now += chunk.passes[pass.phase];
  }
}

Seconds of_stage(Seconds BucketTimes::*collective, std::span<const ChunkTimes> chunks, int stage,
                 int pp) {
  Seconds sum;
  for (int chunk = stage; chunk < std::ssize(chunks); chunk += pp) {
    for (const BucketTimes& bucket : chunks[chunk].buckets) sum += bucket.*collective;
  }
  return sum;
}

PathLength later_of(PathLength a, PathLength b) {
  return {std::max(a.passes, b.passes), std::max(a.whole, b.whole)};
}

}  // namespace

PathLength longest_path(const Job& job, std::span<const ChunkTimes> chunks, Seconds send,
                        int microbatches) {
  const int pp = job.parallel.pp;
  const int last = job.chunks() - 1;
  std::vector<StageProgress> stages;
  std::size_t left = 0;
  for (int stage = 0; stage < pp; ++stage) {
    stages.push_back(
        {stage_passes(job.parallel.schedule, stage, {pp, job.parallel.vpp, microbatches})});
    left += stages.back().passes.size();
    if (!job.gathers_beside_passes())
      stages.back().free.whole = of_stage(&BucketTimes::gather, chunks, stage, pp);
  }
  // When each pass's input arrives, by direction, chunk and microbatch. Negative until it is sent.
  std::vector<PathLength> arrivals(2 * chunks.size() * microbatches, {Seconds{-1}, {}});
  const auto arrival = [&](bool forward, int chunk, int microbatch) -> PathLength& {
    return arrivals[((forward ? 0 : chunks.size()) + chunk) * microbatches + microbatch];
  };
  const auto advance = [&](int stage) {
    StageProgress& its = stages[stage];
    for (; its.done < its.passes.size(); ++its.done, --left) {
      const Pass pass = its.passes[its.done];
      const int chunk = pass.chunk * pp + stage;
      const bool forward = pass.phase == Phase::kForward;
      if (pass.phase != Phase::kWeights && chunk != (forward ? 0 : last)) {
        const PathLength input = arrival(forward, chunk, pass.microbatch);
        if (input.passes < Seconds{}) return;
        its.free = later_of(its.free, input);
      }
      run_pass(job, chunks[chunk], pass, microbatches, its);
      if (pass.phase == Phase::kWeights || chunk == (forward ? last : 0)) continue;
      const PathLength sent{its.free.passes + send, its.free.whole + send};
      arrival(forward, chunk + (forward ? 1 : -1), pass.microbatch) = sent;
      if (!job.software.overlap_pp) its.free = sent;
    }
  };
  while (left > 0) {
    const std::size_t before = left;
    for (int stage = 0; stage < pp; ++stage) advance(stage);
    for (int stage = pp; stage-- > 0;) advance(stage);
    if (left == before) throw std::logic_error("passes wait on each other in a cycle");
  }
  PathLength end;
  for (int stage = 0; const StageProgress& its : stages) {
    // A stage's last send need not hold its reductions back.
    const Seconds reduced = job.software.overlap_dp
                                ? its.collectives
                                : its.free.whole - (stage > 0 ? send : Seconds{}) +
                                      of_stage(&BucketTimes::reduce, chunks, stage, pp);
    end = later_of(end, {its.free.passes, std::max(its.free.whole, reduced)});
    ++stage;
  }
  return end;
}

}  // namespace rackcast
