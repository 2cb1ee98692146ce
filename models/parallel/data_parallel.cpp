#include "models/parallel/data_parallel.h"

#include <algorithm>

#include "models/parallel/memory.h"

namespace rackcast {
namespace {

// Quoted: Megatron Core's buckets hold at least 40 million parameters, and a million for each rank
// of the ring, so that no step of it is bound by latency.
constexpr double kSmallestBucket = 40e6;
constexpr double kBucketPerRank = 1e6;

double bucket_parameters(const Job& job, int ring) {
  const Bytes size = job.software.bucket_size;
  return size > Bytes{} ? size / bytes_per_parameter(job).gradients
                        : std::max(kSmallestBucket, kBucketPerRank * ring);
}

template <class Add>
void for_each_kind(const Job& job, Parameters parameters, Add add) {
  const int held = job.parallel.stages_held();
  if (parameters.dense > 0) add(data_groups(job, false), parameters.dense * held);
  if (parameters.expert > 0) add(data_groups(job, true), parameters.expert * held);
}

}  // namespace

std::vector<Bucket> buckets_of(const Job& job, const Stages& stages, int chunk) {
  const std::span<const int> blocks = stages.chunks[chunk];
  const int count = static_cast<int>(blocks.size());
  const int ring = job.stage_ranks() / job.parallel.tp;
  if (count == 0 || ring == 1 || !(job.software.overlap_dp || job.shards_within_step())) {
    return {{0, count, stages.parameters(blocks)}};
  }
  // Sharded weights travel a block at a time, as FSDP wraps them.
  const double enough = job.parallel.zero == 3 ? 1 : bucket_parameters(job, ring);
  std::vector<Bucket> buckets;
  for (int first = 0, end = 1; end <= count; ++end) {
    const Parameters held = stages.parameters(blocks.subspan(first, end - first));
    if (held.total() < enough && end < count) continue;
    buckets.push_back({first, end - first, held});
    first = end;
  }
  return buckets;
}

std::vector<DataCollective> gather_weights(const Job& job, Parameters parameters) {
  // Weights with one FP8 scale for the whole tensor can travel already cast.
  const bool sent_in_fp8 =
      job.training.precision == Precision::kFp8 && job.training.fp8_scaling <= Fp8Scaling::kDelayed;
  const Bytes each = sent_in_fp8 ? Bytes{1} : bytes_per_parameter(job).weights;
  std::vector<DataCollective> collectives;
  for_each_kind(job, parameters, [&](DataGroups groups, double count) {
    if (groups.shard.size > 1) {
      collectives.push_back({groups.shard, {Collective::kAllGather, each * count}});
    }
  });
  const Groups shard = data_groups(job, false).shard;
  if (parameters.frozen > Bytes{} && job.shards_within_step() && job.parallel.zero == 3 &&
      shard.size > 1) {
    collectives.push_back({shard, {Collective::kAllGather, parameters.frozen}});
  }
  return collectives;
}

std::vector<DataCollective> reduce_gradients(const Job& job, Parameters parameters, bool last) {
  const Bytes each = bytes_per_parameter(job).gradients;
  // Quoted: below stage 3, DeepSpeed all-reduces each bucket and then keeps its share
  // (use_multi_rank_bucket_allreduce, in deepspeed/runtime/zero/stage_1_and_2.py).
  const bool whole = job.software.sharder == Sharder::kDeepSpeed && job.parallel.zero < 3;
  const Collective reduction = whole ? Collective::kAllReduce : Collective::kReduceScatter;
  std::vector<DataCollective> collectives;
  for_each_kind(job, parameters, [&](DataGroups groups, double count) {
    if (groups.shard.size > 1) collectives.push_back({groups.shard, {reduction, each * count}});
    if (groups.copies.size > 1 && last) {
      collectives.push_back(
          {groups.copies, {Collective::kAllReduce, each * count / groups.shard.size}});
    }
  });
  return collectives;
}

bool has_own_stream(const DataCollective& collective, const Job& job) {
  return collective.message.op == Collective::kAllReduce && job.parallel.zero == 3 &&
         job.software.overlap_dp && data_groups(job, false).shard.size > 1;
}

}  // namespace rackcast
