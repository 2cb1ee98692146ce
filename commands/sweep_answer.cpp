// A sweep, row by row, so that its rows can be worked out anywhere and in any order.

#include <fmt/format.h>

#include <numeric>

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

// Adds the rows from `first` on, each with its JSON if `has_json(point)`. False if it was
// interrupted.
template <class HasJson>
bool add_rows(const Document& document, const std::vector<Axis>& axes, std::size_t first,
              std::size_t count, const Work& work, HasJson has_json, std::vector<SweepRow>& rows) {
  std::vector<std::optional<SweepRow>> made(count);
  bool finished = true;
  try {
    share_out(count, work, "sweeping", [&](std::size_t i, const Work& own) {
      const std::size_t index = first + i;
      const bool json = has_json(index);
      made[i] = is_fleet(document)
                    ? fleet_row(point_at(document, axes, index), index, json, own)
                    : row_of(run_point(document, axes, index, json, own), index, json);
    });
  } catch (const Interrupted&) {
    finished = false;
  }
  for (std::optional<SweepRow>& row : made) {
    if (row) rows.push_back(std::move(*row));
  }
  return finished;
}

struct SweepTables {
  void add(SweepRow row, bool with_csv) {
    shown.push_back(std::move(row.shown));
    row.csv.shrink_to_fit();
    if (with_csv) csv.push_back(std::move(row.csv));
    for (const std::string& text : row.warnings) ++warned[text];
    if (row.works) ++working;
  }

  SweepSummary summary(const std::vector<Axis>& axes) const {
    return summarize_sweep(axes, shown.size(), working);
  }

  Answer answer(const Document& document, const std::vector<Axis>& axes, std::string json) const {
    return {"sweep",
            fmt::format("{}\n\n{}\n\n{}", printable(title_of(document)), summary(axes).verdict,
                        table_of(shown)),
            std::move(json),
            csv_of(csv),
            sweep_warnings(document, axes, warned, shown.size()),
            working > 0};
  }

  std::vector<Record> shown;
  std::vector<Record> csv;
  std::map<std::string, std::size_t> warned;
  std::size_t working = 0;
};

// A summary's JSON up to its results, without the line of its verdict; and that line.
std::pair<std::string, std::string> head_and_verdict(const SweepSummary& summary) {
  std::string head = sweep_schema().json(summary);
  head.erase(head.rfind(']'));
  const std::size_t at = head.find("\n  \"verdict\"");
  const std::string verdict = head.substr(at, head.find(",\n", at) - at);
  return {head.erase(at, verdict.size() + 1), verdict};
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
  std::vector<SweepRow> rows;
  add_rows(
      document, axes, first, std::min(options.count, points - first), options.work,
      [&](std::size_t /*point*/) { return options.json; }, rows);
  return rows;
}

Answer answer_sweep(const Document& document, const std::vector<Axis>& axes,
                    const std::vector<SweepRow>& rows) {
  SweepTables tables;
  std::vector<std::string_view> entries;
  for (const SweepRow& row : rows) {
    tables.add({row.point, row.works, row.shown, row.csv, {}, row.warnings}, true);
    if (!row.json.empty()) entries.push_back(row.json);
  }
  return tables.answer(document, axes, joined_sweep_json(tables.summary(axes), entries));
}

Answer stream_sweep(const Document& document, const std::vector<Axis>& axes, std::size_t points,
                    const SweepOutputs& outputs, const Work& work) {
  // A stride that shares no factor with the axes' lengths visits all their values.
  std::size_t stride = (points + kMostPointsHeld - 1) / kMostPointsHeld;
  while (std::gcd(stride, points) > 1) ++stride;
  const auto on_page = [&](std::size_t point) { return outputs.page && point % stride == 0; };
  SweepTables tables;
  std::vector<std::string> paged;
  if (outputs.json) outputs.json(head_and_verdict(tables.summary(axes)).first);
  bool going = true;
  for (std::size_t first = 0; going && first < points; first += kMostPointsHeld) {
    const std::size_t count = std::min(kMostPointsHeld, points - first);
    const Work part{
        work.jobs, [&](std::string_view doing, double share) {
          if (work.progress)
            work.progress(doing, (static_cast<double>(first) + share * static_cast<double>(count)) /
                                     static_cast<double>(points));
        }};
    std::vector<SweepRow> rows;
    going = add_rows(
        document, axes, first, count, part,
        [&](std::size_t point) { return outputs.json || on_page(point); }, rows);
    for (SweepRow& row : rows) {
      if (outputs.json) outputs.json((tables.shown.empty() ? "\n" : ",\n") + row.json);
      if (on_page(row.point)) paged.push_back(row.json);
      tables.add(std::move(row), outputs.csv);
    }
  }
  SweepSummary summary = tables.summary(axes);
  if (outputs.json) outputs.json("\n  ]," + head_and_verdict(summary).second + "\n}\n");
  summary.verdict += fmt::format(
      " This page is drawn from one point in every {}; --csv and --json give them all.", stride);
  return tables.answer(document, axes, joined_sweep_json(summary, {paged.begin(), paged.end()}));
}

}  // namespace rackcast
