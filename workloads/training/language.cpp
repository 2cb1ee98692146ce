// Training a language model: the default workload.

#include <fmt/format.h>

#include "workloads/sizing.h"
#include "workloads/training/megatron_export.h"
#include "workloads/training/training.h"
#include "workloads/training/view.h"

namespace rackcast {

namespace {

constexpr Bytes kBytesPerToken{4};

// Estimated: a JPEG takes a tenth of its 3 bytes a pixel.
Bytes image_files(const VisionTower& tower) {
  return Bytes{0.3 * tower.images * tower.image_tokens * tower.merge * tower.patch_size *
               tower.patch_size};
}

std::string stack_key(const Scenario& scenario) { return "stack." + scenario.job.software.preset; }

// Two stacks may share their constants, as a port does with what it stands for.
std::string constants_key(const Scenario& scenario) {
  std::string owner = scenario.owners[Part::kStack];
  return owner.replace(0, owner.find('.'), "generation");
}

bool has_measured_stack(const Scenario& scenario, const Coverage& coverage) {
  return scenario.owners[Part::kStack] != "stack.default" &&
         (coverage.runs.contains(stack_key(scenario)) ||
          coverage.runs.contains(constants_key(scenario)));
}

std::string pair_key(const Scenario& scenario) {
  return fmt::format("on.{}.{}", scenario.cluster.gpu.architecture, scenario.job.software.preset);
}

bool crosses_fabric(const Scenario& scenario) {
  return scenario.job.training.gpus > scenario.cluster.node.domain_gpus();
}

std::vector<RunColumn> training_columns() {
  std::vector<RunColumn> all{{"gpu", "gpu.preset"},
                             {"gpus", "cluster.gpus"},
                             {"model", "model.preset"},
                             {"framework", "software.preset"},
                             {"software_date", "software.date"},
                             {"gpus_per_node", "node.gpus"},
                             {"scale_up_domain", "node.scale_up_domain"},
                             {"nics_per_node", "node.nics"},
                             {"nic_gbps", "node.nic_speed"},
                             {"network", "fabric.kind"},
                             {"offload", "parallel.offloaded"},
                             {"setting", "software.tuning"}};
  const auto same_names = [&](const std::string& table, std::initializer_list<const char*> names) {
    for (const char* name : names) all.push_back({name, table + "." + name});
  };
  same_names("model", {"layers",
                       "hidden",
                       "ffn_hidden",
                       "heads",
                       "kv_heads",
                       "head_dim",
                       "vocab",
                       "gated_mlp",
                       "tied_embeddings",
                       "sliding_window",
                       "experts",
                       "top_k",
                       "expert_ffn_hidden",
                       "shared_expert_ffn_hidden",
                       "dense_layers",
                       "attention_kind",
                       "q_lora_rank",
                       "kv_lora_rank",
                       "qk_nope_head_dim",
                       "qk_rope_head_dim",
                       "v_head_dim",
                       "mtp_layers",
                       "output_gate",
                       "layer_pattern",
                       "ffn_pattern",
                       "expert_latent",
                       "full_attention_every"});
  same_names("training", {"seq_len", "global_batch", "precision", "grad_precision",
                          "optimizer_precision", "fp8_scaling", "fp8_attention", "moe_routing",
                          "lora_rank", "lora_targets", "base_precision", "document_mask"});
  same_names("parallel", {"micro_batch", "tp", "pp", "vpp", "cp", "ep", "expert_tp", "zero",
                          "shard_group", "sequence_parallel", "recompute", "schedule",
                          "offload_layers", "cp_kind", "first_stage_layers", "last_stage_layers"});
  same_names("software", {"flash_attention", "overlap_dp", "overlap_tp", "overlap_ep", "compiled",
                          "cuda_graphs", "fused_norm", "moe_dispatcher"});
  return all;
}

// A table's end stages count a rank's layers over all its chunks; the keys count one chunk's. The
// rank's other chunks are as long as those in the middle.
void read_end_stages(const CsvTable& table, const CsvTable::Row& row, Document& cells) {
  const std::int64_t vpp = count_in(cells, "parallel.vpp");
  const std::int64_t chunks = vpp * count_in(cells, "parallel.pp");
  const std::int64_t layers = count_in(cells, "model.layers");
  if (vpp <= 1 || chunks <= vpp || layers == 0) return;
  const std::array keys{"parallel.first_stage_layers", "parallel.last_stage_layers"};
  std::int64_t between = layers;
  std::int64_t middle_chunks = chunks;
  for (const char* key : keys) {
    between -= count_in(cells, key);
    if (cells.has(key)) middle_chunks -= vpp;
  }
  const double each = middle_chunks > 0 ? 1.0 * between / middle_chunks : 1.0 * layers / chunks;
  for (const char* key : keys) {
    if (!cells.has(key)) continue;
    const std::int64_t own = count_in(cells, key) - std::llround(each * (vpp - 1));
    set_cell(cells, key, {std::max<std::int64_t>(own, 0)}, table.place(row));
  }
}

void read_training_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                       MeasuredRun& /*run*/) {
  // A table says 0 where a scenario leaves the key out.
  if (cells.text("training.lora_rank") == "0") cells.entries.erase("training.lora_rank");
  read_end_stages(table, row, cells);
}

// A row that states no layout has its micro_batch and vpp set to "auto".
void free_unstated_layout(Document& base, const Place& row) {
  if (base.has_table("parallel")) return;
  for (const char* key : {"parallel.micro_batch", "parallel.vpp"})
    set_cell(base, key, {std::string("auto")}, row);
}

class LanguageTraining : public TrainingWorkload {
  const WorkloadInfo& info() const override {
    static const WorkloadInfo kInfo{.name = "language",
                                    .activity = "training a language model",
                                    .unit = "token",
                                    .usual_stack = "nemo",
                                    .replaces = "",
                                    .uses_engines = true,
                                    .has_timeline = true};
    return kInfo;
  }

  void declare_keys(declare::Settings& all) const override { declare::training(all); }

  void require_keys(UnresolvedConfig& config) const override {
    require_language_model(config);
    require(config, {"training.seq_len"}, "add seq_len = 8192, in tokens, under [training]");
    if (!config.all.has("training.accumulation"))
      require(config, {"training.global_batch"},
              "add global_batch = 2048, in sequences a step, under [training]");
  }

  void resolve(UnresolvedConfig& config) const override {
    TrainingWorkload::resolve(config);
    Training& training = config.scenario.job.training;
    if (!config.all.has("training.sample_size"))
      training.sample_size =
          kBytesPerToken * training.seq_len + image_files(config.scenario.job.model.tower);
  }

  BandKind band_kind(const Scenario& scenario, const Coverage& coverage) const override {
    const Job& job = scenario.job;
    // "other" stands for any stack that the catalog lacks, so its runs say little about a given
    // one.
    const bool measured =
        coverage.runs.contains(pair_key(scenario)) && job.software.preset != "other";
    if (job.model.experts > 0) return measured ? BandKind::kExperts : BandKind::kUnmeasuredExperts;
    return measured ? BandKind::kDense : BandKind::kUnmeasured;
  }

  std::vector<std::string> unvalidated(const Scenario& scenario,
                                       const Coverage& coverage) const override {
    std::vector<std::string> ways;
    const Training& training = scenario.job.training;
    if (!coverage.runs.contains(scenario.owners[Part::kArchitecture])) {
      ways.push_back(
          fmt::format("no measured run used the architecture of the {}, so the band is wider",
                      scenario.cluster.gpu.name));
    }
    if (!has_measured_stack(scenario, coverage)) {
      ways.push_back(fmt::format(
          "the stack \"{}\" takes typical constants, not measured ones, so the band is wider",
          scenario.job.software.preset));
    }
    // Spectrum-X has a warning of its own, under every workload.
    if (crosses_fabric(scenario) && !coverage.runs.contains(scenario.owners[Part::kNetwork]) &&
        scenario.cluster.fabric.kind != FabricKind::kSpectrumX) {
      ways.push_back(fmt::format("no measured run used a fabric of kind \"{}\"",
                                 name_of(scenario.cluster.fabric.kind)));
    }
    if (training.gpus > coverage.most_gpus) {
      ways.push_back(fmt::format("the largest measured run had {} GPUs, and this job has {}",
                                 coverage.most_gpus, training.gpus));
    }
    if (training.seq_len > coverage.longest_sequence) {
      ways.push_back(
          fmt::format("the longest measured sequence had {} tokens, and this job's has {}",
                      coverage.longest_sequence, training.seq_len));
    }
    return ways;
  }

  RunTally tally(const Scenario& scenario) const override {
    const Training& training = scenario.job.training;
    RunTally counted{{scenario.owners[Part::kArchitecture], stack_key(scenario),
                      constants_key(scenario), pair_key(scenario)},
                     training.gpus,
                     training.seq_len};
    if (crosses_fabric(scenario)) counted.keys.push_back(scenario.owners[Part::kNetwork]);
    return counted;
  }

  std::optional<RunTraits> traits(const Scenario& scenario) const override {
    const Job& job = scenario.job;
    RunTraits own{
        job.software.preset,
        scenario.owners[Part::kStack],
        scenario.cluster.gpu.architecture,
        scenario.cluster.gpu.preset,
        std::string(crosses_fabric(scenario) ? name_of(scenario.cluster.fabric.kind) : "none"),
        job.training.gpus,
        active_parameters(job.model),
        job.training.seq_len};
    own.marks[Mark::kExperts] = job.model.experts > 0;
    own.marks[Mark::kLora] = job.training.lora_rank > 0;
    own.marks[Mark::kLowPrecision] = is_low_precision(job.training.precision);
    own.marks[Mark::kOffload] = job.parallel.offloads();
    own.marks[Mark::kProduction] = job.software.tuning == Tuning::kProduction;
    return own;
  }

  const RunTable* run_table() const override {
    static const RunTable kTable{.columns = training_columns(),
                                 .measured_columns = {"step_time_s", "peak_memory_gib", "oom"},
                                 .read_row = read_training_row,
                                 .adjust_base = free_unstated_layout};
    return &kTable;
  }

  const WorkloadView& view() const override {
    static const TrainingView kView("sequence", "token");
    return kView;
  }

  std::optional<Launch> launch_arguments(const Scenario& scenario) const override {
    return megatron_arguments(scenario);
  }
};

}  // namespace

const WorkloadModel& language_training() {
  static const LanguageTraining kWorkload;
  return kWorkload;
}

}  // namespace rackcast
