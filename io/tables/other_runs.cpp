#include "io/tables/other_runs.h"

#include <fmt/core.h>

#include "io/scenario/codecs.h"
#include "io/scenario/parts.h"

namespace rackcast {
namespace {

// None if it is missing or not a count, which the reader reports.
std::int64_t count_in(const Document& cells, std::string_view key) {
  try {
    return cells.has(key) ? codec::Whole{1, 1 << 26}.read(cells.find(key)->value) : 0;
  } catch (const BadValue&) {
    return 0;
  }
}

}  // namespace

Workload workload_of(const CsvTable& table) {
  if (table.has("prompt_len") || table.has("output_len")) return Workload::kServing;
  return table.has("batch_per_gpu") ? Workload::kVision : Workload::kLanguage;
}

const std::vector<RunColumn>& vision_columns() {
  static const std::vector<RunColumn> columns{{"gpu", "gpu.preset"},
                                              {"gpus", "cluster.gpus"},
                                              {"model", "model.preset"},
                                              {"framework", "software.preset"},
                                              {"software_date", "software.date"},
                                              {"gpus_per_node", "node.gpus"},
                                              {"interconnect", "node.scale_up"},
                                              {"batch_per_gpu", "parallel.micro_batch"},
                                              {"precision", "training.precision"},
                                              {"channels_last", "software.channels_last"}};
  return columns;
}

const std::vector<RunColumn>& serving_columns() {
  static const std::vector<RunColumn> columns{{"gpu", "gpu.preset"},
                                              {"gpus", "cluster.gpus"},
                                              {"model", "model.preset"},
                                              {"engine", "software.preset"},
                                              {"software_date", "software.date"},
                                              {"tp", "parallel.tp"},
                                              {"pp", "parallel.pp"},
                                              {"ep", "parallel.ep"},
                                              {"precision", "inference.precision"},
                                              {"prompt_len", "inference.prompt_len"},
                                              {"output_len", "inference.output_len"},
                                              {"concurrency", "inference.batch"}};
  return columns;
}

std::optional<double> measured_in(const CsvTable& table, const CsvTable::Row& row,
                                  std::string_view column) {
  const std::optional<double> number = table.number(row, column);
  if (number && (*number < 1e-9 || *number > 1e9)) {
    throw InputError(fmt::format("{} cannot be {}", column, *number),
                     "write a positive number, or leave the cell empty");
  }
  return number;
}

void finish_vision_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                       MeasuredRun& run) {
  const Place place = table.place(row);
  const std::int64_t batch =
      count_in(cells, "cluster.gpus") * count_in(cells, "parallel.micro_batch");
  if (batch > 0) set_key(cells, "training.global_batch", {batch}, place);
  // The table does not say where its images came from, so they are taken to be at hand.
  set_key(cells, "training.sample_size", {std::string("1 B")}, place);
  set_key(cells, "parallel.zero", {std::int64_t{0}}, place);
  if (count_in(cells, "cluster.gpus") == 1) cells.entries.erase("node.scale_up");
  const std::optional<double> rate = measured_in(table, row, "images_per_s");
  if (rate && batch > 0) run.step_time = Seconds{static_cast<double>(batch) / *rate};
}

void finish_serving_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                        MeasuredRun& run) {
  cells.tables["inference"] = table.place(row);
  const std::int64_t stages = std::max<std::int64_t>(count_in(cells, "parallel.pp"), 1);
  if (!cells.has("parallel.tp"))
    set_key(cells, "parallel.tp",
            {std::max<std::int64_t>(count_in(cells, "cluster.gpus") / stages, 1)},
            table.place(row));
  run.served = {{measured_in(table, row, "ttft_s"), measured_in(table, row, "tpot_s"),
                 measured_in(table, row, "output_tokens_per_s")}};
}

}  // namespace rackcast
