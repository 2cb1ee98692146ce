#include "models/parallel/rank_set.h"

#include <algorithm>
#include <numeric>

namespace rackcast {

namespace {

bool line_up(const std::vector<int>& spans, int block) {
  return std::all_of(spans.begin(), spans.end(), [&](int span) { return nested(span, block); });
}

// The whole stage, if nothing shorter repeats.
int repeating_ranks(int stage, const std::vector<int>& spans, const std::vector<int>& blocks,
                    int period) {
  std::int64_t window = period;
  for (const int span : spans) {
    for (const int block : blocks) {
      if (!nested(span, block))
        window = std::min<std::int64_t>(std::lcm(window, std::int64_t{span}), stage + 1);
    }
  }
  return stage % window == 0 ? static_cast<int>(window) : stage;
}

}  // namespace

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
  for (const int block : blocks) ranks.exact = ranks.exact && line_up(spans, block);
  ranks.window = ranks.lane = repeating_ranks(stage, spans, blocks, *period);
  return ranks;
}

LocalRanks local_ranks(RankSet ranks, const std::vector<int>& spans, const Cluster& cluster,
                       const RankMap& map) {
  const LocalRanks all{ranks, ranks.window};
  if (!ranks.folded || cluster.fabric.sites > 1 || cluster.fabric.routing == Routing::kEcmp ||
      cluster.has_local_faults())
    return all;
  const int domain = map.per_island();
  const int window = repeating_ranks(ranks.stage, spans, {domain}, domain);
  if (window < ranks.stage)
    return ranks.window % window == 0 ? LocalRanks{{ranks.stage, window}, window} : all;
  std::int64_t period = domain;
  int widest = 1;
  for (const int span : spans) {
    if (span == ranks.stage) continue;
    period = std::min<std::int64_t>(std::lcm(period, std::int64_t{span}), ranks.stage);
    widest = std::max(widest, span);
  }
  const int margin = 2 * std::max(domain, widest);
  if (ranks.window < ranks.stage || period + 2 * std::int64_t{margin} >= ranks.stage) return all;
  return {ranks, static_cast<int>(period) + margin, margin};
}

}  // namespace rackcast
