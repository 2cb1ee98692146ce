#include "models/hardware/fabric_shape.h"

#include <algorithm>

namespace rackcast {
namespace {

// The downlinks among a switch's ports, at a given oversubscription ratio.
int down_ports(int ports, double oversubscription) {
  return std::clamp(static_cast<int>(ports * oversubscription / (1 + oversubscription) + 1e-9), 1,
                    ports - 1);
}

int up_ports(int down, double oversubscription) {
  return std::max(1, static_cast<int>(std::ceil(down / oversubscription - 1e-9)));
}

// The fewest switches that terminate `cables` when each switch below spreads its `fan` uplinks
// evenly over them. This is why 24 leaves of 32 uplinks need 16 spines, not 12.
int switches_above(int cables, int ports, int fan) {
  for (const int count : divisors(fan)) {
    if (count >= ceil_div(cables, ports)) return count;
  }
  return fan * ceil_div(ceil_div(cables, ports), fan);
}

}  // namespace

int FabricShape::leaf_of(int port) const {
  const int local = port % ports_per_site;
  const int rail = local % rails;
  const int row = local / ports_per_leaf_row();
  const int first = site_of(port) * trees_per_site * leaves;
  return first + (trees_per_site > 1 ? rail * leaves + row : row * rails + rail);
}

int ports_at(int ports, Bandwidth port_speed, Bandwidth speed) {
  constexpr double kMostSplits = 4;
  return static_cast<int>(ports * std::min(port_speed / speed, kMostSplits));
}

FabricShape fabric_shape(const Cluster& cluster) {
  FabricShape shape;
  if (cluster.domains() == 1 || cluster.node.nics == 0) return shape;
  const Fabric& fabric = cluster.fabric;
  const int radix = fabric.switch_ports;
  const auto ports_of = [&](int gpus) {
    return ceil_div(gpus, cluster.node.gpus) * cluster.ports_per_node();
  };

  shape.sites = fabric.sites;
  shape.ports_per_site =
      std::min(ports_of(ceil_div(cluster.domains(), fabric.sites) * cluster.node.domain_gpus()),
               cluster.nodes * cluster.ports_per_node());
  shape.other_ports = fabric.sites == 1 ? cluster.other_ports : 0;
  shape.ports_per_site += shape.other_ports;
  const int design_ports =
      std::max(shape.ports_per_site, ports_of(ceil_div(fabric.design_gpus, fabric.sites)));
  if (fabric.topology != Topology::kFatTree) shape.rails = cluster.node.rails;
  if (fabric.topology == Topology::kRailOnly) shape.trees_per_site = shape.rails;

  if (ceil_div(design_ports, shape.trees_per_site) <= radix) {
    shape.tiers = shape.leaves = 1;
    shape.rails = shape.trees_per_site;
    shape.leaf_down = radix;
    return shape;
  }

  shape.leaf_down = down_ports(radix, fabric.taper(0));
  shape.leaf_up = up_ports(shape.leaf_down, fabric.taper(0));
  const int row = shape.rails / shape.trees_per_site;
  const auto leaves_for = [&](int ports) {
    return ceil_div(ports, shape.ports_per_leaf_row()) * row;
  };
  shape.leaves = leaves_for(shape.ports_per_site);
  const int design_leaves = leaves_for(design_ports);
  const int pod_leaves = fabric.pod_gpus > 0 ? leaves_for(ports_of(fabric.pod_gpus)) : radix;

  if (design_leaves <= std::min(pod_leaves, radix)) {
    shape.tiers = 2;
    shape.leaves_per_pod = shape.leaves;
    shape.spines_per_pod = switches_above(design_leaves * shape.leaf_up, radix, shape.leaf_up);
    return shape;
  }

  shape.tiers = 3;
  const int spine_down = down_ports(radix, fabric.taper(1));
  shape.leaves_per_pod = fabric.pod_gpus > 0 ? pod_leaves : std::max(spine_down / row, 1) * row;
  shape.pods = ceil_div(shape.leaves, shape.leaves_per_pod);
  const int pod_cables = shape.leaves_per_pod * shape.leaf_up;
  shape.spines_per_pod = switches_above(pod_cables, spine_down, shape.leaf_up);
  shape.spine_up = up_ports(ceil_div(pod_cables, shape.spines_per_pod), fabric.taper(1));
  const int design_pods = ceil_div(design_leaves, shape.leaves_per_pod);
  shape.cores =
      std::min(switches_above(design_pods * shape.pod_up(), radix, shape.pod_up()), shape.pod_up());
  return shape;
}

std::map<int, int> switches_by_ports_used(const Cluster& cluster) {
  const FabricShape shape = fabric_shape(cluster);
  // What one of `ways` gets of cables that are dealt out in turn.
  const auto dealt = [](int cables, int ways, int way) {
    return cables / ways + (way < cables % ways ? 1 : 0);
  };
  std::map<int, int> switches;
  // Likewise among some switches of each tree, whose ports follow from the cables that each gets.
  const auto deal = [&](int cables, int ways, auto ports_of) {
    const int fuller = cables % ways;
    if (fuller > 0) switches[ports_of(cables / ways + 1)] += fuller * shape.trees();
    switches[ports_of(cables / ways)] += (ways - fuller) * shape.trees();
  };
  const int ports = cluster.nodes * cluster.ports_per_node() + shape.other_ports;
  const int row_ports = shape.ports_per_leaf_row();
  for (int site = 0; site < shape.sites; ++site) {
    const int here = std::min(ports - site * shape.ports_per_site, shape.ports_per_site);
    const int leaves = shape.trees_per_site * shape.leaves;
    const int in_full_rows = std::clamp(here / row_ports * shape.rails, 0, leaves);
    if (in_full_rows > 0) switches[shape.leaf_down + shape.leaf_up] += in_full_rows;
    for (int leaf = in_full_rows; leaf < leaves; ++leaf) {
      const int in_row = std::clamp(here - leaf / shape.rails * row_ports, 0, row_ports);
      ++switches[dealt(in_row, shape.rails, leaf % shape.rails) + shape.leaf_up];
    }
  }
  for (int pod = 0; pod < shape.pods && shape.spines_per_pod > 0; ++pod) {
    const int leaves = std::min(shape.leaves - pod * shape.leaves_per_pod, shape.leaves_per_pod);
    deal(leaves * shape.leaf_up, shape.spines_per_pod,
         [&](int cables) { return cables + shape.spine_up; });
  }
  if (shape.cores > 0)
    deal(shape.pod_up(), shape.cores, [&](int cables) { return shape.pods * cables; });
  return switches;
}

FabricSummary summarize_fabric(const Cluster& cluster) {
  const FabricShape shape = fabric_shape(cluster);
  if (shape.tiers == 0) return {};
  const int ports = cluster.nodes * cluster.ports_per_node() + shape.other_ports;
  const int leaf_cables = shape.leaf_switches() * shape.leaf_up;
  const int spine_cables = shape.spine_switches() * shape.spine_up;

  int narrowest = ports;
  if (shape.ports_per_site > shape.ports_per_leaf_row()) narrowest = std::min(ports, leaf_cables);
  if (shape.pods > 1) narrowest = std::min(narrowest, spine_cables);
  Bandwidth bisection = cluster.port_speed() * narrowest / 2;
  if (shape.sites > 1) {
    bisection = std::min(bisection, cluster.fabric.site_bandwidth * std::floor(shape.sites / 2.0));
  }
  const int planes = cluster.fabric.planes;
  return {shape.tiers,
          planes * shape.leaf_switches(),
          planes * shape.spine_switches(),
          planes * shape.core_switches(),
          planes * (ports + leaf_cables + spine_cables),
          bisection};
}

}  // namespace rackcast
