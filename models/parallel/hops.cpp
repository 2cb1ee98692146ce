#include "models/parallel/hops.h"

#include <algorithm>
#include <numeric>

#include "models/hardware/mesh_rings.h"

namespace rackcast {
namespace {

// The members of a rank's group in the same node or NVLink domain, as places in the group.
struct Neighbours {
  int first;
  int count;
};

Neighbours neighbours(Groups groups, int rank, int per_domain) {
  const int start = rank - rank % per_domain - groups.first(rank);
  const int first = ceil_div(std::max(start, 0), groups.stride);
  return {first, std::min(ceil_div(start + per_domain, groups.stride), groups.size) - first};
}

// A group that fills whole domains looks the same from each of them. Otherwise the pattern repeats
// once the groups and the domains end together.
std::int64_t period_of(const Seating& seating, Groups groups) {
  const Node& node = seating.cluster.node;
  std::int64_t period = seating.map.per_island();
  if (node.scale_up_domain < node.domain_gpus()) period = std::lcm(period, node.scale_up_domain);
  if (!nested(groups.stride, period)) period = std::lcm(period, groups.stride);
  return groups.span() % period == 0 ? period : std::lcm(period, groups.span());
}

}  // namespace

GroupShape Seating::shape_at(int rank, const Sending& sending) const {
  const Groups groups = sending.groups;
  const int per_domain = map.per_island();
  int low = groups.first(rank);
  int high = low + groups.span() - groups.stride;
  GroupShape shape{.members = groups.size};
  if (sending.message.op == Collective::kSendRecv) {
    low = rank;
    high = groups.shifted(rank, sending.shift);
    shape.members = 2;
    shape.islands = low / per_domain == high / per_domain ? 1 : 2;
    shape.local = 3 - shape.islands;
  } else {
    shape.islands = std::min(high / per_domain - low / per_domain + 1, groups.size);
    shape.local = neighbours(groups, rank, per_domain).count;
  }
  const int domain = cluster.node.scale_up_domain;
  shape.over_pcie =
      domain < cluster.node.domain_gpus() && (shape.islands > 1 || low / domain != high / domain);
  if (cluster.fabric.sites > 1) {
    const int apart = network.site_of(map.gpu_of(high)) - network.site_of(map.gpu_of(low));
    shape.sites = std::min(std::abs(apart) + 1, shape.islands);
    if (map.scattered() && shape.islands > 2) {
      shape.sites = std::min(cluster.fabric.sites, shape.islands);
    }
  }
  return shape;
}

Members::Members(const Seating& seating, const Sending& sending, const Algorithm& algorithm,
                 int asked, MeshRings& mesh_rings)
    : seating_(seating), sending_(sending), algorithm_(algorithm), mesh_rings_(mesh_rings) {
  const std::int64_t period = period_of(seating, sending.groups);
  if (seating.cluster.fabric.sites == 1 && 2 * period <= asked) period_ = static_cast<int>(period);
  known_.resize(std::max(period_, 1));
}

const Member& Members::at(int rank) {
  Member& member = known_[period_ > 0 ? rank % period_ : 0];
  if (period_ > 0 && member.pattern != nullptr) return member;
  member.shape = seating_.shape_at(rank, sending_);
  member.pattern = &pattern_of(member.shape);
  member.local.clear();
  member.others.clear();
  if (sending_.message.op == Collective::kSendRecv) {
    member.others.push_back(hop(rank, sending_.groups.shifted(rank, sending_.shift), 1));
    return member;
  }
  if (member.shape.local > 1) add_local_hops(rank, member);
  if (member.shape.islands > 1) add_remote_hops(rank, member);
  return member;
}

const Pattern& Members::pattern_of(const GroupShape& shape) {
  for (const auto& [known, pattern] : patterns_) {
    if (known == shape) return pattern;
  }
  return patterns_
      .emplace_front(shape, algorithm_.pattern(sending_.message, shape, seating_.cluster))
      .second;
}

Hop Members::hop(int from, int to, double weight) const {
  return {to - from + (to < from ? sending_.groups.span() : 0), weight};
}

void Members::add_local_hops(int rank, Member& member) {
  const Groups groups = sending_.groups;
  const Pattern& pattern = *member.pattern;
  const Neighbours near = neighbours(groups, rank, seating_.map.per_island());
  const int first = groups.first(rank) + near.first * groups.stride;
  const int place = groups.place(rank) - near.first;
  const auto add = [&](int steps, double weight) {
    member.local.push_back(hop(rank, first + (place + steps) % near.count * groups.stride, weight));
  };
  const Node& node = seating_.cluster.node;

  if (node.scale_up == ScaleUp::kMesh && !pattern.to_all) {
    std::vector<int> places(near.count);
    for (int i = 0; i < near.count; ++i)
      places[i] = seating_.map.gpu_of(first + i * groups.stride) % node.gpus;
    const auto [entry, fresh] = mesh_rings_.try_emplace(places);
    if (fresh) entry->second = mesh_ring_shares(node, places);
    if (!entry->second.empty()) {
      for (int steps = 1; steps < near.count; ++steps) {
        const double share = entry->second[place][(place + steps) % near.count];
        if (share > 0) add(steps, pattern.local * share);
      }
      return;
    }
  }
  // A switch carries an all-to-all as it does a ring: the same bytes in and out of each port.
  const bool switched =
      node.scale_up == ScaleUp::kNvswitch && node.scale_up_domain == node.domain_gpus();
  const int peers = pattern.to_all && !switched ? near.count - 1 : 1;
  for (int steps = 1; steps <= peers; ++steps) add(steps, pattern.local / peers);
}

// Hops to the member in the same place in the next domain or, for an all-to-all, in every other.
void Members::add_remote_hops(int rank, Member& member) const {
  const Groups groups = sending_.groups;
  const int per_domain = seating_.map.per_island();
  Neighbours there = neighbours(groups, rank, per_domain);
  const int place = groups.place(rank) - there.first;
  const int own_count = there.count;
  const int peers = member.pattern->to_all ? member.shape.islands - 1 : 1;
  const auto at_place = [&, first = groups.first(rank)](int at) {
    return first + at * groups.stride;
  };
  for (int i = 0; i < peers; ++i) {
    there = neighbours(groups, at_place((there.first + there.count) % groups.size), per_domain);
    // Between domains with unequal numbers of members, the bytes spread over all the receiver's
    // NICs.
    const int receivers = there.count == own_count ? 1 : there.count;
    for (int k = 0; k < receivers; ++k) {
      member.others.push_back(hop(rank, at_place(there.first + (place + k) % there.count),
                                  member.pattern->remote / peers / receivers));
    }
  }
}

}  // namespace rackcast
