// A shared cluster, from its scenario to its result.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "commands/fleet_answers.h"
#include "scenario/reader.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"
#include "text/line_reader.h"
#include "text/lines.h"

namespace rackcast::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kTuning = R"(
model.preset = "llama-3-8b"
training = {gpus = 16, seq_len = 4096, global_batch = 128, tokens = "10B"}
parallel = {tp = 2, zero = 1}
)";
constexpr const char* kChat = R"(
model.preset = "llama-3-8b"
parallel.tp = 1
[inference]
prompt_len = 1000
output_len = 100
requests_per_s = 600
load_curve = [0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 1,
              1, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2]
)";
constexpr const char* kOnePool = R"(
pool = [{name = "main", node = "dgx-h100", nodes = 2}]
queue.failures = false
)";

class SharedCluster : public testing::Test {
 protected:
  SharedCluster() {
    folder_.write("tuning.toml", kTuning);
    folder_.write("chat.toml", kChat);
  }

  Document document(const Sets& sets, const std::string& toml = kOnePool) const {
    Sets placed;
    for (std::string set : sets) {
      if (const std::size_t at = set.find('@'); at != std::string::npos)
        set.replace(at, 1, folder_.path.string() + "/");
      placed.push_back(set);
    }
    return text_document(toml, placed);
  }
  Fleet fleet(const Sets& sets) const { return fleet_for(document(sets), {1}); }
  json result(const Sets& sets) const {
    return json::parse(answer_fleet(document(sets), {1}).json);
  }
  std::string refusal(const Sets& sets) const {
    try {
      fleet(sets);
    } catch (const InputError& error) {
      return error.what();
    }
    return "no error";
  }
  // Jobs of one size and length, at even gaps.
  std::string steady_trace(int jobs, int gap, int run, int gpus) const {
    std::string rows = "submit_s,run_s,gpus\n";
    for (int i = 0; i < jobs; ++i) rows += fmt::format("{},{},{}\n", i * gap, run, gpus);
    return "queue.trace=" + folder_.write("jobs.csv", rows).string();
  }

  ScratchFolder folder_;
};

// A column of a table that may be gzipped.
std::vector<double> column_of(const std::string& file, std::string_view name) {
  LineReader reader(shared_path("samples/jobs/" + file), {}, 1U << 30U, 1U << 20U);
  const std::string heading(reader.next().value_or(""));
  const std::vector<std::string_view> names = importers::words_of(heading, ",");
  const std::size_t index = std::find(names.begin(), names.end(), name) - names.begin();
  std::vector<double> values;
  while (const auto line = reader.next())
    values.push_back(std::stod(std::string(importers::words_of(*line, ",").at(index))));
  return values;
}

TEST_F(SharedCluster, EveryWaitOfTheSamplesEqualsTheReference) {
  if (!std::filesystem::exists(shared_path("samples/jobs"))) GTEST_SKIP() << "../shared is absent";
  const auto played = [&](const std::string& trace, int nodes, bool whole,
                          const std::string& policy) {
    return fleet(Sets{"queue.trace=" + shared_path("samples/jobs/" + trace).string(),
                      fmt::format("pool.0.nodes={}", nodes), "queue.policy=" + policy} +
                 (whole ? Sets{} : Sets{"node.gpus=1", "node.nics=1", "node.scale_up_domain=1"}));
  };
  for (const auto& [trace, nodes, other] :
       {std::tuple<std::string, int, const char*>{"thetagpu-2023.csv.gz", 24, "easy"},
        {"kth-sp2.swf", 100, "easy"},
        {"helios-venus.csv", 20, "sjf"}}) {
    const bool swf = trace.ends_with("swf");
    for (const std::string policy : {"fifo", other}) {
      const Fleet found = played(trace, nodes, !swf, policy);
      std::map<int, double> by_line;
      for (std::size_t i = 0; i < found.shown.arrivals.size(); ++i)
        by_line[found.shown.arrivals[i].job->line] = found.shown.outcome.fates[i].wait;
      std::vector<double> waits;
      waits.reserve(by_line.size());
      for (const auto& [line, wait] : by_line) waits.push_back(wait);
      EXPECT_TRUE(waits == (swf ? column_of("kth-sp2.waits.csv.gz", policy)
                                : column_of(trace, policy + "_wait_s")))
          << trace << ", " << policy;
      EXPECT_TRUE(found.works());
      EXPECT_TRUE(!swf || std::abs(found.all.recorded.mean - 15385.26) < 0.01);
    }
  }
  EXPECT_NEAR(played("philly-2017.csv.gz", 2490, false, "fifo").shown.waits.mean, 738.87, 0.005);
}

TEST_F(SharedCluster, OneJobAloneEqualsRun) {
  const Sets hardware{"node.preset=dgx-h100", "cluster.nodes=2"};
  const Result alone = run(read_scenario(text_document(
      kTuning, hardware + Sets{"reliability.gpu_mtbf=1e6 days", "cost.utilization=1"})));
  const double days = alone.site.run->ideal / kDay;
  const json found = result({"demand.0.job=@tuning.toml", fmt::format("queue.days={}", days)});
  EXPECT_NEAR(found["demands"][0]["end_days"].get<double>() / days, 1, 1e-9);
  EXPECT_NEAR(found["queue"]["utilization"], 1, 1e-9);
  EXPECT_NEAR(found["site"]["energy_kwh"].get<double>() * 3.6e6 / alone.site.run->energy.value, 1,
              1e-6);
  EXPECT_NEAR(
      found["power"]["facility_mean_w"].get<double>() / alone.site.power.facility_mean.value, 1,
      1e-6);
  EXPECT_EQ(found["racks"]["total"], alone.site.inventory.racks());
  EXPECT_NEAR(found["cost"]["capex"], alone.site.bill.capex, 1e-6);
  EXPECT_NEAR(found["cost"]["per_gpu_hour"].get<double>() / alone.site.bill.chosen.per_gpu_hour, 1,
              1e-6);
}

TEST_F(SharedCluster, OneJobThroughFailuresTakesWhatRunSays) {
  const std::string often = "reliability.gpu_mtbf=2 days";
  const Result alone = run(
      read_scenario(text_document(kTuning, {"node.preset=dgx-h100", "cluster.nodes=2", often})));
  ASSERT_LT(alone.site.run->goodput, 0.9);
  // A provider has a replacement at hand, as `run` takes it.
  const Fleet found = fleet({"demand.0.job=@tuning.toml", "queue.failures=true", "queue.trials=101",
                             "queue.days=5", "pool.0.gpu_hour=2", often});
  EXPECT_NEAR(found.demands[0].end.value_or(Seconds{}) / alone.site.run->outcome.median, 1, 0.03);
}

TEST_F(SharedCluster, ATracedJobMovesBetweenPoolsByItsReference) {
  const auto step_on = [](const char* node) {
    return run(read_scenario(text_document(
                   kTuning, {fmt::format("node.preset={}", node), "cluster.nodes=2"})))
        .step->time;
  };
  const Fleet found = fleet(
      {steady_trace(1, 0, 1000, 8), "queue.recorded_on=dgx-a100", "queue.reference=@tuning.toml"});
  EXPECT_NEAR(found.shown.outcome.fates[0].end, 1000 * (step_on("dgx-h100") / step_on("dgx-a100")),
              1e-6);
}

TEST_F(SharedCluster, DemandThatOutrunsItSaysWhatItCanCarry) {
  // Two nodes can end a job every 500 s, and one comes every 200.
  const Fleet over = fleet({steady_trace(1000, 200, 1000, 8)});
  EXPECT_THAT(issue_of(over.issues, "overloaded"), HasSubstr("a load of 0.4 "));
  EXPECT_FALSE(over.works());
  EXPECT_TRUE(fleet({steady_trace(1000, 200, 1000, 8), "queue.load=0.38"}).works());
  EXPECT_TRUE(fleet({steady_trace(1000, 0, 1000, 8)}).works())
      << "a batch that comes at once drains";
}

TEST_F(SharedCluster, AJobThatFitsNoPoolIsNamed) {
  EXPECT_THAT(issue_of(fleet({"demand.0.job=@tuning.toml", "pool.0.nodes=1"}).issues, "no_pool"),
              AllOf(HasSubstr("\"tuning\" fits no pool"), HasSubstr("16 GPUs, and there are 8")));
  EXPECT_THAT(issue_of(fleet({"demand.0.job=@tuning.toml", "gpu.memory=16 GiB"}).issues, "no_pool"),
              HasSubstr("memory"));
  folder_.write("mixed.csv", "submit_s,run_s,gpus\n0,10,8\n5,10,64\n");
  EXPECT_THAT(issue_of(fleet({"queue.trace=@mixed.csv"}).issues, "jobs_too_large"),
              HasSubstr("line 3"));
}

TEST_F(SharedCluster, PoolsShareTheHall) {
  const Sets two{steady_trace(10, 100, 50, 8), "pool.0.nodes=8", "pool.1.name=more",
                 "pool.1.node=dgx-a100",       "pool.1.nodes=8", "zone.0.rack_power=41 kW"};
  const json both = result(two);
  const json first = result(two + Sets{"pool.1.nodes=0"});
  const json second = result(two + Sets{"pool.0.nodes=0"});
  for (const char* figure :
       {"/racks/compute", "/power/it_nameplate_w", "/power/it_idle_w", "/cost/capex"}) {
    const json::json_pointer at(figure);
    EXPECT_NEAR(both[at], first[at].get<double>() + second[at].get<double>(), 1e-3) << figure;
  }
  EXPECT_EQ(both["racks"]["storage"], 1) << "their few servers share a rack";
  double in_racks = 0;
  for (const json& rack : both["racks"]["list"])
    in_racks += rack["count"].get<int>() * rack["mean_w"].get<double>();
  EXPECT_NEAR(in_racks / both["power"]["it_mean_w"].get<double>(), 1, 1e-9);
  const std::string one_short =
      fmt::format("zone.0.racks={}", both["racks"]["total"].get<int>() - 1);
  EXPECT_THAT(issue_of(fleet(two + Sets{one_short}).issues, "too_few_racks"),
              HasSubstr("1 too few"));
  EXPECT_TRUE(fleet(two + Sets{one_short, "pool.1.gpu_hour=2"}).works());
}

TEST_F(SharedCluster, ACommitmentIsPaidUsedOrNot) {
  const Sets quarter_used{steady_trace(864, 1000, 500, 8), "queue.days=10", "pool.0.gpu_hour=2",
                          "cost.years=1"};
  EXPECT_NEAR(result(quarter_used)["cost"]["npv"], 16 * 8766 * 2 / 4.0, 1e-3);
  const json committed = result(quarter_used + Sets{"pool.0.term=2 years"});
  EXPECT_NEAR(committed["cost"]["npv"], 2 * 16 * 8766 * 2, 1e-3);
  EXPECT_NEAR(committed["cost"]["outlay"], 2 * 16 * 8766 * 2, 1e-3);
}

TEST_F(SharedCluster, APeriodThatDoesNotSuitItsWorkIsWarnedOf) {
  std::string rows = "submit_s,run_s,gpus\n0,100,8\n";
  for (int i = 0; i < 1000; ++i) rows += fmt::format("{},100,8\n", 864000 + i * 100);
  folder_.write("stray.csv", rows);
  EXPECT_THAT(issue_of(fleet({"queue.trace=@stray.csv"}).issues, "trace_period"),
              HasSubstr("skip = \"10 days\""));
  const Fleet skipped = fleet({"queue.trace=@stray.csv", "queue.skip=10 days"});
  EXPECT_NEAR(skipped.shown.utilization, 0.5, 1e-9);
  EXPECT_EQ(issue_of(skipped.issues, "trace_period"), "");
  EXPECT_THAT(issue_of(fleet({"queue.trace=@stray.csv", "queue.days=5"}).issues, "trace_period",
                       "queue.days"),
              HasSubstr("1,000 of the trace's 1,001 jobs"));
  EXPECT_NE(
      issue_of(fleet({"demand.0.job=@tuning.toml", "queue.days=0.1"}).issues, "outlasts_period"),
      "");
  EXPECT_EQ(fleet({"demand.0.job=@tuning.toml", "demand.0.deadline=500 days"}).shown.outcome.period,
            500 * kDay);
}

TEST_F(SharedCluster, AStoredResultRunsAgain) {
  const std::string stored =
      answer_fleet(
          document({steady_trace(50, 400, 1000, 8), "demand.0.job=@tuning.toml", "queue.days=3"}),
          {1})
          .json;
  const json again =
      json::parse(answer_fleet(load_document(folder_.write("stored.json", stored)), {1}).json);
  for (const char* part : {"queue", "demands", "cost"})
    EXPECT_EQ(again[part], json::parse(stored)[part]);
}

TEST_F(SharedCluster, SlipsAreRefusedWithTheirRemedy) {
  const std::string job = "demand.0.job=@tuning.toml";
  for (const auto& [sets, says] : std::vector<std::pair<Sets, std::string>>{
           {{}, "has no work"},
           {{job, "pool.0.ownd=true"}, "did you mean pool.0.owned?"},
           {{job, "queue.polcy=fifo"}, "did you mean queue.policy?"},
           {{job, "pool.0.nodes=auto"}, "rackcast plan"},
           {{job, "pool.0.owned=true", "pool.0.gpu_hour=2"}, "is owned"},
           {{job, "pool.0.term=1 year"}, "has no rent"},
           {{job, "pool.1.name=main", "pool.1.node=dgx-a100", "pool.1.nodes=1"},
            "two pools are named"},
           {{job, "demand.0.pools=mian"}, "there is no pool \"mian\""},
           {{job, "demand.0.per_week=3", "demand.0.deadline=3 days"}, "a deadline is for one job"},
           {{job, "demand.0.per_week=1e7"}, "keep to 20,000,000"},
           {{job, "pool.99.nodes=1"}, "up to 32 times"},
           {{"demand.0.job=@absent.toml"}, "cannot read"}})
    EXPECT_THAT(refusal(sets), HasSubstr(says));
  EXPECT_THAT(error_of(kOnePool), HasSubstr("rackcast fleet"));
  EXPECT_NE(issue_of(fleet({job, "cost.utilization=0.5"}).issues, "no_effect", "cost.utilization"),
            "");
}

class FleetPlan : public SharedCluster {
 protected:
  // The least present cost of every design up to these sizes that meets the limits.
  double brute_force(const Document& scenario, int most_first, int most_second,
                     int most_rented = 0) const {
    const auto profiled = profile_fleet(scenario, {1});
    double least = INFINITY;
    for (int i = 0; i < (most_first + 1) * (most_second + 1); ++i) {
      for (int rented = 0; rented <= most_rented; rented += 25) {
        const Fleet tried =
            simulate_fleet(profiled, {{i / (most_second + 1), i % (most_second + 1)}, rented}, {1});
        if (tried.meets_limits()) least = std::min(least, tried.estate.npv());
      }
    }
    return least;
  }
  const Sets kTwoPools{"pool.0.nodes=auto", "pool.1.name=other",         "pool.1.node=dgx-a100",
                       "pool.1.nodes=auto", "demand.0.job=@tuning.toml", "queue.days=60",
                       "queue.trials=1"};
};

TEST_F(FleetPlan, AgreesWithBruteForce) {
  for (unsigned seed = 0; seed < 8 * test_scale(); ++seed) {
    Random random(seed);
    Sets sets =
        kTwoPools +
        Sets{fmt::format("demand.0.per_week={}", 5 + random.below(15)),
             random.pick({"plan.max_wait=1 h", "plan.max_wait=12 h"}),
             random.pick({"queue.failures=true", "queue.failures=false"}),
             random.pick({"pool.1.price=90000", "pool.1.gpu_hour=1.2", "pool.1.gpu_hour=4"}),
             fmt::format("cluster.seed={}", seed)};
    const FleetStudy plan = plan_fleet(document(sets), {1});
    ASSERT_TRUE(plan.works()) << plan.verdict;
    EXPECT_LE(plan.results[0].fleet.estate.npv(), brute_force(document(sets), 14, 26) * (1 + 1e-9))
        << testing::PrintToString(sets) << plan.verdict;
  }
}

TEST_F(FleetPlan, RentsAShortPeak) {
  const Document scenario = document(kTwoPools + Sets{"demand.0.job=@chat.toml", "queue.days=7",
                                                      "pool.1.node=dgx-h100", "pool.1.gpu_hour=6"});
  const Fleet best = plan_fleet(scenario, {1}).results.at(0).fleet;
  EXPECT_NEAR(best.estate.npv() / brute_force(scenario, 5, 5, 100), 1, 1e-9);
  EXPECT_GT(best.design.nodes[0], 0);
  EXPECT_GT(best.shown.outcome.demands[0].gpu_seconds[1], 0);
}

TEST_F(FleetPlan, SaysWhatItWouldTakeWhenTheBudgetIsTooSmall) {
  const FleetStudy plan =
      plan_fleet(document(kTwoPools + Sets{"demand.0.deadline=30 days", "plan.budget=1000"}), {1});
  EXPECT_FALSE(plan.works());
  EXPECT_THAT(plan.verdict, AllOf(HasSubstr("Nothing meets"), HasSubstr("over the budget")));
  EXPECT_TRUE(plan.nearest && plan.nearest->does_the_work());
}

TEST_F(FleetPlan, CompareRanksByPresentCostAndFlagsAnOfferOverBudget) {
  const auto offer = [](int nodes) {
    return text_document("node = {preset = \"dgx-h100\", price = 300000}",
                         {fmt::format("cluster.nodes={}", nodes), fmt::format("name=n{}", nodes)});
  };
  const Document mix = document(
      {"pool.0.nodes=auto", "demand.0.job=@tuning.toml", "demand.0.per_week=2", "plan.budget=3e6"});
  const FleetStudy study = compare_fleets({offer(16), offer(1), offer(4), offer(2)}, {mix}, {1});
  std::vector<std::string> order;
  order.reserve(study.results.size());
  for (const FleetEntry& entry : study.results) order.push_back(entry.offer);
  EXPECT_THAT(order, testing::ElementsAre("n2", "n4", "n16", "n1"));
  EXPECT_THAT(issue_of(study.issues, "over_budget"), HasSubstr("n16"));
}

}  // namespace
}  // namespace rackcast::test
