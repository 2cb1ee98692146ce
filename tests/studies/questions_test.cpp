// sweep, compare and plan, from a user's TOML to their JSON.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "commands/answers.h"
#include "import/import.h"
#include "scenario/reader.h"
#include "studies/plan/plan.h"
#include "tests/support/scenarios.h"
#include "workloads/training/megatron_export.h"

namespace rackcast::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::HasSubstr;

constexpr const char* kJob = R"(
model = {layers = 8, hidden = 4096, heads = 32, vocab = 32000}
training = {seq_len = 2048, global_batch = 96, tokens = "100B"}
)";

Document job(const Sets& sets) { return text_document(kJob, sets); }
Document offer(Sets sets) {
  sets.insert(sets.begin(), {"node.preset=dgx-h100", "cluster.nodes=2"});
  return job(sets);
}

TEST(Sweep, CrossesItsKeysAndGoesOnPastAPointThatCannotWork) {
  const Document document = offer({"parallel.tp=2"});
  const std::vector axes{parse_axis("parallel.tp=2,3"), parse_axis("gpu.power_limit=700 W,400 W")};
  const Answer answer = answer_sweep(document, axes, sweep_rows(document, axes, {}));
  const json rows = json::parse(answer.json)["results"];
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[1]["step"]["time_s"],
            step_s(read_scenario(offer({"parallel.tp=2", "gpu.power_limit=400 W"}))));
  EXPECT_GT(rows[1]["step"]["time_s"], rows[0]["step"]["time_s"]);
  EXPECT_THAT(rows[2]["reason"].get<std::string>(), HasSubstr("do not divide by tp = 3"));
  EXPECT_TRUE(answer.works);
  EXPECT_EQ(std::count(answer.csv.begin(), answer.csv.end(), '\n'), 5);
}

TEST(Sweep, RefusesASlipBeforeItStarts) {
  for (const char* text : {"parallel.tpp=1,2", "gpu.power_limit=700 W,400",
                           "cluster.gpus=512,1,024", "cluster.gpus", "cluster.gpus=8,,16"}) {
    EXPECT_THROW(sweep_points(offer({}), {parse_axis(text)}), InputError) << text;
  }
  EXPECT_EQ(parse_axis("fabric.oversubscription=1,[2,3]").values.size(), 2);
}

TEST(Sweep, KeepsTheRowsThatAreDoneWhenInterrupted) {
  const std::vector axes{parse_axis("cluster.seed=1,2,3,4,5,6")};
  const Work work{1, [](std::string_view, double share) {
                    if (share >= 0.5) throw Interrupted();
                  }};
  EXPECT_EQ(sweep_rows(offer({"parallel.tp=2"}), axes, {work}).size(), 3);
}

TEST(Sweep, UsersTextIsNoFormulaInASpreadsheet) {
  const std::vector axes{parse_axis("name==1+1,@x")};
  const std::string csv = answer_sweep(offer({}), axes, sweep_rows(offer({}), axes, {})).csv;
  EXPECT_THAT(csv, HasSubstr("\n'=1+1,"));
  EXPECT_THAT(csv, HasSubstr("\n'@x,"));
}

json compared(const std::vector<Document>& offers, const std::vector<Document>& jobs = {}) {
  return json::parse(answer_compare(offers, jobs, {}).json);
}

TEST(Compare, AtItsBreakEvenPriceTheRunnerUpTies) {
  const auto older = [](double capex) {
    return offer({"name=old", "node.preset=dgx-a100", fmt::format("cost.capex={}", capex)});
  };
  const Document newer = offer({"name=new", "cost.capex=700000"});
  const json verdict = compared({older(600000), newer})["jobs"][0];
  EXPECT_EQ(verdict["winner"], "new");
  const json tie = compared({older(verdict["break_even_capex"]), newer});
  EXPECT_NEAR(tie["results"][0]["cost"]["per_run"].get<double>() /
                  tie["results"][1]["cost"]["per_run"].get<double>(),
              1, 1e-9);
  EXPECT_TRUE(tie["jobs"][0]["too_close_to_call"]);
}

TEST(Compare, TheSameMachineForLessWinsHoweverSmallTheGap) {
  const json verdict = compared(
      {offer({"name=a", "cost.capex=700000"}), offer({"name=b", "cost.capex=695000"})})["jobs"][0];
  EXPECT_EQ(verdict["winner"], "b");
  EXPECT_FALSE(verdict["too_close_to_call"]);
}

TEST(Compare, RanksOffersInOneCurrency) {
  const json answer = compared(
      {offer({"name=dollars", "cost.capex=700000"}),
       offer({"name=yen", "cost.currency=JPY", "cost.usd_rate=150", "cost.capex=90000000"})});
  EXPECT_EQ(answer["jobs"][0]["winner"], "yen");
}

TEST(Compare, WarnsWhenTheJobsDifferUnlessItIsGivenOne) {
  const std::vector offers{offer({"name=a"}), offer({"name=b", "training.seq_len=4096"})};
  EXPECT_THAT(answer_compare(offers, {}, {}).warnings,
              Contains(HasSubstr("training.seq_len is 4096 against 2048")));
  EXPECT_THAT(answer_compare(offers, {job({})}, {}).warnings,
              testing::Not(Contains(HasSubstr("differ"))));
}

TEST(Compare, EveryOfferRunsEveryJobOrSaysWhyNot) {
  const json rows = compared({offer({"name=old", "node.preset=dgx-a100"}), offer({"name=new"})},
                             {job({}), job({"training.precision=fp8"})})["results"];
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[2]["scenario"]["training"]["precision"], "fp8");
  EXPECT_THAT(rows[3]["reason"].get<std::string>(), HasSubstr("no fp8 rate"));
}

struct Limits {
  double days;
  double budget;
  double kilowatts;

  bool hold(const Result& r) const {
    return r.obstacles.empty() && r.site.run.value().outcome.median / kDay <= days &&
           r.site.bill.capex <= budget && r.site.facility_provisioned.value <= kilowatts * 1e3;
  }
};

// Every node, count, taper and cap, each as `run` gives it.
std::vector<Result> every_design(const Sets& common, const std::vector<std::string>& nodes,
                                 int most) {
  std::vector<Result> all;
  for (const std::string& node : nodes) {
    for (int count = 1; count <= most; ++count) {
      for (const int taper : {1, 2, 3}) {
        for (const double cap : {1.0, 0.85, 0.7, 0.55}) {
          Sets sets = common;
          sets.insert(sets.end(), {"node.preset=" + node, fmt::format("cluster.nodes={}", count),
                                   fmt::format("fabric.oversubscription={}", taper)});
          Scenario scenario = read_scenario(job(sets));
          if (taper > 1 && fabric_shape(scenario.cluster).tiers < 2) continue;
          scenario.cluster.gpu.power_limit =
              Watts{5 * std::round(scenario.cluster.gpu.power_limit.value * cap / 5)};
          all.push_back(run(scenario, {.bottlenecks = false, .advice = false}));
        }
      }
    }
  }
  return all;
}

TEST(Plan, AgreesWithBruteForceAndItsAnswerMeetsEveryLimit) {
  const Sets common{"facility.provision=peak", "fabric.switch_ports=16", "parallel.tp=auto",
                    "parallel.pp=auto"};
  const std::vector<Result> all = every_design(common, {"dgx-a100", "dgx-h100"}, 6);
  const std::map<std::string, double (*)(const Result&)> objectives{
      {"cost", [](const Result& r) { return r.site.bill.chosen.per_run; }},
      {"time", [](const Result& r) { return r.site.run.value().outcome.median.value; }},
      {"energy", [](const Result& r) { return r.site.run.value().energy.value; }}};
  const ScratchFolder folder;
  int found = 0;
  int missed = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    Random random(seed);
    // No budget here buys a seventh node.
    const Limits limits{random.between(0.6, 4), random.between(0.8e6, 1.7e6),
                        random.between(15, 60)};
    const auto& [objective, figure] = *std::next(objectives.begin(), seed % 3);
    Sets sets = common;
    sets.insert(sets.end(),
                {R"(plan.candidates=["dgx-a100", "dgx-h100"])", "plan.minimize=" + objective,
                 fmt::format("plan.deadline={} days", limits.days),
                 fmt::format("plan.budget={}", limits.budget),
                 fmt::format("facility.power={} kW", limits.kilowatts)});
    SCOPED_TRACE(testing::PrintToString(sets));
    double best = INFINITY;
    for (const Result& result : all) {
      if (limits.hold(result)) best = std::min(best, figure(result));
    }
    const Answer answer = answer_plan(job(sets), {});
    ASSERT_TRUE(answer.works || !std::isfinite(best));
    ++(answer.works ? found : missed);
    if (!answer.works) continue;
    const Result again = run(read_scenario(
        load_document(folder.write("best.json", json::parse(answer.json)["results"][0].dump()))));
    EXPECT_TRUE(limits.hold(again));
    // It may do better, but only with a cap that fills the supply, which those designs lack.
    const bool fills = again.site.facility_provisioned.value > limits.kilowatts * 990;
    EXPECT_LE(figure(again) / best, 1 + 1e-6);
    EXPECT_TRUE(fills || figure(again) / best > 1 - 1e-6);
  }
  EXPECT_GT(found, 3);
  EXPECT_GT(missed, 0);
}

TEST(Plan, FindsWhatItFindsWithNoPruning) {
  for (const Sets& sets :
       std::vector<Sets>{{"plan.deadline=20 h", "facility.power=400 kW"},
                         {"plan.minimize=time", "facility.power=250 kW", "facility.provision=peak"},
                         {"plan.minimize=energy", "plan.deadline=2 days", "plan.budget=4e6"}}) {
    const Document document =
        job(sets + Sets{"plan.candidates=dgx-h100", "fabric.switch_ports=16"});
    const Plan pruned = plan_for(ScenarioSpec(document), {});
    const Plan whole = plan_for(ScenarioSpec(document), {}, {.exhaustive = true});
    EXPECT_NEAR(pruned.chosen.at(0).figures[pruned.least] / whole.chosen.at(0).figures[whole.least],
                1, 1e-3)
        << sets.front();
    EXPECT_LT(pruned.tried, whole.tried);
  }
}

TEST(Plan, ThatCannotBeMetNamesTheRealObstacleAndTheNearestDesign) {
  const auto verdict = [](const Sets& sets) {
    return json::parse(
               answer_plan(job(sets + Sets{"plan.candidates=dgx-h100"}), {}).json)["verdict"]
        .get<std::string>();
  };
  EXPECT_THAT(verdict({"model.layers=80", "model.hidden=8192", "parallel.zero=0"}),
              HasSubstr("no layout fits"));
  EXPECT_THAT(verdict({"plan.budget=1000", "plan.deadline=1 h"}),
              HasSubstr("The nearest is 1 node"));
}

TEST(Plan, CallsATieOnlyWithinTheError) {
  const json answer = json::parse(
      answer_plan(
          job({R"(plan.candidates=["hgx-b200", "mi355x-8x", "dgx-a100"])", "plan.budget=1e6"}), {})
          .json);
  for (const json& design : answer["rejected"]) {
    if (design["candidate"] == answer["results"][0]["candidate"]) continue;
    EXPECT_EQ(design["ties"], design["candidate"] != "dgx-a100") << design["reason"];
  }
  EXPECT_THAT(answer["verdict"].get<std::string>(), HasSubstr("it ties with"));
}

TEST(Sweep, OneThatIsStreamedHasTheSameJsonAndTables) {
  const Document document = offer({"parallel.tp=2"});
  const std::vector axes{parse_axis("parallel.tp=2,3"), parse_axis("gpu.power_limit=700 W,400 W")};
  const Answer held = answer_sweep(document, axes, sweep_rows(document, axes, {}));
  std::string printed;
  const Answer streamed = stream_sweep(
      document, axes, 4, {[&](std::string_view text) { printed += text; }, true, true}, {});
  EXPECT_EQ(json::parse(printed), json::parse(held.json));
  EXPECT_EQ(json::parse(streamed.json)["results"], json::parse(held.json)["results"]);
  EXPECT_EQ(streamed.csv, held.csv);
  EXPECT_EQ(streamed.text, held.text);
}

TEST(Plan, EachRelaxationThatItNamesIsEnoughAndNoMore) {
  const Sets sets{"plan.candidates=dgx-h100", "plan.deadline=1 days", "plan.budget=400000",
                  "parallel.tp=auto"};
  const json answer = json::parse(answer_plan(job(sets), {}).json);
  EXPECT_TRUE(answer["results"].empty());
  ASSERT_EQ(answer["relax"].size(), 2);
  for (const json& relax : answer["relax"]) {
    for (const double slack : {1.0001, 0.999}) {
      Sets eased = sets;
      eased.push_back(
          relax["key"] == "plan.budget"
              ? fmt::format("plan.budget={}", relax["capex"].get<double>() * slack)
              : fmt::format("plan.deadline={} days", relax["days"].get<double>() * slack));
      EXPECT_EQ(answer_plan(job(eased), {}).works, slack > 1) << eased.back();
    }
  }
}

TEST(Plan, NamesTheRackThatANodeNeeds) {
  const json answer = json::parse(
      answer_plan(job({"plan.candidates=dgx-h100", "facility.rack_power=8 kW", "plan.budget=1e6"}),
                  {})
          .json);
  EXPECT_EQ(answer["relax"][0]["key"], "facility.rack_power");
  EXPECT_EQ(answer["relax"][0]["least_rack_w"], 10200);
}

TEST(Plan, SaysWhyEachOtherCandidateLost) {
  const json answer = json::parse(
      answer_plan(job({R"(plan.candidates=["dgx-h100", "dgx-a100", "gb200-nvl72"])",
                       "training.precision=fp8", "facility.cooling=air", "plan.budget=1e6"}),
                  {})
          .json);
  EXPECT_EQ(answer["results"][0]["candidate"], "dgx-h100");
  EXPECT_THAT(answer["rejected"][0]["reason"].get<std::string>(), HasSubstr("fp8"));
  EXPECT_THAT(answer["rejected"][1]["reason"].get<std::string>(), HasSubstr("liquid"));
}

TEST(Studies, GiveTheSameBytesOnAnyNumberOfThreads) {
  const Document planned = job({R"(plan.candidates=["dgx-h100", "dgx-a100"])", "plan.budget=1e6"});
  EXPECT_EQ(answer_plan(planned, {1}).json, answer_plan(planned, {5}).json);
  EXPECT_EQ(answer_search(offer({}), {.top = 8, .work = {1}}).json,
            answer_search(offer({}), {.top = 8, .work = {5}}).json);
  const std::vector axes{parse_axis("cluster.nodes=1,2,3,7")};
  EXPECT_EQ(answer_sweep(planned, axes, sweep_rows(offer({}), axes, {{1}})).json,
            answer_sweep(planned, axes, sweep_rows(offer({}), axes, {{5}})).json);
}

TEST(Megatron, ItsArgumentsCountLayersAChunkAndImportAsTheSameJob) {
  const Scenario scenario = flagship();
  const std::string arguments = megatron_arguments(scenario).arguments;
  EXPECT_THAT(arguments, HasSubstr("--num-layers-per-virtual-pipeline-stage 4 "));
  const ScratchFolder folder;
  const Imported imported = import_file(folder.write("launch.sh", "pretrain_gpt.py " + arguments));
  const Scenario again =
      read_scenario(text_document(imported.toml(), {"node.preset=dgx-h100", "cluster.gpus=1024"}));
  EXPECT_EQ(again.job.parallel, scenario.job.parallel);
  EXPECT_NEAR(parameters(again.job.model) / parameters(scenario.job.model), 1, 1e-3);
}

}  // namespace
}  // namespace rackcast::test
