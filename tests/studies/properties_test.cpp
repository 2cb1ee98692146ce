// What must hold of every scenario, over seeded random ones.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "sim/simgrid/client.h"
#include "studies/validate/validate.h"
#include "tests/support/scenarios.h"
#include "workloads/registry.h"
#include "workloads/timed_shapes.h"
#include "workloads/training/space.h"

namespace rackcast {
namespace {

using test::Variety;

// Calls `check` on each scenario that faults do not cut in two.
template <class Check>
void for_random_scenarios(Variety variety, unsigned count, Check check) {
  count *= test::test_scale();
  unsigned cut = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    const test::Sets sets = test::random_sets(seed, variety);
    SCOPED_TRACE(testing::PrintToString(sets));
    try {
      check(test::scenario_of(sets));
    } catch (const Infeasible&) {
      ++cut;
    }
  }
  EXPECT_LE(cut, variety == Variety::kIrregular ? count / 4 : 0);
}

void report(const char* what, const std::vector<double>& gaps) {
  std::cout << what << ", over " << gaps.size() << " scenarios: median "
            << 100 * errors_of(gaps).median << "%, 90th percentile " << 100 * errors_of(gaps).p90
            << "%, from " << 100 * quantile(gaps, 0) << "% to " << 100 * quantile(gaps, 1) << "%\n";
}

void expect_consistent(const Scenario& s) {
  const Step step = simulate_step(s.job, s.cluster, {.engine = engine_for(s.cluster)});
  Seconds sum;
  for (const Seconds part : step.breakdown.values) {
    EXPECT_GE(part.value, 0);
    sum += part;
  }
  EXPECT_NEAR(sum / step.time, 1, 1e-6);
  const Flops flops = training_flops_per_token(s.job.model, s.job.training.seq_len) *
                      s.job.training.tokens_per_step();
  EXPECT_GT(step.breakdown[Activity::kCompute],
            flops / (s.cluster.gpu.peak(s.job.training.precision) * s.job.training.gpus));
  EXPECT_GT(step.gpu_mean, s.cluster.gpu.idle_power);
  EXPECT_LE(step.gpu_mean, step.power.peak(1));
  EXPECT_LE(step.power.peak(1).value, s.cluster.gpu.power_limit.value * (1 + 1e-9));
  for (const LinkUse& link : step.busiest_links) EXPECT_LE(link.utilization, 1 + 1e-5) << link.name;
}

TEST(Steps, TheBreakdownSumsToTheStepAndNothingPassesItsLimit) {
  for (const Variety variety : {Variety::kLinedUp, Variety::kAwkward, Variety::kIrregular}) {
    for_random_scenarios(variety, 60, expect_consistent);
  }
}

// A faster part can reorder flows and so delay one that the step waits for; 1% allows for that.
TEST(Steps, DoublingAResourceDoesNotSlowAStep) {
  for (const Variety variety : {Variety::kLinedUp, Variety::kAwkward}) {
    for_random_scenarios(variety, 60, [](const Scenario& s) {
      for (const auto& [resource, speedup] :
           bottlenecks_of({s, workload_for(s.job).simulate(s.job, s.cluster, {Engine::kFolded})})) {
        EXPECT_GT(speedup, 0.99) << name_of(resource);
        EXPECT_TRUE(speedup < 2.05 || resource == Resource::kPowerLimit)
            << name_of(resource) << speedup;
      }
    });
  }
}

TEST(Steps, NoneIsFasterThanItsFloor) {
  for_random_scenarios(Variety::kAwkward, 100, [](const Scenario& s) {
    EXPECT_LE(step_time_floor(s.job, s.cluster), step_time(s.job, s.cluster));
  });
}

// Returns how far the tightest bound lies below the step.
double expect_bounded(const Scenario& s) {
  const Stages stages(s.job);
  const Step step = simulate_step(s.job, s.cluster);
  RoughFloor floor(s.job, s.cluster, stages);
  EXPECT_LE(floor.of_present_cut(), step.time);
  EXPECT_LE(floor.along_schedule(), step.time);

  for (const bool with_graphs : {false, true}) {
    TimedShapes shapes;
    StageBlocks* blocks = shapes.split_of(s.job);
    if (blocks == nullptr) break;
    blocks->count(s.job);
    const Watts above_idle = step.gpu_mean - s.cluster.gpu.idle_power;
    for (TimedShape* shape : {&shapes.of(s.job), &shapes.family_of(s.job)}) {
      const LayoutScreen screen = shape->screen(s.job, s.cluster, *blocks, with_graphs);
      EXPECT_LE(screen.time, step.time);
      EXPECT_LE(screen.energy, above_idle * step.time * s.job.training.gpus);
    }
    EXPECT_LE(shapes.family_of(s.job).saved(s.job, *blocks),
              shapes.of(s.job).saved(s.job, *blocks) * (1 + 1e-9));
  }
  return floor.along_schedule() / step.time - 1;
}

TEST(Steps, NoneIsFasterThanTheBoundsThatASearchPrunesBy) {
  std::vector<double> gaps;
  for (const Variety variety : {Variety::kLinedUp, Variety::kAwkward}) {
    for_random_scenarios(variety, 200, [&](Scenario s) {
      if (gaps.size() % 2 == 1) s.job.training.global_batch *= 7;
      gaps.push_back(expect_bounded(s));
    });
  }
  report("the tightest bound against the step", gaps);
}

// Here the data-parallel collectives are much of the step.
TEST(Steps, NoneIsFasterThanThoseBoundsOnThousandsOfGpus) {
  std::vector<double> gaps;
  for (const auto& [node, nodes] : {std::pair{"dgx-b200", 512}, {"gb200-nvl72", 64}}) {
    for (const char* model : {"llama-3-70b", "qwen3-235b-a22b"}) {
      for (const char* stack : {"nemo", "torchtitan"}) {
        Scenario s = test::scenario_of(
            {fmt::format("node.preset={}", node), fmt::format("cluster.nodes={}", nodes),
             fmt::format("model.preset={}", model), fmt::format("software.preset={}", stack),
             "training.gpus=4096", "training.seq_len=4096", "training.global_batch=2048"});
        const std::vector<LayoutCandidate> space = own_space(s).all();
        test::Random random(21);
        for (unsigned i = 0; i < 12 * test::test_scale(); ++i) {
          space.at(random.below(static_cast<int>(space.size()))).apply(s.job);
          SCOPED_TRACE(fmt::format("{} {} {} {}", node, model, stack, layout_text(s.job)));
          gaps.push_back(expect_bounded(s));
        }
      }
    }
  }
  report("the tightest bound against the step", gaps);
}

TEST(Steps, OneThatIsSeenToSettleIsAsLongAsWhenPlayedWhole) {
  std::vector<double> gaps;
  unsigned all = 0;
  test::Random random(21);
  for (const Variety variety : {Variety::kLinedUp, Variety::kAwkward, Variety::kIrregular}) {
    for_random_scenarios(variety, 40, [&](Scenario s) {
      const Parallel& p = s.job.parallel;
      const int microbatches = (11 + random.below(6)) * p.pp + random.pick({0, 0, p.pp - 1});
      s.job.training.global_batch = std::min(microbatches, 16 * p.pp) * s.job.dp() * p.micro_batch;
      if (random.below(8) == 0)
        s.cluster.storage.read_bandwidth = Bandwidth{random.between(1e4, 1e6)};
      StepOptions options{.engine = engine_for(s.cluster), .time_only = true};
      const Step step = simulate_step(s.job, s.cluster, options);
      ++all;
      if (step.microbatches_played == s.job.microbatches()) return;
      options.no_shortcut = true;
      gaps.push_back(step.time / simulate_step(s.job, s.cluster, options).time - 1);
      EXPECT_NEAR(gaps.back(), 0, 1e-6);
    });
  }
  EXPECT_GT(gaps.size(), all / 8);
  report("a settled step against the whole", gaps);
}

TEST(Steps, EachBottleneckIsWhatSimulatingItsReliefGives) {
  for (const Variety variety : {Variety::kLinedUp, Variety::kAwkward}) {
    int index = 0;
    for_random_scenarios(variety, 20, [&](Scenario s) {
      if (++index % 2 == 0) s.cluster.storage.read_bandwidth = Bandwidth{1000.0 * index * index};
      const JobProfile profile = workload_for(s.job).simulate(s.job, s.cluster, {Engine::kFolded});
      for (const auto& [resource, speedup] : bottlenecks_of({s, profile})) {
        EXPECT_NEAR(speedup, test::step_s(s) / test::step_s(relieved(s, resource)), 1e-9)
            << name_of(resource);
      }
    });
  }
}

TEST(Engines, FoldedEqualsFullWhereGroupsLineUpWithTheHardware) {
  std::vector<double> gaps;
  for_random_scenarios(Variety::kLinedUp, 200, [&](const Scenario& s) {
    gaps.push_back(test::step_s(s) / test::step_s(s, Engine::kFull) - 1);
    EXPECT_NEAR(gaps.back(), 0, 1e-3);
  });
  report("folded against full, lined up", gaps);
}

TEST(Engines, ElsewhereFoldedSaysThatItIsNotExactAndStaysClose) {
  std::vector<double> gaps;
  for_random_scenarios(Variety::kAwkward, 200, [&](const Scenario& s) {
    const Step folded = simulate_step(s.job, s.cluster);
    const double gap = folded.time.value / test::step_s(s, Engine::kFull) - 1;
    EXPECT_TRUE(!folded.exact || std::abs(gap) < 1e-3) << gap;
    if (!folded.exact) gaps.push_back(gap);
  });
  EXPECT_LT(errors_of(gaps).median, 0.01);
  EXPECT_LT(errors_of(gaps).p90, 0.15);
  report("folded against full, not lined up", gaps);
}

TEST(Engines, TheOneThatIsChosenIsWithinFivePercentOfFull) {
  std::vector<double> gaps;
  for_random_scenarios(Variety::kAwkward, 200, [&](const Scenario& s) {
    const Step chosen = step_in(workload_for(s.job).simulate(s.job, s.cluster, {}));
    gaps.push_back(chosen.time.value / test::step_s(s, Engine::kFull) - 1);
    EXPECT_NEAR(gaps.back(), 0, 0.05);
  });
  report("the chosen engine against full, not lined up", gaps);
}

// Where a taper seems to cost next to nothing, `folded` is not checked against `full`.
TEST(Engines, TheOneThatIsChosenIsNearFullUnderAnyTaper) {
  std::vector<double> gaps;
  test::Random random(21);
  for_random_scenarios(Variety::kLinedUp, 150, [&](Scenario s) {
    s.cluster.fabric.oversubscription = {random.pick({1.3, 1.5, 2.0, 3.0, 4.0})};
    s.cluster.fabric.switch_ports = random.pick({9, 10, 12, 14, 20});
    const Step chosen = step_in(workload_for(s.job).simulate(s.job, s.cluster, {}));
    gaps.push_back(chosen.time.value / test::step_s(s, Engine::kFull) - 1);
    EXPECT_NEAR(gaps.back(), 0, 0.03);
  });
  report("the chosen engine against full, tapered", gaps);
}

TEST(Engines, TheTwoLengthsOfALongStepGiveTheSameSideBySide) {
  const Scenario s = test::flagship({"cluster.gpus=256", "fabric.routing=ecmp",
                                     "fabric.switch_ports=16", "training.global_batch=1024"});
  const Stages stages(s.job);
  StepOptions options{.engine = Engine::kFull};
  const Step in_turn = simulate_stages(s.job, stages, s.cluster, options, {.jobs = 1});
  const Step beside = simulate_stages(s.job, stages, s.cluster, options, {.jobs = 2});
  ASSERT_LT(in_turn.microbatches_played, s.job.microbatches());
  EXPECT_EQ(beside.time, in_turn.time);
  EXPECT_EQ(beside.gpu_mean, in_turn.gpu_mean);
  EXPECT_EQ(beside.breakdown.values, in_turn.breakdown.values);
  options.no_shortcut = true;
  EXPECT_NEAR(beside.time / simulate_step(s.job, s.cluster, options).time, 1, 1e-3);

  options = {.engine = Engine::kFull, .progress = [](double /*share*/) { throw Interrupted(); }};
  EXPECT_THROW(simulate_stages(s.job, stages, s.cluster, options, {.jobs = 2}), Interrupted);
}

TEST(Engines, EachBusyLinkOfALongStepIsExtendedFromItsOwnUse) {
  const Scenario s =
      test::flagship({"cluster.gpus=128", "fabric.routing=ecmp", "fabric.switch_ports=16",
                      "fabric.oversubscription=3", "training.global_batch=512"});
  const Step extended = simulate_step(s.job, s.cluster, {.engine = Engine::kFull});
  const Step whole =
      simulate_step(s.job, s.cluster, {.engine = Engine::kFull, .no_shortcut = true});
  ASSERT_LT(extended.microbatches_played, whole.microbatches_played);
  int compared = 0;
  for (const LinkUse& link : extended.busiest_links) {
    for (const LinkUse& same : whole.busiest_links) {
      if (same.name != link.name) continue;
      EXPECT_NEAR(link.utilization / same.utilization, 1, 0.02) << link.name;
      ++compared;
    }
  }
  EXPECT_GE(compared, 6);
}

// A step that is inspected plays every rank.
TEST(Engines, FoldingTwinsChangesNothingThatFullReports) {
  std::vector<double> gaps;
  for (const Variety variety : {Variety::kLinedUp, Variety::kAwkward, Variety::kIrregular}) {
    for_random_scenarios(variety, 60, [&](const Scenario& s) {
      const Step folded = simulate_step(s.job, s.cluster, {.engine = Engine::kFull});
      const Step whole = simulate_step(
          s.job, s.cluster, {.engine = Engine::kFull, .inspect = [](const auto&, const auto&) {}});
      gaps.push_back(folded.time / whole.time - 1);
      EXPECT_NEAR(gaps.back(), 0, 1e-5);
      EXPECT_NEAR(folded.gpu_mean / whole.gpu_mean, 1, 1e-5);
      EXPECT_NEAR(folded.breakdown[Activity::kCompute] / whole.breakdown[Activity::kCompute], 1,
                  1e-5);
      EXPECT_NEAR(folded.power.peak(1) / whole.power.peak(1), 1, 1e-4);
      ASSERT_EQ(folded.busiest_links.size(), whole.busiest_links.size());
      for (std::size_t i = 0; i < whole.busiest_links.size(); ++i)
        EXPECT_NEAR(folded.busiest_links[i].utilization, whole.busiest_links[i].utilization, 1e-5);
    });
  }
  report("full against every rank", gaps);
}

// These stages are too long, or too uneven, for the random scenarios to reach.
TEST(Engines, FoldedLaysFewLinksOfALongStageAndStillAgreesWithFull) {
  for (const test::Sets& sets : std::vector<test::Sets>{
           {"cluster.gpus=4096", "fabric.oversubscription=3", "training.global_batch=512"},
           {"node.preset=gb200-nvl72", "cluster.gpus=4104", "training.gpus=4096",
            "training.global_batch=512"}}) {
    const Scenario s = test::flagship(sets);
    EXPECT_NEAR(test::step_s(s) / test::step_s(s, Engine::kFull), 1, 0.02) << sets.front();
  }
}

TEST(Engines, OneSlowGpuAmongManyNeedsTheMemoryOfAFewLanes) {
  using test::operator+;
  const test::Sets slow{"fault.0.kind=slow-gpu", "fault.0.gpu=5", "fault.0.factor=0.8"};
  const auto step = [&](const test::Sets& size) {
    const Scenario s = test::flagship(size + slow);
    return simulate_step(s.job, s.cluster, {.engine = Engine::kFull, .memory_budget = 50 * kMiB});
  };
  const Step large = step({"cluster.gpus=16384", "training.global_batch=32768"});
  EXPECT_EQ(large.holdback.value().rank, 5);
  EXPECT_NEAR(large.time / step({}).time, 1, 0.01);
  EXPECT_EQ(large.power.curves.size() * large.power.ranks_per_curve, 16384);
  EXPECT_FALSE(large.power.curve(large.power.curves.size() - 1).empty());
}

TEST(Engines, FullAgreesWithSimGridEvenUnderCongestionAndFaults) {
  if (!sim::find_simgrid_worker()) {
    ASSERT_EQ(std::getenv("RACKCAST_TESTS_NEED_SIMGRID"), nullptr);
    GTEST_SKIP() << "SimGrid is not installed";
  }
  std::vector<double> gaps;
  for (const Variety variety : {Variety::kLinedUp, Variety::kAwkward, Variety::kIrregular}) {
    for_random_scenarios(variety, variety == Variety::kIrregular ? 60 : 20, [&](const Scenario& s) {
      gaps.push_back(test::step_s(s, Engine::kSimgrid) / test::step_s(s, Engine::kFull) - 1);
      EXPECT_NEAR(gaps.back(), 0, 1e-2);
    });
  }
  report("simgrid against full", gaps);
}

}  // namespace
}  // namespace rackcast
