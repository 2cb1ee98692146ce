// Process groups, and the GPUs on which their ranks sit.
#pragma once

#include <vector>

#include "models/hardware/cluster.h"
#include "models/layers/block.h"

namespace rackcast {

// A family of process groups, each of `size` ranks that lie `stride` apart.
struct Groups {
  int stride = 1;
  int size = 1;

  int span() const { return stride * size; }
  int place(int rank) const { return rank / stride % size; }
  int first(int rank) const { return rank - place(rank) * stride; }
  // The member `steps` places on, round the ring.
  int shifted(int rank, int steps) const {
    return first(rank) + (place(rank) + steps + size) % size * stride;
  }
};

Groups groups_of(const Job& job, ProcessGroup peers);

// The ranks that hold the same parameters. A `shard` group splits one copy under ZeRO, and a
// `copies` group links the same shard of every copy.
struct DataGroups {
  Groups shard;
  Groups copies;
};
DataGroups data_groups(const Job& job, bool experts);

// How many consecutive ranks a pass's collectives hold in lockstep.
int lockstep_ranks(const Job& job);

// For each kind of process group, the number of consecutive ranks that one group spans.
std::vector<int> group_spans(const Job& job);

class RankMap {
 public:
  // In a large NVLink domain, a job uses the most GPUs that line up with its `spans`.
  RankMap(const Cluster& cluster, int ranks, const std::vector<int>& spans);

  int gpu_of(int rank) const {
    if (per_domain_ == domain_gpus_ && order_.empty()) return rank;
    const int domain = rank / per_domain_;
    return (order_.empty() ? domain : order_[domain]) * domain_gpus_ + rank % per_domain_;
  }
  // The job's ranks in each node or NVLink domain.
  int per_island() const { return per_domain_; }
  bool scattered() const { return !order_.empty(); }

 private:
  int domain_gpus_;
  int per_domain_;
  std::vector<int> order_;
};

// Domains larger than this are racks, which jobs seldom fill.
inline constexpr int kLargestFilledDomain = 16;

}  // namespace rackcast
