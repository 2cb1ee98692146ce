// Measured runs, and how a workload reads, predicts and fits to a table of them.
#pragma once

#include "models/constants.h"
#include "models/draw_band.h"
#include "models/parallel/memory.h"
#include "text/csv.h"
#include "text/metrics.h"

namespace rackcast {

// What a table of serving runs measures.
enum class Latency { kTtft, kTpot, kTokens };

constexpr Names<3> names(Latency /*unused*/) { return {"ttft_s", "tpot_s", "tokens_per_s"}; }

// Where a draw is metered: the mean of a GPU; the mean of a node at the wall, with all its GPUs
// busy; and that node's peak.
enum class Meter { kGpu, kNode, kNodePeak };

constexpr Names<3> names(Meter /*unused*/) {
  return {"gpu_power_w", "node_power_w", "node_peak_w"};
}

struct MeasuredRun {
  std::string id;
  std::string family;
  std::string notes;
  std::optional<Scenario> scenario;  // empty if the row could not be read
  std::string refusal;
  MemoryKind memory_kind = MemoryKind::kReserved;

  // What was measured. No prediction reads these.
  std::optional<Seconds> step_time;
  std::optional<Bytes> peak_memory;
  std::optional<bool> out_of_memory;
  EnumArray<Latency, std::optional<double>> served;
  bool serving = false;
  bool scored = true;  // false if it is too doubtful to fit to, or to judge by
  std::optional<double> median_ttft = {};
  std::optional<double> input_tokens_per_s = {};
  EnumArray<Meter, std::optional<double>> watts = {};

  // The first word of the family.
  std::string source() const { return family.substr(0, family.find('-')); }
};

struct Prediction {
  std::string refusal;  // if there is one, the rest is empty
  Seconds time;
  Seconds low;
  Seconds high;
  Bytes memory;
  bool fits = true;
  Parallel layout;
  EnumArray<Latency, double> served;  // of the whole deployment
  double input_tokens_per_s = 0;
  double median_ttft = 0;
  Band band = {};  // of its times
  EnumArray<Meter, DrawBand> draw = {};
};

struct RunColumn {
  std::string column;
  std::string key;
};

struct Observation {
  Scenario scenario;
  // log(predicted / measured), with the scenario's current constants.
  std::function<double(const Scenario&)> residual;
  // How many independent measurements this one is worth.
  double weight = 1;
  std::string team = {};  // that measured it
  // It shares the state of the one before it, so the two must be worked out on one thread.
  bool follows = false;
};

using Observations = EnumArray<Evidence, std::vector<Observation>>;

// How much one run counts in a fit.
struct RunWeight {
  double measurement = 1;
  double verdict = 1;  // of the observation that it fit, or ran out of memory (OOM)
};

// Something that a table measures, besides the step's time and memory.
struct MeasuredFigure {
  std::string_view name;  // "ttft": a summary has ttft_error
  std::string_view heading;
  // predicted / measured - 1. Empty if it was not measured.
  std::function<std::optional<double>(const MeasuredRun&, const Prediction&)> error;
  // With a key, such as "ttft_s", each row of the result shows the predicted and the measured
  // value.
  std::string_view key = {};
  Metric::Format format = Metric::Format::kCount;
  std::function<double(const Prediction&)> predicted = {};
  std::function<std::optional<double>(const MeasuredRun&)> measured = {};
  bool judges_calibration = false;
  // If set, rows show its 80% band: these are its low and its high end.
  std::function<std::pair<double, double>(const Prediction&)> band = {};
};

// One kind of table of runs.
struct RunTable {
  std::vector<std::string_view> markers;  // columns that identify this kind; empty for the default
  std::vector<RunColumn> columns;         // the scenario key of each input column
  std::vector<std::string> measured_columns;
  // Takes what the row measured, and sets in `cells` the keys that no one column gives.
  void (*read_row)(const CsvTable&, const CsvTable::Row&, Document& cells, MeasuredRun&) = nullptr;
  // Adjusts what the row inherits from the base scenario, before the cells are laid over it.
  void (*adjust_base)(Document& base, const Place& row) = nullptr;
  bool times_steps = true;  // otherwise its runs are marked `serving`
  std::vector<MeasuredFigure> figures = {};
  std::vector<std::string> other_columns = {};  // that its functions read, or that are labels
  // Sets what no key gives, once the row's scenario is read.
  void (*finish_row)(const CsvTable&, const CsvTable::Row&, Scenario&) = nullptr;
};

// Empty for an empty cell. Throws InputError if the value is not positive.
std::optional<double> measured_in(const CsvTable& table, const CsvTable::Row& row,
                                  std::string_view column);

// Zero if the key is missing or not a count; the scenario's reader reports that.
std::int64_t count_in(const Document& cells, std::string_view key);

// Sets a key as if the row had a cell for it.
void set_cell(Document& cells, const std::string& key, Value value, const Place& row);

}  // namespace rackcast
