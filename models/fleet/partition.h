// Hosts of one pool that a job may span: the queue's own, or those that a service lends it.
#pragma once

#include <limits>
#include <optional>

#include "models/fleet/forecast.h"

namespace rackcast::fleet {

enum class HostState { kOpen, kDraining, kDown, kServing };

struct Partition {
  Partition(int pool_index, const HostPool& of, int hosts, bool forecasts)
      : pool(pool_index),
        spec(of),
        state(hosts),
        jobs_on(hosts),
        now(hosts, of),
        open(hosts, of),
        uplink_load(ceil_div(hosts, of.leaf_hosts)) {
    if (forecasts) forecast.emplace(hosts, of);
  }

  int hosts() const { return static_cast<int>(state.size()); }
  void set(int host, HostState to) {
    serving_hosts +=
        (to == HostState::kServing ? 1 : 0) - (state[host] == HostState::kServing ? 1 : 0);
    state[host] = to;
    const bool closed = to != HostState::kOpen;
    now.close(host, closed);
    open.close(host, closed);
    if (forecast) forecast->close(host, closed);
  }

  int pool;
  const HostPool& spec;
  std::vector<HostState> state;
  std::vector<std::vector<int>> jobs_on;  // each host
  Vacancy now;
  Vacancy open;  // as if nothing ran
  std::optional<Forecast> forecast;
  std::vector<double> uplink_load;  // of each row of leaves, in hosts' worth of NICs

  int busy_gpus = 0;
  int stranded_gpus = 0;  // in hosts that a job takes whole, and does not fill
  int preemptible_gpus = 0;
  int lowest_preemptible = std::numeric_limits<int>::max();  // of the priorities that have run here
  int serving_hosts = 0;
  Watts draw;  // above idle

  // Of a service's hosts.
  bool lent = false;
  int most_lent = 0;
  double longest_loan = 0;  // of that many
  double lent_until = 0;    // when the service next grows
};

}  // namespace rackcast::fleet
