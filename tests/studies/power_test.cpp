// Draws and swings, against measurements and closed forms.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "commands/answers.h"
#include "scenario/calibration_file.h"
#include "scenario/catalog.h"
#include "studies/fit/calibrate.h"
#include "studies/validate/run_table.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

Result drawn(const Scenario& scenario) { return run(scenario, {.bottlenecks = false}); }

nlohmann::json validated_power(const char* table) {
  RunsRead read = read_run_table(catalog_source(table), {}, {});
  EXPECT_THAT(read.issues, testing::IsEmpty());
  return nlohmann::json::parse(answer_of(validate(std::move(read.runs))).json);
}

TEST(PowerAccuracy, ValidateScoresEveryRow) {
  for (const char* table : {"power-serving.csv", "power-training.csv"}) {
    const auto result = validated_power(table);
    EXPECT_EQ(result["summary"]["refused"], 0);
    EXPECT_LE(result["summary"]["gpu_power_error"]["median"], 0.08) << table;
    for (const auto& row : result["runs"]) {
      for (const std::string key : {"gpu_power_w", "node_power_w"}) {
        EXPECT_LT(row["low_" + key], row["predicted_" + key]);
        EXPECT_GE(row["high_" + key], row["predicted_" + key]);
      }
    }
  }
  EXPECT_LE(validated_power("power-serving.csv")["summary"]["node_power_error"]["median"], 0.06);
}

// As the last refit stored them.
TEST(PowerAccuracy, TheLeftOutFiguresAreNoWorse) {
  const auto& figures = shipped_calibration().left_out;
  EXPECT_LE(figures.at("power.gpu.median"), 0.08);
  EXPECT_LE(figures.at("power.wall.median"), 0.096);  // the target is 0.06
  EXPECT_NEAR(figures.at("power.gpu.bias"), 0, 0.03);
  EXPECT_NEAR(figures.at("power.wall.bias"), 0, 0.03);
  EXPECT_GE(figures.at("power.gpu.within_band"), 0.7);
}

// MLPerf Inference v4.1 and v5.1, and Cisco's logs.
TEST(PowerAccuracy, IdleNodesDrawWhatWasMeasured) {
  for (const auto& [node, watts] :
       {std::pair{"dgx-h200", 2497}, {"hgx-b200", 3101}, {"hgx-b200-liquid", 2869}}) {
    const Scenario s = scenario_of({fmt::format("node.preset={}", node), "cluster.nodes=1"}, false);
    EXPECT_NEAR(s.cluster.node.idle_power.value / watts, 1, 0.06) << node;
  }
}

// Emerald AI's sweep of MPT-13B on 64 A100s.
TEST(PowerAccuracy, AnA100UnderACapFollowsTheMeasuredCurve) {
  std::map<std::string, double> steps;
  const auto result = validated_power("power-training.csv");
  for (const auto& row : result["runs"]) steps[row["id"]] = row["predicted_s"];
  for (const auto& [cap, relative] :
       {std::pair{100, 0.191}, {200, 0.624}, {250, 0.781}, {300, 0.86}, {350, 0.921}}) {
    EXPECT_NEAR(steps.at("emerald-mpt-13b-lg-g64-cap400") /
                    steps.at(fmt::format("emerald-mpt-13b-lg-g64-cap{}", cap)),
                relative, 0.05)
        << cap;
  }
}

// MLPerf Training v4.0's GPT-3 on 64 immersed nodes, which no fit sees. They drew 438 kW. Between
// its 2 s samples the draw changes by 60 kW at the 99th percentile, which is a step's dip; and once
// by 125 kW, in a stall.
TEST(PowerAccuracy, MlperfsGpt3HasItsMeanAndItsSwing) {
  const Result result = drawn(scenario_of(
      {"node.preset=hgx-h100", "node.cooling=liquid", "cluster.nodes=64", "model.preset=gpt3-175b",
       "training.seq_len=2048", "training.global_batch=2048", "training.precision=fp8",
       "parallel.tp=4", "parallel.pp=8", "parallel.vpp=12", "software.date=2024-06"}));
  EXPECT_NEAR(result.site.power.node_mean.value * 64 / 438264, 1, 0.1);
  EXPECT_THAT(result.supply.swing(SwingEvent::kStep, kMeterWindow).value,
              testing::AllOf(testing::Gt(60e3 / 1.5), testing::Lt(60e3 * 1.5)));
}

TEST(PowerAccuracy, CalibrateLearnsANodesOwnDraw) {
  const std::vector<MeasuredRun> runs = read_runs(std::make_shared<const Source>(
      Source{"own.csv",
             "gpu,gpus,model,seq_len,global_batch,tp,power_limit_w,node_power_w\n"
             "h100-sxm,8,llama-3-8b,4096,64,2,700,9000\n"
             "h100-sxm,8,llama-3-8b,4096,64,2,500 W,7300\n"
             "h100-sxm,8,llama-3-8b,4096,64,2,400,6300\n"}));
  const UserCalibration own = calibrate(shipped_calibration(), runs, 2);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto error = [&](const Validation& v) {
      return std::abs(v.predictions[i].draw[Meter::kNode].mid.value / *runs[i].watts[Meter::kNode] -
                      1);
    };
    EXPECT_LT(error(own.after), error(own.before) / 2);
  }
}

TEST(Swings, OfASquareWaveFollowFromItsDip) {
  // 100 W, but for 0.5 s of every 10 at 20 W.
  const MeteredCurve curve({{Seconds{0}, Watts{100}}, {Seconds{9.5}, Watts{20}}}, Seconds{10});
  EXPECT_NEAR(curve.largest_change(Seconds{0.1}).value, 80, 1e-6);
  EXPECT_NEAR(curve.largest_change(Seconds{2}).value, 80 * 0.5 / 2, 1e-6);
  EXPECT_EQ(curve.largest_change(Seconds{60}).value, 0);
  EXPECT_NEAR(curve.highest(Seconds{2}).value, 100, 1e-6);
  EXPECT_NEAR(curve.highest(Seconds{60}).value, 96, 1e-6);
}

TEST(Swings, OfAShortenedStepAreThoseOfTheWholeOne) {
  const Scenario scenario = flagship({"training.global_batch=8192", "gpu.power_floor=300 W"});
  const Result shortened = drawn(scenario);
  const Result whole = run(scenario, {.bottlenecks = false, .step = {.no_shortcut = true}});
  ASSERT_LT(shortened.step->period_played, whole.step->period_played / 2);
  EXPECT_NEAR(shortened.supply.swing(SwingEvent::kStep, kMeterWindow) /
                  whole.supply.swing(SwingEvent::kStep, kMeterWindow),
              1, 0.05);
  EXPECT_NEAR(shortened.site.power.it_mean / whole.site.power.it_mean, 1, 1e-3);
}

TEST(Swings, AStartRisesFromIdleToTheJobsDraw) {
  const Result result = drawn(flagship());
  const PowerSummary& power = result.site.power;
  EXPECT_NEAR(
      result.supply.swing(SwingEvent::kStart, kRampWindow) / (power.it_mean - power.it_idle), 1,
      0.01);
  EXPECT_LT(result.supply.swing(SwingEvent::kStep, kMeterWindow), power.swing / 2);
}

TEST(Swings, AFloorAtTheLimitLeavesNoneAndBurnsTheRest) {
  const Result bare = drawn(flagship());
  const Result flat = drawn(flagship({"gpu.power_floor=700 W"}));
  for (const Swing& swing : flat.supply.swings) {
    // But for the hosts, which wake and stop with the job.
    EXPECT_LE(swing.change.value, swing.event >= SwingEvent::kStart ? 128 * 600 : 1);
    EXPECT_EQ(swing.unsmoothed, bare.supply.swing(swing.event, swing.window));
  }
  EXPECT_NEAR(flat.site.power.gpu_mean.value, 700, 1e-6);
  EXPECT_NEAR(flat.supply.floor_added / (flat.site.power.it_mean - bare.site.power.it_mean), 1,
              1e-9);
  EXPECT_EQ(flat.step->time, bare.step->time);
  EXPECT_NEAR(
      flat.site.run->energy / (flat.site.power.facility_mean * flat.site.run->outcome.length), 1,
      0.002);
}

TEST(Swings, StoredEnergyRemovesItselfOverTheWindow) {
  const Supply bare = drawn(flagship()).supply;
  const Supply stored = drawn(flagship({"gpu.stored_energy=65 J"})).supply;
  EXPECT_NEAR((bare.swing(SwingEvent::kFailure, kMeterWindow) -
               stored.swing(SwingEvent::kFailure, kMeterWindow))
                  .value,
              65 * 1024 / 2.0, 1e-6);
}

TEST(Swings, TheFloorThatAFindingGivesMeetsTheUtilitysLimit) {
  const Sets limited{"electrical.ramp_limit=300 kW/min"};
  const Result steep = drawn(flagship(limited));
  EXPECT_THAT(issue_of(steep.issues, "ramp_limit"), testing::HasSubstr("allows 300 kW"));
  const auto finding = std::find_if(steep.findings.begin(), steep.findings.end(),
                                    [](const Finding& f) { return f.kind == "steep_ramp"; });
  ASSERT_NE(finding, steep.findings.end());
  const auto& [key, floor] = finding->set.at(0);
  EXPECT_EQ(
      issue_of(drawn(flagship(limited + Sets{key + "=" + floor.text()})).issues, "ramp_limit"), "");
}

}  // namespace
}  // namespace rackcast::test
