#include "import/job_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "import/slurm_fields.h"
#include "sim/random.h"
#include "text/cells.h"
#include "text/figures.h"
#include "text/limits.h"
#include "text/lines.h"
#include "text/numerals.h"
#include "text/quantity.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

constexpr int kMostLinesOfTitle = 20;
constexpr std::size_t kSwfFields = 18;
constexpr double kLongestJob = 10 * kYear.value;
constexpr double kLatestSubmit = 1e11;
constexpr double kMostJobGpus = 1 << 20;

Numeral numeral_in(std::string_view cell) {
  return read_numeral(clipped(without_margins(cell), 64));
}

// One row's cells, by their fields.
class JobCells {
 public:
  JobCells(const JobColumns& columns, const std::vector<std::string_view>& cells, DecimalMark& mark)
      : columns_(columns), cells_(cells), mark_(mark) {}

  std::string_view text(JobField field) const {
    const std::size_t index = columns_.index[field].value_or(cells_.size());
    return index < cells_.size() ? cells_[index] : std::string_view();
  }
  bool is_blank(JobField field) const {
    const std::string_view cell = text(field);
    if (!cell.empty() && cell[0] >= '0' && cell[0] <= '9') return false;
    return cell.empty() ||
           goes_by(lowered(cell), "unknown none nan na n/a null -1 partition_limit invalid");
  }

  [[noreturn]] void refuse(JobField field, std::string remedy) const {
    const std::string& name = column(field).name;
    throw BadValue{text(field).empty()
                       ? fmt::format("this job lacks its {}", name)
                       : fmt::format("{} cannot be \"{}\"", name, clipped(text(field), 60)),
                   std::move(remedy)};
  }

  // Counts come whole.
  std::optional<double> number(JobField field, bool whole) const {
    const std::string_view cell = text(field);
    if (is_digits(cell) || (!whole && mark_.is_point() && cell.find(',') == cell.npos)) {
      if (const std::optional<double> plain = number_of(cell)) return plain;
    }
    const Numeral numeral = numeral_in(cell);
    if (std::isnan(numeral.value) || !numeral.rest.empty()) return std::nullopt;
    if (!whole) return mark_.read(numeral, columns_.delimiter);
    const bool grouped =
        numeral.grouped && (numeral.value != std::floor(numeral.value) || numeral.mark == ',');
    return grouped ? numeral.grouped : numeral.value;
  }

  double moment(JobField field) const {
    if (const std::optional<double> dated = moment_of(text(field))) return *dated;
    const double time = number(field, false).value_or(-1) * column(field).seconds;
    if (time >= 0 && time < kLatestSubmit) return time;
    refuse(field,
           "write seconds, or a time such as 2025-05-02T14:09:39; a heading that ends in _ms "
           "takes milliseconds");
  }

  double duration(JobField field) const {
    const std::string_view cell = text(field);
    const double time = contains(cell, ":")
                            ? slurm_duration(cell).value_or(-1)
                            : number(field, false).value_or(-1) * column(field).seconds;
    if (time >= 0 && time <= kLongestJob) return time;
    refuse(field, "write seconds, or a time such as 1-02:30:00, of up to ten years");
  }

  double gpus() const {
    using enum JobField;
    if (columns_.has(kGpus)) {
      const double count = number(kGpus, true).value_or(-1);
      if (count < 0 || count != std::floor(count)) refuse(kGpus, "write a whole number of GPUs");
      return count;
    }
    const std::optional<double> listed = gpus_in_tres(text(kTres));
    if (!listed) refuse(kTres, "give it as sacct prints it, such as cpu=8,gres/gpu=2");
    if (*listed > 0) return *listed;
    if (const double gres = gpus_in_gres(text(kJobGres)); gres > 0) return gres;
    return gpus_in_gres(text(kNodeGres)) * number_of(text(kNodes)).value_or(1);
  }

 private:
  const JobColumn& column(JobField field) const {
    return columns_.all[columns_.index[field].value_or(0)];
  }

  const JobColumns& columns_;
  const std::vector<std::string_view>& cells_;
  DecimalMark& mark_;
};

bool is_swf_row(std::string_view row) {
  const std::vector<std::string_view> words = words_of(row);
  return words.size() == kSwfFields && std::all_of(words.begin(), words.end(), number_of);
}

std::size_t pipes_in(std::string_view text) { return std::count(text.begin(), text.end(), '|'); }

}  // namespace

bool JobRows::continues(std::string_view row, std::string_view line) const {
  if (!columns_ || !columns_->submit_line || row.empty()) return false;
  return pipes_in(line) < *columns_->submit_line ||
         (*columns_->submit_line + 1 < columns_->all.size() && row.size() < kLongestTraceLine &&
          pipes_in(row) + 1 < columns_->all.size() && pipes_in(line) + 1 < columns_->all.size());
}

void JobRows::add(fleet::QueuedJob job, double gpus, std::string_view user) {
  if (!(gpus >= 0 && gpus <= kMostJobGpus) || !(job.run <= kLongestJob) ||
      !(job.submit >= 0 && job.submit < kLatestSubmit)) {
    throw BadValue{
        fmt::format("no job takes {:g} GPUs for {:g} s, from {:g} s", gpus, job.run, job.submit),
        fmt::format("keep to {:.0f} GPUs and ten years", kMostJobGpus)};
  }
  if (trace_.jobs.size() == kMostTracedJobs) {
    throw BadValue{fmt::format("the trace has more than {} jobs", kMostTracedJobs),
                   "give a part of it, such as its last year"};
  }
  job.gpus = static_cast<int>(gpus);
  job.limit = std::max(std::min(job.limit, kLongestJob), job.run);
  auto known = users_.find(user);
  if (known == users_.end()) {
    if (users_.size() == kMostUsers)
      throw BadValue{fmt::format("the trace has more than {} users", kMostUsers),
                     "check that its column of users is not one of jobs"};
    known = users_.emplace(user, users_.size()).first;
    trace_.users.push_back(printable(clipped(user, 80)));
  }
  job.user = known->second;
  trace_.jobs.push_back(job);
}

// The format's fields count from 1: the submit time is 2, the wait 3, the run 4, the processors
// given 5, those asked for 8, the limit 9 and the user 12. Each is -1 where it is not known.
void JobRows::read_swf(std::string_view row, int line) {
  const std::vector<std::string_view> words = words_of(row);
  if (words.size() != kSwfFields) {
    throw BadValue{fmt::format("this row has {} fields, and the Standard Workload Format has {}",
                               words.size(), kSwfFields),
                   "mend it, or remove it"};
  }
  const auto field = [&](int number) {
    if (const std::optional<double> value = number_of(words[number - 1])) return *value;
    throw BadValue{fmt::format("field {} cannot be \"{}\"", number, clipped(words[number - 1], 60)),
                   "write a number, or -1 if it is not known"};
  };
  const double size = field(8) > 0 ? field(8) : field(5);
  if (field(4) < 0 || size <= 0) {
    ++never_ran_;
    return;
  }
  add({.submit = field(2),
       .run = field(4),
       .limit = field(9),
       .recorded_wait = field(3),
       .line = line},
      size, field(12) < 0 ? "" : words[11]);
}

void JobRows::read_cells(const JobColumns& columns, std::string_view row, int line) {
  using enum JobField;
  split_row(columns, row, cells_);
  const std::size_t width = columns.all.size();
  if (columns.of_sacct) realign_sacct(columns, cells_);
  while (cells_.size() > width && cells_.back().empty()) cells_.pop_back();
  if (cells_.size() > width || (columns.of_sacct && cells_.size() < width)) {
    throw BadValue{
        fmt::format("this row has {} cells, and the heading has {}", cells_.size(), width),
        cells_.size() < width ? "it may have been cut short: mend it, or remove it"
                              : "put a number or a name with a separator in it in quotes"};
  }
  const JobCells cells(columns, cells_, mark_);
  if (columns.of_sacct && contains(cells.text(kId), ".")) return;  // a step of a job
  const bool started = columns.has(kStart) && !cells.is_blank(kStart);
  fleet::QueuedJob job{.submit = cells.moment(kSubmit), .line = line};
  const bool ended = columns.has(kEnd) && !cells.is_blank(kEnd);
  if ((columns.has(kStart) && !started) || (!columns.has(kRun) && !ended)) {
    ++never_ran_;
    return;
  }
  job.run = started && ended && cells.is_blank(kRun) ? cells.moment(kEnd) - cells.moment(kStart)
                                                     : cells.duration(kRun);
  if (job.run < 0) cells.refuse(kEnd, "a job ends after it starts");
  if (job.run == 0 && columns.of_sacct && !started) {
    ++never_ran_;
    return;
  }
  if (columns.has(kEnd) && !ended) ++still_running_;
  if (contains(cells.text(kTres), "gres/shard") || contains(cells.text(kTres), "gres/mps"))
    ++on_shards_;
  if (normalized(cells.text(kLimit)) == "unlimited") {
    job.limit = kYear.value;
    ++unlimited_;
  } else if (!cells.is_blank(kLimit)) {
    job.limit = cells.duration(kLimit);
  }
  if (started) job.recorded_wait = std::max(cells.moment(kStart) - job.submit, 0.0);
  if (!cells.is_blank(kWait)) job.recorded_wait = cells.duration(kWait);
  if (columns.of_sacct && columns.has(kId)) {
    const std::hash<std::string_view> hash;
    identities_.emplace_back(mix(hash(cells.text(kId)), hash(cells.text(kSubmit))),
                             trace_.jobs.size());
  }
  add(job, cells.gpus(), cells.text(kUser));
}

void JobRows::foresee(std::string_view row) {
  using enum JobField;
  if (!columns_ || std::count(row.begin(), row.end(), '"') % 2 != 0) return;
  split_row(*columns_, row, cells_);
  const JobCells cells(*columns_, cells_, mark_);
  for (const JobField field : {kSubmit, kStart, kEnd, kRun, kLimit, kWait}) {
    if (const Numeral numeral = numeral_in(cells.text(field)); numeral.rest.empty())
      mark_.foresee(numeral);
  }
}

void JobRows::read(std::string_view row, int line) {
  const std::string_view text = trimmed(row);
  if (text.find_first_not_of(",;|\t -") == text.npos || text.starts_with("```") || row == heading_)
    return;
  if (!has_form()) {
    columns_ = job_columns(text.starts_with('#') ? text.substr(1) : row);
    if (columns_) heading_ = row;
    if (columns_ || text.starts_with(';') || text.starts_with('#')) return;
    swf_ = is_swf_row(text);
    if (!swf_ && ++titles_ > kMostLinesOfTitle)
      throw BadValue{"no line up to this one is a heading, or a job", std::string(kJobTraceForms)};
  }
  if (columns_ ? is_remark(text, columns_->delimiter, columns_->all.size()) : text.starts_with('#'))
    return;
  if (columns_) read_cells(*columns_, row, line);
  if (swf_ && !text.starts_with(';')) read_swf(text, line);
}

// Dumps of two months both hold the jobs that ran across their border. The later has the whole run.
void JobRows::drop_repeats() {
  std::sort(identities_.begin(), identities_.end());
  for (std::size_t i = 1; i < identities_.size(); ++i) {
    if (identities_[i - 1].first == identities_[i].first)
      trace_.jobs[identities_[i - 1].second].gpus = -1;
  }
  const std::size_t repeats =
      std::erase_if(trace_.jobs, [](const fleet::QueuedJob& job) { return job.gpus < 0; });
  if (repeats > 0) {
    trace_.doubts.push_back(
        fmt::format("{} of its rows repeat a job, which is counted once", repeats));
  }
}

fleet::JobTrace JobRows::trace() && {
  if (columns_) trace_.doubts = columns_->doubts;
  if (const std::optional<std::string> guess = mark_.doubt()) trace_.doubts.push_back(*guess);
  drop_repeats();
  const auto doubt = [&](std::int64_t count, std::string_view what) {
    if (count > 0)
      trace_.doubts.push_back(
          fmt::format("{} of its jobs {}", figure::whole(static_cast<double>(count)), what));
  };
  doubt(never_ran_, "never ran, or have no recorded length, and are left out");
  doubt(still_running_, "were still running, and are taken to end there");
  doubt(on_shards_, "took shards of a GPU, which are not counted");
  doubt(unlimited_, "have no time limit, and are given one of a year");
  std::vector<fleet::QueuedJob>& jobs = trace_.jobs;
  const auto sooner = [](const fleet::QueuedJob& a, const fleet::QueuedJob& b) {
    return a.submit < b.submit || (a.submit == b.submit && a.line < b.line);
  };
  if (!std::is_sorted(jobs.begin(), jobs.end(), sooner))
    std::sort(jobs.begin(), jobs.end(), sooner);
  const double first = jobs.empty() ? 0 : jobs.front().submit;
  for (fleet::QueuedJob& job : jobs) job.submit -= first;
  return std::move(trace_);
}

}  // namespace rackcast::importers
