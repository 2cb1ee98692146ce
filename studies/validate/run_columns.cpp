#include "studies/validate/run_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scenario/settings.h"
#include "text/lines.h"
#include "workloads/measured_power.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// What Megatron-LM, torchtitan, DeepSpeed, Hugging Face and vLLM call the same things. A name that
// may mean two columns, such as batch_size, or that lacks its unit, is not here.
// clang-format off
const CsvTable::Synonyms& run_synonyms() {
  static const CsvTable::Synonyms kSynonyms{
      {"id", "run run_id run_name name experiment"},
      {"notes", "note comment comments"},
      {"gpu", "gpu_type gpu_name gpu_model accelerator"},
      {"gpus", "num_gpus n_gpus gpu_count total_gpus number_of_gpus world_size"},
      {"nodes", "num_nodes n_nodes node_count number_of_nodes"},
      {"gpus_per_node", "nproc_per_node num_gpus_per_node"},
      {"model", "model_name"},
      {"layers", "num_layers n_layers num_hidden_layers"},
      {"hidden", "hidden_size hidden_dim d_model"},
      {"ffn_hidden", "ffn_hidden_size intermediate_size"},
      {"heads", "num_heads n_heads attention_heads num_attention_heads"},
      {"kv_heads", "num_kv_heads n_kv_heads num_key_value_heads num_query_groups"},
      {"vocab", "vocab_size"},
      {"experts", "num_experts num_local_experts"},
      {"top_k", "moe_router_topk num_experts_per_tok"},
      {"seq_len", "seq_length sequence_len sequence_length max_seq_len max_seq_length context_length"},
      {"global_batch", "global_batch_size gbs"},
      {"micro_batch", "micro_batch_size mbs per_device_train_batch_size train_micro_batch_size_per_gpu"},
      {"precision", "dtype"},
      {"tp", "tp_size tp_degree tensor_parallel tensor_parallelism tensor_parallel_size tensor_parallel_degree tensor_model_parallel_size"},
      {"pp", "pp_size pp_degree pipeline_parallel pipeline_parallelism pipeline_parallel_size pipeline_parallel_degree pipeline_model_parallel_size pipeline_stages"},
      {"cp", "cp_size cp_degree context_parallel context_parallelism context_parallel_size context_parallel_degree"},
      {"ep", "ep_size ep_degree expert_parallel expert_parallelism expert_parallel_size expert_parallel_degree expert_model_parallel_size"},
      {"vpp", "vp vpp_size virtual_pipeline virtual_pipeline_size virtual_pipeline_model_parallel_size"},
      {"expert_tp", "etp expert_tensor_parallel_size"},
      {"zero", "zero_stage"},
      {"recompute", "recomputation recompute_granularity"},
      {"step_time_s", "iteration_time_s iter_time_s time_per_step_s time_per_iteration_s elapsed_time_per_iteration_s train_step_timing_in_s"},
      {"peak_memory_gib", "peak_mem_gib max_memory_gib"},
      {"oom", "out_of_memory"},
      {"power_limit_w", "power_cap_w cap_w"},
      {"gpu_power_w", "avg_power_w avg_power_watts power_draw_w"},
      {"node_power_w", "wall_power_w system_power_w"},
      {"images_per_s", "images_per_sec images_per_second"},
      {"prompt_len", "prompt_length input_len input_length isl"},
      {"output_len", "output_length osl"},
      {"concurrency", "max_concurrency"},
      {"ttft_s", "mean_ttft_s time_to_first_token_s"},
      {"tpot_s", "mean_tpot_s time_per_output_token_s"},
      {"output_tokens_per_s", "output_tokens_per_sec output_tokens_per_second"}};
  return kSynonyms;
}
// clang-format on

// No prediction reads these. All but the first three say where a published run comes from.
constexpr auto kLabels = std::to_array<std::string_view>(
    {"id", "family", "notes", "source", "step_time_from", "stated_figure", "assumed", "grade",
     "stack", "scored", "node", "stalls"});

std::vector<std::string> columns_read(const CsvTable& table, const RunTable& kind) {
  std::vector<std::string> names;
  for (const RunColumn& column : input_columns(table, kind)) names.push_back(column.column);
  names.insert(names.end(), kind.measured_columns.begin(), kind.measured_columns.end());
  names.insert(names.end(), kind.other_columns.begin(), kind.other_columns.end());
  names.insert(names.end(), {"step_time_s", "peak_memory_gib", "oom", "memory_kind"});
  for (const Meter meter : all_of_enum<Meter>()) names.emplace_back(name_of(meter));
  names.insert(names.end(), kLabels.begin(), kLabels.end());
  return names;
}

// The column that a heading is nearest to, by any of its names.
std::optional<std::string> nearest_column(const std::string& heading,
                                          const std::vector<std::string>& columns) {
  std::vector<std::string> names = columns;
  std::map<std::string, std::string> meant;
  for (const auto& [column, synonyms] : run_synonyms()) {
    if (std::count(columns.begin(), columns.end(), column) == 0) continue;
    for (const std::string_view synonym : importers::words_of(synonyms))
      meant.emplace(names.emplace_back(synonym), column);
  }
  // Any two short names are near each other.
  std::erase_if(names, [&](const std::string& name) {
    return std::min(name.size(), heading.size()) <= 3 && normalized(name) != normalized(heading);
  });
  const std::optional<std::string> name = nearest(heading, names);
  return name && meant.contains(*name) ? meant.at(*name) : name;
}

bool is_name_of(const std::string& column, const std::string& heading) {
  for (const auto& [own, synonyms] : run_synonyms()) {
    if (own != column) continue;
    for (const std::string_view synonym : importers::words_of(synonyms)) {
      if (normalized(synonym) == normalized(heading)) return true;
    }
  }
  return normalized(column) == normalized(heading);
}

// The scenario's keys that have this name in their table.
std::vector<std::string> keys_named(const std::string& heading) {
  std::vector<std::string> keys;
  for (const Setting<Scenario>& setting : scenario_settings()) {
    const std::size_t dot = setting.key.rfind('.');
    if (dot != std::string::npos && normalized(setting.key.substr(dot + 1)) == normalized(heading))
      keys.push_back(setting.key);
  }
  return keys;
}

std::string hint_for(const std::string& heading, const CsvTable& table,
                     const std::vector<std::string>& columns) {
  const std::string name = normalized(heading);
  if (name == "dp" || name.starts_with("dataparallel"))
    return "it follows from the GPUs and the rest of the layout";
  if ((name == "batch" || name == "batchsize" || name == "bs") &&
      std::count(columns.begin(), columns.end(), "global_batch") > 0)
    return "did you mean global_batch, or micro_batch?";
  const std::optional<std::string> guess = nearest_column(heading, columns);
  const std::optional<std::size_t> other = guess ? table.index_of(*guess) : std::nullopt;
  if (other && is_name_of(*guess, heading))
    return fmt::format("{} is read from \"{}\"", *guess, table.headings()[*other]);
  if (const std::vector<std::string> keys = keys_named(heading); !keys.empty())
    return fmt::format("to set a key, head it {}", fmt::join(keys, " or "));
  if (guess && !other) return fmt::format("did you mean {}?", *guess);
  return "`rackcast reference` lists the columns";
}

}  // namespace

CsvTable open_run_table(const std::shared_ptr<const Source>& source) {
  std::vector<std::string> expected;
  CsvTable::Synonyms synonyms = run_synonyms();
  const auto expect = [&](const std::string& column) {
    if (std::count(expected.begin(), expected.end(), column) == 0) expected.push_back(column);
  };
  for (const WorkloadModel* workload : workloads()) {
    const RunTable* kind = workload->run_table();
    if (kind == nullptr) continue;
    for (const RunColumn& column : kind->columns) {
      expect(column.column);
      synonyms.emplace_back(column.column, column.key);
    }
    for (const std::string& column : kind->measured_columns) expect(column);
  }
  for (const RunColumn& column : power_columns()) {
    expect(column.column);
    synonyms.emplace_back(column.column, column.key);
  }
  for (const Meter meter : all_of_enum<Meter>()) expect(std::string(name_of(meter)));
  expect("nodes");
  synonyms.emplace_back("nodes", "cluster.nodes");
  return {source, expected, synonyms};
}

std::vector<RunColumn> input_columns(const CsvTable& table, const RunTable& kind) {
  std::vector<RunColumn> columns = kind.columns;
  columns.push_back({"nodes", "cluster.nodes"});
  columns.insert(columns.end(), power_columns().begin(), power_columns().end());
  for (const std::string& heading : table.headings()) {
    const auto has_key = [&](const RunColumn& column) { return column.key == heading; };
    if (importers::contains(heading, ".") &&
        std::none_of(columns.begin(), columns.end(), has_key) &&
        find_setting(scenario_settings(), heading) != nullptr)
      columns.push_back({heading, heading});
  }
  return columns;
}

std::vector<std::string> ignored_columns(const CsvTable& table, const RunTable& kind) {
  const std::vector<std::string> columns = columns_read(table, kind);
  std::vector<bool> read(table.headings().size());
  for (const std::string& column : columns) {
    if (const std::optional<std::size_t> index = table.index_of(column)) read[*index] = true;
  }
  std::vector<std::string> sentences;
  for (std::size_t i = 0; i < read.size(); ++i) {
    if (read[i]) continue;
    const std::string& heading = table.headings()[i];
    const auto filled = [&](const CsvTable::Row& row) {
      return i < row.cells.size() && !row.cells[i].empty();
    };
    if (!heading.empty()) {
      sentences.push_back(fmt::format("the column \"{}\" is ignored; {}", heading,
                                      hint_for(heading, table, columns)));
    } else if (std::any_of(table.rows().begin(), table.rows().end(), filled)) {
      sentences.push_back(fmt::format("column {} has no heading, and is ignored", i + 1));
    }
  }
  return sentences;
}

}  // namespace rackcast
