#include "models/fleet/placement.h"

#include <algorithm>

namespace rackcast::fleet {
namespace {

// Estimated: a host's peers are spread evenly over its job, so this many hosts' worth of traffic
// leaves a leaf that holds `here` of them.
double crossing(int here, int all) { return all > 1 ? 1.0 * here * (all - here) / (all - 1) : 0; }

// The hosts are in order.
template <class Visit>
void for_each_leaf(const Partition& partition, const std::vector<int>& hosts, Visit visit) {
  const int size = partition.spec.leaf_hosts;
  for (auto first = hosts.begin(); first != hosts.end();) {
    const int leaf = *first / size;
    const auto last = std::lower_bound(first, hosts.end(), (leaf + 1) * size);
    visit(leaf, crossing(static_cast<int>(last - first), static_cast<int>(hosts.size())));
    first = last;
  }
}

}  // namespace

double placement_slowdown(const Partition& partition, const std::vector<int>& hosts,
                          double network_share) {
  const HostPool& pool = partition.spec;
  const double uplinks = pool.leaf_hosts / pool.taper;
  const int all = static_cast<int>(hosts.size());
  const double packed = std::max(crossing(std::min(all, pool.leaf_hosts), all) / uplinks, 1.0);
  double worst = packed;
  for_each_leaf(partition, hosts, [&](int leaf, double own) {
    if (own > 0) worst = std::max(worst, (own + partition.uplink_load[leaf]) / uplinks);
  });
  return 1 + network_share * (worst - packed);
}

void load_uplinks(Partition& partition, const std::vector<int>& hosts, double share) {
  for_each_leaf(partition, hosts,
                [&](int leaf, double own) { partition.uplink_load[leaf] += own * share; });
}

}  // namespace rackcast::fleet
