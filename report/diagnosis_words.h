// A diagnosis as tables, for a terminal and a page alike.
#pragma once

#include "report/records.h"

namespace rackcast::words {

std::vector<Record> comparison_rows(const Field& diagnosis);
// What the files gave, a sentence for each kind.
std::vector<std::string> recording_notes(const Field& diagnosis);

// "Network, 62%: GPUDirect RDMA is off"
std::string cause_heading(const Field& cause);
// Each line's label, and its text.
Record cause_lines(const Field& cause);

}  // namespace rackcast::words
