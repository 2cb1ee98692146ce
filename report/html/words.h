// What the sections of a page say of a run.
#pragma once

#include "text/view.h"
#include "text/words.h"

namespace rackcast::html {

using words::activity_label_of;
using words::capitalised;
using words::count;
using words::currency_of;
using words::days;
using words::label_of;
using words::listed;
using words::money;
using words::percent;
using words::phrase;
using words::said;
using words::whole;
using words::works;

struct NamedRun {
  std::string name;
  Field run;
};

using NamedRuns = std::vector<NamedRun>;

Field gpus_of(const Field& run);            // that the job takes
std::string hardware_of(const Field& run);  // 1,024 x H100 SXM
std::string layout_of(const Field& run);    // TP 4 x CP 2 x PP 4 x DP 32
Speed speed_of(const Field& run);
std::string title_or(const Field& run, const std::string& otherwise);

}  // namespace rackcast::html
