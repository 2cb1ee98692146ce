// What sets one training stack apart from another: its loss, its eager kernels, its allocator and
// how it moves its gradients.
#include <gmock/gmock.h>

#include "models/parallel/data_parallel.h"
#include "models/parallel/stage_memory.h"
#include "models/parallel/step_constants.h"
#include "models/parallel/step_graph.h"
#include "studies/fit/calibrate.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

Scenario llama_8b(const Sets& sets) {
  return scenario_of(Sets{"node.preset=dgx-h100", "cluster.nodes=1", "model.preset=llama-3-8b",
                          "training.seq_len=8192", "training.global_batch=64", "parallel.tp=1",
                          "parallel.micro_batch=1"} +
                     sets);
}

Memory peak_of(const Sets& sets) {
  const Scenario scenario = llama_8b(sets);
  return peak_memory(scenario.job, scenario.cluster.gpu);
}

const RunOptions kNoReview{.bottlenecks = false, .advice = false};
const Sets kFineTune{"software.preset=hf", "parallel.zero=0", "parallel.recompute=full",
                     "training.lora_rank=16"};

// Traced in transformers 5.17 under PyTorch 2.13, in units of the layer's input.
TEST(EagerLayer, SavesAndMovesAboutWhatTransformersDoes) {
  const Job job =
      llama_8b({"software.preset=hf", "parallel.zero=0", "parallel.recompute=none"}).job;
  const Block layer = decoder_block(job, {decoder_layer(job.model, 0)});
  const Bytes input{8192.0 * 4096 * 2};
  EXPECT_NEAR(layer.saved / input / 24.5, 1, 0.1);
  const auto traffic = [&](Phase phase) {
    Bytes sum;
    for (const Op& op : layer.ops[phase]) {
      if (const auto* small = std::get_if<Elementwise>(&std::get<Kernel>(op.what));
          small != nullptr && op.name != "accumulate gradient")
        sum += small->traffic;
    }
    return sum / input;
  };
  // Its time is that of up to 1.5 times the bytes, since most of its kernels are not vectorised.
  for (const auto& [phase, traced] : {std::pair{Phase::kForward, 72.1}, {Phase::kBackward, 158.6}})
    EXPECT_THAT(traffic(phase) / traced, testing::AllOf(testing::Ge(1), testing::Le(1.5)));
}

// Llama 3 8B has 32 query heads and 8 key heads, of 128 values each.
TEST(RepeatedKeys, AreKeptAndSentForEveryQueryHead) {
  const auto layer = [](const char* date) {
    const Job job =
        llama_8b({"software.preset=torchtitan", date, "parallel.cp=2", "parallel.recompute=none"})
            .job;
    return decoder_block(job, {decoder_layer(job.model, 0)});
  };
  const auto gathered = [](const Block& block) {
    for (const Op& op : block.ops[Phase::kForward]) {
      if (op.name == "gather keys") return std::get<Exchange>(op.what).message.size;
    }
    return Bytes{};
  };
  const Block repeated = layer("software.date=2025-12");
  const Block grouped = layer("software.date=2026-02");
  const double key_and_value = 2 * 128 * 2;
  EXPECT_DOUBLE_EQ((repeated.saved - grouped.saved).value, 4096 * (32 - 8) * key_and_value);
  EXPECT_DOUBLE_EQ(gathered(grouped).value, 8192 * 8 * key_and_value);
  EXPECT_DOUBLE_EQ(gathered(repeated).value, 8192 * 32 * key_and_value);
}

TEST(Loss, HoldsItsOwnBytesForEachLogit) {
  const auto bytes = [](const Sets& sets) {
    const Block head = head_block(llama_8b(kFineTune + sets).job, false);
    return (head.saved_exactly + head.working_exactly).value / (8192.0 * 128256);
  };
  EXPECT_NEAR(bytes({}) / 12, 1, 0.1);  // traced likewise
  EXPECT_EQ(bytes({"software.loss=compiled"}), bytes({}));
  EXPECT_DOUBLE_EQ(bytes({"software.loss=compiled", "software.compiled=true"}), 4);
  EXPECT_DOUBLE_EQ(bytes({"software.loss=fused"}), 2);
  EXPECT_DOUBLE_EQ(bytes({"software.loss=chunked"}), 0.5);
}

TEST(Loss, InChunksLetsALongFineTuneFit) {
  const Sets long_job = kFineTune + Sets{"training.seq_len=49152"};
  EXPECT_THAT(issue_of(run(llama_8b(long_job), kNoReview).issues, "oom"),
              testing::HasSubstr("software.loss = \"chunked\""));
  EXPECT_TRUE(peak_of(long_job + Sets{"software.loss=chunked"}).fits());
}

TEST(Allocator, FreesItsCacheBeforeItRunsOut) {
  const Memory roomy = peak_of(kFineTune);
  ASSERT_GT(roomy.releasable, kGiB);
  const Memory tight = roomy.within(roomy.peak() - kGiB);
  EXPECT_TRUE(tight.fits());
  EXPECT_EQ(tight.peak(MemoryKind::kAllocated), roomy.peak(MemoryKind::kAllocated));
  EXPECT_FALSE(roomy.within(roomy.peak() - roomy.slack).fits());
}

TEST(Allocator, DoesNotPutAJobInDoubtForWhatItWouldFree) {
  const Sets job = kFineTune + Sets{"parallel.micro_batch=4"};
  const Result result = run(llama_8b(job + Sets{"gpu.memory=110 GiB"}), kNoReview);
  ASSERT_GT(result.memory.peak() * result.scenario.memory_band.high, result.memory.capacity);
  EXPECT_EQ(issue_of(result.issues, "memory_near_limit"), "");
}

TEST(Ddp, KeepsSixteenBitGradientsBesideTheirSum) {
  const Sets job{"software.preset=nanotron", "parallel.zero=1"};
  EXPECT_NEAR(
      (peak_of(job).buffers - peak_of(job + Sets{"software.sharder=megatron"}).buffers).value /
          (2 * 8.03e9),
      1, 0.01);
}

// Its BF16_Optimizer holds 2 + 4 bytes a parameter, and 12 over the data-parallel ranks.
TEST(DeepSpeed, ShardsTheOptimizerOfABf16Pipeline) {
  const auto first_stage = [](const std::string& precision) {
    const Job job = llama_8b({"software.preset=deepspeed", "parallel.pp=2", "parallel.zero=0",
                              "training.precision=" + precision})
                        .job;
    return stage_memory(job, Stages(job), 0);
  };
  const Memory bf16 = first_stage("bf16");
  EXPECT_DOUBLE_EQ(bf16.gradients / bf16.weights, 4.0 / 2);
  EXPECT_DOUBLE_EQ(bf16.optimizer / bf16.weights, 12.0 / 4 / 2);
  EXPECT_EQ(first_stage("fp8").optimizer, bf16.optimizer);
  const Memory fp16 = first_stage("fp16");
  EXPECT_DOUBLE_EQ(fp16.optimizer / fp16.weights, 12.0 / 2);
}

TEST(DeepSpeed, AllReducesItsGradientsBelowStageThree) {
  const auto reduction = [](const Sets& sets) {
    return reduce_gradients(llama_8b(sets).job, {1e6}, true).front().message.op;
  };
  EXPECT_EQ(reduction({"software.preset=hf", "parallel.zero=2"}), Collective::kAllReduce);
  EXPECT_EQ(reduction({"software.preset=hf", "parallel.zero=3"}), Collective::kReduceScatter);
  EXPECT_EQ(reduction({"software.preset=fsdp", "parallel.zero=2"}), Collective::kReduceScatter);
}

TEST(DualPipe, KeepsTheLogitsOfOneMicrobatch) {
  const auto activations = [](const std::string& vocab) {
    const Job job = llama_8b({"parallel.pp=8", "parallel.schedule=dualpipe", "software.loss=fused",
                              "parallel.last_stage_layers=4", "model.vocab=" + vocab})
                        .job;
    const Stages stages(job);
    return stage_memory(job, stages, 7).activations;
  };
  EXPECT_NEAR((activations("256000") - activations("128000")).value / (2 * 8192 * 128000.0), 1,
              0.01);
}

TEST(HybridSharding, GathersWeightsWhileTheReplicasReduce) {
  const Scenario s = llama_8b({"cluster.nodes=8", "software.preset=torchtitan", "parallel.zero=3",
                               "parallel.shard_group=8", "node.nic_speed=25 Gb/s"});
  int together = 0;
  const auto count = [&](const StepGraph& step, const sim::Timeline& timeline) {
    const auto tasks_of = [&](std::string_view name) {
      std::vector<std::size_t> found;
      for (std::size_t i = 0; i < step.graph.tasks().size(); ++i) {
        const std::uint32_t tag = step.graph.tasks()[i].tag;
        if (tag != sim::kNone && step.labels[tag].name == name) found.push_back(i);
      }
      return found;
    };
    for (const std::size_t reduce : tasks_of("all_reduce")) {
      for (const std::size_t gather : tasks_of("all_gather")) {
        if (timeline.start[reduce] < timeline.start[gather] &&
            timeline.end[gather] < timeline.end[reduce])
          ++together;
      }
    }
  };
  simulate_step(s.job, s.cluster, {.inspect = count});
  EXPECT_GT(together, 16);
}

TEST(Congestion, SlowsWideRingsButNoSendOrFusedDispatch) {
  const Derating derating{.local = 0.9, .fabric = 0.8, .congestion = 0.1, .fused_dispatch = 0.95};
  EXPECT_DOUBLE_EQ(derating.of({Collective::kAllGather}, true, 64), 0.8 / 1.5);
  EXPECT_DOUBLE_EQ(derating.of({Collective::kSendRecv}, true, 2), 0.8);
  EXPECT_DOUBLE_EQ(derating.of({Collective::kAllGather}, false, 1), 0.9);
  EXPECT_DOUBLE_EQ(derating.of({Collective::kAllToAll, {}, 8}, true, 64), 0.95);
}

TEST(PipelinedTensorTraffic, HidesLessOnAMeshThanThroughASwitch) {
  const auto gain = [](const std::string& links) {
    const Sets job{"parallel.tp=8", "node.scale_up=" + links, "parallel.micro_batch=4"};
    return step_s(llama_8b(job + Sets{"software.overlap_tp=false"})) / step_s(llama_8b(job));
  };
  EXPECT_GT(gain("nvswitch"), 1.05);
  EXPECT_LT(gain("mesh"), 1);
}

TEST(ArmHost, SlowsOnlyAStepThatWaitsForItsLaunches) {
  const auto slowdown = [](const std::string& length) {
    const Sets job{"training.seq_len=" + length, "parallel.tp=4"};
    return step_s(llama_8b(job + Sets{"node.arm_host=true"})) / step_s(llama_8b(job));
  };
  EXPECT_NEAR(slowdown("128") / llama_8b({}).job.stack.named[kArmLaunch], 1, 0.1);
  EXPECT_NEAR(slowdown("65536"), 1, 0.005);
}

TEST(KernelBenchmark, FallsToTheSustainedClockOnlyIfItLasts) {
  MeasuredKernel gemm{"", llama_8b({}), Matmul{8192, 8192, 8192}, {}, {}};
  const auto teraflops = [&](int repeats) {
    gemm.repeats = repeats;
    return 2 * std::pow(8192.0, 3) / gemm.predicted(gemm.scenario).value / 1e12;
  };
  // The best shapes of peak_matmul.csv reach 795 to 854 on an H100.
  EXPECT_NEAR(teraflops(0) / 820, 1, 0.05);
  EXPECT_NEAR(teraflops(1) / teraflops(0), 1, 0.02);
  EXPECT_LT(teraflops(1000), 0.95 * teraflops(0));
}

}  // namespace
}  // namespace rackcast::test
