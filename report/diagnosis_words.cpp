#include "report/diagnosis_words.h"

#include <fmt/format.h>

#include "text/words.h"

namespace rackcast::words {
namespace {

std::string compared(std::string_view name, double value) {
  if (name == "mfu") return figure::percent(value);
  if (name == "gpu_w") return figure::of(Watts{value});
  if (name == "memory_bytes") return figure::of(Bytes{value});
  if (name.ends_with("_s")) return figure::of(Seconds{value});
  return figure::plain(name.starts_with("flops") ? value / 1e12 : value);
}

}  // namespace

std::vector<Record> comparison_rows(const Field& diagnosis) {
  static const std::map<std::string, std::string> kLabels{
      {"step_s", "Step"},
      {"tokens_per_s_per_gpu", "Tokens/s a GPU"},
      {"flops_per_s_per_gpu", "TFLOP/s a GPU"},
      {"mfu", "MFU"},
      {"compute_s", "Compute"},
      {"exposed_comm_s", "Waiting for traffic"},
      {"idle_s", "Idle"},
      {"gpu_w", "A GPU's draw"},
      {"memory_bytes", "Memory"}};
  std::vector<Record> rows;
  for (const Field& row : diagnosis["comparison"].items()) {
    const std::string name = row["figure"].text();
    const double expected = row["expected"].number();
    rows.push_back(
        {{"Figure", kLabels.at(name)},
         {"Measured", compared(name, row["measured"].number())},
         {"Expected", compared(name, expected)},
         {"Ratio", expected > 0 ? figure::plain(row["measured"].number() / expected) : ""}});
  }
  return rows;
}

std::vector<std::string> recording_notes(const Field& diagnosis) {
  const Field measured = diagnosis["measured"];
  std::vector<std::string> notes;
  if (measured["step_time_s"])
    notes.push_back(fmt::format("The step is from {}.", measured["step_source"].text()));
  const std::string own =
      listed({phrase("an MFU of {}", percent(measured["log.mfu"])),
              phrase("{} TFLOP/s a GPU", plain(measured["log.tflops_per_gpu"]))},
             " and ");
  if (!own.empty()) {
    notes.push_back(
        fmt::format("{} prints {}, by its own count of FLOPs. Rackcast's leaves out recomputation "
                    "and masked attention.",
                    measured["log.format"].text(), own));
  }
  if (const Field trace = measured["trace"]) {
    notes.push_back(
        fmt::format("Over {}, a GPU's trace spans {}: {} of compute, {} of traffic of which {} is "
                    "exposed, and {} idle.",
                    figure::counted(static_cast<double>(measured["ranks"].items().size()), "rank"),
                    said<Seconds>(trace["span_s"]), said<Seconds>(trace["compute_s"]),
                    said<Seconds>(trace["comm_s"]), said<Seconds>(trace["exposed_comm_s"]),
                    said<Seconds>(trace["idle_s"])));
  }
  if (const Field power = measured["power"]) {
    const std::string scope = power["scope"].text();
    notes.push_back(fmt::format("The power of {} is {} on average, from {} to {}, in {}.",
                                scope == "job"
                                    ? "the whole job"
                                    : counted(power["devices"], scope == "gpu" ? "GPU" : "node"),
                                said<Watts>(power["mean_w"]), said<Watts>(power["min_w"]),
                                said<Watts>(power["max_w"]), counted(power["samples"], "sample")));
  }
  return notes;
}

std::string cause_heading(const Field& cause) {
  return fmt::format("{}: {}",
                     listed({capitalised(cause["kind"].text()), percent(cause["probability"])}),
                     cause["what"].text());
}

Record cause_lines(const Field& cause) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : cause["set"].flattened())
    keys.push_back(fmt::format("{} = {}", key, value.toml()));
  return {{"Evidence", cause["evidence"].text()},
          {"To confirm", cause["test"].text()},
          {"To mend", fmt::format("{}, for {}", cause["remedy"].text(),
                                  figure::gain(cause["speedup"].number()))},
          {"To simulate", listed(keys)}};
}

}  // namespace rackcast::words
