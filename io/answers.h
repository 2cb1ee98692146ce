// Each question, from what a user wrote to all that can be shown of its answer. The command and
// the Python package both call these. All throw InputError for bad input, and Infeasible if there
// is nothing to show.
#pragma once

#include "io/document.h"
#include "studies/run.h"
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

}  // namespace rackcast
