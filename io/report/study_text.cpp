#include <fmt/core.h>

#include "io/report/figures.h"
#include "io/report/text.h"

namespace rackcast {
namespace {

using figure::of;
using figure::percent;
using figure::Rows;
using figure::whole;
using fmt::format;

// A longer table is summed up by family.
constexpr std::size_t kMostRunsListed = 40;
constexpr std::size_t kMostMovesListed = 12;

std::string spread(const Errors& errors) {
  return format("median error {}, 90th percentile {}, over {} runs", percent(errors.median),
                percent(errors.p90), whole(errors.count));
}

std::string each_run(const Validation& validation) {
  Rows rows{{"run", "predicted", "80% band", "measured", "error", "memory"}};
  for (std::size_t i = 0; i < validation.runs.size(); ++i) {
    const MeasuredRun& run = validation.runs[i];
    const Prediction& p = validation.predictions[i];
    if (!p.refusal.empty()) continue;
    const auto error = validation.time_error(i);
    rows.push_back({run.id, of(p.time), format("{} to {}", of(p.low), of(p.high)),
                    run.step_time ? of(*run.step_time) : "", error ? figure::gain(1 + *error) : "",
                    of(p.memory) + (p.fits ? "" : ", does not fit")});
  }
  return rows.size() > 1 ? "\n" + figure::columns(rows, "lrrrrl") : "";
}

// Each run with its error; or, of a long table, each family's median error.
std::string each_serving_run(const Validation& validation) {
  const bool by_family = validation.runs.size() > kMostRunsListed &&
                         validation.serving_errors(Latency::kTpot).count +
                                 validation.serving_errors(Latency::kTokens).count >
                             0;
  Rows rows{{by_family ? "family" : "run", "first token", "between tokens", "tokens/s"}};
  std::map<std::string, EnumArray<Latency, std::vector<double>>> families;
  for (std::size_t i = 0; i < validation.runs.size(); ++i) {
    if (!validation.predictions[i].refusal.empty()) continue;
    std::vector<std::string> row{validation.runs[i].id};
    for (const Latency what : all_of_enum<Latency>()) {
      const double value = validation.predictions[i].served[what];
      const auto error = validation.serving_error(i, what);
      if (error) families[validation.runs[i].family][what].push_back(*error);
      row.push_back((what == Latency::kTokens ? figure::count(value) : of(Seconds{value})) +
                    (error ? format(" ({})", figure::gain(1 + *error)) : ""));
    }
    if (!by_family) rows.push_back(row);
  }
  for (const auto& [family, errors] : by_family ? families : decltype(families){}) {
    std::vector<std::string>& row = rows.emplace_back(1, family);
    for (const std::vector<double>& own : errors.values)
      row.push_back(own.empty() ? "" : percent(errors_of(own).median));
  }
  return "\n" + figure::columns(rows, "lrrr");
}

std::string each_family(const Validation& validation) {
  Rows rows{{"family", "runs", "median", "90th", "bias"}};
  for (const auto& [family, errors] : validation.time_errors_by(&MeasuredRun::family)) {
    rows.push_back({family, whole(errors.count), percent(errors.median), percent(errors.p90),
                    figure::gain(1 + errors.bias)});
  }
  return "\n" + figure::columns(rows, "lrrrr");
}

std::string refusals(const Validation& validation) {
  std::string out;
  for (std::size_t i = 0; i < validation.runs.size(); ++i) {
    const std::string& refusal = validation.predictions[i].refusal;
    if (!refusal.empty()) out += "  " + printable(validation.runs[i].id + ": " + refusal) + "\n";
  }
  return out.empty() ? out : "\nRefused\n" + out;
}

}  // namespace

std::string collective_text(const Scenario& scenario, Collective op,
                            const std::vector<CollectiveTime>& times) {
  Rows rows{{"size (B)", "time (us)", "algbw (GB/s)", "busbw (GB/s)"}};
  for (const CollectiveTime& t : times) {
    rows.push_back({format("{:.0f}", t.size.value), format("{:.1f}", t.time / kMicrosecond),
                    format("{:.2f}", t.size / t.time / kGBps), format("{:.2f}", t.bus / kGBps)});
  }
  return printable(format("{} among {} x {}, as nccl-tests should print it", name_of(op),
                          whole(scenario.job.training.gpus), scenario.cluster.gpu.name)) +
         "\n\n" + figure::columns(rows, "rrrr");
}

std::string validation_text(const Validation& validation) {
  Rows rows{
      {"Runs", format("{}, of which {} refused", whole(static_cast<double>(validation.runs.size())),
                      whole(validation.refused()))}};
  const Errors time = validation.time_errors();
  if (time.count > 0) {
    rows.push_back({"Step time", spread(time)});
    rows.push_back({"In the band", percent(validation.within_band().value())});
  }
  for (const auto& [name, errors] :
       {std::pair{"Images a second", validation.image_errors()},
        {"First token", validation.serving_errors(Latency::kTtft)},
        {"Between tokens", validation.serving_errors(Latency::kTpot)},
        {"Tokens a second", validation.serving_errors(Latency::kTokens)}}) {
    if (errors.count > 0) rows.push_back({name, spread(errors)});
  }
  if (const Errors memory = validation.memory_errors(); memory.count > 0)
    rows.push_back({"Memory", spread(memory)});
  if (const Share fits = validation.fit_verdicts(); fits.count > 0) {
    rows.push_back({"Fits or not",
                    format("right on {} of {} runs", percent(fits.value()), whole(fits.count))});
  }
  if (const Errors regret = validation.choice_regrets(); regret.count > 0) {
    rows.push_back(
        {"Choosing",
         format("the layout ranked first is {} slower than the best, at the median of {} sets",
                percent(regret.median), regret.count)});
  }
  const bool by_family = validation.runs.size() > kMostRunsListed && time.count > 0;
  return "Predicted against measured\n\n" + figure::columns(rows, "ll") +
         (!validation.runs.empty() && validation.runs.front().serving ? each_serving_run(validation)
          : by_family                                                 ? each_family(validation)
                                                                      : each_run(validation)) +
         refusals(validation);
}

std::string calibration_text(const UserCalibration& calibration) {
  Rows summary;
  const auto compare = [&](const char* what, const Errors& before, const Errors& after) {
    if (before.count == 0) return;
    summary.push_back({what, format("median error {} before, {} after, over {} runs",
                                    percent(before.median), percent(after.median), before.count)});
  };
  compare("Step time", calibration.before.time_errors(), calibration.after.time_errors());
  compare("Between tokens", calibration.before.serving_errors(Latency::kTpot),
          calibration.after.serving_errors(Latency::kTpot));
  compare("Tokens a second", calibration.before.serving_errors(Latency::kTokens),
          calibration.after.serving_errors(Latency::kTokens));
  compare("Memory", calibration.before.memory_errors(), calibration.after.memory_errors());

  Rows moves;
  for (const Move& move : calibration.moves) {
    if (moves.size() == kMostMovesListed || std::abs(move.after / move.before - 1) < 0.005) break;
    const auto shown = [&](double value) { return figure::in_unit(move.constant->unit, value); };
    moves.push_back({move.key, shown(move.before), "to", shown(move.after),
                     figure::gain(move.after / move.before)});
  }
  return "Calibrated on your runs\n\n" + figure::columns(summary, "ll") +
         (moves.empty() ? "\nNo constant moved by 0.5% or more.\n"
                        : "\nWhat moved most\n" + figure::columns(moves, "lrlrr")) +
         each_run(calibration.after);
}

std::string catalog_text() {
  std::string out;
  for (const CatalogKind kind : all_of_enum<CatalogKind>()) {
    Rows rows;
    for (const std::string& id : catalog_ids(kind))
      rows.push_back({id, find_in_catalog(kind, id)->name()});
    out += format("{}{}\n{}", out.empty() ? "" : "\n", name_of(kind), figure::columns(rows, "ll"));
  }
  return out;
}

std::string catalog_entry_text(const CatalogEntry& entry) {
  Rows rows;
  std::vector<std::string> sources;
  for (const auto& [key, held] : entry.figures.entries) {
    const std::string source = entry.provenance(key);
    auto place = std::find(sources.begin(), sources.end(), source);
    if (place == sources.end() && !source.empty()) place = sources.insert(place, source);
    rows.push_back({key, source.empty() ? "" : format("[{}]", place - sources.begin() + 1),
                    held.value.text()});
  }
  for (const auto& [key, held] : entry.about.under("generation.").entries) {
    if (key.ends_with(".date")) rows.push_back({"generation", "", held.value.text()});
  }
  std::string out = format("{} ({} {})\n\n{}\n", entry.name(), name_of(entry.kind), entry.id,
                           figure::columns(rows, "lll"));
  for (int number = 1; const std::string& source : sources)
    out += format("  [{}] {}\n", number++, source);
  return out;
}

}  // namespace rackcast
