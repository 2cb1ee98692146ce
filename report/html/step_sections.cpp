// One step: its timeline, where its time goes, what it holds in memory, and what would speed it.
#include <fmt/format.h>

#include <algorithm>

#include "report/html/charts.h"
#include "report/html/sections.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

constexpr int kMostStagesShown = 16;
// More passes than this in one row blur into each other, so its start is drawn again, larger.
constexpr std::size_t kMostPassesLegible = 120;
// Two colours for each phase would be too many, so neighbouring passes of one phase are separated
// by a gap: this share of the drawing's width, or of the pass.
constexpr double kGapOfWidth = 0.0012;
constexpr double kGapOfPass = 0.15;
constexpr double kLeastShareShown = 5e-4;

// Evenly spread, from the first to the last, and with the one that is `wanted`.
std::vector<int> stages_shown(int stages, int wanted = 0) {
  std::vector<int> shown{wanted};
  const int rows = std::min(stages, kMostStagesShown);
  for (int row = 1; row < rows; ++row) shown.push_back(row * (stages - 1) / (rows - 1));
  shown.push_back(0);
  std::sort(shown.begin(), shown.end());
  shown.erase(std::unique(shown.begin(), shown.end()), shown.end());
  return shown;
}

Html some_stages(std::size_t shown, std::size_t stages) {
  return shown < stages ? note(fmt::format("{} of the {} stages are shown.", shown, stages))
                        : Html{};
}

// Passes that are too many to tell apart are drawn in one colour, so that only the waits stand out.
Html timeline_until(const StepTimeline& step, Seconds until, bool legible) {
  constexpr int kOptimizer = 3;
  constexpr int kEitherPass = 4;
  Bars bars{{},
            {"forward", "backward", "weight gradients", "optimizer", "forward or backward"},
            {},
            true};
  for (const int stage : stages_shown(static_cast<int>(step.stages.size()))) {
    Bar& bar = bars.rows.emplace_back(Bar{fmt::format("stage {}", stage), ""});
    const std::vector<TimedPass>& passes = step.stages[stage];
    const bool parted = legible && (until < step.length || passes.size() <= kMostPassesLegible);
    Seconds busy;
    for (const TimedPass& pass : passes) {
      if (pass.start >= until) break;
      const Seconds length = pass.end - pass.start;
      const Seconds gap = parted ? std::min(until * kGapOfWidth, length * kGapOfPass) : Seconds{};
      const int series = !pass.phase ? kOptimizer
                         : legible   ? static_cast<int>(*pass.phase)
                                     : kEitherPass;
      busy += length;
      if (bar.spans.empty() || bar.spans.back().series != series || bar.end() < pass.start.value)
        bar.spans.push_back({pass.start.value, 0, series});
      bar.spans.back().to = (pass.end - gap).value;
    }
    if (until >= step.length && !step.shortened)
      bar.figure = "gaps " + figure::percent(std::max(1 - busy / step.length, 0.0));
  }
  return draw(bars, Axis::spanning("Time into the step", kTimeUnits, until.value));
}

bool is_work(std::string_view activity) {
  return activity == "compute" || activity == "recompute" || activity == "optimizer";
}

// Says how the gaps add up to the waits of the step's breakdown.
std::string waits_in(const Field& run, const StepTimeline& step) {
  double waiting = 0;
  for (const auto& [activity, time] : run["step.breakdown_s"].members())
    waiting += is_work(activity) ? 0 : time.number() / run["step.time_s"].number();
  double gaps = 1;
  for (const std::vector<TimedPass>& passes : step.stages) {
    for (const TimedPass& pass : passes)
      gaps -= (pass.end - pass.start) / step.length / static_cast<double>(step.stages.size());
  }
  gaps = std::max(gaps, 0.0);
  const std::string all = fmt::format(" A GPU waits for {} of the step", figure::percent(waiting));
  if (step.shortened || step.folded_instead || gaps > waiting)
    return all + ": in the gaps, and inside the passes.";
  return fmt::format("{}: {} in the gaps, and {} inside the passes.", all, figure::percent(gaps),
                     figure::percent(waiting - gaps));
}

// A pass that is cut where gradient buckets meet is many tasks of one phase.
std::size_t alternations(const std::vector<TimedPass>& passes) {
  std::size_t changes = 0;
  for (std::size_t i = 1; i < passes.size(); ++i) changes += passes[i].phase != passes[i - 1].phase;
  return changes;
}

}  // namespace

Html timeline_section(const Field& run, const std::optional<StepTimeline>& step) {
  if (!step) return {};
  const std::size_t passes = alternations(step->stages.back());
  const bool legible = passes <= kMostPassesLegible;
  Html out = paragraph(
      "What a GPU of each stage is doing through one step." + waits_in(run, *step) +
      (step->shortened
           ? fmt::format(
                 " Only {} of the {} microbatches are drawn; the rest repeat the steady state.",
                 step->microbatches, whole(run["layout.microbatches"]))
           : ""));
  out += timeline_until(*step, step->length, legible);
  if (!legible) {
    const Seconds part = step->length * (0.5 * kMostPassesLegible / static_cast<double>(passes));
    out += subheading(fmt::format("Its first {}", figure::of(part))) +
           timeline_until(*step, part, true);
  }
  out +=
      some_stages(stages_shown(static_cast<int>(step->stages.size())).size(), step->stages.size());
  if (step->folded_instead) {
    out += note(
        "At this size the drawing comes from the folded engine, which does not tell the ranks of a "
        "stage apart, so its length may differ from the step's. --trace gives the step as "
        "simulated.");
  }
  return out;
}

Html step_breakdown(const Field& run) {
  const double step = run["step.time_s"].number();
  Bars bars{{}, {"the GPU works", "the GPU waits"}};
  for (const auto& [activity, time] : run["step.breakdown_s"].members()) {
    if (time.number() < step * kLeastShareShown) continue;
    bars.rows
        .emplace_back(
            Bar{activity_label_of(activity),
                fmt::format("{}, {}", said<Seconds>(time), figure::percent(time.number() / step))})
        .stack(time.number(), is_work(activity) ? 0 : 1);
  }
  if (bars.rows.empty()) return {};
  return paragraph(fmt::format(
             "The mean over the GPUs{}. Traffic counts only where it is not hidden by compute.",
             run.view().wording().breakdown_scope)) +
         draw(bars, "Time in a step", kTimeUnits);
}

Html memory_section(const Field& run, const std::vector<Memory>& stages) {
  const Field memory = run["memory"];
  if (!memory) return {};
  Bars bars{{},
            {},
            Limit{fmt::format("capacity, {}", said<Bytes>(memory["capacity_bytes"])),
                  memory["capacity_bytes"].number()}};

  if (stages.size() < 2) {
    Bar& bar = bars.rows.emplace_back(Bar{"the fullest GPU", said<Bytes>(memory["peak_bytes"])});
    for (const auto& [part, size] : memory["breakdown_bytes"].members()) {
      bar.stack(size.number(), static_cast<int>(bars.series.size()));
      bars.series.push_back(
          fmt::format("{}, {}", label_of(part == "weights" ? run.view().wording().weights : part),
                      said<Bytes>(size)));
    }
    return draw(bars, "Memory of one GPU", kMemoryUnits);
  }
  bars.series = {"weights", "gradients", "optimizer", "activations", label_of("other")};
  bars.short_labels = true;
  for (const int stage :
       stages_shown(static_cast<int>(stages.size()), static_cast<int>(memory["stage"].number()))) {
    const Memory& m = stages[stage];
    Bar& bar = bars.rows.emplace_back(Bar{fmt::format("stage {}", stage), figure::of(m.peak())});
    for (const Bytes part : {m.weights, m.gradients, m.optimizer, m.activations, m.other()})
      bar.stack(part.value, static_cast<int>(bar.spans.size()));
  }
  return draw(bars, "Memory of one GPU", kMemoryUnits) +
         some_stages(bars.rows.size(), stages.size());
}

Html upgrades(const Field& run) {
  Bars bars;
  for (const Field& limit : run["bottlenecks"].items()) {
    const std::string resource = limit["resource"].text();
    const double speedup = limit["speedup"].number();
    bars.rows
        .emplace_back(
            Bar{resource == "power_limit" ? "no power limit" : label_of(resource) + " x 2",
                figure::gain(speedup)})
        .stack(speedup - 1);
  }
  if (bars.rows.empty()) return {};
  return paragraph("The job, simulated again with one resource doubled.") +
         draw(bars, "Gain in speed", kPercentUnits);
}

}  // namespace rackcast::html
