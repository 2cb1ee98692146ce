// A cluster's topology in other tools' formats.
#pragma once

#include <string>

#include "models/hardware/cluster.h"

namespace rackcast {

// Graphviz. Nodes that share their leaves are one box, and parallel cables one edge.
std::string fabric_dot(const Cluster& cluster);

// Slurm's topology.conf: a tree of switches or, where NVLink domains span nodes, blocks.
std::string slurm_topology(const Cluster& cluster);
// The same, as topology.yaml.
std::string slurm_topology_yaml(const Cluster& cluster);

// A SimGrid platform: a host for each GPU, a router for each switch, and every live cable.
std::string simgrid_platform(const Cluster& cluster);

}  // namespace rackcast
