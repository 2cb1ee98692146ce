// LLaMA-Factory's and Axolotl's YAML. Both drive Hugging Face's trainer.
#include <fmt/format.h>

#include "import/merge.h"
#include "import/trainer_config.h"
#include "import/yaml_document.h"
#include "text/cells.h"
#include "text/files.h"
#include "text/lines.h"

namespace rackcast::importers {
namespace {

// The file is named from the folder that the job starts in, which may be the config's or this one.
void read_named_deepspeed(const Entry& named, Imported& out) {
  for (const std::filesystem::path& path :
       {path_in(named), std::filesystem::path(named.value.text())}) {
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) continue;
    const Imported own = deepspeed(read_source(path, named.place));
    for (const auto& [key, value] : own.keys) {
      if (key.starts_with("parallel.") || key.starts_with("software."))
        set_default(out, key, value);
    }
    out.warnings.insert(out.warnings.end(), own.warnings.begin(), own.warnings.end());
    return;
  }
  const std::string name = lowered(std::filesystem::path(named.value.text()).filename().string());
  int stage = 2;
  for (const int level : {0, 1, 3}) {
    if (contains(name, fmt::format("z{}", level)) || contains(name, fmt::format("zero{}", level)))
      stage = level;
  }
  set_default(out, "parallel.zero", {std::int64_t{stage}});
  const bool offloads = contains(name, "offload");
  Imported guessed;
  set_offloaded(guessed, offloads, offloads && stage == 3);
  for (const auto& [key, value] : guessed.keys) set_default(out, key, value);
  out.warnings.push_back(
      fmt::format("{} is not here, so by its name it is ZeRO {} with{} offloading{}",
                  named.value.toml(), stage, offloads ? "" : "out", kUnlessImported));
}

void set_adapters(Imported& out, int rank, const std::string& targets, int base_bits) {
  out.set_count("training.lora_rank", rank);
  const bool all = targets.empty() || contains(targets, "all") || contains(targets, "up_proj") ||
                   contains(targets, "down_proj");
  out.set_text("training.lora_targets", all ? "all" : "attention");
  if (base_bits == 4 || base_bits == 8)
    out.set_text("training.base_precision", fmt::format("int{}", base_bits));
}

void set_fused_kernels(Imported& out, std::string_view loss, bool norm) {
  if (!loss.empty()) out.set_text("software.loss", std::string(loss));
  if (norm) out.set("software.fused_norm", {true});
}

void read_trainer(TrainerConfig& config, bool packs_by_default, Imported& out) {
  set_count_or(out, "training.accumulation", config.count("gradient_accumulation_steps"), 1);
  const bool half = config.is_on("fp16");
  if (const bool brain = config.is_on("bf16 pure_bf16"); half || brain || config.is_on("fp8"))
    out.set_text("training.precision", config.is_on("fp8") ? "fp8" : brain ? "bf16" : "fp16");
  if (config.is_on("pure_bf16")) out.set_text("training.optimizer_precision", "bf16");
  if (const Entry* named = config.find("deepspeed")) {
    read_named_deepspeed(*named, out);
  } else if (config.document().has_table("deepspeed")) {
    read_deepspeed(config, "deepspeed.", out);
  } else if (config.is_on("fsdp") || config.document().has_table("fsdp_config")) {
    read_fsdp(config, out);
  }
  set_default(out, "parallel.zero", {std::int64_t{0}});
  out.set_text("software.preset", "hf");
  if (config.is_on("torch_compile") || config.document().text("torch_compile") == "auto")
    out.set("software.compiled", {true});
  if (const std::string optimizer = config.word("optim optimizer");
      !optimizer.empty() && (!optimizer.starts_with("adamw") || contains(optimizer, "bit")))
    out.warnings.push_back(fmt::format(
        "the optimizer {} is taken to be AdamW in FP32, which may take more memory", optimizer));
  if (!config.flag("packing neat_packing sample_packing pad_to_sequence_len")
           .value_or(packs_by_default))
    out.warnings.emplace_back(
        "it packs no samples, so its length is only the longest; every sequence is taken to be "
        "that long");
  out.notes.emplace_back(kNoGpuCount);
}

}  // namespace

bool is_llama_factory(std::string_view text) { return has_yaml_key(text, "model_name_or_path"); }

// By default it trains LoRA of rank 8 on every matrix, on 2,048 tokens, with checkpointing.
Imported llama_factory(const File& file) {
  TrainerConfig config(parse_yaml(file));
  Imported out;
  set_hub_model(out, config.word("model_name_or_path"));
  out.set_count("training.seq_len", config.count("cutoff_len").value_or(2048));
  set_count_or(out, "parallel.micro_batch", config.count("per_device_train_batch_size"), 8);
  const std::string tuning = config.word("finetuning_type");
  if (tuning.empty() || tuning == "lora") {
    set_adapters(out, config.count("lora_rank").value_or(8), config.word("lora_target"),
                 config.count("quantization_bit").value_or(0));
  } else if (tuning != "full") {
    out.warnings.push_back(
        fmt::format("finetuning_type {} is taken to train every weight", tuning));
  }
  const std::string stage = config.word("stage");
  const bool plain = stage.empty() || goes_by(stage, "sft pt");
  if (!plain)
    out.warnings.push_back(fmt::format(
        "the stage {} is taken to be plain training, without its pairs or its other models",
        stage));
  set_default(out, "parallel.recompute",
              {std::string(config.is_on("disable_gradient_checkpointing") ? "none" : "full")});
  if (config.word("flash_attn") == "disabled") out.set_count("software.flash_attention", 0);
  const bool liger = config.is_on("enable_liger_kernel");
  // The other stages read the logits, so it keeps them.
  set_fused_kernels(out, liger && plain ? "chunked" : "", liger);
  read_trainer(config, stage == "pt", out);
  config.warn_of("use_unsloth use_unsloth_gc use_galore use_badam use_apollo use_dora", out);
  config.note_unread(out);
  return out;
}

bool is_axolotl(std::string_view text) { return has_yaml_key(text, "base_model"); }

Imported axolotl(const File& file) {
  TrainerConfig config(parse_yaml(file));
  Imported out;
  set_hub_model(out, config.word("base_model"));
  out.set_count("training.seq_len", config.count("sequence_len").value_or(512));
  set_count_or(out, "parallel.micro_batch", config.count("micro_batch_size"), 1);
  if (contains(config.word("adapter"), "lora")) {
    const std::string targets = config.word("lora_target_modules");
    set_adapters(out, config.count("lora_r").value_or(8),
                 config.is_on("lora_target_linear") ? "all" : targets,
                 config.is_on("load_in_4bit")   ? 4
                 : config.is_on("load_in_8bit") ? 8
                                                : 0);
  } else if (config.is_on("adapter")) {
    out.warnings.emplace_back("its adapter is not LoRA, so every weight is taken to be trained");
  }
  set_default(out, "parallel.recompute",
              {std::string(config.is_on("gradient_checkpointing") ? "full" : "none")});
  if (contains(config.word("gradient_checkpointing"), "offload"))
    out.warnings.emplace_back("the checkpoints that it offloads are taken to stay on the GPU");
  if (config.is_on("eager_attention") || config.word("attn_implementation") == "eager")
    out.set_count("software.flash_attention", 0);
  for (const auto& [from, to] :
       {std::pair{"tensor_parallel_size", "parallel.tp"},
        {"context_parallel_size sequence_parallel_degree", "parallel.cp"}}) {
    if (const std::optional<int> size = config.count(from); size > 1)
      out.set_count(to, size.value_or(1));
  }
  const bool cut = config.is_on("cut_cross_entropy");
  const bool liger = config.is_on("liger_fused_linear_cross_entropy");
  const char* unchunked = config.is_on("liger_cross_entropy") ? "fused" : "";
  set_fused_kernels(out, cut || liger ? "chunked" : unchunked, config.is_on("liger_rms_norm"));
  read_trainer(config, false, out);
  config.warn_of("rl activation_offloading chunked_cross_entropy unsloth_lora_mlp peft_use_dora",
                 out);
  config.note_unread(out);
  return out;
}

}  // namespace rackcast::importers
