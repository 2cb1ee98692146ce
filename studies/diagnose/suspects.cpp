#include "studies/diagnose/suspects.h"

#include <fmt/format.h>

#include "models/hardware/power.h"
#include "scenario/settings.h"
#include "sim/parallel_for.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// Above this, simulating every rank takes seconds.
constexpr int kMostGpusInFull = 2048;
constexpr double kSlowestLoader = 16;  // in steps

double to_three_figures(double value) { return std::stod(fmt::format("{:.3g}", value)); }

std::vector<Suspect> suspects_in(const Result& expected, std::optional<Watts> limit) {
  using enum Suspicion;
  const Cluster& cluster = expected.scenario.cluster;
  const double time = expected.step.value_or(Step{}).time.value;
  const double deepest = cluster.gpu.power_limit / lowest_power_limit(cluster.gpu);
  std::vector<Suspect> all{
      {kSlowGpu, CauseKind::kStraggler, {1, 1.5, 3, 12}},
      {kLoader, CauseKind::kStarvedInput, {time, time * kSlowestLoader}},
      {kHostSpeed, CauseKind::kSlowHost, {1, 2, 3, 5, 8, 14, 25, 50, 100}},
      {kCap,
       CauseKind::kPowerCap,
       {1, std::pow(deepest, 0.25), std::pow(deepest, 0.5), std::pow(deepest, 0.75), deepest}}};
  if (limit && *limit < cluster.gpu.power_limit)
    all.back().severities = {std::min(cluster.gpu.power_limit / *limit, deepest)};
  if (expected.scenario.job.training.gpus <= cluster.node.domain_gpus()) return all;
  if (cluster.fabric.kind != FabricKind::kTcp) {
    all.push_back({kTcp, CauseKind::kNetworkFault, {1}});
    if (cluster.fabric.gpudirect) all.push_back({kNoGpuDirect, CauseKind::kNetworkFault, {1}});
  }
  for (int nics = cluster.node.nics / 2; nics > 0 && nics * 8 >= cluster.node.nics; nics /= 2)
    all.push_back({kFewNics, CauseKind::kNetworkFault, {1.0 * nics}});
  all.push_back({kSlowNic, CauseKind::kNetworkFault, {1, 2, 4, 8, 16, 40}});
  return all;
}

}  // namespace

Signature Signature::towards(const Signature& other, double share) const {
  Signature between;
  for (const auto part : {&Signature::time, &Signature::compute, &Signature::comm, &Signature::host,
                          &Signature::input})
    between.*part = std::max(this->*part + (other.*part - this->*part) * share, 0.0);
  // It is the energy that moves in proportion.
  between.watts = std::max(
      (watts * time + (other.watts * other.time - watts * time) * share) / between.time, 0.0);
  return between;
}

Signature signature_of(const Step& step) {
  using enum Activity;
  const Breakdown& in = step.breakdown;
  const Seconds compute = in[kCompute] + in[kRecompute] + in[kOptimizer];
  const Seconds host = in[kHost] + in[kOffload];
  const Seconds comm = step.time - compute - host - in[kInput] - in[kAllowance];
  // A production run's allowance is spread over the rest.
  const double scale = step.time / (step.time - in[kAllowance]);
  return {step.time.value,    compute.value * scale,    std::max(comm.value, 0.0) * scale,
          host.value * scale, in[kInput].value * scale, step.gpu_mean.value};
}

Suspects::Suspects(const ScenarioSpec& spec, const Result& expected, std::optional<Watts> limit,
                   int slowest, const Work& work)
    : spec_(spec), expected_(expected), slowest_(slowest), all_(suspects_in(expected, limit)) {
  for (const auto& [key, value] : resolved_settings(expected.scenario)) {
    if (among(key, {"parallel.", "software.", "training.gpus"})) spec_ = spec_.with(key, {value});
  }
  share_out(all_.size(), work, "simulating each fault", [&](std::size_t i, const Work& /*own*/) {
    Suspect& suspect = all_[i];
    std::erase_if(suspect.severities, [&](double severity) {
      const std::optional<Signature> step = simulate(suspect.what, severity, false);
      if (step) suspect.steps.push_back(*step);
      return !step;
    });
  });
  std::erase_if(all_, [](const Suspect& suspect) { return suspect.steps.empty(); });
}

KeyValues Suspects::keys(Suspicion what, double severity) const {
  const Scenario& scenario = expected_.scenario;
  const auto fault = [&](const char* kind) {
    const std::string table = fmt::format("fault.{}.", scenario.cluster.faults.size());
    return KeyValues{{table + "kind", {std::string(kind)}},
                     {table + "gpu", {std::int64_t{what == Suspicion::kSlowGpu ? slowest_ : 0}}},
                     {table + "factor", {to_three_figures(1 / severity)}}};
  };
  switch (what) {
    case Suspicion::kTcp:
      return {{"fabric.kind", {std::string("tcp")}}};
    case Suspicion::kFewNics:
      return {{"node.nics", {static_cast<std::int64_t>(severity)}}};
    case Suspicion::kNoGpuDirect:
      return {{"fabric.gpudirect", {false}}};
    case Suspicion::kSlowNic:
      return fault("slow-nic");
    case Suspicion::kSlowGpu:
      return fault("slow-gpu");
    case Suspicion::kLoader:
      return {{"training.load_time", {fmt::format("{:.4g} s", severity)}}};
    case Suspicion::kHostSpeed:
      return {
          {"software.host_speed", {to_three_figures(scenario.job.software.host_speed / severity)}}};
    default:
      return {{"gpu.power_limit",
               {fmt::format("{:.0f} W",
                            std::ceil(scenario.cluster.gpu.power_limit.value / severity - 1e-6))}}};
  }
}

// One slow GPU or NIC holds its lockstep peers back, and through them the whole job.
std::optional<Signature> Suspects::simulate(Suspicion what, double severity, bool exactly) const {
  const bool local = what == Suspicion::kSlowGpu || what == Suspicion::kSlowNic;
  const bool in_full = exactly && expected_.scenario.job.training.gpus <= kMostGpusInFull;
  try {
    Scenario scenario = expected_.scenario;
    if (local && !in_full) {
      Gpu& gpu = scenario.cluster.gpu;
      if (what == Suspicion::kSlowNic) scenario.cluster.network_link.efficiency /= severity;
      for (FlopRate* rate : {&gpu.fp64_flops, &gpu.fp32_flops, &gpu.tf32_flops, &gpu.fp16_flops,
                             &gpu.bf16_flops, &gpu.fp8_flops, &gpu.fp4_flops})
        *rate *= what == Suspicion::kSlowGpu ? 1 / severity : 1;
      if (what == Suspicion::kSlowGpu) gpu.memory_bandwidth *= 1 / severity;
    } else {
      ScenarioSpec faulty = spec_;
      for (const auto& [key, value] : keys(what, severity)) faulty = faulty.with(key, {value});
      scenario = faulty.resolve();
    }
    const Engine engine = in_full ? engine_for(scenario.cluster) : Engine::kFolded;
    return signature_of(
        step_in(workload_for(scenario.job).simulate(scenario.job, scenario.cluster, {engine})));
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const Infeasible&) {
    return std::nullopt;
  }
}

}  // namespace rackcast
