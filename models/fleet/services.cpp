#include "models/fleet/services.h"

#include <algorithm>
#include <utility>

namespace rackcast::fleet {
namespace {

constexpr double kRounding = 1e-9;
// Spares cover this many standard deviations above the mean count of hosts that are down.
constexpr double kSpareDeviations = 2;

double gpus_for(const ServiceSize& size, double share) {
  const auto needed = [&](int at_peak) {
    return std::ceil(std::max(share * at_peak - kRounding, 0.0));
  };
  return needed(size.replicas) * size.replica_gpus + needed(size.workers) * size.worker_gpus;
}

int hosts_for(const ServiceSize& size, const HostPool& pool, double share) {
  return static_cast<int>(std::ceil(gpus_for(size, share) / pool.host_gpus - kRounding));
}

double share_on(const ServiceSize& size, const HostPool& pool, int hosts) {
  const double gpus = hosts * pool.host_gpus + kRounding;
  const auto most = static_cast<int>(gpus / size.replica_gpus);
  if (size.workers == 0) return 1.0 * most / size.replicas;
  double best = 0;
  for (int replicas = 1; replicas <= most; ++replicas) {
    const double workers = std::floor((gpus - replicas * size.replica_gpus) / size.worker_gpus);
    best = std::max(best, std::min(1.0 * replicas / size.replicas, workers / size.workers));
  }
  return best;
}

// Until the load is next above that of this hour.
double hours_to_rise(const std::vector<double>& curve, int hour) {
  for (int ahead = 1; ahead < kHoursInDay; ++ahead) {
    if (curve[(hour + ahead) % kHoursInDay] > curve[(hour + ahead - 1) % kHoursInDay]) return ahead;
  }
  return curve[hour] > curve[(hour + kHoursInDay - 1) % kHoursInDay] ? kHoursInDay : INFINITY;
}

// Empty hosts are taken first, and then those whose jobs can all be preempted.
void hold(Partition& partition, int wanted, RunningJobs& running, double now) {
  for (int host = 0; host < partition.hosts() && partition.serving_hosts > wanted; ++host) {
    if (partition.state[host] == HostState::kServing) partition.set(host, HostState::kOpen);
  }
  const auto yields = [&](int slot) { return running[slot].line->kind->preemptible; };
  for (const bool evicts : {false, true}) {
    for (int host = partition.hosts(); host-- > 0 && partition.serving_hosts < wanted;) {
      const std::vector<int>& jobs = partition.jobs_on[host];
      if (partition.state[host] != HostState::kOpen ||
          !(evicts ? std::all_of(jobs.begin(), jobs.end(), yields) : jobs.empty()))
        continue;
      running.stop_all_on(partition, host, Stop::kPreempted, now);
      partition.set(host, HostState::kServing);
    }
  }
}

}  // namespace

Services::Services(const ClusterModel& model, std::deque<Partition>& partitions,
                   std::vector<int>& hosts_left, Outcome& outcome)
    : model_(model), outcome_(outcome) {
  for (const DailyService& service : model.services)
    reserve(all_.emplace_back(Held{&service}), partitions, hosts_left);
  if (!all_.empty()) next_change_ = 0;
}

// Spares never take more than half of what is left. Hosts on demand cost nothing until they are
// used, so one more replica's worth stands in for those that are down.
void Services::reserve(Held& held, std::deque<Partition>& partitions,
                       std::vector<int>& hosts_left) {
  const DailyService& service = *held.service;
  const std::vector<double>& curve = service.curve;
  const double peak = *std::max_element(curve.begin(), curve.end());
  const double trough = *std::min_element(curve.begin(), curve.end());
  double placed = 0;
  for (const bool on_demand : {false, true}) {
    for (const ServiceSize& size : service.sizes) {
      const HostPool& pool = model_.pools[size.pool];
      int& left = hosts_left[size.pool];
      if (pool.on_demand != on_demand) continue;
      const double wanted = peak * (on_demand ? 1 : 1 - service.rented_share) - placed;
      int hosts = std::min(hosts_for(size, pool, wanted), left);
      const double share = share_on(size, pool, hosts);
      if (share <= 0) continue;
      if (model_.failures && (pool.on_site || placed > 0)) {
        const double down = hosts * share_down(pool.reliability, pool.host_gpus);
        const int spares =
            on_demand ? hosts_for(size, pool, 1.0 / size.replicas)
                      : static_cast<int>(std::ceil(down + kSpareDeviations * std::sqrt(down)));
        hosts += std::min(spares, (left - hosts) / 2);
      }
      left -= hosts;
      Partition& partition = partitions.emplace_back(size.pool, pool, hosts, false);
      partition.lent = true;
      partition.most_lent =
          on_demand ? 0 : std::max(hosts - hosts_for(size, pool, trough - placed), 0);
      for (int hour = 0; hour < kHoursInDay; ++hour) {
        if (curve[hour] > trough) continue;
        partition.longest_loan =
            std::max(partition.longest_loan, hours_to_rise(curve, hour) * kHourSeconds);
      }
      held.holdings.push_back({&size, &partition});
      placed += share;
    }
  }
  outcome_.demands[service.demand].peak_held = peak > 0 ? std::min(placed / peak, 1.0) : 1;
}

void Services::account(double now) {
  const double until = model_.ends_with_last_job ? now : std::min(now, model_.period.value);
  const double seconds = until - std::exchange(counted_to_, until);
  for (const Held& held : all_) {
    DemandUse& use = outcome_.demands[held.service->demand];
    use.asked += held.asked * seconds;
    use.served += held.served * seconds;
    for (const auto& [size, partition, draw] : held.holdings) {
      use.gpu_seconds[size->pool] += partition->serving_hosts * partition->spec.host_gpus * seconds;
      use.energy[size->pool] += draw * Seconds{seconds};
    }
  }
}

void Services::rebalance(RunningJobs& running, double now) {
  if (all_.empty()) return;
  const double hours = std::floor(now / kHourSeconds);
  const int hour = static_cast<int>(std::fmod(hours, kHoursInDay));
  next_change_ = (hours + 1) * kHourSeconds;
  for (Held& held : all_) {
    double left = held.asked = held.service->curve[hour];
    const double rise = (hours + hours_to_rise(held.service->curve, hour)) * kHourSeconds;
    for (auto& [size, partition, draw] : held.holdings) {
      const HostPool& pool = partition->spec;
      hold(*partition, hosts_for(*size, pool, left), running, now);
      const double share = share_on(*size, pool, partition->serving_hosts);

      partition->draw -=
          std::exchange(draw, size->gpu_draw * gpus_for(*size, std::min(share, left)));
      partition->draw += draw;
      partition->lent_until = rise;
      left -= share;
    }
    held.served = held.asked - (left > kRounding ? left : 0);
  }
}

}  // namespace rackcast::fleet
