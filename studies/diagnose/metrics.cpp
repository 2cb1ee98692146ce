#include "studies/run/metrics.h"

#include "studies/diagnose/diagnose.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

using importers::GpuTime;
using ProfiledRank = importers::Recorded<importers::RankProfile>;

// A figure that was measured, beside the simulator's.
struct Compared {
  std::string_view name;
  double measured = 0;
  double expected = 0;
};

std::vector<Compared> compared_figures(const Diagnosis& diagnosis) {
  const Measured& measured = diagnosis.measured;
  const Result& expected = diagnosis.expected;
  const Signature own = signature_of(expected.step.value_or(Step{}));
  const double time = measured.step.value_or(Seconds{own.time}).value;
  const int gpus = expected.scenario.job.training.gpus;
  std::vector<Compared> all;
  const auto rate = [&](std::string_view name, double figure) {
    if (figure > 0 && measured.mismatches.empty())
      all.push_back({name, figure * own.time / time, figure});
  };
  if (measured.step) {
    all.push_back({"step_s", time, own.time});
    if (expected.scenario.job.model.vocab > 0)
      rate("tokens_per_s_per_gpu", expected.throughput.tokens_per_s / gpus);
    rate("flops_per_s_per_gpu", expected.flops_per_step.value / own.time / gpus);
    rate("mfu", expected.throughput.mfu);
  }
  if (const std::optional<GpuTime>& seen = measured.whole_steps) {
    const double scale = time / seen->span;
    all.push_back({"compute_s", seen->compute * scale, own.compute});
    all.push_back({"exposed_comm_s", seen->exposed_comm * scale, own.comm});
    all.push_back({"idle_s", seen->idle * scale, own.host + own.input});
  }
  if (measured.power) all.push_back({"gpu_w", measured.power->per_gpu.value, own.watts});
  if (measured.log.memory_bytes)
    all.push_back({"memory_bytes", *measured.log.memory_bytes, expected.memory.peak().value});
  return all;
}

// clang-format off
void declare_gpu_time(const Metrics<GpuTime>& time) {
  time("span_s", &GpuTime::span, "From the GPU's first event to its last");
  time("idle_s", &GpuTime::idle, "With no kernel and no copy");
  time("compute_s", &GpuTime::compute, "With a kernel that computes");
  time("comm_s", &GpuTime::comm, "With one of NCCL, RCCL, DeepEP or Transformer Engine's overlap");
  time("exposed_comm_s", &GpuTime::exposed_comm, "Of that, with no compute beside it");
  time("long_idle_s", &GpuTime::long_idle, "Of the idle time, in gaps of over 2% of a step");
}

void declare_ranks(const Metrics<Measured>& measured) {
  using K = const ProfiledRank&;
  const auto rank = measured.list("ranks", [](const Measured& m) -> auto& { return m.files.ranks; }, "Each profiler trace");
  rank("file", &ProfiledRank::file, "As it was named");
  rank("rank", [](K k) { return k.held.rank; }, "If it says");
  rank("world_size", [](K k) { return k.held.world_size; }, "Likewise");
  rank("gpu", [](K k) { return when(!k.held.gpu.empty(), k.held.gpu); }, "Likewise");
  rank("events", [](K k) { return k.held.events; }, "Of all kinds");
  rank("steps", [](K k) { return k.held.step_s.size(); }, "That the profiler marked");
  rank("kernels", [](K k) { return k.held.kernels; }, "On the GPU");
  rank("comm_kernels", [](K k) { return k.held.comm_kernels; }, "Of those");
  rank("loader_s", [](K k) { return k.held.loader_s; }, "That the host spent in its DataLoader");
  declare_gpu_time(rank.object("", [](K k) -> auto& { return k.held.time; }));
  const auto row = measured.list("timeline", [](const Measured& m) { return std::vector(m.files.ranks.begin(), m.files.ranks.begin() + std::min(m.files.ranks.size(), std::size_t{8})); }, "The last step of the first eight");
  row("rank", [](K k) { return k.held.rank; }, "If it says");
  const auto stretch = row.list("stretches", [](K k) -> auto& { return k.held.stretches; }, "Each 400th of the step has its compute, and then its exposed traffic");
  stretch("from_s", &importers::TraceStretch::from, "Its start");
  stretch("to_s", &importers::TraceStretch::to, "Its end");
  stretch("comm", &importers::TraceStretch::comm, "It is traffic");
}

void declare_measured(const Metrics<Measured>& measured) {
  using M = const Measured&;
  measured("step_time_s", [](M m) { return m.median ? m.median : m.step; }, "The median after the first");
  measured("step_source", [](M m) { return when(m.step.has_value(), m.step_source); }, "How the step of `comparison` was found");
  const auto log = measured.group("log", "The first that has steps", [](M m) { return m.log.has_steps(); });
  log("format", [](M m) { return m.log.format; }, "`Megatron`, `NeMo`, `torchtitan`, `Hugging Face` or `MLPerf`");
  log("steps", [](M m) { return std::max(m.log.step_s.size(), m.log.tokens_per_s_per_gpu.size()); }, "That it times, each counted once");
  log("first_step_s", [](M m) { return m.log.step_s.empty() ? std::nullopt : std::optional(m.log.step_s.front()); }, "Which is left out");
  log("tokens_per_s_per_gpu", [](M m) { return importers::median_after_first(m.log.tokens_per_s_per_gpu); }, "If it prints that");
  log("mfu", [](M m) { return importers::median_after_first(m.log.mfu); }, "By the framework's own formula; `comparison` has Rackcast's");
  log("tflops_per_gpu", [](M m) { return importers::median_after_first(m.log.tflops); }, "Likewise");
  declare_gpu_time(measured.object("trace", &Measured::trace, "The mean over the profiled ranks, as Holistic Trace Analysis counts it"));
  declare_ranks(measured);
  const auto power = measured.object("power", &Measured::power, "Of the sum of the logs' devices");
  power("mean_w", &MeasuredPower::mean, "Over its samples");
  power("median_w", &MeasuredPower::median, "Likewise");
  power("min_w", &MeasuredPower::least, "Likewise");
  power("max_w", &MeasuredPower::most, "Likewise");
  power("largest_change_w", &MeasuredPower::largest_change, "From one sample to the next");
  power("energy_kwh", [](const MeasuredPower& p) { return when(p.energy.has_value(), p.energy.value_or(Joules{}).value / 3.6e6); }, "If it has a clock");
  power("span_s", &MeasuredPower::span, "Likewise");
  power("samples", &MeasuredPower::samples, "Each of all the devices");
  power("devices", &MeasuredPower::devices, "How many");
  power("scope", &MeasuredPower::scope, "What one was taken to be: a `gpu`, a `node` or the whole `job`");
}

void declare_diagnosis(const Metrics<Diagnosis>& diagnosis) {
  declare_version(diagnosis);
  diagnosis("verdict", &Diagnosis::verdict, "The answer in words");
  diagnosis("health", &Diagnosis::health, one_of<Health>() + ". It is unknown if the files are of another run, or give no step and no kernel");
  diagnosis("healthy", [](const Diagnosis& d) { return d.health == Health::kHealthy; }, "For an acceptance test");
  diagnosis("healthy_probability", &Diagnosis::healthy_probability, "That it has no fault");
  const auto cause = diagnosis.list("causes", &Diagnosis::causes, "One for each kind, the likeliest first. A poor layout comes last, and may stand in a healthy run");
  cause("kind", &Cause::kind, one_of<CauseKind>());
  cause("what", &Cause::what, "In words");
  cause("probability", &Cause::probability, "Of its kind, if one thing is wrong");
  cause("evidence", &Cause::evidence, "What points to it");
  cause.open("set", [](const Cause& c) { return std::optional(c.set); }, 0, "The dotted keys that simulate the fault; of a layout, those of the better one");
  cause("step_time_s", &Cause::step, "Simulated with those keys");
  cause("speedup", &Cause::speedup, "That mending it gives");
  cause("remedy", &Cause::remedy, "How");
  cause("test", &Cause::test, "That confirms it, or rules it out");
  diagnosis("next_test", [](const Diagnosis& d) { return when(!d.next_test.empty(), d.next_test); }, "Where several fit, the one that tells them apart");
  const auto row = diagnosis.list("comparison", &compared_figures, "Part by part, for one step and one GPU");
  row("figure", &Compared::name, "`step_s`, `tokens_per_s_per_gpu`, `flops_per_s_per_gpu`, `mfu`, `compute_s`, `exposed_comm_s`, `idle_s`, `gpu_w` or `memory_bytes`");
  row("measured", &Compared::measured, "A rate is worked out from the step, by Rackcast's formula");
  row("expected", &Compared::expected, "The simulator's");
  declare_measured(diagnosis.object("measured", &Diagnosis::measured, "What the files say"));
  diagnosis.object("expected", [](const Diagnosis& d) { return &d.expected; }, "What the run should do").like(run_schema().metrics());
  diagnosis("warnings", [](const Diagnosis& d) { return messages_of(d.issues, Severity::kWarning); }, "What the command writes to standard error");
  declare_issues(diagnosis);
}
// clang-format on

}  // namespace

const Schema<Diagnosis>& diagnose_schema() {
  static const Schema<Diagnosis> kSchema("diagnose", declare_diagnosis, view_of);
  return kSchema;
}

}  // namespace rackcast
