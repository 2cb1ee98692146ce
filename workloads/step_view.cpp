#include "workloads/step_view.h"

#include <fmt/format.h>

#include "models/layers/model.h"
#include "text/words.h"

namespace rackcast {

namespace {

// The step under the tuning that the scenario did not ask for.
std::optional<Tile> other_tuning(const Field& run) {
  const Field step = run["step"];
  if (!step["production_time_s"]) return {};
  if (run["scenario.software.tuning"].text() == "production")
    return Tile{"If tuned", words::said<Seconds>(step["benchmark_time_s"]),
                "a step, as a benchmark"};
  return Tile{"In production", words::said<Seconds>(step["production_time_s"]),
              "a step, in a typical real run"};
}

}  // namespace

Record StepView::gpu_rates(const Field& tokens_per_s, const Field& flops_per_s) {
  Record rates;
  if (tokens_per_s.number() > 0) rates.emplace_back("Tokens/s a GPU", words::plain(tokens_per_s));
  if (flops_per_s.number() > 0)
    rates.emplace_back("TFLOP/s a GPU", figure::plain(flops_per_s.number() / 1e12));
  return rates;
}

std::string StepView::sizes_among(const Field& layout, std::initializer_list<const char*> names) {
  const auto above_one = [&](const char* name) {
    const Field size = layout[lowered(name)];
    return size.number() > 1 ? fmt::format("{} {}", name, words::whole(size)) : "";
  };
  std::vector<std::string> sizes;
  for (const char* name : names) sizes.push_back(above_one(name));
  return words::listed({words::listed(sizes, " x "), above_one("EP")});
}

std::string StepView::sizes(const Field& /*layout*/) const { return ""; }

std::string StepView::layout(const Field& /*layout*/) const { return "each step on all the GPUs"; }

std::string StepView::subject(const Field& run) const {
  std::string name = run["scenario.model.name"].text();
  if (!name.empty() && name != Model{}.name) return name;
  const Field size = run["model.parameters"];
  return size.number() > 0 ? fmt::format("A {} model", words::count(size)) : "The workload";
}

std::string StepView::outcome(const Field& run) const {
  std::string step = fmt::format("takes {} a step", words::said<Seconds>(run["step.time_s"]));
  if (!run["training.days"]) return step;
  return fmt::format("{}: {} and {} for the whole run", step, words::days(run["training.days"]),
                     words::money(run, run["cost.per_run"]));
}

Field StepView::gpus(const Field& run) const {
  return run[run["scenario.training.gpus"] ? "scenario.training.gpus" : "scenario.cluster.gpus"];
}

Speed StepView::speed(const Field& run) const {
  const Field unit = run["work_unit"];
  return {run["step.samples_per_s"].number(), (unit ? unit.text() : "step") + "s/s"};
}

std::string StepView::utilization(const Field& run) const {
  return run["step.mfu"].number() > 0 ? "MFU " + words::percent(run["step.mfu"]) : "";
}

Record StepView::own_columns(const Field& run) const {
  Record record;
  for (const std::string_view key : own_metrics_) append(record, words::tabulated(run, {key}));
  return record;
}

std::vector<Tile> StepView::tiles(const Field& run) const {
  const Field step = run["step"];
  if (!step) return {};
  const Speed rate = speed(run);
  std::vector<Tile> all{
      {words::works(run) ? "Step" : "Step, if it could work", words::said<Seconds>(step["time_s"]),
       fmt::format("80% band: {} to {}", words::said<Seconds>(step["time_low_s"]),
                   words::said<Seconds>(step["time_high_s"]))},
      {"Throughput", figure::count(rate.value) + " " + rate.unit, StepView::utilization(run)}};
  for (const auto& [heading, each] :
       gpu_rates(step["tokens_per_s_per_gpu"], step["flops_per_s_per_gpu"]))
    all.push_back({heading, each, ""});
  if (const auto other = other_tuning(run)) all.push_back(*other);
  for (const auto& [heading, value] : own_columns(run)) all.push_back({heading, value, ""});
  return all;
}

PlainWords StepView::plainly(const Field& run) const {
  const Field whole = run["training"];
  if (!whole["days"]) {
    const double time = run["step.time_s"].number();
    return {
        fmt::format("No end is set for the work ({}), so it is costed by the year.", subject(run)),
        "a year's work", run["cost.per_year"].number(),
        fmt::format("Eight times in ten, the same work takes from {} less time to {} more.",
                    figure::percent(1 - run["step.time_low_s"].number() / time),
                    figure::percent(run["step.time_high_s"].number() / time - 1))};
  }
  const bool several = whole["copies"].number() > 1;
  return {
      fmt::format("It finishes {} ({}) in {}, at a cost of {}.",
                  several ? "each of " + words::counted(whole["copies"], "job") : "the job",
                  subject(run), words::days(whole["days"]), words::money(run, run["cost.per_run"])),
      several ? "a job" : "the job", run["cost.per_run"].number(),
      fmt::format("Eight times in ten, such a job takes {}, and so costs {} to {}.",
                  words::band_of_days(whole), words::money(run, run["cost.per_run_low"]),
                  words::money(run, run["cost.per_run_high"])),
      words::days(whole["days"])};
}

Record StepView::columns(const Field& run, Listing listing) const {
  Record record = words::tabulated(run, {"step.time_s"});
  if (listing == Listing::kSweep) {
    append(record,
           words::tabulated(run, {run["step.tokens_per_s"].number() > 0 ? "step.tokens_per_s"
                                                                        : "step.samples_per_s",
                                  "step.mfu"}));
  } else if (listing == Listing::kSearch) {
    record.insert(record.begin(), {"GPUs", words::whole(gpus(run))});
    record.emplace_back("Longer by", figure::gain(run["step_ratio"].number()));
    append(record, words::tabulated(run, {"step.mfu", "memory.peak_bytes"}));
  } else {
    append(record, gpu_rates(run["step.tokens_per_s_per_gpu"], run["step.flops_per_s_per_gpu"]));
  }
  append(record, own_columns(run));
  return record;
}

std::string StepView::title(const Field& run, const std::string& hardware) const {
  const Field copies = run["summary.copies"];
  return words::listed(
      {fmt::format("{} on {}", job_name(run), hardware), sizes(run["layout"]),
       copies.number() > 1 ? words::counted(copies, "copy", "copies") + " side by side" : ""});
}

figure::Rows StepView::headline(const Field& run) const {
  const Field step = run["step"];
  if (!step) return {};
  const Speed rate = speed(run);
  figure::Rows rows{
      {"Step", words::listed({fmt::format("{} ({} to {})", words::said<Seconds>(step["time_s"]),
                                          words::said<Seconds>(step["time_low_s"]),
                                          words::said<Seconds>(step["time_high_s"])),
                              figure::count(rate.value) + " " + rate.unit, utilization(run),
                              run["memory.fits"].flag() ? "" : "if it fitted"},
                             "   ")}};
  std::vector<std::string> each;
  if (const Field tokens = step["tokens_per_s_per_gpu"]; tokens.number() > 0)
    each.push_back(words::plain(tokens) + " tokens/s");
  if (const double flops = step["flops_per_s_per_gpu"].number(); flops > 0)
    each.push_back(figure::plain(flops / 1e12) + " TFLOP/s");
  if (!each.empty()) rows.push_back({"Each GPU", words::listed(each, "   ")});
  if (const auto other = other_tuning(run))
    rows.push_back({other->label, other->figure + " a step"});
  for (const auto& [heading, value] : own_columns(run)) rows.push_back({heading, value});
  return rows;
}

figure::Rows StepView::closing(const Field& run) const {
  const Field weekly = run["training.jobs_per_week"];
  if (!weekly || run["training.copies"].number() <= 1) return {};
  return {{"All copies", fmt::format("{} jobs a week, at {} a job", words::plain(weekly),
                                     words::price(run, run["cost.per_run"]))}};
}

figure::Rows StepView::details(const Field& run) const {
  return {{"Software", fmt::format("{} of {}", run["scenario.software.preset"].text(),
                                   run["scenario.software.date"].text())}};
}

std::string StepView::search_verdict(const Field& best, const std::string& layouts) const {
  const double idle = best["summary.installed_gpus"].number() - best["summary.busy_gpus"].number();
  return fmt::format(
      "The fastest of {} for {} is {}: {} a step, in {} of memory.{}", layouts,
      best["scenario.software.preset"].text(), layout(best["layout"]),
      words::said<Seconds>(best["step.time_s"]), words::said<Bytes>(best["memory.peak_bytes"]),
      idle > 0 ? fmt::format(" It leaves {} idle.", figure::counted(idle, "GPU")) : "");
}

}  // namespace rackcast
