// A shared cluster as it was written: its pools, and what is asked of them.
#pragma once

#include "models/fleet/queued_job.h"
#include "scenario/fleet_settings.h"
#include "scenario/spec.h"

namespace rackcast {

enum class Tenure { kOwned, kBought, kCommitted, kOnDemand };
constexpr Names<4> names(Tenure /*unused*/) {
  return {"owned", "bought", "committed", "on-demand"};
}

struct PoolSpec {
  std::string name;
  std::string size_key;  // "pool.0.nodes"
  int nodes = 0;         // or kAutoNodes
  Tenure tenure = Tenure::kBought;
  ScenarioSpec hardware;  // with the hall and the prices, and no size
  Scenario sample;        // on its nodes, or on the fewest

  bool on_site() const { return tenure <= Tenure::kBought; }
  Scenario on(int count) const;
};

struct DemandSpec {
  DemandSettings settings;  // with its name
  std::string key;          // "demand.0", or "queue" for the trace
  // Of the trace, this is the reference workload; empty for the usual one.
  std::optional<ScenarioSpec> job;
  std::vector<int> pools;  // that it may use
  bool is_service = false;

  bool is_trace() const { return key == "queue"; }
  bool is_one_job() const { return !is_trace() && !is_service && !settings.per_week; }
};

struct FleetSpec {
  Document document;
  FleetSettings settings;
  std::vector<PoolSpec> pools;
  std::vector<DemandSpec> demands;  // the trace first, if there is one
  std::shared_ptr<const fleet::JobTrace> trace;
  std::optional<PoolSpec> recorded_on;
  Seconds period;
  Issues issues;

  // What holds for all the pools: the prices, the hall and the goal.
  const Scenario& shared() const { return pools.front().sample; }
  const Entry* entry(const std::string& key) const { return document.find(key); }
  // Of the key, or else of its table.
  Place place(const std::string& key) const;
};

// Throws InputError.
FleetSpec read_fleet(const Document& document);

// A part of that. It may warn in `spec`.
void read_pools(FleetSpec& spec);

}  // namespace rackcast
