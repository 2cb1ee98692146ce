#include "studies/fit/own_runs.h"

#include <fmt/format.h>

#include <algorithm>

#include "import/importers.h"
#include "scenario/calibration_file.h"
#include "scenario/catalog.h"
#include "scenario/reader.h"
#include "studies/diagnose/diagnose.h"
#include "studies/fit/link_checks.h"
#include "studies/validate/run_table.h"
#include "text/byte_stream.h"
#include "text/files.h"
#include "workloads/preset.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// No constant explains a run this many times slower or faster than predicted.
constexpr double kLargestRatio = 10;
// Estimated from docs/accuracy.md: runs that were left out of a fit are predicted better than this.
constexpr double kPoorMedian = 0.15;
constexpr double kPoorTail = 0.25;

// A column that was ignored may be why a row was refused.
std::vector<Diagnostic> with_hints(std::vector<Diagnostic> errors, const Issues& issues) {
  for (const Issue& issue : issues) errors.back().remedy += ". Also, in " + issue.message;
  return errors;
}

std::string objection(const MeasuredRun& run, const Prediction& prediction) {
  if (!prediction.refusal.empty() || !run.step_time) return prediction.refusal;
  const double ratio = *run.step_time / prediction.time;
  if (ratio < kLargestRatio && ratio > 1 / kLargestRatio) return "";
  return fmt::format(
      "a step of {:g} s against a predicted {:.3g} s; step_time_s is in seconds, for the whole "
      "global batch",
      run.step_time->value, prediction.time.value);
}

void add_runs(const std::shared_ptr<const Source>& table, const Document& base,
              std::vector<MeasuredRun>& runs, Issues& issues) {
  RunsRead read = read_run_table(table, base);
  issues.insert(issues.end(), read.issues.begin(), read.issues.end());
  std::vector<Diagnostic> errors;
  for (MeasuredRun& run : read.runs) {
    if (run.scenario) run.refusal = objection(run, predict(*run.scenario, run.memory_kind));
    if (!run.refusal.empty())
      errors.push_back(
          {fmt::format("{}: {}", run.id, run.refusal), "fix the row, or remove it", {table}});
    runs.push_back(std::move(run));
  }
  if (!errors.empty()) throw InputError(with_hints(std::move(errors), read.issues));
}

// Constants can only scale what the model does. An error that they leave means that the rows, or
// the scenario, describe other runs than were measured.
void check_fit(const Validation& after, Issues& issues) {
  const auto check = [&](std::string_view figure, const Errors& errors) {
    if (errors.median <= kPoorMedian && errors.p90 <= kPoorTail) return;
    const bool typical = errors.median > kPoorMedian;
    issues.push_back(warning(
        "poor_fit", "",
        fmt::format("even calibrated, {} is {} off {}. The rows or the scenario probably differ "
                    "from what ran: check the size, the batch, the layout and the units before you "
                    "rely on this calibration",
                    figure, figure::percent(typical ? errors.median : errors.p90),
                    typical ? "at the median" : "at the 90th percentile")));
  };
  check("step time", after.time_errors());
  check("peak memory", after.memory_errors());
  for (const MeasuredFigure* figure : measured_figures()) {
    if (figure->judges_calibration) check(figure->heading, errors_in(after, *figure));
  }
}

// Timings from another GPU would distort this one's constants.
void check_gpu(const NcclTest& test, const Gpu& own, Issues& issues) {
  const CatalogEntry* logged = find_in_catalog(CatalogKind::kGpu, test.gpu);
  const CatalogEntry* stated = find_in_catalog(CatalogKind::kGpu, own.preset);
  if (logged == nullptr || stated == nullptr || logged == stated) return;
  const auto same = [&](const char* key) {
    return logged->figures.text(key) == stated->figures.text(key);
  };
  const std::string difference =
      fmt::format("this test ran on the {}, and the scenario has the {}", test.gpu, own.name);
  if (same("gpu.link_bandwidth") && same("gpu.architecture")) {
    issues.push_back(warning(
        "log_differs", "",
        fmt::format("{}: {}, whose links are the same", test.place.source->name, difference)));
    return;
  }
  throw InputError(
      difference,
      fmt::format("describe the cluster that ran it, as with --set node.preset={} --set "
                  "gpu.preset={}",
                  logged->figures.text("gpu.usual_node"), logged->id),
      test.place);
}

// The scenario's healthy hardware, at the test's size.
Scenario machine_of(const NcclTest& test, Document document, const Scenario& whole,
                    Issues& issues) {
  if (test.gpus == 0) {
    throw InputError("this test does not show how many GPUs ran it",
                     "keep its lines that start with Rank, or set cluster.gpus to that number",
                     test.place);
  }
  check_gpu(test, whole.cluster.gpu, issues);
  for (const char* table : {"fault", "reliability", "training", "parallel", "model"})
    document.erase_table(table);
  Document sizes;
  const auto set = [&](const char* key, int count) {
    sizes.entries[key] = {{std::int64_t{count}}, test.place, test.place};
  };
  const Node& node = whole.cluster.node;
  const int per_host = test.gpus_per_host;
  const std::string& file = test.place.source->name;
  if (per_host > node.gpus) {
    throw InputError(
        fmt::format("this test ran {} ranks on a host, and the scenario's nodes have {} GPUs",
                    per_host, node.gpus),
        "set node.gpus, or name the node that ran it", test.place);
  }
  if (per_host > 0 && per_host < std::min(node.gpus, test.gpus) && !node.is_rack()) {
    const int nics = ceil_div(node.nics * per_host, node.gpus);
    set("node.gpus", per_host);
    set("node.nics", nics);
    if (node.scale_up_domain <= node.gpus) document.entries.erase("node.scale_up_domain");
    issues.push_back(
        warning("log_differs", "",
                fmt::format("{}: it used {} of each node's {} GPUs, and so {} of its NICs", file,
                            per_host, node.gpus, nics)));
  }
  if (test.gpus > whole.cluster.installed_gpus()) {
    issues.push_back(
        warning("log_differs", "",
                fmt::format("{}: it ran on {} GPUs, so the scenario's {} are taken to be a part of "
                            "a larger cluster",
                            file, test.gpus, whole.cluster.gpus)));
  }
  if (test.gpus > whole.cluster.installed_gpus() || sizes.has("node.gpus"))
    set("cluster.gpus", std::max(test.gpus, whole.cluster.nodes * per_host));
  set("training.gpus", test.gpus);
  overlay(document, sizes);
  Scenario machine = read_scenario(std::move(document), {.needs_job = false});
  if (test.gpus > machine.cluster.node.domain_gpus() && machine.cluster.node.nics == 0) {
    throw InputError("this test spans nodes, and the scenario's have no NICs",
                     "set node.nics and node.nic_speed", test.place);
  }
  return machine;
}

// Training sends large messages, so one row is fitted for each doubling of those, and fewer for the
// small sizes that fill most of a log.
void add_collectives(const LinkCheck& check, std::vector<MeasuredCollective>& collectives) {
  const NcclTest& test = check.test;
  const TunedCollective run = check.as_run();
  Scenario machine = check.machine;
  machine.cluster = run.cluster;
  const std::string table = fmt::format("{} {}", name_of(test.op), test.gpus);
  Bytes next = test.rows.back().size;
  for (auto i = std::ssize(test.rows) - 1; i >= 0; --i) {
    const auto& row = test.rows[i];
    if (row.size > next) continue;
    if (run.slow_start && row.size <= 32 * kMiB) break;
    collectives.push_back({table, machine, run.message(row.size), row.time});
    next = row.size / (row.size > 32 * kMiB ? 1.9 : 7.6);
  }
}

// A table of runs has no clock and no step lines, so it is no recording. Nor is nccl-tests' log.
bool add_recording(const std::string& file, importers::Recordings& recordings) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  ByteStream bytes(file, {}, kLargestRecording);
  const std::string start = normalized(bytes.peek().substr(0, bytes.peek().find('\n')));
  if (importers::is_nccl_tests(bytes.peek()) || start.find("steptime") != start.npos ||
      start.find("gpupowerw") != start.npos)
    return false;
  return recordings.add(file);
}

// All the recordings are of one run: the scenario's.
void add_recorded_run(importers::Recordings recordings, const Document& scenario, const Work& work,
                      std::vector<MeasuredRun>& runs, Issues& issues) {
  const Diagnosis found = diagnose(ScenarioSpec(scenario), std::move(recordings), work, false);
  const Measured& measured = found.measured;
  if (!measured.mismatches.empty())
    throw InputError("the files are not of the scenario's run: " + measured.mismatches.front(),
                     "describe the job that ran");
  issues.insert(issues.end(), measured.files.issues.begin(), measured.files.issues.end());
  if (found.health == Health::kSlow && !found.causes.empty()) {
    issues.push_back(warning("fault_suspected", "",
                             fmt::format("a fault explains this run better than other constants "
                                         "do: perhaps {}. A calibration would carry that "
                                         "into every prediction, so run `rackcast diagnose` first",
                                         found.causes.front().what)));
  }
  const std::string row =
      fmt::format("id,step_time_s,gpu_power_w\nrecorded,{},{}\n",
                  measured.step ? fmt::format("{:e}", measured.step->value) : "",
                  measured.power ? fmt::format("{:.1f}", measured.power->per_gpu.value) : "");
  if (measured.step || measured.power)
    add_runs(std::make_shared<const Source>(Source{"the recorded run", row, {}}), scenario, runs,
             issues);
}

}  // namespace

OwnCalibration calibrate_on(const Document& scenario, const std::vector<std::string>& files,
                            const Work& work) {
  const Scenario whole = read_scenario(scenario, {.needs_job = false});
  std::vector<MeasuredRun> runs;

  std::vector<MeasuredCollective> collectives;
  OwnCalibration own;
  std::vector<LinkCheck>& checks = own.checks;
  importers::Recordings recordings;
  for (const std::string& file : files) {
    if (add_recording(file, recordings)) continue;
    const auto source = read_source(file);
    if (!importers::is_nccl_tests(source->text)) {
      add_runs(source, scenario, runs, own.issues);
      continue;
    }
    NcclLog log = read_nccl_tests(source, whole.job.training.gpus);
    own.issues.insert(own.issues.end(), log.issues.begin(), log.issues.end());
    for (NcclTest& test : log.tests) {
      const Scenario machine = machine_of(test, scenario, whole, own.issues);
      LinkCheck& check = checks.emplace_back(LinkCheck{std::move(test), machine});
      shipped_calibration().apply(check.machine);
      if (!check.held_back()) add_collectives(check, collectives);
    }
  }
  if (!recordings.empty())
    add_recorded_run(std::move(recordings), scenario, work, runs, own.issues);
  if (checks.empty() && std::none_of(runs.begin(), runs.end(), [](const MeasuredRun& r) {
        const auto any = [](const auto& figures) {
          return std::ranges::any_of(figures.values, [](auto f) { return f.has_value(); });
        };
        return r.step_time || r.peak_memory || r.input_tokens_per_s || any(r.served) ||
               any(r.watts);
      })) {
    throw InputError(
        "no run has a measurement to calibrate on",
        "fill in the column step_time_s, peak_memory_gib, output_tokens_per_s, or gpu_power_w");
  }

  const Calibration start = calibration_of(whole);
  const UserCalibration& result = own.fit =
      calibrate(start, runs, collectives, work.jobs, work.progress);
  check_fit(result.after, own.issues);
  Calibration after = start;
  for (const Move& move : result.moves) after.fitted[move.key] = move.after;
  for (LinkCheck& check : checks) {
    check.judge(shipped_calibration(), start, after);
    if (const std::string message = check.doubt(); !message.empty())
      own.issues.push_back(warning("unexplained_test", "", message));
  }
  const auto same = [](const Issue& a, const Issue& b) { return a.message == b.message; };
  own.issues.erase(std::unique(own.issues.begin(), own.issues.end(), same), own.issues.end());
  own.toml = user_calibration_toml(start, result);
  return own;
}

}  // namespace rackcast
