#include "studies/run/site.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "models/facility/cabling.h"
#include "report/export/orders.h"
#include "tests/support/scenarios.h"

namespace rackcast {
namespace {

using test::flagship;
using test::Sets;
using testing::Contains;
using testing::HasSubstr;

Result quick(const Scenario& scenario) { return run(scenario, {.bottlenecks = false}); }
Site site_of(const Sets& sets) { return quick(flagship(sets)).site; }

Sets with(Sets sets, const Sets& more) {
  sets.insert(sets.end(), more.begin(), more.end());
  return sets;
}

TEST(Racks, FourDgxH100AreRatedAt40Point8Kilowatts) {
  const Site site = site_of({"facility.rack_power=41 kW"});
  EXPECT_EQ(site.inventory.compute.each, 4);
  EXPECT_EQ(site.inventory.compute.racks, 32);
  EXPECT_DOUBLE_EQ(site.power.rack_nameplate.value, 40800);
}

TEST(Racks, TheLimitThatBindsIsNamed) {
  const auto pack = [](const Sets& sets) {
    const Packing packing = site_of(sets).inventory.compute;
    return std::pair(packing.each, packing.limited_by);
  };
  using enum RackLimit;
  EXPECT_EQ(pack({}), std::pair(3, kPower));
  EXPECT_EQ(pack({"facility.headroom=0.25"}), std::pair(2, kPower));
  EXPECT_EQ(pack({"facility.rack_power=100 kW"}), std::pair(6, kSpace));
  EXPECT_EQ(pack({"facility.rack_weight=420 kg"}),
            std::pair(2, kWeight));  // NVIDIA's weight for two
  EXPECT_EQ(pack({"facility.rack_cooling=15 kW"}), std::pair(1, kCooling));
  EXPECT_EQ(pack({"facility.nodes_per_rack=2"}), std::pair(2, kDesign));
  EXPECT_EQ(pack({"facility.provision=peak", "facility.rack_power=35 kW"}), std::pair(4, kPower));
  EXPECT_EQ(pack({"facility.provision=peak", "facility.rack_power=35 kW", "gpu.power_limit=500 W"}),
            std::pair(5, kPower));
}

TEST(Racks, WhatTheHallCannotTakeIsAnObstacleWithItsReason) {
  const auto obstacles = [](const Sets& sets) { return quick(flagship(sets)).obstacles; };
  EXPECT_THAT(obstacles({"facility.rack_power=8 kW"}), Contains(HasSubstr("takes 10.2 kW")));
  EXPECT_THAT(
      obstacles({"node.preset=gb200-nvl72", "facility.rack_power=140 kW", "facility.cooling=air"}),
      testing::ElementsAre(HasSubstr("liquid-cooled")));
  EXPECT_THAT(obstacles({"existing.0.node=gb200-nvl72", "existing.0.nodes=1"}),
              Contains(HasSubstr("NVL72 takes 132 kW")));
  EXPECT_THAT(obstacles({"facility.racks=43"}), Contains(HasSubstr("the hall has 43")));
  EXPECT_THAT(obstacles({"facility.power=1 MW"}), Contains(HasSubstr("the site has 1000 kW")));
  EXPECT_THAT(obstacles({"storage.capacity=10 TB"}), Contains(HasSubstr("holds 10 TB")));
}

TEST(Racks, ExistingNodesTakeRacksPowerAndPortsButCostNothing) {
  const Result alone = quick(flagship());
  const Result beside = quick(flagship({"existing.0.node=dgx-a100", "existing.0.nodes=32"}));
  EXPECT_EQ(beside.site.inventory.existing_racks, 6);
  EXPECT_EQ(beside.fabric.leaf_switches, 40);
  EXPECT_GT(beside.site.facility_provisioned.value,
            alone.site.facility_provisioned.value + 32 * 6500 * 1.3);
  EXPECT_EQ(beside.step->time, alone.step->time);
  for (const CostLine& line : beside.site.bill.lines)
    EXPECT_THAT(line.name, testing::Not(HasSubstr("A100")));
}

// Brookhaven measured a median of 7.92 kW (arXiv:2412.08602).
TEST(Power, ADgxH100InHeavyTrainingDrawsWhatWasMeasured) {
  const PowerSummary power = site_of({}).power;
  EXPECT_NEAR(power.node_mean.value, 7920, 792);
  EXPECT_LT(power.node_peak.value, 10200);
}

// arXiv:2603.16164: Llama 3 8B on four H100 of 94 GB. The figures do not name the stack, so
// FSDP stands for it.
TEST(Power, ThroughputUnderACapFollowsTheMeasuredCurve) {
  const auto step = [](int watts) {
    return test::step_s(test::scenario_of(
        {"gpu.preset=h100-96gb-hbm2e", "cluster.gpus=4", "model.preset=llama-3-8b",
         "training.seq_len=8192", "training.global_batch=4", "parallel.zero=3",
         "software.preset=fsdp", "gpu.power_limit=" + std::to_string(watts) + " W"}));
  };
  for (const auto& [watts, relative] :
       {std::pair{600, 0.966}, {500, 0.915}, {400, 0.821}, {300, 0.594}}) {
    EXPECT_NEAR(step(700) / step(watts), relative, 0.05) << watts;
  }
}

TEST(Power, HotAirLengthensTheStep) {
  EXPECT_EQ(test::step_s(flagship({"facility.inlet_temperature=30 C"})), test::step_s(flagship()));
  EXPECT_GT(test::step_s(flagship({"facility.inlet_temperature=113 F"})),
            test::step_s(flagship()) * 1.05);
}

TEST(Power, EnergyIsTheIntegralOfTheCurveAndThePartsSumToTheSite) {
  const Result result =
      quick(flagship({"reliability.gpu_mtbf=1e9 days", "checkpoint.interval=1000 days"}));
  const Site& site = result.site;
  Watts mean;
  for (const PowerSample& sample : site.power.curve)
    mean += sample.facility / static_cast<double>(site.power.curve.size());
  const double steps = 15e12 / (8192.0 * 2048);
  EXPECT_NEAR(site.run->energy / (mean * result.step->time * steps), 1, 1e-6);

  Watts parts = site.power.node_mean * 128;
  for (const Item& item : site.inventory.items) parts += item.equipment.typical_power * item.count;
  EXPECT_NEAR(parts * 1.3 / site.power.facility_mean, 1, 1e-9);
  EXPECT_THAT(site.power.swing / site.power.it_peak,
              testing::AllOf(testing::Gt(0.2), testing::Lt(0.8)));
}

// NVIDIA's bill of materials for 127 nodes (RA-11333-001, table 8).
TEST(Orders, A127NodePodHasAboutNvidiasParts) {
  const Site site =
      site_of({"cluster.nodes=127", "training.gpus=512", "facility.rack_power=41 kW"});
  const auto count = [&](Subsystem subsystem, const char* name) {
    const auto& items = site.inventory.items;
    return std::find_if(items.begin(), items.end(),
                        [&](const Item& item) {
                          return item.subsystem == subsystem &&
                                 item.equipment.name.find(name) != std::string::npos;
                        })
        ->count;
  };
  EXPECT_EQ(count(Subsystem::kComputeFabric, "QM9700"), 48);
  EXPECT_EQ(count(Subsystem::kComputeFabric, "fibre"), 2040);
  EXPECT_EQ(count(Subsystem::kComputeFabric, "transceiver"), 1536);
  EXPECT_EQ(count(Subsystem::kComputeFabric, "flat top"), 508);
  EXPECT_NEAR(count(Subsystem::kStorageFabric, "QM9700"), 16, 2);
  EXPECT_NEAR(count(Subsystem::kInBand, "SN4600C"), 8, 1);
  EXPECT_NEAR(site.inventory.racks(), 38, 3);
}

TEST(Orders, EveryCableHasTwoPortsOfItsOwnAndTheBillCountsThem) {
  for (const Sets& sets :
       {Sets{}, Sets{"node.preset=gb200-nvl72", "facility.rack_power=140 kW"},
        Sets{"node.preset=dgx-b300", "fabric.kind=spectrum-x", "fabric.planes=2"},
        Sets{"node.preset=dgx-b300", "fabric.switch=q3200"}, Sets{"node.nics=16"},
        Sets{"cluster.gpus=4096", "existing.0.node=dgx-a100", "existing.0.nodes=20"}}) {
    const Site site = site_of(sets);
    std::set<std::tuple<Subsystem, std::string, int>> ports;
    std::map<Subsystem, int> cables;
    for_each_cable(site.inventory, [&](const CableRun& cable) {
      ++cables[cable.network];
      for (const CableEnd& end : {cable.from, cable.to}) {
        ASSERT_TRUE(ports.emplace(cable.network, end.device, end.port).second) << end.device;
        ASSERT_LT(end.rack, site.inventory.racks());
      }
      ASSERT_GE(cable.metres, 2);
    });
    ASSERT_EQ(site.inventory.networks.size(), 4);
    for (const NetworkPlan& plan : site.inventory.networks)
      EXPECT_EQ(cables[plan.subsystem], plan.summary.cables);
  }
}

TEST(Orders, ANameThatLooksLikeAFormulaStaysText) {
  const Result result = quick(flagship({R"(node.name="=SUM(1,\"2\")+1")"}));
  EXPECT_THAT(bill_of_materials_csv(result.scenario, result.site.inventory),
              HasSubstr(R"(nodes,"'=SUM(1,""2"")+1",128,)"));
}

TEST(Storage, AStarvedJobRunsAtTheRateOfItsInput) {
  const Sets large{"training.sample_size=1 GB", "training.decode_rate=1 GB/s"};
  const Result slow_disks = run(flagship(with(large, {"storage.read_bandwidth=50 GB/s"})));
  EXPECT_NEAR(slow_disks.step->time.value, 2048 / 50.0, 1e-6);
  EXPECT_GT(slow_disks.step->breakdown[Activity::kInput].value, 20);
  EXPECT_EQ(slow_disks.bottlenecks.front().resource, Resource::kStorage);

  const Result few_cores = run(flagship(with(large, {"node.cpu_cores=2"})));
  EXPECT_NEAR(few_cores.step->time.value, 2048 / (32 * 2.0), 1e-6);
  EXPECT_EQ(few_cores.bottlenecks.front().resource, Resource::kHost);

  const Scenario cached =
      flagship(with(large, {"storage.read_bandwidth=50 GB/s", "storage.local_cache=true",
                            "training.dataset_size=100 TB"}));
  EXPECT_EQ(test::step_s(cached), test::step_s(flagship()));
}

// BigScience's notes: 2.3 TB, saved in 40 s.
TEST(Storage, BloomsCheckpointHasItsPublishedSizeAndTime) {
  const Sets bloom{"node.preset=dgx-a100",
                   "cluster.gpus=384",
                   "model.layers=70",
                   "model.hidden=14336",
                   "model.heads=112",
                   "model.vocab=250880",
                   "model.tied_embeddings=true",
                   "training.seq_len=2048",
                   "training.global_batch=2048",
                   "parallel.tp=4",
                   "parallel.pp=12",
                   "parallel.micro_batch=2",
                   "parallel.recompute=full",
                   "storage.write_bandwidth=57.5 GB/s"};
  const CheckpointCost blocking = quick(test::scenario_of(bloom)).site.checkpoint;
  EXPECT_NEAR(blocking.size.value, 2.3e12, 0.23e12);
  EXPECT_NEAR(blocking.stall.value, 40, 4);
  const CheckpointCost copied =
      quick(test::scenario_of(with(bloom, {"checkpoint.asynchronous=true"}))).site.checkpoint;
  EXPECT_LT(copied.stall.value, 1);
  EXPECT_GT(copied.write, blocking.write);
}

// arXiv:2407.21783: 419 interruptions in 54 days, and over 90% effective training time.
TEST(Failures, Llama3HasItsPublishedInterruptionsAndGoodput) {
  const WholeRun run = *site_of({"cluster.gpus=16384", "model.preset=llama-3-405b", "parallel.tp=8",
                                 "parallel.cp=1", "parallel.pp=16", "parallel.vpp=8"})
                            .run;
  EXPECT_NEAR(run.outcome.interruptions * 54 / (run.outcome.length / kDay), 419, 10);
  EXPECT_NEAR(run.goodput, 0.9, 0.03);
  EXPECT_GT(run.outcome.p90, run.outcome.median);
}

TEST(Failures, TheBestIntervalIsYoungsAndTheRunTakesDalysTime) {
  const RunShape shape{.work = 100 * kDay,
                       .step = Seconds{1},
                       .mtbf = Seconds{36000},
                       .stall = Seconds{20},
                       .restart = Seconds{600}};
  const Seconds interval = best_interval(shape);
  EXPECT_NEAR(interval.value, std::sqrt(2 * 20 * 36000.0) - 2 * 20 / 3.0,
              2);  // with Daly's next term
  for (const double tau : {interval.value, 10000.0}) {
    const double daly = 36000 * std::exp(600 / 36000.0) * std::expm1((tau + 20) / 36000) / tau;
    EXPECT_NEAR(simulate_run(shape, Seconds{tau}, 0)->length / shape.work, daly, 0.004);
  }
  EXPECT_EQ(simulate_run(shape, interval, 1)->median, simulate_run(shape, interval, 1)->median);
}

TEST(Failures, WithNoSparesTheJobWaitsForRepairs) {
  const Result none = quick(flagship({"reliability.spare_nodes=0"}));
  // With no spare, each of the 128 nodes must be up. A node is repaired 4.2 times in 1,000 days of
  // running, for 132.8 h; two that leave together overlap a little.
  const double waiting = 128 * 4.2e-3 * 132.8 / 24;
  EXPECT_NEAR(none.site.run->goodput / site_of({}).run->goodput, 1 / (1 + waiting), 0.02);
  EXPECT_THAT(none.warnings, Contains(HasSubstr("waiting for repairs")));
  const Result four = quick(flagship(
      {"cluster.nodes=132", "reliability.spare_nodes=4", "reliability.repair_time=1 day"}));
  EXPECT_EQ(four.scenario.job.training.gpus, 1024);
  EXPECT_NEAR(four.site.run->goodput, site_of({}).run->goodput, 0.003);
  EXPECT_GT(four.site.bill.capex, none.site.bill.capex + 4 * 300e3);
  EXPECT_GT(four.site.power.it_mean.value, none.site.power.it_mean.value + 4 * 1800);
}

TEST(Failures, ARunThatCannotAdvanceIsAnObstacle) {
  EXPECT_THAT(quick(flagship({"reliability.gpu_mtbf=10 h"})).obstacles,
              Contains(HasSubstr("hardly advance")));
}

TEST(Cost, AQuotedTotalIsSpreadOverTheYearsAsABuyerWouldByHand) {
  const Site site =
      site_of({"cost.capex=40e6", "cost.years=4", "cost.utilization=1", "cost.support_per_year=1e6",
               "cost.rack_per_month=2000", "cost.electricity_per_kwh=0.1"});
  const double days = site.run->outcome.median / kDay;
  const double by_hand = (10e6 + 1e6 + 24000.0 * site.inventory.racks()) * days / 365.25 +
                         site.run->energy.value / 3.6e6 * 0.1;
  EXPECT_EQ(site.bill.capex, 40e6);
  EXPECT_NEAR(site.bill.chosen.per_run / by_hand, 1, 1e-3);
  EXPECT_NEAR(site.bill.chosen.per_gpu_hour * 1024 * 24 * days / by_hand, 1, 1e-3);
  for (const CostLine& line : site.bill.lines) EXPECT_EQ(line.unit.basis, "") << line.name;
}

TEST(Cost, QuotedLinesReplaceTheirEstimatesAndTheRestConvert) {
  const Sets quotes{"node.price=250000", "fabric.price=3e6", "storage.price=1e6"};
  const double estimated = site_of(quotes).bill.capex - 36e6;
  EXPECT_THAT(estimated, testing::AllOf(testing::Gt(0), testing::Lt(3e6)));
  EXPECT_NEAR(site_of(with(quotes, {"cost.currency=EUR", "cost.usd_rate=0.5"})).bill.capex,
              36e6 + estimated / 2, 1);
  EXPECT_THAT(site_of({}).bill.lines.front().unit.basis, HasSubstr("estimate of 20"));
}

TEST(Cost, BuyingAndRentingMeetAtTheBreakEvenUtilization) {
  const Site rented = site_of({"cost.gpu_hour=4"});
  EXPECT_EQ(rented.bill.capex, 0);
  EXPECT_NEAR(rented.bill.chosen.per_run, 4 * 1024 * 24 * (rented.run->outcome.median / kDay), 1);
  const Bill even =
      site_of({"cost.gpu_hour=4", "cost.utilization=" + std::to_string(*rented.bill.break_even)})
          .bill;
  EXPECT_NEAR(even.buying.per_gpu_hour, 4, 1e-3);
}

TEST(Cost, TwoWorkstationsNeedOnlyASwitchBetweenThem) {
  const auto parts = [](const char* nodes) {
    const Scenario s = test::scenario_of({"node.preset=workstation-4x3090", nodes}, false);
    return take_inventory(s.cluster, s.facility, s.cluster.node.max_power).items.size();
  };
  EXPECT_EQ(parts("cluster.nodes=1"), 1);
  EXPECT_EQ(parts("cluster.nodes=2"), 3);
}

TEST(Jobs, AutoTakesTheMostGpusThatTheLayoutDivides) {
  EXPECT_EQ(flagship({"cluster.nodes=127", "training.gpus=auto"}).job.training.gpus, 512);
}

}  // namespace
}  // namespace rackcast
