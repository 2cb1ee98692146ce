#include "studies/fleet/spec.h"

#include <fmt/format.h>

#include <set>

#include "import/job_trace.h"
#include "scenario/key_check.h"
#include "studies/plan/candidates.h"
#include "text/figures.h"
#include "text/words.h"
#include "workloads/workload.h"

namespace rackcast {
namespace {

constexpr Seconds kUsualPeriod = 365 * kDay;
// A trace starts thinly if its first few jobs take this share of its span.
constexpr std::size_t kJobsToOneStray = 500;
constexpr double kLongLead = 0.1;

std::vector<int> pools_named(const FleetSpec& spec, const std::vector<std::string>& names,
                             const std::string& key) {
  std::vector<std::string> known;
  std::vector<int> all;
  for (const PoolSpec& pool : spec.pools) {
    if (names.empty()) all.push_back(static_cast<int>(known.size()));
    known.push_back(pool.name);
  }
  for (const std::string& name : names) {
    const auto index =
        static_cast<int>(std::find(known.begin(), known.end(), name) - known.begin());
    if (index == std::ssize(known)) {
      throw InputError(fmt::format("there is no pool \"{}\"", name), "use " + words::listed(known),
                       spec.place(key));
    }
    if (std::count(all.begin(), all.end(), index) == 0) all.push_back(index);
  }
  return all;
}

void warn_unused(FleetSpec& spec, const std::string& table,
                 std::initializer_list<const char*> names, std::string_view why) {
  for (const char* name : names) {
    const std::string key = fmt::format("{}.{}", table, name);
    if (spec.entry(key) != nullptr)
      spec.issues.push_back(
          warning("no_effect", key, fmt::format("{} has no effect {}", key, why)));
  }
}

// Its size stays, in case it has no training.gpus.
ScenarioSpec job_in(FleetSpec& spec, const std::string& key) {
  const Entry& named = *spec.entry(key);
  Document file = load_named(named);
  if (is_fleet(file) || !names_a_job(file)) {
    throw InputError(fmt::format("{} does not describe a job", named.value.text()),
                     "name a file with a [model], and its [training], [inference] or [rl]",
                     named.place);
  }
  check_each_key(file);
  if (names_node(file) || file.has_table("facility") || file.has_table("cost")) {
    spec.issues.push_back(
        warning("no_effect", key,
                fmt::format("only the job is taken from {}, and not its hardware, site or prices",
                            named.value.text())));
  }
  return ScenarioSpec(std::move(file));
}

// A job that was held for months starts a dump of sacct long before the rest.
void skip_start(FleetSpec& spec, std::vector<fleet::QueuedJob>& jobs) {
  if (spec.settings.skip.value > jobs.back().submit) {
    throw InputError(
        fmt::format("the trace's jobs all come within {}", figure::of(Seconds{jobs.back().submit})),
        "skip less than that", spec.place("queue.skip"));
  }
  std::erase_if(jobs,
                [&](const fleet::QueuedJob& job) { return job.submit < spec.settings.skip.value; });
  const double first = jobs.front().submit;
  for (fleet::QueuedJob& job : jobs) job.submit -= first;
  const std::size_t strays = jobs.size() / kJobsToOneStray;
  const double lead = jobs[strays].submit;
  if (lead < kDay.value || lead < kLongLead * jobs.back().submit) return;
  spec.issues.push_back(warning(
      "trace_period", "queue.skip",
      fmt::format("the trace's first {} hold only {}, which lowers the utilization and the yearly "
                  "costs; leave them out with queue.skip = \"{:.0f} days\"",
                  figure::of(Seconds{lead}), figure::counted(static_cast<double>(strays), "job"),
                  std::floor((first + lead) / kDay.value))));
}

void read_trace(FleetSpec& spec) {
  const FleetSettings& settings = spec.settings;
  const Entry* named = spec.entry("queue.trace");
  const bool own_job = names_a_job(spec.document);
  if (own_job && (named == nullptr || !settings.reference.empty())) {
    spec.issues.push_back(warning(
        "no_effect", "model",
        "a job in a shared cluster's own file is only a trace's reference workload; put it in a "
        "file of its own, and name that in a [[demand]]"));
  }
  if (named == nullptr) {
    return warn_unused(
        spec, "queue",
        {"recorded_on", "reference", "repeat", "skip", "priority", "preemptible", "pools"},
        "without queue.trace");
  }
  fleet::JobTrace trace = importers::read_job_trace(path_in(*named), named->place);
  skip_start(spec, trace.jobs);
  spec.trace = std::make_shared<const fleet::JobTrace>(std::move(trace));
  for (const std::string& doubt : spec.trace->doubts)
    spec.issues.push_back(warning("import_guess", "queue.trace", settings.trace + ": " + doubt));
  DemandSpec& demand = spec.demands.emplace_back(
      DemandSpec{{.name = std::filesystem::path(settings.trace).filename().string(),
                  .priority = settings.priority,
                  .preemptible = settings.preemptible,
                  .pools = settings.trace_pools},
                 "queue"});
  demand.pools = pools_named(spec, settings.trace_pools, "queue.pools");
  if (own_job) demand.job = ScenarioSpec(job_part(spec.document));
  if (!settings.reference.empty()) demand.job = job_in(spec, "queue.reference");
  if (demand.job && demand.job->workload().is_service()) {
    throw InputError("a trace's reference workload cannot be a service",
                     "give a job that trains, or one of phases", spec.place("queue.reference"));
  }
}

void find_period(FleetSpec& spec) {
  const FleetSettings& settings = spec.settings;
  spec.period = settings.days ? kDay * *settings.days : kUsualPeriod;
  for (const DemandSettings& demand : settings.demands) {
    if (!settings.days) spec.period = std::max(spec.period, demand.deadline);
  }
  if (!spec.trace) return;
  const double span = spec.trace->jobs.back().submit;
  if (!settings.days && !settings.repeat) {
    spec.period = Seconds{1};
    for (const fleet::QueuedJob& job : spec.trace->jobs)
      spec.period = std::max(spec.period, Seconds{job.submit + job.run});
  } else if (!settings.repeat && span < 0.9 * spec.period.value) {
    spec.issues.push_back(
        warning("trace_period", "queue.repeat",
                fmt::format("the trace's jobs come {} of {}, so the cluster then looks idle; "
                            "set queue.repeat = true to play it again",
                            span > 0 ? "in the first " + figure::of(Seconds{span}) : "at the start",
                            figure::of(spec.period))));
  } else if (span > spec.period.value) {
    const auto late = [&](const fleet::QueuedJob& job) { return job.submit > spec.period.value; };
    const std::vector<fleet::QueuedJob>& jobs = spec.trace->jobs;
    spec.issues.push_back(warning(
        "trace_period", "queue.days",
        fmt::format(
            "{} of the trace's {} come after the period, and are left out",
            figure::whole(static_cast<double>(std::count_if(jobs.begin(), jobs.end(), late))),
            figure::counted(static_cast<double>(jobs.size()), "job"))));
  }
}

void read_demand(FleetSpec& spec, std::size_t index) {
  DemandSpec demand{spec.settings.demands[index], fmt::format("demand.{}", index)};
  DemandSettings& settings = demand.settings;
  const std::string job_key = demand.key + ".job";
  if (spec.entry(job_key) == nullptr) {
    throw InputError(fmt::format("{} is missing", job_key), R"(add job = "finetune.toml")",
                     spec.place(job_key));
  }
  const ScenarioSpec& job = demand.job.emplace(job_in(spec, job_key));
  if (settings.name.empty()) settings.name = title_of(job.document());
  demand.is_service = job.workload().is_service();
  demand.pools = pools_named(spec, settings.pools, demand.key + ".pools");
  const auto on_demand = [&](int pool) { return spec.pools[pool].tenure == Tenure::kOnDemand; };
  if (demand.is_service) {
    warn_unused(spec, demand.key,
                {"per_week", "start", "deadline", "max_wait", "preemptible", "users"},
                "on a service");
    settings = {.name = settings.name,
                .priority = settings.priority,
                .pools = settings.pools,
                .rented_share = settings.rented_share};
  }
  if (!demand.is_service || std::none_of(demand.pools.begin(), demand.pools.end(), on_demand)) {
    warn_unused(spec, demand.key, {"rented_share"},
                "but on a service that may use a pool that is rented on demand");
    settings.rented_share = 0;
  }
  if (settings.per_week && settings.deadline > Seconds{}) {
    throw InputError("a deadline is for one job, and per_week makes many",
                     "remove one; plan.max_wait limits the waits of many",
                     spec.place(demand.key + ".deadline"));
  }
  if (settings.deadline > Seconds{} && settings.deadline <= settings.start) {
    throw InputError("the deadline is not after the start", "count both from the period's start",
                     spec.place(demand.key + ".deadline"));
  }
  if (settings.start >= spec.period) {
    throw InputError(fmt::format("it starts after the period of {}", figure::of(spec.period)),
                     "start it sooner, or raise queue.days", spec.place(demand.key + ".start"));
  }
  spec.demands.push_back(std::move(demand));
}

}  // namespace

Place FleetSpec::place(const std::string& key) const {
  if (const Entry* own = entry(key)) return own->place;
  const auto table = document.tables.find(key.substr(0, key.rfind('.')));
  if (table != document.tables.end()) return table->second;
  return document.tables.contains("") ? document.tables.at("") : Place{};
}

FleetSpec read_fleet(const Document& document) {
  FleetSpec spec{document, read_fleet_settings(document)};
  check_each_key(document);
  read_pools(spec);
  read_trace(spec);
  find_period(spec);
  for (std::size_t index = 0; index < spec.settings.demands.size(); ++index)
    read_demand(spec, index);
  if (spec.demands.empty()) {
    throw InputError("the shared cluster has no work",
                     R"(add trace = "sacct.txt" under [queue], or a [[demand]] with its job)",
                     spec.place("queue.trace"));
  }
  const auto scales = [](const DemandSpec& demand) {
    return demand.is_trace() || demand.settings.per_week;
  };
  if (std::none_of(spec.demands.begin(), spec.demands.end(), scales))
    warn_unused(spec, "queue", {"load"}, "without a trace, or a demand with per_week");
  std::set<std::string> names;
  for (DemandSpec& demand : spec.demands) {
    if (!names.insert(demand.settings.name).second)
      demand.settings.name += fmt::format(" ({})", demand.key);
  }
  return spec;
}

}  // namespace rackcast
