// The design review's remedies work when a user follows them, and the verdict names the true limit.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "scenario/settings.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Follows each remedy as a user would, with --set. Returns the kinds of those that had keys.
std::set<std::string> follow_advice(const std::function<Scenario(const Sets&)>& read) {
  const Result before = run(read({}), {.bottlenecks = false});
  std::set<std::string> kinds;
  for (const Finding& finding : before.findings) {
    SCOPED_TRACE(finding.kind + ": " + finding.remedy);
    EXPECT_THAT(finding.remedy, Not(HasSubstr("saves 0")));
    EXPECT_EQ(finding.set.empty(), !finding.speedup);
    if (finding.set.empty()) continue;
    kinds.insert(finding.kind);
    Sets sets;
    for (const auto& [key, value] : finding.set) {
      sets.push_back(key + "=" + value.toml());
      for (const auto& [old_key, old] : resolved_settings(before.scenario))
        EXPECT_FALSE(old_key == key && old.toml() == value.toml()) << key << " is so already";
    }
    const Result after = run(read(sets), {.bottlenecks = false, .advice = false});
    EXPECT_LE(after.obstacles.size(), before.obstacles.size());
    EXPECT_NEAR(before.step->time / after.step->time / *finding.speedup, 1, 0.01);
  }
  return kinds;
}

TEST(Advice, EachKindOfFindingHasKeysThatGiveItsSpeedup) {
  for (const auto& [kind, flaw] : std::vector<std::pair<std::string, Sets>>{
           {"tp_leaves_domain", {"parallel.tp=16"}},
           {"few_microbatches", {"training.global_batch=128"}},
           {"slow_checkpoints", {"storage.write_bandwidth=2 GB/s"}},
           {"stranded_power", {}},
           {"rich_fabric", {}},
           {"empty_rails", {"cluster.gpus=96", "training.global_batch=192"}},
           {"thin_fabric",
            {"fabric.oversubscription=32", "fabric.topology=fat-tree",
             "training.global_batch=256"}},
           {"needless_recomputation", {"parallel.recompute=full"}},
           {"exposed_dp", {"software.overlap_dp=false", "node.nic_speed=25 Gb/s"}},
           {"input_bound", {"training.decode_rate=1 MB/s", "training.sample_size=100 MB"}},
           {"desktop_cooling", {"gpu.preset=rtx-4090"}}}) {
    SCOPED_TRACE(kind);
    EXPECT_THAT(follow_advice([&sets = flaw](const Sets& more) { return flagship(sets + more); }),
                testing::Contains(kind));
  }
}

TEST(Advice, HoldsOnRandomScenarios) {
  std::set<std::string> kinds;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Sets sets = random_sets(seed, static_cast<Variety>(seed % 3));
    SCOPED_TRACE(testing::PrintToString(sets));
    kinds.merge(follow_advice([&](const Sets& more) { return scenario_of(sets + more); }));
  }
  EXPECT_GE(kinds.size(), 5);
}

TEST(Advice, HoldsWhereTheLayoutIsSearchedFor) {
  const auto read = [](const Sets& more) { return case_scenario("resnet-overlap.toml", more); };
  EXPECT_THAT(follow_advice(read), testing::Contains("exposed_dp"));
  for (const Finding& finding : run(read({})).findings)
    EXPECT_THAT(finding.remedy, Not(HasSubstr("overlap_dp")));
}

// DDP's buckets of 25 MiB cut ResNet-50's 100 MB of gradients in four or so.
TEST(Advice, OverlapHelpsASmallModelUnderDdp) {
  const auto step = [](const char* set) {
    return run(case_scenario("resnet-overlap.toml", {set})).step->time;
  };
  EXPECT_GT(step("software.overlap_dp=false") / step("software.overlap_dp=true"), 1.1);
}

TEST(LimitedBy, NamesTheNetworkWhenTrafficIsMostOfTheStep) {
  for (const char* kind : {"tcp", "roce", "efa", "infiniband"}) {
    for (const char* speed : {"25 Gb/s", "100 Gb/s", "400 Gb/s"}) {
      const Result result = run(case_scenario(
          "slow-fsdp.toml", {fmt::format("fabric.kind={}", kind),
                             fmt::format("node.nic_speed={}", speed), "node.nics=1"}));
      SCOPED_TRACE(fmt::format("{} {}", kind, speed));
      ASSERT_GT(result.step->breakdown[Activity::kDp] / result.step->time, 0.25);
      EXPECT_EQ(name_of(result.bottlenecks.front().resource), "nic_speed");
    }
  }
  const Result tcp = run(case_scenario("slow-fsdp.toml", {"fabric.kind=tcp"}));
  EXPECT_EQ(name_of(tcp.bottlenecks.front().resource), "nic_speed");
  EXPECT_GT(tcp.bottlenecks.front().speedup, 1.5);
}

TEST(LimitedBy, NamesCopiesThroughHostMemoryAndTheLatencyBetweenSites) {
  const auto limit = [](Sets sets) {
    sets.insert(sets.end(),
                {"model.preset=llama-2-7b", "training.seq_len=1024", "training.global_batch=16"});
    return run(scenario_of(sets)).bottlenecks;
  };
  EXPECT_EQ(limit({"node.preset=workstation-4x3090", "cluster.gpus=4", "parallel.zero=3",
                   "parallel.offload=true", "parallel.recompute=full"})
                .front()
                .resource,
            Resource::kScaleUpBandwidth);
  EXPECT_EQ(limit({"node.preset=dgx-h100", "cluster.gpus=32", "parallel.tp=2", "fabric.sites=2",
                   "fabric.site_bandwidth=1 Tb/s", "fabric.site_latency=50 ms"})
                .front()
                .resource,
            Resource::kFabricCore);
  // NVLink is not blamed for the PCIe that starves the NICs.
  for (const auto& [resource, speedup] :
       limit({"node.preset=dgx-h100", "cluster.gpus=32", "parallel.tp=2", "node.pcie_lanes=2"}))
    EXPECT_EQ(speedup > 1.2, resource == Resource::kNicSpeed) << name_of(resource);
}

TEST(Folding, WarnsJustWhereTheFullEngineDisagrees) {
  int warned = 0;
  int spared = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Scenario scenario = scenario_of(random_sets(seed, Variety::kAwkward));
    const Result result = run(scenario, {.engine = Engine::kFolded, .bottlenecks = false});
    if (result.step->exact) continue;
    const bool apart =
        std::abs(result.step->time.value / step_s(scenario, Engine::kFull) - 1) > 0.02;
    EXPECT_EQ(!issue_of(result.issues, "inexact_folding").empty(), apart) << seed;
    EXPECT_EQ(run(scenario, {.bottlenecks = false, .advice = false}).engine,
              apart ? Engine::kFull : Engine::kFolded);
    ++(apart ? warned : spared);
  }
  EXPECT_GT(std::min(warned, spared), 0);
}

// With a share of 0.9, a full cache leaves a tenth of what the weights left.
TEST(ServingMemory, TheShareThatTheCacheMayNotTakeIsFree) {
  const Memory memory = run(case_scenario("serve-headroom.toml")).memory;
  const Bytes left = memory.capacity - (memory.peak() - memory.kv_cache);
  EXPECT_EQ(memory.slack, Bytes{});
  EXPECT_NEAR((memory.capacity - memory.peak()) / left, 0.1, 0.02);
}

TEST(ServingMemory, ABatchThatOutgrowsTheCacheDoesNotFit) {
  const auto served = [](const Sets& sets) {
    return run(case_scenario("serve-headroom.toml", sets + Sets{"parallel.tp=8"}));
  };
  const int most = served({}).service->max_batch;
  EXPECT_TRUE(served({fmt::format("inference.batch={}", most)}).memory.fits());
  EXPECT_FALSE(served({fmt::format("inference.batch={}", most + 1)}).memory.fits());
}

}  // namespace
}  // namespace rackcast::test
