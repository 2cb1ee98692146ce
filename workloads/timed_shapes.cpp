#include "workloads/timed_shapes.h"

#include <algorithm>

#include "models/parallel/memory_timeline.h"

namespace rackcast {
namespace {

// What does not grow with the microbatch is lost in rounding at this size.
constexpr int kFamilyBatch = 1 << 14;

}  // namespace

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

Job TimedShape::as_built(Job job) const {
  job.parallel.micro_batch = micro_batch_.value_or(job.parallel.micro_batch);
  return job;
}

double TimedShape::share_of(const Job& job) const {
  return micro_batch_ ? 1.0 * job.parallel.micro_batch / *micro_batch_ : 1;
}

Stages& TimedShape::stages(const Job& job) {
  if (!stages_) micro_batch_ ? stages_.emplace(as_built(job)) : stages_.emplace(job);
  return *stages_;
}

Stages& TimedShape::keep_stages(const Job& job) {
  kept_ = true;
  return stages(job);
}

void TimedShape::shrink() {
  if (!kept_) stages_.reset();
}

Bytes TimedShape::saved(const Job& job, const StageBlocks& split) {
  if (saved_.empty()) {
    for (const Block& block : stages(job).blocks) saved_.push_back(saved_by(block, job.stack));
  }
  Bytes each;
  for (std::size_t block = 0; block < split.first.size(); ++block)
    each += saved_[block] * split.first[block];
  return each * (share_of(job) * std::min(job.microbatches(), job.parallel.pp));
}

template <class FloorOf>
void TimedShape::time_blocks(const Job& job, const Cluster& cluster, FloorOf floor_of) {
  Times& times = times_[{cluster.gpu.limit().value, job.software.cuda_graphs}];
  times = {job.training.gpus, slowest_gpu(job, cluster.architecture),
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
  time_blocks(job, cluster, [&](int index, Phase phase) {
    const PassCost& cost = latencies.block(index, phase);
    return PassFloor{cost.duration, cost.energy};
  });
}

// The busiest stage's passes, plus the time for a microbatch to reach that stage and come back.
LayoutScreen TimedShape::screen(const Job& job, const Cluster& cluster, const StageBlocks& split,
                                bool with_graphs) {
  const double limit = cluster.gpu.limit().value;
  auto known = times_.find({limit, job.software.cuda_graphs});
  if (known == times_.end() && with_graphs) known = times_.find({limit, true});
  if (known == times_.end()) {
    Job built = as_built(job);
    built.software.cuda_graphs = built.software.cuda_graphs || with_graphs;
    RoughFloor floor(built, cluster, stages(job));
    time_blocks(built, cluster,
                [&](int index, Phase phase) { return floor.latencies().floor(index, phase); });
    known = times_.find({limit, built.software.cuda_graphs});
  }
  const Times& times = known->second;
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
  double scale = kFloorSafety * share_of(job);
  if (job.training.gpus != times.gpus)
    scale *= std::min(slowest_gpu(job, cluster.architecture) / times.slowest_gpu, 1.0);
  return {screen.time * scale, screen.energy * scale};
}

TimedShape& TimedShapes::of(const Job& job) {
  BlockShape shape = block_shape(job);
  // Only a shard that waits on the host has a size in a block.
  if (!job.parallel.offloads_weights() && !job.parallel.offloads_gradients()) shape.front() = 0;
  const bool gathers = job.shards_within_step() && job.stage_ranks() > job.parallel.tp;
  return shapes_[{shape, gathers, job.software.moe_dispatcher, job.software.overlap_ep}];
}

std::optional<TimedShapes::Family> TimedShapes::family(const Job& job) {
  const Parallel& p = job.parallel;
  // Images are batched in their own way.
  if (!job.has_network() || job.model.takes_images() || job.model.tower.images > 0 ||
      p.micro_batch > kFamilyBatch / 64)
    return std::nullopt;
  return Family{p.tp,
                p.cp,
                p.ep,
                static_cast<int>(p.recompute.kind),
                p.splits_backward() ? static_cast<int>(p.schedule) : 0,
                static_cast<int>(job.software.moe_dispatcher),
                job.software.overlap_ep ? 1 : 0};
}

TimedShape& TimedShapes::family_of(const Job& job) {
  const std::optional<Family> key = family(job);
  return key ? families_.try_emplace(*key, kFamilyBatch).first->second : of(job);
}

std::optional<TimedShapes::Split> TimedShapes::split(const Job& job) {
  const Parallel& p = job.parallel;
  if (p.recompute.share != 1 || p.offload_layers > 0) return std::nullopt;
  return Split{p.pp, p.vpp};
}

StageBlocks* TimedShapes::split_of(const Job& job) {
  const std::optional<Split> key = split(job);
  return key ? &splits_[*key] : nullptr;
}

}  // namespace rackcast
