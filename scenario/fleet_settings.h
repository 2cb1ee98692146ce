// The keys of a shared cluster: [[pool]], [queue], [[demand]] and plan.max_wait. The rest of such a
// scenario holds for all its pools.
#pragma once

#include "models/fleet/model.h"
#include "text/setting.h"

namespace rackcast {

inline constexpr int kAutoNodes = -1;

struct PoolSettings {
  std::string name;
  std::string node;
  int nodes = 0;
  bool owned = false;
  std::optional<double> price;
  std::optional<double> gpu_hour;
  Seconds term;
};

struct DemandSettings {
  std::string name;
  std::string job;
  std::optional<double> per_week;
  Seconds start;
  Seconds deadline;
  Seconds max_wait;
  int priority = 0;
  bool preemptible = false;
  int users = 1;
  std::vector<std::string> pools;
  std::optional<double> rented_share;
};

struct FleetSettings {
  std::vector<PoolSettings> pools;
  std::vector<DemandSettings> demands;

  std::string trace;
  std::string recorded_on;
  std::string reference;
  double load = 1;
  bool repeat = false;
  Seconds skip;
  int priority = 0;
  bool preemptible = false;
  std::vector<std::string> trace_pools;
  fleet::Policy policy = fleet::Policy::kEasy;
  std::optional<double> days;
  bool failures = true;
  std::optional<int> trials;

  Seconds max_wait;
};

const std::vector<Setting<FleetSettings>>& queue_settings();
// These have keys without their table.
const std::vector<Setting<PoolSettings>>& pool_settings();
const std::vector<Setting<DemandSettings>>& demand_settings();

bool is_fleet_key(std::string_view key);
// It has any such key, or any such table.
bool is_fleet(const Document& document);
Document without_fleet(Document document);

// Reads each key on its own. Throws InputError, with every error.
FleetSettings read_fleet_settings(const Document& document);

}  // namespace rackcast
