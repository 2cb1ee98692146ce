#include <fmt/format.h>
#include <gtest/gtest.h>

#include "models/parallel/link_constants.h"
#include "models/parallel/schedule.h"
#include "models/parallel/step_constants.h"
#include "studies/collective/collective.h"
#include "tests/support/scenarios.h"

namespace rackcast {
namespace {

using test::Sets;

void make_ideal(LinkKind& link) {
  link = {.efficiency = 1,
          .launch = {},
          .hop = {},
          .pipeline_fill = 0,
          .own_slice = 0,
          .message = {},
          .tree_efficiency = 1,
          .all_to_all_efficiency = 1};
  link.named.slot(kPeerTime) = 0;
}

Cluster ideal_cluster(const Sets& sets) {
  Cluster cluster = test::scenario_of(sets, false).cluster;
  for (LinkKind* link : {&cluster.scale_up_link, &cluster.pcie_link, &cluster.network_link})
    make_ideal(*link);
  return cluster;
}

double time_s(const Cluster& cluster, Collective op, Bytes size = Bytes{1e9}) {
  return time_collective(cluster, cluster.gpus, op, {&size, 1})[0].time.value;
}

// Equal stages, instant links, and an embedding and a loss too small to matter.
Step ideal_pipeline(int stages, int chunks, int microbatches, const char* schedule) {
  Scenario s = test::scenario_of(
      {"node.preset=dgx-h100", fmt::format("cluster.gpus={}", stages), "model.layers=240",
       "model.hidden=16384", "model.heads=128", "model.vocab=1", "training.seq_len=8192",
       fmt::format("training.global_batch={}", microbatches), fmt::format("parallel.pp={}", stages),
       fmt::format("parallel.vpp={}", chunks), fmt::format("parallel.schedule={}", schedule),
       "node.scale_up_bandwidth=1000 TB/s"});
  make_ideal(s.cluster.scale_up_link);
  s.job.stack.pipeline_sync = s.job.stack.microbatch_overhead = {};
  return simulate_step(s.job, s.cluster);
}

double bubble_ratio(const Step& step) {
  return step.breakdown[Activity::kBubble] / step.breakdown[Activity::kCompute];
}

TEST(Schedules, OneForwardOneBackwardIsAsPublished) {
  std::string order;
  for (const Pass& pass : stage_passes(Schedule::kOneFOneB, 0, {4, 1, 6})) {
    order += fmt::format("{}{} ", pass.phase == Phase::kForward ? 'F' : 'B', pass.microbatch);
  }
  EXPECT_EQ(order, "F0 F1 F2 F3 B0 F4 B1 F5 B2 B3 B4 B5 ");
}

// Narayanan et al., 2021, section 2.2.
TEST(Pipeline, BubbleOfEqualStagesIsStagesLessOneOverMicrobatches) {
  EXPECT_NEAR(bubble_ratio(ideal_pipeline(4, 1, 8, "1f1b")), 3.0 / 8, 2e-3);
  EXPECT_NEAR(bubble_ratio(ideal_pipeline(8, 1, 13, "1f1b")), 7.0 / 13, 2e-3);
  EXPECT_NEAR(bubble_ratio(ideal_pipeline(6, 1, 12, "gpipe")), 5.0 / 12, 2e-3);
}

TEST(Pipeline, InterleavingDividesTheBubbleByTheChunks) {
  EXPECT_NEAR(bubble_ratio(ideal_pipeline(4, 3, 8, "1f1b")), 3.0 / (3 * 8), 2e-3);
  EXPECT_NEAR(bubble_ratio(ideal_pipeline(8, 5, 16, "1f1b")), 7.0 / (5 * 16), 2e-3);
}

// Qi et al., 2023, table 2: with three equal phases, ZB-H1 has a third of 1F1B's bubble. Here
// attention makes the backward phase a little longer than the weights'.
TEST(Pipeline, ZeroBubbleLeavesAboutAThirdOfIt) {
  EXPECT_NEAR(bubble_ratio(ideal_pipeline(4, 1, 12, "zero-bubble")) / (3.0 / 12), 0.4, 0.08);
}

TEST(Pipeline, NoScheduleDeadlocksWhateverItsShape) {
  for (const char* schedule : {"1f1b", "gpipe", "zero-bubble"}) {
    for (const int stages : {2, 3, 5}) {
      for (const int chunks : {1, 2, 3}) {
        for (int microbatches = stages; microbatches <= 3 * stages; ++microbatches) {
          EXPECT_NO_THROW(ideal_pipeline(stages, chunks, microbatches, schedule));
        }
      }
    }
  }
}

TEST(Pipeline, ExtendingTheSteadyStateMatchesPlayingEveryMicrobatch) {
  for (const Sets& sets :
       {Sets{"training.global_batch=8192"},
        Sets{"training.global_batch=16384", "parallel.vpp=1", "software.preset=deepspeed"},
        Sets{"training.global_batch=4096", "parallel.pp=1", "parallel.vpp=1", "parallel.zero=3"}}) {
    const Scenario s = test::flagship(sets);
    const Step extended = simulate_step(s.job, s.cluster);
    const Step whole = simulate_step(s.job, s.cluster, {.no_shortcut = true});
    ASSERT_LT(extended.microbatches_played, whole.microbatches_played);
    EXPECT_NEAR(extended.time / whole.time, 1, 1e-3);
    EXPECT_NEAR(extended.gpu_mean / whole.gpu_mean, 1, 2e-3);
  }
}

// Thakur, Rabenseifner and Gropp, 2005: 2 (n - 1) steps, each of a latency and an n-th of the
// buffer.
TEST(Collectives, RingAllReduceIsTheTextbookFormula) {
  Cluster cluster = ideal_cluster({"node.preset=dgx-a100", "cluster.gpus=8"});
  cluster.scale_up_link.hop = 2 * kMicrosecond;
  cluster.scale_up_link.named.slot(kLocalSimpleHop) = 1;
  EXPECT_DOUBLE_EQ(time_s(cluster, Collective::kAllReduce), 2 * 7 * (2e-6 + 1e9 / 8 / 300e9));
  EXPECT_DOUBLE_EQ(time_s(cluster, Collective::kAllGather), 7 * (2e-6 + 1e9 / 8 / 300e9));
}

TEST(Collectives, ARingAcrossNodesUsesEveryNic) {
  const Cluster cluster = ideal_cluster({"node.preset=dgx-a100", "cluster.gpus=128"});
  EXPECT_NEAR(time_s(cluster, Collective::kAllReduce), 2 * (127.0 / 128) * 1e9 / (8 * 25e9), 1e-9);
  const Cluster one_nic =
      ideal_cluster({"node.preset=dgx-a100", "cluster.gpus=128", "node.nics=1"});
  EXPECT_NEAR(time_s(one_nic, Collective::kAllGather), (127.0 / 128) * 1e9 / 25e9, 1e-9);
}

TEST(Collectives, OverTcpTheHostBoundsFastNics) {
  const Cluster cluster =
      ideal_cluster({"node.preset=dgx-h100", "cluster.gpus=64", "fabric.kind=tcp"});
  EXPECT_NEAR(time_s(cluster, Collective::kAllGather), (63.0 / 64) * 1e9 / 12.5e9, 1e-9);
}

TEST(Collectives, SharpSendsTheBufferOnce) {
  const Cluster cluster = ideal_cluster(
      {"node.preset=dgx-a100", "cluster.gpus=128", "node.nics=2", "fabric.sharp=true"});
  EXPECT_NEAR(time_s(cluster, Collective::kAllReduce), 1e9 / (2 * 25e9), 1e-9);
}

TEST(Collectives, AnAllToAllIsBoundByTheNarrowestCut) {
  const Sets sets{"node.preset=dgx-h100", "cluster.gpus=1536", "fabric.topology=fat-tree"};
  EXPECT_NEAR(time_s(ideal_cluster(sets), Collective::kAllToAll), (191.0 / 192) * 1e9 / 50e9, 1e-9);
  Sets tapered = sets;
  tapered.emplace_back("fabric.oversubscription=3");  // 48 GPUs share 16 uplinks
  EXPECT_NEAR(time_s(ideal_cluster(tapered), Collective::kAllToAll),
              48 * (1488.0 / 1536) * 1e9 / (16 * 50e9), 1e-9);
}

TEST(Collectives, TwoGpusOfAMeshGetOnlyTheirOwnLink) {
  const auto gather = [](const char* gpus) {
    return time_s(ideal_cluster({"gpu.preset=mi300x", gpus}), Collective::kAllGather);
  };
  EXPECT_NEAR(gather("cluster.gpus=2"), 0.5e9 / 64e9, 1e-9);
  EXPECT_NEAR(gather("cluster.gpus=8"), 0.875e9 / 448e9, 1e-9);
}

TEST(Collectives, ASiteLinkBoundsARingThatCrossesIt) {
  const Cluster cluster =
      ideal_cluster({"node.preset=dgx-h100", "cluster.gpus=64", "fabric.sites=2",
                     "fabric.site_bandwidth=100 Gb/s", "fabric.site_latency=1 ms"});
  EXPECT_NEAR(time_s(cluster, Collective::kAllGather), (63.0 / 64) * 1e9 / 12.5e9 + 2e-3, 1e-9);
}

TEST(DataParallel, UnhiddenGradientsTakeARingAllReduce) {
  const Sets sets{"node.preset=dgx-a100",  "cluster.gpus=64",          "model.preset=llama-2-7b",
                  "training.seq_len=1024", "training.global_batch=8",  "parallel.tp=8",
                  "parallel.zero=0",       "software.overlap_dp=false"};
  Scenario s = test::scenario_of(sets);
  make_ideal(s.cluster.network_link);
  s.job.stack.fabric_rate = 1;
  s.cluster.network_link.named.slot(kCongestion) = 0;
  const double ring = 2 * (7.0 / 8) * 2 * parameters(s.job.model) / 8 / 25e9;
  const double exposed = simulate_step(s.job, s.cluster).breakdown[Activity::kDp].value;
  EXPECT_NEAR(exposed / ring, 1, 2e-3);
  s.job.software.overlap_dp = true;
  EXPECT_LT(simulate_step(s.job, s.cluster).breakdown[Activity::kDp].value, exposed * 0.9);
}

TEST(Overlap, HidesTensorAndExpertTrafficButNotForFree) {
  const auto exposed = [](const Sets& sets, Activity activity) {
    const Scenario s = test::flagship(sets);
    return simulate_step(s.job, s.cluster).breakdown[activity].value;
  };
  const double tp = exposed({"software.overlap_tp=true"}, Activity::kTp);
  EXPECT_LT(tp, exposed({"software.overlap_tp=false"}, Activity::kTp));
  EXPECT_GT(tp, 0);
  const auto experts = [&](const char* overlap) {
    return exposed({"model.preset=mixtral-8x7b", "parallel.vpp=1", "parallel.ep=8", overlap},
                   Activity::kEp);
  };
  EXPECT_LT(experts("software.overlap_ep=true"), experts("software.overlap_ep=false"));
}

TEST(Placement, AJobTakes64OfAnNvl72OnlyIfItsGroupsDoNotDivide72) {
  const Scenario eights = test::flagship({"node.preset=gb200-nvl72", "gpu.power_limit=1200 W"});
  EXPECT_EQ(eights.cluster.nodes, 15);
  EXPECT_EQ(simulate_step(eights.job, eights.cluster).ranks_per_island, 72);
  const Scenario sixteens =
      test::flagship({"node.preset=gb200-nvl72", "gpu.power_limit=1200 W", "parallel.tp=8"});
  EXPECT_EQ(sixteens.cluster.nodes, 16);
  EXPECT_EQ(simulate_step(sixteens.job, sixteens.cluster).ranks_per_island, 64);
}

}  // namespace
}  // namespace rackcast
