#include "studies/fleet/fleet.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "text/words.h"

namespace rackcast {
namespace {

constexpr std::size_t kMostUsersListed = 100;

template <class Figure>
std::vector<double> in_order(const std::vector<PlayedTrial>& trials, Figure figure) {
  std::vector<double> values(trials.size());
  std::transform(trials.begin(), trials.end(), values.begin(), figure);
  std::sort(values.begin(), values.end());
  return values;
}

TrialRange range_of(const std::vector<double>& values) {
  return {values[values.size() / 10], values[values.size() - 1 - values.size() / 10]};
}

double middle(const std::vector<double>& values) { return values[values.size() / 2]; }

// As in a run, the step's error and the luck of the trials are independent.
void add_end(const Fleet& fleet, std::size_t index, const std::vector<PlayedTrial>& trials,
             DemandResult& result) {
  const std::vector<double> ends = in_order(trials, [&](const PlayedTrial& trial) {
    const fleet::DemandUse& use = trial.outcome.demands[index];
    return use.unfit + use.unfinished > 0 ? INFINITY : use.last_end;
  });
  const double end = middle(ends);
  if (!std::isfinite(end)) return;
  const std::vector<double>& used = fleet.shown.outcome.demands[index].gpu_seconds;
  const std::vector<PoolProfile>& pools = fleet.profiled->demands[index].pools;
  const PoolProfile& main = *std::max_element(
      pools.begin(), pools.end(),
      [&](const PoolProfile& a, const PoolProfile& b) { return used[a.pool] < used[b.pool]; });
  const Band band = main.result ? main.result->scenario.band : Band{};
  const TrialRange luck = range_of(ends);
  result.end = Seconds{end};
  result.end_band = {end - std::hypot(main.time.value * (1 - band.low), end - luck.low),
                     end + std::hypot(main.time.value * (band.high - 1), luck.high - end)};
}

// A pool's cost, idle time and all, is shared by those that used it.
double cost_of(const Fleet& fleet, const fleet::DemandUse& use) {
  double cost = 0;
  for (std::size_t pool = 0; pool < use.gpu_seconds.size(); ++pool) {
    if (use.gpu_seconds[pool] <= 0) continue;
    cost += fleet.estate.pools[pool].per_year * use.gpu_seconds[pool] /
            fleet.shown.outcome.pools[pool].gpu_seconds[fleet::GpuUse::kBusy];
  }
  return cost;
}

class WaitGroups {
 public:
  void add(int key, const fleet::QueuedJob& job, const fleet::JobFate& fate) {
    Gathered& group = groups_[key];
    group.simulated.push_back(fate.wait);
    if (job.recorded_wait >= 0) group.recorded.push_back(job.recorded_wait);
    group.gpu_seconds += job.gpus * std::max(fate.end - fate.wait, 0.0);
  }

  template <class Take>
  void each(Take take) && {
    for (auto& [key, group] : groups_) {
      take(key, WaitGroup{"", waits_of(std::move(group.simulated)),
                          waits_of(std::move(group.recorded)), group.gpu_seconds});
    }
  }

 private:
  struct Gathered {
    std::vector<double> simulated;
    std::vector<double> recorded;
    double gpu_seconds = 0;
  };
  std::map<int, Gathered> groups_;
};

template <class Key>
WaitGroups grouped(const PlayedTrial& trial, Key key) {
  WaitGroups groups;
  for (std::size_t i = 0; i < trial.arrivals.size(); ++i) {
    const fleet::QueuedJob& job = *trial.arrivals[i].job;
    if (const fleet::JobFate& fate = trial.outcome.fates[i]; fate.wait >= 0)
      groups.add(key(job), job, fate);
  }
  return groups;
}

bool is_shortfall(const Issue& issue) {
  return among(issue.code, {"wait_too_long", "deadline_missed", "service_short", "overloaded",
                            "no_pool", "jobs_too_large", "never_ends"});
}

}  // namespace

int Fleet::shortfalls() const {
  return static_cast<int>(std::count_if(issues.begin(), issues.end(), is_shortfall));
}

bool Fleet::works() const { return messages_of(issues, Severity::kObstacle).empty(); }

bool Fleet::within_budget() const {
  return estate.outlay <= spec().shared().goal.budget.value_or(INFINITY);
}

std::optional<Issue> Fleet::first_breach() const {
  for (const Issue& issue : issues) {
    if (issue.severity == Severity::kObstacle) return issue;
  }
  for (const Issue& issue : issues) {
    if (is_shortfall(issue) || issue.code == "over_budget") return issue;
  }
  return std::nullopt;
}

std::vector<Scenario> sized_pools(const FleetSpec& spec, const FleetDesign& design) {
  std::vector<Scenario> pools;
  pools.reserve(spec.pools.size());
  for (const PoolSpec& pool : spec.pools)
    pools.push_back(pool.on(std::max(design.nodes[pools.size()], 1)));
  return pools;
}

Fleet simulate_fleet(std::shared_ptr<const ProfiledFleet> profiled, FleetDesign design,
                     const Work& work) {
  Fleet fleet{std::move(profiled), std::move(design)};
  const FleetSpec& spec = fleet.spec();
  const std::vector<Scenario> pools = sized_pools(spec, fleet.design);
  fleet.model = model_of(*fleet.profiled, fleet.design, pools);
  std::vector<PlayedTrial> trials = play_trials(*fleet.profiled, fleet.model, work);
  using T = const PlayedTrial&;
  fleet.wait_mean = range_of(in_order(trials, [](T t) { return t.waits.mean; }));
  fleet.wait_p90 = range_of(in_order(trials, [](T t) { return t.waits.p90; }));
  fleet.utilization = range_of(in_order(trials, [](T t) { return t.utilization; }));
  fleet.carried = middle(in_order(trials, [](T t) { return t.carried; }));
  PlayedTrial& median = trials[trials.size() / 2];
  std::vector<fleet::Arrival> arrivals = std::exchange(median.arrivals, {});
  std::vector<fleet::JobFate> fates = std::exchange(median.outcome.fates, {});
  fleet.shown = median;
  fleet.shown.arrivals = std::move(arrivals);
  fleet.shown.outcome.fates = std::move(fates);
  fleet.estate = estate_of(*fleet.profiled, fleet.design, pools, &fleet.shown.outcome);

  for (std::size_t i = 0; i < spec.demands.size(); ++i) {
    const DemandSpec& demand = spec.demands[i];
    DemandResult& result = fleet.demands.emplace_back(DemandResult{{demand.settings.name}});
    result.cost_per_year = cost_of(fleet, fleet.shown.outcome.demands[i]);
    result.wait_p90 = Seconds{middle(in_order(trials, [&](T t) { return t.demand_p90[i]; }))};
    if (demand.is_one_job()) add_end(fleet, i, trials, result);
    if (!demand.is_service) continue;
    result.served = middle(in_order(trials, [&](T t) {
      const fleet::DemandUse& use = t.outcome.demands[i];
      return use.asked > 0 ? use.served / use.asked : 1;
    }));
  }
  fleet.issues = check_fleet(fleet, pools);
  return fleet;
}

void group_waits(Fleet& fleet) {
  using J = const fleet::QueuedJob&;
  const PlayedTrial& trial = fleet.shown;
  grouped(trial, [](J) { return 0; }).each([&](int, WaitGroup group) {
    fleet.all = std::move(group);
  });
  grouped(trial, [](J job) { return job.demand; }).each([&](int demand, WaitGroup group) {
    group.name = fleet.demands[demand].group.name;
    fleet.demands[demand].group = std::move(group);
  });
  // Each class of size is eight times the last: 1, up to 8, up to 64.
  const auto size_class = [](J job) {
    return ceil_div(static_cast<int>(std::bit_width(static_cast<unsigned>(job.gpus - 1))), 3);
  };
  grouped(trial, size_class).each([&](int size, WaitGroup group) {
    const double most = std::pow(8, size);
    group.name =
        size == 0 ? "1" : fmt::format("{} to {}", figure::whole(most / 8 + 1), figure::whole(most));
    fleet.sizes.push_back(std::move(group));
  });
  const auto& trace = fleet.spec().trace;
  grouped(trial, [](J job) { return job.user; }).each([&](int user, WaitGroup group) {
    if (!trace || user >= std::ssize(trace->users) || trace->users[user].empty()) return;
    group.name = trace->users[user];
    fleet.users.push_back(std::move(group));
  });
  std::stable_sort(
      fleet.users.begin(), fleet.users.end(),
      [](const WaitGroup& a, const WaitGroup& b) { return a.gpu_seconds > b.gpu_seconds; });
  fleet.users.resize(std::min(fleet.users.size(), kMostUsersListed));
}

Fleet fleet_for(const Document& document, const Work& work) {
  for (int index = 0; const PoolSettings& pool : read_fleet_settings(document).pools) {
    const std::string key = fmt::format("pool.{}.nodes", index++);
    if (pool.nodes != kAutoNodes) continue;
    throw InputError(fmt::format("{} is for a plan to choose", key),
                     fmt::format("run `rackcast plan`, or give a size: --set {}=8", key),
                     document.find(key)->place);
  }
  const std::shared_ptr<const ProfiledFleet> profiled = profile_fleet(document, work);
  FleetDesign design;
  for (const PoolSpec& pool : profiled->spec.pools) {
    if (pool.nodes == kAutoNodes) {
      throw InputError("the cluster has no size",
                       "add nodes = 8 under [cluster], or run `rackcast plan`",
                       profiled->spec.place(pool.size_key));
    }
    design.nodes.push_back(pool.nodes);
  }
  Fleet fleet = simulate_fleet(profiled, design, work);
  group_waits(fleet);
  return fleet;
}

std::string pools_text(const FleetSpec& spec, const FleetDesign& design) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < spec.pools.size(); ++i) {
    if (design.nodes[i] == 0) continue;
    const PoolSpec& pool = spec.pools[i];
    const std::string& node = pool.sample.cluster.node.name;
    parts.push_back(fmt::format("{}{} {} {} ({})", pool.tenure == Tenure::kOnDemand ? "up to " : "",
                                figure::whole(design.nodes[i]),
                                node.find(" x ") == node.npos ? "x" : "of the", node, pool.name));
  }
  const std::string pools = parts.empty() ? "no nodes" : words::listed(parts, " + ");
  return design.rented_percent == 0
             ? pools
             : fmt::format("{}, with {}% of the serving peak rented", pools, design.rented_percent);
}

std::string fleet_verdict(const Fleet& fleet) {
  if (!fleet.works()) return fmt::format("It cannot work: {}.", fleet.shortfall());
  const Waits& waits = fleet.shown.waits;
  std::string out = fmt::format(
      "Over {}, the GPUs {}are {} busy", figure::of(fleet.shown.outcome.period),
      std::any_of(fleet.model.pools.begin(), fleet.model.pools.end(),
                  [&](const fleet::HostPool& pool) {
                    return pool.hosts > 0 &&
                           !counts_as_capacity(fleet.model, &pool - fleet.model.pools.data());
                  })
          ? "that are paid for "
          : "",
      figure::percent(fleet.shown.utilization));
  if (waits.jobs > 0 && !fleet.shortfall().starts_with("one job in ten waits")) {
    out += waits.p90 > 0    ? fmt::format(", and nine jobs in ten start within {}",
                                          figure::wait(Seconds{waits.p90}))
           : waits.mean > 0 ? ", and nine jobs in ten start at once"
                            : ", and no job waits";
  }
  return fleet.meets_limits() ? out + "." : fmt::format("{}. But {}.", out, fleet.shortfall());
}

}  // namespace rackcast
