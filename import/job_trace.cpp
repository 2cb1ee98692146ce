#include "import/job_trace.h"

#include <fmt/format.h>

#include <utility>

#include "import/job_rows.h"
#include "text/figures.h"
#include "text/line_reader.h"
#include "text/lines.h"
#include "text/quantity.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

constexpr double kLongestTraceSpan = 3653 * 86400.0;
constexpr std::size_t kBytesToRecognise = 1U << 14U;
constexpr std::size_t kRowsForeseen = 1000;

// Joins lines into rows.
class JobLines {
 public:
  explicit JobLines(std::string name) : name_(std::move(name)) {}

  void add(std::string_view line, int number) {
    if (number > kMostJobTraceLines)
      fail({fmt::format("the trace has more than {} lines", kMostJobTraceLines),
            "leave out its steps, with sacct -X"},
           line, number);
    if (!rows_.may_span_lines()) return read(line, number);
    if (rows_.continues(row_, line)) {
      if (row_.append(" ").append(line).size() > kLongestTraceLine)
        fail({"this row never ends", "mend it, or leave out the column SubmitLine"}, "", first_);
      return;
    }
    read(row_, first_);
    row_ = line;
    first_ = number;
  }

  fleet::JobTrace trace(const Place& named_at) && {
    read(row_, first_);
    read_held();
    const bool known = rows_.has_form();
    fleet::JobTrace trace = std::move(rows_).trace();
    if (trace.jobs.empty()) {
      throw InputError(
          fmt::format("{} {}", name_, known ? "has no job that ran" : "is no trace of jobs"),
          std::string(kJobTraceForms), named_at);
    }
    if (const fleet::QueuedJob& last = trace.jobs.back(); last.submit > kLongestTraceSpan) {
      fail({fmt::format("this job comes {:.0f} years after that of line {}",
                        last.submit / kYear.value, trace.jobs.front().line),
            "check both submit times, and keep to ten years"},
           "", last.line);
    }
    return trace;
  }

 private:
  [[noreturn]] void fail(const BadValue& bad, std::string_view row, int number) const {
    throw InputError(bad.complaint, bad.remedy, place_of_line(name_, number, row));
  }

  // The first rows under a heading are held back, as a later one may show the decimal mark.
  void read(std::string_view row, int number) {
    const bool holds = foreseeing_ && rows_.has_heading() && !rows_.may_span_lines();
    try {
      holds ? rows_.foresee(row) : rows_.read(row, number);
    } catch (const BadValue& bad) {
      fail(bad, row, number);
    }
    if (holds) held_.emplace_back(row, number);
    if (holds && held_.size() == kRowsForeseen) read_held();
  }

  void read_held() {
    foreseeing_ = false;
    for (const auto& [row, number] : std::exchange(held_, {})) read(row, number);
  }

  std::string name_;
  JobRows rows_;
  bool foreseeing_ = true;
  std::vector<std::pair<std::string, int>> held_;
  std::string row_;  // that may go on
  int first_ = 0;    // its line
};

}  // namespace

fleet::JobTrace read_job_trace(const std::filesystem::path& path, const Place& named_at) {
  LineReader reader(path, named_at, kLargestJobTrace, kLongestTraceLine);
  JobLines lines(path.string());
  while (const std::optional<std::string_view> line = reader.next())
    lines.add(*line, reader.number());
  return std::move(lines).trace(named_at);
}

// A title may stand before a heading. Only comments may stand before a job with none.
bool is_job_trace(std::string_view text) {
  JobRows rows;
  bool titled = false;
  try {
    for (const std::string_view line : words_of(text.substr(0, kBytesToRecognise), "\n")) {
      rows.read(line, 1);
      if (rows.has_form()) break;
      titled = titled || !(line.starts_with(';') || line.starts_with('#'));
    }
  } catch (const BadValue&) {
    return rows.has_form() && !titled;
  }
  return rows.has_heading() || (rows.has_form() && !titled);
}

Imported job_trace(const File& file) {
  JobLines lines(file->name);
  for_each_line(file->text, [&](const std::string& line, int number) { lines.add(line, number); });
  const fleet::JobTrace trace = std::move(lines).trace({file});
  double gpu_seconds = 0;
  for (const fleet::QueuedJob& job : trace.jobs) gpu_seconds += job.gpus * job.run;
  Imported out{.warnings = trace.doubts};
  out.set_text("queue.trace",
               well_formed(std::filesystem::absolute(file->name).lexically_normal().string()));
  out.notes.push_back(fmt::format(
      "it has {} and {} GPU-hours, submitted over {}; add a [[pool]], and run `rackcast fleet`",
      figure::counted(static_cast<double>(trace.jobs.size()), "job"),
      figure::plain(gpu_seconds / 3600), figure::of(Seconds{trace.jobs.back().submit})));
  return out;
}

}  // namespace rackcast::importers
