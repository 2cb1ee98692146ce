// What the users of other simulators ran into, and the right answer to each.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "commands/answers.h"
#include "tests/support/scenarios.h"

namespace rackcast {
namespace {

using test::Sets;
using testing::Contains;
using testing::HasSubstr;

// Llama 3 8B on two DGX H100, and then `more`.
Sets two_nodes(const Sets& more = {}) {
  Sets sets{"cluster.gpus=16",       "node.preset=dgx-h100",     "model.preset=llama-3-8b",
            "training.seq_len=8192", "training.global_batch=64", "parallel.tp=8"};
  sets.insert(sets.end(), more.begin(), more.end());
  return sets;
}

Result run_of(const Sets& sets) { return run(test::scenario_of(sets)); }

TEST(Peers, ASmallModelOnOneV100TakesABelievableTimeWithNoCommunication) {
  const Result result =
      run_of({"cluster.gpus=1", "gpu.preset=V100", "model.preset=gpt2-124m",
              "training.seq_len=1024", "training.global_batch=8", "training.precision=fp16"});
  // 6 FLOPs a parameter and a token, at 15% to 60% of a V100's 125 TFLOP/s.
  const double at_peak = 6 * 124e6 * 8192 / 125e12;
  EXPECT_GT(result.step->time.value, at_peak / 0.6);
  EXPECT_LT(result.step->time.value, at_peak / 0.15);
  for (const Activity traffic :
       {Activity::kTp, Activity::kCp, Activity::kEp, Activity::kDp, Activity::kPp})
    EXPECT_EQ(result.step->breakdown[traffic].value, 0) << name_of(traffic);
}

TEST(Peers, ABatchThatDoesNotDivideIsRefusedWithTheNearestThatDo) {
  EXPECT_THAT(
      test::error_of("", two_nodes({"parallel.micro_batch=4", "training.global_batch=100"})),
      HasSubstr("use global_batch = 96 or 104"));
}

TEST(Peers, AnotherFabricMovesTheTimeOrTheResultSaysWhyNot) {
  const Sets slower{"fabric.kind=tcp", "node.nic_speed=25 Gb/s"};
  EXPECT_GT(run_of(two_nodes(slower)).step->time, run_of(two_nodes()).step->time * 1.02);

  const Result alone = run_of(two_nodes({"cluster.gpus=8", slower[0], slower[1]}));
  EXPECT_EQ(alone.step->time, run_of(two_nodes({"cluster.gpus=8"})).step->time);
  EXPECT_THAT(alone.warnings, Contains(HasSubstr("no effect on the step: the job fits in one")));
  EXPECT_THAT(run_of(two_nodes({"fabric.oversubscription=4"})).warnings,
              Contains(HasSubstr("needs no spines")));
}

TEST(Peers, TwoDataParallelRanksOnTwoNodesStillCrossTheNetwork) {
  const Result result = run_of(two_nodes({"software.overlap_dp=false", "parallel.zero=0"}));
  // Each GPU sends its eighth of 8.03B gradients, of 2 bytes at least, through a NIC of 50 GB/s.
  EXPECT_GT(result.step->breakdown[Activity::kDp].value, 8.03e9 / 8 * 2 / 50e9);
  EXPECT_THAT(result.step->busiest_links, Contains(testing::Field(&LinkUse::tier, Tier::kNic)));
}

TEST(Peers, ThirtyTwoThousandMicrobatchesNeedLittleMemoryAndTakeTheirShareOfTime) {
  RunOptions little;
  little.step.memory_budget = 4 * kMiB;
  const Result many =
      run(test::scenario_of(two_nodes({"parallel.pp=2", "training.global_batch=32768"})), little);
  ASSERT_TRUE(many.step);
  EXPECT_EQ(many.scenario.job.microbatches(), 32768);
  const Result few = run_of(two_nodes({"parallel.pp=2", "training.global_batch=256"}));
  EXPECT_NEAR(many.step->time / few.step->time / 128, 1, 0.02);
}

void expect_units(const nlohmann::json& json, const std::string& path) {
  for (const auto& item : json.items()) {
    const std::string key = path + "/" + item.key();
    if (key == "/scenario" || item.key() == "set") continue;  // have their units in their values
    if (item.value().is_structured()) expect_units(item.value(), key);
    if (!item.value().is_number_float()) continue;  // a count
    const std::string tail = key + "/";
    const auto says = [&](const char* part) { return tail.find(part) != std::string::npos; };
    // Money is in the currency that `cost` names, and the last of these are ratios.
    constexpr std::array kUnits{"_s/",    "_bytes/", "_w/",           "days",       "_kwh/",
                                "_kg/",   "_m/",     "_per_min/",     "_per_week/", "flops",
                                "tokens", "/cost/",  "interruptions", "/mfu/",      "_a/",
                                "_va/",   "_speed/", "/speedup/",     "/goodput/",  "/utilization/",
                                "/pue/",  "share",   "/distance/"};
    EXPECT_TRUE(std::any_of(kUnits.begin(), kUnits.end(), says)) << key;
  }
}

TEST(Peers, EveryFigureHasItsUnit) {
  const auto json = nlohmann::json::parse(answer_of(run(test::flagship())).json);
  expect_units(json, "");
  EXPECT_EQ(json["cost"]["currency"], "USD");
  EXPECT_EQ(json["findings"][0]["set"].value("fabric.oversubscription", 0.0), 3);
}

TEST(Peers, AModelThatDoesNotFitSaysByHowMuchAndWhatWould) {
  const Result result = run_of(two_nodes({"parallel.tp=1", "parallel.zero=0"}));
  // 16 bytes a parameter is 120 GiB, before any activation.
  EXPECT_GT(result.memory.peak() - result.memory.capacity, 40 * kGiB);
  EXPECT_THAT(result.obstacles, Contains(HasSubstr("GiB more than its 79.6 GiB")));
  const auto json = nlohmann::json::parse(answer_of(result).json);
  Sets mended = two_nodes({"parallel.tp=1", "parallel.zero=0"});
  const auto changes = json["memory"]["nearest_fit"]["set"].flatten();
  for (const auto& change : changes.items()) {
    std::string key = change.key().substr(1);
    std::replace(key.begin(), key.end(), '/', '.');
    mended.push_back(key + "=" + change.value().dump());
  }
  EXPECT_TRUE(run_of(mended).memory.fits());
}

TEST(Peers, OneNodeOfSixPcieCardsRunsWithNoNicAndNoSwitch) {
  const Result result =
      run_of(two_nodes({"node.preset=pcie-8x", "node.gpus=6", "node.nics=0", "cluster.gpus=6",
                        "parallel.tp=2", "training.global_batch=6", "training.seq_len=1024"}));
  EXPECT_THAT(result.obstacles, testing::IsEmpty());
  EXPECT_EQ(result.fabric.leaf_switches, 0);
  EXPECT_GT(result.step->breakdown[Activity::kTp].value, 0);
}

TEST(Peers, ADeadLinkAndATaperedFabricShowTheirCostAndTheBusiestLinks) {
  // All-to-alls among 64 experts cross the spines.
  const Sets pod = two_nodes(
      {"cluster.gpus=128", "fabric.switch_ports=8", "model.preset=mixtral-8x7b", "model.experts=64",
       "parallel.tp=1", "parallel.ep=64", "training.global_batch=128", "training.seq_len=1024"});
  const auto with = [&](const Sets& more) {
    Sets sets = pod;
    sets.insert(sets.end(), more.begin(), more.end());
    return run_of(sets);
  };
  const auto uplinks = [](const Result& result) {
    for (const LinkUse& link : result.step->busiest_links) {
      if (link.tier == Tier::kLeafSpine) return link.utilization;
    }
    return 0.0;
  };
  const Result sound = with({});
  const Result dead = with({"fault.0.kind=link-down", "fault.0.leaf=0"});
  for (const Result& hurt : {dead, with({"fabric.oversubscription=3"})}) {
    EXPECT_GT(hurt.step->time, sound.step->time * 1.01);
    EXPECT_GT(uplinks(hurt), uplinks(sound));
  }
  EXPECT_THAT(dead.step->holdback.value().name, HasSubstr("leaf 0 uplinks"));
}

TEST(Peers, AGpuFromItsDataSheetAloneRunsWithAWiderBand) {
  const Result known = run_of(two_nodes());
  const Result typed = run_of(
      {"cluster.gpus=16", "model.preset=llama-3-8b", "training.seq_len=8192",
       "training.global_batch=64", "parallel.tp=8", "node.gpus=8", "node.nics=8",
       "node.nic_speed=400 Gb/s", "gpu.memory=80 GiB", "gpu.memory_bandwidth=3.35 TB/s",
       "gpu.bf16_flops=989 TFLOP/s", "gpu.power_limit=700 W", "gpu.link_bandwidth=450 GB/s"});
  EXPECT_NEAR(typed.step->time / known.step->time, 1, 0.25);  // those are an H100's figures
  EXPECT_GT(typed.scenario.band.high, known.scenario.band.high);
  EXPECT_THAT(typed.warnings, Contains(HasSubstr("the band is wider")));
}

TEST(Peers, ABudgetOfTokensGivesDays) {
  const auto json =
      nlohmann::json::parse(answer_of(run_of(two_nodes({"training.tokens=100B"}))).json);
  const double days = 100e9 / (8192 * 64) * json["step"]["time_s"].get<double>() / 86400;
  EXPECT_NEAR(json["training"]["ideal_days"].get<double>() / days, 1, 1e-3);
  EXPECT_GT(json["training"]["days"], json["training"]["ideal_days"]);
}

}  // namespace
}  // namespace rackcast
