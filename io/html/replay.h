// What a result's JSON does not hold, worked out again from its resolved scenario.
#pragma once

#include "io/html/field.h"
#include "models/facility/inventory.h"
#include "models/parallel/memory.h"
#include "models/parallel/step.h"
#include "models/scenario.h"

namespace rackcast::html {

struct PlayedPass {
  Seconds start;
  Seconds end;
  std::optional<Phase> phase;  // none for the optimizer
};

struct PlayedStep {
  std::vector<std::vector<PlayedPass>> stages;  // of each one's busiest lane
  Seconds length;
  int microbatches = 0;
  bool shortened = false;       // to fewer microbatches than the job has
  bool folded_instead = false;  // of the result's engine, which would take too long
};

// Each part is checked against the result, and is empty if it differs: a result may have been made
// by another release, or with files that have since changed.
class Replay {
 public:
  explicit Replay(Field run);

  const Field& run() const { return run_; }
  // Empty if a file that it names cannot be read here.
  const std::optional<Scenario>& scenario() const { return scenario_; }

  std::optional<PlayedStep> step() const;
  std::vector<Memory> stage_memories() const;
  std::optional<Inventory> inventory() const;

 private:
  Field run_;
  std::optional<Scenario> scenario_;
};

// Empty if they are not a valid scenario.
std::optional<Scenario> scenario_from(const std::vector<std::pair<std::string, Value>>& keys);

}  // namespace rackcast::html
