// Tables of serving benchmarks: their columns, and what a row leaves unsaid.

#include <fmt/format.h>

#include "workloads/serving/benchmark.h"
#include "workloads/serving/serving.h"

namespace rackcast {

namespace {

// Estimated: serving benchmarks send about this many requests from each client.
constexpr std::int64_t kBenchmarkRounds = 10;
// For a row of one phase that does not give them.
constexpr std::int64_t kUsualPrompt = 2048;
constexpr std::int64_t kDecodedTokens = 128;

// A benchmark is given a round length. It keeps to that; or draws from 80% to 100% of it, and then
// the mean is 90% of a round one. Any other mean is that of widely varied requests. These are the
// 99th percentiles of log-normal lengths that spread as much.
constexpr double kNarrowTail = 1.155;
constexpr double kWideTail = 2.3;
// Estimated: clients drift apart even when their answers are alike. They do so between requests, so
// not by more for a longer answer: as if the 99th percentile had this many tokens more.
constexpr std::int64_t kDriftTokens = 9;

double tail_of(std::int64_t mean) {
  const auto is_round = [](std::int64_t length) { return length % 64 == 0 || length % 50 == 0; };
  // A tokeniser may add or lose a few tokens.
  for (std::int64_t near = mean - mean / 300; near <= mean + mean / 300; ++near) {
    if (mean < 64 || is_round(mean) || near % 1000 == 0 || near % 1024 == 0) return 1;
  }
  return is_round(std::llround(static_cast<double>(mean) / 0.9)) ? kNarrowTail : kWideTail;
}

void set_lengths(Document& cells, const Place& place) {
  const std::string mode = cells.text("inference.mode");
  const bool one_phase = mode == "prefill-only" || mode == "decode-only";
  if (one_phase && !cells.has("inference.prompt_len"))
    set_cell(cells, "inference.prompt_len", {kUsualPrompt}, place);
  if (one_phase && !cells.has("inference.output_len"))
    set_cell(cells, "inference.output_len", {kDecodedTokens}, place);
  const std::int64_t clients = count_in(cells, "inference.concurrency");
  for (const auto& [key, drift] :
       {std::pair<std::string, std::int64_t>{"inference.prompt_len", 0},
        {"inference.output_len", clients > 1 && !one_phase ? kDriftTokens : 0}}) {
    const std::int64_t mean = count_in(cells, key);
    const auto p99 = std::max<std::int64_t>(std::llround(static_cast<double>(mean) * tail_of(mean)),
                                            mean + std::min(drift, mean / 4));
    if (p99 > mean && !cells.has(key + "_p99"))
      set_cell(cells, key + "_p99", {std::min<std::int64_t>(p99, kLongestRequest)}, place);
  }
  if (cells.has("inference.requests_per_s")) {
    // With a rate as well, the clients are only a cap.
    cells.entries.erase("inference.concurrency");
  } else if (clients > 0 && !one_phase && !cells.has("inference.requests")) {
    set_cell(cells, "inference.requests", {clients * kBenchmarkRounds}, place);
  }
}

void set_sizes(const CsvTable& table, const CsvTable::Row& row, Document& cells) {
  const Place place = table.place(row);
  const auto size = [&](const char* key) {
    return std::max<std::int64_t>(count_in(cells, key), 1);
  };
  const auto stated = [&](const char* column) {
    return std::llround(std::min(measured_in(table, row, column).value_or(0), 1e9));
  };
  const std::int64_t prefilling = stated("prefill_gpus");
  const std::int64_t worker =
      size("prefill.tp") * size("prefill.attention_dp") * size("prefill.pp");
  if (prefilling > 0 && !cells.has("prefill.tp") && !cells.has("prefill.attention_dp")) {
    set_cell(cells, "prefill.workers", {size("prefill.workers")}, place);
    set_cell(cells, "prefill.tp", {prefilling / size("prefill.workers")}, place);
  } else if (prefilling > 0 && !cells.has("prefill.workers")) {
    set_cell(cells, "prefill.workers", {prefilling / worker}, place);
  } else if (prefilling > 0 && prefilling != worker * size("prefill.workers")) {
    throw InputError(fmt::format("{} prefill workers of {} GPUs are not {} GPUs",
                                 size("prefill.workers"), worker, prefilling),
                     "prefill_gpus counts all the pool's", place);
  }
  if (cells.has("cluster.gpus") && !cells.has("parallel.tp")) {
    const std::int64_t groups =
        size("inference.replicas") * size("parallel.pp") * size("parallel.attention_dp");
    set_cell(cells, "parallel.tp",
             {std::max<std::int64_t>((size("cluster.gpus") - prefilling) / groups, 1)}, place);
  }
  if (!table.has("workers") && !cells.has("inference.replicas"))
    set_cell(cells, "inference.replicas", {std::int64_t{1}}, place);
  if (const std::int64_t cap = stated("max_batch"); cap > 0) {
    const std::int64_t groups = size("parallel.attention_dp");
    set_cell(cells, "software.max_sequences",
             {std::min<std::int64_t>((cap + groups - 1) / groups, 1 << 16)}, place);
  }
}

void read_serving_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                      MeasuredRun& run) {
  cells.tables["inference"] = table.place(row);
  set_sizes(table, row, cells);
  set_lengths(cells, table.place(row));
  run.served = {{measured_in(table, row, "ttft_s"), measured_in(table, row, "tpot_s"),
                 measured_in(table, row, "output_tokens_per_s")}};
  run.median_ttft = measured_in(table, row, "ttft_median_s");
  run.input_tokens_per_s = measured_in(table, row, "input_tokens_per_s");
}

// A row has its own load, and ran whatever the limits.
void drop_own_load(Document& base, const Place& row) {
  base.erase_table("training");
  for (const std::string key :
       {"batch", "concurrency", "requests", "requests_per_s", "load_curve", "trace",
        "prompt_len_p99", "output_len_p99", "max_ttft", "max_tpot"})
    base.entries.erase("inference." + key);
  if (!base.has("inference.replicas") && !base.has_table("prefill"))
    set_cell(base, "inference.replicas", {std::int64_t{1}}, row);
}

void read_statistic(const CsvTable& table, const CsvTable::Row& row, Scenario& scenario) {
  const std::string statistic = lowered(table.text(row, "latency_stat"));
  if (!statistic.empty() && statistic != "mean" && statistic != "median")
    throw InputError(fmt::format("latency_stat cannot be {}", statistic), "write mean or median");
  own_settings<BenchmarkReport>(scenario).medians = statistic == "median";
}

std::pair<double, double> tokens_band(const Prediction& prediction) {
  const double rate = prediction.served[Latency::kTokens];
  return {rate / prediction.band.high, rate / prediction.band.low};
}

MeasuredFigure measured_figure(Latency which, std::string_view name, std::string_view heading) {
  return {name,
          heading,
          [which](const MeasuredRun& run, const Prediction& prediction) -> std::optional<double> {
            const std::optional<double> measured = run.served[which];
            if (!measured) return {};
            return prediction.served[which] / *measured - 1;
          },
          name_of(which),
          which == Latency::kTokens ? Metric::Format::kCount : Metric::Format::kSeconds,
          [which](const Prediction& prediction) { return prediction.served[which]; },
          [which](const MeasuredRun& run) { return run.served[which]; },
          true,
          which == Latency::kTokens ? tokens_band : nullptr};
}

MeasuredFigure input_figure() {
  return {"input_tokens_per_s",
          "Input tokens a second",
          [](const MeasuredRun& run, const Prediction& prediction) -> std::optional<double> {
            if (!run.input_tokens_per_s) return {};
            return prediction.input_tokens_per_s / *run.input_tokens_per_s - 1;
          },
          "input_tokens_per_s",
          Metric::Format::kCount,
          &Prediction::input_tokens_per_s,
          &MeasuredRun::input_tokens_per_s,
          true};
}

}  // namespace

const RunTable& serving_run_table() {
  static const RunTable kTable{
      .markers = {"prompt_len", "output_len"},
      .columns = {{"gpu", "gpu.preset"},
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
                  {"concurrency", "inference.concurrency"},
                  {"mode", "inference.mode"},
                  {"workers", "inference.replicas"},
                  {"attention_dp", "parallel.attention_dp"},
                  {"prefill_workers", "prefill.workers"},
                  {"prefill_tp", "prefill.tp"},
                  {"prefill_attention_dp", "prefill.attention_dp"},
                  {"prefill_ep", "prefill.ep"},
                  {"draft_tokens", "inference.draft_tokens"},
                  {"accepted_tokens", "inference.accepted_tokens"},
                  {"prefix_hit", "inference.prefix_hit"},
                  {"kv_precision", "inference.kv_precision"},
                  {"requests", "inference.requests"},
                  {"requests_per_s", "inference.requests_per_s"}},
      .measured_columns = {"ttft_s", "tpot_s", "output_tokens_per_s", "input_tokens_per_s",
                           "ttft_median_s"},
      .read_row = read_serving_row,
      .adjust_base = drop_own_load,
      .times_steps = false,
      .figures = {measured_figure(Latency::kTtft, "ttft", "TTFT"),
                  measured_figure(Latency::kTpot, "tpot", "TPOT"),
                  measured_figure(Latency::kTokens, "tokens_per_s", "Tokens a second"),
                  input_figure()},
      .other_columns = {"prefill_gpus", "max_batch", "latency_stat", "tpot_median_s", "e2e_s"},
      .finish_row = read_statistic};
  return kTable;
}

}  // namespace rackcast
