#include "studies/fit/measurements.h"

#include <fmt/format.h>

#include "models/parallel/algorithms.h"
#include "scenario/reader.h"
#include "studies/fit/power_fit.h"
#include "studies/validate/run_table.h"
#include "text/codecs.h"
#include "text/csv.h"
#include "text/files.h"

namespace rackcast {
namespace {

using Row = CsvTable::Row;

// Quoted: the H100's L2 cache, the smallest of a GPU with FP8 in the tables. A second read of a
// tensor that fits there does not reach the memory.
constexpr Bytes kSmallestCache{50e6};

class Machines {
 public:
  const Scenario& with(const std::vector<std::string>& settings) {
    auto found = known_.find(settings);
    if (found == known_.end()) {
      found =
          known_.emplace(settings, read_scenario(text_document("", settings), {.needs_job = false}))
              .first;
    }
    return found->second;
  }

  const Scenario& one(std::string_view gpu) {
    return with({fmt::format("gpu.preset={}", gpu), "cluster.gpus=1"});
  }

 private:
  std::map<std::vector<std::string>, Scenario> known_;
};

struct Cells {
  const CsvTable& table;
  const Row& row;

  std::string_view text(std::string_view column) const { return table.text(row, column); }
  bool says(std::string_view column, std::string_view word) const {
    return text(column).find(word) != std::string_view::npos;
  }
  double number(std::string_view column) const {
    if (const auto value = table.number(row, column)) return *value;
    throw InputError(fmt::format("{} is empty", column), "give it a number", table.place(row));
  }
  // Rows that were measured together: the same source, up to any detail, and the same GPU.
  std::string batch() const {
    return fmt::format("{} {}", text("source").substr(0, text("source").find_first_of(":@")),
                       text("gpu"));
  }
  // Quoted, from each benchmark's source: its warm-ups, and half of its timed runs. The others time
  // single runs.
  int repeats() const {
    if (says("source", "aiconfigurator")) return 6;
    if (says("source", "simumax")) return 62;
    return says("source", "azure-guide") ? 10000 : 0;
  }
  Seconds time() const { return kMicrosecond * number("time_us"); }
};

std::vector<MeasuredKernel> read_streams(const std::filesystem::path& file) {
  const CsvTable table(read_source(file), {"gpu", "test", "measured_gbs"});
  Machines machines;
  std::vector<MeasuredKernel> kernels;
  for (const Row& row : table.rows()) {
    const Cells cells{table, row};
    const Elementwise long_enough{4 * kGiB};
    kernels.push_back({cells.batch(),
                       machines.one(cells.text("gpu")),
                       long_enough,
                       {},
                       long_enough.traffic / (kGBps * cells.number("measured_gbs"))});
  }
  return kernels;
}

std::vector<MeasuredKernel> read_matmuls(const std::filesystem::path& file) {
  const CsvTable table(read_source(file), {"gpu", "dtype", "m", "n", "k", "time_us"});
  Machines machines;
  std::vector<MeasuredKernel> kernels;
  for (const Row& row : table.rows()) {
    const Cells cells{table, row};
    const bool fp8 = cells.says("dtype", "fp8");
    const Matmul gemm{.m = cells.number("m"),
                      .n = cells.number("n"),
                      .k = cells.number("k"),
                      .precision = fp8 ? Precision::kFp8 : Precision::kFp16,
                      .output_bytes = cells.says("source", "fp32acc") ? 8.0 : 2.0,
                      .fine_scales = cells.says("dtype", "block")};
    // That source also times the activation's cast, which for a per-tensor scale first clears and
    // finds the maximum.
    const bool cast = fp8 && cells.says("source", "aiconfigurator");
    const Bytes input{2 * gemm.m * gemm.k};
    const double reads = gemm.fine_scales || input <= kSmallestCache ? 1 : 2;
    kernels.push_back({cells.batch(), machines.one(cells.text("gpu")), gemm,
                       cast ? input * (reads + 0.5) : Bytes{}, cells.time(),
                       gemm.fine_scales ? 1 : 3, cells.repeats()});
  }
  return kernels;
}

std::vector<MeasuredKernel> read_attention(const std::filesystem::path& file) {
  const CsvTable table(read_source(file), {"gpu", "kernel", "pass", "seq_len", "time_us"});
  Machines machines;
  std::vector<MeasuredKernel> kernels;
  for (const Row& row : table.rows()) {
    const Cells cells{table, row};
    // Unfused attention is several GEMMs and elementwise kernels, with no constants of its own.
    if (cells.says("kernel", "unfused")) continue;
    const double length = cells.number("seq_len");
    const Attention kernel{
        .batch = cells.number("batch"),
        .heads = cells.number("heads"),
        .kv_heads = cells.number("kv_heads"),
        .queries = length,
        .keys = cells.number("causal") > 0 ? length / 2 : length,
        .head_dim = cells.number("head_dim"),
        .v_head_dim = table.number(row, "v_head_dim").value_or(cells.number("head_dim")),
        .generation = cells.says("kernel", "flash-attention-2") ? 2 : 3,
        .backward = cells.says("pass", "bwd"),
        .paged = cells.says("source", "aiconfigurator"),
        .precision = cells.says("dtype", "fp8") ? Precision::kFp8 : Precision::kFp16};
    MeasuredKernel& measured = kernels.emplace_back(
        MeasuredKernel{cells.batch(), machines.one(cells.text("gpu")), kernel, {}, cells.time()});
    measured.repeats = cells.repeats();
    const Bytes copy_of_head{4 * kernel.batch * length * kernel.head_dim};
    if (kernel.paged) {
      // An engine's operator first copies the keys and the values to its cache. TensorRT-LLM's also
      // rewrites the queries, to rotate them.
      const double queries = cells.says("kernel", "trtllm") ? kernel.heads : 0;
      measured.beside = copy_of_head * (2 * kernel.kv_heads + queries);
      measured.kernels_beside = 2;
    } else if (cells.says("kernel", "transformer-engine") &&
               measured.scenario.cluster.gpu.fp8_flops <= FlopRate{}) {
      // Before Hopper it calls FlashAttention, and so transposes its three inputs and its output.
      measured.beside = copy_of_head * 2 * (kernel.heads + kernel.kv_heads);
      measured.kernels_beside = 4;
    }
  }
  return kernels;
}

// The cluster of `gpus` on which a row of collectives was measured.
Scenario measured_cluster(Machines& machines, const Cells& cells, std::string_view gpu,
                          std::string_view gpus) {
  std::vector<std::string> settings{fmt::format("gpu.preset={}", gpu),
                                    fmt::format("cluster.gpus={}", gpus)};
  if (!cells.text("nics_per_node").empty()) {
    settings.insert(settings.end(),
                    {fmt::format("node.gpus={}", cells.text("gpus_per_node")),
                     fmt::format("node.nics={}", cells.text("nics_per_node")),
                     fmt::format("node.nic_speed={} Gb/s", cells.text("nic_gbps"))});
  }
  for (const FabricKind kind : all_of_enum<FabricKind>()) {
    if (lowered(cells.text("interconnect")).find(name_of(kind)) != std::string::npos)
      settings.push_back(fmt::format("fabric.kind={}", name_of(kind)));
  }
  // These NICs speak only Ethernet.
  if (cells.says("interconnect", "Pollara") || cells.says("interconnect", "Thor"))
    settings.emplace_back("fabric.kind=roce");
  if (cells.text("sharp") == "1") settings.emplace_back("fabric.sharp=true");
  Scenario scenario = machines.with(settings);
  // A fabric of unstated kind must not move the constants of a known kind.
  if (cells.says("interconnect", "RDMA network")) scenario.owners[Part::kNetwork] = "link.unstated";
  return scenario;
}

// A row's repository or web site, and its GPU.
std::string collective_table(const Cells& cells, std::string_view gpu) {
  std::string_view source = cells.text("source");
  if (const auto scheme = source.find("://"); scheme != std::string_view::npos)
    source.remove_prefix(scheme + 3);
  return fmt::format("{} {}", source.substr(0, source.find_first_of(":@ ")), gpu);
}

// DeepEP's benchmarks send BF16, or FP8 with a 4-byte scale for every 128 values. A low-latency
// dispatch adds a header of 16 bytes.
Bytes dispatched_token(const Cells& cells, bool low_latency) {
  const double hidden = cells.number("hidden");
  if (!cells.says("precision", "fp8")) return Bytes{2 * hidden};
  return Bytes{hidden * (1 + 4.0 / 128) + (low_latency ? 16 : 0)};
}

}  // namespace

std::vector<MeasuredCollective> read_collectives(const std::filesystem::path& file) {
  const CsvTable table(read_source(file), {"gpu", "gpus", "op", "bytes", "time_us"});
  Machines machines;
  std::vector<MeasuredCollective> collectives;
  for (const Row& row : table.rows()) {
    const Cells cells{table, row};
    if (cells.number("scored") == 0) continue;
    const Message message{codec::Choice<Collective>::read(table.value(row, "op")),
                          Bytes{cells.number("bytes")}};
    collectives.push_back({collective_table(cells, cells.text("gpu")),
                           measured_cluster(machines, cells, cells.text("gpu"), cells.text("gpus")),
                           message, cells.time()});
  }
  return collectives;
}

std::vector<MeasuredCollective> read_dispatches(const std::filesystem::path& file) {
  const CsvTable table(read_source(file), {"gpu", "kernel", "ep", "tokens_per_rank", "top_k"});
  Machines machines;
  std::vector<MeasuredCollective> collectives;
  for (const Row& row : table.rows()) {
    const Cells cells{table, row};
    if (cells.number("scored") == 0) continue;
    // Some rows give only the architecture. Their Hopper outruns an H800's NVLink.
    std::string_view gpu = cells.text("gpu");
    if (gpu.empty()) gpu = cells.says("notes", "SM100") ? "b200" : "h100-sxm";
    const bool low_latency = cells.says("kernel", "low-latency");
    const int top_k = static_cast<int>(cells.number("top_k"));
    const Bytes tokens = dispatched_token(cells, low_latency) * cells.number("tokens_per_rank");
    // A normal kernel's bandwidth counts a token once for each node, or each GPU, that it goes to.
    const double places = cells.number("ep") /
                          (cells.says("bandwidth_of", "RDMA") ? cells.number("gpus_per_node") : 1);
    const double copies = low_latency ? top_k : distinct_places(top_k, static_cast<int>(places));
    const Seconds time = cells.text("time_us").empty()
                             ? tokens * copies / (kGBps * cells.number("bandwidth_gbs"))
                             : cells.time();
    collectives.push_back(
        {collective_table(cells, gpu),
         measured_cluster(machines, cells, gpu, cells.text("ep")),
         {Collective::kAllToAll, tokens * top_k, top_k, low_latency ? kDirectDispatch : ""},
         time});
  }
  return collectives;
}

std::vector<MeasuredCollective> read_all_collectives(const std::filesystem::path& folder) {
  std::vector<MeasuredCollective> all = read_collectives(folder / "collectives.csv");
  for (const auto& [name, read] : {std::pair{"collectives-more.csv", &read_collectives},
                                   std::pair{"deepep.csv", &read_dispatches}}) {
    if (!exists(folder / name)) continue;
    for (MeasuredCollective& row : read(folder / name)) all.push_back(std::move(row));
  }
  return all;
}

Measurements read_measurements(const std::filesystem::path& folder) {
  const auto if_there = [&](const char* name) {
    return exists(folder / name) ? read_runs(read_source(folder / name))
                                 : std::vector<MeasuredRun>{};
  };
  std::vector<MeasuredRun> runs = read_runs(read_source(folder / "runs.csv"));
  for (MeasuredRun& run : if_there("runs-more.csv")) runs.push_back(std::move(run));
  std::vector<MeasuredRun> serving = if_there("inference.csv");
  for (MeasuredRun& run : if_there("inference-more.csv")) {
    // The table's own notes doubt these: their prompts probably hit the prefix cache.
    if (run.source() == "sglcookbook") run.served[Latency::kTtft] = run.median_ttft = std::nullopt;
    serving.push_back(std::move(run));
  }
  std::vector<MeasuredRun> power = if_there("power-serving.csv");
  for (MeasuredRun& run : if_there("power-training.csv")) power.push_back(std::move(run));
  for (MeasuredRun& run : power) {
    // These tables have no column for it.
    if (!run.scenario || run.notes.find("water-cooled") == std::string::npos) continue;
    Cluster& cluster = run.scenario->cluster;
    cluster.node.cooling = Cooling::kLiquid;
    cluster.node.idle_power = usual_idle_power(cluster.node, cluster.gpu);
  }
  return {read_streams(folder / "memory_bandwidth.csv"),
          read_matmuls(folder / "gemm.csv"),
          read_attention(folder / "attention.csv"),
          read_all_collectives(folder),
          std::move(runs),
          if_there("vision.csv"),
          std::move(serving),
          if_there("rl.csv"),
          std::move(power),
          read_caps(folder)};
}

}  // namespace rackcast
