// Vision, adapters, offloading, copies and phases.
#include <gmock/gmock.h>

#include "commands/answers.h"
#include "scenario/reader.h"
#include "studies/collective/collective.h"
#include "studies/run/efficiency.h"
#include "studies/validate/run_table.h"
#include "tests/support/scenarios.h"
#include "text/files.h"

namespace rackcast::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;

Scenario example(const std::string& name, const Sets& sets = {}) {
  return read_scenario(load_document(source_path("configs/examples/" + name + ".toml"), sets));
}
Result result_of(const std::string& name, const Sets& sets = {}) {
  return run(example(name, sets), {.bottlenecks = false});
}

// torchvision's counts.
TEST(Vision, ResNet50AndVitHaveTheirPublishedSizes) {
  const Job resnet = example("vision/resnet-50").job;
  EXPECT_EQ(parameters(resnet.model), 25557032);
  EXPECT_NEAR(training_flops_per_token(resnet.model, 1).value / 6, 4.09e9, 0.01e9);
  const Job vit = example("vision/resnet-50", {"model.preset=vit-b-16"}).job;
  EXPECT_NEAR(parameters(vit.model), 86567656, 1);
  EXPECT_NEAR(training_step_flops(vit).value / 6 / vit.training.global_batch, 17.56e9, 0.05e9);
  for (const Job& job : {resnet, vit}) {
    const Stages stages(job);
    EXPECT_NEAR(stages.parameters(stages.chunks[0]).total() / parameters(job.model), 1, 2e-3);
  }
}

TEST(Vision, TooFewCoresStarveTheGpusAtTheirDecodingRate) {
  const Result starved = result_of("vision/resnet-50", {"node.cpu_cores=8"});
  EXPECT_NEAR(starved.throughput.samples_per_s, 8 * 33e6 / 110e3, 1);
  EXPECT_THAT(starved.findings, Contains(testing::Field(&Finding::kind, "input_bound")));
}

TEST(Vision, NarrowerPrecisionsAreFasterAndCpusFarSlower) {
  const auto rate = [](const char* set) {
    return result_of("vision/resnet-50", {set}).throughput.samples_per_s;
  };
  EXPECT_LT(rate("training.precision=fp32"), rate("training.precision=tf32"));
  EXPECT_LT(rate("training.precision=tf32"), rate("training.precision=fp16"));
  // Two sockets cannot pass their FP32 peak.
  EXPECT_THAT(result_of("vision/cpu-baseline").throughput.samples_per_s,
              AllOf(Gt(30), Lt(2 * 5.89e12 / (6 * 4.09e9))));
}

// As PEFT counts them, on all the layers' matrices.
TEST(Lora, TrainsAndCheckpointsOnlyItsAdapters) {
  const Result result = result_of("lab/qlora");
  EXPECT_EQ(trainable_parameters(result.scenario.job), 41943040);
  EXPECT_EQ(result.memory.optimizer.value, 41943040.0 * 12);
  EXPECT_EQ(result.site.checkpoint.size.value, 41943040.0 * 14);
}

TEST(Lora, FourBitWeightsTakeLessMemoryAndMoreTime) {
  const Result narrow = result_of("lab/qlora", {"parallel.micro_batch=1"});
  const Result wide =
      result_of("lab/qlora", {"parallel.micro_batch=1", "training.base_precision=bf16"});
  EXPECT_NEAR(wide.memory.weights.value, 2 * (8.03e9 + 41.9e6), 0.01e9);
  EXPECT_NEAR(narrow.memory.weights.value, 6.98e9 * 0.52 + 2 * (1.05e9 + 41.9e6), 0.02e9);
  EXPECT_GT(narrow.step.value().time, wide.step.value().time);
}

TEST(Offload, MovesAdamsStateToTheHostWhichMustHoldIt) {
  const Result result = result_of("lab/offload");
  EXPECT_EQ(result.memory.optimizer.value, 0);
  EXPECT_NEAR(result.memory.on_host.value / (12 * 6.74e9), 1, 2e-3);
  // The gradients down and the weights up, at no more than PCIe 4's 31.5 GB/s.
  EXPECT_GT(result_of("lab/offload", {"node.pcie_gen=4"})
                .step.value()
                .breakdown[Activity::kOffload]
                .value,
            4 * 6.74e9 / 31.5e9);
  EXPECT_THAT(result_of("lab/offload", {"node.host_memory=64 GiB"}).obstacles,
              Contains(HasSubstr("offloaded optimizer")));
}

TEST(Copies, ShareTheServersCostAndEachDrawsItsOwnPower) {
  const Result one = result_of("lab/qlora", {"training.copies=1", "training.gpus=1"});
  const Result eight = result_of("lab/qlora");
  EXPECT_EQ(eight.step.value().time, one.step.value().time);
  EXPECT_NEAR(jobs_per_week(eight).value() / jobs_per_week(one).value(), 8, 0.01);
  EXPECT_GT(eight.site.power.node_mean.value, one.site.power.node_mean.value + 7 * 200);
  const double week = eight.site.bill.chosen.per_gpu_hour * 8 * 24 * 7;
  EXPECT_NEAR(eight.site.bill.chosen.per_run * jobs_per_week(eight).value() / week, 1, 1e-9);
}

constexpr const char* kMachine = "node.preset = 'dgx-a100'\ncluster.gpus = 8\n";

double phase_s(const std::string& keys, const Sets& sets = {}) {
  return step_s(read_scenario(text_document(kMachine + ("[[phase]]\n" + keys), sets)));
}

TEST(Phases, EachKindOfWorkTakesWhatItsResourceAllows) {
  // Eight A100s: 9.7 TFLOP/s of FP64, 2,039 GB/s of memory and 31.5 GB/s of PCIe each.
  const std::string flops = "flops = '776T'\nprecision = 'fp64'\nefficiency = 0.25\n";
  EXPECT_THAT(phase_s(flops), AllOf(Gt(40), Lt(41.5)));
  EXPECT_NEAR(phase_s(flops + "repeats = 3") / phase_s(flops), 3, 1e-9);
  EXPECT_NEAR(phase_s(flops, {"cluster.gpus=16"}) / phase_s(flops), 0.5, 0.005);
  EXPECT_THAT(phase_s("memory_traffic = '16312 GB'"), AllOf(Gt(1), Lt(1.25)));
  EXPECT_THAT(phase_s("host_copy = '252 GB'"), AllOf(Gt(1), Lt(2.5)));
}

TEST(Phases, ACollectiveTakesWhatNcclWouldAndCanHideBehindKernels) {
  const std::string work = "memory_traffic = '1600 GB'\n";
  const Scenario scenario = read_scenario(text_document(kMachine + ("[[phase]]\n" + work)));
  const Bytes size = kGiB;
  const double alone =
      time_collective(scenario.cluster, 8, Collective::kAllReduce, {&size, 1})[0].time.value;
  const double exposed = phase_s(work + "bytes = '1 GiB'") - phase_s(work);
  EXPECT_NEAR(exposed * scenario.job.stack.collective_rate / alone, 1, 0.05);
  EXPECT_LT(phase_s(work + "bytes = '1 GiB'\noverlap = true") - phase_s(work), exposed / 2);
  EXPECT_GT(phase_s(work + "halo = '10 GB'"), phase_s(work) + 10e9 / 4 / 300e9);
}

TEST(Phases, ACardWithWeakFp64GetsAWarning) {
  EXPECT_THAT(result_of("science/dense-solver", {"node.preset=l40s-4x"}).warnings,
              Contains(HasSubstr("weak FP64")));
  EXPECT_THAT(result_of("science/dense-solver").warnings,
              testing::Not(Contains(HasSubstr("weak FP64"))));
  EXPECT_THAT(result_of("science/molecular-dynamics", {"node.preset=l40s-4x"}).warnings,
              testing::Not(Contains(HasSubstr("weak FP64"))));
}

TEST(Workloads, EachResultsScenarioGivesItAgain) {
  const ScratchFolder folder;
  for (const char* name : {"serving/llama3-70b", "serving/mig", "vision/resnet-50", "lab/qlora",
                           "lab/offload", "science/molecular-dynamics"}) {
    const Result first = result_of(name);
    const Result again =
        run(read_scenario(load_document(folder.write("result.json", answer_of(first).json))),
            {.bottlenecks = false});
    EXPECT_NEAR(again.step.value().time / first.step.value().time, 1, 1e-9) << name;
    EXPECT_NEAR(again.site.bill.opex_per_year / first.site.bill.opex_per_year, 1, 1e-9) << name;
    EXPECT_THAT(again.warnings, testing::Not(Contains(HasSubstr("no effect")))) << name;
  }
}

TEST(Workloads, ThePublishedVisionAndServingRunsMeetTheirTargets) {
  const auto published = [](const std::string& name) {
    return validate(read_runs(read_source(source_path("configs/catalog/" + name))));
  };
  const Validation vision = published("vision.csv");
  EXPECT_EQ(vision.image_errors().count, 76);
  EXPECT_LE(vision.image_errors().median, 0.024);
  const Validation serving = published("inference.csv");
  EXPECT_EQ(serving.refused(), 0);
  EXPECT_EQ(serving.serving_errors(Latency::kTokens).count, 94);
  EXPECT_LE(serving.serving_errors(Latency::kTokens).median, 0.058);
  EXPECT_LE(serving.serving_errors(Latency::kTpot).median, 0.034);
}

}  // namespace
}  // namespace rackcast::test
