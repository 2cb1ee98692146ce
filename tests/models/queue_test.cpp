// A shared cluster's queue, against a plain scheduler, closed forms and conservation.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "models/fleet/arrivals.h"
#include "models/fleet/simulation.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

using fleet::ClusterModel;
using fleet::GpuUse;
using fleet::Outcome;
using fleet::Policy;
using fleet::QueuedJob;
using Jobs = std::vector<QueuedJob>;
using testing::ElementsAre;

ClusterModel cluster_of(int hosts, int host_gpus, Policy policy) {
  return {.pools = {{.hosts = hosts, .host_gpus = host_gpus, .leaf_hosts = hosts}},
          .classes = {{{fleet::Execution{}}}},
          .policy = policy,
          .period = Seconds{1},
          .ends_with_last_job = true};
}

QueuedJob job_of(double submit, double run, int gpus, int demand = 0, int user = 0) {
  return {submit, run, run, -1, gpus, user, demand};
}

Outcome played(const ClusterModel& model, const Jobs& jobs, std::uint64_t seed = 0) {
  std::vector<fleet::Arrival> arrivals;
  for (const QueuedJob& job : jobs) arrivals.push_back({job.submit, &job});
  return fleet::simulate(model, arrivals, seed);
}

std::vector<double> waits_in(const Outcome& outcome) {
  std::vector<double> waits;
  for (const fleet::JobFate& fate : outcome.fates) waits.push_back(fate.wait);
  return waits;
}

// The rules as they are written, with everything counted afresh at each event.
class PlainScheduler {
 public:
  PlainScheduler(const Jobs& jobs, int hosts, Policy policy)
      : jobs_(jobs), policy_(policy), free_(hosts, 8), waits_(jobs.size()) {}

  std::vector<double> waits() && {
    for (std::size_t next = 0; next < jobs_.size() || !running_.empty();) {
      now_ = next < jobs_.size() ? jobs_[next].submit : INFINITY;
      for (const Run& run : running_) now_ = std::min(now_, run.end);
      std::erase_if(running_, [&](const Run& run) {
        if (run.end <= now_) move(free_, run, 1);
        return run.end <= now_;
      });
      while (next < jobs_.size() && jobs_[next].submit <= now_) line_.push_back(next++);
      schedule();
    }
    return waits_;
  }

 private:
  struct Run {
    double end;
    double limit;
    int each;
    std::vector<int> hosts;
  };

  static void move(std::vector<int>& free, const Run& run, int sign) {
    for (const int host : run.hosts) free[host] += sign * run.each;
  }

  std::optional<Run> place(const std::vector<int>& free, const QueuedJob& job) const {
    Run run{now_ + job.run, now_ + job.limit, std::min(job.gpus, 8), {}};
    for (int room = run.each; room <= 8; ++room) {
      for (int host = 0; host < std::ssize(free); ++host) {
        if (free[host] != room) continue;
        run.hosts.push_back(host);
        if (std::ssize(run.hosts) * 8 >= job.gpus) return run;
      }
    }
    return std::nullopt;
  }

  void start(std::size_t at, const Run& run) {
    waits_[line_[at]] = now_ - jobs_[line_[at]].submit;
    move(free_, running_.emplace_back(run), -1);
    line_.erase(line_.begin() + at);
  }

  std::vector<int> free_at(double time) const {
    std::vector<int> free = free_;
    for (const Run& run : running_) move(free, run, run.limit <= time ? 1 : 0);
    return free;
  }

  void schedule() {
    if (policy_ == Policy::kSjf) {
      std::stable_sort(line_.begin(), line_.end(),
                       [&](auto a, auto b) { return jobs_[a].run < jobs_[b].run; });
    }
    while (!line_.empty()) {
      const std::optional<Run> run = place(free_, jobs_[line_[0]]);
      if (!run) break;
      start(0, *run);
    }
    if (policy_ != Policy::kEasy || line_.empty()) return;
    const QueuedJob& head = jobs_[line_[0]];
    double shadow = INFINITY;
    for (const Run& run : running_) {
      if (place(free_at(run.limit), head)) shadow = std::min(shadow, run.limit);
    }
    for (std::size_t at = 1; at < line_.size(); ++at) {
      const std::optional<Run> run = place(free_, jobs_[line_[at]]);
      if (!run) continue;
      std::vector<int> then = free_at(shadow);
      move(then, *run, -1);
      if (run->limit > shadow && !place(then, head)) continue;
      start(at, *run);
      at = 0;
    }
  }

  const Jobs& jobs_;
  Policy policy_;
  std::vector<int> free_;
  std::vector<double> waits_;
  std::vector<std::size_t> line_;
  std::vector<Run> running_;
  double now_ = 0;
};

Jobs random_jobs(Random& random, int count, int demands = 1, double scale = 1) {
  Jobs jobs;
  double time = 0;
  while (std::ssize(jobs) < count) {
    jobs.push_back(job_of(time, scale * (1 + random.below(60)),
                          random.pick({1, 1, 2, 3, 4, 8, 8, 12, 16, 32}), random.below(demands),
                          random.below(4)));
    jobs.back().limit *= random.pick({1, 2, 5});
    time += scale * random.below(12);
  }
  return jobs;
}

TEST(Queue, EveryWaitEqualsThatOfAPlainScheduler) {
  for (unsigned seed = 0; seed < 30 * test_scale(); ++seed) {
    Random random(seed);
    const int hosts = 4 + random.below(8);
    const Jobs jobs = random_jobs(random, 150);
    for (const Policy policy : {Policy::kFifo, Policy::kEasy, Policy::kSjf}) {
      ASSERT_EQ(waits_in(played(cluster_of(hosts, 8, policy), jobs)),
                PlainScheduler(jobs, hosts, policy).waits())
          << "seed " << seed << ", " << name_of(policy);
    }
  }
}

TEST(Queue, MeanWaitIsErlangCs) {
  constexpr int kServers = 8;
  constexpr double kOffered = 6;
  Rng rng(1);
  Jobs jobs;
  double time = 0;
  while (jobs.size() < 300000) {
    jobs.push_back(job_of(time, rng.exponential(), 1));
    time += rng.exponential() / kOffered;
  }
  double blocking = 1;
  for (int servers = 1; servers <= kServers; ++servers)
    blocking = kOffered * blocking / (servers + kOffered * blocking);
  const double delayed = blocking / (1 - kOffered / kServers * (1 - blocking));
  const std::vector<double> waits = waits_in(played(cluster_of(2, 4, Policy::kFifo), jobs));
  EXPECT_NEAR(
      std::accumulate(waits.begin(), waits.end(), 0.0) / 300000 / (delayed / (kServers - kOffered)),
      1, 0.05);
  EXPECT_NEAR(1 - std::count(waits.begin(), waits.end(), 0.0) / 3e5, delayed, 0.01);
}

TEST(Queue, FairShareServesTheUserWhoHasHadLeast) {
  const Jobs jobs{job_of(0, 100, 8, 0, 0), job_of(1, 10, 8, 0, 0), job_of(2, 10, 8, 0, 1)};
  EXPECT_THAT(waits_in(played(cluster_of(1, 8, Policy::kEasy), jobs)), ElementsAre(0, 99, 108));
  EXPECT_THAT(waits_in(played(cluster_of(1, 8, Policy::kFairShare), jobs)),
              ElementsAre(0, 109, 98));
}

TEST(Queue, APreemptedJobRestartsFromItsCheckpoint) {
  ClusterModel model = cluster_of(2, 8, Policy::kEasy);
  model.classes = {{{{.interval = Seconds{100}, .restart = Seconds{7}}}, 0, true},
                   {{fleet::Execution{}}, 1, false}};
  const Jobs jobs{job_of(0, 1000, 8), job_of(10, 1000, 8), job_of(260, 50, 8, 1)};
  const Outcome outcome = played(model, jobs);
  EXPECT_THAT(waits_in(outcome), ElementsAre(0, 50, 0));
  // The later one gives way at 260, with 200 saved, and is back at 310.
  EXPECT_EQ(outcome.fates[0].end, 1000);
  EXPECT_EQ(10 + outcome.fates[1].end, 310 + 7 + 800);
  EXPECT_NEAR(outcome.demands[0].lost_gpu_seconds, 8 * (50 + 7), 1e-6);
  model.classes[0].preemptible = false;
  EXPECT_EQ(played(model, jobs).fates[2].wait, 740);
}

TEST(Queue, AJobWaitsForOneNvlinkDomainThoughEnoughTraysAreFree) {
  ClusterModel model = cluster_of(36, 4, Policy::kFifo);
  const Jobs jobs{job_of(0, 100, 40), job_of(0, 200, 40), job_of(0, 10, 48)};
  EXPECT_THAT(waits_in(played(model, jobs)), ElementsAre(0, 0, 0));
  model.pools[0].domain_hosts = 18;
  EXPECT_THAT(waits_in(played(model, jobs)), ElementsAre(0, 0, 100));
}

TEST(Queue, AScatteredJobIsSlowerOnATaperedFabricAndSlowerStillBesideANeighbour) {
  ClusterModel model = cluster_of(16, 8, Policy::kFifo);
  model.pools[0].leaf_hosts = 8;
  model.pools[0].taper = 8;
  model.classes.push_back({{{.network_share = 0.2}}});
  const auto time_after = [&](Jobs jobs) {
    jobs.push_back(job_of(5, 100, 32, 1));
    return played(model, jobs).fates.back().end;
  };
  EXPECT_EQ(time_after({}), 100);
  // With two nodes under each leaf, 4/3 nodes' traffic crosses an uplink that is good for one.
  EXPECT_NEAR(time_after({job_of(0, 500, 48)}), 100 * (1 + 0.2 / 3), 1e-9);
  // A neighbour with four under each sends 16/7 nodes' worth, for a fifth of the time.
  EXPECT_NEAR(time_after({job_of(0, 1, 16), job_of(0, 500, 16), job_of(0, 500, 64, 1)}),
              100 * (1 + 0.2 * (1.0 / 3 + 0.2 * 16 / 7)), 1e-9);
  model.pools[0].taper = 1;
  EXPECT_EQ(time_after({job_of(0, 500, 48)}), 100);
}

fleet::DailyService day_service(int demand, int replicas) {
  std::vector<double> curve(24, 0.25);
  std::fill(curve.begin() + 8, curve.begin() + 20, 1);
  return {demand, curve, {{0, replicas, 8, Watts{300}}}};
}

TEST(Queue, AServiceLendsItsNightToJobsThatWillBeGoneByMorning) {
  ClusterModel model = cluster_of(4, 8, Policy::kEasy);
  model.classes.emplace_back();
  model.services = {day_service(1, 4)};
  model.period = 2 * kDay;
  model.ends_with_last_job = false;
  const Outcome outcome = played(
      model, {job_of(0, 7 * 3600, 24), job_of(3600, 2 * 3600, 8), job_of(3600, 13 * 3600, 8)});
  // The second would not end by eight, so it waits for the evening. The third fits no night.
  EXPECT_THAT(waits_in(outcome), ElementsAre(0, 19 * 3600, -1));
  EXPECT_EQ(outcome.demands[1].served, outcome.demands[1].asked);
  EXPECT_EQ(outcome.demands[1].gpu_seconds[0], 2 * (12 * 32 + 12 * 8) * 3600);
}

TEST(Queue, PrefillWorkersFollowTheLoadThoughOneDecodeReplicaCannot) {
  ClusterModel model = cluster_of(8, 8, Policy::kEasy);
  model.services = {day_service(0, 1)};
  model.services[0].sizes = {{0, 1, 32, {}, 4, 8}};
  model.period = kDay;
  const fleet::DemandUse use = played(model, {}).demands[0];
  EXPECT_EQ(use.gpu_seconds[0], (12 * 64 + 12 * 40) * 3600);
  EXPECT_EQ(use.served, use.asked);
}

TEST(Queue, TheRentedShareOfAPeakIsUsedOnlyAtThePeak) {
  ClusterModel model = cluster_of(4, 8, Policy::kEasy);
  model.pools.push_back({.hosts = 4, .on_site = false, .on_demand = true});
  model.services = {day_service(0, 4)};
  model.services[0].sizes.push_back({1, 4, 8});
  model.services[0].rented_share = 0.5;
  model.period = kDay;
  EXPECT_THAT(played(model, {}).demands[0].gpu_seconds,
              ElementsAre((12 * 16 + 12 * 8) * 3600, 12 * 16 * 3600));
}

TEST(Queue, GpuHoursAndEnergyAreConserved) {
  for (unsigned seed = 0; seed < 24 * test_scale(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ClusterModel model = cluster_of(12, 8, static_cast<Policy>(seed % 4));
    model.pools.push_back(
        {.hosts = 36, .host_gpus = 4, .domain_hosts = 18, .leaf_hosts = 9, .taper = 3});
    for (fleet::HostPool& pool : model.pools) {
      pool.host_idle = Watts{1000};
      pool.reliability = {.gpu_mtbf = 20 * kDay, .repair_time = kDay / 4};
    }
    const fleet::Execution slow{0,           1,           Seconds{900}, Seconds{5},
                                Seconds{20}, Seconds{60}, Watts{400}};
    const fleet::Execution fast{1, 1, Seconds{600}, {}, {}, Seconds{90}, Watts{700}, 0.1};
    model.classes = {{{fast, slow}, 0, true}, {{slow, fast}, 1, false}, {}};
    model.services = {day_service(2, 4)};
    model.failures = true;
    const Jobs jobs = random_jobs(random, 400, 2, 200);
    const Outcome outcome = played(model, jobs, seed);

    double asked = 0;
    double useful = 0;
    for (const QueuedJob& job : jobs) asked += job.gpus * job.run;
    for (const fleet::DemandUse& use : {outcome.demands[0], outcome.demands[1]}) {
      EXPECT_EQ(use.unfinished + use.unfit, 0);
      useful +=
          use.gpu_seconds[0] + use.gpu_seconds[1] - use.lost_gpu_seconds - use.slowed_gpu_seconds;
    }
    EXPECT_NEAR(useful / asked, 1, 1e-9);
    EXPECT_GT(outcome.demands[0].restarts + outcome.demands[1].restarts, 0);
    Joules metered;
    for (const fleet::Slice& slice : outcome.slices) metered += slice.draw * Seconds{slice.seconds};
    EXPECT_NEAR(metered / (outcome.pools[0].energy + outcome.pools[1].energy), 1, 1e-9);
    for (std::size_t pool = 0; pool < 2; ++pool) {
      const fleet::PoolUse& use = outcome.pools[pool];
      double held = 0;
      Joules energy = Watts{1000.0 * model.pools[pool].hosts} * outcome.period;
      for (const fleet::DemandUse& demand : outcome.demands) {
        held += demand.gpu_seconds[pool];
        energy += demand.energy[pool];
      }
      EXPECT_NEAR(held / use.gpu_seconds[GpuUse::kBusy], 1, 1e-9);
      EXPECT_NEAR(energy / use.energy, 1, 1e-9);
      for (const double seconds : use.gpu_seconds.values) EXPECT_GE(seconds, 0);
    }
  }
}

// The trace: 4.20 faults in 1,000 node-days, 2.31% of the nodes down, and repairs of 20.4 h at the
// median and 132.8 h on average.
TEST(Queue, TheUsualFaultsAreThoseOfTheTraceOf400Servers) {
  ClusterModel model = cluster_of(400, 8, Policy::kEasy);
  model.failures = true;
  model.period = 3650 * kDay;
  const fleet::PoolUse use = played(model, {}).pools[0];
  EXPECT_NEAR(use.faults / 400.0 / 3650, 4.2e-3, 0.25e-3);
  EXPECT_NEAR(use.gpu_seconds[GpuUse::kDown] / 3200 / model.period.value, 0.0231, 0.004);
  Rng rng(3);
  std::vector<double> hours(200000);
  for (double& one : hours) one = repair_length(Reliability{}.repair_time, rng).value / 3600;
  std::sort(hours.begin(), hours.end());
  EXPECT_NEAR(hours[100000], 20.4, 0.5);
  EXPECT_NEAR(std::accumulate(hours.begin(), hours.end(), 0.0) / 200000, 132.8, 6);
}

TEST(Queue, ALoadFactorScalesTheJobsAndTheirGpuHours) {
  Random random(1);
  auto trace =
      std::make_shared<fleet::JobTrace>(fleet::JobTrace{random_jobs(random, 4000, 1, 100), {}, {}});
  double recorded = 0;
  for (const QueuedJob& job : trace->jobs) recorded += job.gpus * job.run;
  for (const double load : {0.3, 1.0, 2.5}) {
    const auto arrivals = fleet::arrivals_of({trace, load, false, {}, 365 * kDay}, 0);
    double work = 0;
    for (const fleet::Arrival& arrival : arrivals) work += arrival.job->gpus * arrival.job->run;
    EXPECT_NEAR(static_cast<double>(arrivals.size()), 4000 * load, 1);
    EXPECT_NEAR(work / recorded, load, 0.005);
  }
}

}  // namespace
}  // namespace rackcast::test
