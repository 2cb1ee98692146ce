#include "models/fleet/arrivals.h"

#include <algorithm>
#include <numbers>

namespace rackcast::fleet {
namespace {

constexpr double kWeek = 7 * kDay.value;

double cycles_in(const ArrivalPlan& plan) {
  return plan.repeats ? std::ceil(plan.period.value / plan.trace_cycle()) : 1;
}

double jobs_in(const JobStream& stream, Seconds period) {
  if (stream.per_week <= 0) return 1;
  return std::max(stream.per_week * (period - stream.start).value / kWeek, 0.0);
}

// This share of the jobs. They are taken at even steps in order of their work, so that they also
// hold that share of the GPU-hours, though a few jobs hold most of those.
std::vector<const QueuedJob*> thinned(std::vector<const QueuedJob*> jobs, double share, Rng& rng) {
  std::stable_sort(jobs.begin(), jobs.end(), [](const QueuedJob* a, const QueuedJob* b) {
    return a->run * a->gpus > b->run * b->gpus;
  });
  std::vector<const QueuedJob*> kept;
  double due = rng.uniform();
  for (const QueuedJob* job : jobs) {
    due += share;
    if (due < 1) continue;
    due -= 1;
    kept.push_back(job);
  }
  std::sort(kept.begin(), kept.end());
  return kept;
}

// More load is more copies of the trace, each turned round by whole days, so that bursts keep their
// hours and do not all coincide.
void add_trace(const ArrivalPlan& plan, Rng& rng, std::vector<Arrival>& arrivals) {
  std::vector<const QueuedJob*> jobs;
  for (const QueuedJob& job : plan.trace->jobs) {
    if (job.gpus > 0) jobs.push_back(&job);
  }
  const double cycle = plan.trace_cycle();
  const auto cycles = static_cast<int>(cycles_in(plan));
  for (int copy = 0; copy < plan.load && !jobs.empty(); ++copy) {
    if (plan.load - copy < 1) jobs = thinned(std::move(jobs), plan.load - copy, rng);
    double shift = std::fmod(copy * std::numbers::phi, 1) * cycle;
    if (cycle >= kWeek) shift = std::round(shift / kDay.value) * kDay.value;
    for (int again = 0; again < cycles; ++again) {
      for (const QueuedJob* job : jobs) {
        const double time =
            again * cycle + (copy > 0 ? std::fmod(job->submit + shift, cycle) : job->submit);
        if (time <= plan.period.value) arrivals.push_back({time, job});
      }
    }
  }
}

}  // namespace

double ArrivalPlan::trace_cycle() const {
  const double span = trace->jobs.back().submit;
  const double with_gap = std::max(span + span / static_cast<double>(trace->jobs.size()), 1.0);
  const double days = std::ceil(span / kDay.value) * kDay.value;
  return span >= kWeek && days > span && days <= period.value ? days : with_gap;
}

double ArrivalPlan::count() const {
  double all = trace ? static_cast<double>(trace->jobs.size()) * load * cycles_in(*this) : 0;
  for (const JobStream& stream : streams) all += jobs_in(stream, period);
  return all;
}

bool ArrivalPlan::is_random() const {
  return (trace && load != std::floor(load)) ||
         std::any_of(streams.begin(), streams.end(),
                     [](const JobStream& stream) { return stream.per_week > 0; });
}

// A stream's jobs come at random, as a Poisson process that gave just the stated count.
std::vector<Arrival> arrivals_of(const ArrivalPlan& plan, std::uint64_t seed) {
  std::vector<Arrival> arrivals;
  Rng rng(seed);
  if (plan.trace) add_trace(plan, rng, arrivals);
  for (const JobStream& stream : plan.streams) {
    Rng own(mix(seed, stream.jobs.front().demand));
    const double window = stream.per_week > 0 ? (plan.period - stream.start).value : 0;
    const auto count = static_cast<std::size_t>(std::round(jobs_in(stream, plan.period)));
    for (std::size_t i = 0; i < count; ++i) {
      arrivals.push_back(
          {stream.start.value + window * own.uniform(), &stream.jobs[i % stream.jobs.size()]});
    }
  }
  const auto sooner = [](const Arrival& a, const Arrival& b) { return a.time < b.time; };
  if (!std::is_sorted(arrivals.begin(), arrivals.end(), sooner))
    std::stable_sort(arrivals.begin(), arrivals.end(), sooner);
  return arrivals;
}

}  // namespace rackcast::fleet
