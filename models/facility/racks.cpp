#include "models/facility/racks.h"

#include <fmt/core.h>

#include "models/hardware/power.h"

namespace rackcast {

int nodes_together(const Cluster& cluster) {
  return std::min(ceil_div(cluster.node.island(), cluster.node.gpus), cluster.nodes);
}

Racks pack_racks(const Cluster& cluster, const Facility& facility) {
  const Node& node = cluster.node;
  const int by_power = static_cast<int>(
      std::min(facility.rack_power / node.max_power + 1e-9, 1.0 * cluster.nodes + 1));
  const int by_space = facility.rack_units / node.rack_units;
  const int fit = std::min(by_power, by_space);
  const int together = nodes_together(cluster);

  Racks racks;
  racks.limited_by = by_power <= by_space ? RackLimit::kPower : RackLimit::kSpace;
  racks.nodes_per_rack = std::max(fit, 1);
  const int wanted = together > 1 ? together : facility.nodes_per_rack;
  if (wanted > 0 || cluster.nodes < fit) {
    racks.nodes_per_rack = std::min(wanted > 0 ? wanted : cluster.nodes, cluster.nodes);
    if (racks.nodes_per_rack <= fit) racks.limited_by = RackLimit::kDesign;
  }
  racks.compute = ceil_div(cluster.nodes, racks.nodes_per_rack);

  const int count = racks.nodes_per_rack;
  if (count > by_power) {
    racks.misfit = fmt::format(
        "{} x {} is rated at {:.4g} kW, and a rack gives {:.4g} kW; raise facility.rack_power to "
        "at least the rating",
        count, node.name, (node.max_power * count).value / 1e3, facility.rack_power.value / 1e3);
  } else if (count > by_space) {
    racks.misfit =
        fmt::format("{} x {} takes {} rack units, and a rack has {}; raise facility.rack_units",
                    count, node.name, count * node.rack_units, facility.rack_units);
  }
  return racks;
}

PowerSummary summarize_power(const Cluster& cluster, const Racks& racks, const JobDraw& job) {
  const auto ranks_in = [&](int nodes) {
    const int gpus = nodes * cluster.node.gpus;
    const int island = cluster.node.island();
    return std::min(gpus >= island ? gpus / island * job.ranks_per_island : gpus, job.ranks);
  };
  const auto at_wall = [&](int nodes, Watts working) {
    const Watts idling = cluster.gpu.idle_power * (nodes * cluster.node.gpus - ranks_in(nodes));
    return node_power(cluster.node, cluster.gpu, (working + idling) / nodes) * nodes;
  };
  const auto mean = [&](int nodes) { return at_wall(nodes, job.gpu_mean * ranks_in(nodes)); };
  const auto peak = [&](int nodes) { return at_wall(nodes, job.timeline.peak(ranks_in(nodes))); };
  const int rack = racks.nodes_per_rack;
  return {job.gpu_mean, mean(1), peak(1), mean(rack), peak(rack), cluster.node.max_power * rack};
}

}  // namespace rackcast
