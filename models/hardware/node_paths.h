// Paths between GPUs of one node or NVLink domain, and from a GPU to a NIC.
#pragma once

#include "models/hardware/cluster.h"
#include "models/hardware/link.h"

namespace rackcast {

void add_local_path(const Cluster& cluster, Endpoint from, Endpoint to, Path& path);

// Between a GPU and its own NIC.
void add_nic_path(const Cluster& cluster, Endpoint gpu, bool outward, Path& path);

// The direct links between GPUs `a` and `b` of a mesh, as a share of a GPU's links.
double mesh_share(const Node& node, int a, int b);

// The usable rate of a link inside a node.
Bandwidth local_capacity(const Cluster& cluster, Link link);

// False if add_nic_path() adds nothing for any GPU.
bool has_nic_paths(const Cluster& cluster);

}  // namespace rackcast
