// A diagnosis in words.
#include <fmt/format.h>

#include "studies/diagnose/diagnose.h"
#include "studies/diagnose/weighing.h"
#include "text/words.h"

namespace rackcast {
namespace {

// A cause whose step is further than this from the measured one explains only a part.
constexpr double kNearStep = 1.3;

std::string trace_evidence(CauseKind kind, const Diagnosis& diagnosis) {
  const Measured& measured = diagnosis.measured;
  if (!measured.whole_steps) return "";
  const importers::GpuTime& seen = *measured.whole_steps;
  const Signature own = signature_of(diagnosis.expected.step.value_or(Step{}));
  const auto against = [&](const char* what, double share, double expected) {
    return fmt::format("the GPUs {} for {} of the trace, where {} is expected", what,
                       figure::percent(share / seen.span), figure::percent(expected / own.time));
  };
  if (const std::optional<int> rank = slowest_rank(measured); rank && kind == CauseKind::kStraggler)
    return fmt::format("rank {} computes for {} times as long as the median rank", *rank,
                       figure::plain(compute_spread(measured)));
  if (kind == CauseKind::kPowerCap) return against("compute", seen.compute, own.compute);
  if (kind <= CauseKind::kStraggler)
    return against("wait for traffic", seen.exposed_comm, own.comm);
  return fmt::format("{}, {} of it in long gaps", against("idle", seen.idle, own.host + own.input),
                     figure::percent(seen.long_idle / std::max(seen.idle, 1e-12)));
}

std::string log_evidence(Suspicion what, const Measured& measured) {
  using importers::LogSign;
  const auto shows = [&](Suspicion of, LogSign sign) {
    return what == of && measured.log.signs.contains(sign);
  };
  if (shows(Suspicion::kTcp, LogSign::kSockets)) return "NCCL says that it uses sockets";
  if (shows(Suspicion::kNoGpuDirect, LogSign::kNoGpuDirect) &&
      !measured.log.signs.contains(LogSign::kGpuDirect))
    return "NCCL's channels lack GDRDMA";
  if (shows(Suspicion::kHostSpeed, LogSign::kBlockingLaunches))
    return "the log shows CUDA_LAUNCH_BLOCKING";
  if (what == Suspicion::kFewNics && measured.log.shape.contains("nics"))
    return fmt::format("NCCL lists only {:g}", measured.log.shape.at("nics"));
  if (const auto share = logged_loader_share(measured); share && what == Suspicion::kLoader)
    return fmt::format("the timer batch-generator has {} of the step", figure::percent(*share));
  if (what == Suspicion::kCap && measured.power && measured.power->limit)
    return "the log gives a limit of " + figure::of(*measured.power->limit);
  return "";
}

}  // namespace

Cause describe_cause(const Suspect& suspect, double severity, const Diagnosis& diagnosis) {
  const Cluster& cluster = diagnosis.expected.scenario.cluster;
  const auto cause = [&](std::string what, const char* remedy, const char* test) {
    return Cause{.kind = suspect.kind, .what = std::move(what), .remedy = remedy, .test = test};
  };
  constexpr const char* kNcclLog = "run a step with NCCL_DEBUG=INFO, and read its lines with NET/";
  switch (suspect.what) {
    case Suspicion::kTcp:
      return cause("NCCL has fallen back to TCP",
                   "give the job its RDMA devices and libraries, and unset NCCL_IB_DISABLE",
                   kNcclLog);
    case Suspicion::kFewNics:
      return cause(
          fmt::format("only {:g} of a node's {} NICs are in use", severity, cluster.node.nics),
          "check NCCL_IB_HCA, and that ibstat shows every port active", kNcclLog);
    case Suspicion::kNoGpuDirect:
      return cause("GPUDirect RDMA is off",
                   "load nvidia-peermem or use DMA-BUF, and turn PCIe's ACS off", kNcclLog);
    case Suspicion::kSlowNic:
      return cause(fmt::format("one NIC runs at {} of its rate", figure::percent(1 / severity)),
                   "replace its cable, or drain its node",
                   "run nccl-tests' all_reduce_perf on each pair of nodes, and give the logs to "
                   "`rackcast calibrate`");
    case Suspicion::kSlowGpu: {
      const std::optional<int> rank = slowest_rank(diagnosis.measured);
      return cause(fmt::format("{} runs at {} of its speed",
                               rank ? fmt::format("the GPU of rank {}", *rank) : "one GPU",
                               figure::percent(1 / severity)),
                   "drain its node",
                   rank ? "time one large matrix product on that GPU, and on another"
                        : "time one large matrix product on every GPU, or profile every rank");
    }
    case Suspicion::kLoader:
      return cause(
          fmt::format("the data loader takes {} for a step's batch", figure::of(Seconds{severity})),
          "add workers, prefetch, or tokenize and decode beforehand",
          "run twenty steps on mock data");
    case Suspicion::kHostSpeed:
      return cause(fmt::format("the host launches kernels at {} of the usual speed",
                               figure::percent(1 / severity)),
                   "unset CUDA_LAUNCH_BLOCKING, give each rank its own cores, or use CUDA graphs",
                   "profile one rank, and look for short gaps between its kernels");
    default:
      return cause(
          fmt::format("the GPUs are held to about {}",
                      figure::of(cluster.gpu.power_limit / severity)),
          "raise the limit with nvidia-smi -pl, or mend the cooling",
          "log nvidia-smi --query-gpu=timestamp,index,power.draw,power.limit --format=csv -l 1");
  }
}

std::string evidence_for(const Cause& cause, const Suspect& suspect, const Diagnosis& diagnosis) {
  const Measured& measured = diagnosis.measured;
  return words::listed(
      {log_evidence(suspect.what, measured), trace_evidence(cause.kind, diagnosis),
       measured.power ? fmt::format("a GPU draws {}, where {} is expected",
                                    figure::of(measured.power->per_gpu),
                                    figure::of(diagnosis.expected.site.power.gpu_mean))
                      : "",
       fmt::format(
           "with it, the step is simulated at {}{}", figure::of(cause.step),
           measured.step ? fmt::format(", and {} was measured", figure::of(*measured.step)) : "")},
      "; ");
}

std::string test_between(const Diagnosis& diagnosis) {
  const Measured& measured = diagnosis.measured;
  const auto leads = [&](CauseKind kind) {
    return diagnosis.causes[0].kind == kind || diagnosis.causes[1].kind == kind;
  };
  if (!measured.whole_steps)
    return "profile a few steps of every rank with torch.profiler, and diagnose again with those "
           "traces";
  for (const Cause& cause : diagnosis.causes) {
    // These tests take least.
    if (leads(cause.kind) &&
        (cause.kind == CauseKind::kStarvedInput || cause.kind == CauseKind::kPowerCap))
      return cause.test;
  }
  return diagnosis.causes[0].test;
}

std::string diagnosis_verdict(const Diagnosis& diagnosis) {
  const Measured& measured = diagnosis.measured;
  const Result& expected = diagnosis.expected;
  const Seconds time = expected.step.value_or(Step{}).time;
  const Band& band = expected.scenario.band;
  if (!measured.mismatches.empty())
    return fmt::format("The files are not of this scenario's run, so no cause is sought: {}.",
                       words::listed(measured.mismatches, "; "));
  if (!measured.step && !measured.whole_steps)
    return "The files give no step and no kernel, so no cause is sought. Add the run's log, or a "
           "profiler's trace.";
  std::vector<std::string> sentences;
  if (measured.step) {
    sentences.push_back(fmt::format("A step takes {}, where {} is expected ({} to {}).",
                                    figure::of(*measured.step), figure::of(time),
                                    figure::of(time * band.low), figure::of(time * band.high)));
  }
  if (measured.median) {
    sentences.push_back(fmt::format("That is {}; the median step takes {}.", measured.step_source,
                                    figure::of(*measured.median)));
  }
  const std::vector<Cause>& causes = diagnosis.causes;
  if (diagnosis.health == Health::kUnknown) {
    sentences.push_back(
        fmt::format("{} far less than this scenario needs, so no cause is sought. Check its batch, "
                    "model and GPUs, and that a trace holds a whole step.",
                    measured.whole_steps ? "The trace's kernels compute for" : "That is"));
  } else if (diagnosis.health == Health::kHealthy) {
    sentences.emplace_back(measured.step > time * band.high
                               ? "That is slow, but the simulator's own error explains it better "
                                 "than a fault does; a profile would say more."
                           : measured.step && *measured.step < time * band.low
                               ? "That is faster than expected, so it shows no fault; check that "
                                 "the scenario is of this run."
                           : measured.whole_steps ? "The run is healthy."
                                                  : "The run is healthy, as far as a step's time "
                                                    "can show: a fault of 20% would pass unseen.");
    for (const Suspicion what : {Suspicion::kTcp, Suspicion::kNoGpuDirect, Suspicion::kHostSpeed}) {
      const std::string sign = log_evidence(what, measured);
      if (!sign.empty() && expected.scenario.cluster.fabric.kind != FabricKind::kTcp)
        sentences.push_back(fmt::format("Still, {}.", sign));
    }
  } else if (!causes.empty() && causes[0].kind != CauseKind::kPoorLayout) {
    sentences.push_back(fmt::format(
        "The likeliest cause is that {} ({}); mending it gives {}.", causes[0].what,
        figure::percent(causes[0].probability.value_or(0)), figure::gain(causes[0].speedup)));
    if (measured.step && *measured.step > causes[0].step * kNearStep)
      sentences.emplace_back(
          "That explains only a part, so there may be two faults, or the scenario may differ from "
          "the run.");
    if (!diagnosis.next_test.empty())
      sentences.push_back(
          fmt::format("Other causes fit too. To tell them apart, {}.", diagnosis.next_test));
  }
  if (!causes.empty() && causes.back().kind == CauseKind::kPoorLayout)
    sentences.push_back(
        fmt::format("Another layout would give {}.", figure::gain(causes.back().speedup)));
  return words::listed(sentences, " ");
}

}  // namespace rackcast
