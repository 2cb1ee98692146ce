// The data-parallel collectives of a stage, bucket by bucket.
#pragma once

#include <span>

#include "models/parallel/ranks.h"
#include "models/parallel/stages.h"

namespace rackcast {

// Consecutive blocks of a chunk, whose parameters share one collective.
struct Bucket {
  int first = 0;
  int count = 0;
  Parameters parameters;
};

// In forward order.
std::vector<Bucket> buckets_of(const Job& job, const Stages& stages, int chunk);

struct DataCollective {
  Groups groups;
  Message message;
};

// All-gathers a bucket's weights from the GPUs that hold its shards.
std::vector<DataCollective> gather_weights(const Job& job, Parameters parameters);
// Sums a bucket's gradients onto their shards and, after the `last` microbatch, across the copies.
std::vector<DataCollective> reduce_gradients(const Job& job, Parameters parameters, bool last);
// True of hybrid sharding's all-reduce, which the collectives that follow do not wait for.
bool has_own_stream(const DataCollective& collective, const Job& job);

}  // namespace rackcast
