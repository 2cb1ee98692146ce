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

// Of the equipment whose draw does not follow the job.
Watts steady_draw(const Inventory& inventory) {
  Watts steady;
  for (const Item& item : inventory.items) steady += item.equipment.typical_power * item.count;
  return steady;
}

}  // namespace

Watts node_peak(const Cluster& cluster, const JobDraw& job) {
  const Nodes node(cluster, job, 1);
  return node.at_wall(job.timeline.peak(node.ranks));
}

PowerSummary power_means(const Cluster& cluster, const Facility& facility,
                         const Inventory& inventory, const JobDraw& job) {
  const auto mean_of = [&](int nodes) {
    const Nodes first(cluster, job, nodes);
    return first.at_wall(job.gpu_mean * first.ranks);
  };
  PowerSummary power;
  power.gpu_mean = job.gpu_mean;
  power.node_mean = mean_of(1);
  power.rack_mean = mean_of(inventory.compute.each);
  power.rack_nameplate = cluster.node.max_power * inventory.compute.each;
  for (const Item& item : inventory.items)
    power.it_parts[item.subsystem] += item.equipment.typical_power * item.count;
  power.it_nameplate = inventory.nameplate();
  power.it_parts[Subsystem::kNodes] = mean_of(cluster.nodes);
  const Watts steady = steady_draw(inventory);
  power.it_mean = steady + power.it_parts[Subsystem::kNodes];
  power.it_idle = steady + cluster.node.idle_power * cluster.nodes;
  power.facility_mean = power.it_mean * facility.pue;
  return power;
}

PowerSummary summarize_power(const Cluster& cluster, const Facility& facility,
                             const Inventory& inventory, const JobDraw& job) {
  const Nodes node(cluster, job, 1);
  const Nodes rack(cluster, job, inventory.compute.each);
  const Nodes all(cluster, job, cluster.nodes);
  PowerSummary power = power_means(cluster, facility, inventory, job);
  // The peaks are the first stage's, and the means those of all stages.
  power.node_peak = std::max(node_peak(cluster, job), power.node_mean);
  power.rack_peak = std::max(rack.at_wall(job.timeline.peak(rack.ranks)), power.rack_mean);

  const Watts steady = steady_draw(inventory);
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
