#include "io/tables/run_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/catalog.h"
#include "io/scenario/codecs.h"
#include "io/scenario/reader.h"
#include "io/tables/csv.h"
#include "io/tables/other_runs.h"

namespace rackcast {
namespace {

using Row = CsvTable::Row;

// What the base scenario says of a part holds only while the row does not describe that part anew.
Document inherited(Document base, const Document& row) {
  const auto differs = [&](CatalogKind kind, const std::string& key, const std::string& own) {
    return row.has(key) && find_in_catalog(kind, row.text(key)) != find_in_catalog(kind, own);
  };
  const CatalogEntry* node = find_in_catalog(CatalogKind::kNode, base.text("node.preset"));
  const std::string gpu =
      base.text("gpu.preset", node != nullptr ? node->figures.text("gpu.preset") : "");
  if (!gpu.empty() && differs(CatalogKind::kGpu, "gpu.preset", gpu)) {
    for (const char* table : {"gpu", "node", "fabric"}) base.erase_table(table);
  }
  if (differs(CatalogKind::kStack, "software.preset", base.text("software.preset", "nemo"))) {
    base.erase_table("software");
  }
  if (row.has("model.layers") || row.has("model.preset")) base.erase_table("model");
  if (row.has_table("parallel")) base.erase_table("parallel");
  if (row.has("cluster.gpus")) base.entries.erase("training.gpus");
  for (const char* table : {"fault", "reliability", "existing"}) base.erase_table(table);
  return base;
}

Document document_of(const CsvTable& table, const Row& row, const Document& base,
                     MeasuredRun& run) {
  const Workload workload = workload_of(table);
  Document cells;
  const Place place = table.place(row);
  const auto set = [&](const std::string& key, Value value) {
    cells.entries[key] = {std::move(value), place, place};
  };
  for (const auto& [column, key] : workload == Workload::kServing  ? serving_columns()
                                   : workload == Workload::kVision ? vision_columns()
                                                                   : run_columns()) {
    if (table.text(row, column).empty()) continue;
    const Value value = table.key_value(row, column);
    set(key, column == "nic_gbps" ? Value{value.text() + " Gb/s"} : value);
  }
  // The name only finds a shape that the row lacks.
  if (cells.has("model.layers") && cells.has("model.hidden") && cells.has("model.heads") &&
      cells.has("model.vocab")) {
    cells.entries.erase("model.preset");
  }
  // An MI250X is two GPUs to software, and no node holds more than four of the packages.
  if (squashed(cells.text("gpu.preset")) == "mi250x" && table.number(row, "gpus_per_node") > 4) {
    set("gpu.preset", {std::string("mi250x-gcd")});
  }

  if (workload == Workload::kVision) finish_vision_row(table, row, cells, run);
  if (workload == Workload::kServing) finish_serving_row(table, row, cells, run);

  Document document = inherited(base, cells);
  const bool lays_out = !document.has_table("parallel") && workload == Workload::kLanguage;
  if (workload != Workload::kLanguage) document.erase_table("training");
  overlay(document, cells);
  if (lays_out) {
    for (const char* key : {"parallel.micro_batch", "parallel.vpp"}) {
      document.entries.try_emplace(key, Entry{{std::string("auto")}, place, place});
    }
  }
  return document;
}

void read_measurements(const CsvTable& table, const Row& row, MeasuredRun& run) {
  if (const auto time = measured_in(table, row, "step_time_s")) run.step_time = Seconds{*time};
  if (const auto peak = measured_in(table, row, "peak_memory_gib")) run.peak_memory = kGiB * *peak;
  std::string_view column = "oom";
  try {
    if (!table.text(row, column).empty())
      run.out_of_memory = codec::Flag::read(table.value(row, column));
    column = "memory_kind";
    if (!table.text(row, column).empty()) {
      run.memory_kind = codec::Choice<MemoryKind>::read(table.value(row, column));
    }
  } catch (const BadValue& bad) {
    throw InputError(fmt::format("{} {}", column, bad.complaint), bad.remedy);
  }
}

}  // namespace

const std::vector<RunColumn>& run_columns() {
  static const std::vector<RunColumn> columns = [] {
    std::vector<RunColumn> all{{"gpu", "gpu.preset"},
                               {"gpus", "cluster.gpus"},
                               {"model", "model.preset"},
                               {"framework", "software.preset"},
                               {"software_date", "software.date"},
                               {"gpus_per_node", "node.gpus"},
                               {"scale_up_domain", "node.scale_up_domain"},
                               {"nics_per_node", "node.nics"},
                               {"nic_gbps", "node.nic_speed"},
                               {"network", "fabric.kind"}};
    const auto same_names = [&](const std::string& table,
                                std::initializer_list<const char*> names) {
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
                         "mtp_layers"});
    same_names("training", {"seq_len", "global_batch", "precision", "grad_precision",
                            "optimizer_precision", "fp8_scaling", "fp8_attention", "moe_routing"});
    same_names("parallel",
               {"micro_batch", "tp", "pp", "vpp", "cp", "ep", "expert_tp", "zero", "shard_group",
                "sequence_parallel", "recompute", "schedule", "offload_layers"});
    same_names("software", {"flash_attention", "overlap_dp", "overlap_tp", "overlap_ep", "compiled",
                            "cuda_graphs", "fused_norm", "moe_dispatcher"});
    return all;
  }();
  return columns;
}

std::vector<MeasuredRun> read_runs(const std::shared_ptr<const Source>& source,
                                   const Document& base, const Document& over) {
  std::vector<std::string> expected;
  for (const auto* columns : {&run_columns(), &vision_columns(), &serving_columns()}) {
    for (const RunColumn& column : *columns) {
      if (std::count(expected.begin(), expected.end(), column.column) == 0)
        expected.push_back(column.column);
    }
  }
  expected.insert(expected.end(), {"step_time_s", "peak_memory_gib", "oom", "images_per_s",
                                   "ttft_s", "tpot_s", "output_tokens_per_s"});
  const CsvTable table(source, expected);
  if (table.rows().empty())
    throw InputError("this table has no runs", "add a row under the heading", {source});

  std::vector<MeasuredRun> runs;
  for (const Row& row : table.rows()) {
    MeasuredRun& run = runs.emplace_back();
    run.id = table.text(row, "id");
    if (run.id.empty()) run.id = fmt::format("line {}", row.line);
    run.family = table.text(row, "family");
    run.notes = table.text(row, "notes");
    run.serving = workload_of(table) == Workload::kServing;
    try {
      table.check_width(row);
      read_measurements(table, row, run);
      Document document = document_of(table, row, base, run);
      overlay(document, over);
      run.scenario = read_scenario(std::move(document), {.measured = true});
    } catch (const InputError& error) {
      run.refusal = error.brief();
    }
  }
  return runs;
}

}  // namespace rackcast
