// A sweep, row by row, so that its rows can be worked out anywhere and in any order.

#include <fmt/format.h>

#include "commands/answers.h"
#include "commands/fleet_answers.h"
#include "report/csv.h"
#include "report/text/text.h"
#include "scenario/fleet_settings.h"
#include "scenario/spec.h"
#include "sim/parallel_for.h"

namespace rackcast {

namespace {

SweepRow row_of(const SweepPoint& point, std::size_t index, bool json) {
  SweepRow row{index, point.result && point.result->obstacles.empty()};
  for (const auto& [key, value] : point.values) row.shown.emplace_back(key, value.text());
  row.csv = row.shown;
  const Field run = sweep_point_schema().read(point, Detail::kRow);
  append(row.shown, sweep_cells(run));
  append(row.csv, csv_row(run));
  row.warnings = run["warnings"].texts();
  if (json) row.json = sweep_entry_text(point);
  return row;
}

}  // namespace

std::string indented_entry(const Field& entry) {
  std::string out = "    ";
  for (const char c : entry.json()) out.append(1, c).append(c == '\n' ? "    " : "");
  return out;
}

std::string sweep_entry_text(const SweepPoint& point) {
  return indented_entry(sweep_point_schema().read(point, Detail::kJson));
}

std::string joined_sweep_json(const SweepSummary& summary,
                              const std::vector<std::string_view>& entries) {
  std::string out = sweep_schema().json(summary);
  out.erase(out.rfind(']'));
  for (const std::string_view& entry : entries)
    out.append(&entry == entries.data() ? "\n" : ",\n").append(entry);
  return out.append("\n  ]\n}\n");
}

std::vector<SweepRow> sweep_rows(const Document& document, const std::vector<Axis>& axes,
                                 const SweepOptions& options) {
  const std::size_t points = sweep_points(document, axes);
  const std::size_t first = std::min(options.first, points);
  std::vector<std::optional<SweepRow>> made(std::min(options.count, points - first));
  try {
    share_out(made.size(), options.work, "sweeping", [&](std::size_t i, const Work& own) {
      const std::size_t index = first + i;
      made[i] =
          is_fleet(document)
              ? fleet_row(point_at(document, axes, index), index, options.json, own)
              : row_of(run_point(document, axes, index, options.json, own), index, options.json);
    });
  } catch (const Interrupted&) {
    // The rows that are done stay.
  }
  std::vector<SweepRow> rows;
  for (std::optional<SweepRow>& row : made) {
    if (row) rows.push_back(std::move(*row));
  }
  return rows;
}

Answer answer_sweep(const Document& document, const std::vector<Axis>& axes,
                    const std::vector<SweepRow>& rows) {
  std::vector<Record> shown;
  std::vector<Record> csv;
  std::vector<std::string_view> entries;
  std::map<std::string, std::size_t> warned;
  std::size_t working = 0;
  for (const SweepRow& row : rows) {
    shown.push_back(row.shown);
    csv.push_back(row.csv);
    if (!row.json.empty()) entries.push_back(row.json);
    for (const std::string& text : row.warnings) ++warned[text];
    if (row.works) ++working;
  }
  const SweepSummary summary = summarize_sweep(axes, rows.size(), working);
  return {"sweep",
          fmt::format("{}\n\n{}\n\n{}", printable(title_of(document)), summary.verdict,
                      table_of(shown)),
          joined_sweep_json(summary, entries),
          csv_of(csv),
          sweep_warnings(document, axes, warned, rows.size()),
          working > 0};
}

}  // namespace rackcast
