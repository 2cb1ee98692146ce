// Hops that are reused from rank to rank are those that each rank would have worked out.
#include "models/parallel/hops.h"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace rackcast::test
