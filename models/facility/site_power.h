// From the GPUs' draw to the node's, the rack's and the site's.
#pragma once

#include "models/facility/inventory.h"
#include "models/hardware/power_timeline.h"

namespace rackcast {

struct JobDraw {
  const PowerTimeline& timeline;
  Seconds period;  // of the timeline
  Watts gpu_mean;
  int ranks = 1;
  int ranks_per_island = 1;  // in each node or NVLink domain
};

// The most that any of the job's nodes draws at one time. Its other GPUs idle.
Watts node_peak(const Cluster& cluster, const JobDraw& job);

// The mean over one of the equal slices of a step, for the job's first GPU, node and rack.
struct PowerSample {
  Seconds from;
  Watts gpu;
  Watts node;
  Watts rack;
  Watts facility;
};

struct PowerSummary {
  // For the nodes and racks that the job fills.
  Watts gpu_mean;
  Watts node_mean;
  Watts node_peak;
  Watts rack_mean;
  Watts rack_peak;
  Watts rack_nameplate;

  EnumArray<Subsystem, Watts> it_parts;  // means, which sum to it_mean
  Watts it_mean;
  Watts it_peak;
  Watts it_idle;
  Watts it_nameplate;
  Watts facility_mean;
  Watts swing;  // from the highest to the lowest that the IT load is in a step
  std::vector<PowerSample> curve;
};

PowerSummary summarize_power(const Cluster& cluster, const Facility& facility,
                             const Inventory& inventory, const JobDraw& job);
// The same without what needs the job's timeline: the peaks, the swing and the curve.
PowerSummary power_means(const Cluster& cluster, const Facility& facility,
                         const Inventory& inventory, const JobDraw& job);

}  // namespace rackcast
