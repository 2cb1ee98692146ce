#include "workloads/stepped.h"

#include <fmt/format.h>

#include "models/parallel/stage_memory.h"
#include "workloads/folding.h"

namespace rackcast {

namespace {

// The layout's fixes leave the software alone, so this one is said here.
std::string chunked_loss_hint(const Job& job, const Gpu& gpu, const Memory& memory) {
  if (memory.moment != MemoryMoment::kLoss || job.software.loss == Loss::kChunked) return "";
  Job chunked = job;
  chunked.software.loss = Loss::kChunked;
  if (!peak_memory(chunked, gpu).fits()) return "";
  return "; the logits are the peak, and it would fit with software.loss = \"chunked\"";
}

void check_memory(const Job& job, const Gpu& gpu, const Memory& memory, Issues& issues) {
  if (!memory.fits()) {
    issues.push_back(
        obstacle("oom", "gpu.memory",
                 fmt::format("it does not fit in memory: the fullest GPU needs {:.1f} GiB, which "
                             "is {:.1f} GiB more than its {:.1f} GiB{}",
                             memory.peak() / kGiB, (memory.peak() - memory.capacity) / kGiB,
                             memory.capacity / kGiB, chunked_loss_hint(job, gpu, memory))));
  }
  if (job.parallel.zero >= 2 && job.parallel.pp > 1) {
    issues.push_back(warning("zero_in_pipeline", "parallel.zero",
                             fmt::format("in a pipeline, ZeRO {} keeps a stage's weights and "
                                         "gradients whole during the step, so "
                                         "it saves no more memory than ZeRO 1",
                                         job.parallel.zero)));
  }
}

}  // namespace

JobProfile SteppedWorkload::simulate(const Job& job, const Cluster& cluster,
                                     const SimOptions& options) const {
  JobProfile profile{.engine = options.engine.value_or(engine_for(cluster)),
                     .memory = memory(job, cluster),
                     .flops_per_step = flops_per_step(job)};
  profile.issues = launch_issues(job);
  check_memory(job, cluster.gpu, profile.memory, profile.issues);
  StepOptions step_options = options.step;
  step_options.engine = profile.engine;
  try {
    const Stages stages(job);
    const Step& step =
        profile.step.emplace(simulate_stages(job, stages, cluster, step_options, {options.jobs}));
    check_folding(job, stages, cluster, options, profile);
    const Seconds time = step.time;
    profile.throughput = {job.training.tokens_per_step() / time.value,
                          job.training.global_batch / time.value,
                          share_of_peak(job, cluster.gpu, time)};
  } catch (const Infeasible& reason) {
    profile.issues.push_back(obstacle("step_cannot_finish", "", reason.what()));
  }
  return profile;
}

Memory SteppedWorkload::memory(const Job& job, const Cluster& cluster) const {
  return peak_memory(job, cluster.gpu);
}

Seconds SteppedWorkload::work_time(const Job& job, const Cluster& cluster, Engine engine) const {
  return step_time(job, cluster, engine);
}

std::vector<Memory> SteppedWorkload::stage_memories(const Job& job) const {
  const Stages stages(job);
  std::vector<Memory> all;
  all.reserve(job.parallel.pp);
  for (int stage = 0; stage < job.parallel.pp; ++stage)
    all.push_back(stage_memory(job, stages, stage));
  return all;
}

}  // namespace rackcast
