#include "workloads/rl/rl.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "commands/answers.h"
#include "scenario/reader.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;

constexpr const char* kGrpo = R"(
cluster.nodes = 4
node.preset = "dgx-h100"
model.preset = "llama-3-8b"
rl = {prompts = 64, samples_per_prompt = 16, prompt_len = 256, output_len = 1024, steps = 100}
)";

Result result_of(const Sets& sets) {
  return run(read_scenario(text_document(kGrpo, sets)), {.bottlenecks = false, .advice = false});
}
RlStep step_of(const Sets& sets) { return std::any_cast<RlStep>(result_of(sets).own); }

TEST(Rl, ThePhasesSumToTheStepUnlessTheyOverlap) {
  for (const std::string mode : {"colocated", "separate", "asynchronous"}) {
    const json got = json::parse(answer_of(result_of({"rl.mode=" + mode})).json);
    const json& rl = got["rl"];
    const double rollouts = rl["rollout_s"];
    const double training = rl["logprob_s"].get<double>() + rl["train_s"].get<double>();
    EXPECT_NEAR(got["step"]["time_s"].get<double>() - rl["sync_s"].get<double>(),
                mode == "asynchronous" ? std::max(rollouts, training) : rollouts + training, 1e-6);
    EXPECT_EQ(rl["rollout_gpus"].get<int>() + rl["train_gpus"].get<int>(),
              mode == "colocated" ? 64 : 32);
  }
}

TEST(Rl, NoPhaseBeatsTheHardware) {
  const RlStep step = step_of({"rl.rollout_tp=1"});
  // Six FLOPs a parameter for each token, at 989 TFLOP/s; two for each forward pass.
  const double passes = 2 * 7.5e9 * 1024 * 1280 / (32 * 989e12);
  EXPECT_THAT(step.update.time.value, AllOf(Gt(3 * passes), Lt(15 * passes)));
  EXPECT_THAT(step.update.logprobs.value, AllOf(Gt(2 * passes), Lt(10 * passes)));
  // The longest answer reads the weights 4,096 times, at 3,350 GB/s.
  const double longest = 4096 * 15e9 / 3350e9;
  EXPECT_THAT(step.rollouts.time.value, AllOf(Gt(longest), Lt(4 * longest)));
  EXPECT_GT(step.sync.value, 16e9 / 450e9);
}

TEST(Rl, TheLongestAnswerSetsTheRolloutsAndMoreGpusCannotShortenIt) {
  const auto rollouts = [](const Sets& sets) {
    return step_of(sets + Sets{"rl.rollout_tp=1"}).rollouts;
  };
  const Rollouts even = rollouts({"rl.max_output_len=1024"});
  const Rollouts tailed = rollouts({"rl.max_output_len=8192"});
  EXPECT_GT(tailed.time, even.time * 4);
  EXPECT_GT(even.mean_running, 0.95);
  EXPECT_LT(tailed.mean_running, 0.3);
  EXPECT_GT(rollouts({"rl.max_output_len=8192", "cluster.nodes=16"}).time, tailed.time * 0.8);
}

TEST(Rl, AHybridEnginePlaysEachBatchAsAStepOfItsOwn) {
  const Sets hybrid{"software.hybrid_engine=true", "software.max_sequences=8", "rl.rollout_tp=1",
                    "parallel.tp=1", "parallel.micro_batch=1"};
  // The 32 GPUs take 256 of the 1,024 samples at a time.
  EXPECT_NEAR(step_of(hybrid).time / step_of(hybrid + Sets{"rl.prompts=16"}).time, 4, 1e-9);
  EXPECT_GT(step_of(hybrid).rollouts.time,
            step_of(hybrid + Sets{"software.hybrid_engine=false"}).rollouts.time);
}

TEST(Rl, StaleRolloutsHideTheTail) {
  const Sets split{"rl.mode=asynchronous", "rl.rollout_gpus=16", "rl.rollout_tp=1"};
  EXPECT_LT(step_of(split + Sets{"rl.staleness=4"}).rollouts.time,
            step_of(split).rollouts.time * 0.6);
}

TEST(Rl, TheWeightsCrossTheFabricBetweenSeparatePools) {
  const Sets split{"rl.mode=separate", "rl.rollout_gpus=16"};
  EXPECT_GT(step_of(split + Sets{"node.nic_speed=10 Gb/s"}).sync.value, 16e9 * 8 / (8 * 10e9));
  EXPECT_LT(step_of(split).sync.value, 16e9 * 8 / (8 * 10e9));
}

TEST(Rl, TheChosenSplitIsNoSlowerThanAnyThatIsGiven) {
  const Seconds chosen = step_of({"rl.mode=separate"}).time;
  for (const int gpus : {8, 16, 24}) {
    for (const int tp : {1, 2, 8}) {
      EXPECT_LE(chosen, step_of({"rl.mode=separate", fmt::format("rl.rollout_gpus={}", gpus),
                                 fmt::format("rl.rollout_tp={}", tp)})
                            .time);
    }
  }
  const json found = json::parse(
      answer_search(text_document(kGrpo, {"rl.mode=separate"}), {.top = 3}).json)["results"];
  ASSERT_EQ(found.size(), 3);
  EXPECT_NEAR(found[0]["step"]["time_s"], chosen.value, 1e-6);
}

TEST(Rl, AnIdlePoolDrawsLess) {
  const Sets split{"rl.rollout_gpus=16", "rl.rollout_tp=2"};
  EXPECT_LT(result_of(split + Sets{"rl.mode=separate"}).site.power.gpu_mean,
            result_of(split + Sets{"rl.mode=asynchronous"}).site.power.gpu_mean);
}

TEST(Rl, APlanMeetsItsDeadline) {
  const json best = json::parse(
      answer_plan(text_document(kGrpo, {"plan.deadline=2 h", "plan.candidates=[\"dgx-h100\"]"}), {})
          .json)["results"][0];
  EXPECT_LE(best["step"]["time_s"].get<double>() * 100, 7200);
  EXPECT_GT(best["rl"]["rollout_s"], 0);
}

TEST(Rl, WhatCannotWorkSaysWhy) {
  EXPECT_THAT(error_of(kGrpo, {"rl.max_output_len=100"}), HasSubstr("cannot average 1024"));
  EXPECT_THAT(error_of(kGrpo, {"rl.mode=separate", "rl.rollout_gpus=32"}),
              HasSubstr("none of the job's 32 GPUs to train on"));
  EXPECT_THAT(error_of(kGrpo, {"rl.train_batch=2000"}), HasSubstr("more than a step's 1024"));
  EXPECT_THAT(issue_of(result_of({"model.preset=llama-3-70b", "rl.rollout_tp=1"}).issues, "oom"),
              HasSubstr("raise rl.rollout_tp"));
  EXPECT_THAT(issue_of(result_of({"rl.rollout_gpus=8"}).issues, "no_effect", "rl.rollout_gpus"),
              HasSubstr("colocated"));
}

}  // namespace
}  // namespace rackcast::test
