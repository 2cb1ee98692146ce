// How a limit in the electrical tree comes back down as a cap on each GPU.
#pragma once

#include "models/facility/inventory.h"

namespace rackcast {

// What is budgeted for one node: its nameplate; or, when provisioning by the peak, the most that
// any job can make it draw under its GPUs' cap.
Watts node_budget(const Cluster& cluster, const Facility& facility);

// The highest cap, in whole steps of 5 W, under which no job makes a node draw more than this.
// Empty if its GPUs cannot work under so low a cap.
std::optional<Watts> cap_for(const Cluster& cluster, Watts node);

// The same, for the nodes that must share a rack, in the weakest of the zones that they need.
std::optional<Watts> cap_for_rack(const Cluster& cluster, const Facility& facility);

// The same, for this inventory within the site's supply and the hall's limit on IT power. Empty too
// if there is no such limit.
std::optional<Watts> cap_for_supply(const Cluster& cluster, const Facility& facility,
                                    const Inventory& inventory);

// What a node's supplies leave each GPU once a feed is lost: infinite if they still carry the
// node's rating, and zero if it stops.
Watts feed_lost_cap(const Cluster& cluster, Redundancy redundancy);

// Sets one of the whole GPU's limits, and under MIG an instance's share of it.
void set_limit(Cluster& cluster, Watts Gpu::*limit, Watts board);

}  // namespace rackcast
