#include "models/fleet/running.h"

#include <algorithm>

#include "models/fleet/placement.h"

namespace rackcast::fleet {
namespace {

bool contends(const RunningJob& run) {
  return run.option->execution->network_share > 0 && run.hosts.size() > 1;
}

// As in a whole run: what the last safe checkpoint holds.
double work_saved(const RunningJob& run, double now) {
  const Execution& execution = *run.option->execution;
  const double checkpoints = std::floor((now - run.start - run.restart - execution.lag.value) /
                                        (execution.interval + execution.stall).value);
  if (checkpoints <= 0) return 0;
  return std::min(checkpoints * execution.interval.value / (execution.time_scale * run.slowdown),
                  run.job.work);
}

}  // namespace

void RunningJobs::occupy(int slot, int sign) {
  const RunningJob& run = slots_[slot];
  const auto& [partition, execution, shape] = *run.option;
  const int gpus = run.line->gpus;
  const int taken = shape.each * shape.hosts;
  partition->now.take(run.hosts, sign * shape.each);
  partition->busy_gpus += sign * gpus;
  partition->stranded_gpus += sign * (taken - gpus);
  if (const JobClass& kind = *run.line->kind; kind.preemptible) {
    partition->preemptible_gpus += sign * taken;
    partition->lowest_preemptible = std::min(partition->lowest_preemptible, kind.priority);
  }
  partition->draw += execution->gpu_draw * (sign * gpus);
  if (contends(run))
    load_uplinks(*partition, run.hosts, sign * std::min(execution->network_share, 1.0));
  for (const int host : run.hosts) {
    std::vector<int>& jobs = partition->jobs_on[host];
    if (sign > 0) {
      jobs.push_back(slot);
    } else if (std::erase(jobs, slot);
               jobs.empty() && partition->state[host] == HostState::kDraining) {
      drained_.emplace_back(partition, host);
    }
  }
  if (!partition->forecast) return;
  const Forecast::Claim claim{run.planned_end, slot, shape.each, &run.hosts};
  sign > 0 ? partition->forecast->add(claim) : partition->forecast->remove(claim);
}

void RunningJobs::start(Line& line, Waiting job, const Option& option, double now) {
  queue_.remove(line, job);
  if (unused_.empty()) {
    unused_.push_back(slots());
    slots_.emplace_back();
  }
  const int slot = unused_.back();
  unused_.pop_back();
  const Execution& execution = *option.execution;
  JobFate& fate = outcome_.fates[job.arrival];
  const bool first = fate.pool < 0;
  fate.wait += now - job.since;
  fate.pool = execution.pool;

  RunningJob& run = slots_[slot];
  run.line = &line;
  run.option = &option;
  run.job = job;
  option.partition->now.pick(option.shape, run.hosts);
  run.start = now;
  run.restart = first ? 0 : execution.restart.value;
  run.slowdown =
      contends(run) ? placement_slowdown(*option.partition, run.hosts, execution.network_share) : 1;
  const double work = job.work * execution.time_scale * run.slowdown;
  const double checkpoints = std::max(std::ceil(work / execution.interval.value - 1e-9) - 1, 0.0);
  run.end = now + run.restart + work + checkpoints * execution.stall.value;
  run.planned_end = std::max(now + job.limit * option.stretch(), run.end);
  run.serial = ++starts_;
  occupy(slot, 1);
  ends_.schedule({run.end, run.serial, slot});
  queue_.charge(line, line.gpus * (run.planned_end - now), now);
}

void RunningJobs::account(const RunningJob& run, double kept, double now) {
  const double held = now - run.start;
  const double counted =
      model_.ends_with_last_job ? held : std::clamp(model_.period.value - run.start, 0.0, held);
  if (counted <= 0) return;
  const Execution& execution = *run.option->execution;
  DemandUse& use = outcome_.demands[run.line->demand];
  const double gpu_seconds = counted * run.line->gpus;
  use.gpu_seconds[execution.pool] += gpu_seconds;
  use.energy[execution.pool] += execution.gpu_draw * Seconds{gpu_seconds};
  const double useful = kept * execution.time_scale / held;
  use.slowed_gpu_seconds += gpu_seconds * useful * (run.slowdown - 1);
  use.lost_gpu_seconds += gpu_seconds * std::max(1 - useful * run.slowdown, 0.0);
}

void RunningJobs::stop(int slot, Stop why, double now) {
  RunningJob& run = slots_[slot];
  Line& line = *run.line;
  const double kept = why == Stop::kFinished ? run.job.work : work_saved(run, now);
  account(run, kept, now);
  occupy(slot, -1);
  queue_.charge(line, line.gpus * (now - run.planned_end), run.start);
  DemandUse& use = outcome_.demands[line.demand];
  if (why == Stop::kFinished) {
    --use.unfinished;
    use.last_end = now;
    outcome_.fates[run.job.arrival].end = now - arrivals_[run.job.arrival].time;
  } else {
    ++(why == Stop::kFailed ? use.restarts : use.preemptions);
    Waiting again = run.job;
    again.work -= kept;
    again.limit -= kept;
    again.since = now;
    queue_.add(line, again);
  }
  run.line = nullptr;
  run.serial = 0;
  unused_.push_back(slot);
}

void RunningJobs::stop_all_on(const Partition& partition, int host, Stop why, double now) {
  while (!partition.jobs_on[host].empty()) stop(partition.jobs_on[host].back(), why, now);
}

double RunningJobs::next_end() {
  while (!ends_.empty() && slots_[ends_.next().slot].serial != ends_.next().serial) ends_.pop();
  return ends_.empty() ? INFINITY : ends_.next().time;
}

bool RunningJobs::finish_by(double now) {
  bool any = false;
  for (; next_end() <= now; any = true) stop(ends_.pop().slot, Stop::kFinished, now);
  return any;
}

}  // namespace rackcast::fleet
