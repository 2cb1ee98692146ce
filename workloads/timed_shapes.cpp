#include "workloads/timed_shapes.h"

#include <algorithm>

#include "models/parallel/memory_timeline.h"

namespace rackcast {

void StageBlocks::count(const Job& job) {
  std::call_once(counted, [&] {
    const Stages of_shape(job);
    const int pp = job.parallel.pp;
    Counts before(of_shape.blocks.size());
    all = before;
    for (int stage = 0; stage < pp; ++stage) {
      Counts own(all.size());
      for (int chunk = stage; chunk < job.chunks(); chunk += pp) {
        for (const int block : of_shape.chunks[chunk]) {
          ++own[block];
          ++all[block];
        }
      }
      if (stage == 0) first = own;
      std::erase_if(stages, [&](const Stage& earlier) { return earlier.own == own; });
      stages.push_back({own, before});
      for (const int block : of_shape.chunks[stage]) ++before[block];
    }
  });
}

Stages& TimedShape::stages(const Job& job) {
  if (!stages_) stages_.emplace(job);
  return *stages_;
}

void TimedShape::shrink() {
  if (!remembered_) stages_.reset();
}

Bytes TimedShape::saved(const Job& job, const StageBlocks& split) {
  // A lone microbatch may make the gradients only as it frees its activations.
  if (job.microbatches() == 1 && job.parallel.pp == 1) return {};
  if (saved_.empty()) {
    for (const Block& block : stages(job).blocks) saved_.push_back(saved_by(block, job.stack));
  }
  Bytes each;
  for (std::size_t block = 0; block < split.first.size(); ++block)
    each += saved_[block] * split.first[block];
  return each * std::min(job.microbatches(), job.parallel.pp);
}

template <class FloorOf>
void TimedShape::time_blocks(const Job& job, const Cluster& cluster, FloorOf floor_of) {
  Times& times = times_[{cluster.gpu.limit().value, job.software.cuda_graphs}];
  times = {slowest_gpu(job, cluster.architecture),
           std::vector<BlockFloor>(stages(job).blocks.size())};
  for (int index = 0; BlockFloor & block : times.blocks) {
    for (const Phase phase : all_of_enum<Phase>()) {
      const PassFloor pass = floor_of(index, phase);
      block.passes += pass.duration;
      block.energy += pass.energy;
      if (phase == Phase::kForward || !job.parallel.splits_backward()) block.way += pass.duration;
    }
    ++index;
  }
}

void TimedShape::remember(const Job& job, const Cluster& cluster, BlockLatencies& latencies) {
  remembered_ = true;
  time_blocks(job, cluster, [&](int index, Phase phase) {
    const PassCost& cost = latencies.block(index, phase);
    return PassFloor{cost.duration, cost.energy};
  });
}

// The busiest stage's passes, plus the time for a microbatch to reach that stage and come back.
LayoutScreen TimedShape::screen(const Job& job, const Cluster& cluster, const StageBlocks& split) {
  const std::pair key{cluster.gpu.limit().value, job.software.cuda_graphs};
  if (!times_.contains(key)) {
    RoughFloor floor(job, cluster, stages(job));
    time_blocks(job, cluster,
                [&](int index, Phase phase) { return floor.latencies().floor(index, phase); });
  }
  const Times& times = times_.at(key);
  const double microbatches = job.microbatches();
  LayoutScreen screen;
  for (const auto& [own, before] : split.stages) {
    Seconds time;
    for (std::size_t i = 0; i < own.size(); ++i)
      time += times.blocks[i].passes * (microbatches * own[i]) + times.blocks[i].way * before[i];
    screen.time = std::max(screen.time, time);
  }
  for (std::size_t i = 0; i < split.all.size(); ++i)
    screen.energy += times.blocks[i].energy * (microbatches * split.all[i] * job.stage_ranks());
  // The slowest of fewer GPUs is less slow, and a pass gains no more than its kernels do.
  const double scale =
      kFloorSafety * std::min(slowest_gpu(job, cluster.architecture) / times.slowest_gpu, 1.0);
  return {screen.time * scale, screen.energy * scale};
}

TimedShape& TimedShapes::of(const Job& job) {
  BlockShape shape = block_shape(job);
  // Only a shard that waits on the host has a size in a block.
  if (!job.parallel.offloads_weights() && !job.parallel.offloads_gradients()) shape.front() = 0;
  const bool gathers = job.shards_within_step() && job.stage_ranks() > job.parallel.tp;
  return shapes_[{shape, gathers, job.software.moe_dispatcher, job.software.overlap_ep}];
}

StageBlocks* TimedShapes::split_of(const Job& job) {
  const Parallel& p = job.parallel;
  return p.recompute.share != 1 || p.offload_layers > 0 ? nullptr : &splits_[{p.pp, p.vpp}];
}

}  // namespace rackcast
