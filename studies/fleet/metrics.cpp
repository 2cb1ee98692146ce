// The metrics of a shared cluster, and of a plan or a comparison of several.
#include "studies/run/metrics.h"

#include <numeric>
#include <utility>

#include "scenario/reproduction.h"
#include "studies/fleet/study.h"
#include "workloads/layouts.h"

namespace rackcast {
namespace {

using Shared = const Fleet&;
using enum Metric::Format;
using fleet::GpuUse;

double in_hours(double seconds) { return seconds / fleet::kHourSeconds; }
double in_kwh(Joules energy) { return energy.value / 3.6e6; }
template <class T>
T total(const std::vector<T>& parts) {
  return std::accumulate(parts.begin(), parts.end(), T{});
}

// The pool or the demand of an index.
struct FleetPart {
  const Fleet& fleet;
  std::size_t index;

  const PoolSpec& pool() const { return fleet.spec().pools[index]; }
  const fleet::PoolUse& pool_use() const { return fleet.shown.outcome.pools[index]; }
  const PoolAccount& account() const { return fleet.estate.pools[index]; }
  int gpus() const { return fleet.design.nodes[index] * pool().sample.cluster.node.gpus; }

  const DemandSpec& demand() const { return fleet.spec().demands[index]; }
  const fleet::DemandUse& use() const { return fleet.shown.outcome.demands[index]; }
  const DemandResult& result() const { return fleet.demands[index]; }
};

std::vector<FleetPart> parts_of(Shared fleet, std::size_t count) {
  std::vector<FleetPart> parts;
  for (std::size_t index = 0; index < count; ++index) parts.push_back({fleet, index});
  return parts;
}

struct DemandOnPool {
  const FleetPart& of;
  const PoolProfile& profile;
};

struct TraceFacts {
  std::size_t jobs = 0;
  std::size_t gpu_jobs = 0;
  double gpu_seconds = 0;
  double span = 0;
  int largest = 0;
  Waits recorded = {};
};

std::optional<TraceFacts> trace_facts(Shared fleet) {
  const auto& trace = fleet.spec().trace;
  if (!trace) return std::nullopt;
  TraceFacts facts{.jobs = trace->jobs.size(), .span = trace->jobs.back().submit};
  std::vector<double> waits;
  for (const fleet::QueuedJob& job : trace->jobs) {
    facts.gpu_jobs += job.gpus > 0 ? 1 : 0;
    facts.gpu_seconds += job.gpus * job.run;
    facts.largest = std::max(facts.largest, job.gpus);
    if (job.recorded_wait >= 0) waits.push_back(job.recorded_wait);
  }
  facts.recorded = waits_of(std::move(waits));
  return facts;
}

std::size_t jobs_without_gpus(Shared fleet) {
  const auto& trace = fleet.spec().trace;
  if (!trace) return 0;
  return std::count_if(trace->jobs.begin(), trace->jobs.end(), [&](const fleet::QueuedJob& job) {
    return job.gpus == 0 && job.submit <= fleet.spec().period.value;
  });
}

double capacity_share(Shared fleet, GpuUse use) {
  double part = 0;
  double all = 0;
  for (const FleetPart& pool : parts_of(fleet, fleet.model.pools.size())) {
    if (!counts_as_capacity(fleet.model, pool.index)) continue;
    part += pool.pool_use().gpu_seconds[use];
    all += pool.gpus() * fleet.shown.outcome.period.value;
  }
  return all > 0 ? part / all : 0;
}

double busy_gpu_hours(Shared fleet, bool on_demand_only = false) {
  double sum = 0;
  for (const FleetPart& pool : parts_of(fleet, fleet.model.pools.size())) {
    if (!on_demand_only || !counts_as_capacity(fleet.model, pool.index))
      sum += pool.pool_use().gpu_seconds[GpuUse::kBusy];
  }
  return in_hours(sum);
}

// The mean of its demands' bands, by the GPU-hours of each. A trace has none on the GPUs that it
// was recorded on.
Band time_band(Shared fleet) {
  double all = 0;
  Band sum{0, 0};
  for (const FleetPart& demand : parts_of(fleet, fleet.demands.size())) {
    for (const PoolProfile& profile : fleet.profiled->demands[demand.index].pools) {
      const bool recorded = demand.demand().is_trace() && profile.speed == 1;
      const Band own = profile.result && !recorded ? profile.result->scenario.band : Band{1, 1};
      const double used = demand.use().gpu_seconds[profile.pool];
      all += used;
      sum = {sum.low + own.low * used, sum.high + own.high * used};
    }
  }
  return all > 0 ? Band{sum.low / all, sum.high / all} : Band{1, 1};
}

// The period's sum, as one year's.
double a_year(Shared fleet, double sum) { return sum * (kYear / fleet.shown.outcome.period); }

struct TimedSlice {
  const Fleet& fleet;
  const fleet::Slice& slice;
  double from;

  std::optional<Watts> at_meter(Watts hosts) const {
    const Result& hall = fleet.estate.hall;
    return when(hall.step.has_value(), (fleet.estate.steady + hosts) * hall.scenario.facility.pue);
  }
};

std::vector<TimedSlice> timed_slices(Shared fleet) {
  std::vector<TimedSlice> all;
  double from = 0;
  for (const fleet::Slice& slice : fleet.shown.outcome.slices)
    all.push_back({fleet, slice, std::exchange(from, from + slice.seconds)});
  return all;
}

// The site's supply, or its IT limit with the PUE, whichever is lower.
std::optional<Watts> site_limit(Shared fleet) {
  const Facility& facility = fleet.estate.hall.scenario.facility;
  Watts limit{INFINITY};
  if (facility.power > Watts{}) limit = facility.power;
  if (facility.it_power > Watts{}) limit = std::min(limit, facility.it_power * facility.pue);
  return when(std::isfinite(limit.value), limit);
}

KeyValues stored_keys(Shared fleet) {
  const FleetSpec& spec = fleet.spec();
  Document document = spec.document;
  for (std::size_t i = 0; i < spec.pools.size(); ++i) {
    if (spec.pools[i].nodes == kAutoNodes)
      set_key(document, spec.pools[i].size_key, {std::int64_t{fleet.design.nodes[i]}});
  }
  for (const DemandSpec& demand : spec.demands) {
    if (demand.is_service && !demand.settings.rented_share)
      set_key(document, demand.key + ".rented_share", {fleet.design.rented_percent / 100.0});
  }
  return written_keys(document);
}

// clang-format off
void declare_recorded(const Metrics<Waits>& waits) {
  using W = const Waits&;
  waits("recorded_wait_mean_s", [](W w) { return when(w.jobs > 0, Seconds{w.mean}); }, "As the trace has them; null if it has none");
  waits("recorded_wait_p50_s", [](W w) { return when(w.jobs > 0, Seconds{w.p50}); }, "Likewise");
  waits("recorded_wait_p90_s", [](W w) { return when(w.jobs > 0, Seconds{w.p90}); }, "Likewise");
}

void declare_waits(const Metrics<WaitGroup>& group) {
  using G = const WaitGroup&;
  group("wait_mean_s", [](G g) { return Seconds{g.simulated.mean}; }, "A job's time in the queue: until it starts, and again after each failure or preemption");
  group("wait_p50_s", [](G g) { return Seconds{g.simulated.p50}; }, "The median");
  group("wait_p90_s", [](G g) { return Seconds{g.simulated.p90}; }, "The 90th percentile");
  declare_recorded(group.object("", &WaitGroup::recorded));
}

void declare_groups(const Metrics<WaitGroup>& group, const char* key, const char* help) {
  group(key, &WaitGroup::name, help);
  group("jobs", [](const WaitGroup& g) { return g.simulated.jobs; }, "That were queued");
  group("gpu_hours", [](const WaitGroup& g) { return in_hours(g.gpu_seconds); }, "That they held, in the period or after it");
  declare_waits(group);
}

void declare_queue_metrics(const Metrics<Fleet>& fleet) {
  const auto queue = fleet.group("queue", "Of the median trial. Waits are of every job, and all else is over the period");
  queue("policy", [](Shared f) { return f.model.policy; }, one_of<fleet::Policy>());
  queue("days", [](Shared f) { return f.shown.outcome.period / kDay; }, "The period");
  queue("trials", [](Shared f) { return f.profiled->trials; }, "That were played");
  queue("failures", [](Shared f) { return f.model.failures; }, "Nodes failed in them");
  queue("jobs", [](Shared f) { return f.shown.arrivals.size() + jobs_without_gpus(f); }, "That came, with those of the trace that asked for no GPU");
  queue("queued_jobs", [](Shared f) { return f.shown.waits.jobs; }, "Those that asked for GPUs, and that a pool can hold");
  declare_waits(queue.object("", &Fleet::all));
  queue("utilization", [](Shared f) { return f.shown.utilization; }, "The share of the GPUs' time in which jobs or services hold them. Pools on demand are left out, if there are others");
  for (const auto& [name, unit, range] : {std::tuple{"wait_mean", "_s", &Fleet::wait_mean}, {"wait_p90", "_s", &Fleet::wait_p90}, {"utilization", "", &Fleet::utilization}}) {
    queue(std::string(name) + "_low" + unit, [of = range](Shared f) { return (f.*of).low; }, "The 10th percentile over the trials, without the error of the jobs' speeds");
    queue(std::string(name) + "_high" + unit, [of = range](Shared f) { return (f.*of).high; }, "The 90th");
  }
  queue("gpus", [](Shared f) {
    int gpus = 0;
    for (const FleetPart& pool : parts_of(f, f.model.pools.size())) gpus += counts_as_capacity(f.model, pool.index) ? pool.gpus() : 0;
    return gpus;
  }, "That the utilization is of");
  queue("gpu_hours", [](Shared f) { return busy_gpu_hours(f); }, "That were used, on all the pools");
  queue("rented_gpu_hours", [](Shared f) { return busy_gpu_hours(f, true); }, "Those of the pools that the utilization leaves out");
  queue("load_carried", [](Shared f) { return when(f.carried < 1, f.carried * f.spec().settings.load); }, "If the demand outruns the cluster: about the `queue.load` that it can carry");
  const auto idle = queue.group("idle", "Shares of the GPUs' time, which sum to 1 with the utilization");
  for (const auto& [use, help] : {std::pair{GpuUse::kNoDemand, "No job was waiting"},
                                  {GpuUse::kHeld, "Whole nodes that no waiting job could take: held for a larger one, or too few in one pool or NVLink domain"},
                                  {GpuUse::kFragmented, "Parts of nodes that no waiting job could take, or that a job did not fill"},
                                  {GpuUse::kDown, "Draining, or in repair"},
                                  {GpuUse::kStandby, "Kept for a service's peak, and not borrowed"}})
    idle(std::string(name_of(use)), [of = use](Shared f) { return capacity_share(f, of); }, help);
  declare_groups(queue.list("sizes", &Fleet::sizes, "Waits by the jobs' size"), "gpus", "Such as `2 to 8`");
  declare_groups(queue.list("users", &Fleet::users, "Waits of the trace's 100 largest users"), "user", "As the trace names them");
  const auto trace = queue.object("trace", &trace_facts, "As it was recorded, with its jobs that asked for no GPU");
  trace("jobs", &TraceFacts::jobs, "That ran");
  trace("gpu_jobs", &TraceFacts::gpu_jobs, "Of those");
  trace("gpu_hours", [](const TraceFacts& t) { return in_hours(t.gpu_seconds); }, "In all");
  trace("span_days", [](const TraceFacts& t) { return t.span / kDay.value; }, "From the first submit to the last");
  trace("largest_job", &TraceFacts::largest, "In GPUs");
  declare_recorded(trace.object("", &TraceFacts::recorded));
  const auto slice = queue.list("timeline", &timed_slices, "Means over slices of the period");
  using S = const TimedSlice&;
  slice("from_days", [](S s) { return s.from / kDay.value; }, "The slice's start");
  slice("busy_gpus", [](S s) { return s.slice.busy_gpus; }, "On all the pools");
  slice("rented_gpus", [](S s) { return s.slice.rented_gpus; }, "Those on demand");
  slice("waiting_gpus", [](S s) { return s.slice.waiting_gpus; }, "That waiting jobs ask for");
  slice("facility_w", [](S s) { return s.at_meter(s.slice.draw); }, "The site's draw");
  slice("facility_most_w", [](S s) { return s.at_meter(s.slice.most_draw); }, "Its most, with each job at its mean");
}

void declare_pools(const Metrics<Fleet>& fleet) {
  using P = const FleetPart&;
  const auto pool = fleet.list("pools", [](Shared f) { return parts_of(f, f.model.pools.size()); }, "As they were listed");
  pool("name", [](P p) { return p.pool().name; }, "As given");
  pool("node", [](P p) { return p.pool().sample.cluster.node.name; }, "The node's name");
  pool("nodes", [](P p) { return p.fleet.design.nodes[p.index]; }, "How many; on demand, the most at one time");
  pool("gpus", &FleetPart::gpus, "In those");
  pool("tenure", [](P p) { return p.pool().tenure; }, one_of<Tenure>());
  pool("term_s", [](P p) { return p.pool().sample.costs.term; }, "Of its commitment; 0 if it has none");
  pool("utilization", [](P p) { return p.account().utilization; }, "Of its own GPUs");
  pool("gpu_hours", [](P p) { return in_hours(p.pool_use().gpu_seconds[GpuUse::kBusy]); }, "That were used");
  pool("faults", [](P p) { return p.pool_use().faults; }, "That took a node, or a tray, for repair");
  pool("down", [](P p) { return p.gpus() > 0 ? p.pool_use().gpu_seconds[GpuUse::kDown] / p.gpus() / p.fleet.shown.outcome.period.value : 0; }, "The share of its time that they took");
  pool("energy_kwh", [](P p) { return in_kwh(p.account().at_meter * p.fleet.shown.outcome.period); }, "At the meter, with its networks and storage; 0 if it is rented");
  pool("capex", [](P p) { return p.account().bill.capex; }, "To buy it");
  pool("cost_per_year", [](P p) { return p.account().per_year; }, "Its capital spread over the years, with its running or its rent");
  pool("per_gpu_hour", [](P p) { return when(p.account().utilization > 0, p.account().per_year / a_year(p.fleet, in_hours(p.pool_use().gpu_seconds[GpuUse::kBusy]))); }, "Of those that were used, so a commitment compares with rent on demand");
  pool("break_even_utilization", [](P p) { return p.pool().tenure == Tenure::kBought ? p.account().bill.break_even : std::nullopt; }, "If it is bought: above this, that is cheaper than renting such GPUs");
}

void declare_demands(const Metrics<Fleet>& fleet) {
  using D = const FleetPart&;
  const auto demand = fleet.list("demands", [](Shared f) { return parts_of(f, f.demands.size()); }, "The trace, if there is one, and then each `[[demand]]`");
  demand("name", [](D d) { return d.demand().settings.name; }, "As given");
  demand("kind", [](D d) -> std::string_view { return d.demand().is_trace() ? "trace" : d.demand().is_service ? "service" : d.demand().is_one_job() ? "run" : "recurring"; }, "`trace`, `recurring`, `run` or `service`");
  demand("jobs", [](D d) { return d.result().group.simulated.jobs; }, "That were queued");
  declare_waits(demand.object("", [](D d) -> auto& { return d.result().group; }));
  demand("wait_p90_trials_s", [](D d) { return d.result().wait_p90; }, "The trials' median of its 90th percentile, which its own `max_wait` limits");
  demand("gpu_hours", [](D d) { return in_hours(total(d.use().gpu_seconds)); }, "That it held in the period");
  demand("lost_gpu_hours", [](D d) { return in_hours(d.use().lost_gpu_seconds); }, "Of those: in checkpoints, restarts, and work that was done again");
  demand("slowed_gpu_hours", [](D d) { return in_hours(d.use().slowed_gpu_seconds); }, "And in traffic, from where its jobs were placed");
  demand("restarts", [](D d) { return d.use().restarts; }, "After failures");
  demand("preemptions", [](D d) { return d.use().preemptions; }, "By a higher priority, or by a service");
  demand("energy_kwh", [](D d) { return in_kwh(total(d.use().energy)); }, "At its nodes' wall, above what they draw idle");
  demand("cost_per_year", [](D d) { return d.result().cost_per_year; }, "Each pool's, by its share of the GPU-hours that were used there");
  demand("end_days", [](D d) { return when(d.result().end.has_value(), d.result().end.value_or(Seconds{}) / kDay); }, "Of one job, from the period's start: the trials' median");
  demand("end_days_low", [](D d) { return when(d.result().end.has_value(), d.result().end_band.low / kDay.value); }, "The low end of an 80% band, from the trials and the step's error together");
  demand("end_days_high", [](D d) { return when(d.result().end.has_value(), d.result().end_band.high / kDay.value); }, "The high end");
  demand("deadline_days", [](D d) { return when(d.demand().settings.deadline > Seconds{}, d.demand().settings.deadline / kDay); }, "If it has one");
  demand("deadline_met", [](D d) { return when(d.demand().settings.deadline > Seconds{}, d.result().end.value_or(Seconds{INFINITY}) <= d.demand().settings.deadline); }, "By `end_days`");
  demand("slo_attainment", [](D d) { return d.result().served; }, "Of a service: the share of its requests for which it had the replicas to keep its limits");
  demand("rented_share", [](D d) { return when(d.demand().is_service, d.demand().settings.rented_share.value_or(d.fleet.design.rented_percent / 100.0)); }, "Of its peak, which is left to pools on demand");
  using O = const DemandOnPool&;
  const auto on = demand.list("pools", [](D d) {
    std::vector<DemandOnPool> all;
    for (const PoolProfile& profile : d.fleet.profiled->demands[d.index].pools) all.push_back({d, profile});
    return all;
  }, "Those that it may use, the preferred first");
  on("name", [](O o) { return o.of.fleet.spec().pools[o.profile.pool].name; }, "The pool's");
  on("reason", [](O o) { return when(!o.profile.works(), o.profile.refusal); }, "Why it cannot run there");
  on("gpu_hours", [](O o) { return in_hours(o.of.use().gpu_seconds[o.profile.pool]); }, "That it held there");
  on("gpus", [](O o) { return when(o.profile.works() && !o.of.demand().is_trace(), o.profile.gpus); }, "Of one job, or of a service's peak");
  on("time_s", [](O o) { return when(o.profile.works() && !o.of.demand().is_trace() && !o.of.demand().is_service, o.profile.time); }, "Of one job, with no checkpoints and no failures");
  on("speed", [](O o) { return when(o.profile.works(), o.profile.speed); }, "Of a GPU, over that on the preferred pool; of a trace's jobs, over the recorded");
  on("layout", [](O o) { return o.profile.works() && o.profile.result && !o.of.demand().is_trace() ? std::optional(layout_text(o.profile.result->scenario.job)) : std::nullopt; }, "In words");
}

void declare_money(const Metrics<Fleet>& fleet) {
  using A = const PoolAccount&;
  const auto cost = fleet.group("cost", "In `currency`. Every year is taken to be like the period");
  cost("currency", [](Shared f) { return f.spec().shared().costs.currency; }, "Such as `USD`");
  cost("capex", [](Shared f) { return f.estate.sum([](A a) { return a.bill.capex; }); }, "Of the pools that are bought");
  cost("opex_per_year", [](Shared f) { return f.estate.sum([](A a) { return a.bill.opex_per_year; }); }, "To run the pools on the site, and to rent the others");
  cost("per_gpu_hour", [](Shared f) { return when(busy_gpu_hours(f) > 0, f.estate.per_year() / a_year(f, busy_gpu_hours(f))); }, "Of those that were used");
  cost("outlay", [](Shared f) { return f.estate.outlay; }, "What a budget must cover: the capital, each commitment whole, and the period's rent on demand");
  cost("budget", [](Shared f) { return f.spec().shared().goal.budget; }, "`plan.budget`");
  cost("over_budget", [](Shared f) { return !f.within_budget(); }, "The outlay is above it");
  declare_finance(cost.object("", [](Shared f) { return Accounts{f.estate.ledger, f.spec().shared().costs, {f.shown.utilization, time_band(f), true}}; }));
  declare_cost_items(cost.list("items", [](Shared f) { return lines_of(f.estate.ledger); }, "The bill, pool by pool"));
}

void declare_fleet(const Metrics<Fleet>& fleet) {
  declare_version(fleet);
  fleet("kind", [](Shared) { return std::string_view("fleet"); }, "`fleet`, which tells it from a run's result");
  fleet("name", [](Shared f) { return title_of(f.spec().document); }, "The scenario's");
  fleet("verdict", &fleet_verdict, "The answer in words");
  fleet("design", [](Shared f) { return pools_text(f.spec(), f.design); }, "Its pools, in words");
  fleet("meets_limits", &Fleet::meets_limits, "The wait, the deadlines, the services' limits, the budget and the hall");
  fleet("reason", [](Shared f) { return when(!f.meets_limits(), f.shortfall()); }, "The first that it breaks");
  fleet.open("scenario", [](Shared f) { return std::optional(stored_keys(f)); }, 2, "Its keys as they were written, with the sizes that a plan chose. It can be run again");
  fleet("warnings", [](Shared f) { return messages_of(f.issues, Severity::kWarning); }, "What the command writes to standard error");
  fleet("obstacles", [](Shared f) { return messages_of(f.issues, Severity::kObstacle); }, "Why it cannot work; empty if it can");
  declare_queue_metrics(fleet);
  declare_pools(fleet);
  declare_demands(fleet);
  const auto site = fleet.group("site", "Null if every pool is rented, as `power`, `racks` and `electrical` then are", [](Shared f) { return f.estate.hall.step.has_value(); });
  site("facility_peak_w", [](Shared f) { return f.estate.hall.site.power.it_peak * f.estate.hall.scenario.facility.pue; }, "The most in the period, with each job at its mean");
  site("limit_w", &site_limit, "`facility.power`; or `facility.it_power`, with the PUE");
  site("energy_kwh", [](Shared f) { return in_kwh(f.estate.hall.site.power.facility_mean * f.shown.outcome.period); }, "Over the period");
  site.object("hall", [](Shared f) { return &f.estate.hall; }, "What stands in each rack, and what feeds it").metric().members = hall_sheet_schema().root().members;
  const auto hall = fleet.object("", [](Shared f) { return &f.estate.hall; });
  for (const Metric& member : *run_schema().root().members) {
    if (!among(member.key, {"power", "racks", "electrical"})) continue;
    Metric& own = hall.metric().members->emplace_back(member);
    own.shared_with = run_schema().root().key;
    own.help = "As in a run, for all the pools on the site and over the period. One GPU, node or rack is the densest pool's, and a swing is the largest job's";
  }
  declare_money(fleet);
  declare_issues(fleet);
}

void declare_option(const Metrics<FleetOption>& option) {
  option("design", &FleetOption::design, "In words");
  option("nodes", &FleetOption::nodes, "Of each pool");
  option("rented_share", &FleetOption::rented_share, "Of the services' peaks");
  option("npv", &FleetOption::npv, "Its present cost");
  option("outlay", &FleetOption::outlay, "As in `cost`");
  option("wait_p90_s", &FleetOption::wait_p90, "As in `queue`");
  option("utilization", &FleetOption::utilization, "Likewise");
  option("reason", [](const FleetOption& o) { return when(!o.reason.empty(), o.reason); }, "The first limit that it breaks, or why else it lost");
  option("code", [](const FleetOption& o) { return when(!o.code.empty(), o.code); }, "That limit's [issue code](issues.md)");
}

void declare_study(const Metrics<FleetStudy>& study) {
  declare_version(study);
  study("kind", [](const FleetStudy&) { return std::string_view("fleet"); }, "`fleet`");
  study("name", &FleetStudy::title, "Its title");
  study("verdict", &FleetStudy::verdict, "The answer in words");
  study("tried", &FleetStudy::tried, "Designs, or offers");
  declare_option(study.list("frontier", &FleetStudy::frontier, "Of a plan: cheapest first, each with a shorter wait than the last"));
  declare_option(study.list("rejected", &FleetStudy::rejected, "Of a plan: with one node fewer or more"));
  study.object("nearest", [](const FleetStudy& s) { return s.nearest ? &*s.nearest : nullptr; }, "If no design meets the limits, what comes nearest").like(fleet_schema().metrics());
  const auto entry = study.list("results", &FleetStudy::results, "The plan; or every offer, the best first");
  entry("offer", [](const FleetEntry& e) { return when(!e.offer.empty(), e.offer); }, "Its name").optional();
  entry.object("", &FleetEntry::fleet).like(fleet_schema().metrics());
  declare_issues(study);
}
// clang-format on

}  // namespace

const Schema<Fleet>& fleet_schema() {
  static const Schema<Fleet> kSchema("fleet", declare_fleet);
  return kSchema;
}

const Schema<FleetStudy>& fleet_study_schema() {
  static const Schema<FleetStudy> kSchema("fleets", declare_study);
  return kSchema;
}

}  // namespace rackcast
