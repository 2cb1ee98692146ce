// Any keys, crossed.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/answers.h"
#include "io/report/studies.h"
#include "io/scenario/parts.h"
#include "io/scenario/reader.h"
#include "studies/parallel_for.h"

namespace rackcast {
namespace {

using fmt::format;

// The end of the value that starts at `from`.
std::size_t value_end(const std::string& text, std::size_t from) {
  int depth = 0;
  char quote = 0;
  for (std::size_t at = from; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || (c == '\'' && at == from)) {
      quote = c;
    } else if (c == ',' && depth == 0) {
      return at;
    } else {
      depth += static_cast<int>(c == '[') - static_cast<int>(c == ']');
    }
  }
  return text.size();
}

Record point_values(const std::vector<Axis>& axes, std::size_t point, Document& document) {
  Record values(axes.size());
  // To vary one key of a layout that is searched for is not to fix the others.
  const bool searched = !document.has_table("parallel");
  for (std::size_t a = axes.size(); a-- > 0; point /= axes[a].values.size()) {
    const Entry& entry = axes[a].values[point % axes[a].values.size()];
    Document one;
    one.entries[axes[a].key] = entry;
    overlay(document, one);
    values[a] = {axes[a].key, entry.value.text()};
  }
  if (searched && document.has_table("parallel")) free_omitted_keys(document);
  return values;
}

SweepRow row_of(Document document, const std::vector<Axis>& axes, std::size_t point, bool json,
                const Work& work) {
  const Record values = point_values(axes, point, document);
  SweepRow row{point, false, values, values};
  std::string refusal;
  try {
    const Result result = run(
        read_scenario(document),
        {.bottlenecks = json ? std::nullopt : std::optional(false), .advice = json, .work = work});
    row.works = result.obstacles.empty();
    append(row.shown, shown_record(result));
    append(row.csv, csv_record(result));
    row.warnings = result.warnings;
    if (json) row.json = sweep_entry_json(result, document, values);
    return row;
  } catch (const InputError& error) {
    refusal = error.brief();
  } catch (const Infeasible& reason) {
    refusal = reason.what();
  }
  row.shown.emplace_back(kReasonHeading, refusal);
  append(row.csv, refused_record(refusal));
  if (json) row.json = sweep_entry_json(refusal, document, values);
  return row;
}

}  // namespace

Axis parse_axis(const std::string& text) {
  const auto source = std::make_shared<const Source>(Source{"--vary", text, {}});
  const auto place = [&](std::size_t from, std::size_t to) {
    return Place{source, 1, static_cast<int>(from) + 1, std::max(static_cast<int>(to - from), 1)};
  };
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw InputError("--vary needs a key and its values",
                     "write it as --vary cluster.gpus=512,1024", place(0, text.size()));
  }
  Axis axis{std::string(trimmed(std::string_view(text).substr(0, equals))), {}};
  for (std::size_t from = equals + 1, to = 0; from <= text.size(); from = to + 1) {
    to = value_end(text, from);
    const std::string_view value = trimmed(std::string_view(text).substr(from, to - from));
    if (value.empty())
      throw InputError("--vary has an empty value", "remove the comma, or add the value",
                       place(from, to));
    if (!axis.values.empty() && value.size() > 2 && value[0] == '0' && value[1] >= '0' &&
        value[1] <= '9') {
      throw InputError(
          format("\"{}\" looks like the end of a number with a thousands separator", value),
          "commas part the values, so write 1024 and not 1,024", place(from, to));
    }
    axis.values.push_back({parse_value(value), place(from, to), place(0, equals)});
  }
  return axis;
}

std::size_t sweep_points(const Document& document, const std::vector<Axis>& axes) {
  if (axes.empty())
    throw InputError("a sweep needs a key to vary", "add --vary cluster.gpus=512,1024");
  double points = 1;
  std::set<std::string> keys;
  for (const Axis& axis : axes) {
    if (axis.values.empty())
      throw InputError(format("{} has no values", axis.key), "give at least one");
    if (!keys.insert(axis.key).second) {
      throw InputError(format("{} is varied twice", axis.key), "list all its values at once",
                       axis.values.front().key_place);
    }
    points *= static_cast<double>(axis.values.size());
  }
  if (points > kMostSweepPoints) {
    throw InputError(format("the sweep has {:.0f} points", points),
                     format("keep to {}, or split it into several", kMostSweepPoints));
  }
  // A slip in a key or a value is bad input. Only what is wrong between keys makes a row.
  Document first = document;
  point_values(axes, 0, first);
  check_keys(first);
  for (const Axis& axis : axes) {
    for (const Entry& value : axis.values) {
      Document other = first;
      other.entries[axis.key] = value;
      if (&value != &axis.values.front()) check_keys(std::move(other));
    }
  }
  return static_cast<std::size_t>(points);
}

std::vector<SweepRow> sweep_rows(const Document& document, const std::vector<Axis>& axes,
                                 const SweepOptions& options) {
  const std::size_t points = sweep_points(document, axes);
  const std::size_t first = std::min(options.first, points);
  std::vector<std::optional<SweepRow>> made(std::min(options.count, points - first));
  try {
    share_out(made.size(), options.work, "sweeping", [&](std::size_t i, const Work& own) {
      made[i] = row_of(document, axes, first + i, options.json, own);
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
  std::size_t points = 1;
  std::vector<std::string> keys;
  for (const Axis& axis : axes) {
    points *= axis.values.size();
    keys.push_back(axis.key);
  }
  std::vector<Record> shown;
  std::vector<Record> csv;
  std::vector<std::string_view> entries;
  std::map<std::string, std::size_t> warned;
  std::size_t working = 0;
  for (const SweepRow& row : rows) {
    shown.push_back(row.shown);
    csv.push_back(row.csv);
    if (!row.json.empty()) entries.push_back(row.json);
    for (const std::string& warning : row.warnings) ++warned[warning];
    if (row.works) ++working;
  }
  std::string verdict = format("{} of {} can work.", figure::whole(static_cast<double>(working)),
                               figure::counted(static_cast<double>(rows.size()), "point"));
  if (rows.size() < points)
    verdict += format(" The sweep was stopped with {} to go.", points - rows.size());

  Answer answer{"sweep",
                format("{}\n\n{}\n\n{}", printable(title_of(document)), verdict, table_of(shown)),
                sweep_json(verdict, keys, points, entries),
                csv_of(csv),
                {},
                working > 0};
  const auto sizes = [](const std::string& key) {
    return key == "cluster.gpus" || key == "cluster.nodes" || key == "node.preset" ||
           key == "gpu.preset";
  };
  for (const char* total :
       {"cost.capex", "cost.support_per_year", "fabric.price", "storage.price"}) {
    if (!document.has(total) || std::none_of(keys.begin(), keys.end(), sizes)) continue;
    answer.warnings.push_back(
        format("{} is a total, and stays the same while the cluster changes, so the costs do not "
               "compare; give node.price in its place",
               total));
  }
  constexpr std::size_t kMostWarnings = 10;
  std::size_t shown_warnings = 0;
  for (const auto& [warning, count] : warned) {
    if (shown_warnings++ == kMostWarnings) {
      answer.warnings.push_back(format("and {} more, which --csv and --json give point by point",
                                       warned.size() - kMostWarnings));
      break;
    }
    answer.warnings.push_back(
        count == rows.size()
            ? warning
            : format("at {}: {}", figure::counted(static_cast<double>(count), "point"), warning));
  }
  return answer;
}

}  // namespace rackcast
