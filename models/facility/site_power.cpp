#include "models/facility/site_power.h"

#include "models/hardware/wall_power.h"

namespace rackcast {
namespace {

constexpr int kSamples = 60;

// The cluster's first `count` nodes, and how many of the job's ranks are on them.
struct Nodes {
  Nodes(const Cluster& cluster, const JobDraw& job, int nodes) : count(nodes), wall(cluster) {
    const Node& node = cluster.node;
    const int gpus = count * node.gpus;
    const int domain = node.domain_gpus();
    ranks = std::min(gpus / domain * job.ranks_per_island + gpus % domain, job.ranks);
    const int working =
        std::min(ceil_div(ceil_div(ranks, job.ranks_per_island) * domain, node.gpus), count);
    const Watts idle = cluster.gpu.idle_power;
    beside_ranks = node.idle_power * (count - working) + wall.working(idle) * working -
                   idle * ranks * wall.gain();
  }

  Watts at_wall(Watts of_ranks) const { return beside_ranks + of_ranks * wall.gain(); }

  int count;
  int ranks;
  WallPower wall;
  Watts beside_ranks;
};

}  // namespace

Watts node_peak(const Cluster& cluster, const JobDraw& job) {
  const Nodes node(cluster, job, 1);
  return node.at_wall(job.timeline.peak(node.ranks));
}

PowerSummary summarize_power(const Cluster& cluster, const Facility& facility,
                             const Inventory& inventory, const JobDraw& job) {
  const Nodes node(cluster, job, 1);
  const Nodes rack(cluster, job, inventory.compute.each);
  const Nodes all(cluster, job, cluster.nodes);
  PowerSummary power;
  power.gpu_mean = job.gpu_mean;
  power.node_mean = node.at_wall(job.gpu_mean * node.ranks);
  // The peaks are the first stage's, and the means those of all stages.
  power.node_peak = std::max(node_peak(cluster, job), power.node_mean);
  power.rack_mean = rack.at_wall(job.gpu_mean * rack.ranks);
  power.rack_peak = std::max(rack.at_wall(job.timeline.peak(rack.ranks)), power.rack_mean);
  power.rack_nameplate = cluster.node.max_power * rack.count;

  Watts steady;
  for (const Item& item : inventory.items) {
    power.it_parts[item.subsystem] += item.equipment.typical_power * item.count;
    steady += item.equipment.typical_power * item.count;
  }
  power.it_nameplate = inventory.nameplate();
  power.it_parts[Subsystem::kNodes] = all.at_wall(job.gpu_mean * all.ranks);
  power.it_mean = steady + power.it_parts[Subsystem::kNodes];
  power.it_idle = steady + cluster.node.idle_power * cluster.nodes;
  power.facility_mean = power.it_mean * facility.pue;

  const PowerCurve whole = job.timeline.sum(0, all.ranks);
  const auto [lowest, highest] = std::minmax_element(
      whole.begin(), whole.end(), [](PowerLevel a, PowerLevel b) { return a.draw < b.draw; });
  power.it_peak = steady + all.at_wall(highest->draw);
  power.swing = all.at_wall(highest->draw) - all.at_wall(lowest->draw);

  const auto sampled = [&](int ranks) {
    return slice_means(job.timeline.sum(0, ranks), job.period, kSamples);
  };
  const std::array curves{sampled(1), sampled(node.ranks), sampled(rack.ranks),
                          slice_means(whole, job.period, kSamples)};
  for (int i = 0; i < kSamples; ++i) {
    power.curve.push_back({job.period * i / kSamples, curves[0][i], node.at_wall(curves[1][i]),
                           rack.at_wall(curves[2][i]),
                           (steady + all.at_wall(curves[3][i])) * facility.pue});
  }
  return power;
}

}  // namespace rackcast
