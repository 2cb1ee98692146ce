
#include <fmt/format.h>

#include "report/records.h"
#include "report/text/columns.h"
#include "report/text/text.h"
#include "text/view.h"
#include "text/words.h"

namespace rackcast {

namespace {

using figure::Rows;
using words::counted;
using words::label_of;
using words::percent;
using words::said;

// A resource that gives less than this when doubled is not worth a mention on the first screen.
constexpr double kNotableSpeedup = 1.02;
constexpr double kNotableStraggler = 0.005;
constexpr int kBarWidth = 30;

void append_rows(Rows& rows, const Rows& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

bool is_lifted(const Field& bottleneck) { return bottleneck["resource"].text() == "power_limit"; }

std::string heading(const Field& run) {
  const Field job = run["summary"];
  const std::string hardware =
      fmt::format("{} x {} ({}{} x {})", words::whole(job["gpus"]), job["gpu"].text(),
                  job["busy_gpus"].number() < job["installed_gpus"].number() ? "part of " : "",
                  words::whole(job["nodes"]), job["node"].text());
  return words::phrase("{}\n", printable(job["name"].text())) +
         printable(run.view().title(run, hardware)) + "\n";
}

std::string limits(const std::vector<Field>& bottlenecks) {
  const Field& first = bottlenecks.front();
  std::string out = fmt::format("{}: {} gives {}", label_of(first["resource"].text()),
                                is_lifted(first) ? "lifting it" : "twice as much",
                                figure::gain(first["speedup"].number()));
  for (std::size_t i = 1; i < 3 && bottlenecks[i]["speedup"].number() >= kNotableSpeedup; ++i)
    out += fmt::format("; {} {}", label_of(bottlenecks[i]["resource"].text()),
                       figure::gain(bottlenecks[i]["speedup"].number()));
  return out;
}

std::string verdict(const Field& run) {
  const Field memory = run["memory"];
  const auto gib = [&](const char* key) {
    return figure::plain(memory[key].number() / kGiB.value);
  };
  Rows rows = run.view().headline(run);
  rows.push_back(
      {"Memory",
       fmt::format("{}{} of {} GiB   {}", gib("peak_bytes"),
                   memory["peak_low_bytes"]
                       ? fmt::format(" ({} to {})", gib("peak_low_bytes"), gib("peak_high_bytes"))
                       : "",
                   gib("capacity_bytes"),
                   memory["fits"].flag() ? (memory["in_doubt"].flag() ? "may not fit" : "fits")
                                         : "OOM, over by " + said<Bytes>(memory["excess_bytes"]))});
  if (memory["peak_bytes"].number() == 0) rows.back() = {"Memory", "not given"};
  if (const auto bottlenecks = run["bottlenecks"].items(); !bottlenecks.empty())
    rows.push_back({"Limited by", limits(bottlenecks)});
  const Field straggler = run["step.held_back_by"];
  if (run["engine"].text() != "folded" &&
      straggler["time_s"].number() > run["step.time_s"].number() * kNotableStraggler)
    rows.push_back({straggler["rank"] ? "Straggler" : "Slowest link",
                    fmt::format("{}: {} of the critical path", straggler["name"].text(),
                                said<Seconds>(straggler["time_s"]))});
  if (run["step"]) append_rows(rows, site_verdict_rows(run));
  append_rows(rows, run.view().closing(run));
  return figure::columns(rows, "ll");
}

std::string obstacles(const Field& run) {
  std::string out;
  for (const std::string& why : run["obstacles"].texts())
    out += fmt::format("\nCannot work: {}.\n", printable(why));
  if (run["memory.fits"].flag()) return out;
  const Field nearest = run["memory.nearest_fit"];
  if (!nearest)
    return out + words::phrase("{}\n", std::string(run.view().wording().if_nothing_fits));
  out += fmt::format("The nearest layout that fits takes {} a step, in {}:\n ",
                     said<Seconds>(nearest["time_s"]), said<Bytes>(nearest["peak_bytes"]));
  for (const auto& [key, value] : nearest["set"].flattened())
    out += fmt::format(" --set {}={}", key, value.text());
  return out + "\n";
}

std::string findings(const Field& run) {
  if (!run["step"]) return "";
  if (!run["findings"].first()) return "\nThe design review found nothing to fix.\n";
  std::string out = "\nDesign review\n";
  for (const Field& finding : run["findings"].items()) {
    out += fmt::format("  - {}.\n    Cost: {}.\n    Fix: {}.\n",
                       printable(words::capitalised(finding["what"].text())),
                       printable(finding["cost"].text()), printable(finding["remedy"].text()));
  }
  return out;
}

std::string step_evidence(const Field& run) {
  Rows time;
  for (const auto& [activity, spent] : run["step.breakdown_s"].members()) {
    const double share = spent.number() / run["step.time_s"].number();
    if (share < 5e-4) continue;
    time.push_back({words::activity_label_of(activity), said<Seconds>(spent),
                    figure::percent(share), std::string(std::lround(share * kBarWidth), '#')});
  }
  std::string out = fmt::format("\nWhere the {} goes\n", run.view().wording().step) +
                    figure::columns(time, "lrrl");

  Rows doubled;
  for (const Field& bottleneck : run["bottlenecks"].items())
    doubled.push_back(
        {label_of(bottleneck["resource"].text()) + (is_lifted(bottleneck) ? " (lifted)" : ""),
         figure::gain(bottleneck["speedup"].number())});
  if (!doubled.empty()) out += "\nSpeed with twice the\n" + figure::columns(doubled, "lr");

  Rows links;
  for (const Field& link : run["fabric.busiest_links"].items()) {
    const std::string tier = label_of(link["tier"].text());
    if (links.empty() || links.back()[0] != tier)
      links.push_back({tier, percent(link["utilization"]), link["name"].text()});
  }
  if (!links.empty())
    out += "\nThe busiest link of each tier, over the step\n" + figure::columns(links, "lrl");
  return out;
}

std::string moment_of(const Field& memory) {
  if (!memory["peak_at"]) return "";
  const std::string moment = memory["peak_at"].text();
  return moment == "loss"       ? ", at the loss"
         : moment == "backward" ? ", in the backward pass"
                                : ", in the optimizer's update";
}

std::string nearest_runs(const Field& run) {
  std::string out;
  for (const Field& near : run["nearest_runs"].items())
    out += fmt::format("  {}\n", printable(words::measured_run(near)));
  return words::phrase("\nThe nearest measured runs\n{}", out);
}

std::string memory_evidence(const Field& run) {
  const Field memory = run["memory"];
  Rows rows;
  for (const char* part :
       {"weights", "gradients", "optimizer", "kv_cache", "activations", "other"}) {
    const Field size = memory["breakdown_bytes"][part];
    if (size.number() > 0)
      rows.push_back({part == std::string_view("weights")
                          ? std::string(run.view().wording().weights)
                          : label_of(part),
                      said<Bytes>(size)});
  }
  if (memory["host_bytes"])
    rows.push_back({"its share of the host's memory", said<Bytes>(memory["host_bytes"])});
  // Only in a training pipeline, which holds microbatches, does memory differ from stage to stage.
  const bool staged = run["layout.pp"].number() > 1 && !memory["breakdown_bytes.kv_cache"];
  return fmt::format("\nThe fullest GPU{}{}\n",
                     staged ? ", in stage " + memory["stage"].text() : "", moment_of(memory)) +
         figure::columns(rows, "lr");
}

std::string details(const Field& run) {
  Rows rows = run.view().details(run);
  if (run["step"]) append_rows(rows, site_detail_rows(run));
  const Field fabric = run["fabric"];
  if (const double tiers = fabric["tiers"].number(); tiers > 0) {
    std::string switches = counted(fabric["leaf_switches"], "leaf", "leaves");
    if (tiers > 1) switches += ", " + counted(fabric["spine_switches"], "spine");
    if (tiers > 2) switches += ", " + counted(fabric["core_switches"], "core");
    rows.push_back(
        {"Fabric", fmt::format("{} {}: {}, {} bisection", run["scenario.fabric.topology"].text(),
                               run["scenario.fabric.kind"].text(), switches,
                               said<Bandwidth>(fabric["bisection_bytes_per_s"]))});
  }
  rows.push_back(
      {"Engine", run["engine"].text() + (run["step"] ? "; a range is an 80% band" : "")});
  return "\n" + figure::columns(rows, "ll");
}

}  // namespace

std::string render_run_summary(const Field& run) {
  return heading(run) + "\n" + verdict(run) + obstacles(run) + findings(run);
}

std::string render_run(const Field& run) {
  return render_run_summary(run) + (run["step"] ? step_evidence(run) : "") + memory_evidence(run) +
         (run["step"] ? render_site_evidence(run) : "") + nearest_runs(run) + details(run);
}

Record sweep_cells(const Field& run) {
  if (!words::works(run) || !run["step"])
    return {{std::string(kReasonHeading), words::listed(run["obstacles"].texts(), "; ")}};
  Record record = run.view().columns(run, Listing::kSweep);
  if (run["memory.peak_bytes"].number() > 0)
    append(record, words::tabulated(run, {"memory.peak_bytes"}));
  append(record, words::tabulated(run, {"power.rack_peak_w"}));
  if (run["training.copies"].number() > 1)
    append(record, words::tabulated(run, {"training.jobs_per_week"}));
  append(record, words::tabulated(run, {"training.days", "cost.per_run"}));
  if (run["summary.layout_chosen"].flag())
    record.emplace_back("Layout", run.view().layout(run["layout"]));
  return record;
}

}  // namespace rackcast
