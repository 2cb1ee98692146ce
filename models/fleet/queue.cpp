#include "models/fleet/queue.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace rackcast::fleet {
namespace {

// Quoted: the default of Slurm's PriorityDecayHalfLife.
constexpr double kHalfLife = 7 * kDay.value;
constexpr double kMostHalfLives = 256;

}  // namespace

// What is paid for comes first: the queue's own hosts, and then those that are lent.
void Queue::find_options(Line& line) {
  for (const Execution& execution : line.kind->executions) {
    for (Partition& partition : partitions_) {
      if (partition.pool != execution.pool) continue;
      const Option option{&partition, &execution,
                          shape_of(line.gpus, partition.spec, execution.segment_gpus)};
      const int hosts = partition.lent ? partition.most_lent : partition.hosts();
      const int domain = partition.spec.domain_hosts;
      const int segment = option.shape.segment;
      if ((hosts / domain * (domain / segment) + hosts % domain / segment) * segment <
          option.shape.hosts)
        continue;
      line.options.push_back(option);
      const bool must_return = partition.lent && !line.kind->preemptible;
      line.longest = std::max<double>(
          line.longest, must_return ? partition.longest_loan / option.stretch() : INFINITY);
    }
  }
  const auto turn = [](const Option& option) {
    return std::pair(option.partition->spec.on_demand, option.partition->lent);
  };
  std::stable_sort(line.options.begin(), line.options.end(),
                   [&](const Option& a, const Option& b) { return turn(a) < turn(b); });
}

Line& Queue::line_of(const QueuedJob& job) {
  const int user = model_.policy == Policy::kFairShare ? job.user : 0;
  // Demands and GPUs are limited to what these bits hold.
  const std::uint64_t key = static_cast<std::uint64_t>(user) << 34U |
                            static_cast<std::uint64_t>(job.demand) << 24U |
                            static_cast<std::uint64_t>(job.gpus);
  const auto [found, fresh] = lines_.try_emplace(key);
  Line& line = found->second;
  if (!fresh) return line;
  const JobClass& kind = model_.classes[job.demand];
  Lane& lane =
      lanes_.try_emplace({kind.priority, user}, Lane{kind.priority, &usage_[user]}).first->second;
  line = {&lane, &kind, job.demand, job.gpus};
  find_options(line);
  return line;
}

void Queue::add(Line& line, const Waiting& job) {
  Lane& lane = *line.lane;
  if (lane.lines.empty()) lane.since = job.arrival;
  if (!std::exchange(lane.listed, true)) filled_.push_back(&lane);
  if (line.jobs.empty()) lane.lines.push_back(&line);
  line.jobs.insert(job);
  waiting_gpus_ += line.gpus;
}

void Queue::remove(Line& line, const Waiting& job) {
  line.jobs.erase(job);
  waiting_gpus_ -= line.gpus;
  if (!line.jobs.empty()) return;
  std::erase(line.lane->lines, &line);
  stale_ = stale_ || line.lane->lines.empty();
}

void Queue::charge(const Line& line, double gpu_seconds, double time) {
  if (model_.policy != Policy::kFairShare) return;
  if (time - epoch_ > kMostHalfLives * kHalfLife) {
    for (auto& [user, usage] : usage_) usage *= std::exp2((epoch_ - time) / kHalfLife);
    epoch_ = time;
  }
  *line.lane->usage += gpu_seconds * std::exp2((time - epoch_) / kHalfLife);
  stale_ = true;
}

const std::vector<Lane*>& Queue::lanes() {
  if (!std::exchange(stale_, false) && filled_.empty()) return order_;
  order_.insert(order_.end(), filled_.begin(), filled_.end());
  filled_.clear();
  std::erase_if(order_, [](Lane* lane) { return !(lane->listed = !lane->lines.empty()); });
  // Few have moved, so they are sorted by insertion.
  const auto before = [](const Lane* a, const Lane* b) {
    return std::tuple(-a->priority, *a->usage, a->since) <
           std::tuple(-b->priority, *b->usage, b->since);
  };
  for (auto next = order_.begin(); next != order_.end(); ++next) {
    for (auto at = next; at != order_.begin() && before(*at, *std::prev(at)); --at)
      std::iter_swap(at, std::prev(at));
  }
  return order_;
}

}  // namespace rackcast::fleet
