#include "studies/search/search.h"

#include <gmock/gmock.h>

#include "models/parallel/memory_timeline.h"
#include "models/parallel/step_floor.h"
#include "tests/support/scenarios.h"
#include "workloads/training/layout_queue.h"
#include "workloads/training/space.h"

namespace rackcast::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

// A small job with no layout.
Sets open_sets(unsigned seed) {
  Random random(seed);
  const auto set = [&](const std::string& key, std::initializer_list<const char*> values) {
    return key + "=" + random.pick(values);
  };
  Sets sets{set("node.preset",
                {"dgx-a100", "dgx-h100", "pcie-8x", "as-8125gs-tnmr2", "gb200-tray", "gh200-4x"}),
            set("cluster.nodes", {"1", "2", "3", "4", "5"}),
            set("software.preset", {"nemo", "megatron", "torchtitan", "fsdp", "deepspeed"}),
            set("model.layers", {"6", "8", "11"}),
            set("model.hidden", {"1024", "4096", "8192"}),
            "model.heads=16",
            "model.vocab=32000",
            set("model.tied_embeddings", {"true", "false"}),
            set("training.seq_len", {"1024", "4096"}),
            set("training.global_batch", {"32", "48", "64"}),
            set("training.precision", {"bf16", "fp16"})};
  if (random.below(4) == 0) sets.insert(sets.end(), {"model.experts=4", "model.top_k=2"});
  if (random.below(3) == 0)
    sets.insert(sets.end(), {"fabric.switch_ports=8", "fabric.oversubscription=3"});
  return sets;
}

std::optional<Scenario> open_scenario(unsigned seed) {
  try {
    return scenario_of(open_sets(seed));
  } catch (const std::runtime_error&) {
    return std::nullopt;  // no layout of that stack divides that batch
  }
}

Sets gpt3(Sets more = {}) {
  more.insert(more.begin(), {"node.preset=dgx-a100", "cluster.gpus=256", "model.preset=gpt3-175b",
                             "training.seq_len=2048", "training.global_batch=256"});
  return more;
}

TEST(Search, KeepsALoneMicrobatchWhoseGradientsComeAsItsActivationsGo) {
  const Scenario scenario = scenario_of({"node.preset=l40s-4x", "cluster.gpus=8",
                                         "model.preset=gpt-oss-20b", "training.seq_len=1024",
                                         "training.global_batch=12", "software.preset=torchtitan"});
  EXPECT_EQ(choose_layouts(scenario, {}).best.front().job.parallel,
            choose_layouts(scenario, {.exhaustive = true}).best.front().job.parallel);
}

TEST(Search, GivesTheSameLayoutsAsSimulatingThemAll) {
  int compared = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const std::optional<Scenario> scenario = open_scenario(seed);
    if (!scenario) continue;
    SCOPED_TRACE(testing::PrintToString(open_sets(seed)));
    const Choices quick = choose_layouts(*scenario, {.top = 3, .work = {2}});
    const Choices slow = choose_layouts(*scenario, {.top = 3, .exhaustive = true});
    ASSERT_EQ(quick.best.size(), slow.best.size());
    for (std::size_t i = 0; i < quick.best.size(); ++i) {
      EXPECT_EQ(quick.best[i].job.parallel, slow.best[i].job.parallel);
      EXPECT_EQ(quick.best[i].job.training.gpus, slow.best[i].job.training.gpus);
    }
    ++compared;
  }
  EXPECT_GT(compared, 13);
}

TEST(Search, NoLayoutBeatsItsFloors) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const Sets sets = random_sets(seed, seed % 2 == 0 ? Variety::kLinedUp : Variety::kAwkward);
    SCOPED_TRACE(testing::PrintToString(sets));
    const Scenario s = scenario_of(sets);
    const Stages stages(s.job);
    const double time = step_s(s) * (1 + 1e-9);
    EXPECT_LE(RoughFloor(s.job, s.cluster, stages).of_present_cut().value, time);
    EXPECT_LE(step_time_floor(s.job, s.cluster).value, time);
    EXPECT_LE(memory_floor(s.job, stages).value,
              peak_memory(s.job, s.cluster.gpu).peak().value * (1 + 1e-9));
  }
}

// Whether the job's layout passes every bound, given just the memory that it needs.
bool is_kept_in_its_own_peak(const Scenario& s) {
  constexpr double kAnyTime = std::numeric_limits<double>::infinity();
  LayoutList one;
  one.add(s.job.training.gpus, s.job.parallel);
  const Bytes room = peak_memory(s.job, s.cluster.gpu).peak() * (1 + 1e-9);
  const SearchOptions options;
  bool kept = false;
  LayoutQueue(one, s.job, s.cluster, room, options, kAnyTime, Closeness::kClose)
      .drain([] { return kAnyTime; },
             [&](std::size_t /*index*/, double /*floor*/) { kept = true; });
  return kept;
}

// A lone microbatch may make its gradients only as it frees its activations.
TEST(Search, NoBoundOnMemoryDropsALayoutThatFits) {
  Random random(21);
  int lone = 0;
  for (const char* stack : {"nemo", "fsdp", "torchtitan", "deepspeed"}) {
    for (const char* model : {"llama-3-8b", "mixtral-8x7b", "gpt-oss-20b"}) {
      for (const char* length : {"128", "1024", "4096"}) {
        Scenario s = scenario_of(
            {"node.preset=dgx-h100", "cluster.gpus=8", "training.global_batch=32",
             std::string("software.preset=") + stack, std::string("model.preset=") + model,
             std::string("training.seq_len=") + length});
        const LayoutList space = own_space(s);
        for (int i = 0; i < 40; ++i) {
          space.apply(random.below(static_cast<int>(space.size())), s.job);
          SCOPED_TRACE(testing::Message() << stack << " " << model << " " << layout_text(s.job));
          EXPECT_TRUE(is_kept_in_its_own_peak(s));
          lone += makes_gradients_late(s.job) ? 1 : 0;
        }
      }
    }
  }
  EXPECT_GT(lone, 40);
}

TEST(Search, ListsTheSameLayoutsOnAnyCountOfThreads) {
  const Scenario s = scenario_of(gpt3());
  const std::vector<Parallel> one = candidate_layouts(s, s.free);
  const LayoutList several = own_space(s, 3);
  ASSERT_EQ(several.size(), one.size());
  for (std::size_t i = 0; i < one.size(); ++i) ASSERT_EQ(several[i].layout, one[i]) << i;
}

TEST(Search, AFreeScheduleIsNotHeldToDualPipesRules) {
  Scenario s = scenario_of(gpt3());
  s.free[LayoutKey::kSchedule] = true;
  const std::size_t layouts = candidate_layouts(s, s.free).size();
  s.job.parallel.schedule = Schedule::kDualPipe;
  EXPECT_EQ(candidate_layouts(s, s.free).size(), layouts);
}

TEST(Search, AListGivesBackTheLayoutsThatWentIn) {
  Random random(21);
  std::vector<LayoutCandidate> layouts(300);
  for (auto& [gpus, layout] : layouts) {
    gpus = random.pick({8, 8, 8, 16});
    layout.tp = random.pick({1, 1, 1, 2});
    layout.zero = random.below(4);
    layout.recompute = {random.pick({RecomputeKind::kNone, RecomputeKind::kFull}),
                        random.pick({1.0, 1.0, 0.5})};
    layout.schedule = random.pick({Schedule::kOneFOneB, Schedule::kDualPipe});
  }
  const std::span<const LayoutCandidate> all(layouts);
  LayoutList list(all.first(100));
  list.append(LayoutList(all.subspan(100)));
  ASSERT_EQ(list.size(), layouts.size());
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    EXPECT_EQ(list[i].gpus, layouts[i].gpus) << i;
    EXPECT_EQ(list[i].layout, layouts[i].layout) << i;
  }
}

TEST(Search, ExplainsItsWinnerWhereFullChangesTheOrder) {
  const Scenario s = scenario_of(gpt3({"fabric.routing=ecmp", "fabric.topology=fat-tree",
                                       "fabric.switch_ports=16", "fabric.oversubscription=3"}));
  const Result brief = search(s, {.top = 5, .explains_all = false}).results.front();
  ASSERT_NE(brief.scenario.job.parallel, with_layout(s).job.parallel);
  EXPECT_TRUE(brief.tuned_time[Tuning::kProduction]);
  EXPECT_FALSE(brief.findings.empty());
  EXPECT_EQ(brief.findings.size(), search(s, {.top = 5}).results.front().findings.size());
}

TEST(Search, HoldsWhatTheUserFixed) {
  for (const Result& result :
       search(scenario_of(gpt3({"parallel.tp=8", "parallel.pp=auto", "parallel.vpp=auto"})),
              {.top = 4})
           .results) {
    EXPECT_EQ(result.scenario.job.parallel.tp, 8);
    EXPECT_EQ(result.scenario.job.parallel.micro_batch, 1);
  }
}

TEST(Search, KeepsToWhatTheStackCanRun) {
  for (const Parallel& p :
       candidate_layouts(scenario_of(gpt3({"software.preset=fsdp"})), scenario_of(gpt3()).free)) {
    EXPECT_EQ(p.tp * p.pp * p.cp * p.ep, 1);
    EXPECT_NE(p.zero, 1);
  }
  const Parallel old =
      with_layout(scenario_of(gpt3({"software.preset=megatron", "software.date=2021-04"})))
          .job.parallel;
  EXPECT_EQ(old.zero, 0);
  EXPECT_FALSE(old.sequence_parallel);
  EXPECT_NE(old.recompute.kind, RecomputeKind::kSelective);
}

// aiconfigurator's issue 1396: a search whose winner fills 99.8% of memory.
TEST(Search, KeepsAMarginOfMemoryThatCanBeSet) {
  const auto fill = [](const Sets& sets) {
    const Memory memory =
        run(scenario_of(gpt3(sets)), {.bottlenecks = false, .advice = false}).memory;
    return memory.peak() / memory.capacity;
  };
  EXPECT_LE(fill({}), 0.95);
  EXPECT_GT(fill({}), 0.6);
  EXPECT_LE(fill({"search.memory_headroom=0.4"}), 0.6);
}

TEST(Search, LeavesAnAwkwardNodeIdleAndSaysSo) {
  const Scenario chosen = with_layout(scenario_of(gpt3({"cluster.nodes=33"})));
  EXPECT_EQ(chosen.job.training.gpus, 256);
  EXPECT_THAT(chosen.warnings, Contains(HasSubstr("leaves 1 node idle")));
  EXPECT_EQ(
      with_layout(scenario_of(gpt3({"cluster.nodes=33", "training.gpus=264"}))).job.training.gpus,
      264);
}

std::vector<std::string> findings(const Scenario& scenario) {
  std::vector<std::string> kinds;
  for (const Finding& finding : run(scenario, {.bottlenecks = false}).findings) {
    EXPECT_FALSE(finding.cost.empty() || finding.remedy.empty());
    kinds.push_back(finding.kind);
  }
  return kinds;
}

TEST(Review, FindsEachFlawOnlyWhereItIs) {
  const std::vector<std::string> sound = findings(flagship(
      {"fabric.oversubscription=3", "facility.rack_power=27 kW", "facility.provision=peak"}));
  EXPECT_THAT(sound, testing::IsEmpty());
  for (const auto& [kind, sets] : std::vector<std::pair<std::string, Sets>>{
           {"tp_leaves_domain", {"parallel.tp=16"}},
           {"few_microbatches", {"training.global_batch=128"}},
           {"slow_checkpoints", {"storage.write_bandwidth=2 GB/s"}},
           {"stranded_power", {}},
           {"rich_fabric", {}},
           {"thin_fabric",
            {"fabric.oversubscription=32", "fabric.topology=fat-tree",
             "training.global_batch=256"}},
           {"needless_recomputation", {"parallel.recompute=full"}},
           {"idle_gpus", {"training.gpus=512"}},
           {"unsupported_layout", {"software.preset=fsdp"}},
           {"heavy_extras", {"node.price=20000"}},
           {"no_ecc", {"gpu.preset=rtx-4090"}},
           {"desktop_cooling", {"gpu.preset=rtx-4090"}}}) {
    EXPECT_THAT(findings(flagship(sets)), Contains(kind));
  }
}

// Without graphs the fastest layout is one that they do not help.
TEST(Search, TriesGraphsWhereEveryLayoutIsShortOfTokens) {
  const auto fastest = [](const std::string& limit) {
    return test::step_s(with_layout(test::scenario_of(
        {"node.preset=dgx-h100", "cluster.nodes=24", "fabric.switch_ports=16", "model.layers=8",
         "model.hidden=4096", "model.heads=32", "model.vocab=32000", "training.seq_len=2048",
         "training.global_batch=96", "gpu.power_limit=" + limit})));
  };
  EXPECT_LE(fastest("700 W"), fastest("440 W"));
}

}  // namespace
}  // namespace rackcast::test
