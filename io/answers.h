// Each question, from what a user wrote to all that can be shown of its answer. The command and
// the Python package both call these. All throw InputError for bad input, and Infeasible if there
// is nothing to show.
#pragma once

#include "io/document.h"
#include "io/report/records.h"
#include "studies/run.h"
#include "studies/validate.h"
#include "studies/work.h"

namespace rackcast {

struct Answer {
  std::string question;  // "run", "search", "sweep", "compare", "plan" or "validate"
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

inline constexpr std::size_t kMostSweepPoints = 100000;

struct Axis {
  std::string key;
  std::vector<Entry> values;
};

// "KEY=A,B,C". Commas inside brackets or quotes are part of a value.
Axis parse_axis(const std::string& text);

// The points are numbered from 0, the last axis fastest. Checks the keys, the values and the count.
std::size_t sweep_points(const Document& document, const std::vector<Axis>& axes);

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
Answer answer_sweep(const Document& document, const std::vector<Axis>& axes,
                    const std::vector<SweepRow>& rows);

}  // namespace rackcast
