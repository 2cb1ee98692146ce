// The collectives that keep a stage's replicas in step, bucket by bucket.
#pragma once

#include <span>

#include "models/parallel/ranks.h"
#include "models/parallel/stages.h"

namespace rackcast {

// A run of a chunk's blocks whose parameters travel together.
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

// Brings a bucket's weights from the GPUs that share them.
std::vector<DataCollective> gather_weights(const Job& job, Parameters parameters);
// Sums a bucket's gradients onto their shards and, after the `last` microbatch, across the copies.
std::vector<DataCollective> reduce_gradients(const Job& job, Parameters parameters, bool last);

}  // namespace rackcast
