#include "studies/fleet/trials.h"

#include <numeric>

#include "models/fleet/simulation.h"
#include "sim/parallel_for.h"

namespace rackcast {
namespace {

// A queue has outrun its cluster if, when the last job has come, this share of the work and this
// many jobs have yet to start; or a far larger share, in a few large jobs.
constexpr double kBacklog = 0.05;
constexpr int kBacklogJobs = 20;
constexpr double kLargeBacklog = 0.3;
constexpr int kLargeBacklogJobs = 5;
// With less work than this share of what the GPUs could do in that time, it is a passing burst.
constexpr double kLeastOverload = 0.5;
// Trials keep all their jobs up to this many in all. Beyond it, the median one is played again.
constexpr double kMostJobsKept = 2e6;

double percentile(std::vector<double>& values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto low = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), low, values.end());
  const double high = low + 1 == values.end() ? *low : *std::min_element(low + 1, values.end());
  return *low + (high - *low) * (position - std::floor(position));
}

double utilization_of(const fleet::ClusterModel& model, const fleet::Outcome& outcome) {
  double busy = 0;
  double all = 0;
  for (std::size_t pool = 0; pool < model.pools.size(); ++pool) {
    if (!counts_as_capacity(model, pool)) continue;
    busy += outcome.pools[pool].gpu_seconds[fleet::GpuUse::kBusy];
    all += model.pools[pool].hosts * model.pools[pool].host_gpus * outcome.period.value;
  }
  return all > 0 ? busy / all : 0;
}

double carried_share(const fleet::ClusterModel& model, const PlayedTrial& trial) {
  if (trial.arrivals.empty()) return 1;
  const double last = model.ends_with_last_job ? trial.arrivals.back().time : model.period.value;
  if (trial.arrivals.back().time <= trial.arrivals.front().time) return 1;
  double all = 0;
  double started = 0;
  double done = 0;
  int waiting = 0;
  for (std::size_t i = 0; i < trial.arrivals.size(); ++i) {
    const auto& [time, job] = trial.arrivals[i];
    const fleet::JobFate& fate = trial.outcome.fates[i];
    if (fate.wait < 0) continue;
    const double work = job->gpus * job->run;
    all += work;
    if (time + fate.wait > last) {
      ++waiting;
      continue;
    }
    started += work;
    done += fate.end > fate.wait
                ? work * std::min((last - time - fate.wait) / (fate.end - fate.wait), 1.0)
                : 0;
  }
  const double backlog = all > 0 ? 1 - started / all : 0;
  const bool outrun = (backlog > kBacklog && waiting >= kBacklogJobs) ||
                      (backlog > kLargeBacklog && waiting >= kLargeBacklogJobs);
  return outrun && trial.utilization > kLeastOverload * done / all ? done / all : 1;
}

PlayedTrial play(const ProfiledFleet& all, const fleet::ClusterModel& model, std::uint64_t seed,
                 const Work& work) {
  PlayedTrial trial{seed, fleet::arrivals_of(all.arrivals, mix(seed, 0)), {}};
  trial.outcome = fleet::simulate(model, trial.arrivals, mix(seed, 1), [&] {
    if (work.progress) work.progress("playing the queue", 0);
  });
  std::vector<std::vector<double>> of_demand(model.classes.size());
  for (std::size_t i = 0; i < trial.arrivals.size(); ++i) {
    const double wait = trial.outcome.fates[i].wait;
    if (wait >= 0) of_demand[trial.arrivals[i].job->demand].push_back(wait);
  }
  std::vector<double> waits;
  for (std::vector<double>& own : of_demand) {
    waits.insert(waits.end(), own.begin(), own.end());
    trial.demand_p90.push_back(waits_of(std::move(own)).p90);
  }
  trial.waits = waits_of(std::move(waits));
  trial.utilization = utilization_of(model, trial.outcome);
  trial.carried = carried_share(model, trial);
  return trial;
}

}  // namespace

void forget_jobs(PlayedTrial& trial) {
  trial.arrivals = std::vector<fleet::Arrival>();
  trial.outcome.fates = std::vector<fleet::JobFate>();
}

Waits waits_of(std::vector<double> waits) {
  if (waits.empty()) return {};
  return {waits.size(),
          std::accumulate(waits.begin(), waits.end(), 0.0) / static_cast<double>(waits.size()),
          percentile(waits, 0.5), percentile(waits, 0.9)};
}

bool counts_as_capacity(const fleet::ClusterModel& model, std::size_t pool) {
  return !model.pools[pool].on_demand ||
         std::all_of(model.pools.begin(), model.pools.end(), [](const fleet::HostPool& other) {
           return other.on_demand || other.hosts == 0;
         });
}

fleet::ClusterModel model_of(const ProfiledFleet& all, const FleetDesign& design,
                             const std::vector<Scenario>& pools) {
  const FleetSpec& spec = all.spec;
  fleet::ClusterModel model{
      .policy = spec.settings.policy,
      .failures = spec.settings.failures,
      .period = spec.period,
      .ends_with_last_job = spec.trace && !spec.settings.days && !spec.settings.repeat};
  for (std::size_t i = 0; i < pools.size(); ++i)
    model.pools.push_back(hosts_of(spec.pools[i], pools[i], design.nodes[i]));
  for (int index = 0; index < std::ssize(spec.demands); ++index) {
    const DemandSettings& settings = spec.demands[index].settings;
    fleet::JobClass kind{{}, settings.priority, settings.preemptible};
    fleet::DailyService service{index,
                                all.demands[index].load_curve,
                                {},
                                settings.rented_share.value_or(design.rented_percent / 100.0)};
    for (const PoolProfile& profile : all.demands[index].pools) {
      if (!profile.works()) continue;
      kind.executions.push_back(profile.execution);
      service.sizes.push_back(profile.size);
    }
    if (spec.demands[index].is_service) {
      kind.executions.clear();
      model.services.push_back(std::move(service));
    }
    model.classes.push_back(std::move(kind));
  }
  std::stable_sort(model.services.begin(), model.services.end(),
                   [&](const fleet::DailyService& a, const fleet::DailyService& b) {
                     return model.classes[a.demand].priority > model.classes[b.demand].priority;
                   });
  return model;
}

std::vector<PlayedTrial> play_trials(const ProfiledFleet& all, const fleet::ClusterModel& model,
                                     const Work& work) {
  std::vector<PlayedTrial> trials(all.trials);
  const bool keeps = all.trials == 1 || all.arrivals.count() * all.trials <= kMostJobsKept;
  share_out(trials.size(), work, "playing the queue", [&](std::size_t i, const Work& own) {
    trials[i] = play(all, model, mix(all.spec.shared().cluster.seed, i), own);
    if (!keeps) forget_jobs(trials[i]);
  });
  std::stable_sort(trials.begin(), trials.end(), [](const PlayedTrial& a, const PlayedTrial& b) {
    return std::tuple(a.waits.p90, a.waits.mean, a.utilization) <
           std::tuple(b.waits.p90, b.waits.mean, b.utilization);
  });
  PlayedTrial& median = trials[trials.size() / 2];
  if (!keeps) median = play(all, model, median.seed, work);
  for (PlayedTrial& trial : trials) {
    if (&trial != &median) forget_jobs(trial);
  }
  return trials;
}

}  // namespace rackcast
