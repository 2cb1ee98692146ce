#include "studies/sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <set>

#include "scenario/reader.h"
#include "scenario/spec.h"
#include "sim/parallel_for.h"
#include "studies/run/metrics.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

Place place_in(const std::shared_ptr<const Source>& typed, std::size_t from, std::size_t to) {
  return {typed, 1, static_cast<int>(from) + 1, std::max(static_cast<int>(to - from), 1)};
}

bool sets_key(const Axis& axis, std::size_t value) {
  return axis.unset.empty() || !axis.unset[value];
}

// The end of the value that starts at `from`.
std::size_t value_end(const std::string& text, std::size_t from) {
  int depth = 0;
  char quote = 0;
  for (std::size_t at = from; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0) {
      if (c == quote) quote = 0;
      if (c == '\\' && quote == '"') ++at;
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

void declare_point(const Metrics<SweepPoint>& point) {
  using P = const SweepPoint&;
  declare_entry(point);
  // A refused point's scenario is as it was written, since it could not be resolved.
  point.group("", "", [](P p) { return !p.result; })
      .open(
          "scenario",
          [](P p) {
            KeyValues written;
            for (const auto& [key, entry] : p.document.entries)
              written.emplace_back(key, entry.value);
            return std::optional(written);
          },
          1, "");
  point.open(
      "point", [](P p) { return std::optional(p.values); }, 0,
      "Each varied key, with its value here");
}

void declare_sweep(const Metrics<SweepSummary>& sweep) {
  declare_version(sweep);
  sweep("verdict", &SweepSummary::verdict, "How many points can work");
  sweep("varied", &SweepSummary::varied, "The keys");
  sweep("points", &SweepSummary::points,
        "All of them; `results` has fewer if the sweep was stopped");
  declare_point(sweep.list(
      "results", [](const SweepSummary&) { return std::vector<SweepPoint>{}; },
      "In order, the last key changing fastest"));
}

}  // namespace

Axis parse_axis(const std::string& text) {
  const auto source = std::make_shared<const Source>(Source{"--vary", text, {}});
  const auto place = [&](std::size_t from, std::size_t to) { return place_in(source, from, to); };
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
          fmt::format("\"{}\" looks like the end of a number with a thousands separator", value),
          "commas part the values, so write 1024 and not 1,024", place(from, to));
    }
    axis.values.push_back({parse_value(value), place(from, to), place(0, equals)});
  }
  return axis;
}

std::vector<Axis> parse_points(const std::vector<std::string>& texts) {
  std::vector<Axis> axes;
  for (std::size_t point = 0; point < texts.size(); ++point) {
    const std::string& text = texts[point];
    const auto source = std::make_shared<const Source>(Source{"--point", text, {}});
    for (std::size_t from = 0, to = 0; !text.empty() && from <= text.size(); from = to + 1) {
      const std::size_t equals = text.find_first_of("=,", from);
      if (equals == std::string::npos || text[equals] == ',') {
        throw InputError("--point needs keys, each with a value",
                         "write it as --point cluster.gpus=512,training.global_batch=1024",
                         place_in(source, from, std::min(equals, text.size())));
      }
      to = value_end(text, equals + 1);
      const std::string key(trimmed(std::string_view(text).substr(from, equals - from)));
      auto axis =
          std::find_if(axes.begin(), axes.end(), [&](const Axis& it) { return it.key == key; });
      if (axis == axes.end()) {
        axis = axes.insert(axis, {key, std::vector<Entry>(texts.size()), !axes.empty(),
                                  std::vector<bool>(texts.size(), true)});
      }
      if (!axis->unset[point])
        throw InputError(fmt::format("this point sets {} twice", key), "keep one",
                         place_in(source, from, equals));
      axis->unset[point] = false;
      axis->values[point] = {
          parse_value(trimmed(std::string_view(text).substr(equals + 1, to - equals - 1))),
          place_in(source, equals + 1, to), place_in(source, from, equals)};
    }
  }
  return axes;
}

std::vector<Axis> parse_axes(const std::vector<std::string>& points,
                             const std::vector<std::string>& varied) {
  std::vector<Axis> axes = parse_points(points);
  for (const std::string& text : varied) axes.push_back(parse_axis(text));
  return axes;
}

SweepPoint point_at(const Document& document, const std::vector<Axis>& axes, std::size_t point) {
  KeyValues values;
  ScenarioSpec spec(document);
  for (std::size_t a = axes.size(); a-- > 0;) {
    const Axis& axis = axes[a];
    const std::size_t index = point % axis.values.size();
    if (!axis.paired) point /= axis.values.size();
    if (!sets_key(axis, index)) continue;
    spec = spec.with(axis.key, axis.values[index]);
    values.insert(values.begin(), {axis.key, axis.values[index].value});
  }
  // With no [parallel] table the layout is searched for. Varying one of its keys must leave the
  // others "auto".
  if (!document.has_table("parallel") && spec.document().has_table("parallel"))
    spec = spec.with_free_layout();
  return {std::move(values), spec.document()};
}

std::size_t sweep_points(const Document& document, const std::vector<Axis>& axes) {
  if (axes.empty())
    throw InputError("a sweep needs a key to vary",
                     "add --vary cluster.gpus=512,1024, or a --point for each point");
  double points = 1;
  std::set<std::string> keys;
  for (const Axis& axis : axes) {
    if (axis.values.empty())
      throw InputError(fmt::format("{} has no values", axis.key), "give at least one");
    if (!keys.insert(axis.key).second) {
      throw InputError(fmt::format("{} is varied twice", axis.key), "list all its values at once",
                       axis.values.front().key_place);
    }
    if (!axis.paired) points *= static_cast<double>(axis.values.size());
  }
  if (points > kMostSweepPoints) {
    throw InputError(fmt::format("the sweep has {:.0f} points", points),
                     fmt::format("keep to {}, or split it into several", kMostSweepPoints));
  }
  // A mistake in a key or a value is an input error. Only a conflict between keys becomes a refused
  // row.
  const Document first = point_at(document, axes, 0).document;
  check_keys(first);
  const std::size_t listed = axes.front().unset.size();
  for (std::size_t point = 1; point < listed; ++point)
    check_keys(
        point_at(document, axes, point * (static_cast<std::size_t>(points) / listed)).document);
  for (const Axis& axis : axes) {
    if (!axis.unset.empty()) continue;
    for (const Entry& value : axis.values) {
      Document other = first;
      other.entries[axis.key] = value;
      if (&value != &axis.values.front()) check_keys(std::move(other));
    }
  }
  return static_cast<std::size_t>(points);
}

SweepPoint run_point(const Document& document, const std::vector<Axis>& axes, std::size_t point,
                     bool explained, const Work& work) {
  SweepPoint found = point_at(document, axes, point);
  try {
    found.result = run(read_scenario(found.document),
                       {.bottlenecks = explained ? std::nullopt : std::optional(false),
                        .advice = explained,
                        .work = work});
  } catch (const InputError& error) {
    found.refusal = error.brief();
  } catch (const Infeasible& reason) {
    found.refusal = reason.what();
  } catch (const std::bad_alloc&) {
    found.refusal = "this machine ran out of memory; use --jobs 1, or fewer GPUs";
  }
  return found;
}

SweepSummary summarize_sweep(const std::vector<Axis>& axes, std::size_t done, std::size_t working) {
  SweepSummary summary{fmt::format("{} of {} can work.",
                                   figure::whole(static_cast<double>(working)),
                                   figure::counted(static_cast<double>(done), "point"))};
  for (const Axis& axis : axes) {
    if (!axis.paired) summary.points *= axis.values.size();
    summary.varied.push_back(axis.key);
  }
  if (done < summary.points)
    summary.verdict += fmt::format(" The sweep was stopped with {} to go.", summary.points - done);
  return summary;
}

std::vector<std::string> sweep_warnings(const Document& document, const std::vector<Axis>& axes,
                                        const std::map<std::string, std::size_t>& counts,
                                        std::size_t done) {
  std::vector<std::string> warnings;
  const auto sizes = [](const Axis& axis) {
    return among(axis.key, {"cluster.gpus", "cluster.nodes", "node.preset", "gpu.preset"});
  };
  for (const char* total :
       {"cost.capex", "cost.support_per_year", "fabric.price", "storage.price"}) {
    if (!document.has(total) || std::none_of(axes.begin(), axes.end(), sizes)) continue;
    warnings.push_back(fmt::format(
        "{} is a total, and stays the same while the cluster changes, so the costs do not "
        "compare; give node.price in its place",
        total));
  }
  constexpr std::size_t kMostWarnings = 10;
  std::size_t shown_warnings = 0;
  for (const auto& [warning, count] : counts) {
    if (shown_warnings++ == kMostWarnings) {
      warnings.push_back(fmt::format("and {} more, which --csv and --json give point by point",
                                     counts.size() - kMostWarnings));
      break;
    }
    warnings.push_back(
        count == done ? warning
                      : fmt::format("at {}: {}",
                                    figure::counted(static_cast<double>(count), "point"), warning));
  }
  return warnings;
}

const Schema<SweepSummary>& sweep_schema() {
  static const Schema<SweepSummary> kSchema("sweep", declare_sweep, view_of);
  return kSchema;
}

const Schema<SweepPoint>& sweep_point_schema() {
  static const Schema<SweepPoint> kSchema("point", declare_point, view_of);
  return kSchema;
}

}  // namespace rackcast
