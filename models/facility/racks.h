// Nodes into racks, and what a rack draws.
#pragma once

#include "models/hardware/cluster.h"
#include "models/hardware/power_timeline.h"

namespace rackcast {

struct Facility {
  Watts rack_power;
  int rack_units = 48;
  int nodes_per_rack = 0;  // none means as many as fit
};

enum class RackLimit { kPower, kSpace, kDesign };
constexpr Names<3> names(RackLimit /*unused*/) { return {"power", "space", "design"}; }

struct Racks {
  int compute = 1;
  int nodes_per_rack = 1;
  RackLimit limited_by = RackLimit::kPower;
  std::string misfit;  // why even this many do not fit, if they do not
};

// The nodes that must share a rack: those of one NVLink domain.
int nodes_together(const Cluster& cluster);

Racks pack_racks(const Cluster& cluster, const Facility& facility);

struct PowerSummary {
  Watts gpu_mean;
  Watts node_mean;
  Watts node_peak;
  Watts rack_mean;
  Watts rack_peak;
  Watts rack_nameplate;
};

struct JobDraw {
  const PowerTimeline& timeline;
  Watts gpu_mean;
  int ranks = 1;
  int ranks_per_island = 1;
};

// For the nodes and racks that the job fills the most. Their other GPUs idle.
PowerSummary summarize_power(const Cluster& cluster, const Racks& racks, const JobDraw& job);

}  // namespace rackcast
