// What a result's JSON does not hold, worked out again from its resolved scenario.
#pragma once

#include "models/facility/inventory.h"
#include "models/parallel/memory.h"
#include "models/parallel/step.h"
#include "models/scenario.h"
#include "studies/exhibits/exhibits.h"
#include "text/field.h"

namespace rackcast {

// Each part is checked against the result, and is empty if it differs: a result may have been made
// by another release, or with files that have since changed.
class Replay {
 public:
  explicit Replay(Field run);

  const Field& run() const { return run_; }
  // Empty if the scenario names a file that cannot be read here.
  const std::optional<Scenario>& scenario() const { return scenario_; }

  std::optional<StepTimeline> step() const;
  std::vector<Memory> stage_memories() const;
  std::optional<Inventory> inventory() const;
  Field hall() const;  // as in Exhibits

 private:
  Field run_;
  std::optional<Scenario> scenario_;
};

// Empty if they are not a valid scenario.
std::optional<Scenario> scenario_from(const std::vector<std::pair<std::string, Value>>& keys);

std::vector<Assumption> assumptions_of(const Field& run);

// The run alone, from its resolved scenario. Empty if it has none.
Reproduction reproduction_from(const Field& run);

}  // namespace rackcast
