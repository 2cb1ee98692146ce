// Each question, from what a user wrote to all that can be shown of its answer. The command and
// the Python package both call these. All throw InputError for bad input, and Infeasible if there
// is nothing to show.
#pragma once

#include "sim/work.h"
#include "studies/run/run.h"
#include "studies/sweep/sweep.h"
#include "studies/validate/validate.h"
#include "text/document.h"

namespace rackcast {

struct Answer {
  std::string question;  // "run", "search", "sweep", "compare", "plan", "fleet" or "validate"
  std::string text;
  std::string json;
  std::string csv;
  std::vector<std::string> warnings;
  bool works = true;  // false if the input is valid but cannot work
};

Answer answer_of(const Result& result);
Answer answer_of(const Validation& validation);

inline constexpr int kUsualTop = 5;
inline constexpr int kMostTop = 10000;

// If `[parallel]` has no "auto" key, the keys that it omits are searched for.
Answer answer_search(Document document, const SearchOptions& options);

// With `jobs`, every offer runs each of them in place of its own.
Answer answer_compare(const std::vector<Document>& offers, const std::vector<Document>& jobs,
                      const Work& work);

Answer answer_plan(const Document& document, const Work& work);
Answer plan_answer(const Document& document, const Work& work, PlanEffort effort);

// Plain text, so that it can travel between processes.
struct SweepRow {
  std::size_t point = 0;
  bool works = false;
  Record shown;
  Record csv;
  std::string json;
  std::vector<std::string> warnings;
};

struct SweepOptions {
  Work work;
  bool json = true;  // without it, the rows have no JSON, and cost far less
  std::size_t first = 0;
  std::size_t count = kMostSweepPoints;
};

// If the work's progress throws Interrupted, the rows that are done.
std::vector<SweepRow> sweep_rows(const Document& document, const std::vector<Axis>& axes,
                                 const SweepOptions& options);
// A larger sweep is not held whole, at 50 kB a point.
inline constexpr std::size_t kMostPointsHeld = 1000;

struct SweepOutputs {
  std::function<void(std::string_view)> json;  // takes it piece by piece, with the verdict last
  bool csv = false;
  bool page = false;
};
// The answer's own JSON is for a page: it has at most kMostPointsHeld points, spread evenly.
Answer stream_sweep(const Document& document, const std::vector<Axis>& axes, std::size_t points,
                    const SweepOutputs& outputs, const Work& work);

// A point's JSON, indented for its place in `results`; and the whole answer's, from those.
std::string indented_entry(const Field& entry);
std::string sweep_entry_text(const SweepPoint& point);
std::string joined_sweep_json(const SweepSummary& summary,
                              const std::vector<std::string_view>& entries);

Answer answer_sweep(const Document& document, const std::vector<Axis>& axes,
                    const std::vector<SweepRow>& rows);

// "1 GiB", or a bare number of bytes. Throws BadValue.
Bytes read_message_size(const Value& value);
// With no sizes, from 1 KiB to 16 GiB.
Answer collective_answer(const Document& document, Collective op, std::vector<Bytes> sizes);
// Likewise, with NCCL_ALGO set to `algorithm`. Empty leaves the choice to NCCL.
Answer answer_collective(const Document& document, Collective op, std::vector<Bytes> sizes,
                         const std::string& algorithm);

struct CalibrateAnswer {
  std::string toml;  // the calibration file
  std::string text;
  std::string json;
  std::vector<std::string> warnings;
};

// Each file is a table of runs, or the output of nccl-tests; `scenario` gives what they leave out.
// Writes nothing. Throws InputError.
CalibrateAnswer calibrate_answer(const Document& scenario, const std::vector<std::string>& files,
                                 int jobs = 0, const decltype(Work::progress)& progress = {});

}  // namespace rackcast
