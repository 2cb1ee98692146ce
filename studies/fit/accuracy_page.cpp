#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "studies/fit/left_out_links.h"
#include "studies/fit/pages.h"
#include "studies/fit/scorecard.h"
#include "studies/run/run.h"

namespace rackcast {
namespace {

using figure::percent;

constexpr std::size_t kWorstListed = 10;

std::string tenths(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string scorecard(const Validation& fitted, const Validation& left_out) {
  constexpr Names<5> kGroups{"All", "Production", "AMD", "LoRA", "Mixtures of experts"};
  const Scorecard seen = scorecard_of(fitted);
  const Scorecard blind = scorecard_of(left_out);
  std::string out =
      "| Left out | Sources | Runs | Median | 90th | Bias | In the 80% band | Fitted, median |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|\n";
  const auto row = [&](std::string_view what, const GroupScore& score, const GroupScore& own,
                       const std::string& band) {
    out += fmt::format("| {} | {} | {} | {} | {} | {} | {} | {} |\n", what, score.sources,
                       figure::whole(score.runs), tenths(score.median), tenths(score.p90),
                       figure::gain(1 + score.bias), band, tenths(own.median));
  };
  for (std::size_t i = 0; i < kGroups.size(); ++i) {
    const GroupScore& score = blind.step_time.at(i).second;
    row(fmt::format("Step time: {}", kGroups.at(i)), score, seen.step_time.at(i).second,
        percent(score.within_band));
  }
  row("Peak memory", blind.memory, seen.memory, "");
  return out + fmt::format(
                   "\nLeft out, {} of the runs that ran out of memory are said not to fit, and {} "
                   "of those\n"
                   "that ran are said to fit.\n",
                   percent(blind.oom_right), percent(blind.fit_right));
}

std::string headline(const Validation& fitted, const Validation& left_out) {
  std::string out = "| | Fitted | Team left out |\n|---|--:|--:|\n";
  const auto row = [&](std::string_view what, auto measure) {
    out +=
        fmt::format("| {} | {} | {} |\n", what, tenths(measure(fitted)), tenths(measure(left_out)));
  };
  using V = const Validation&;
  row(fmt::format("Step time, median error ({} runs)", fitted.time_errors().count),
      [](V v) { return v.time_errors().median; });
  row("Step time, 90th percentile", [](V v) { return v.time_errors().p90; });
  row("Runs inside their 80% band", [](V v) { return v.within_band().value(); });
  row(fmt::format("The layout ranked first against the measured best, median ({} sets)",
                  fitted.choice_regrets().count),
      [](V v) { return v.choice_regrets().median; });
  row("The same, 90th percentile", [](V v) { return v.choice_regrets().p90; });
  row(fmt::format("Peak memory, median error ({} runs)", fitted.memory_errors().count),
      [](V v) { return v.memory_errors().median; });
  row(fmt::format("Fits or does not, right ({} runs)", fitted.fit_verdicts().count),
      [](V v) { return v.fit_verdicts().value(); });
  return out;
}

std::string by_group(std::string_view title, const Validation& fitted, const Validation& left_out,
                     const std::function<std::string(const MeasuredRun&)>& group) {
  std::string out = fmt::format(
      "| {} | Runs | Median | 90th | Bias | Left out: median | Bias "
      "|\n|---|--:|--:|--:|--:|--:|--:|\n",
      title);
  auto blind = left_out.time_errors_by(group);
  for (const auto& [name, e] : fitted.time_errors_by(group)) {
    out += fmt::format("| {} | {} | {} | {} | {} | {} | {} |\n", name, e.count, tenths(e.median),
                       tenths(e.p90), figure::gain(1 + e.bias), tenths(blind[name].median),
                       figure::gain(1 + blind[name].bias));
  }
  return out;
}

// From what the simulation spends its time on, and from the source's own note.
std::string likely_cause(const MeasuredRun& run, const Scenario& scenario, double error) {
  if (run.notes.find("outlier") != std::string::npos)
    return "Far slower than its neighbours in the source, which gives no cause";
  if (run.notes.find("untuned") != std::string::npos)
    return "The source calls this support early and untuned";
  if (run.notes.find("doubtful") != std::string::npos)
    return "The source's layout contradicts its own recipe";
  const Job job = with_layout(scenario).job;
  const Step step = simulate_step(job, scenario.cluster);
  const auto share = [&](Activity a) { return step.breakdown[a] / step.time; };
  const Memory memory = peak_memory(job, scenario.cluster.gpu);
  if (job.model.experts > 0) {
    return fmt::format(
        "Expert kernels and dispatch differ from release to release; the host is {} of the "
        "predicted step and dispatch {}",
        percent(share(Activity::kHost)), percent(share(Activity::kEp)));
  }
  if (job.parallel.tp > scenario.cluster.node.domain_gpus())
    return "Tensor parallelism across nodes, where NCCL's choice of algorithm rules";
  if (share(Activity::kHost) > 0.2)
    return fmt::format("Bound by the host ({} of the predicted step), whose CPU is not known",
                       percent(share(Activity::kHost)));
  if (error < 0 && memory.peak() > memory.capacity * 0.9)
    return "Memory is nearly full, so the allocator may stall";
  const double traffic =
      share(Activity::kDp) + share(Activity::kTp) + share(Activity::kPp) + share(Activity::kCp);
  return traffic > 0.15 ? fmt::format(
                              "Exposed traffic is {} of the predicted step, on a fabric whose "
                              "health is not known",
                              percent(traffic))
                        : "Not found: the predicted step is nearly all kernels";
}

std::string worst_runs(const Validation& fitted) {
  std::vector<std::size_t> order(fitted.runs.size());
  std::iota(order.begin(), order.end(), 0);
  const auto error = [&](std::size_t i) { return fitted.time_error(i).value_or(0); };
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return std::abs(error(a)) > std::abs(error(b)); });
  order.resize(std::min(order.size(), kWorstListed));
  std::string out =
      "| Run | Predicted | Measured | Error | Likely cause |\n|---|--:|--:|--:|---|\n";
  for (const std::size_t i : order) {
    const MeasuredRun& run = fitted.runs[i];
    if (!run.scenario || !run.step_time) continue;
    out += fmt::format("| `{}` | {} | {} | {} | {} |\n", run.id,
                       figure::of(fitted.predictions[i].time), figure::of(*run.step_time),
                       figure::gain(1 + error(i)), likely_cause(run, *run.scenario, error(i)));
  }
  return out;
}

template <class Row, class Keep>
std::string table_errors(std::string_view what, const std::vector<Row>& rows,
                         const Calibration& calibration, Keep keep) {
  std::vector<double> errors;
  for (const Row& row : rows) {
    if (!keep(row)) continue;
    Scenario scenario = row.scenario;
    calibration.apply(scenario);
    errors.push_back(row.predicted(scenario) / row.time - 1);
  }
  const Errors e = errors_of(errors);
  return fmt::format("| {} | {} | {} | {} |\n", what, figure::whole(e.count), tenths(e.median),
                     tenths(e.p90));
}

std::string served_families(const OtherFit& serving) {
  std::map<std::string, std::array<std::vector<double>, 6>> families;
  for (std::size_t i = 0; i < serving.fitted.runs.size(); ++i) {
    const MeasuredRun& run = serving.fitted.runs[i];
    std::size_t column = 0;
    for (const Latency figure : {Latency::kTokens, Latency::kTpot, Latency::kTtft}) {
      for (const Validation* validation : {&serving.fitted, &serving.left_out}) {
        const auto error = validation->serving_error(i, figure);
        if (error && run.scored) families[run.family].at(column).push_back(*error);
        ++column;
      }
    }
  }
  std::string out =
      "| Family | Tokens a second | Left out | TPOT | Left out | TTFT | Left out "
      "|\n|---|--:|--:|--:|--:|--:|--:|\n";
  for (const auto& [family, columns] : families) {
    out += "| " + family;
    for (const std::vector<double>& errors : columns)
      out += " | " + (errors.empty() ? "" : tenths(errors_of(errors).median));
    out += " |\n";
  }
  return out;
}

std::string other_workloads(const Refit& refit) {
  constexpr Names<4> kFigures{"Serving: tokens a second", "Serving: time per output token (TPOT)",
                              "Serving: time to first token (TTFT)", "An RL step"};
  const auto seen = other_scores(refit.serving.fitted, refit.rl.fitted);
  const auto blind = other_scores(refit.serving.left_out, refit.rl.left_out);
  std::string out = fmt::format(
      "\n## Serving, RL and vision\n\nThe tables are `inference.csv`, `inference-more.csv`, "
      "`rl.csv` and `vision.csv` in\n"
      "`configs/catalog`; {} of their rows are refused. Each source counts once, by the median of "
      "its\nscored runs.\n\n"
      "| Left out | Sources | Runs | Median | 90th | Bias | In the 80% band | Fitted, median |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|\n",
      refit.serving.fitted.refused() + refit.rl.fitted.refused() + refit.vision.fitted.refused());
  for (std::size_t i = 0; i < kFigures.size(); ++i) {
    const GroupScore& score = blind.at(i).second;
    out += fmt::format(
        "| {} | {} | {} | {} | {} | {} | {} | {} |\n", kFigures.at(i), score.sources, score.runs,
        tenths(score.median), tenths(score.p90), figure::gain(1 + score.bias),
        score.within_band > 0 ? percent(score.within_band) : "", tenths(seen.at(i).second.median));
  }
  const Errors images = refit.vision.fitted.image_errors();
  return out + fmt::format(
                   "\nOver the {} vision runs, the median error in images a second is {} left out, "
                   "and {} fitted.\n\n"
                   "These are the median errors of each family of serving runs.\n\n{}",
                   images.count, tenths(refit.vision.left_out.image_errors().median),
                   tenths(images.median), served_families(refit.serving));
}

std::string parts(const Calibration& calibration, const Measurements& m) {
  const auto all = [](const auto& /*row*/) { return true; };
  const auto large = [](const MeasuredCollective& row) { return row.message.size >= kMiB; };
  const auto wide = [](const MeasuredCollective& row) {
    return row.scenario.cluster.domains() > 1;
  };
  return "| Table | Rows | Median | 90th |\n|---|--:|--:|--:|\n" +
         table_errors("GEMMs", m.matmuls, calibration, all) +
         table_errors("Fused attention", m.attention, calibration, all) +
         table_errors("Collectives, from 1 MiB up", m.collectives, calibration, large) +
         table_errors("Collectives, below 1 MiB", m.collectives, calibration, std::not_fn(large)) +
         table_errors("Collectives across a fabric, of any size", m.collectives, calibration, wide);
}

}  // namespace

std::string accuracy_page(const Refit& refit, const LeftOut& left_out,
                          const Measurements& measurements) {
  const Validation& fitted = refit.fitted;
  const Validation& blind = left_out.validation;
  std::string out = fmt::format(
      "# Accuracy\n\nGenerated by `rackcast refit`; do not edit. [Fitting](fitting.md) gives the "
      "method.\n\n"
      "These are the {} published runs of `runs.csv` and `runs-more.csv` in `configs/catalog`, of\n"
      "which {} are refused. An error is |predicted / measured - 1|, and a bias is its median with "
      "the\n"
      "sign. \"Left out\" predicts each team's runs from a fit to all the others, and is what to "
      "expect\n"
      "on your own runs. \"Fitted\" predicts runs that the fit saw.\n\n"
      "Here each source counts once, by the median of its scored runs.\n\n{}\n"
      "Here each run counts once, scored or not.\n\n{}\n"
      "![Predicted against measured step time](accuracy.svg)\n",
      figure::whole(static_cast<double>(fitted.runs.size())), fitted.refused(),
      scorecard(fitted, blind), headline(fitted, blind));

  out += "\n## The band\n\n| Job | Measured over predicted, 80% of the time |\n|---|--:|\n";
  constexpr Names<8> kBandLabels{
      "A dense benchmark that differs from a measured one only in its layout",
      "A mixture of experts, likewise",
      "A dense benchmark at a distance of 3 from every measured run",
      "A mixture of experts, likewise; also a ViT, and phases",
      "A ResNet",
      "Serving a dense model: TPOT, and the time for its tokens",
      "Serving a mixture of experts, likewise",
      "An RL step"};
  const Calibration& calibration = refit.calibration;
  const auto band_row = [&](std::string_view what, Band band) {
    out += fmt::format("| {} | {:.2f} to {:.2f} |\n", what, band.low, band.high);
  };
  for (const BandKind kind : all_of_enum<BandKind>())
    band_row(kBandLabels.at(static_cast<std::size_t>(kind)), calibration.bands[kind]);
  band_row("A training job's peak memory", calibration.memory_band);
  out += fmt::format(
      "\nA language model's band widens by {} for each unit of [distance](fitting.md#the-bands) "
      "from the\n"
      "nearest measured run. That of a production run is {:g} times as wide.\n",
      percent(calibration.band_rule.growth), calibration.band_rule.production);
  const SharedError shared = refit.calibration.shared_error;
  out += fmt::format(
      "\nThe errors of two runs of one model under one stack have a correlation of {:.2f} on one "
      "GPU\narchitecture, and {:.2f} on two. `compare` judges a difference by these.\n",
      shared.same_architecture, shared.other_architecture);
  out += other_workloads(refit) + power_accuracy(refit, measurements);
  out += "\n## By source\n\n" + by_group("Source", fitted, blind, &MeasuredRun::source);
  out += "\n## By GPU\n\n" + by_group("GPU", fitted, blind, [](const MeasuredRun& run) {
           return run.scenario ? run.scenario->cluster.gpu.preset : "";
         });
  out +=
      "\n## The ten worst runs\n\nA rule reads the likely cause from the simulation and the "
      "source's note; "
      "none is confirmed.\n\n" +
      worst_runs(fitted);
  out +=
      "\n## Calibrating on five runs\n\nThe median error on a left-out source's other runs.\n\n"
      "| Source | Before | After |\n|---|--:|--:|\n";
  for (const auto& [source, errors] : left_out.sources) {
    if (errors)
      out +=
          fmt::format("| {} | {} | {} |\n", source, tenths(errors->first), tenths(errors->second));
  }
  out +=
      "\n## Kernels and collectives\n\nAll as fitted.\n\n" + parts(refit.calibration, measurements);
  const FabricErrors links =
      fabric_errors_by_source(measurements.collectives, left_out.collective_errors);
  out += fmt::format(
      "\nAcross a fabric, with each source left out and counting once, the median error is {} "
      "from\n"
      "1 MiB up ({} sources), and {} below ({} sources).\n",
      tenths(links.large), links.large_sources, tenths(links.small), links.small_sources);
  return out + "\n## By family\n\n" + by_group("Family", fitted, blind, &MeasuredRun::family);
}

}  // namespace rackcast
