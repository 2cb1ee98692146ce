// Money over the years, against the textbook's formulas.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "commands/answers.h"
#include "scenario/reader.h"
#include "studies/plan/plan.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using nlohmann::json;

json cost_of(const Sets& sets) {
  return json::parse(
      answer_of(run(flagship(sets), {.bottlenecks = false, .advice = false})).json)["cost"];
}

TEST(Finance, ThePresentValueIsThatOfAnAnnuityLessTheResale) {
  const json cost =
      cost_of({"cost.capex=4e7", "cost.years=4", "cost.discount_rate=0.1", "cost.resale=0.25"});
  const double annuity = (1 - std::pow(1.1, -4)) / 0.1;
  const double npv = 4e7 + cost["opex_per_year"].get<double>() * annuity - 1e7 / std::pow(1.1, 4);
  EXPECT_NEAR(cost["npv"], npv, 1e-3);
  EXPECT_NEAR(cost["per_gpu_hour"], npv / annuity / (1024 * 8766 * 0.9), 1e-9);
  ASSERT_EQ(cost["cash_flow"].size(), 5);
  EXPECT_EQ(cost["cash_flow"][0]["net"], 4e7);
  EXPECT_EQ(cost["cash_flow"][4]["resale"], 1e7);
}

TEST(Finance, WithNoRateItIsThePlainSumEvenOfPartOfAYear) {
  const json cost = cost_of({"cost.years=2.5"});
  EXPECT_NEAR(cost["npv"], cost["capex"].get<double>() + 2.5 * cost["opex_per_year"].get<double>(),
              1e-3);
}

TEST(Finance, OnlyEstimatedPricesLeaveARange) {
  const json estimated = cost_of({});
  const json quoted = cost_of({"cost.capex=4e7"});
  EXPECT_LT(estimated["capex_low"], estimated["capex"]);
  EXPECT_GT(estimated["capex_high"], estimated["capex"]);
  EXPECT_EQ(quoted["capex_low"], 4e7);
  EXPECT_EQ(quoted["capex_high"], 4e7);
}

TEST(Finance, RentsAreComparedByTheHourThatIsUsed) {
  const Sets half{"cost.utilization=0.5", "cost.gpu_hour=2"};
  EXPECT_NEAR(cost_of(half)["per_gpu_hour"], 2, 1e-9);
  EXPECT_NEAR(cost_of(half + Sets{"cost.term=1 year"})["per_gpu_hour"], 4, 1e-9);
  EXPECT_NEAR(cost_of(half + Sets{"cost.term=3 years", "cost.years=1"})["per_gpu_hour"], 12, 1e-9);
  // The catalog's rent for a B200 is for three years.
  EXPECT_NEAR(cost_of({"node.preset=dgx-b200", "cost.utilization=0.5"})["renting"]["per_gpu_hour"],
              2 * flagship({"node.preset=dgx-b200"}).cluster.gpu.usual_rental, 1e-9);
}

TEST(Finance, APlanMayMoveTheBatchWithinItsTolerance) {
  const auto best = [](const char* tolerance) {
    const Sets job{"node.preset=dgx-h100",
                   "model.preset=llama-3-8b",
                   "training.seq_len=4096",
                   "training.global_batch=127",
                   "training.tokens=100B",
                   "plan.deadline=4 days",
                   tolerance};
    return plan_for(ScenarioSpec(text_document("", job)), {});
  };
  const Plan fixed = best("plan.batch_tolerance=0");
  const Plan moved = best("plan.batch_tolerance=0.02");
  const Result& result = moved.results.at(0);
  EXPECT_NE(result.scenario.job.training.global_batch, 127);
  EXPECT_NEAR(result.scenario.job.training.global_batch, 127, 127 * 0.02);
  EXPECT_EQ(result.scenario.job.training.tokens, 100e9);
  EXPECT_NE(issue_of(result.issues, "batch_moved"), "");
  EXPECT_TRUE(fixed.results.empty() ||
              result.site.bill.chosen.per_run < fixed.results[0].site.bill.chosen.per_run);
}

}  // namespace
}  // namespace rackcast::test
