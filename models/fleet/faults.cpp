#include "models/fleet/faults.h"

namespace rackcast::fleet {

HostFaults::HostFaults(const ClusterModel& model, std::deque<Partition>& partitions,
                       std::uint64_t seed, Outcome& outcome)
    : model_(model), outcome_(outcome) {
  if (!model.failures) return;
  for (Partition& partition : partitions) {
    const HostPool& pool = partition.spec;
    const std::uint64_t own =
        mix(mix(seed, partition.pool), partition.lent ? first_host_.size() + 1 : 0);
    first_host_[&partition] = static_cast<int>(hosts_.size());
    for (int index = 0; index < partition.hosts(); ++index) {
      const int id = static_cast<int>(hosts_.size());
      Rng& rng = hosts_.emplace_back(Host{&partition, index, Rng(mix(own, index))}).rng;
      if (pool.on_site && rng.uniform() < share_down(pool.reliability, pool.host_gpus)) {
        partition.set(index, HostState::kDown);
        events_.schedule({repair_left(pool.reliability.repair_time, rng).value, id});
      } else {
        await_fault(id, 0);
      }
    }
  }
}

void HostFaults::await_fault(int id, double now) {
  Host& host = hosts_[id];
  const HostPool& pool = host.partition->spec;
  const Seconds mean = pool.reliability.gpu_mtbf / pool.host_gpus / (1 + kDrainsPerInterruption);
  events_.schedule({now + mean.value * host.rng.exponential(), id});
}

void HostFaults::repair(int id, double now) {
  Host& host = hosts_[id];
  host.partition->set(host.index, HostState::kDown);
  events_.schedule(
      {now + repair_length(host.partition->spec.reliability.repair_time, host.rng).value, id});
}

// A provider replaces a rented host at once.
void HostFaults::strike(int id, RunningJobs& running, double now) {
  Host& host = hosts_[id];
  Partition& partition = *host.partition;
  const std::vector<int>& jobs = partition.jobs_on[host.index];
  const double luck = host.rng.uniform() * (1 + kDrainsPerInterruption);
  double gpu = host.rng.uniform() * partition.spec.host_gpus;
  if (luck < kHardwareShare) {
    running.stop_all_on(partition, host.index, Stop::kFailed, now);
  } else if (luck < 1) {
    // A fault of software stops only the job on that GPU.
    for (const int slot : jobs) {
      gpu -= running[slot].option->shape.each;
      if (gpu >= 0) continue;
      running.stop(slot, Stop::kFailed, now);
      break;
    }
    return await_fault(id, now);
  }
  if (!partition.spec.on_site) return await_fault(id, now);
  if (model_.ends_with_last_job || now < model_.period.value)
    ++outcome_.pools[partition.pool].faults;
  if (jobs.empty()) return repair(id, now);
  partition.set(host.index, HostState::kDraining);
}

void HostFaults::play_until(RunningJobs& running, double now) {
  events_.run_until(now, [&](const Event& event) {
    const Host& host = hosts_[event.host];
    if (host.partition->state[host.index] != HostState::kDown)
      return strike(event.host, running, now);
    host.partition->set(host.index, HostState::kOpen);
    await_fault(event.host, now);
  });
}

void HostFaults::collect(RunningJobs& running, double now) {
  for (const auto& [partition, index] : running.drained())
    repair(first_host_.at(partition) + index, now);
  running.drained().clear();
}

}  // namespace rackcast::fleet
