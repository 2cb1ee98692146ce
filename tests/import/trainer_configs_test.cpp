#include <gmock/gmock.h>

#include "import/import.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using Lines = std::vector<std::string>;

Imported imported(const Lines& files) {
  Lines paths;
  for (const std::string& file : files)
    paths.push_back(source_path(
        (file.starts_with("format-") ? "tests/cases/" : "tests/fixtures/configs/") + file));
  return import_files(paths);
}

Lines keys_of(const Imported& read) {
  Lines keys;
  for (const auto& [key, value] : read.keys) keys.push_back(key + "=" + value.text());
  return keys;
}

TEST(TrainerConfig, EachToolsFileGivesItsKeys) {
  const std::map<std::string, Lines> expected{
      {"format-torchtitan.toml",
       {"model.preset=llama3-8b", "cluster.gpus=16", "parallel.tp=2", "parallel.zero=3",
        "training.global_batch=16", "parallel.recompute=full"}},
      {"format-llamafactory.yaml",
       {"model.preset=llama-3-8b", "training.lora_rank=32", "training.seq_len=4096",
        "parallel.micro_batch=2"}},
      {"format-rocm-smi.txt", {"node.gpus=4", "node.scale_up=mesh"}},
      {"format-topology.yaml", {"cluster.nodes=36", "node.gpus=4", "node.scale_up_domain=72"}},
      {"torchtitan.toml",
       {"cluster.gpus=64", "training.global_batch=32", "parallel.micro_batch=1", "parallel.vpp=2",
        "training.precision=fp8", "parallel.recompute=per-op"}},
      {"deepspeed.json",
       {"cluster.gpus=32", "training.global_batch=256", "parallel.zero=3",
        R"(parallel.offloaded=["optimizer"])"}},
      {"axolotl.yaml",
       {"training.lora_rank=16", "training.lora_targets=attention", "training.base_precision=int4",
        "training.accumulation=3"}},
      {"llama-factory.yaml",
       {"training.seq_len=1024", "parallel.recompute=full", "parallel.zero=0"}},
      {"rocm-smi.txt", {"node.gpus=2", "node.scale_up=pcie"}},
      {"topology.yaml", {"cluster.nodes=14"}}};
  for (const auto& [file, keys] : expected)
    EXPECT_THAT(keys_of(imported({file})), IsSupersetOf(keys)) << file;
}

TEST(TrainerConfig, ALaunchersFileGivesTheGpusAndTheShardingInEitherOrder) {
  for (const Lines& files :
       {Lines{"axolotl.yaml", "accelerate.yaml"}, Lines{"accelerate.yaml", "axolotl.yaml"}}) {
    const Lines keys = keys_of(imported(files));
    EXPECT_THAT(keys,
                IsSupersetOf({"cluster.gpus=16", "parallel.zero=2", "training.global_batch=96"}));
    EXPECT_THAT(keys, Not(Contains(HasSubstr("accumulation"))));
  }
}

// Each is as its tool's own source reads it.
TEST(TrainerConfig, DefaultsAndLessUsualSpellingsAreTheToolsOwn) {
  const ScratchFolder folder;
  const auto typed = [&](const char* text) { return import_file(folder.write("config", text)); };
  for (const auto& [text, key] : std::vector<std::pair<const char*, const char*>>{
           {"base_model: a\ndeepspeed:\n  zero_optimization:\n    stage: 3\n", "parallel.zero=3"},
           {"base_model: a\nfp8: true\nbf16: auto\n", "training.precision=fp8"},
           {"base_model: a\nattn_implementation: eager\n", "software.flash_attention=0"},
           {"model_name_or_path: a\nenable_liger_kernel: true\n", "software.loss=chunked"},
           {"model_name_or_path: a\nenable_liger_kernel: true\n", "software.fused_norm=true"},
           {"base_model: a\ncut_cross_entropy: false\nliger_fused_linear_cross_entropy: true\n",
            "software.loss=chunked"},
           {"base_model: a\nliger_cross_entropy: true\n", "software.loss=fused"},
           {"base_model: a\ntorch_compile: auto\n", "software.compiled=true"},
           {"base_model: a\ndp_shard_size: 8\ndp_replicate_size: 2\nfsdp: true\n",
            "parallel.shard_group=8"},
           {"model_name_or_path: a\nfsdp: full_shard offload\n", "parallel.offloaded="},
           {R"({"zero_optimization": {"stage": 3, "cpu_offload_param": true}})",
            "parallel.offloaded="},
           {R"({"zero_optimization": {"stage": 3}})", "software.overlap_dp=true"},
           {R"({"zero_optimization": {"stage": 2}})", "software.overlap_dp=false"},
           {"[model]\nflavor = '8B'\n[parallelism]\ndata_parallel_shard_degree = "
            "8\n[compile]\nenable = true\ncomponents = ['loss']\n",
            "software.compiled=false"}})
    EXPECT_THAT(keys_of(typed(text)), Contains(HasSubstr(key))) << text;
  EXPECT_THAT(keys_of(typed("model_name_or_path: a\nstage: dpo\nenable_liger_kernel: true\n")),
              Not(Contains(HasSubstr("software.loss"))));
  const char* bare = R"({"train_batch_size": 64, "zero_optimization": {"stage": 2}})";
  EXPECT_THAT(typed(bare).warnings,
              IsSupersetOf({HasSubstr("FP32"), HasSubstr("parallel.micro_batch")}));
  const Imported both = import_files(
      {folder.write("a.json", bare),
       folder.write("b.yaml",
                    "distributed_type: MULTI_GPU\nnum_processes: 8\nmixed_precision: bf16\n")});
  EXPECT_THAT(keys_of(both), Contains("parallel.micro_batch=8"));
  EXPECT_THAT(both.warnings, testing::IsEmpty());
}

TEST(TrainerConfig, FilesThatDisagreeAreWarnedOf) {
  EXPECT_THAT(imported({"accelerate.yaml", "deepspeed.json"}).warnings,
              Contains(HasSubstr("parallel.zero = 3, in place of an earlier file's 2")));
}

TEST(TrainerConfig, AccumulationGivesTheBatchOnAnyCountOfGpus) {
  const Sets job = keys_of(imported({"axolotl.yaml"})) + Sets{"node.preset=dgx-h100"};
  EXPECT_EQ(scenario_of(job + Sets{"cluster.gpus=8"}).job.training.global_batch, 8 * 2 * 3);
  EXPECT_EQ(scenario_of(job + Sets{"cluster.gpus=32", "parallel.tp=2"}).job.training.global_batch,
            16 * 2 * 3);
}

TEST(TrainerConfig, BadYamlIsRefusedAtItsLine) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { import_file(folder.write("a.yaml", "base_model: x\nlora_r: [1,\nfp16: }\n")); },
              testing::ThrowsMessage<InputError>(HasSubstr("a.yaml:3")));
}

}  // namespace
}  // namespace rackcast::test
