// The defaults of serving, vision and phases, and the keys that they cannot take.
#include <fmt/core.h>

#include "io/scenario/draft.h"
#include "models/rules.h"
#include "models/serving/iteration.h"

namespace rackcast {
namespace {

using fmt::format;

// Estimated: ImageNet's 1.28 million JPEGs take about 140 GB, and a core decodes and augments about
// 300 a second. Recalled, not checked.
constexpr Bytes kImageFile{110e3};
constexpr Bandwidth kJpegRate{33e6};
constexpr int kUsualImageSize = 224;
constexpr int kUsualClasses = 1000;

// A key that the job would ignore is a slip, and the result would not be what was asked for.
void refuse_foreign_keys(Draft& draft) {
  constexpr Names<4> kKinds{"training a language model", "this vision model", "[[phase]] tables",
                            "serving"};
  const Job& job = draft.scenario.job;
  std::set<std::string> tables;
  for (const auto& [key, entry] : draft.user.entries) {
    if (applies(key, job) || find_setting(scenario_settings(), key) == nullptr ||
        lowered(entry.value.text()) == "auto")
      continue;
    const std::string table = key.substr(0, key.find('.'));
    const bool replaced = table == "inference" || (job.serves() && table == "training") ||
                          (job.workload == Workload::kPhases && table == "model");
    if (!replaced) {
      draft.scenario.warnings.push_back(
          format("{} has no effect {}", key,
                 key == "training.base_precision"
                     ? "without training.lora_rank"
                     : format("on {}", kKinds.at(static_cast<std::size_t>(job.workload)))));
    } else if (tables.insert(table).second) {
      draft.fail(key,
                 format("[{}] does not go with {}", table,
                        kKinds.at(static_cast<std::size_t>(job.workload))),
                 "[inference] stands in place of [training], for a language model; and [[phase]] "
                 "in place of [model]");
    }
  }
}

void derive_serving(Draft& draft) {
  Scenario& scenario = draft.scenario;
  Job& job = scenario.job;
  Inference& inference = job.inference;
  const Gpu& gpu = scenario.cluster.gpu;
  if (!draft.all.has("inference.precision"))
    inference.precision = arithmetic_precision(Precision::kBf16, gpu);
  job.training = {.seq_len = inference.prompt_len,
                  .precision = arithmetic_precision(inference.precision, gpu)};
  const Precision products = job.training.precision;
  if (!draft.all.has("inference.kv_precision")) {
    const bool narrow = is_narrow(products) && products != Precision::kInt8;
    inference.kv_precision =
        narrow ? Precision::kFp8
               : arithmetic_precision(working_precision(inference.precision), gpu);
  }
  if (is_narrow(inference.precision) && inference.precision != products &&
      inference.precision != Precision::kInt4) {
    scenario.warnings.push_back(format(
        "the catalog gives the {} no {} rate, so the weights are stored so, and multiplied in {}",
        gpu.name, name_of(inference.precision), name_of(products)));
  }
  if (draft.user.has_table("fault"))
    scenario.warnings.emplace_back("faults have no effect on serving");
  for (const LayoutKey key : all_of_enum<LayoutKey>()) {
    scenario.free[key] = scenario.free[key] && applies(format("parallel.{}", name_of(key)), job);
  }
  job.parallel = {.tp = job.parallel.tp, .pp = job.parallel.pp, .ep = job.parallel.ep};
  place_replicas(scenario);
}

void derive_vision(Draft& draft) {
  Job& job = draft.scenario.job;
  Model& model = job.model;
  Training& training = job.training;
  if (model.image_size == 0) model.image_size = kUsualImageSize;
  if (model.classes == 0) model.classes = kUsualClasses;
  if (!draft.all.has("training.sample_size")) training.sample_size = kImageFile;
  if (!draft.all.has("training.decode_rate")) training.decode_rate = kJpegRate;
  if (!draft.user.has("software.channels_last") && bytes_per_value(training.precision) > 2)
    job.software.channels_last = false;
  if (draft.user.has("training.tokens"))
    draft.fail("training.tokens", "a vision model's run is counted in images",
               R"(write samples = "115M")");
  training.seq_len = 1;
  if (model.convolutional()) {
    training.lora_rank = 0;
    if (is_narrow(training.precision))
      draft.fail("training.precision", "convolutions are not simulated in FP8 or FP4",
                 "use fp32, tf32, fp16 or bf16");
    return;
  }
  const int across = model.image_size / std::max(model.patch_size, 1);
  model.learned_positions = training.seq_len = across * across + 1;  // and the class token
  if (!draft.all.has("model.bias")) model.bias = true;
}

void derive_phases(Draft& draft) {
  Scenario& scenario = draft.scenario;
  Job& job = scenario.job;
  const Training given = job.training;
  job.training = {
      .gpus = given.gpus, .tokens = given.tokens, .samples = given.samples, .copies = given.copies};
  job.parallel = {.zero = 0};
  scenario.free = {};
  for (std::size_t i = 0; i < job.phases.size(); ++i) {
    const WorkPhase& phase = job.phases[i];
    const std::string table = format("phase.{}.", i);
    if (!draft.user.has(table + "bytes") && phase.collective != WorkPhase{}.collective) {
      draft.fail(table + "collective", "a collective needs its size", R"(add bytes = "1 MiB")");
    }
  }
  const bool works = std::any_of(job.phases.begin(), job.phases.end(), [](const WorkPhase& phase) {
    return phase.flops > 0 || phase.memory_traffic + phase.host_copy > Bytes{};
  });
  if (!works && draft.errors.empty())
    draft.fail("phase.0.flops", "no phase has any work of its own",
               R"(give one flops = "2T", or memory_traffic = "10 GB")");
  const Gpu& gpu = scenario.cluster.gpu;
  if (runs_on_weak_fp64(job, gpu) && gpu.fp64_flops > FlopRate{}) {
    scenario.warnings.push_back(
        format("the {} has weak FP64: {:.3g} TFLOP/s, against {:.3g} in FP32", gpu.name,
               gpu.fp64_flops / kTflops, gpu.fp32_flops / kTflops));
  }
}

}  // namespace

void derive_workload(Draft& draft) {
  refuse_foreign_keys(draft);
  const Workload workload = draft.scenario.job.workload;
  if (workload == Workload::kServing) derive_serving(draft);
  if (workload == Workload::kVision) derive_vision(draft);
  if (workload == Workload::kPhases) derive_phases(draft);
}

}  // namespace rackcast
