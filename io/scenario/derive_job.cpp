// The job's defaults that follow from other keys.
#include <fmt/core.h>

#include <utility>

#include "io/scenario/draft.h"
#include "studies/search/space.h"

namespace rackcast {
namespace {

constexpr Bytes kBytesPerToken{4};

void derive_gpus(Draft& draft) {
  Scenario& scenario = draft.scenario;
  const Cluster& cluster = scenario.cluster;
  int& gpus = scenario.job.training.gpus;
  const int spares = scenario.reliability.spare_nodes.value_or(0);
  const int free = std::max(cluster.nodes - spares, 0) * cluster.node.gpus;
  const bool automatic = lowered(draft.all.text("training.gpus")) == "auto";
  int& copies = scenario.job.training.copies;
  const bool fills = draft.all.has("training.copies")
                         ? lowered(draft.all.text("training.copies")) == "auto"
                         : cluster.instances > 1;
  const bool on_one = fills || !cluster.gpu.mig.empty();
  if (automatic || !draft.all.has("training.gpus"))
    gpus = on_one ? 1 : std::max(usable_devices(scenario) / copies, 1);
  if (fills) copies = std::max(usable_devices(scenario) / gpus, 1);
  if (spares > 0 && std::int64_t{gpus} * copies > std::int64_t{free} * cluster.instances &&
      !draft.is_unknown("cluster.")) {
    draft.fail("reliability.spare_nodes",
               fmt::format("{} spares leave {} GPUs, too few for the job", spares, free),
               "spares are part of the cluster: enlarge it, or keep fewer");
    draft.unknown.insert("training.gpus");
  }
  if (automatic && !draft.errors.empty()) draft.unknown.insert("training.gpus");
  const FreeKeys& keys = scenario.free;
  const bool shaped = keys[LayoutKey::kTp] || keys[LayoutKey::kPp] || keys[LayoutKey::kCp];
  const bool may_idle = automatic || (shaped && !draft.all.has("training.gpus") &&
                                      !draft.all.has("parallel.dp") && !scenario.measured);
  if (!may_idle || !draft.errors.empty() || scenario.job.workload == Workload::kPhases) return;
  // If no count serves, the rules say what is wrong with the largest.
  const int divided = most_gpus_divided(scenario);
  if (divided == 0 || (!automatic && 2 * divided <= gpus)) return;
  scenario.search.offered_gpus = std::exchange(gpus, divided);
  scenario.search.any_count = automatic || divided < scenario.search.offered_gpus;
}

void derive_model(Draft& draft) {
  Model& m = draft.scenario.job.model;
  const auto absent = [&](std::string_view key) { return !draft.all.has(key); };
  if (absent("model.ffn_hidden")) m.ffn_hidden = 4 * m.hidden;
  if (absent("model.kv_heads")) m.kv_heads = m.heads;
  if (absent("model.head_dim")) m.head_dim = ceil_div(m.hidden, m.heads);
  if (m.experts > 0 && m.expert_ffn_hidden == 0) m.expert_ffn_hidden = m.ffn_hidden;
  if (absent("model.attention_kind")) {
    m.attention_kind = m.kv_heads < m.heads ? AttentionKind::kGqa : AttentionKind::kMha;
    if (m.kv_lora_rank > 0) m.attention_kind = AttentionKind::kMla;
  }
  const bool like_gpt = m.tied_embeddings && !m.gated_mlp;
  if (absent("model.bias")) m.bias = like_gpt;
  if (absent("model.learned_positions") && like_gpt) {
    m.learned_positions = draft.scenario.job.training.seq_len;
  }
}

// What a framework falls back to on a GPU that lacks a precision.
Precision supported(Precision precision, const Gpu& gpu) {
  const auto has = [&](Precision p) { return gpu.peak(p) > FlopRate{}; };
  if (has(precision) || is_narrow(precision)) return precision;
  if (precision == Precision::kBf16 && has(Precision::kFp16)) return Precision::kFp16;
  return has(Precision::kFp32) ? Precision::kFp32 : precision;
}

}  // namespace

void derive_job(Draft& draft) {
  derive_model(draft);
  Scenario& scenario = draft.scenario;
  Training& training = scenario.job.training;
  if (!draft.user.has_table("parallel")) {
    scenario.free.values.fill(true);
    scenario.job.parallel.sequence_parallel =
        scenario.job.software.supports[Feature::kSequenceParallel];
  }
  if (!draft.all.has("training.precision") || scenario.measured) {
    training.precision = supported(training.precision, scenario.cluster.gpu);
  }
  derive_workload(draft);
  if (scenario.job.serves()) return;
  derive_gpus(draft);
  if (training.samples > 0 && training.tokens > 0) {
    draft.fail("training.samples", "the run's length is given twice",
               "keep one of tokens and samples");
  }
  training.tokens += std::exchange(training.samples, 0) * training.seq_len;
  if (!draft.all.has("training.sample_size") && scenario.job.workload == Workload::kLanguage)
    training.sample_size = kBytesPerToken * training.seq_len;
  // A published layout may name more expert ranks than a stage has. It can only have used those.
  Parallel& parallel = scenario.job.parallel;
  if (scenario.measured && parallel.ep > scenario.job.stage_ranks() / parallel.expert_tp) {
    parallel.ep = std::max(scenario.job.stage_ranks() / parallel.expert_tp, 1);
  }
  // Models with gated MLPs came after dropout was given up.
  if (!draft.user.has("training.dropout") && scenario.job.model.gated_mlp) training.dropout = false;
}

}  // namespace rackcast
