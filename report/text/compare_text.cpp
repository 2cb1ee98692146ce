
#include <fmt/format.h>

#include "report/records.h"
#include "report/text/columns.h"
#include "report/text/text.h"
#include "text/view.h"
#include "text/words.h"

namespace rackcast {

namespace {

// "1.2M tokens", for a dollar or for a joule.
std::string work_for(const Field& run, std::string_view what) {
  const std::string unit = run["work_unit"].text() + "s";
  const Field work = run["efficiency"][fmt::format("{}_per_{}", unit, what)];
  return std::isfinite(work.number()) ? fmt::format("{} {}", words::count(work), unit) : "free";
}

Record offer_column(const Field& run, const std::string& title) {
  if (!run["rank"]) return {{"", title}, {"GPUs", "cannot work"}};
  Record record{{"", title},
                {"GPUs", fmt::format("{} x {}", words::whole(run["summary.all_gpus"]),
                                     run["summary.gpu"].text())}};
  append(record, run.view().columns(run, Listing::kCompare));
  const Speed speed = run.view().speed(run);
  record.emplace_back("Throughput", figure::count(speed.value) + " " + speed.unit);
  if (const Field whole = run["training"]) {
    record.emplace_back(
        whole["copies"].number() > 1 ? "All copies, after failures" : "After failures",
        words::count(run["efficiency.per_s"]) + " " + speed.unit);
  }
  if (run["training.days"]) {
    append(record,
           {{std::string(run.view().wording().run_heading), words::days(run["training.days"])},
            {"Cost of the run", words::price(run, run["cost.per_run"])}});
    append(record, words::tabulated(run, {"training.energy_kwh"}));
  }
  record.emplace_back("To buy",
                      run["cost.rented"].flag() ? "rented" : words::price(run, run["cost.capex"]));
  append(record, words::tabulated(run, {"efficiency.cost_per_hour", "racks.total",
                                        "power.rack_peak_w", "power.facility_mean_w"}));
  append(record,
         {{"For a dollar", work_for(run, "dollar")}, {"For a joule", work_for(run, "joule")}});
  return record;
}

std::string job_text(const Field& job, std::span<const Field> offers) {
  std::vector<Record> columns;
  figure::Rows notes;
  for (const Field& run : offers) {
    const std::string title = fmt::format("{}. {}", columns.size() + 1, run["offer"].text());
    columns.push_back(offer_column(run, title));
    notes.push_back({title, run["rank"]
                                ? run.view().layout(run["layout"])
                                : "cannot work: " + words::listed(run["obstacles"].texts(), "; ")});
  }
  return words::phrase("{}\n\n", printable(job["job"].text())) +
         figure::paragraph(job["verdict"].text()) + "\n" + side_by_side(columns) + "\n" +
         figure::columns(notes, "ll");
}

}  // namespace

// The results come job by job, each with every offer.
std::string render_compare(const Field& compare) {
  const std::vector<Field> jobs = compare["jobs"].items();
  const std::vector<Field> runs = compare["results"].items();
  std::vector<std::string> parts;
  if (jobs.size() > 1) parts.push_back(figure::paragraph(compare["verdict"].text()));
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const std::size_t offers = runs.size() / jobs.size();
    parts.push_back(job_text(jobs[job], std::span(runs).subspan(job * offers, offers)));
  }
  return words::listed(parts, "\n");
}

}  // namespace rackcast
