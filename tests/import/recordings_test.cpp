#include "import/recordings.h"

#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/scenarios.h"
#include "text/files.h"

namespace rackcast::test {
namespace {

using importers::Recordings;
using testing::DoubleNear;
using testing::ElementsAre;

Recordings recorded(const std::filesystem::path& path) {
  Recordings all;
  EXPECT_TRUE(all.add(path)) << path;
  return all;
}

Recordings fixture(const std::string& name) {
  return recorded(source_path("tests/fixtures/recordings/" + name));
}

std::vector<double> microseconds_of(const Recordings& all) {
  const importers::GpuTime time = all.ranks.at(0).held.time.value_or(importers::GpuTime{});
  std::vector<double> parts{time.span, time.idle, time.compute, time.comm, time.exposed_comm};
  for (double& part : parts) part = std::round(part * 1e6);
  return parts;
}

TEST(Recordings, ALogGivesEachStepOnceAndWhatNcclSays) {
  const importers::StepLog log = fixture("megatron.log").logs.at(0).held;
  EXPECT_THAT(log.step_s, ElementsAre(9, 7.4, 7.6));
  EXPECT_EQ(importers::median_after_first(log.step_s), 7.5);
  EXPECT_EQ(log.shape.at("gpus"), 32);
  EXPECT_THAT(log.signs, ElementsAre(importers::LogSign::kSockets));
}

TEST(Recordings, AProgressBarGivesTheStepsAfterTheFirst) {
  EXPECT_THAT(fixture("trainer.log").logs.at(0).held.step_s, ElementsAre(4));
}

TEST(Recordings, AnEvaluationsBarAndAnErrorsAdviceAreNotOfTheRun) {
  std::string log = read_source(source_path("tests/fixtures/recordings/trainer.log"))->text;
  for (const char* step : {"1", "2", "3"})
    log += std::string(" 1%|#| ") + step + "/200 [00:0" + step + "<00:10, 1.00it/s]\x1b[A\n";
  const ScratchFolder folder;
  const Recordings all = recorded(
      folder.write("log", log + "For debugging consider passing CUDA_LAUNCH_BLOCKING=1\n"));
  EXPECT_THAT(all.logs.at(0).held.step_s, ElementsAre(4));
  EXPECT_TRUE(all.logs.at(0).held.signs.empty());
}

TEST(Recordings, PowerIsSummedOverTheDevices) {
  const importers::PowerLog log = fixture("nvidia-smi.csv").power.at(0).held;
  EXPECT_THAT(log.total_w, ElementsAre(770, 790));
  EXPECT_EQ(log.limit_w, 400);
  EXPECT_THAT(fixture("dcgm.txt").power.at(0).held.total_w, ElementsAre(1210, 1250));
  EXPECT_THAT(fixture("dmon.txt").power.at(0).held.total_w, ElementsAre(1290, 1250));
  const ScratchFolder folder;
  EXPECT_THAT(
      recorded(folder.write("a.csv", "\xef\xbb\xbfTime;Power (kW)\r\n0;6,5\r\n2;7,25\r\n;\r\n"))
          .power.at(0)
          .held.total_w,
      ElementsAre(6500, 7250));
}

TEST(Recordings, APowerLogAsPeopleSaveItGivesTheCleanOnesWatts) {
  const ScratchFolder folder;
  const auto log = [&](const char* text) {
    return recorded(folder.write("a.csv", text)).power.at(0).held;
  };
  for (const char* saved : {"time;gpu0;gpu1\n0,5;1.200;100\n1,5;1.250;150\n",
                            "time,gpu0,gpu1,gpu2\n0 s,1200,100,\n1000 ms,1250,150,\n",
                            "time,gpu0,gpu1\n0,1200,\n1,1200,100\n2,1250,150\n",
                            "2025/07/27 02:01:29.187, 0, NVIDIA H100, 650.00 W, 700.00 W\n"
                            "2025/07/27 02:01:29.188, 1, NVIDIA H100, 650.00 W, 700.00 W\n"
                            "2025/07/27 02:01:30.187, 0, NVIDIA H100, 700.00 W, 700.00 W\n"
                            "2025/07/27 02:01:30.188, 1, NVIDIA H100, 700.00 W, 700.00 W\n"}) {
    EXPECT_THAT(log(saved).total_w, ElementsAre(1300, 1400)) << saved;
    EXPECT_EQ(log(saved).devices, 2) << saved;
  }
  EXPECT_THROW(log("time;power\n0;1.200\n1;950,5\n"), InputError);
}

TEST(Recordings, ATraceIsSplitByWhatTheGpuDoes) {
  EXPECT_THAT(microseconds_of(fixture("trace.json")), ElementsAre(1000, 250, 500, 300, 200));
}

TEST(Recordings, ATraceThatIsCutOffGivesWhatItHoldsWithAWarning) {
  const std::string whole = read_source(source_path("tests/fixtures/recordings/trace.json"))->text;
  const ScratchFolder folder;
  const Recordings all = recorded(folder.write("cut.json", whole.substr(0, whole.find("Memcpy"))));
  EXPECT_THAT(microseconds_of(all), ElementsAre(600, 0, 400, 300, 200));
  EXPECT_EQ(all.issues.at(0).code, "cut_short");
}

class RealRecordings : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(shared_path("samples/logs")))
      GTEST_SKIP() << "../shared/samples is absent";
  }
  static Recordings sample(const std::string& name) {
    return recorded(shared_path("samples/" + name));
  }
};

TEST_F(RealRecordings, LogsGiveTheirMedianStep) {
  for (const auto& [name, median] : {std::pair{"megatron-2021-tp4-pp16", 2.7401},
                                     {"megatron-deepspeed-2023", 75.216},
                                     {"mlperf-405b-512-h100", 55.1017},
                                     {"nemo2-excerpt", 46.98}}) {
    const importers::StepLog log = sample("logs/" + std::string(name) + ".log").logs.at(0).held;
    EXPECT_NEAR(importers::median_after_first(log.step_s).value_or(0), median, 1e-4) << name;
  }
  EXPECT_NEAR(sample("logs/hf-trainer-2021.log").logs.at(0).held.mean_step_s.value_or(0), 57.44,
              0.005);
  EXPECT_THAT(sample("logs/torchtitan-32-h100.log").logs.at(0).held.tokens_per_s_per_gpu,
              ElementsAre(6785));
}

// Holistic Trace Analysis's figures; for DeepSeek's, with DeepEP's kernels as traffic.
TEST_F(RealRecordings, TracesMatchToTheMicrosecond) {
  EXPECT_THAT(microseconds_of(sample("traces/hta-128gpu-rank0.json.gz")),
              ElementsAre(1222847, 675191, 210320, 396199, 336983));
  EXPECT_THAT(microseconds_of(sample("traces/hta-128gpu-rank1.json.gz")),
              ElementsAre(1231186, 651136, 271973, 379053, 303523));
  EXPECT_THAT(microseconds_of(sample("traces/deepseek-v3-train.json.gz")),
              ElementsAre(129012, 497, 124338, 113030, 4162));
  EXPECT_FALSE(sample("traces/hta-cpu-only.json.gz").ranks.at(0).held.time);
}

TEST_F(RealRecordings, PowerLogsGiveTheirMean) {
  for (const auto& [name, mean] : {std::pair{"mlperf-gpt3-64-nodes.csv", 438264.3},
                                   {"mlperf-gpt3-node1.log", 6894.7},
                                   {"nvidia-smi-8-h100.csv", 1686.8}}) {
    const std::vector<double> watts = sample("power/" + std::string(name)).power.at(0).held.total_w;
    EXPECT_THAT(std::accumulate(watts.begin(), watts.end(), 0.0) / std::ssize(watts),
                DoubleNear(mean, 0.06))
        << name;
  }
}

}  // namespace
}  // namespace rackcast::test
