// Tables of measured training runs, with the columns of configs/catalog/runs.csv.
#pragma once

#include "io/document.h"
#include "studies/validate.h"

namespace rackcast {

struct RunColumn {
  std::string column;
  std::string key;
};

// The scenario key of each input column.
const std::vector<RunColumn>& run_columns();

// A row that cannot be read stays in the list, with its refusal. `base` gives what the rows leave
// out, and `over` is laid on each of them.
std::vector<MeasuredRun> read_runs(const std::shared_ptr<const Source>& source,
                                   const Document& base = {}, const Document& over = {});

}  // namespace rackcast
