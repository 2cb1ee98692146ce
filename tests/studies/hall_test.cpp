// Zones, circuits, caps and a lost feed.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numbers>
#include <set>

#include "commands/answers.h"
#include "models/facility/power_caps.h"
#include "report/export/circuits.h"
#include "scenario/reader.h"
#include "studies/run/hall_checks.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"
#include "text/csv.h"

namespace rackcast::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

nlohmann::json json_of_hall(const Scenario& scenario) {
  return nlohmann::json::parse(answer_of(run(scenario, {.bottlenecks = false})).json);
}

Inventory racked(const Scenario& s) {
  return take_inventory(s.cluster, s.facility, node_budget(s.cluster, s.facility));
}

std::string hall_issue(const Sets& sets, std::string_view code) {
  const Scenario s = scenario_of(sets, false);
  return issue_of(check_hall(s, racked(s)), code);
}

Sets zone_keys(int index, int racks, int kilowatts, const char* cooling) {
  return {fmt::format("zone.{}.racks={}", index, racks),
          fmt::format("zone.{}.rack_power={} kW", index, kilowatts),
          fmt::format("zone.{}.cooling={}", index, cooling)};
}

// NVIDIA's DGX H100 SuperPOD design guide, table 7.
TEST(Circuits, GiveWhatNvidiaSays) {
  const auto kilowatts = [](const Sets& sets) {
    return circuit_capacity(flagship(sets).facility.electrical).value / 1e3;
  };
  EXPECT_NEAR(kilowatts({"electrical.phases=1", "electrical.breaker=63 A"}), 13.7, 0.1);
  EXPECT_NEAR(kilowatts({"electrical.voltage=400 V"}), 21, 0.1);
  EXPECT_NEAR(kilowatts({}), 21.8, 0.1);
  EXPECT_NEAR(kilowatts({"electrical.breaker=60 A", "electrical.derating=0.8"}), 32.7, 0.1);
}

TEST(Circuits, FourDgxH100TakeThreeAndLoseNothingWithOne) {
  const auto tree = json_of_hall(flagship({"facility.rack_power=41 kW"}))["electrical"];
  EXPECT_EQ(tree["circuits_per_rack"], 3);
  EXPECT_NEAR(tree["circuit_load_w"], 20400, 1e-6);
  EXPECT_NEAR(tree["phase_a"], 20400 / (std::numbers::sqrt3 * 415 * 0.95), 1e-9);
  EXPECT_NEAR(tree["phase_normal_a"], 13600 / (std::numbers::sqrt3 * 415 * 0.95), 1e-9);
  EXPECT_EQ(tree["feed_lost_speed"], 1);
}

TEST(Circuits, AnNvl72HasAWhipForEachShelfOnTwoFeeds) {
  const auto result = json_of_hall(case_scenario("moe.toml"));
  EXPECT_EQ(result["racks"]["feeds"], 2);
  EXPECT_EQ(result["electrical"]["circuits_per_rack"], 8);
  EXPECT_NEAR(result["electrical"]["circuit_load_w"], 33000, 1e-6);
  EXPECT_EQ(result["electrical"]["feed_lost_speed"], 1);
}

TEST(Circuits, OneThatIsSmallerThanASupplyIsAnObstacle) {
  EXPECT_THAT(hall_issue({"node.preset=dgx-h100", "cluster.nodes=4", "electrical.phases=1",
                          "electrical.voltage=120 V", "electrical.breaker=16 A"},
                         "circuit_limit"),
              HasSubstr("2.55 kW, and a circuit gives 1.82 kW"));
}

TEST(Circuits, BadKeysSayHowToMendThem) {
  const auto error = [](const Sets& sets) {
    return error_of("", Sets{"node.preset=dgx-h100", "cluster.nodes=1", "model.preset=llama-3-8b",
                             "training.seq_len=1024", "training.global_batch=8"} +
                            sets);
  };
  EXPECT_THAT(error({"electrical.phases=2"}), HasSubstr("one phase or three"));
  EXPECT_THAT(error({"electrical.voltage=415"}), HasSubstr("415 V"));
  EXPECT_THAT(error({"electrical.ramp_limit=10 MW"}), HasSubstr("MW/min"));
  EXPECT_THAT(error({"gpu.power_floor=800 W"}), HasSubstr("above the GPU's limit"));
  EXPECT_THAT(error({"zone.0.racks=4"}), HasSubstr("rack_power"));
  EXPECT_THAT(error({"facility.rack_power=40 kW", "zone.0.name=a", "zone.1.name=a"}),
              HasSubstr("two zones"));
  EXPECT_THAT(error({"facility.rack_power=40 kW", "zone.64.name=a"}), HasSubstr("keep to 64"));
  EXPECT_THAT(error({"fault.0.kind=feed-down", "fault.0.gpu=1"}), HasSubstr("every rack"));
}

TEST(LostFeed, TwoFeedsLeaveADgxB200TooLittleAndAFindingSaysSo) {
  const Result whole = run(case_scenario("two-feeds.toml"), {.bottlenecks = false});
  const auto finding = std::find_if(whole.findings.begin(), whole.findings.end(),
                                    [](const Finding& f) { return f.kind == "feed_loss"; });
  ASSERT_NE(finding, whole.findings.end());
  EXPECT_THAT(finding->what, HasSubstr("3 of 6 supplies give 9.90 kW of a 14.3 kW rating"));
  EXPECT_EQ(finding->set.at(0).second.text(), "n+1");

  Scenario down = case_scenario("two-feeds.toml", {"fault.0.kind=feed-down"});
  down.job = whole.scenario.job;
  down.free = {};
  const Result slowed = run(down, {.bottlenecks = false, .advice = false});
  EXPECT_LT(whole.supply.feed_lost_speed, 0.9);
  EXPECT_NEAR(whole.step->time / slowed.step->time, whole.supply.feed_lost_speed, 1e-9);
  EXPECT_LT(slowed.site.power.node_peak.value, 9900);
}

TEST(LostFeed, StopsAJobWithNoOther) {
  const Result result = run(flagship({"facility.redundancy=none", "fault.0.kind=feed-down"}));
  EXPECT_THAT(issue_of(result.issues, "feed_lost"), HasSubstr("the job stops"));
  EXPECT_EQ(result.supply.feed_lost_speed, 0);
  EXPECT_EQ(step_s(flagship({"fault.0.kind=feed-down"})), step_s(flagship()));
}

TEST(Oversubscription, NamesTheCapAndHoldsForAHeavierJob) {
  const auto result = json_of_hall(case_scenario("peak-gb300.toml"));
  EXPECT_THAT(result["obstacles"], IsEmpty());
  EXPECT_THAT(result["warnings"].dump(), HasSubstr("each GPU is capped"));
  const double cap = result["power"]["cap_w"];
  EXPECT_LT(cap, 1400);
  EXPECT_LE(result["racks"]["heat_w"], 130e3);

  const Sets burn{"node.preset=gb300-nvl72", "cluster.nodes=1",           "phase.0.flops=1e18",
                  "phase.0.precision=bf16",  "phase.0.matrix=true",       "facility.provision=peak",
                  "gpu.design_power=2000 W", "facility.rack_power=130 kW"};
  const Result heavy = run(scenario_of(burn + Sets{fmt::format("gpu.power_limit={} W", cap)}));
  EXPECT_GT(heavy.site.power.gpu_mean.value, cap * 0.95);
  EXPECT_LT(heavy.site.power.rack_peak.value, 130e3);
  EXPECT_THAT(
      issue_of(run(scenario_of(burn + Sets{"gpu.power_limit=1400 W"})).issues, "rack_limit"),
      HasSubstr("gpu.power_limit = "));
}

TEST(Oversubscription, GivesTheSpeedThatTheCapCosts) {
  const auto power =
      json_of_hall(flagship({"facility.provision=peak", "gpu.power_limit=450 W"}))["power"];
  EXPECT_EQ(power["cap_w"], 450);
  EXPECT_NEAR(power["cap_speed"], step_s(flagship()) / step_s(flagship({"gpu.power_limit=450 W"})),
              1e-9);
  EXPECT_TRUE(json_of_hall(flagship())["power"]["cap_w"].is_null());
}

TEST(Oversubscription, TheCapThatAnObstacleNamesIsTheHighestThatFits) {
  const Sets tight{"node.preset=dgx-h100", "cluster.nodes=128", "facility.provision=peak",
                   "facility.it_power=1 MW"};
  const std::string message = hall_issue(tight, "it_power");
  ASSERT_THAT(message, HasSubstr("too little"));
  const int cap = std::stoi(message.substr(message.find("= \"") + 3));
  EXPECT_EQ(hall_issue(tight + Sets{fmt::format("gpu.power_limit={} W", cap)}, "it_power"), "");
  EXPECT_NE(hall_issue(tight + Sets{fmt::format("gpu.power_limit={} W", cap + 5)}, "it_power"), "");
}

constexpr const char* kFixedSupply = R"(
node.preset = "dgx-h100"
model.preset = "llama-3-8b"
training = { seq_len = 4096, global_batch = 2520, tokens = "1T" }
parallel = { tp = 8 }
facility = { it_power = "100 kW", provision = "peak" }
plan.minimize = "time"
)";

TEST(Oversubscription, APlanGetsTheMostFromAFixedSupply) {
  const auto best =
      nlohmann::json::parse(answer_plan(text_document(kFixedSupply), {}).json)["results"][0];
  EXPECT_LE(best["power"]["it_provisioned_w"], 100e3);
  int fitted = 0;
  for (const int nodes : {9, 10, 12, 14, 15, 18}) {
    for (int cap = 300; cap <= 700; cap += 20) {
      const Scenario s =
          read_scenario(text_document(kFixedSupply, {fmt::format("cluster.nodes={}", nodes),
                                                     fmt::format("gpu.power_limit={} W", cap)}));
      if (racked(s).provisioned() > Watts{100e3}) continue;
      ++fitted;
      EXPECT_LE(best["step"]["time_s"], step_s(s) * 1.001) << nodes << " nodes at " << cap;
    }
  }
  EXPECT_GT(fitted, 20);
}

TEST(Oversubscription, APlanCapsAServiceThatTheSupplyCannotHold) {
  const std::string service = R"(
node.preset = "dgx-h100"
model.preset = "llama-3-8b"
inference = { prompt_len = 200, output_len = 800, requests_per_s = 1500 }
facility.provision = "peak"
)";
  const auto planned = [&](const Sets& sets) {
    return nlohmann::json::parse(answer_plan(text_document(service, sets), {}).json)["results"][0];
  };
  const double uncapped = planned({})["power"]["it_provisioned_w"];
  const auto capped = planned({fmt::format("facility.it_power={} W", uncapped * 0.93)});
  EXPECT_LT(capped["power"]["cap_w"], 700);
  EXPECT_LE(capped["power"]["it_provisioned_w"], uncapped * 0.93);
}

TEST(Zones, SwitchesStayWithinAnAirCooledRacksLimit) {
  const auto racks = json_of_hall(case_scenario("moe.toml"))["racks"];
  int air = 0;
  for (const auto& rack : racks["list"]) {
    if (rack["cooling"] != "air") continue;
    air += rack["count"].get<int>();
    EXPECT_LE(rack["nameplate_w"], 41e3);
  }
  EXPECT_EQ(air, racks["network"].get<int>() + racks["storage"].get<int>());
  EXPECT_GE(air, 3);
}

TEST(Zones, EachKindGoesWhereItCanBeCooled) {
  const Sets cluster{"node.preset=gb200-nvl72", "cluster.nodes=8"};
  const Inventory all = racked(
      scenario_of(cluster + zone_keys(0, 20, 20, "air") + zone_keys(1, 8, 140, "liquid"), false));
  for (const RackGroup& group : all.groups)
    EXPECT_EQ(group.zone, group.role == RackRole::kCompute ? 1 : 0);
  // Eight racks give 950 kW to their coolant: four units of 250 kW, and a spare.
  EXPECT_EQ(all.cdus, 5);
  EXPECT_THAT(hall_issue(cluster + zone_keys(0, 20, 20, "air") + zone_keys(1, 5, 140, "liquid"),
                         "too_few_racks"),
              HasSubstr("which has 5, so 3 too few"));
  EXPECT_THAT(hall_issue(cluster + zone_keys(0, 20, 140, "air"), "rack_limit"),
              HasSubstr("liquid-cooled"));
  EXPECT_THAT(hall_issue(cluster + zone_keys(0, 20, 120, "liquid"), "rack_limit"),
              HasSubstr("12 kW too little; raise zone.0.rack_power"));
}

TEST(Zones, NodesSpillIntoTheNextAtItsOwnDensity) {
  const Inventory all =
      racked(scenario_of(Sets{"node.preset=dgx-h100", "cluster.nodes=32"} +
                             zone_keys(0, 20, 21, "air") + zone_keys(1, 5, 41, "air"),
                         false));
  EXPECT_EQ(all.compute.racks, 5 + 6);
  EXPECT_LE(all.zone_use(), 1);
}

Sets random_hall(Random& random) {
  Sets sets{fmt::format("node.preset={}", random.pick({"dgx-h100", "dgx-b200", "dgx-b300",
                                                       "hgx-h200", "hgx-b200-liquid", "gb200-nvl72",
                                                       "gb300-tray", "mi355x-8x", "pcie-8x"})),
            fmt::format("cluster.nodes={}", 1 + random.below(40)),
            fmt::format("facility.redundancy={}", random.pick({"none", "n+1", "2n"})),
            fmt::format("facility.provision={}", random.pick({"nameplate", "peak"})),
            fmt::format("facility.headroom={}", random.pick({0.0, 0.1})),
            fmt::format("electrical.voltage={} V", random.pick({208, 400, 415, 480})),
            fmt::format("electrical.phases={}", random.pick({1, 3, 3})),
            fmt::format("electrical.breaker={} A", random.pick({32, 60, 63, 125})),
            fmt::format("electrical.derating={}", random.pick({0.8, 1.0}))};
  for (int zone = 0, zones = random.below(4); zone < zones; ++zone) {
    const bool liquid = random.below(3) > 0;
    sets = sets + zone_keys(zone, 2 + random.below(40),
                            liquid ? random.pick({60, 125, 180}) : random.pick({17, 30, 41}),
                            liquid ? "liquid" : "air");
  }
  if (random.below(3) == 0) sets = sets + Sets{"existing.0.node=dgx-a100", "existing.0.nodes=7"};
  return sets;
}

// Read back from the schedule, as an electrician would check it.
void expect_sound_schedule(const Scenario& s, const Inventory& inventory) {
  const CsvTable table(
      std::make_shared<const Source>(Source{"circuits.csv", circuit_schedule_csv(s, inventory)}),
      {"rack", "zone"});
  const Electrical& e = s.facility.electrical;
  const double limit = (e.phases == 3 ? std::numbers::sqrt3 : 1) * e.voltage.value *
                       e.breaker.value * e.derating * 0.95;
  std::map<int, double> racks;
  std::map<int, std::set<std::string_view>> feeds;
  for (const CsvTable::Row& row : table.rows()) {
    const auto cell = [&](const char* column) { return table.number(row, column).value_or(0); };
    EXPECT_LE(std::max(cell("load_w"), cell("feed_lost_w")), limit + 0.1);
    EXPECT_LE(std::max(cell("load_phase_a"), cell("feed_lost_phase_a")),
              e.breaker.value * e.derating + 0.01);
    if (s.facility.redundancy != Redundancy::kNone) {
      EXPECT_GE(cell("feed_lost_w"), cell("load_w"));
    }
    racks[static_cast<int>(cell("rack"))] += cell("load_w");
    feeds[static_cast<int>(cell("rack"))].insert(table.text(row, "feed"));
  }
  ASSERT_EQ(racks.size(), inventory.racks());
  for (const RackGroup& group : inventory.groups) {
    EXPECT_NEAR(racks.at(group.first + group.count - 1), group.provisioned.power.value, 10);
    EXPECT_EQ(feeds.at(group.first).size(), rack_feeds(s.facility.redundancy, {}).count);
  }
}

TEST(HallProperties, NothingIsOverItsLimitAndTheTreeSumsToTheSite) {
  int held = 0;
  for (unsigned seed = 0; seed < 120 * test_scale(); ++seed) {
    Random random(seed);
    const Sets sets = random_hall(random);
    SCOPED_TRACE(testing::PrintToString(sets));
    const Scenario s = scenario_of(sets, false);
    const Inventory inventory = racked(s);
    if (!messages_of(check_hall(s, inventory), Severity::kObstacle).empty()) continue;
    ++held;
    std::vector<int> taken(inventory.zones.size());
    std::vector<int> placed(inventory.items.size());
    for (const RackGroup& group : inventory.groups) {
      const Zone& zone = inventory.zones[group.zone];
      EXPECT_LE(group.provisioned.power.value,
                zone.rack_power.value * (1 - s.facility.headroom) + 1e-3);
      EXPECT_LE(group.provisioned.units, zone.rack_units);
      EXPECT_LE(group.cooling, zone.cooling);
      if (group.cooling < zone.cooling) {
        EXPECT_LE(group.provisioned.power.value, 41e3 + 1e-3);
      }
      taken[group.zone] += group.count;
      for (const auto& [item, count] : group.contents) placed[item] += count * group.count;
    }
    for (std::size_t zone = 0; zone < s.facility.zones.size(); ++zone)
      EXPECT_LE(taken[zone], s.facility.zones[zone].racks);
    for (std::size_t i = 0; i < placed.size(); ++i)
      EXPECT_EQ(placed[i],
                inventory.items[i].equipment.rack_units > 0 ? inventory.items[i].count : 0);
    expect_sound_schedule(s, inventory);
  }
  EXPECT_GT(held, 50);
}

TEST(HallProperties, TheRacksAndTheZonesSumToTheSitesDraw) {
  const auto result =
      json_of_hall(read_scenario(load_document(source_path("configs/examples/hall/leased.toml"))));
  for (const std::string figure : {"mean_w", "provisioned_w", "nameplate_w"}) {
    double racks = 0;
    for (const auto& rack : result["racks"]["list"])
      racks += rack[figure].get<double>() * rack["count"].get<double>();
    EXPECT_NEAR(racks / result["power"]["it_" + figure].get<double>(), 1, 1e-9) << figure;
  }
  double zones = 0;
  for (const auto& zone : result["racks"]["zones"]) zones += zone["mean_w"].get<double>();
  EXPECT_NEAR(zones * 1.15 / result["power"]["facility_mean_w"].get<double>(), 1, 1e-9);
}

TEST(HallProperties, AZonesNameStaysTextInTheSchedule) {
  const Scenario s = flagship({R"(zone.0.name="=1+1, east")"});
  EXPECT_THAT(circuit_schedule_csv(s, racked(s)), HasSubstr(R"(0,"'=1+1, east",compute,A,A1,6,)"));
}

}  // namespace
}  // namespace rackcast::test
