#include "studies/validate/run_table.h"

#include <fmt/format.h>

#include "import/serving_benchmark.h"
#include "scenario/catalog.h"
#include "scenario/key_check.h"
#include "scenario/reader.h"
#include "studies/validate/run_columns.h"
#include "text/codecs.h"
#include "text/csv.h"
#include "text/numerals.h"
#include "workloads/measured_power.h"
#include "workloads/measured_run.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

using Row = CsvTable::Row;

// A row inherits the base scenario's keys for a part, such as the GPU or the model, only if it does
// not describe a different one.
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
  const bool own_model = row.has("model.layers") || row.has("model.preset");
  if (own_model) base.erase_table("model");
  const bool own_layout = row.has("parallel.tp") || row.has("parallel.pp") ||
                          row.has("parallel.cp") || row.has("parallel.ep");
  if (row.has("inference.mode") || row.has_table("prefill")) base.erase_table("prefill");
  if (own_layout || (own_model && row.has_table("parallel"))) base.erase_table("parallel");
  if (row.has("cluster.gpus")) base.entries.erase("training.gpus");
  for (const char* table : {"fault", "reliability", "existing"}) base.erase_table(table);
  return base;
}

struct RowReader {
  const CsvTable& table;
  const RunTable& kind;
  std::vector<RunColumn> columns;
  const Document& base;
  const Document& over;

  Document document_of(const Row& row, MeasuredRun& run) const;
  void count_gpus(Document& cells, const Place& place) const;
};

// Puts `gpus` in the place of `nodes`. A row that has both must agree with itself.
void RowReader::count_gpus(Document& cells, const Place& place) const {
  Document hardware = inherited(base, cells);
  overlay(hardware, cells);
  overlay(hardware, over);
  std::erase_if(hardware.entries, [](const auto& entry) {
    return !entry.first.starts_with("gpu.") && !entry.first.starts_with("node.");
  });
  hardware.tables.clear();
  hardware.entries.insert(cells.entries.extract("cluster.nodes"));
  const Cluster cluster = read_scenario(hardware, {.needs_job = false, .measured = true}).cluster;
  if (!cells.has("cluster.gpus"))
    set_cell(cells, "cluster.gpus", {std::int64_t{cluster.gpus}}, place);
  const std::int64_t gpus = count_in(cells, "cluster.gpus");
  if (gpus > 0 && (gpus > cluster.gpus || gpus <= cluster.gpus - cluster.node.gpus)) {
    throw InputError(fmt::format("{} nodes of {} GPUs are not what {} GPUs take", cluster.nodes,
                                 cluster.node.gpus, gpus),
                     "gpus counts all of a run's; gpus_per_node gives a node's", place);
  }
}

Document RowReader::document_of(const Row& row, MeasuredRun& run) const {
  Document cells;
  const Place place = table.place(row);
  const auto set = [&](const std::string& key, Value value) {
    cells.entries[key] = {std::move(value), place, place};
  };
  for (const auto& [column, key] : columns) {
    if (table.text(row, column).empty()) continue;
    const Value value = table.key_value(row, column);
    const char* unit = column == "nic_gbps" ? " Gb/s" : column == "power_limit_w" ? " W" : nullptr;
    const bool bare = unit != nullptr && read_numeral(value.text()).rest.empty();
    set(key, bare ? Value{value.text() + unit} : value);
  }
  // The model's name is used only to look up a shape that the row lacks.
  if (cells.has("model.layers") && cells.has("model.hidden") && cells.has("model.heads") &&
      cells.has("model.vocab")) {
    cells.entries.erase("model.preset");
  }
  // An MI250X is two GPUs to software, and no node holds more than four of the packages.
  if (normalized(cells.text("gpu.preset")) == "mi250x" && table.number(row, "gpus_per_node") > 4) {
    set("gpu.preset", {std::string("mi250x-gcd")});
  }
  if (cells.has("cluster.nodes")) count_gpus(cells, place);

  if (kind.read_row != nullptr) kind.read_row(table, row, cells, run);
  Document document = inherited(base, cells);
  if (kind.adjust_base != nullptr) kind.adjust_base(document, place);
  overlay(document, cells);
  overlay(document, over);
  return document;
}

void read_measurements(const CsvTable& table, const Row& row, MeasuredRun& run) {
  if (const auto time = measured_in(table, row, "step_time_s")) run.step_time = Seconds{*time};
  if (const auto peak = measured_in(table, row, "peak_memory_gib")) run.peak_memory = kGiB * *peak;
  read_power(table, row, run);
  std::string_view column = "oom";
  try {
    if (!table.text(row, column).empty())
      run.out_of_memory = codec::Flag::read(table.value(row, column));
    column = "scored";
    if (!table.text(row, column).empty()) run.scored = codec::Flag::read(table.value(row, column));
    column = "memory_kind";
    if (!table.text(row, column).empty()) {
      run.memory_kind = codec::Choice<MemoryKind>::read(table.value(row, column));
    }
  } catch (const BadValue& bad) {
    throw InputError(fmt::format("{} {}", column, bad.complaint), bad.remedy);
  }
}

bool offloads_in_vain(const Scenario& scenario) {
  const Parallel& p = scenario.job.parallel;
  return !scenario.free[LayoutKey::kZero] &&
         (p.offloaded[Offloaded::kWeights] != p.offloads_weights() ||
          p.offloaded[Offloaded::kGradients] != p.offloads_gradients());
}

}  // namespace

std::vector<MeasuredRun> read_runs(const std::shared_ptr<const Source>& source,
                                   const Document& base, const Document& over) {
  return read_run_table(source, base, over).runs;
}

RunsRead read_run_table(const std::shared_ptr<const Source>& source, const Document& base,
                        const Document& over) {
  if (!over.entries.empty()) check_each_key(over);
  const bool benchmark = importers::is_serving_benchmark(source->text);
  std::vector<std::string> doubts;
  const CsvTable table =
      open_run_table(benchmark ? importers::benchmark_table(source, doubts) : source);
  if (table.rows().empty())
    throw InputError("this table has no runs", "add a row under the heading", {source});

  const RunTable& kind = run_table_for(table);
  const RowReader reader{table, kind, input_columns(table, kind), base, over};
  RunsRead read;
  const std::string file = std::filesystem::path(source->name).filename().string();
  for (const std::string& sentence : ignored_columns(table, kind))
    read.issues.push_back(warning("ignored_column", "", fmt::format("{}: {}", file, sentence)));
  doubts.insert(doubts.end(), table.doubts().begin(), table.doubts().end());
  for (const std::string& doubt : doubts)
    read.issues.push_back(warning("import_guess", "", fmt::format("{}: {}", file, doubt)));
  for (const Row& row : table.rows()) {
    MeasuredRun& run = read.runs.emplace_back();
    run.id = table.text(row, "id");
    if (run.id.empty()) run.id = fmt::format("line {}", row.line);
    run.family = table.text(row, "family");
    run.notes = table.text(row, "notes");
    run.serving = !kind.times_steps;
    try {
      table.check_width(row);
      read_measurements(table, row, run);
      run.scenario = read_scenario(reader.document_of(row, run), {.measured = true});
      if (kind.finish_row != nullptr) kind.finish_row(table, row, *run.scenario);
      if (const Job& job = run.scenario->job; benchmark && read.runs.size() == 1) {
        for (const std::string& doubt :
             importers::benchmark_mismatches(source, job.model.preset, job.software.preset))
          read.issues.push_back(warning("log_differs", "", fmt::format("{}: {}", file, doubt)));
      }
      if (const std::string doubt = doubt_of_power(run, run.scenario->cluster); !doubt.empty())
        read.issues.push_back(
            warning("doubtful_value", "", fmt::format("{}: {}: {}", file, run.id, doubt)));
      if (offloads_in_vain(*run.scenario)) {
        read.issues.push_back(
            warning("no_effect", "parallel.offloaded",
                    fmt::format("{}: {} offloads what it does not shard, to no effect: weights "
                                "need ZeRO 3, gradients ZeRO 2, and both no pipeline",
                                file, run.id)));
      }
    } catch (const InputError& error) {
      run.scenario.reset();
      run.refusal = error.brief();
    }
  }
  return read;
}

}  // namespace rackcast
