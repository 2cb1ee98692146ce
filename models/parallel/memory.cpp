#include "models/parallel/memory.h"

#include <algorithm>
#include <numeric>

#include "models/parallel/memory_timeline.h"
#include "models/parallel/ranks.h"
#include "models/parallel/schedule.h"
#include "models/parallel/stage_memory.h"
#include "text/metrics.h"

namespace rackcast {
namespace {

// Estimated: the driver keeps about 0.4 GiB of an 80 GiB card.
constexpr double kUsableShare = 0.995;

Bytes total(const std::vector<Bytes>& parts) {
  return std::accumulate(parts.begin(), parts.end(), Bytes{});
}

// The peak of the activations saved by the stage's in-flight microbatches.
Bytes saved_activations(const Job& job, const std::vector<Bytes>& saved_by_chunk, int stage) {
  const Parallel& parallel = job.parallel;
  int microbatches = job.microbatches();
  if (parallel.schedule == Schedule::kGpipe) return total(saved_by_chunk) * microbatches;
  // The steady state repeats, so a few rounds show the peak.
  if (microbatches > 4 * parallel.pp) {
    microbatches = 3 * parallel.pp + (microbatches % parallel.pp == 0 ? 0 : 1);
  }
  const Phase frees = parallel.splits_backward() ? Phase::kWeights : Phase::kBackward;
  Bytes live;
  Bytes peak;
  for (const Pass& pass :
       stage_passes(parallel.schedule, stage, {parallel.pp, parallel.vpp, microbatches})) {
    if (pass.phase == Phase::kForward) live += saved_by_chunk[pass.chunk];
    if (pass.phase == frees) live -= saved_by_chunk[pass.chunk];
    peak = std::max(peak, live);
  }
  return peak;
}

}  // namespace

Memory Memory::within(Bytes room) const {
  Memory memory = *this;
  memory.capacity = room;
  // It frees whole blocks, so a little more than it must.
  const Bytes freed = peak() > room ? std::min(peak() - room + kMiB, releasable) : Bytes{};
  memory.slack -= freed;
  memory.releasable -= freed;
  return memory;
}

Memory stage_memory(const Job& job, const Stages& stages, int stage) {
  const MemoryTimeline timeline(job, stages, stage);
  if (job.parallel.schedule == Schedule::kDualPipe) {
    // Its GPU holds pp + 1 microbatches (DeepSeek-V3, table 2): those that 1F1B keeps in this
    // stage, and in the mirror-image stage of the pipeline that runs the other way.
    const int pp = job.parallel.pp;
    const MemoryTimeline mirror(job, stages, pp - 1 - stage);
    const int own = std::min(job.microbatches(), pp - stage);
    const int other = std::min(job.microbatches() - own, stage + 1);
    return timeline.peak(total(timeline.saved_by_chunk()) * own +
                         total(mirror.saved_by_chunk()) * other);
  }
  return timeline.peak(saved_activations(job, timeline.saved_by_chunk(), stage));
}

// Mixed-precision Adam is 2 + 2 + 12 bytes a parameter (Rajbhandari et al., ZeRO, 2019), or 18
// with FP32 gradients. The 12 are a master copy and two moments; FP32 weights are their own master.
BytesPerParameter bytes_per_parameter(const Job& job) {
  const Training& training = job.training;
  const double weights = bytes_per_value(working_precision(training.precision));
  const double state = bytes_per_value(training.optimizer_precision);
  const double master = state > weights ? state : 0;
  const double gradients = bytes_per_value(job.gradient_precision());
  return {Bytes{weights}, Bytes{std::max(gradients, weights)}, Bytes{master + 2 * state}};
}

double sharded_parameters(const Job& job, Parameters parameters) {
  return parameters.dense / data_groups(job, false).shard.size +
         parameters.expert / data_groups(job, true).shard.size;
}

Memory peak_memory(const Job& job, const Stages& stages, const Gpu& gpu) {
  Memory fullest;
  for (int stage = 0; stage < job.parallel.pp; ++stage) {
    const Memory memory = stage_memory(job, stages, stage).within(usable_memory(gpu));
    if (stage == 0 || memory.peak() > fullest.peak()) fullest = memory;
  }
  return fullest;
}

Memory peak_memory(const Job& job, const Gpu& gpu) { return peak_memory(job, Stages(job), gpu); }

Bytes usable_memory(const Gpu& gpu) { return gpu.memory * kUsableShare; }

namespace {

Bytes least_state(const Job& job, Parameters whole_model, bool with_gradients) {
  if (job.model.takes_images() || job.training.lora_rank > 0 || job.parallel.offloads_state())
    return {};
  const BytesPerParameter each = bytes_per_parameter(job);
  const Parallel& p = job.parallel;
  const Parameters own{whole_model.dense / p.tp / p.pp,
                       whole_model.expert / job.expert_span() / p.pp};
  const double shard = sharded_parameters(job, own);
  // FSDP may keep no weights but the optimizer's master copy.
  const Bytes weights = job.software.sharder == Sharder::kFsdp ? Bytes{} : each.weights;
  const Bytes gradients = with_gradients ? each.gradients : Bytes{};
  return (weights + gradients) * (job.shards_within_step() ? shard : own.total()) +
         each.optimizer * shard;
}

}  // namespace

Bytes state_floor(const Job& job, Parameters whole_model) {
  return least_state(job, whole_model, true);
}

Bytes state_floor_at_loss(const Job& job, Parameters whole_model) {
  return least_state(job, whole_model, !makes_gradients_late(job));
}

Bytes memory_floor(const Job& job, const Stages& stages) {
  const int alive = std::min(job.microbatches(), job.parallel.pp);
  const MemoryTimeline timeline(job, stages, 0);
  return timeline.peak(total(timeline.saved_by_chunk()) * alive).within({}).peak();
}

}  // namespace rackcast
