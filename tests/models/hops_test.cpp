// Hops that are reused from rank to rank are those that each rank would have worked out.
#include "models/parallel/hops.h"

#include <gtest/gtest.h>

#include "models/parallel/step_graph.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

std::vector<std::pair<int, double>> listed(const std::vector<Hop>& hops) {
  std::vector<std::pair<int, double>> all;
  all.reserve(hops.size());
  for (const auto [ahead, weight] : hops) all.emplace_back(ahead, weight);
  return all;
}

TEST(Hops, EveryRankGetsItsOwnFromThePeriod) {
  constexpr int kRanks = 1440;
  Random random(21);
  for (const char* node : {"dgx-h100", "dgx-1", "pcie-8x", "gh200-4x", "gb200-nvl72"}) {
    const Cluster cluster =
        scenario_of({std::string("node.preset=") + node, "cluster.gpus=1440"}, false).cluster;
    const Network network(cluster, true);
    for (int i = 0; i < 40; ++i) {
      const int stride = random.pick({1, 2, 3, 4, 8, 12, 16, 72});
      const std::vector<int> sizes = divisors(kRanks / stride);
      const Groups groups{stride, sizes.at(1 + random.below(static_cast<int>(sizes.size()) - 1))};
      const Message message{random.pick({Collective::kAllReduce, Collective::kAllGather,
                                         Collective::kAllToAll, Collective::kSendRecv}),
                            64 * kMiB};
      SCOPED_TRACE(testing::Message()
                   << node << " " << name_of(message.op) << " " << stride << " x " << groups.size);
      const RankMap map(cluster, kRanks, {groups.span()});
      const Seating seating{cluster, network, map};
      const Sending sending{groups, message, random.pick({1, -1})};
      const Algorithm& algorithm = choose_algorithm(message, seating.shape_at(0, sending), cluster);
      MeshRings rings;
      Members reused(seating, sending, algorithm, kRanks, rings);
      Members afresh(seating, sending, algorithm, 0, rings);
      for (int rank = 0; rank < kRanks; rank += 1 + random.below(12)) {
        const Member& own = afresh.at(rank);
        ASSERT_EQ(reused.at(rank).shape, own.shape) << rank;
        ASSERT_EQ(listed(reused.at(rank).local), listed(own.local)) << rank;
        ASSERT_EQ(listed(reused.at(rank).others), listed(own.others)) << rank;
      }
    }
  }
}

// Each uplink's load, from the path of every send in the window.
std::map<std::string, double> uplinks_rank_by_rank(const StepGraph& step, int stage, int shift) {
  std::map<std::string, double> loads;
  const int ranks = step.ranks.stage;
  const int pp = step.job.parallel.pp;
  for (int offset = 0; offset < step.ranks.window; ++offset) {
    const int from = step.map.gpu_of(stage * ranks + offset);
    const int to = step.map.gpu_of((stage + shift + pp) % pp * ranks + offset);
    Path path;
    step.network.add_path({from, from}, {to, to}, path);
    for (const auto& [link, share] : path) {
      if (link.type > LinkType::kNic) loads[step.network.name(link)] += share;
    }
  }
  return loads;
}

TEST(Hops, AFoldedStagesSendsLoadEachUplinkAsItsRanksDo) {
  Random random(21);
  int loaded = 0;
  for (int i = 0; i < 40; ++i) {
    const int dp = random.pick({24, 32, 36, 50, 64, 128});
    const Sets sets{
        std::string("node.preset=") + random.pick({"dgx-h100", "gh200-4x", "gb200-nvl72"}),
        std::string("fabric.topology=") + random.pick({"rail-optimized", "fat-tree"}),
        std::string("fabric.oversubscription=") + random.pick({"2", "3", "[1, 2]", "[2, 2]"}),
        "cluster.gpus=4608",
        "training.gpus=" + std::to_string(32 * dp),
        "training.global_batch=" + std::to_string(8 * dp),
        "model.preset=llama-3-70b",
        "training.seq_len=8192",
        "parallel.tp=4",
        "parallel.cp=2",
        "parallel.pp=4"};
    SCOPED_TRACE(testing::PrintToString(sets));
    const Scenario s = scenario_of(sets);
    StepGraph step(s.job, s.cluster, false);
    step.lay_routes();
    const int stage = 1 + random.below(2);
    const std::vector<std::span<Route>> kinds = step.traffic.laid(stage, Coupling::kRank);
    ASSERT_EQ(kinds.size(), 2);
    for (const int shift : {-1, 1}) {
      std::map<std::string, double> loads;
      for (const sim::Demand demand : kinds[shift > 0 ? 1 : 0].front().load.demands) {
        const Link link = step.traffic.link_of(demand.resource).value();
        if (link.type > LinkType::kNic) loads[step.network.name(link)] = demand.weight;
      }
      EXPECT_EQ(loads, uplinks_rank_by_rank(step, stage, shift));
      loaded += loads.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(loaded, 40);
}

}  // namespace
}  // namespace rackcast::test
