#include "report/html/diagnosis_sections.h"

#include "report/diagnosis_words.h"
#include "report/html/charts.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

const std::vector<std::string>& gpu_states() {
  static const std::vector<std::string> kStates{"compute", "waiting for traffic", "idle"};
  return kStates;
}

}  // namespace

Html diagnosis_comparison(const Field& diagnosis) {
  Bars bars{{{"Measured", ""}, {"Expected", ""}}, gpu_states()};
  for (const Field& row : diagnosis["comparison"].items()) {
    const std::array<std::string, 3> parts{"compute_s", "exposed_comm_s", "idle_s"};
    const auto part = static_cast<int>(std::find(parts.begin(), parts.end(), row["figure"].text()) -
                                       parts.begin());
    if (part == std::ssize(parts)) continue;
    bars.rows[0].stack(row["measured"].number(), part);
    bars.rows[1].stack(row["expected"].number(), part);
  }
  for (Bar& bar : bars.rows) bar.figure = figure::of(Seconds{bar.end()});
  return records_table(words::comparison_rows(diagnosis)) +
         (diagnosis["measured.trace"] ? draw(bars, "One step", kTimeUnits) : Html{}) +
         note(listed(words::recording_notes(diagnosis), " "));
}

Html diagnosis_causes(const Field& diagnosis) {
  Html out;
  for (const Field& cause : diagnosis["causes"].items()) {
    std::vector<std::string> lines;
    for (const auto& [label, text] : words::cause_lines(cause))
      lines.push_back(fmt::format("{}: {}.", label, text));
    out += subheading(words::cause_heading(cause)) + bullets(lines);
  }
  return out;
}

Html measured_timeline(const Field& diagnosis) {
  Bars bars{{}, {gpu_states()[0], gpu_states()[1]}};
  bars.short_labels = true;
  for (const Field& rank : diagnosis["measured.timeline"].items()) {
    Bar bar{rank["rank"] ? "Rank " + whole(rank["rank"]) : "GPU", ""};
    for (const Field& stretch : rank["stretches"].items())
      bar.spans.push_back(
          {stretch["from_s"].number(), stretch["to_s"].number(), stretch["comm"].flag() ? 1 : 0});
    if (!bar.spans.empty()) bars.rows.push_back(std::move(bar));
  }
  if (bars.rows.empty()) return {};
  return draw(bars, "Time in the last step", kTimeUnits) + note("A gap is idle time.");
}

}  // namespace rackcast::html
