#include "studies/run/run.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scenarios.h"
#include "workloads/training/space.h"

namespace rackcast {
namespace {

using test::flagship;
using test::Sets;
using test::step_s;
using testing::HasSubstr;

// The flagship's work for each GPU, on 64 nodes, with few microbatches.
Scenario small_pod(Sets sets) {
  sets.insert(sets.begin(), {"cluster.gpus=512", "training.global_batch=128"});
  return flagship(sets);
}

TEST(Run, TheFlagshipIsWithinTenPercentOfItsMeasuredStep) {
  const Result result = run(flagship());
  EXPECT_NEAR(result.step->time.value, 14.65, 1.465);
  EXPECT_TRUE(result.obstacles.empty());
  EXPECT_TRUE(result.warnings.empty());
  EXPECT_EQ(result.bottlenecks.front().resource, Resource::kGpuFlops);
  EXPECT_LT(result.site.power.node_mean, result.site.power.node_peak);
  EXPECT_LT(result.site.power.rack_peak, result.site.power.rack_nameplate);
}

TEST(Run, AJobMayUsePartOfTheCluster) {
  const Result part =
      run(flagship({"cluster.nodes=127", "training.gpus=992", "training.global_batch=1984"}));
  EXPECT_NEAR(part.step->time.value / step_s(flagship()), 1, 0.01);
  EXPECT_EQ(part.fabric.leaf_switches, 32);
}

TEST(Run, AJobThatDoesNotFitGetsTheNearestLayoutThatDoes) {
  const Result result = run(flagship({"parallel.tp=1", "parallel.cp=1"}));
  ASSERT_FALSE(result.memory.fits());
  EXPECT_THAT(result.obstacles.at(0), HasSubstr("GiB more than"));
  ASSERT_TRUE(result.nearest);
  Scenario mended = result.scenario;
  mended.job = result.nearest->job;
  EXPECT_TRUE(run(mended).obstacles.empty());
  EXPECT_EQ(mended.job.training.gpus, 1024);
}

TEST(Run, AModelTooLargeForTheClusterGetsMoreGpus) {
  const Result result = run(flagship({"cluster.gpus=8", "parallel.pp=1", "parallel.vpp=1"}));
  ASSERT_TRUE(result.nearest);
  // 16 bytes for each of 70.6 billion parameters need more than 13 GPUs of 80 GiB.
  EXPECT_THAT(result.nearest->job.training.gpus, testing::AnyOf(16, 32));
}

TEST(Layouts, TheChosenOneIsTheFastestThatLeavesHeadroom) {
  const Scenario scenario =
      test::scenario_of({"node.preset=dgx-a100", "cluster.gpus=16", "model.preset=llama-2-7b",
                         "training.seq_len=4096", "training.global_batch=32"});
  double best = 1e9;
  for (const Parallel& layout : candidate_layouts(scenario, scenario.free)) {
    Scenario candidate = scenario;
    candidate.job.parallel = layout;
    const Memory memory = peak_memory(candidate.job, Stages(candidate.job), scenario.cluster.gpu);
    if (memory.peak() <= memory.capacity * 0.97) best = std::min(best, step_s(candidate));
  }
  EXPECT_DOUBLE_EQ(step_s(with_layout(scenario)), best);
}

TEST(Run, ASmallModelOnOneGpuHasNoTraffic) {
  const Result result =
      run(test::scenario_of({"gpu.preset=v100-sxm-16gb", "cluster.gpus=1", "model.preset=gpt2-124m",
                             "training.seq_len=1024", "training.global_batch=8"}));
  EXPECT_EQ(result.scenario.job.training.precision, Precision::kFp16);
  EXPECT_TRUE(result.step->busiest_links.empty());
  EXPECT_THAT(result.throughput.mfu, testing::AllOf(testing::Gt(0.1), testing::Lt(0.6)));
}

TEST(Run, AGpuFromItsDataSheetAloneGetsAWiderBandAndAWarning) {
  const Scenario s = test::scenario_of(
      {"node.gpus=6", "cluster.nodes=1", "gpu.memory=48 GiB", "gpu.memory_bandwidth=900 GB/s",
       "gpu.bf16_flops=200 TFLOP/s", "gpu.power_limit=300 W", "model.preset=gpt2-124m",
       "training.seq_len=1024", "training.global_batch=48"});
  const Result result = run(s);
  EXPECT_TRUE(result.obstacles.empty());
  EXPECT_GT(s.band.high, flagship().band.high);
  EXPECT_THAT(result.warnings, testing::Contains(HasSubstr("outside what was validated")));
  EXPECT_THAT(flagship({"software.preset=in-house"}).warnings,
              testing::Contains(HasSubstr("\"in-house\"")));
}

TEST(Run, EveryKindOfJobHasABandAndALessKnownOneAWiderBand) {
  const auto high = [](const char* model, const char* stack) {
    return flagship({model, stack, "parallel.vpp=1"}).band.high;
  };
  const double dense = high("model.preset=llama-3-70b", "software.preset=nemo");
  const double experts = high("model.preset=mixtral-8x7b", "software.preset=nemo");
  EXPECT_GT(dense, 1.05);
  EXPECT_GT(experts, dense);
  EXPECT_GT(high("model.preset=llama-3-70b", "software.preset=other"), dense);
  EXPECT_GT(high("model.preset=mixtral-8x7b", "software.preset=other"), experts);
}

TEST(Run, APowerCapSlowsTheStepAndLowersTheDraw) {
  const Result capped = run(flagship({"gpu.power_limit=400 W"}));
  EXPECT_GT(capped.step->time.value, step_s(flagship()) * 1.15);
  EXPECT_THAT(capped.site.power.gpu_mean.value, testing::AllOf(testing::Gt(360), testing::Le(400)));
}

TEST(Faults, OneSlowGpuSetsThePaceAndIsNamed) {
  const Result result =
      run(small_pod({"fault.0.kind=slow-gpu", "fault.0.gpu=137", "fault.0.factor=0.5"}));
  EXPECT_EQ(result.engine, Engine::kFull);
  EXPECT_THAT(result.step->time.value / step_s(small_pod({})),
              testing::AllOf(testing::Gt(1.5), testing::Lt(2)));
  EXPECT_EQ(result.step->holdback->rank, 137);
}

TEST(Faults, ASlowNicIsNamedAndIsTheBusiest) {
  const Result result =
      run(small_pod({"fault.0.kind=slow-nic", "fault.0.gpu=19", "fault.0.factor=0.05"}));
  EXPECT_THAT(result.step->holdback->name, HasSubstr("node 2 NIC 3"));
  const auto& links = result.step->busiest_links;
  EXPECT_THAT(std::find_if(links.begin(), links.end(),
                           [](const LinkUse& l) { return l.tier == Tier::kNic; })
                  ->name,
              HasSubstr("node 2 NIC 3"));
}

TEST(Faults, EachKindOfTroubleCostsAJobThatLeansOnTheFabric) {
  const auto step = [](Sets sets) {
    sets.insert(sets.begin(),
                {"parallel.pp=1", "parallel.vpp=1", "parallel.cp=1", "parallel.tp=8",
                 "parallel.zero=3", "training.global_batch=64", "training.seq_len=1024",
                 "model.layers=8", "fabric.switch_ports=16"});
    return step_s(small_pod(sets), Engine::kFull);
  };
  const double scattered = step({"cluster.placement=scattered"});
  const double tapered = step({"cluster.placement=scattered", "fabric.oversubscription=3"});
  EXPECT_GT(tapered, scattered * 1.3);
  EXPECT_GT(step({"cluster.placement=scattered", "fabric.routing=ecmp"}), scattered * 1.2);
  EXPECT_GT(step({"cluster.placement=scattered", "fabric.oversubscription=3",
                  "fault.0.kind=switch-down", "fault.0.spine=0"}),
            tapered * 1.1);
  EXPECT_GT(step({"fault.0.kind=link-down", "fault.0.gpu=3"}), step({}) * 1.3);
  EXPECT_GT(step({"fabric.kind=tcp"}), step({}) * 1.3);
}

TEST(Faults, ACutIsNamed) {
  const Result result = run(small_pod({"fault.0.kind=link-down", "fault.0.node=5"}));
  EXPECT_FALSE(result.step);
  EXPECT_THAT(result.obstacles.at(0),
              testing::AllOf(HasSubstr("cut in two"), HasSubstr("link-down at node 5")));
}

TEST(Run, ASimulationTooLargeForMemoryIsRefusedWithItsSize) {
  RunOptions options{.engine = Engine::kFull};
  options.step.memory_budget = 10 * kMiB;
  EXPECT_TRUE(run(flagship(), options).step);
  EXPECT_THAT(run(flagship({"fabric.routing=ecmp"}), options).obstacles.at(0),
              HasSubstr("needs about 0.1 GiB"));
}

}  // namespace
}  // namespace rackcast
