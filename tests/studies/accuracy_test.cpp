// Against published measurements. Each limit is just beyond today's figure, so that these fail when
// accuracy gets worse. A comment gives any target that is not met.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "scenario/calibration_file.h"
#include "scenario/catalog.h"
#include "studies/fit/measurements.h"
#include "studies/fit/scorecard.h"
#include "studies/validate/run_table.h"
#include "tests/support/scenarios.h"

namespace rackcast {
namespace {

std::vector<MeasuredRun> published(const std::string& family = "") {
  Source table = *catalog_source("runs.csv");
  std::string kept;
  std::istringstream lines(table.text);
  for (std::string line; std::getline(lines, line);) {
    if (kept.empty() || line.find("," + family) != std::string::npos) kept += line + "\n";
  }
  table.text = kept;
  return read_runs(std::make_shared<const Source>(table));
}

TEST(Accuracy, ThePublishedRunsAreMatchedNoWorse) {
  const Validation all = validate(published());
  ASSERT_EQ(all.runs.size(), 1061);
  EXPECT_EQ(all.refused(), 0);
  EXPECT_EQ(all.time_errors().count, 897);
  EXPECT_LE(all.time_errors().median, 0.048);
  EXPECT_LE(all.time_errors().p90, 0.154);  // 0.15
  for (const auto& [source, errors] : all.time_errors_by(&MeasuredRun::source)) {
    EXPECT_LE(errors.median, errors.count >= 10 ? 0.08 : 0.105) << source;
  }
  EXPECT_LE(all.choice_regrets().median, 0.01);
  EXPECT_LE(all.memory_errors().median, 0.035);
  EXPECT_GE(all.fit_verdicts().value(), 0.95);

  const auto classic = [](const MeasuredRun& run) {
    const std::string source = run.source();
    return source == "korthikanti" || source == "narayanan" || source == "aleph" ? "classic"
                                                                                 : "other";
  };
  EXPECT_LE(all.time_errors_by(classic).at("classic").median, 0.047);
}

TEST(Accuracy, NoneOfTheRealRunsIsRefusedOrHasAColumnIgnored) {
  const RunsRead read = read_run_table(catalog_source("runs-more.csv"), {}, {});
  EXPECT_THAT(read.issues, testing::IsEmpty());
  const Validation all = validate(read.runs);
  ASSERT_EQ(all.runs.size(), 249);
  EXPECT_EQ(all.refused(), 0);
  EXPECT_LE(scorecard_of(all).figures().at("all.median"), 0.102);
}

TEST(Accuracy, NoServingOrRlRunIsRefused) {
  for (const char* table : {"inference.csv", "inference-more.csv", "rl.csv"})
    EXPECT_EQ(validate(read_runs(catalog_source(table))).refused(), 0) << table;
}

TEST(RunTables, TakeAFlagForOffloadAndARankOfZeroForNoLora) {
  const auto runs = read_runs(std::make_shared<const Source>(
      Source{"own.csv",
             "gpu,gpus,model,seq_len,global_batch,offload,lora_rank\n"
             "h100-sxm,8,llama-3-8b,1024,8,true,0\n"
             "h100-sxm,8,llama-3-8b,1024,8,false,16\n"}));
  EXPECT_TRUE(runs.at(0).scenario.value().job.parallel.offload);
  EXPECT_EQ(runs.at(0).scenario.value().job.training.lora_rank, 0);
  EXPECT_FALSE(runs.at(1).scenario.value().job.parallel.offload);
}

TEST(RunTables, SayWhenARowOffloadsWhatItDoesNotShard) {
  const RunsRead read = read_run_table(
      std::make_shared<const Source>(Source{"own.csv",
                                            "id,gpu,gpus,model,seq_len,global_batch,offload,zero\n"
                                            "whole,h100-sxm,8,llama-3-8b,1024,8,weights,2\n"
                                            "sharded,h100-sxm,8,llama-3-8b,1024,8,weights,3\n"}),
      {}, {});
  ASSERT_EQ(read.issues.size(), 1);
  EXPECT_THAT(read.issues[0].message, testing::HasSubstr("whole offloads"));
}

// As the last refit stored them.
TEST(Accuracy, TheLeftOutFiguresAreNoWorse) {
  const auto& figures = shipped_calibration().left_out;
  for (const auto& [name, most] : {std::pair{"all.median", 0.102},  // 0.09
                                   {"all.p90", 0.18},
                                   {"production.median", 0.163},  // 0.15
                                   {"amd.median", 0.078},
                                   {"lora.median", 0.072},
                                   {"experts.median", 0.14},
                                   {"memory.median", 0.082},
                                   {"serving.tokens.median", 0.135},
                                   {"serving.tpot.median", 0.133},
                                   {"serving.ttft.median", 0.262},
                                   {"rl.median", 0.298},  // 0.25
                                   {"collectives.large", 0.075},
                                   {"collectives.small", 0.185}})
    EXPECT_LE(figures.at(name), most) << name;
  for (const auto& [name, least] : {std::pair{"all.within_band", 0.75},
                                    {"production.within_band", 0.7},
                                    {"amd.within_band", 0.7},
                                    {"lora.within_band", 0.7},
                                    {"experts.within_band", 0.7},
                                    {"serving.tokens.within_band", 0.79},
                                    {"serving.tpot.within_band", 0.7},
                                    {"memory.oom_right", 0.9},
                                    {"memory.fit_right", 0.9}})
    EXPECT_GE(figures.at(name), least) << name;
  EXPECT_LE(figures.at("all.within_band"), 0.85);
  EXPECT_NEAR(figures.at("all.bias"), 0, 0.03);
}

// One that does is absorbing a mechanism that is missing.
TEST(Constants, NoneSitsOnABound) {
  const Calibration& shipped = shipped_calibration();
  std::vector<std::string> on_bound;
  for (const auto& [key, value] : shipped.fitted) {
    const std::string owner = key.substr(0, key.rfind('.'));
    for (const Constant& constant : constants()) {
      if (constant_key(owner, constant) == key &&
          shipped.root_of(owner) == root_owner(constant.part) &&
          (value < constant.low * 1.001 || value > constant.high * 0.999))
        on_bound.push_back(key);
    }
  }
  EXPECT_THAT(on_bound, testing::IsEmpty());
}

TEST(Accuracy, CollectivesMeetTheirTargets) {
  const auto file = test::shared_path("measured/collectives.csv");
  if (!std::filesystem::exists(file)) GTEST_SKIP() << "../shared/measured is not here";
  std::array<std::vector<double>, 2> errors;
  for (MeasuredCollective& row : read_collectives(file)) {
    shipped_calibration().apply(row.scenario);
    errors.at(row.message.size >= kMiB ? 1 : 0)
        .push_back(row.predicted(row.scenario) / row.time - 1);
  }
  EXPECT_LE(errors_of(errors[1]).median, 0.10);
  EXPECT_LE(errors_of(errors[0]).median, 0.25);
  EXPECT_GT(errors[0].size() + errors[1].size(), 1000);
}

TEST(Constants, EveryShippedValueIsWithinItsPhysicalBounds) {
  const Calibration& shipped = shipped_calibration();
  for (const auto& [owner, parent] : shipped.like) {
    for (const Constant& constant : constants()) {
      if (shipped.root_of(owner) != root_owner(constant.part)) continue;
      EXPECT_THAT(
          shipped.value(owner, constant),
          testing::AllOf(testing::Ge(constant.low * 0.999), testing::Le(constant.high * 1.001)))
          << constant_key(owner, constant);
    }
  }
}

// Runs made up by the simulator itself, with one constant changed, must lead the fit back to it.
TEST(Fit, RecoversAConstantThatWasChanged) {
  std::vector<MeasuredRun> runs = published("vtrain-single");
  ASSERT_GT(runs.size(), 20);
  const double truth = runs[0].scenario->job.stack.launch_time.value * 0.5;
  for (MeasuredRun& run : runs) {
    // Short runs with no collectives in their layers tell a kernel's launch from a collective's.
    if (Job& job = run.scenario->job; job.parallel.pp > 1) {
      job.parallel.tp = job.parallel.pp = job.parallel.micro_batch = 1;
      job.training.seq_len = 128;
      job.training.global_batch = 256;
    }
    Scenario faster = *run.scenario;
    faster.job.stack.launch_time = Seconds{truth};
    run.step_time = predict(faster, run.memory_kind).time;
  }
  const UserCalibration result = calibrate(shipped_calibration(), runs, 2);
  EXPECT_GT(result.before.time_errors().p90, 0.3);
  EXPECT_LT(result.after.time_errors().p90, 0.05);
  EXPECT_EQ(result.moves.at(0).key, "stack.deepspeed.launch_time");
  EXPECT_NEAR(result.moves.at(0).after / truth, 1, 0.15);
}

TEST(Fit, FiveRunsOfAnUnknownStackLowerTheErrorOnItsOthers) {
  std::vector<MeasuredRun> five;
  std::vector<MeasuredRun> others;
  for (MeasuredRun& run : published("simumax")) {
    run.scenario->owners[Part::kStack] = "stack.default";
    ((five.size() + others.size()) % 7 == 3 ? five : others).push_back(run);
  }
  ASSERT_EQ(five.size(), 5);
  const Calibration own = fit_runs(shipped_calibration(), five, {.adjust = true});
  EXPECT_LT(validate_with(own, others, 2).time_errors().median,
            validate_with(shipped_calibration(), others, 2).time_errors().median * 0.7);
}

}  // namespace
}  // namespace rackcast
