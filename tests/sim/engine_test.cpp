#include "sim/engine.h"

#include <gtest/gtest.h>

#include <map>

#include "models/parallel/step_graph.h"
#include "sim/fair_share.h"
#include "tests/support/scenarios.h"

namespace rackcast::sim {
namespace {

template <class A, class B>
concept Addable = requires(A a, B b) {
  a + b;
};

static_assert(std::is_same_v<decltype(Bytes{} / Bandwidth{}), Seconds>);
static_assert(std::is_same_v<decltype(Watts{} * Seconds{}), Joules>);
static_assert(Addable<Bytes, Bytes> && !Addable<Bytes, Seconds> && !Addable<Bytes, double>);
static_assert(400 * kGbitps == 50 * kGBps);

TEST(Engine, AStreamRunsItsTasksInOrder) {
  TaskGraph graph;
  Stream stream;
  graph.add(stream, {Seconds{2}});
  const TaskId second = graph.add(stream, {Seconds{3}});
  const TaskId apart = graph.add({Seconds{4}});
  const TaskId both = graph.join(std::array{second, apart});
  const Timeline timeline = simulate(graph);
  EXPECT_EQ(timeline.start[second].value, 2);
  EXPECT_EQ(timeline.end[apart].value, 4);
  EXPECT_EQ(timeline.end[both].value, 5);
  EXPECT_EQ(last_predecessors(graph, timeline)[both], second);
}

TEST(Engine, ACycleIsReported) {
  TaskGraph graph;
  const TaskId a = graph.add({Seconds{1}});
  const TaskId b = graph.add({Seconds{1}});
  graph.order(a, b);
  graph.order(b, a);
  EXPECT_THROW(simulate(graph), std::logic_error);
}

TEST(Flows, AFlowSpeedsUpWhenItsNeighbourEnds) {
  TaskGraph graph;
  const LoadId link = graph.add_load({{{graph.add_resource(10), 1}}, {}});
  const TaskId small = graph.add({{}, 10, link});
  const TaskId large = graph.add({{}, 30, link});
  const Timeline timeline = simulate(graph);
  EXPECT_DOUBLE_EQ(timeline.end[small].value, 2);
  EXPECT_DOUBLE_EQ(timeline.end[large].value, 4);
}

// One long flow crosses both links. It gets half of the narrow one, and leaves the rest of the
// wide.
TEST(Flows, TheParkingLotIsSharedMaxMinFairly) {
  TaskGraph graph;
  const ResourceId narrow = graph.add_resource(2);
  const ResourceId wide = graph.add_resource(10);
  graph.add({{}, 1, graph.add_load({{{narrow, 1}, {wide, 1}}, {}})});
  graph.add({{}, 1, graph.add_load({{{narrow, 1}}, {}})});
  graph.add({{}, 9, graph.add_load({{{wide, 1}}, {}})});
  for (const Seconds end : simulate(graph).end) EXPECT_DOUBLE_EQ(end.value, 1);
}

TEST(Flows, AHoldTakesCapacityWhileItsTaskWorks) {
  TaskGraph graph;
  const ResourceId sms = graph.add_resource(1);
  const TaskId kernel = graph.add({{}, 3, graph.add_load({{{sms, 1}}, {}})});
  graph.add({{}, 2, graph.add_load({{{graph.add_resource(1), 1}}, {{sms, 0.25}}})});
  EXPECT_DOUBLE_EQ(simulate(graph).end[kernel].value, 3.5);
}

TEST(Flows, OneThatIsRemovedBeforeItIsSolvedLeavesNoTrace) {
  TaskGraph graph;
  const LoadId link = graph.add_load({{{graph.add_resource(12), 1}}, {}});
  FairShare share(graph);
  const FairShare::FlowId first = share.add(link);
  share.remove(share.add(link));
  const FairShare::FlowId second = share.add(link);
  share.remove(share.add(link));
  EXPECT_EQ(share.solve().size(), 2);
  EXPECT_DOUBLE_EQ(share.rate(first), 6);
  EXPECT_DOUBLE_EQ(share.rate(second), 6);
}

// Checks the definition of max-min fairness, and that all work is done, between every two events.
void expect_fair_throughout(const TaskGraph& graph) {
  std::map<TaskId, double> rates;
  std::vector<double> done(graph.tasks().size());
  Seconds since;
  const auto check_interval = [&](Seconds now) {
    std::vector<double> capacity = graph.capacities();
    std::vector<double> used(capacity.size());
    std::vector<double> fastest(capacity.size());
    for (const auto& [task, rate] : rates) {
      done[task] += rate * (now - since).value;
      const Load& load = graph.loads()[graph.tasks()[task].load];
      for (const auto& [r, amount] : load.holds) {
        capacity[r] = std::max(capacity[r] - amount, graph.capacities()[r] * kUnholdableShare);
      }
      for (const auto& [r, weight] : load.demands) {
        used[r] += weight * rate;
        fastest[r] = std::max(fastest[r], rate);
      }
    }
    for (const auto& [task, rate] : rates) {
      bool limited = false;
      for (const Demand& demand : graph.loads()[graph.tasks()[task].load].demands) {
        const ResourceId r = demand.resource;
        ASSERT_LE(used[r], capacity[r] * (1 + 1e-6));
        limited =
            limited || (used[r] >= capacity[r] * (1 - 1e-6) && rate >= fastest[r] * (1 - 1e-6));
      }
      ASSERT_TRUE(limited) << "task " << task << " could go faster";
    }
  };
  Observer observer;
  observer.rate = [&](Seconds now, TaskId task, double rate) {
    if (now > since) check_interval(now);
    since = now;
    rates[task] = rate;
    if (rate == 0) rates.erase(task);
  };
  simulate(graph, observer);
  for (TaskId task = 0; task < done.size(); ++task) {
    const Task& spec = graph.tasks()[task];
    if (spec.work == 0) continue;
    const Demand first = graph.loads()[spec.load].demands.front();
    const double tolerance =
        2 * kTimeTolerance.value * graph.capacities()[first.resource] / first.weight;
    ASSERT_NEAR(done[task], spec.work, spec.work * 1e-6 + tolerance);
  }
}

TEST(Flows, NoLinkCarriesMoreThanItsCapacityOnRandomGraphs) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    TaskGraph graph;
    const int resources = 1 + random.below(12);
    for (int r = 0; r < resources; ++r)
      graph.add_resource(random.pick({1.0, 2.0, random.between(0.5, 5)}));
    const auto any_resource = [&] { return static_cast<ResourceId>(random.below(resources)); };
    for (int task = 0; task < 40; ++task) {
      Load load;
      for (int i = random.below(4); i >= 0; --i)
        load.demands.push_back({any_resource(), random.pick({1.0, 1.0, 0.5, 3.0})});
      if (random.below(10) == 0) load.holds.push_back({any_resource(), 0.2});
      const TaskId id =
          graph.add({Seconds{1.0 * random.below(4)}, random.between(0.1, 5), graph.add_load(load)});
      if (id > 0 && random.below(2) == 0) graph.order(random.below(task), id);
    }
    expect_fair_throughout(graph);
  }
}

TEST(Flows, RingsOfManyLinksShareFairlyWithShortFlows) {
  constexpr int kLinks = 400;
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    TaskGraph graph;
    for (int link = 0; link < kLinks; ++link) graph.add_resource(random.between(1, 2));
    for (int task = 0; task < 400; ++task) {
      const bool ring = task < 3;
      Load load;
      for (int i = 0; i < (ring ? 2 * kLinks : 3); ++i)
        load.demands.push_back({static_cast<ResourceId>(random.below(kLinks)), ring ? 0.25 : 1});
      graph.add({Seconds{random.between(0, 3)}, random.between(0.5, 3), graph.add_load(load)});
    }
    expect_fair_throughout(graph);
  }
}

// With many loads the engine groups events of one time, and reads ahead.
TEST(Flows, ThousandsThatStartInGroupsShareFairly) {
  constexpr int kLinks = 300;
  for (unsigned seed = 0; seed < 2; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    TaskGraph graph;
    for (int link = 0; link < kLinks; ++link) graph.add_resource(1);
    const auto any_link = [&] { return static_cast<ResourceId>(random.below(kLinks)); };
    for (int group = 0; group < 150; ++group) {
      const TaskId start = graph.add({Seconds{0.5 * random.below(40)}});
      for (int flow = 0; flow < 8; ++flow) {
        Load load{{{any_link(), 1}, {any_link(), 0.5}, {any_link(), 0.5}}};
        if (random.below(20) == 0) load.holds.push_back({any_link(), 0.3});
        graph.order(start, graph.add({Seconds{0.25}, group < 2 ? 9.0 : 1.0, graph.add_load(load)}));
      }
    }
    expect_fair_throughout(graph);
  }
}

// Alone it would end at 4. It shares the link from 1 to 3, and so ends at 5.
TEST(Flows, OneThatSlowsAndSpeedsUpAgainEndsOnceAndLater) {
  TaskGraph graph;
  const LoadId link = graph.add_load({{{graph.add_resource(1), 1}}});
  const TaskId slowed = graph.add({Seconds{}, 4, link});
  graph.add({Seconds{1}, 1, link});
  const Timeline timeline = simulate(graph);
  EXPECT_DOUBLE_EQ(timeline.end[slowed].value, 5);
  EXPECT_DOUBLE_EQ(timeline.length.value, 5);
}

// As under ECMP: equal links fill in simple ratios, so most rates and many events tie.
TEST(Flows, EqualLinksShareFairlyWhereRatesTie) {
  constexpr int kLinks = 60;
  for (unsigned seed = 0; seed < 40 * test::test_scale(); ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    TaskGraph graph;
    for (int link = 0; link < kLinks; ++link) graph.add_resource(1);
    for (int task = 0; task < 150; ++task) {
      Load load;
      for (int i = 0; i < (task < 4 ? kLinks / 2 : 4); ++i)
        load.demands.push_back({static_cast<ResourceId>(random.below(kLinks)), 1});
      graph.add(
          {Seconds{1.0 * random.below(12)}, 0.25 * (1 + random.below(4)), graph.add_load(load)});
    }
    expect_fair_throughout(graph);
  }
}

TEST(Flows, NoLinkCarriesMoreThanItsCapacityInRandomSteps) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const test::Sets sets = test::random_sets(
        seed, seed % 2 == 0 ? test::Variety::kAwkward : test::Variety::kIrregular);
    SCOPED_TRACE(testing::PrintToString(sets));
    const Scenario s = test::scenario_of(sets);
    try {
      StepGraph step(s.job, s.cluster, s.job.training.gpus <= 64);
      step.add_step(s.job.microbatches());
      expect_fair_throughout(step.graph);
    } catch (const Infeasible&) {
      EXPECT_FALSE(s.cluster.faults.empty());
    }
  }
}

}  // namespace
}  // namespace rackcast::sim
