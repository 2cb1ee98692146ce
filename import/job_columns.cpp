#include "import/job_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "import/slurm_fields.h"
#include "text/cells.h"
#include "text/limits.h"
#include "text/lines.h"
#include "text/quantity.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

constexpr std::size_t kMostColumnsNamed = 8;

struct Spelling {
  JobField field;
  std::string_view names;  // normalized; where a table has several, the first is read
  bool timed = false;      // it may end in a unit
};

constexpr std::array kJobSpellings{
    Spelling{JobField::kId, "jobid jobidraw job id"},
    Spelling{JobField::kSubmit, "submit submittime submitted submittedtime arrival arrivaltime",
             true},
    Spelling{JobField::kStart, "start starttime", true},
    Spelling{JobField::kEnd, "end endtime", true},
    Spelling{JobField::kRun, "elapsedraw elapsed run runtime duration", true},
    Spelling{JobField::kLimit, "timelimit timelimitraw limit requestedtime", true},
    Spelling{JobField::kWait, "recordedwait wait waittime", true},
    Spelling{JobField::kUser, "user username userid uid"},
    Spelling{JobField::kGpus, "gpus gpu gpunum numgpus numgpu ngpus gpucount"},
    Spelling{JobField::kTres, "alloctres reqtres"},
    Spelling{JobField::kJobGres, "allocgres"},
    Spelling{JobField::kNodeGres, "reqgres"},
    Spelling{JobField::kNodes, "nnodes allocnodes reqnodes"}};

constexpr std::array<std::pair<std::string_view, double>, 11> kTimeSuffixes{{{"", 1},
                                                                             {"s", 1},
                                                                             {"sec", 1},
                                                                             {"seconds", 1},
                                                                             {"ms", 1e-3},
                                                                             {"min", 60},
                                                                             {"minutes", 60},
                                                                             {"h", 3600},
                                                                             {"hours", 3600},
                                                                             {"d", 86400},
                                                                             {"days", 86400}}};

// The place of its name among the field's, or none.
std::optional<std::size_t> match(const Spelling& spelling, const std::string& plain,
                                 double& seconds) {
  const std::vector<std::string_view> known = words_of(spelling.names);
  for (const auto& [unit, size] : kTimeSuffixes) {
    if (!plain.ends_with(unit) || (!spelling.timed && !unit.empty())) continue;
    const auto found =
        std::find(known.begin(), known.end(), plain.substr(0, plain.size() - unit.size()));
    if (found == known.end()) continue;
    seconds = plain == "timelimitraw" ? 60 : size;
    return found - known.begin();
  }
  return std::nullopt;
}

JobColumns named_columns(std::string_view line, char delimiter) {
  JobColumns columns{delimiter};
  std::vector<std::string_view> cells;
  split_row(columns, line, cells);
  cells.resize(std::min(cells.size(), kMostColumns));
  EnumArray<JobField, std::size_t> best;
  for (const std::string_view cell : cells) {
    const std::size_t index = columns.all.size();
    const std::string plain = normalized(cell);
    JobColumn& column = columns.all.emplace_back(JobColumn{printable(clipped(cell, 40))});
    column.free_text = goes_by(
        plain, "admincomment comment constraints extra jobname submitline systemcomment workdir");
    if (plain == "submitline") columns.submit_line = index;
    columns.of_sacct |= goes_by(plain, "alloctres reqtres allocgres reqgres elapsedraw") ||
                        (cell == "JobID" && delimiter == '|');
    for (const Spelling& spelling : kJobSpellings) {
      const std::optional<std::size_t> rank = match(spelling, plain, column.seconds);
      std::optional<std::size_t>& taken = columns.index[spelling.field];
      if (!rank || (taken && *rank >= best[spelling.field])) continue;
      if (taken) columns.all[*taken].field.reset();
      column.field = spelling.field;
      best[spelling.field] = *rank;
      taken = index;
    }
  }
  return columns;
}

void note_doubts(JobColumns& columns) {
  if (columns.of_sacct) {
    if (!columns.has(JobField::kId))
      columns.doubts.emplace_back("it has no JobID, so any steps in it are counted as jobs");
    return;
  }
  std::vector<std::string> unread;
  for (const JobColumn& column : columns.all) {
    if (!column.field && !column.name.empty() && unread.size() < kMostColumnsNamed)
      unread.push_back(column.name);
    const std::string plain = normalized(column.name);
    if (goes_by(plain, "run runtime duration limit requestedtime wait waittime"))
      columns.doubts.push_back(fmt::format(
          "bare numbers under {0} are taken to be seconds; a heading such as {0}_s or {0}_min says "
          "which",
          column.name));
  }
  if (!unread.empty())
    columns.doubts.push_back(fmt::format("these columns are ignored: {}", fmt::join(unread, ", ")));
}

bool is_of_its_kind(JobField field, std::string_view cell) {
  switch (field) {
    case JobField::kId:
      return is_digits(cell.substr(0, 1));
    case JobField::kSubmit:
    case JobField::kStart:
    case JobField::kEnd:
      return moment_of(cell) || (is_digits(cell) && cell.size() > 8) ||
             (field != JobField::kSubmit && goes_by(cell, "Unknown None"));
    case JobField::kRun:
      return is_digits(cell) || slurm_duration(cell);
    case JobField::kTres:
      return gpus_in_tres(cell).has_value();
    default:
      return true;
  }
}

}  // namespace

void split_row(const JobColumns& columns, std::string_view line,
               std::vector<std::string_view>& cells) {
  if (columns.delimiter != '|') return split_cells(line, columns.delimiter, cells);
  cells.clear();
  for (std::size_t end = 0; end != line.npos; line.remove_prefix(end + 1))
    cells.push_back(trimmed(line.substr(0, end = line.find('|'))));
}

std::optional<JobColumns> job_columns(std::string_view line) {
  if (std::count(line.begin(), line.end(), '"') % 2 != 0) return std::nullopt;
  for (const char delimiter : {'|', ',', ';', '\t'}) {
    JobColumns columns = named_columns(line, delimiter);
    const bool timed = columns.has(JobField::kRun) ||
                       (columns.has(JobField::kStart) && columns.has(JobField::kEnd));
    const bool sized = columns.has(JobField::kGpus) || columns.has(JobField::kTres) ||
                       columns.has(JobField::kJobGres) || columns.has(JobField::kNodeGres);
    const bool submitted = columns.has(JobField::kSubmit);
    if (!(submitted && (timed || sized)) && !(timed && (sized || columns.of_sacct))) continue;
    if (!submitted || !timed || !sized) {
      throw BadValue{fmt::format("this heading has no column for {}",
                                 !submitted ? "when each job was submitted"
                                 : !timed   ? "how long each job ran"
                                            : "each job's GPUs"),
                     std::string(kJobTraceForms)};
    }
    note_doubts(columns);
    return columns;
  }
  return std::nullopt;
}

void realign_sacct(const JobColumns& columns, std::vector<std::string_view>& cells) {
  const std::vector<JobColumn>& all = columns.all;
  const auto is_free = [](const JobColumn& column) { return column.free_text; };
  for (std::size_t at = 0; at < all.size() && cells.size() > all.size(); ++at) {
    if (!all[at].free_text) continue;
    const std::size_t surplus = cells.size() - all.size();
    const std::size_t next = std::find_if(all.begin() + at + 1, all.end(), is_free) - all.begin();
    const auto lines_up = [&](std::size_t shift) {
      for (std::size_t i = at + 1; i < next; ++i) {
        const std::optional<JobField> field = all[i].field;
        if (field && !is_of_its_kind(*field, cells[i + shift])) return false;
      }
      return true;
    };
    std::size_t shift = next == all.size() || at == columns.submit_line ? surplus : 0;
    while (shift < surplus && !lines_up(shift)) ++shift;
    cells.erase(cells.begin() + at, cells.begin() + at + shift);
  }
}

}  // namespace rackcast::importers
