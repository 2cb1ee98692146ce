// The heading of a table of jobs: sacct's, or a plain one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/enums.h"

namespace rackcast::importers {

enum class JobField {
  kId,
  kSubmit,
  kStart,
  kEnd,
  kRun,
  kLimit,
  kWait,
  kUser,
  kGpus,
  kTres,
  kJobGres,
  kNodeGres,
  kNodes
};
constexpr Names<13> names(JobField /*unused*/) {
  return {"id",   "submit", "start", "end",      "run",       "limit", "wait",
          "user", "gpus",   "tres",  "job_gres", "node_gres", "nodes"};
}

struct JobColumn {
  std::string name;
  std::optional<JobField> field = {};
  double seconds = 1;      // in the unit of a bare number
  bool free_text = false;  // sacct prints it as it was typed, with any pipes in it
};

struct JobColumns {
  char delimiter = ',';
  bool of_sacct = false;
  std::vector<JobColumn> all = {};
  EnumArray<JobField, std::optional<std::size_t>> index = {};
  std::optional<std::size_t> submit_line = {};  // a column that may hold new lines
  std::vector<std::string> doubts = {};

  bool has(JobField field) const { return index[field].has_value(); }
};

// Empty unless the line names a job's submit time and something more of it. Throws BadValue if it
// does, and a column is missing.
std::optional<JobColumns> job_columns(std::string_view line);

// sacct quotes nothing, so a row may have more cells than its heading. This joins the surplus into
// the columns of free text, so that those that are read hold values of their kinds.
void realign_sacct(const JobColumns& columns, std::vector<std::string_view>& cells);

void split_row(const JobColumns& columns, std::string_view line,
               std::vector<std::string_view>& cells);

inline constexpr std::string_view kJobTraceForms =
    "a trace is the output of `sacct -aXP -o JobID,User,Submit,Start,Elapsed,Timelimit,AllocTRES`; "
    "a file in the Standard Workload Format; or a table headed submit_s, run_s and gpus";

}  // namespace rackcast::importers
