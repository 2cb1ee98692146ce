#include "studies/fleet/profiles.h"

#include <fmt/format.h>

#include <numeric>

#include "models/hardware/wall_power.h"
#include "models/serving/pools.h"
#include "sim/parallel_for.h"
#include "studies/plan/candidates.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// Estimated: how often a job saves its state if it may be preempted, or if a trace does not say.
constexpr Seconds kUsualInterval{3600};
// A job that may be preempted still spends no more than this share of its time on checkpoints.
constexpr double kMostStalled = 0.05;
constexpr int kTrayGpus = 4;
constexpr double kJobsInAllTrials = 500000;
constexpr double kMostTrials = 5;

constexpr std::string_view kUsualReference = R"(
model = {preset = "llama-3-8b", layers = 4}
training = {seq_len = 4096, global_batch = 8, gpus = 1}
parallel = {micro_batch = 1}
)";

// The hall is checked once, for all the pools together.
bool is_of_hall(const Issue& issue) {
  return among(issue.key.substr(0, issue.key.find('.')), {"facility", "zone", "electrical"});
}

Result run_on(const PoolSpec& pool, const ScenarioSpec& job, int gpus, const Work& work) {
  const Entry count{{std::int64_t{gpus}}};
  const ScenarioSpec spec = pool.hardware.running(job)
                                .without({"training.copies"})
                                .with("cluster.gpus", count)
                                .with("training.gpus", count);
  return run(spec.resolve(), {.bottlenecks = false, .advice = false, .work = work});
}

Result usual_reference(const PoolSpec& pool) {
  Precision precision = Precision::kFp32;
  for (const Precision faster : {Precision::kFp16, Precision::kBf16}) {
    if (pool.sample.cluster.gpu.peak(faster) > FlopRate{}) precision = faster;
  }
  PoolSpec plain = pool;
  plain.hardware = pool.hardware.without({"software.preset"});
  return run_on(
      plain,
      ScenarioSpec(text_document(std::string(kUsualReference),
                                 {fmt::format("training.precision={}", name_of(precision))})),
      1, {1});
}

Watts draw_above_idle(const Result& result) {
  const Cluster& cluster = result.scenario.cluster;
  return (WallPower(cluster).working(result.site.power.gpu_mean) - cluster.node.idle_power) /
         cluster.node.gpus;
}

double taper_of(const Fabric& fabric) { return fabric.taper(fabric.taper(0) > 1 ? 0 : 1); }

double network_share(const Result& result) {
  const Scenario& scenario = result.scenario;
  const double taper = taper_of(scenario.cluster.fabric);
  if (taper <= 1 || scenario.cluster.domains() == 1) return 0;
  const double times = std::max(taper, 2.0);
  Cluster congested = scenario.cluster;
  congested.network_link.efficiency /= times;
  const auto time = [&](const Cluster& cluster) {
    return workload_for(scenario.job).work_time(scenario.job, cluster, Engine::kFolded);
  };
  return std::max(time(congested) / time(scenario.cluster) - 1, 0.0) / (times - 1);
}

void set_checkpoints(const FleetSpec& spec, const DemandSpec& demand, const Result& result,
                     fleet::Execution& execution) {
  const Seconds stated = result.scenario.checkpointing.interval;
  execution.restart = result.scenario.reliability.restart_time;
  if (demand.is_trace() || !result.site.run) {
    execution.interval = stated > Seconds{} ? stated : kUsualInterval;
    return;
  }
  const CheckpointCost& cost = result.site.checkpoint;
  execution.stall = cost.stall;
  execution.lag = cost.write - cost.stall;
  execution.restart += cost.reload;
  if (spec.settings.failures || stated > Seconds{}) execution.interval = result.site.run->interval;
  if (demand.settings.preemptible && stated <= Seconds{}) {
    execution.interval = std::min(
        execution.interval, std::max({kUsualInterval, cost.stall / kMostStalled, cost.write}));
  }
  execution.gpu_draw = execution.gpu_draw / (1 + execution.stall / execution.interval);
}

std::string first_obstacle(const Result& result) {
  for (const Issue& issue : result.issues) {
    if (issue.severity == Severity::kObstacle && !is_of_hall(issue)) return issue.message;
  }
  return {};
}

void profile_job(const FleetSpec& spec, const DemandSpec& demand, const PoolSpec& pool,
                 PoolProfile& profile, const Work& work) {
  const Result& result = profile.result.emplace(
      demand.job ? run_on(pool, *demand.job, profile.gpus, work) : usual_reference(pool));
  if (demand.job || !result.step) profile.refusal = first_obstacle(result);
  if (!result.step || !profile.works()) return;
  profile.time = demand.is_trace() || !result.site.run ? Seconds{1 / result.throughput.rate()}
                                                       : result.site.run->ideal;
  fleet::Execution& execution = profile.execution;
  execution = {.pool = profile.pool,
               .gpu_draw = draw_above_idle(result),
               .network_share = network_share(result),
               .segment_gpus = demand.is_trace() ? 0 : result.step->ranks_per_island};
  set_checkpoints(spec, demand, result, execution);
}

// As a plan sizes it, on the layout that takes the fewest GPUs at its peak.
void profile_service(const ScenarioSpec& job, const PoolSpec& pool, PoolProfile& profile,
                     const Work& work) {
  const ScenarioSpec spec =
      pool.hardware.running(job)
          .without({"inference.load_curve", "facility", "zone", "electrical", "existing",
                    "cost.capex", "fabric.price", "storage.price"})
          .with("gpu.power_limit",
                {{write_quantity(pool.sample.cluster.gpu.power_limit.value, kWattage)}});
  const PlanCandidate candidate = candidate_of({pool.name, spec.document()});
  std::optional<Scenario> best;
  for (const Trial& trial : replica_trials(candidate, 0, 1, work)) {
    if (profile.refusal.empty()) profile.refusal = trial.obstacle;
    if (trial.works() && trial.scenario && (!best || trial.design.gpus < busy_gpus(*best)))
      best = trial.scenario;
  }
  if (!best) return;
  const Result& result =
      profile.result.emplace(run(*best, {.bottlenecks = false, .advice = false}));
  profile.refusal.clear();
  profile.gpus = busy_gpus(*best);
  profile.time = Seconds{1.0 * profile.gpus};
  const int replicas = workload_for(best->job).service()->replicas(best->job);
  const int workers = best->job.inference.disaggregated() ? best->job.inference.prefill.workers : 0;
  const double each = workers > 0 ? prefill_job(best->job).training.gpus : 0;
  profile.size = {
      profile.pool, replicas, (profile.gpus - workers * each) / replicas, draw_above_idle(result),
      workers,      each};
}

PoolProfile profile_on(const FleetSpec& spec, const DemandSpec& demand, const PoolSpec& pool,
                       PoolProfile profile, const Work& work) {
  try {
    if (demand.is_service && demand.job) {
      profile_service(*demand.job, pool, profile, work);
    } else {
      profile_job(spec, demand, pool, profile, work);
    }
  } catch (const InputError& error) {
    profile.refusal = error.brief();
  } catch (const Infeasible& reason) {
    profile.refusal = reason.what();
  }
  return profile;
}

// Checks what the job's file must say on any hardware, and returns the GPUs of one job.
int check_demand(FleetSpec& spec, const DemandSpec& demand, DemandProfile& profile) {
  if (!demand.job) return 1;
  const Document& file = demand.job->document();
  const Place place = spec.place(demand.is_trace() ? "queue.reference" : demand.key + ".job");
  const PoolSpec& pool = spec.pools[demand.pools.front()];
  ScenarioSpec own = names_node(file) ? *demand.job : pool.hardware.with(file);
  const bool sized = file.has("cluster.gpus") || file.has("cluster.nodes");
  if (!sized) own = own.with("cluster.nodes", {{std::int64_t{1}}});
  const Job job = own.resolve({.checks_fit = false}).job;
  const WorkloadModel& workload = workload_for(job);
  if (const std::optional<Problem> lacks = workload.plan_problem(job);
      lacks && !demand.is_trace()) {
    throw InputError(fmt::format("\"{}\" has no {}", demand.settings.name,
                                 demand.is_service ? "load" : "length"),
                     lacks->remedy, place);
  }
  const auto warn_of = [&](const std::string& text) {
    spec.issues.push_back(warning("no_effect", demand.key + ".job",
                                  fmt::format("{}: {}", demand.settings.name, text)));
  };
  if (const ServiceModel* service = workload.service()) {
    profile.load_curve = job.inference.load_curve;
    profile.load_curve.resize(fleet::kHoursInDay, 1);
    for (const std::string_view key : service->size_keys()) {
      if (file.has(key)) warn_of(fmt::format("{} has no effect, since its load sizes it", key));
    }
    return 0;
  }
  if (file.has("training.copies"))
    warn_of("training.copies has no effect; per_week counts its jobs");
  if (sized || parse_value(file.text("training.gpus")).number()) return job.training.gpus;
  if (demand.is_trace()) return 1;
  spec.issues.push_back(warning(
      "doubtful_value", demand.key + ".job",
      fmt::format(
          "{}: it has no count in training.gpus, so each job takes {}, as one node of \"{}\" has",
          demand.settings.name, job.training.gpus, pool.name)));
  return job.training.gpus;
}

// Orders the pools, and sets each one's time against the job's own.
void rank_pools(const FleetSpec& spec, const DemandSpec& demand, DemandProfile& profile,
                const Work& work) {
  std::vector<PoolProfile>& pools = profile.pools;
  std::stable_sort(pools.begin(), pools.end(), [&](const PoolProfile& a, const PoolProfile& b) {
    if (a.works() != b.works()) return a.works();
    return demand.settings.pools.empty() && a.time < b.time;
  });
  Seconds base = pools.front().time;
  if (demand.is_trace() && spec.recorded_on) {
    const PoolProfile recorded =
        profile_on(spec, demand, *spec.recorded_on, {.gpus = pools.front().gpus}, work);
    if (!recorded.works()) {
      throw InputError(fmt::format("the reference workload cannot run on \"{}\": {}",
                                   spec.recorded_on->name, recorded.refusal),
                       "give queue.reference a job that ran where the trace was recorded",
                       spec.place("queue.reference"));
    }
    base = recorded.time;
  }
  for (PoolProfile& pool : pools) {
    if (!pool.works()) continue;
    pool.speed = base / pool.time;
    pool.execution.time_scale = pool.time / base;
    if (demand.is_trace() && spec.recorded_on &&
        spec.pools[pool.pool].name == spec.recorded_on->name)
      pool.execution.network_share = 0;
  }
}

void plan_arrivals(ProfiledFleet& all) {
  const FleetSpec& spec = all.spec;
  const FleetSettings& settings = spec.settings;
  all.arrivals = {spec.trace, settings.load, settings.repeat, {}, spec.period};
  int user = spec.trace ? static_cast<int>(spec.trace->users.size()) : 0;
  for (int index = 0; index < std::ssize(spec.demands); ++index) {
    const DemandSpec& demand = spec.demands[index];
    const PoolProfile& first = all.demands[index].pools.front();
    if (demand.is_trace() || demand.is_service) continue;
    fleet::JobStream stream{
        {}, demand.settings.per_week.value_or(0) * settings.load, demand.settings.start};
    for (int i = 0; i < demand.settings.users; ++i)
      stream.jobs.push_back({0, first.time.value, first.time.value, -1, first.gpus, user++, index});
    all.arrivals.streams.push_back(std::move(stream));
  }
  const double jobs = all.arrivals.count();
  if (jobs > kMostQueuedJobs) {
    throw InputError(fmt::format("the period would have {} jobs", figure::whole(jobs)),
                     fmt::format("keep to {}: lower queue.load, queue.days or per_week",
                                 figure::whole(kMostQueuedJobs)),
                     spec.place("queue.load"));
  }
  const auto fitting =
      static_cast<int>(std::clamp(kJobsInAllTrials / (jobs + 1), 1.0, kMostTrials));
  all.trials = settings.trials.value_or(
      settings.failures || all.arrivals.is_random() ? (fitting - 1) / 2 * 2 + 1 : 1);
}

}  // namespace

std::shared_ptr<const ProfiledFleet> profile_fleet(const Document& document, const Work& work) {
  auto all = std::make_shared<ProfiledFleet>(ProfiledFleet{read_fleet(document)});
  FleetSpec& spec = all->spec;
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (const DemandSpec& demand : spec.demands) {
    DemandProfile& profile = all->demands.emplace_back();
    const int gpus = check_demand(spec, demand, profile);
    for (const int pool : demand.pools) {
      pairs.emplace_back(all->demands.size() - 1, profile.pools.size());
      profile.pools.push_back({.pool = pool, .gpus = gpus});
    }
  }
  share_out(
      pairs.size(), work, "simulating each job on each pool", [&](std::size_t i, const Work& own) {
        PoolProfile& profile = all->demands[pairs[i].first].pools[pairs[i].second];
        profile =
            profile_on(spec, spec.demands[pairs[i].first], spec.pools[profile.pool], profile, own);
      });
  for (std::size_t i = 0; i < spec.demands.size(); ++i)
    rank_pools(spec, spec.demands[i], all->demands[i], work);
  for (const PoolSpec& pool : spec.pools)
    all->references.push_back(pool.on_site() ? std::optional(usual_reference(pool)) : std::nullopt);
  plan_arrivals(*all);
  return all;
}

fleet::HostPool hosts_of(const PoolSpec& pool, const Scenario& sized, int nodes) {
  const Cluster& cluster = sized.cluster;
  const Node& node = cluster.node;
  const int host_gpus = node.is_rack() ? std::gcd(node.gpus, kTrayGpus) : node.gpus;
  const int in_node = node.gpus / host_gpus;
  fleet::HostPool hosts{.hosts = nodes * in_node,
                        .host_gpus = host_gpus,
                        .domain_hosts = std::max(node.domain_gpus() / host_gpus, 1),
                        .leaf_hosts = std::max(nodes * in_node, 1),
                        .on_site = pool.on_site(),
                        .on_demand = pool.tenure == Tenure::kOnDemand,
                        .host_idle = node.idle_power / in_node,
                        .reliability = sized.reliability};
  const FabricShape shape = fabric_shape(cluster);
  const bool at_leaves = cluster.fabric.taper(0) > 1;
  if (shape.tiers < (at_leaves ? 2 : 3)) return hosts;
  const int ports = at_leaves ? shape.ports_per_leaf_row() : shape.ports_per_pod();
  hosts.leaf_hosts = std::max(ports * in_node / cluster.ports_per_node(), 1);
  hosts.taper = taper_of(cluster.fabric);
  return hosts;
}

}  // namespace rackcast
