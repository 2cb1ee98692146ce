#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "models/hardware/network.h"
#include "models/hardware/power.h"
#include "tests/support/scenarios.h"

namespace rackcast {
namespace {

using test::Sets;
using testing::ElementsAre;

Cluster cluster_of(const Sets& sets) { return test::scenario_of(sets, false).cluster; }

Cluster dgx(int nodes, Sets sets = {}) {
  sets.insert(sets.begin(), {"node.preset=dgx-h100", "cluster.nodes=" + std::to_string(nodes)});
  return cluster_of(sets);
}

std::vector<std::string> links(const Cluster& cluster, int from, int to) {
  const Network network(cluster, true);
  Path path;
  network.add_path({from, from}, {to, to}, path);
  std::vector<std::string> names;
  for (const LinkShare& hop : path) names.push_back(network.name(hop.link));
  return names;
}

TEST(Kernels, NoProductBeatsTheRoofline) {
  test::Random random(1);
  for (const char* gpu : {"a100-sxm-80gb", "h100-sxm", "b200", "mi300x", "l4"}) {
    const Cluster c = cluster_of({std::string("gpu.preset=") + gpu, "cluster.gpus=1"});
    for (int i = 0; i < 200; ++i) {
      const auto side = [&] { return std::round(std::exp2(random.between(0, 16))); };
      const Matmul p{side(), side(), side()};
      const Seconds time = kernel_cost(p, c.gpu, c.architecture).time();
      EXPECT_GT(time, Flops{2 * p.m * p.n * p.k} / c.gpu.bf16_flops);
      EXPECT_GT(time, Bytes{2 * (p.m * p.k + p.k * p.n + p.m * p.n)} / c.gpu.memory_bandwidth);
    }
  }
}

TEST(Kernels, OneTileMoreThanAFullWaveCostsMoreThanItsShare) {
  Cluster c = cluster_of({"gpu.preset=a100-sxm-80gb", "cluster.gpus=1"});
  c.architecture.wave_penalty = 1;
  const auto time = [&](double columns) {
    return kernel_cost(Matmul{256, 128 * columns, 512}, c.gpu, c.architecture).arithmetic;
  };
  EXPECT_GT(time(109) / time(108), 1.3);
}

TEST(Power, TheClockFallsUntilTheDrawMeetsTheLimit) {
  double previous = 1;
  for (const char* limit : {"500 W", "400 W", "300 W"}) {
    const Cluster c = dgx(1, {std::string("gpu.power_limit=") + limit});
    const std::array kernels{kernel_cost(Matmul{8192, 8192, 8192}, c.gpu, c.architecture)};
    const double clock = sustained_clock({kernels, {}, {}}, c.gpu, c.architecture);
    const Watts draw = c.gpu.idle_power + kernel_energy(kernels, clock, c.gpu, c.architecture) /
                                              kernels[0].time(clock);
    EXPECT_NEAR(draw.value, c.gpu.power_limit.value, 0.1);
    EXPECT_LT(clock, previous);
    previous = clock;
  }
}

TEST(Power, RanksThatPeakAtDifferentTimesDoNotAddTheirPeaks) {
  const PowerTimeline timeline{{{{Seconds{0}, Watts{700}}, {Seconds{1}, Watts{100}}},
                                {{Seconds{0}, Watts{100}}, {Seconds{1}, Watts{700}}}},
                               4};
  EXPECT_EQ(timeline.peak(4).value, 2800);
  EXPECT_EQ(timeline.peak(8).value, 3200);
}

// NVIDIA's SuperPOD reference architectures: H100 (RA-11333-001, table 3) and B300 with XDR.
TEST(FatTree, SuperPodsNeedTheSwitchesInNvidiasTables) {
  struct Row {
    const char* node;
    int nodes, leaves, spines, cores;
  };
  for (const Row row : {Row{"dgx-h100", 31, 8, 4, 0},
                        {"dgx-h100", 63, 16, 8, 0},
                        {"dgx-h100", 95, 24, 16, 0},
                        {"dgx-h100", 127, 32, 16, 0},
                        {"dgx-h100", 256, 64, 32, 0},
                        {"dgx-h100", 512, 128, 128, 64},
                        {"dgx-h100", 1024, 256, 256, 128},
                        {"dgx-b200", 2048, 512, 512, 256},
                        {"dgx-b300", 72, 8, 4, 0},
                        {"dgx-b300", 144, 16, 8, 0},
                        {"dgx-b300", 288, 32, 18, 0},
                        {"dgx-b300", 576, 64, 36, 0},
                        {"dgx-b300", 1296, 144, 72, 0},
                        {"gb300-nvl72", 16, 16, 8, 0},
                        {"gb300-nvl72", 64, 64, 36, 0}}) {
    const FabricSummary f =
        summarize_fabric(dgx(row.nodes, {std::string("node.preset=") + row.node}));
    EXPECT_THAT((std::array{f.leaf_switches, f.spine_switches, f.core_switches}),
                ElementsAre(row.leaves, row.spines, row.cores))
        << row.nodes << " x " << row.node;
  }
  EXPECT_EQ(summarize_fabric(dgx(127)).cables, 2040);
}

TEST(FatTree, ATaperDividesTheBisection) {
  EXPECT_EQ(summarize_fabric(dgx(192)).bisection, 768 * 50 * kGBps);
  EXPECT_EQ(summarize_fabric(dgx(192, {"fabric.oversubscription=3"})).bisection, 256 * 50 * kGBps);
  EXPECT_EQ(summarize_fabric(dgx(1024, {"fabric.oversubscription=[1, 4]", "fabric.pod_gpus=1024"}))
                .bisection,
            1024 * 50 * kGBps);
}

TEST(FatTree, NoSwitchHasMoreCablesThanPortsAndAllLeavesAreJoined) {
  test::Random random(2);
  for (int i = 0; i < 40; ++i) {
    const Sets sets{
        "fabric.switch_ports=" + std::to_string(random.pick({32, 40, 64})),
        std::string("fabric.oversubscription=") + random.pick({"1", "2", "[1, 3]", "[1.5, 2]"}),
        std::string("fabric.topology=") + random.pick({"rail-optimized", "fat-tree"})};
    const Cluster cluster = dgx(2 + random.below(700), sets);
    SCOPED_TRACE(testing::PrintToString(sets) + std::to_string(cluster.nodes));
    const FabricGraph graph(cluster);
    std::vector<int> used(graph.switches());
    for (int port = 0; port < cluster.installed_gpus(); ++port) ++used[graph.shape().leaf_of(port)];
    for (const auto& cable : graph.cables()) {
      ++used[cable.lower];
      ++used[cable.upper];
    }
    EXPECT_LE(*std::max_element(used.begin(), used.end()), cluster.fabric.switch_ports);
    EXPECT_TRUE(graph.connected(0, graph.shape().leaf_switches() - 1));
  }
}

TEST(Paths, TrafficAcrossRailsGoesOverNvlinkFirst) {
  EXPECT_THAT(links(dgx(32), 0, 11),
              ElementsAre("GPU 0 scale-up link, out", "GPU 3 scale-up link, in",
                          "node 0 NIC 3, out", "node 1 NIC 3, in"));
}

TEST(Paths, APlainFatTreeSendsFromTheGpusOwnNic) {
  EXPECT_THAT(links(dgx(32, {"fabric.topology=fat-tree"}), 0, 35),
              ElementsAre("node 0 NIC 0, out", "leaf 0 uplinks, out", "leaf 1 uplinks, in",
                          "node 4 NIC 3, in"));
}

TEST(Paths, PcieTrafficClimbsOnlyAsFarAsItMust) {
  const Cluster server = cluster_of({"node.preset=pcie-8x", "cluster.nodes=1"});
  EXPECT_THAT(links(server, 0, 1), ElementsAre("GPU 0 PCIe link, out", "GPU 1 PCIe link, in"));
  EXPECT_THAT(links(server, 0, 2), testing::SizeIs(4));
  EXPECT_THAT(links(server, 0, 4), testing::Contains("node 0 link between sockets"));
  EXPECT_THAT(links(cluster_of({"node.preset=workstation-4x3090", "cluster.nodes=1"}), 0, 1),
              testing::Contains("node 0 host memory"));
  const Cluster bridged =
      cluster_of({"node.preset=pcie-4x", "node.scale_up=bridge", "cluster.nodes=1"});
  EXPECT_THAT(links(bridged, 2, 3),
              ElementsAre("GPU 2 scale-up link, out", "GPU 3 scale-up link, in"));
  EXPECT_THAT(links(bridged, 1, 2), testing::Contains("GPU 1 PCIe link, out"));
}

TEST(Paths, UnlinkedGpusOfACubeMeshRelayThroughANeighbour) {
  EXPECT_THAT(links(cluster_of({"node.preset=dgx-1", "cluster.nodes=1"}), 0, 7),
              ElementsAre("GPU 0 to GPU 4", "GPU 4 to GPU 7"));
}

TEST(Paths, EcmpAvoidsADeadSpineAndFollowsItsSeed) {
  const Sets sets{"fabric.routing=ecmp", "fabric.ecmp_paths=64", "fault.0.kind=switch-down",
                  "fault.0.spine=1"};
  const auto path = links(dgx(64, sets), 0, 256);
  EXPECT_THAT(path, testing::Contains("leaf 0 to spine 0"));
  EXPECT_THAT(path, testing::Not(testing::Contains("leaf 0 to spine 1")));
  EXPECT_EQ(path, links(dgx(64, sets), 0, 256));
  Sets reseeded = sets;
  reseeded.emplace_back("cluster.seed=1");
  EXPECT_NE(path, links(dgx(64, reseeded), 0, 256));
}

TEST(Paths, ADeadLeafSendsItsRailOverAnother) {
  EXPECT_THAT(
      links(dgx(32, {"fault.0.kind=switch-down", "fault.0.leaf=0"}), 0, 8),
      testing::IsSupersetOf({"node 0 NIC 1, out", "node 1 NIC 1, in", "GPU 8 scale-up link, in"}));
}

}  // namespace
}  // namespace rackcast
