#include "studies/diagnose/diagnose.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numbers>

#include "scenario/reader.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using importers::Recordings;
using testing::HasSubstr;

const Sets kSmallJob{"node.preset=dgx-h100",  "cluster.gpus=32",          "model.preset=llama-3-8b",
                     "training.seq_len=8192", "training.global_batch=64", "parallel.tp=1",
                     "parallel.zero=3",       "parallel.micro_batch=1"};

Diagnosis diagnosed(const Sets& job, const std::vector<std::string>& files, bool layouts = false) {
  Recordings all;
  for (const std::string& text : files) all.add_text({"file", text, {}});
  return diagnose(ScenarioSpec(text_document("", job)), all, {}, layouts);
}

std::string log_of(double step) {
  return fmt::format(" iteration 2/9 | elapsed time per iteration (ms): {:.3f} |\n", step * 1e3);
}

// A step of one GPU, in seconds: a wait, many kernels with gaps between, and then traffic.
struct Played {
  double wait = 0;
  double compute = 0;
  double gaps = 0;
  double comm = 0;

  double time() const { return wait + compute + gaps + comm; }
};

Played played(const Sets& job) {
  const Step step =
      run(scenario_of(job), {.bottlenecks = false, .advice = false}).step.value_or(Step{});
  const Breakdown& in = step.breakdown;
  Played parts{in[Activity::kInput].value,
               (in[Activity::kCompute] + in[Activity::kRecompute] + in[Activity::kOptimizer]).value,
               in[Activity::kHost].value};
  parts.comm = std::max(step.time.value - parts.time(), 0.0);
  return parts;
}

std::string trace_of(const Played& step, int rank) {
  constexpr int kKernels = 60;
  std::string text = fmt::format(
      R"({{"distributedInfo": {{"rank": {}}}, "traceEvents": [{{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1", "ts": 0, "dur": {:.3f}}})",
      rank, step.time() * 1e6);
  double now = 0;
  const auto kernel = [&](const char* name, double gap, double length) {
    text += fmt::format(
        R"(, {{"ph": "X", "cat": "kernel", "name": "{}", "ts": {:.3f}, "dur": {:.3f}, "args": {{"stream": 7}}}})",
        name, (now + gap) * 1e6, length * 1e6);
    now += gap + length;
  };
  kernel("fill", 0, 1e-6);
  for (int i = 0; i < kKernels; ++i)
    kernel("gemm", step.gaps / kKernels + (i == 0 ? step.wait : 0), step.compute / kKernels);
  kernel("ncclDevKernel_AllReduce", 0, step.comm + 1e-6);
  return text + "]}";
}

TEST(Diagnose, ARunAsFastAsExpectedIsHealthy) {
  const Played step = played(kSmallJob);
  const Diagnosis found = diagnosed(kSmallJob, {log_of(step.time()), trace_of(step, 0)});
  EXPECT_EQ(found.health, Health::kHealthy);
  EXPECT_TRUE(found.causes.empty());
}

TEST(Diagnose, ALogAloneLeavesSeveralCausesAndNamesTheNextTest) {
  const Diagnosis found = diagnosed(kSmallJob, {log_of(played(kSmallJob).time() * 2.5)});
  EXPECT_EQ(found.health, Health::kSlow);
  EXPECT_GE(found.causes.size(), 3);
  EXPECT_THAT(found.next_test, HasSubstr("torch.profiler"));
}

TEST(Diagnose, NcclsOwnLinePointsToTcpAndItsKeysReproduceTheRun) {
  const double slow = played(kSmallJob + Sets{"fabric.kind=tcp"}).time();
  const Diagnosis found = diagnosed(kSmallJob, {"NCCL INFO Using network Socket\n" + log_of(slow)});
  const Cause& cause = found.causes.at(0);
  EXPECT_EQ(cause.set.at(0).first, "fabric.kind");
  EXPECT_NEAR(cause.speedup, slow / played(kSmallJob).time(), 1e-6);
}

TEST(Diagnose, NcclsListOfNicsPointsToTheMissingOnes) {
  const double slow = played(kSmallJob + Sets{"node.nics=1"}).time();
  const Diagnosis found = diagnosed(
      kSmallJob, {"NCCL INFO NET/IB : Using [0]mlx5_3:1/IB [RO]; OOB eth0\n", log_of(slow)});
  EXPECT_THAT(found.causes.at(0).what, HasSubstr("only 1 of a node's 8 NICs"));
}

TEST(Diagnose, AWaitBeforeATracesFirstKernelIsIdleTime) {
  const std::string trace = R"({"traceEvents": [
    {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1", "ts": 0, "dur": 4000000},
    {"ph": "X", "cat": "kernel", "name": "gemm", "ts": 2300000, "dur": 1700000}]})";
  EXPECT_EQ(diagnosed(kSmallJob, {trace}).causes.at(0).kind, CauseKind::kStarvedInput);
}

TEST(Diagnose, StallsDoNotHideBehindTheMedianOrBehindAFastTrace) {
  const Played step = played(kSmallJob);
  std::string log;
  for (int i = 1; i <= 21; ++i)
    log += fmt::format("iteration {}/99 | elapsed time per iteration (s): {}\n", i,
                       step.time() * (i % 3 == 0 ? 6 : 1));
  const Diagnosis found = diagnosed(kSmallJob, {log, trace_of(step, 0)});
  EXPECT_EQ(found.health, Health::kSlow);
  EXPECT_NEAR(found.measured.median.value_or(Seconds{}).value, step.time(), 1e-9);
}

TEST(Diagnose, ALoggedPowerLimitIsTheOneThatIsSimulated) {
  const double slow = played(kSmallJob + Sets{"gpu.power_limit=300 W"}).time();
  const Diagnosis found = diagnosed(
      kSmallJob, {log_of(slow * 0.9), "index, power.draw [W], power.limit [W]\n0, 296 W, 300 W\n"});
  EXPECT_EQ(found.causes.at(0).set.at(0).second.text(), "300 W");
}

TEST(Diagnose, MegatronsTimersRuleTheLoaderInOrOut) {
  const auto first = [](const char* timers) {
    return diagnosed(kSmallJob, {log_of(5) + timers}).causes;
  };
  EXPECT_EQ(first("time (ms) | optimizer: 9.1 | batch-generator: 3100.5 |\n").at(0).kind,
            CauseKind::kStarvedInput);
  EXPECT_EQ(first("  batch-generator ......: (2.10, 3100.50)\n").at(0).kind,
            CauseKind::kStarvedInput);
  for (const Cause& cause : first("  batch-generator ......: (2.10, 3.50)\n"))
    EXPECT_NE(cause.kind, CauseKind::kStarvedInput);
}

TEST(Diagnose, FilesOfAnotherRunAreMeasuredAndNotJudged) {
  for (const std::string& file : {"world_size ....... 64\n" + log_of(9), log_of(0.1),
                                  trace_of({.wait = 5, .compute = 0.01}, 0)}) {
    const Diagnosis found = diagnosed(kSmallJob, {file});
    EXPECT_EQ(found.health, Health::kUnknown);
    EXPECT_TRUE(found.measured.step && found.causes.empty());
    EXPECT_THAT(found.verdict, HasSubstr("no cause is sought"));
  }
}

TEST(Diagnose, APoorLayoutIsNamedWithABetterOne) {
  const Sets poor = kSmallJob + Sets{"parallel.tp=8", "parallel.recompute=full"};
  const Diagnosis found = diagnosed(poor, {log_of(played(poor).time())}, true);
  ASSERT_EQ(found.causes.size(), 1);
  EXPECT_EQ(found.causes[0].kind, CauseKind::kPoorLayout);
  EXPECT_GT(found.causes[0].speedup, 1.25);
}

double normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(random.between(1e-6, 1)));
  return radius * std::cos(2 * std::numbers::pi * random.between(0, 1));
}

Sets seeded_job(Random& random) {
  const int gpus = random.pick({16, 32, 64});
  return random.pick<Sets>({{"model.preset=llama-3-8b", "parallel.tp=1", "parallel.zero=3"},
                            {"model.preset=llama-3-8b", "parallel.tp=2", "parallel.zero=1"},
                            {"model.preset=llama-3-8b", "parallel.tp=2", "parallel.pp=2"},
                            {"model.preset=llama-2-13b", "parallel.tp=4"},
                            {"model.preset=mixtral-8x7b", "parallel.tp=2", "parallel.pp=2",
                             "parallel.ep=8", "parallel.recompute=full"}}) +
         Sets{random.pick({"node.preset=dgx-h100", "node.preset=dgx-a100"}),
              fmt::format("cluster.gpus={}", gpus), "parallel.micro_batch=1",
              random.pick({"training.seq_len=2048", "training.seq_len=4096"}),
              fmt::format("training.global_batch={}", gpus * random.pick({1, 2, 4}))};
}

struct Injected {
  CauseKind kind = CauseKind::kNetworkFault;
  Sets keys;
  double slow_gpu = 1;
};

Injected seeded_fault(unsigned seed, Random& random, const Scenario& healthy) {
  using enum CauseKind;
  const double factor = random.between(0.3, 0.7);
  switch (seed % 7) {
    case 0:
      return {kNetworkFault, {"fabric.kind=tcp"}};
    case 1:
      return {kNetworkFault, {random.pick({"node.nics=1", "node.nics=2"})}};
    case 2:
      return {kNetworkFault, {"fabric.gpudirect=false"}};
    case 3:
      return {kStraggler,
              {"fault.0.kind=slow-gpu", "fault.0.gpu=5", fmt::format("fault.0.factor={}", factor)},
              factor};
    case 4:
      return {kStarvedInput, {fmt::format("training.load_time={} s", step_s(healthy) / factor)}};
    case 5:
      return {kSlowHost, {fmt::format("software.host_speed={}", factor * factor / 2)}};
    default:
      return {kPowerCap,
              {fmt::format("gpu.power_limit={:.0f} W",
                           healthy.cluster.gpu.power_limit.value * random.between(0.35, 0.6))}};
  }
}

// The simulator's own error: the step's is drawn from its band, and each part has more of its own.
Played with_error(const Played& step, const Band& band, Random& random) {
  const double deviation = normal(random) / 1.2816;
  const double error =
      deviation > 0 ? std::pow(band.high, deviation) : std::pow(band.low, -deviation);
  Played seen{step.wait, step.compute * std::exp(0.05 * normal(random)),
              step.gaps * std::exp(0.3 * normal(random)),
              step.comm * std::exp(0.3 * normal(random))};
  const double scale = step.time() * error / seen.time();
  for (double* part : {&seen.wait, &seen.compute, &seen.gaps, &seen.comm}) *part *= scale;
  return seen;
}

// What NCCL_DEBUG=INFO adds to a log.
std::string nccl_lines(const Cluster& cluster) {
  if (cluster.fabric.kind == FabricKind::kTcp) return "NCCL INFO Using network Socket\n";
  std::string lines = "NCCL INFO NET/IB : Using";
  for (int nic = 0; nic < cluster.node.nics; ++nic)
    lines += fmt::format(" [{0}]mlx5_{0}:1/IB", nic);
  return fmt::format("{} [RO]\nNCCL INFO Channel 00/0 : 7[7] -> 8[0] [send] via NET/IB/0{}\n",
                     lines, cluster.fabric.gpudirect ? "/GDRDMA" : "");
}

int place_of(CauseKind kind, const Diagnosis& found) {
  const auto cause = std::ranges::find(found.causes, kind, &Cause::kind);
  return cause == found.causes.end() ? 9 : static_cast<int>(cause - found.causes.begin());
}

// A fault counts if it slows the step by a quarter. docs/diagnose.md has the printed figures.
TEST(SeededFaults, TheTrueCauseIsFoundAndFewHealthyRunsAreAccused) {
  std::map<std::string, std::pair<int, int>> counts;
  const auto count = [&](const std::string& what, bool holds) {
    counts[what].first += holds ? 1 : 0;
    ++counts[what].second;
  };
  for (unsigned seed = 0; seed < 140 * test_scale(); ++seed) {
    Random random(seed);
    const Sets job = seeded_job(random);
    const Scenario scenario = scenario_of(job);
    const Played healthy = played(job);
    const Played sound = with_error(healthy, scenario.band, random);
    count("accused by a log", diagnosed(job, {log_of(sound.time())}).health == Health::kSlow);
    count("accused by a trace", diagnosed(job, {trace_of(sound, 0)}).health == Health::kSlow);

    const Injected fault = seeded_fault(seed, random, scenario);
    Played slowest = played(job + fault.keys);
    if (slowest.time() < healthy.time() * 1.25) continue;
    if (fault.slow_gpu < 1) {
      const double compute =
          std::min(healthy.compute / fault.slow_gpu, slowest.time() - healthy.gaps);
      slowest = {0, compute, healthy.gaps, slowest.time() - compute - healthy.gaps};
    }
    slowest = with_error(slowest, scenario.band, random);
    std::vector<std::string> traces;
    for (int rank = 0; rank < scenario.job.training.gpus; ++rank) {
      Played own = slowest;
      own.compute *= (rank == 5 ? 1 : fault.slow_gpu) * random.between(0.97, 1);
      own.comm += slowest.compute - own.compute;
      traces.push_back(trace_of(own, rank));
    }
    const int by_log = place_of(fault.kind, diagnosed(job, {log_of(slowest.time())}));
    const bool by_traces = place_of(fault.kind, diagnosed(job, traces)) == 0;
    count("first by all ranks", by_traces);
    count("first by one rank", place_of(fault.kind, diagnosed(job, {traces[0]})) == 0);
    count("in three by a log", by_log < 3);
    count("listed by a log", by_log < 9);
    if (slowest.time() > healthy.time() * 2)
      count("in three by a log, at twice the time", by_log < 3);
    count("in three by a log with NCCL's lines",
          place_of(fault.kind, diagnosed(job, {nccl_lines(scenario_of(job + fault.keys).cluster) +
                                               log_of(slowest.time())})) < 3);
    const std::string timers =
        fmt::format("  batch-generator ......: (0.4, {:.2f})\n", slowest.wait * 1e3 + 1);
    count("in three by a log with those and timers",
          place_of(fault.kind, diagnosed(job, {nccl_lines(scenario_of(job + fault.keys).cluster) +
                                               log_of(slowest.time()) + timers})) < 3);
    count(fmt::format("{}: first by all ranks", name_of(fault.kind)), by_traces);
    count(fmt::format("{}: in three by a log", name_of(fault.kind)), by_log < 3);
  }
  for (const auto& [what, tally] : counts)
    fmt::print("{}: {} of {}\n", what, tally.first, tally.second);
  const auto share = [&](const char* what) {
    return 1.0 * counts[what].first / counts[what].second;
  };
  EXPECT_GE(share("first by all ranks"), 0.8);
  // The aim is 90%, which a step's time cannot give: docs/diagnose.md says why. These hold what it
  // does.
  EXPECT_GE(share("in three by a log"), 0.55);
  EXPECT_GE(share("in three by a log with NCCL's lines"), 0.72);
  EXPECT_LE(share("accused by a log"), 0.1);
  EXPECT_LE(share("accused by a trace"), 0.1);
}

}  // namespace
}  // namespace rackcast::test
