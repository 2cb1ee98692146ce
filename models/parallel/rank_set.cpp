#include "models/parallel/rank_set.h"

#include <algorithm>
#include <numeric>

namespace rackcast {

RankSet every_rank(int stage, int lockstep) { return {stage, stage, lockstep, false, true}; }

RankSet folded_ranks(int stage, const std::vector<int>& spans, const Cluster& cluster,
                     const Network& network, const RankMap& map) {
  RankSet ranks{stage, stage, stage, true, false};
  std::vector<int> blocks = network.block_sizes();
  std::optional<int> period = network.period();
  if (blocks.size() == 1) {
    blocks = {map.per_island()};
    if (period) period = map.per_island();
  } else if (map.scattered() || map.per_island() != cluster.node.domain_gpus()) {
    period.reset();
  }
  if (!period) return ranks;

  // Inside PCIe trees and uneven meshes, some groups have better links than others.
  const Node& node = cluster.node;
  const bool alike = node.scale_up_domain >= node.gpus &&
                     (node.scale_up == ScaleUp::kNvswitch ||
                      (node.scale_up == ScaleUp::kMesh && node.mesh_links.empty()));
  ranks.exact = !cluster.has_local_faults() &&
                (alike || std::all_of(spans.begin(), spans.end(),
                                      [&](int span) { return span == 1 || span == stage; }));
  std::int64_t window = *period;
  for (const int span : spans) {
    for (const int block : blocks) {
      if (nested(span, block)) continue;
      ranks.exact = false;
      window = std::min<std::int64_t>(std::lcm(window, std::int64_t{span}), stage + 1);
    }
  }
  if (stage % window == 0) ranks.window = ranks.lane = static_cast<int>(window);
  return ranks;
}

}  // namespace rackcast
