// What a page shows that a result's JSON does not hold. The page is handed these as plain data.
#pragma once

#include "models/facility/inventory.h"
#include "models/layers/block.h"
#include "models/parallel/memory.h"
#include "text/field.h"
#include "text/reproduction.h"

namespace rackcast {

struct TimedPass {
  Seconds start;
  Seconds end;
  std::optional<Phase> phase;  // none for the optimizer
};

struct StepTimeline {
  std::vector<std::vector<TimedPass>> stages;  // the passes of each stage's busiest lane
  Seconds length;
  int microbatches = 0;
  bool shortened = false;       // to fewer microbatches than the job has
  bool folded_instead = false;  // the result's own engine would take too long
};

// A key of the resolved scenario, with where its value came from.
struct Assumption {
  std::string table;
  std::string setting;
  std::string source;

  bool operator==(const Assumption&) const = default;
};

// Each part is empty if it was not asked for, or could not be worked out.
struct Exhibits {
  // Of the run that the page shows in full.
  std::optional<StepTimeline> timeline;
  std::vector<Memory> stage_memories;
  Field hall;  // rack by rack, as a shared cluster's `site.hall`
  std::optional<Facility> facility;

  std::vector<std::vector<Assumption>> assumptions;  // of each run whose sources it gives
  Reproduction reproduction;
};

}  // namespace rackcast
