#include "workloads/replay/replay.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "import/chakra.h"
#include "models/replay/playback.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using chakra::decode;
using chakra::NodeKind;
using chakra::RankTrace;
using chakra::replay;
using chakra::TraceNode;
using testing::HasSubstr;
using testing::ThrowsMessage;

Cluster two_nodes(const Sets& more = {}) {
  return scenario_of(Sets{"node.preset=dgx-h100", "cluster.gpus=16"} + more, false).cluster;
}

TEST(Chakra, ReadsProtobufThatWasWrittenByHand) {
  // The metadata; then node 7, of type 4, after node 3, for 300 microseconds.
  using namespace std::string_view_literals;
  constexpr auto kBytes = "\x03\x0a\x01\x31\x0a\x08\x07\x18\x04\x2a\x01\x03\x38\xac\x02"sv;
  bool cut_short = false;
  const TraceNode node = decode(kBytes, cut_short).at(0);
  EXPECT_EQ(std::tuple(node.id, node.kind, node.after.at(0), node.microseconds, cut_short),
            std::tuple(7U, NodeKind::kComputation, 3U, 300U, false));
  EXPECT_EQ(decode(std::string(kBytes) + "\x0a\x08", cut_short).size(), 1);
  EXPECT_TRUE(cut_short);
}

TEST(Replay, KernelsTakeTurnsAndTheHostRunsBesideThem) {
  const RankTrace trace{{.id = 1, .microseconds = 100},
                        {.id = 2, .microseconds = 200},
                        {.id = 3, .microseconds = 250, .on_cpu = true}};
  EXPECT_NEAR(replay({trace}, 16, two_nodes(), 1).length.value, 300e-6, 1e-12);
  EXPECT_NEAR(replay({trace}, 16, two_nodes(), 2).length.value, 250e-6, 1e-12);
  const Cluster faulty =
      two_nodes({"fault.0.kind=slow-gpu", "fault.0.gpu=9", "fault.0.factor=0.5"});
  EXPECT_NEAR(replay({trace}, 16, faulty, 1).length.value, 600e-6, 1e-12);
}

TEST(Replay, AMessageTakesItsSizeOverTheLinksRate) {
  std::vector<RankTrace> ranks(16, RankTrace{{.id = 1}});
  ranks[0] = {{.id = 1, .kind = NodeKind::kSend, .bytes = 10'000'000'000, .peer = 8}};
  ranks[8] = {{.id = 1, .kind = NodeKind::kReceive, .peer = 0},
              {.id = 2, .after = {1}, .microseconds = 1'000'000}};
  for (const double gbps : {100, 200}) {
    const double sent =
        replay(ranks, 16, two_nodes({fmt::format("node.nic_speed={} Gb/s", gbps)}), 1)
            .length.value -
        1;
    EXPECT_THAT(sent / (80 / gbps), testing::AllOf(testing::Ge(1), testing::Le(1.25)));
  }
}

TEST(Replay, RanksThatWaitForEverAreNamed) {
  EXPECT_THAT(
      [] {
        replay({{{.id = 1, .after = {2}}, {.id = 2, .after = {1}}}}, 16, two_nodes(), 1);
      },
      ThrowsMessage<Infeasible>(HasSubstr("in a circle")));
  EXPECT_THAT(
      [] {
        replay({{{.id = 1, .kind = NodeKind::kReceive, .peer = 1}}, {{.id = 1}}}, 2, two_nodes(),
               1);
      },
      ThrowsMessage<Infeasible>(HasSubstr("rank 1 never sends")));
}

TEST(Replay, RealTracesGiveTheirNodesAndSizes) {
  if (!std::filesystem::exists(shared_path("samples/traces")))
    GTEST_SKIP() << "../shared/samples is absent";
  const auto sums = [](const std::string& name) {
    const RecordedRanks recorded = read_ranks({shared_path("samples/traces/" + name)}, {});
    std::vector<std::uint64_t> all{recorded.ranks.size(), recorded.ranks[0].size(), 0, 0};
    for (const TraceNode& node : recorded.ranks[0]) {
      all[2] += node.bytes;
      all[3] += node.on_cpu ? 0 : node.microseconds;
    }
    return all;
  };
  EXPECT_THAT(sums("chakra-real.0.et.gz"), testing::ElementsAre(1, 3664, 102441032, 329543));
  EXPECT_THAT(sums("astra-all-reduce"), testing::ElementsAre(8, 1, 1048576, 0));
  EXPECT_THAT(sums("astra-ring-p2p"), testing::ElementsAre(8, 35, 2 * 1835008, testing::_));
}

}  // namespace
}  // namespace rackcast::test
