// What a job's place on a tapered fabric costs it.
#pragma once

#include "models/fleet/partition.h"

namespace rackcast::fleet {

// The job's time on these hosts, beside what runs now, over its time packed and alone.
double placement_slowdown(const Partition& partition, const std::vector<int>& hosts,
                          double network_share);

// Adds the job's traffic to its leaves' uplinks, for the share of the time that it sends. A
// negative share takes it away.
void load_uplinks(Partition& partition, const std::vector<int>& hosts, double share);

}  // namespace rackcast::fleet
