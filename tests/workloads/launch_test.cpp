// What a search picks can be launched, and what is exported is what was predicted.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "commands/answers.h"
#include "import/import.h"
#include "models/parallel/memory.h"
#include "scenario/reader.h"
#include "scenario/spec.h"
#include "tests/support/scenarios.h"
#include "text/files.h"
#include "workloads/training/megatron_export.h"
#include "workloads/training/space.h"

namespace rackcast::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Scenario case_of(const std::string& name, const Sets& sets) {
  return read_scenario(text_document(read_source(source_path("tests/cases/" + name))->text, sets));
}

Sets llama_8b(Sets more) {
  more.insert(more.begin(), {"node.preset=dgx-h100", "model.preset=llama-3-8b",
                             "training.seq_len=8192", "training.global_batch=256"});
  return more;
}

std::vector<std::string> broken(const Scenario& scenario) {
  const Result result = run(scenario, {.bottlenecks = false, .advice = false});
  std::vector<std::string> messages;
  for (const Issue& issue : result.issues) {
    if (issue.code != "stack_rule") continue;
    EXPECT_EQ(issue.severity, Severity::kWarning);
    messages.push_back(issue.message);
  }
  return messages;
}

TEST(StackRules, MegatronInterleavesOnlyWholeRoundsOfMicrobatches) {
  const Scenario scenario =
      case_of("small.toml", {"model.preset=llama-3-405b", "cluster.gpus=1152",
                             "training.global_batch=1024", "parallel.tp=auto", "parallel.pp=auto",
                             "parallel.vpp=auto", "parallel.cp=auto", "parallel.recompute=auto"});
  for (const Scenario& chosen : choose_layouts(scenario, {.top = 5}).best) {
    const Job& job = chosen.job;
    EXPECT_TRUE(job.parallel.vpp == 1 || job.microbatches() % job.parallel.pp == 0)
        << layout_text(job);
  }
}

TEST(StackRules, EachStacksOwnBoundItsLayouts) {
  const auto any_layout = [](const Sets& sets, const auto& holds) {
    Scenario scenario = scenario_of(llama_8b(sets));
    const std::vector<Parallel> layouts = candidate_layouts(scenario, scenario.free);
    EXPECT_THAT(layouts, Not(IsEmpty()));
    return std::any_of(layouts.begin(), layouts.end(), [&](const Parallel& layout) {
      scenario.job.parallel = layout;
      return holds(scenario.job);
    });
  };
  // PyTorch cuts 4 microbatches on 3 stages into one round, where Megatron refuses them.
  const auto ragged = [](const Job& job) {
    return job.parallel.vpp > 1 && job.microbatches() % job.parallel.pp != 0;
  };
  EXPECT_FALSE(any_layout({"cluster.nodes=24"}, ragged));
  EXPECT_TRUE(any_layout({"cluster.nodes=24", "software.preset=torchtitan"}, ragged));
  EXPECT_TRUE(any_layout({"cluster.nodes=24", "software.rules=[]"}, ragged));

  const auto copies_kv_heads = [](const Job& job) { return job.parallel.tp > 2; };
  EXPECT_TRUE(any_layout({"cluster.nodes=2", "model.kv_heads=2"}, copies_kv_heads));
  for (const std::string stack : {"torchtitan", "nanotron", "deepspeed"}) {
    EXPECT_FALSE(any_layout({"cluster.nodes=2", "model.kv_heads=2", "software.preset=" + stack},
                            copies_kv_heads));
  }
  EXPECT_FALSE(any_layout({"cluster.nodes=4", "software.preset=torchtitan"}, [](const Job& job) {
    return job.parallel.schedule == Schedule::kZeroBubble && job.parallel.vpp == 1;
  }));
}

TEST(StackRules, ALayoutThatTheUserWroteIsWarnedOfAndTimedAsBefore) {
  EXPECT_THAT(broken(flagship()), IsEmpty());
  const Sets experts{"model.experts=8", "model.top_k=2", "parallel.ep=8"};
  const auto with_experts = [&](Sets sets) {
    sets.insert(sets.end(), experts.begin(), experts.end());
    return sets;
  };
  for (auto [rule, sets] : std::vector<std::pair<std::string, Sets>>{
           {"whole-rounds", {"training.global_batch=192"}},
           {"equal-rounds", {"software.preset=torchtitan", "training.global_batch=288"}},
           {"interleaving-overlaps", {"parallel.pp=2", "software.overlap_pp=false"}},
           {"even-stages", {"software.preset=megatron", "software.date=2022-05", "parallel.vpp=3"}},
           {"even-shards", {"model.ffn_hidden=28670"}},
           {"kv-heads-split", {"software.preset=nanotron", "parallel.tp=16"}},
           {"zero-bubble-interleaves",
            {"software.preset=torchtitan", "parallel.schedule=zero-bubble", "parallel.vpp=1"}},
           {"zero-bubble-whole-sequences",
            {"software.preset=deepspeed", "parallel.schedule=zero-bubble"}},
           {"unsharded-pipeline", {"software.preset=deepspeed", "parallel.zero=2"}},
           {"cp-alone", {"software.preset=deepspeed"}},
           {"cp-fused-attention", {"software.flash_attention=0"}},
           {"offload-alone", {"parallel.offload_layers=2"}},
           {"graphs-static",
            {"software.cuda_graphs=true", "training.dropout=true", "parallel.recompute=selective"}},
           {"experts-split-sequences", with_experts({"parallel.sequence_parallel=false"})},
           {"expert-bias-unsplit", with_experts({"model.bias=true", "parallel.expert_tp=2"})},
           {"ep-overlap-interleaves", with_experts({"software.overlap_ep=true", "parallel.vpp=1"})},
           {"deepep-dropless",
            with_experts({"software.moe_dispatcher=deepep", "training.moe_routing=drop"})},
           {"expert-recompute-current-scaling",
            with_experts({"training.precision=fp8", "training.fp8_scaling=delayed",
                          "parallel.recompute=selective"})}}) {
    const Scenario ruled = flagship(sets);
    EXPECT_THAT(broken(ruled), Contains(HasSubstr('"' + rule + '"')));
    sets.emplace_back("software.rules=[]");
    EXPECT_THAT(broken(flagship(sets)), IsEmpty());
    EXPECT_EQ(step_s(ruled), step_s(flagship(sets))) << rule;
  }
}

TEST(StackRules, ASearchStillAnswersWhereAFixedKeyBreaksOne) {
  const Scenario chosen = with_layout(flagship({"parallel.offload_layers=2", "parallel.vpp=auto"}));
  EXPECT_THAT(broken(chosen), testing::ElementsAre(HasSubstr("offload-alone")));
}

TEST(StackRules, APlanSizesTheClusterSoThatAFixedLayoutKeepsThem) {
  Document document = text_document(read_source(source_path("tests/cases/pod.toml"))->text,
                                    {"training.global_batch=1920", "plan.deadline=100 days"});
  document.erase_table("cluster");
  const nlohmann::json results = nlohmann::json::parse(answer_plan(document, {1}).json)["results"];
  ASSERT_FALSE(results.empty());
  for (const nlohmann::json& result : results)
    EXPECT_EQ(result["layout"]["microbatches"].get<int>() % 4, 0);
}

TEST(StackRules, ASearchIdlesGpusIfOnlyThatKeepsThem) {
  // 48 GPUs divide a batch of 256 only with a pipeline, in which activations cannot be offloaded.
  const Scenario chosen = with_layout(scenario_of(llama_8b(
      {"cluster.nodes=6", "parallel.offload_layers=4", "parallel.tp=auto", "parallel.pp=auto"})));
  EXPECT_EQ(chosen.job.training.gpus, 32);
  EXPECT_THAT(broken(chosen), IsEmpty());
}

TEST(StackRules, AnExportIsHeldToThoseOfTheCatalogsNewestMegatron) {
  for (const std::string stack : {"megatron", "nemo"})
    EXPECT_EQ(flagship({"software.preset=" + stack}).job.software.rules.values,
              megatron_rules().values);
  EXPECT_THAT(
      megatron_arguments(flagship({"software.rules=[]", "training.global_batch=192"})).warnings,
      Contains(HasSubstr("whole-rounds")));
}

TEST(MegatronExport, HasTheFlagsAndTheEnvironmentThatMegatronAsserts) {
  const auto exported = [](const Sets& sets) {
    return megatron_arguments(case_of("pod.toml", sets)).arguments;
  };
  const auto one_queue = HasSubstr("CUDA_DEVICE_MAX_CONNECTIONS=1 ");
  EXPECT_THAT(exported({}), one_queue);
  EXPECT_THAT(exported({"node.preset=dgx-b200"}), Not(one_queue));
  EXPECT_THAT(exported({"parallel.vpp=1", "parallel.pp=1", "parallel.zero=3"}),
              AllOf(HasSubstr("--use-megatron-fsdp"), HasSubstr("--ckpt-format fsdp_dtensor"),
                    Not(one_queue)));
  EXPECT_THAT(exported({"parallel.offload=true"}), HasSubstr("--use-precision-aware-optimizer"));
  EXPECT_THAT(exported({"model.experts=8", "model.top_k=1"}),
              HasSubstr("--moe-router-pre-softmax"));
  EXPECT_THAT(exported({"model.sliding_window=4096"}), HasSubstr("--window-size 4095,0"));
  EXPECT_THAT(exported({"model.preset=deepseek-v3"}), HasSubstr("--qk-layernorm"));
}

Sets with_random_options(Sets sets, unsigned seed) {
  Random random(seed);
  for (const char* key :
       {"software.overlap_dp", "software.overlap_gather", "software.overlap_tp",
        "software.overlap_tp_backward", "software.overlap_pp", "software.scatter_pp",
        "software.compiled", "software.cuda_graphs", "software.fused_norm",
        "software.fused_accumulation", "software.parallel_loss", "software.balance_stages",
        "training.dropout", "training.fp8_attention", "parallel.offload", "model.bias",
        "software.repeats_kv"}) {
    if (random.below(3) == 0) sets.push_back(key + std::string(random.pick({"=true", "=false"})));
  }
  for (const char* set :
       {"training.optimizer_precision=bf16", "training.grad_precision=bf16",
        "training.precision=fp16", "training.precision=fp8", "training.precision=tf32",
        "training.fp8_scaling=blockwise", "training.fp8_scaling=rowwise", "training.lora_rank=8",
        "parallel.offload_layers=1", "software.flash_attention=1", "software.flash_attention=2",
        "software.flash_attention=4", "software.date=2022-05", "model.sliding_window=512",
        "model.mtp_layers=1"}) {
    if (random.below(8) == 0) sets.emplace_back(set);
  }
  return sets;
}

Scenario imported_again(const Scenario& scenario, const std::string& arguments) {
  const Imported imported =
      import_source(std::make_shared<const Source>(Source{"launch.sh", arguments, {}}));
  Scenario again = read_scenario(text_document(
      imported.toml(), {"node.preset=" + scenario.cluster.node.preset, "cluster.nodes=4096",
                        fmt::format("training.gpus={}", scenario.job.training.gpus)}));
  again.cluster = scenario.cluster;
  return again;
}

TEST(MegatronExport, ImportsAsTheSameStepAndMemory) {
  int compared = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    const Sets sets = with_random_options(
        random_sets(seed, seed % 2 == 0 ? Variety::kLinedUp : Variety::kAwkward), seed);
    if (error_of("", sets) != "no error") continue;  // the GPU lacks that precision
    const Scenario scenario = scenario_of(sets);
    const std::string arguments = megatron_arguments(scenario).arguments;
    SCOPED_TRACE(testing::PrintToString(sets) + "\n" + arguments);
    const Scenario again = imported_again(scenario, arguments);
    EXPECT_DOUBLE_EQ(step_s(again), step_s(scenario));
    EXPECT_DOUBLE_EQ(peak_memory(again.job, again.cluster.gpu).peak().value,
                     peak_memory(scenario.job, scenario.cluster.gpu).peak().value);
    ++compared;
  }
  EXPECT_GT(compared, 250);
}

// The comments hold only the stack's name and what Megatron cannot do, so its own jobs need none.
TEST(MegatronExport, ItsFlagsAloneGiveTheSameStep) {
  for (const Sets& sets : std::vector<Sets>{
           {},
           {"parallel.pp=1", "parallel.vpp=1", "parallel.zero=3", "parallel.shard_group=64"},
           {"software.overlap_pp=false", "software.cuda_graphs=true", "software.flash_attention=2"},
           {"training.optimizer_precision=bf16", "training.precision=fp8",
            "parallel.recompute=0.25"},
           {"model.preset=deepseek-v3", "parallel.ep=64", "software.moe_dispatcher=deepep",
            "software.overlap_ep=true", "parallel.recompute=selective"},
           {"model.preset=llama-3-405b", "parallel.pp=16", "parallel.vpp=8"}}) {
    Sets own = sets;
    own.emplace_back("software.preset=megatron");
    const Scenario scenario = flagship(own);
    const std::string arguments = megatron_arguments(scenario).arguments;
    const std::string command = "torchrun --nnodes 128 --nproc-per-node 8 pretrain_gpt.py " +
                                arguments.substr(0, arguments.find('#'));
    EXPECT_DOUBLE_EQ(step_s(imported_again(scenario, command)), step_s(scenario)) << command;
  }
}

TEST(IdleGpus, MoreNodesAreNeverSlower) {
  double fewer = std::numeric_limits<double>::infinity();
  for (int nodes = 16; nodes <= 32; ++nodes) {
    const Scenario chosen =
        with_layout(scenario_of(llama_8b({fmt::format("cluster.nodes={}", nodes)})));
    const double time = step_s(chosen);
    // The spare nodes change the fabric, and so the step, by a little.
    EXPECT_LE(time, fewer * 1.001) << nodes;
    fewer = std::min(fewer, time);
    const auto idle = [](const Issue& issue) { return issue.code == "idle_gpus"; };
    EXPECT_EQ(std::any_of(chosen.issues.begin(), chosen.issues.end(), idle),
              chosen.job.training.gpus < 8 * nodes);
  }
}

TEST(IdleGpus, ACountThatDividesTheBatchMayLeaveSomeToo) {
  // Three layers fill three stages. A fourth node would send gradients over the slow fabric.
  const Sets sets{"node.preset=dgx-h100",    "cluster.nodes=4", "node.nic_speed=1 Gb/s",
                  "model.preset=llama-3-8b", "model.layers=3",  "training.seq_len=2048",
                  "training.global_batch=64"};
  Sets on_three = sets;
  on_three.emplace_back("training.gpus=24");
  EXPECT_LE(step_s(with_layout(scenario_of(sets))), step_s(with_layout(scenario_of(on_three))));
}

}  // namespace
}  // namespace rackcast::test
