// What real runs use and benchmarks do not: other context parallelism, document masks, DualPipe,
// offloading and adapters by target; and memory that peaks outside the backward pass.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "models/layers/attention_core.h"
#include "models/parallel/pass_latencies.h"
#include "models/parallel/stage_memory.h"
#include "models/parallel/step_constants.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using testing::HasSubstr;

const RunOptions kAlone{.bottlenecks = false, .advice = false};
// Llama 3 8B's model card.
constexpr double kParameters = 8.03e9;

Scenario llama(const Sets& sets) {
  return scenario_of(Sets{"node.preset=dgx-h100", "cluster.nodes=1", "model.preset=llama-3-8b",
                          "training.seq_len=8192", "training.global_batch=16", "parallel.tp=1"} +
                     sets);
}

Memory memory_of(const Sets& sets) {
  const Scenario scenario = llama(sets);
  return peak_memory(scenario.job, scenario.cluster.gpu);
}

// What one rank sends to its context-parallel peers in a layer's forward pass.
double context_bytes(const std::string& kind) {
  const Job job = llama({"parallel.cp=4", "parallel.cp_kind=" + kind}).job;
  const Block layer = decoder_block(job, {decoder_layer(job.model, 0)});
  double sent = 0;
  for (const Op& op : layer.ops[Phase::kForward]) {
    if (const auto* exchange = std::get_if<Exchange>(&op.what))
      sent +=
          exchange->message.size.value * (exchange->message.op == Collective::kSendRecv ? 1 : 0.75);
  }
  return sent;
}

TEST(ContextParallelism, EachKindSendsWhatItsPaperSays) {
  constexpr double kHead = 2048.0 * 128 * 2;  // a rank's tokens of one head, in BF16
  EXPECT_DOUBLE_EQ(context_bytes("ring"), 3 * 16 * kHead);
  EXPECT_DOUBLE_EQ(context_bytes("all-gather"), 3 * 16 * kHead);
  EXPECT_DOUBLE_EQ(context_bytes("ulysses"), 0.75 * (32 + 16 + 32) * kHead);
  EXPECT_THAT(error_of("", {"node.preset=dgx-h100", "cluster.nodes=8", "model.preset=llama-3-8b",
                            "training.seq_len=131072", "training.global_batch=1", "parallel.cp=64",
                            "parallel.cp_kind=ulysses"}),
              HasSubstr("Ulysses shares out the heads"));
}

TEST(DocumentMask, LeavesTheKeysThatPackingAtRandomDoes) {
  constexpr int kLength = 2048;
  constexpr int kSequences = 3000;
  Random random(16);
  for (const auto& [mean, window] : {std::pair{200, 0}, {2048, 0}, {1000, 256}}) {
    double keys = 0;
    for (int sequence = 0; sequence < kSequences; ++sequence) {
      for (int token = 0, seen = 0; token < kLength; ++token) {
        seen = random.below(mean) == 0 ? 0 : seen + 1;
        keys += window > 0 ? std::min(seen, window) : seen;
      }
    }
    EXPECT_NEAR(keys_in_documents(kLength, window, mean) / (keys / kLength / kSequences), 1, 0.03);
  }
  EXPECT_LT(step_s(llama({"training.document_mask=true", "training.document_len=500"})),
            0.95 * step_s(llama({})));
}

TEST(DocumentMask, TakesItsScoresOutOfTheModelsFlops) {
  const Job job = llama({"training.seq_len=131072", "training.document_mask=true",
                         "training.document_len=1000"})
                      .job;
  // 6 for each weight but the embedding's, and 12 for each hidden value of a layer and a key.
  EXPECT_NEAR(training_step_flops(job).value / job.training.tokens_per_step() /
                  (6 * 7.505e9 + 12 * 32 * 4096 * 1000.0),
              1, 0.005);
}

TEST(DualPipe, HoldsTwoStagesAndHasLessBubbleThan1F1B) {
  const Sets pipeline{"parallel.pp=4", "parallel.recompute=full"};
  const Sets dual = pipeline + Sets{"parallel.schedule=dualpipe"};
  const auto first_stage = [](const Sets& sets) {
    const Job job = llama(sets).job;
    return stage_memory(job, Stages(job), 0);
  };
  EXPECT_DOUBLE_EQ(first_stage(dual).weights / first_stage(pipeline).weights, 2);
  EXPECT_DOUBLE_EQ(first_stage(dual).optimizer / first_stage(pipeline).optimizer, 1);
  EXPECT_LT(step_s(llama(dual)), step_s(llama(pipeline)));
  EXPECT_THAT(error_of("", {"cluster.gpus=3", "gpu.preset=h100-sxm", "model.preset=llama-3-8b",
                            "training.seq_len=1024", "training.global_batch=6", "parallel.pp=3",
                            "parallel.schedule=dualpipe"}),
              HasSubstr("use an even pp"));
}

TEST(Offloading, MovesEachPartToTheHostAndCostsTime) {
  const Sets sharded{"software.preset=hf", "parallel.zero=3", "parallel.recompute=full"};
  const Sets all = sharded + Sets{"parallel.offloaded=weights+gradients+optimizer"};
  const Memory memory = memory_of(all);
  EXPECT_EQ(memory.weights + memory.gradients + memory.optimizer, Bytes{});
  EXPECT_NEAR(memory.on_host.value / (16 * kParameters / 8), 1, 0.01);
  EXPECT_GT(step_s(llama(all)), step_s(llama(sharded)));

  const Bytes inputs{32.0 * 8192 * 4096 * 2};
  EXPECT_EQ(memory_of(sharded + Sets{R"(parallel.offloaded=["activations"])"}).on_host, inputs);
  EXPECT_EQ(step_s(llama({R"(parallel.offloaded=["optimizer"])"})),
            step_s(llama({"parallel.offload=true"})));
  EXPECT_THAT(issue_of(llama({R"(parallel.offloaded=["weights"])"}).issues, "no_effect"),
              HasSubstr("ZeRO 3"));
}

TEST(Offloading, TakesTheGradientsOffALoneGpuToo) {
  const Memory memory = memory_of(
      {"software.preset=hf", "training.gpus=1", "parallel.zero=2", "parallel.offload=true"});
  EXPECT_EQ(memory.gradients, Bytes{});
  EXPECT_NEAR(memory.on_host.value / (14 * kParameters), 1, 0.01);
}

// PEFT prints these counts for a rank of 16.
TEST(Lora, TrainsOnlyItsTargets) {
  const auto trained = [](const std::string& targets) {
    return trainable_parameters(
        llama({"training.lora_rank=16", "training.lora_targets=" + targets}).job);
  };
  EXPECT_DOUBLE_EQ(trained("all"), 41943040);
  EXPECT_DOUBLE_EQ(trained("attention"), 13631488);
}

TEST(MemoryTimeline, PeaksWhereTheLargestAllocationIs) {
  const Sets short_sequences{"training.seq_len=128", "parallel.zero=0"};
  const Memory updating = memory_of(short_sequences);
  EXPECT_EQ(updating.moment, MemoryMoment::kOptimizer);
  // ZeRO's 16 bytes a parameter, and an FP32 copy of the 16-bit gradients.
  EXPECT_NEAR(updating.peak(MemoryKind::kAllocated).value / (20 * kParameters), 1, 0.01);
  EXPECT_EQ(memory_of({"software.preset=hf", "parallel.zero=3", "parallel.recompute=full",
                       "training.seq_len=32768"})
                .moment,
            MemoryMoment::kLoss);

  // FSDP keeps FP32 shards of the weights, the gradients and two moments, and no other copy.
  const Memory fsdp = memory_of({"software.preset=torchtitan", "parallel.zero=3"});
  EXPECT_NEAR((fsdp.weights + fsdp.gradients + fsdp.optimizer).value / (16 * kParameters / 8), 1,
              0.01);
  EXPECT_GT(memory_of({"parallel.tp=2", "parallel.pp=2"}).runtime, memory_of({}).runtime);
}

// transformers keeps the FP32 softmax for its gradient, and a 16-bit copy for the next product.
TEST(UnfusedAttention, KeepsSixBytesAScoreUnderAnEagerSoftmaxAndTwoUnderAFusedOne) {
  const auto saved = [](const char* stack, int flash) {
    const Job job = llama({fmt::format("software.preset={}", stack), "training.dropout=false",
                           fmt::format("software.flash_attention={}", flash),
                           "parallel.micro_batch=1", "parallel.recompute=none"})
                        .job;
    return decoder_block(job, {decoder_layer(job.model, 0)}).saved.value;
  };
  constexpr double kScores = 32.0 * 8192 * 8192;
  EXPECT_NEAR((saved("hf", 0) - saved("hf", 2)) / kScores, 6, 0.05);
  EXPECT_NEAR((saved("megatron", 0) - saved("megatron", 2)) / kScores, 2, 0.05);
}

TEST(DeepSpeed, SumsGradientsInFp32InABf16Pipeline) {
  const Sets pipeline{"software.preset=deepspeed", "parallel.pp=2", "parallel.zero=0"};
  const Sets wide{"training.grad_precision=fp32"};
  EXPECT_EQ(step_s(llama(pipeline)), step_s(llama(pipeline + wide)));
  EXPECT_EQ(memory_of(pipeline).gradients, memory_of(pipeline + wide).gradients);
  EXPECT_NEAR(memory_of(pipeline).gradients.value / (kParameters / 2), 4, 0.01);
  EXPECT_NEAR(
      memory_of(pipeline + Sets{"training.precision=fp16"}).gradients.value / (kParameters / 2), 2,
      0.01);
}

TEST(Overlap, OnlyARingOfOneGpuANodePaysTheRailsTax) {
  const auto slowing = [](int tp) {
    Scenario s = llama({"cluster.nodes=4", "training.global_batch=32", "parallel.zero=3",
                        fmt::format("parallel.tp={}", tp)});
    s.job.stack.named.slot(kRailTax) = 0.2;
    const double light = step_s(s);
    s.job.stack.named.slot(kRailTax) = 1;
    return step_s(s) / light;
  };
  EXPECT_GT(slowing(8), 1.001);
  EXPECT_EQ(slowing(4), 1);
}

TEST(ReportedRuns, DeepSpeedJobsThatRanOutOfMemoryAreNotSaidToFit) {
  for (const char* file : {"deepspeed-oom-a.toml", "deepspeed-oom-c.toml"}) {
    const Result result = run(case_scenario(file), kAlone);
    EXPECT_TRUE(!result.memory.fits() || !issue_of(result.issues, "memory_near_limit").empty())
        << file;
  }
}

TEST(ReportedRuns, SmallJobsTakeTheTimeThatTheirAuthorsSaw) {
  EXPECT_NEAR(step_s(case_scenario("titan-cp.toml")) / 0.73, 1, 0.3);
  const Scenario lora = case_scenario("lora-a.toml");
  EXPECT_NEAR(step_s(lora) / 21.3, 1, 0.25);
  EXPECT_NEAR(peak_memory(lora.job, lora.cluster.gpu).peak() / kGiB / 36.6, 1, 0.15);
  EXPECT_LT(step_s(with_layout(case_scenario("tiny-torchtitan.toml"))), 0.09);
}

TEST(DefaultStack, OnAnAmdGpuIsTheRocmPort) {
  const Sets amd{"gpu.preset=mi300x", "cluster.gpus=8", "model.preset=llama-3-8b",
                 "training.seq_len=4096", "training.global_batch=8"};
  EXPECT_EQ(scenario_of(amd).job.software.preset, "primus");
  EXPECT_THAT(run(scenario_of(amd), kAlone).warnings,
              testing::Not(testing::Contains(HasSubstr("typical constants"))));
  const Scenario named = scenario_of(amd + Sets{"software.preset=megatron"});
  EXPECT_EQ(named.job.software.preset, "megatron");
  EXPECT_EQ(named.band.high, scenario_of(amd).band.high);
  EXPECT_EQ(named.owners[Part::kStack], "stack.megatron-rocm");
}

}  // namespace
}  // namespace rackcast::test
