#include "models/parallel/ranks.h"

#include <algorithm>
#include <numeric>

namespace rackcast {
namespace {

// The largest share that lines up with every group and divides the ranks. Failing that, the one
// that lines up with most of the innermost groups, on the fewest domains, filled most evenly.
int share_of_domain(int domain, int domains, int ranks, const std::vector<int>& spans) {
  const auto merit = [&](int share) {
    const auto astride =
        std::find_if(spans.begin(), spans.end(), [&](int span) { return !nested(span, share); });
    return std::tuple(astride == spans.end() && ranks % share == 0, astride - spans.begin(),
                      -ceil_div(ranks, share));
  };
  int best = domain;
  for (int share = domain; 2 * share >= domain && ceil_div(ranks, share) <= domains; --share) {
    if (merit(share) >= merit(best)) best = share;
  }
  return best;
}

}  // namespace

Groups groups_of(const Job& job, ProcessGroup peers) {
  const Parallel& p = job.parallel;
  switch (peers) {
    case ProcessGroup::kTensor:
      return {1, p.tp};
    case ProcessGroup::kContext:
      return {p.tp, p.cp};
    case ProcessGroup::kExpert:
      return {p.expert_tp, p.ep};
    case ProcessGroup::kExpertTensor:
      return {1, p.expert_tp};
    case ProcessGroup::kAll:
      return {1, job.training.gpus};
    default:
      return {};
  }
}

DataGroups data_groups(const Job& job, bool experts) {
  const Parallel& p = job.parallel;
  const int stride = experts ? job.expert_span() : p.tp;
  // A checkpoint is sized before the layout is checked against the GPUs, which may be too few.
  const int replicas = std::max(job.stage_ranks() / stride, 1);
  int shard = p.zero == 0 && !job.has_bf16_optimizer() ? 1 : replicas;
  if (p.zero > 0 && p.shard_group > 0) {
    shard = std::gcd(replicas, std::max(p.shard_group * p.tp / stride, 1));
  }
  return {{stride, shard}, {stride * shard, replicas / shard}};
}

int lockstep_ranks(const Job& job) {
  if (!job.has_network()) return job.training.gpus;  // a phase's exchanges span them all
  return std::lcm(job.parallel.tp * job.parallel.cp, job.expert_span());
}

std::vector<int> group_spans(const Job& job) {
  return {job.parallel.tp,
          job.parallel.tp * job.parallel.cp,
          job.expert_span(),
          data_groups(job, false).shard.span(),
          data_groups(job, true).shard.span(),
          job.stage_ranks()};
}

RankMap::RankMap(const Cluster& cluster, int ranks, const std::vector<int>& spans)
    : domain_gpus_(cluster.node.domain_gpus()), per_domain_(domain_gpus_) {
  const int whole_domains = cluster.installed_gpus() / domain_gpus_;
  if (domain_gpus_ > kLargestFilledDomain && ranks > domain_gpus_)
    per_domain_ = share_of_domain(domain_gpus_, whole_domains, ranks, spans);
  if (cluster.placement == Placement::kScattered) {
    order_.resize(cluster.domains());
    std::iota(order_.begin(), order_.end(), 0);
    for (int i = whole_domains - 1; i > 0; --i) {
      std::swap(order_[i], order_[mix(cluster.seed, i) % (i + 1)]);
    }
  }
}

}  // namespace rackcast
