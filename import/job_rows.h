// The rows of a trace of jobs, one by one.
#pragma once

#include <map>

#include "import/job_columns.h"
#include "models/fleet/queued_job.h"
#include "text/numerals.h"

namespace rackcast::importers {

// The first line that is a heading, or a row of the Standard Workload Format, settles the form.
class JobRows {
 public:
  // Throws BadValue.
  void read(std::string_view row, int line);
  // Learns the decimal mark from a row that is read later. Throws BadValue.
  void foresee(std::string_view row);
  bool has_heading() const { return columns_.has_value(); }
  // Whether a line belongs to the row before it, which sacct broke at a new line in a command.
  bool continues(std::string_view row, std::string_view line) const;
  bool may_span_lines() const { return columns_ && columns_->submit_line; }
  bool has_form() const { return swf_ || columns_; }
  fleet::JobTrace trace() &&;

 private:
  void read_swf(std::string_view row, int line);
  void read_cells(const JobColumns& columns, std::string_view row, int line);
  void add(fleet::QueuedJob job, double gpus, std::string_view user);
  void drop_repeats();

  bool swf_ = false;
  std::optional<JobColumns> columns_;
  std::string heading_;
  int titles_ = 0;
  std::vector<std::string_view> cells_;
  DecimalMark mark_;
  fleet::JobTrace trace_;
  std::map<std::string, int, std::less<>> users_;
  std::vector<std::pair<std::uint64_t, int>> identities_;  // of sacct's jobs, with their indices
  std::int64_t never_ran_ = 0;
  std::int64_t still_running_ = 0;
  std::int64_t unlimited_ = 0;
  std::int64_t on_shards_ = 0;
};

}  // namespace rackcast::importers
