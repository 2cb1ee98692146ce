#include "models/fleet/simulation.h"

#include <algorithm>

#include "models/fleet/faults.h"
#include "models/fleet/ledger.h"
#include "models/fleet/scheduler.h"
#include "models/fleet/services.h"

namespace rackcast::fleet {
namespace {

// It gives up when nothing has arrived or ended for this long, and this many of the longest job.
constexpr double kPatience = 365 * kDay.value;
constexpr double kPatienceInJobs = 10;
constexpr int kEventsInPulse = 1 << 14;

Outcome blank_outcome(const ClusterModel& model, std::size_t jobs) {
  const std::size_t pools = model.pools.size();
  return {{},
          std::vector<JobFate>(jobs),
          std::vector<PoolUse>(pools),
          {model.classes.size(), DemandUse{std::vector<double>(pools), std::vector<Joules>(pools)}},
          {}};
}

std::vector<int> hosts_of(const ClusterModel& model) {
  std::vector<int> hosts(model.pools.size());
  std::transform(model.pools.begin(), model.pools.end(), hosts.begin(),
                 [](const HostPool& pool) { return pool.hosts; });
  return hosts;
}

class Year {
 public:
  Year(const ClusterModel& model, const std::vector<Arrival>& arrivals)
      : model_(model),
        arrivals_(arrivals),
        outcome_(blank_outcome(model, arrivals.size())),
        hosts_left_(hosts_of(model)),
        services_(model, partitions_, hosts_left_, outcome_),
        queue_(model, partitions_),
        running_(model, arrivals, queue_, outcome_),
        scheduler_(model.policy, partitions_, queue_, running_),
        ledger_(model, partitions_, outcome_) {
    for (int pool = 0; pool < std::ssize(model.pools); ++pool) {
      if (hosts_left_[pool] > 0)
        partitions_.emplace_back(pool, model.pools[pool], hosts_left_[pool],
                                 backfills(model.policy));
    }
  }

  Outcome play(std::uint64_t seed, const std::function<void()>& pulse) && {
    HostFaults faults(model_, partitions_, seed, outcome_);
    double now = 0;
    for (std::int64_t events = 1;; ++events) {
      if (pulse && events % kEventsInPulse == 0) pulse();
      const bool more = next_ < std::ssize(arrivals_);
      const double next = std::min({more ? arrivals_[next_].time : INFINITY, running_.next_end(),
                                    faults.next(), services_.next_change()});
      const bool done =
          !more && (running_.next_end() == INFINITY && queue_.waiting_gpus() == 0
                        ? next >= model_.period.value
                        : next > std::max(model_.period.value, last_progress_ + patience_));
      if (done) break;
      advance(now = next);
      if (running_.finish_by(now)) last_progress_ = now;
      if (std::min(faults.next(), services_.next_change()) <= now) {
        services_.account(now);
        faults.play_until(running_, now);
        services_.rebalance(running_, now);
      }
      while (next_ < std::ssize(arrivals_) && arrivals_[next_].time <= now) admit(next_++);
      scheduler_.run(now);
      faults.collect(running_, now);
    }
    close(std::max(now, model_.period.value));
    return std::move(outcome_);
  }

 private:
  void advance(double now) { ledger_.advance(now, queue_.waiting_gpus()); }

  void admit(int index) {
    const QueuedJob& job = *arrivals_[index].job;
    Line& line = queue_.line_of(job);
    DemandUse& use = outcome_.demands[job.demand];
    last_progress_ = arrivals_[index].time;
    if (line.options.empty() || job.limit > line.longest) {
      ++use.unfit;
      return;
    }
    ++use.unfinished;
    outcome_.fates[index].wait = 0;
    for (const Option& option : line.options)
      patience_ = std::max(patience_, kPatience + kPatienceInJobs * job.run * option.stretch());
    queue_.add(line, {model_.policy == Policy::kSjf ? job.run : 0, index, job.run, job.limit,
                      arrivals_[index].time});
  }

  // A job that never started has waited until the end.
  void close(double end) {
    advance(end);
    services_.account(end);
    for (int slot = 0; slot < running_.slots(); ++slot) {
      if (running_[slot].line != nullptr) running_.stop(slot, Stop::kFailed, end);
    }
    for (std::size_t i = 0; i < arrivals_.size(); ++i) {
      JobFate& fate = outcome_.fates[i];
      if (fate.wait == 0 && fate.pool < 0) fate.wait = end - arrivals_[i].time;
    }
    ledger_.close();
  }

  const ClusterModel& model_;
  const std::vector<Arrival>& arrivals_;
  Outcome outcome_;
  std::deque<Partition> partitions_;
  std::vector<int> hosts_left_;
  Services services_;
  Queue queue_;
  RunningJobs running_;
  Scheduler scheduler_;
  Ledger ledger_;
  int next_ = 0;  // of the arrivals
  double last_progress_ = 0;
  double patience_ = kPatience;
};

}  // namespace

Outcome simulate(const ClusterModel& model, const std::vector<Arrival>& arrivals,
                 std::uint64_t seed, const std::function<void()>& pulse) {
  return Year(model, arrivals).play(seed, pulse);
}

}  // namespace rackcast::fleet
