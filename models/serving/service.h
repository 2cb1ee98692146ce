// A served model under its load, on all its replicas.
#pragma once

#include "models/parallel/step.h"
#include "models/serving/batching.h"

namespace rackcast {

struct Service {
  Served served;  // by one lane
  int lanes = 1;
  int batch = 1;  // the most sequences that a replica runs at once
  int max_batch = 1;
  double requests_per_s = 0;  // of one replica, as played
  // The most that one replica serves within the limits; none if even a lone request breaks them.
  double most_requests_per_s = 0;
  std::string breach;  // of a limit, or of what the replicas can serve at all

  double tokens_per_s(const Job& job) const { return requests_per_s * job.inference.output_len; }
};

// At the job's rate; or with its batch of clients; or with as many as memory and its limits allow.
// A load that cannot be served at all is played at the most that can. If a sequence does not fit in
// memory, it is played as if it did.
Service serve(const Job& job, const Cluster& cluster);

// One replica with this many clients, who queue if they are more than it can run.
Service serve_clients(const Job& job, const Cluster& cluster, int clients);

// The mean iteration of a replica, idle time included.
Step step_of(const Service& service, const Job& job, const Cluster& cluster);

}  // namespace rackcast
