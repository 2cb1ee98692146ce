#include "models/replay/comm_timer.h"

#include "models/parallel/traffic.h"

namespace rackcast::chakra {

Seconds CommTimer::time_of(Groups groups, const Message& message) {
  if (groups.size < 2) return {};
  if (1.0 * groups.stride * groups.size > cluster_.installed_gpus())
    groups.stride = std::max(cluster_.installed_gpus() / groups.size, 1);
  const auto [time, fresh] =
      known_.try_emplace({groups.stride, groups.size, message.op, message.size.value});
  if (!fresh) return time->second;
  const std::vector<int> spans{groups.span()};
  const Network network(cluster_, false);
  const RankMap map(cluster_, groups.span(), spans);
  sim::TaskGraph graph;
  Traffic traffic(cluster_, network, map,
                  folded_ranks(groups.span(), spans, cluster_, network, map), {}, graph);
  return time->second = traffic.time_alone(groups, message);
}

// A rooted collective moves as much through its root as the unrooted one does through every rank.
Seconds CommTimer::group_call(const TraceNode& node, Groups groups) {
  const Bytes size{std::max(static_cast<double>(node.bytes), 1.0)};
  switch (node.comm) {
    case CommKind::kAllReduce:
    case CommKind::kBarrier:
      return time_of(groups, {Collective::kAllReduce, size});
    case CommKind::kAllGather:
    case CommKind::kGather:
      return time_of(groups, {Collective::kAllGather, size * groups.size});
    case CommKind::kBroadcast:
      return time_of(groups, {Collective::kAllGather, size});
    case CommKind::kAllToAll:
      return time_of(groups, {Collective::kAllToAll, size});
    default:
      return time_of(groups, {Collective::kReduceScatter, size});
  }
}

Seconds CommTimer::send(std::uint64_t bytes, int from, int to) {
  if (from == to) return {};
  const int domain = cluster_.node.domain_gpus();
  const int apart = std::abs(from / domain - to / domain);
  return time_of({std::max(apart * domain, 1), 2},
                 {Collective::kSendRecv, Bytes{std::max(static_cast<double>(bytes), 1.0)}});
}

}  // namespace rackcast::chakra
