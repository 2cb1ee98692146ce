#include "models/fleet/scheduler.h"

#include <algorithm>

namespace rackcast::fleet {
namespace {

// It would start there once enough jobs had ended, with no wait for a repair or for the night.
bool can_wait_for(const Option& option) {
  return !option.partition->lent && option.partition->open.fits(option.shape);
}

}  // namespace

Line* Scheduler::head() {
  for (const Lane* lane : queue_.lanes()) {
    Line* first = nullptr;
    for (Line* line : lane->lines) {
      if (line->passed_over_in != round_ &&
          (first == nullptr || line->jobs.front().before(first->jobs.front())))
        first = line;
    }
    if (first != nullptr) return first;
  }
  return nullptr;
}

void Scheduler::reserve() {
  shadow_ = INFINITY;
  reserved_ = nullptr;
  for (const Option& option : blocked_->options) {
    std::optional<Forecast>& forecast = option.partition->forecast;
    if (!forecast || !can_wait_for(option)) continue;
    if (const double time = forecast->shadow(option.shape); time < shadow_) {
      shadow_ = time;
      reserved_ = &option;
    }
  }
}

double Scheduler::longest_allowed(const Line& line, const Option& option) {
  Partition& partition = *option.partition;
  if (!partition.now.fits(option.shape)) return -1;
  if (partition.lent)
    return line.kind->preemptible ? INFINITY : (partition.lent_until - now_) / option.stretch();
  if (blocked_ == nullptr || !partition.forecast) return INFINITY;
  Forecast& forecast = *partition.forecast;
  if (!shadow_) reserve();
  if (reserved_ == nullptr || reserved_->partition != &partition ||
      forecast.can_spare(reserved_->shape, option.shape, partition.now))
    return INFINITY;
  return (shadow_.value_or(now_) - now_) / option.stretch();
}

// The lowest priority goes first, and then the latest to start, which has least to lose.
bool Scheduler::preempt_for(const Line& line, const Option& option) {
  Partition& partition = *option.partition;
  const Shape& shape = option.shape;
  if (partition.lent || partition.preemptible_gpus == 0 ||
      partition.now.free_gpus() + partition.preemptible_gpus < shape.each * shape.hosts)
    return false;
  const int priority = line.kind->priority;
  if (priority <= partition.lowest_preemptible) return false;
  std::vector<int> victims;
  for (int slot = 0; slot < running_.slots(); ++slot) {
    const RunningJob& run = running_[slot];
    if (run.line != nullptr && run.option->partition == &partition && run.line->kind->preemptible &&
        run.line->kind->priority < priority)
      victims.push_back(slot);
  }
  std::sort(victims.begin(), victims.end(), [&](int a, int b) {
    return std::pair(running_[a].line->kind->priority, -running_[a].serial) <
           std::pair(running_[b].line->kind->priority, -running_[b].serial);
  });
  const auto move = [&](int slot, int sign) {
    partition.now.take(running_[slot].hosts, sign * running_[slot].option->shape.each);
  };
  std::size_t count = 0;
  while (count < victims.size() && !partition.now.fits(shape)) move(victims[count++], -1);
  const bool fits = partition.now.fits(shape);
  // Those that turn out not to be in the way stay.
  std::vector<int> needed;
  while (count-- > 0) {
    move(victims[count], 1);
    if (!fits || partition.now.fits(shape)) continue;
    move(victims[count], -1);
    needed.push_back(victims[count]);
  }
  for (const int slot : needed) {
    move(slot, 1);
    running_.stop(slot, Stop::kPreempted, now_);
  }
  return fits;
}

// Preempting comes before renting by the hour.
bool Scheduler::start_head(Line& line) {
  const Waiting job = line.jobs.front();
  for (const bool on_demand : {false, true}) {
    for (const bool preempts : {false, true}) {
      for (const Option& option : line.options) {
        if (option.partition->spec.on_demand != on_demand) continue;
        if (preempts ? !preempt_for(line, option) : longest_allowed(line, option) < job.limit)
          continue;
        running_.start(line, job, option, now_);
        return true;
      }
    }
  }
  return false;
}

void Scheduler::backfill(const Line& blocked) {
  blocked_ = &blocked;
  shadow_.reset();
  const auto most_free = [&] {
    int most = 0;
    for (const Partition& partition : partitions_) most = std::max(most, partition.now.free_gpus());
    return most;
  };
  int free = most_free();
  for (const Lane* lane : queue_.lanes()) {
    while (free > 0) {
      Line* line = nullptr;
      const Waiting* first = nullptr;
      const Option* where = nullptr;
      for (Line* other : lane->lines) {
        if (other->gpus > free || (first != nullptr && first->before(other->jobs.front())))
          continue;
        for (const Option& option : other->options) {
          const Waiting* job = other->jobs.first_within(longest_allowed(*other, option));
          if (job != nullptr && (first == nullptr || job->before(*first)))
            std::tie(line, first, where) = std::tuple(other, job, &option);
        }
      }
      if (first == nullptr) break;
      running_.start(*line, *first, *where, now_);
      free = most_free();
    }
    if (free == 0) break;
  }
  blocked_ = nullptr;
}

void Scheduler::run(double now) {
  now_ = now;
  ++round_;
  while (Line* line = head()) {
    if (start_head(*line)) continue;
    if (std::none_of(line->options.begin(), line->options.end(), can_wait_for)) {
      line->passed_over_in = round_;
      continue;
    }
    if (backfills(policy_)) backfill(*line);
    return;
  }
  // What was passed over may hide shorter jobs behind it.
  if (queue_.waiting_gpus() > 0 && backfills(policy_)) backfill(Line{});
}

}  // namespace rackcast::fleet
