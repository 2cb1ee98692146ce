// A served model's frontier, and its plan for a day.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "commands/answers.h"
#include "scenario/reader.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using nlohmann::json;
using testing::IsEmpty;

constexpr const char* kService = R"(
cluster.nodes = 2
node.preset = "dgx-h200"
model.preset = "llama-3-70b"
inference = {prompt_len = 4000, output_len = 300, precision = "fp8"}
)";

constexpr const char* kHalfTheDay =
    "inference.load_curve=[0,0,0,0,0,0,0.5,0.5,0.5,0.5,0.5,0.5,1,1,1,1,1,1,0.5,0.5,0.5,0.5,0.5,0."
    "5]";

Result result_of(const Sets& sets) {
  return run(read_scenario(text_document(kService, sets)), {.bottlenecks = false, .advice = false});
}
json inference_of(const Sets& sets) {
  return json::parse(answer_of(result_of(sets)).json)["inference"];
}
json planned(const Sets& sets) {
  return json::parse(answer_plan(text_document(kService, sets), {}).json)["results"][0];
}

TEST(ServingPlan, IsForALoadThatGoesOnWhateverABenchmarkSent) {
  const json steady = planned({"inference.requests_per_s=200"});
  const json brief = planned({"inference.requests_per_s=200", "inference.requests=100"});
  EXPECT_GT(steady["scenario"]["cluster"]["nodes"], 2);
  EXPECT_EQ(brief["scenario"]["cluster"]["nodes"], steady["scenario"]["cluster"]["nodes"]);
  EXPECT_THAT(brief["warnings"].dump(), testing::HasSubstr("no effect on a plan"));
}

TEST(Frontier, NoPointBeatsAnotherAndEachRunsAgain) {
  const json found = json::parse(answer_search(text_document(kService), {}).json);
  const json& frontier = found["frontier"];
  ASSERT_GE(frontier.size(), 8);
  for (std::size_t i = 1; i < frontier.size(); ++i) {
    EXPECT_LT(frontier[i]["tokens_per_s_per_user"], frontier[i - 1]["tokens_per_s_per_user"]);
    EXPECT_GT(frontier[i]["tokens_per_s_per_gpu"], frontier[i - 1]["tokens_per_s_per_gpu"]);
  }
  std::set<std::string> modes;
  for (const json& point : found["frontier_by_mode"]) {
    modes.insert(point["mode"].get<std::string>());
    Sets sets;
    for (const auto& [key, value] : point["set"].items()) sets.push_back(key + "=" + value.dump());
    const json again = inference_of(sets);
    EXPECT_NEAR(
        again["tokens_per_s_per_gpu"].get<double>() / point["tokens_per_s_per_gpu"].get<double>(),
        1, 1e-6);
    EXPECT_NEAR(again["tpot_s"].get<double>() * point["tokens_per_s_per_user"].get<double>(), 1,
                1e-6);
  }
  EXPECT_THAT(modes, testing::ElementsAre("aggregated", "disaggregated"));
}

TEST(Frontier, IsNotFarBelowAnyPlainDeployment) {
  const json frontier = json::parse(answer_search(text_document(kService), {}).json)["frontier"];
  for (const int tp : {1, 2, 4, 8}) {
    for (const int batch : {1, 8, 32}) {
      const json own = inference_of(
          {fmt::format("parallel.tp={}", tp), fmt::format("inference.batch={}", batch)});
      EXPECT_TRUE(std::any_of(
          frontier.begin(), frontier.end(),
          [&](const json& point) {
            return point["tokens_per_s_per_user"] > 0.85 / own["tpot_s"].get<double>() &&
                   point["tokens_per_s_per_gpu"] > 0.85 * own["tokens_per_s_per_gpu"].get<double>();
          }))
          << tp << " GPUs, " << batch << " requests";
    }
  }
}

TEST(ChoiceOfPools, CarriesOnALargerClusterWhatItCarriesOnASmaller) {
  for (const int nodes : {8, 9, 10, 12, 16}) {
    EXPECT_THAT(result_of({"model.preset=qwen3-235b-a22b", "inference.mode=disaggregated",
                           "inference.prompt_len=3000", "inference.prompt_len_p99=12000",
                           "inference.output_len=600", "inference.output_len_p99=3000",
                           "inference.requests_per_s=55", "inference.max_ttft=2 s",
                           "inference.max_tpot=40 ms", fmt::format("cluster.nodes={}", nodes)})
                    .obstacles,
                IsEmpty())
        << nodes;
  }
}

TEST(Spares, MustLeaveANodeToServeOn) {
  EXPECT_THAT(error_of(kService, {"reliability.spare_nodes=2"}),
              testing::HasSubstr("leave no node"));
}

TEST(LoadCurve, KeepsThePeaksLatenciesAndSpreadsTheCostOverTheDaysTokens) {
  const Sets load{"parallel.tp=2", "inference.requests_per_s=10"};
  const json flat = inference_of(load);
  const json curved = inference_of(load + Sets{kHalfTheDay});
  EXPECT_EQ(curved["ttft_p99_s"], flat["ttft_p99_s"]);
  EXPECT_NEAR(curved["tokens_per_day"], 10 * 300 * 43200.0, 1);
  // The machines cost the same, and a little electricity is spared.
  const double dearer = curved["cost_per_million_tokens"].get<double>() /
                        flat["cost_per_million_tokens"].get<double>();
  EXPECT_THAT(dearer, testing::AllOf(testing::Gt(1.85), testing::Lt(2)));
  EXPECT_THAT(error_of(kService, load + Sets{"inference.load_curve=[1, 0.5]"}),
              testing::HasSubstr("a day has 24 hours"));
}

TEST(PlanOfPools, CarriesThePeakWithNoWorkerToSpare) {
  const Sets load{"inference.requests_per_s=100",
                  "inference.max_ttft=2 s",
                  "inference.max_tpot=30 ms",
                  "inference.mode=disaggregated",
                  "parallel.tp=4",
                  "prefill.tp=2",
                  kHalfTheDay};
  const json best = planned(load);
  const int decoding = best["inference"]["replicas"];
  const int prefilling = best["inference"]["prefill_gpus"].get<int>() / 2;
  const auto obstacles = [&](int replicas, int workers) {
    return result_of(load + Sets{"cluster.nodes=" + best["scenario"]["cluster"]["nodes"].dump(),
                                 fmt::format("inference.replicas={}", replicas),
                                 fmt::format("prefill.workers={}", workers)})
        .obstacles;
  };
  EXPECT_THAT(obstacles(decoding, prefilling), IsEmpty());
  EXPECT_THAT(obstacles(decoding - 1, prefilling), testing::Not(IsEmpty()));
  EXPECT_THAT(obstacles(decoding, prefilling - 1), testing::Not(IsEmpty()));
  EXPECT_GT(planned(load + Sets{"reliability.spare_nodes=2"})["cost"]["capex"],
            best["cost"]["capex"]);
}

}  // namespace
}  // namespace rackcast::test
