// Production beside tuned, the bands, the nearest measured runs, and leaving a team out of a fit.
#include "studies/fit/bands.h"

#include <gmock/gmock.h>

#include "scenario/calibration_file.h"
#include "studies/fit/least_squares.h"
#include "studies/fit/scorecard.h"
#include "studies/run/metrics.h"
#include "studies/search/search.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

const RunOptions kNoAdvice{.bottlenecks = false, .advice = false};

Field result_of(const Result& result) { return run_schema().read(result, Detail::kJson); }

TEST(Tuning, EveryResultShowsBothSteps) {
  const Result tuned = run(flagship(), kNoAdvice);
  const Result real = run(flagship({"software.tuning=production"}), kNoAdvice);
  EXPECT_GT(result_of(real)["step.time_s"].number(),
            1.03 * result_of(tuned)["step.time_s"].number());
  EXPECT_NEAR(result_of(tuned)["step.production_time_s"].number(),
              result_of(real)["step.time_s"].number(), 1e-6);
  EXPECT_NEAR(result_of(real)["step.benchmark_time_s"].number(),
              result_of(tuned)["step.time_s"].number(), 1e-6);
}

TEST(Tuning, TheAllowanceIsNamedAndLowersNoPeak) {
  const Result real = run(flagship({"software.tuning=production"}), {.bottlenecks = false});
  EXPECT_GT(real.step.value().breakdown[Activity::kAllowance] / real.step.value().time, 0.05);
  EXPECT_NEAR(real.site.power.rack_peak / run(flagship(), kNoAdvice).site.power.rack_peak, 1, 0.02);
  for (const Finding& finding : real.findings) EXPECT_NE(finding.kind, "host_bound");
}

TEST(Bands, LeanTowardsSlowerAndReachTheDaysAndTheCost) {
  const Result result = run(flagship(), kNoAdvice);
  const Band band = result.scenario.band;
  EXPECT_GT(band.high * band.low, 1);
  const Field json = result_of(result);
  const auto over = [&](const char* a, const char* b) {
    return json[a].number() / json[b].number();
  };
  EXPECT_GE(over("training.days_high", "training.days"), band.high * 0.9999);
  EXPECT_LE(over("training.days_low", "training.days"), band.low * 1.0001);
  EXPECT_NEAR(over("cost.per_run_high", "cost.per_run"),
              over("training.days_high", "training.days"), 1e-4);
}

TEST(Bands, WidenAwayFromTheMeasuredRunsWhichAreNamed) {
  const Scenario measured = flagship({"software.date=2025-04"});
  const std::vector<NearRun> near = shipped_calibration().nearest(measured, 3);
  ASSERT_EQ(near.size(), 3);
  EXPECT_THAT(near[0].run->id, testing::HasSubstr("70b"));
  EXPECT_EQ(near[0].run->traits.gpus, 1024);
  EXPECT_NE(near[0].run->source, near[1].run->source);

  double high = measured.band.high;
  for (const Sets& further :
       {Sets{"training.seq_len=131072"}, {"training.seq_len=131072", "software.preset=our-own"}}) {
    EXPECT_GT(flagship(further).band.high, high);
    high = flagship(further).band.high;
  }
}

// 8.03B parameters take 16 bytes each, which is 120 GiB, whatever the stack.
TEST(Bands, OfMemoryStopAtTheModelsState) {
  const Result result = run(
      scenario_of({"gpu.preset=h200-sxm", "gpu.memory=110 GiB", "cluster.gpus=1",
                   "model.preset=llama-3-8b", "software.preset=torchtitan", "training.seq_len=512",
                   "training.global_batch=2", "parallel.micro_batch=1"}),
      kNoAdvice);
  EXPECT_NEAR(peak_band(result).low / kGiB, 119.7, 0.1);
  EXPECT_FALSE(result_of(result)["memory.in_doubt"].flag());
}

Validation made_up(const std::vector<std::pair<std::string, double>>& ratios) {
  const Scenario scenario = flagship();
  Validation validation;
  for (const auto& [family, measured] : ratios) {
    validation.runs.push_back(
        {.family = family, .scenario = scenario, .step_time = Seconds{measured}});
    validation.predictions.push_back({.time = Seconds{1}});
  }
  return validation;
}

TEST(Bands, AreTheQuantilesOfTheErrorsWithEachSourceCountingOnce) {
  std::vector<std::pair<std::string, double>> ratios(60, {"large", 1.0});
  for (int i = 0; i < 24; ++i) ratios.emplace_back("small" + std::to_string(i), 0.93 + 0.01 * i);
  Validation validation = made_up(ratios);
  Calibration calibration;
  fit_bands(validation, calibration);
  EXPECT_NEAR(calibration.bands[BandKind::kDense].low, 0.95, 1e-9);
  EXPECT_NEAR(calibration.bands[BandKind::kDense].high, 1.14, 1e-9);
  // Of the 25 sources, the 13th nearest to 1.
  EXPECT_NEAR(scorecard_of(validation).figures().at("all.median"), 1 - 1 / 1.06, 1e-9);
}

// One team measured a launch time of 80 us. Without it, the fit must know nothing of that.
TEST(LeavingOut, ForgetsWhatOnlyThatTeamMeasured) {
  std::vector<Observation> observations;
  for (const auto& [team, stack, truth] : {std::tuple{"a", "stack.nanotron", 80e-6},
                                           {"b", "stack.hf", 20e-6},
                                           {"c", "stack.hf", 20e-6}}) {
    Scenario scenario;
    scenario.owners[Part::kStack] = stack;
    const auto residual = [time = truth](const Scenario& s) {
      return std::log(s.job.stack.launch_time.value / time);
    };
    observations.push_back({scenario, residual, 10, team});
  }
  Calibration all;
  all.like = shipped_calibration().like;
  std::map<std::string, Calibration> without{{"a", all}};
  fit_constants(all, Evidence::kStepTimes, observations, {.jobs = 1, .without = &without});
  EXPECT_GT(all.fitted.at("stack.nanotron.launch_time"), 60e-6);
  EXPECT_NEAR(without.at("a").fitted.at("stack.nanotron.launch_time"), 20e-6, 1e-6);
}

TEST(Speedups, ASearchWithNoLayoutTriesTheStacksDispatcher) {
  const Job chosen = with_layout(case_scenario("moe.toml")).job;
  EXPECT_GT(chosen.parallel.ep, 1);
  EXPECT_EQ(chosen.software.moe_dispatcher, MoeDispatcher::kHybridEp);
  EXPECT_THAT(search_verdict(search(case_scenario("moe.toml"), {.top = 1})),
              testing::HasSubstr(R"(software.moe_dispatcher = "hybridep")"));
  const Scenario held =
      with_layout(case_scenario("moe.toml", {"software.moe_dispatcher=alltoall"}));
  EXPECT_EQ(held.job.software.moe_dispatcher, MoeDispatcher::kAllToAll);
}

// The best layout without an option may be one that has no use for it, and one option may pay only
// once the other is on.
TEST(Speedups, NoneThatIsLeftOffWouldGainTwoPercent) {
  const Sets dense{"node.preset=dgx-h100",   "cluster.gpus=128",      "model.preset=llama-3-70b",
                   "training.precision=fp8", "training.seq_len=4096", "training.global_batch=512"};
  const Sets experts{"node.preset=dgx-h100", "cluster.gpus=16",      "model.preset=qwen3-30b-a3b",
                     "model.layers=4",       "training.seq_len=256", "training.global_batch=64"};
  for (const auto& [sets, option] :
       {std::pair{dense, "software.cuda_graphs=true"}, {experts, "software.overlap_ep=true"}}) {
    EXPECT_LE(step_s(with_layout(scenario_of(sets))),
              1.02 * step_s(with_layout(scenario_of(sets + Sets{option}))))
        << option;
  }
}

}  // namespace
}  // namespace rackcast::test
