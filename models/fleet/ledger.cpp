#include "models/fleet/ledger.h"

#include <algorithm>

namespace rackcast::fleet {
namespace {

constexpr std::size_t kUsualSlices = 366;

// In whole days or hours where it can be, so that a daily curve makes no false beat.
double slice_width(Seconds period) {
  const double unit = period > 15 * kDay ? kDay.value : period > kDay ? kHourSeconds : 60;
  return unit * std::max(std::ceil(period.value / unit / kUsualSlices), 1.0);
}

void add_slice(Slice& sum, const Slice& more, double weight) {
  sum.seconds += more.seconds * weight;
  sum.busy_gpus += more.busy_gpus * weight;
  sum.rented_gpus += more.rented_gpus * weight;
  sum.waiting_gpus += more.waiting_gpus * weight;
  sum.draw += more.draw * weight;
  sum.most_draw = std::max(sum.most_draw, more.most_draw);
}

}  // namespace

Ledger::Ledger(const ClusterModel& model, const std::deque<Partition>& partitions, Outcome& outcome)
    : model_(model),
      partitions_(partitions),
      outcome_(outcome),
      width_(slice_width(model.period)) {}

void Ledger::add_to_slices(const Slice& level, double until) {
  std::vector<Slice>& slices = outcome_.slices;
  while (counted_to_ < until) {
    if (counted_to_ >= width_ * static_cast<double>(slices.size())) {
      if (slices.size() == 2 * kUsualSlices) {
        for (std::size_t i = 0; i < kUsualSlices; ++i)
          add_slice(slices[i] = slices[2 * i], slices[2 * i + 1], 1);
        slices.resize(kUsualSlices);
        width_ *= 2;
      }
      slices.emplace_back();
    }
    const double end = std::min(until, width_ * static_cast<double>(slices.size()));
    add_slice(slices.back(), level, end - counted_to_);
    counted_to_ = end;
  }
}

void Ledger::advance(double now, std::int64_t waiting_gpus) {
  const double until = model_.ends_with_last_job ? now : std::min(now, model_.period.value);
  const double seconds = until - counted_to_;
  if (seconds <= 0) return;
  Slice level{.seconds = 1, .waiting_gpus = static_cast<double>(waiting_gpus)};
  for (const Partition& partition : partitions_) {
    const HostPool& pool = partition.spec;
    PoolUse& use = outcome_.pools[partition.pool];
    const auto count = [&](GpuUse what, int gpus) { use.gpu_seconds[what] += gpus * seconds; };
    const int busy = partition.busy_gpus + partition.serving_hosts * pool.host_gpus;
    const int free = partition.now.free_gpus();
    count(GpuUse::kBusy, busy);
    count(GpuUse::kFragmented, partition.stranded_gpus);
    count(GpuUse::kDown,
          partition.hosts() * pool.host_gpus - busy - free - partition.stranded_gpus);
    if (partition.lent || waiting_gpus == 0) {
      count(partition.lent ? GpuUse::kStandby : GpuUse::kNoDemand, free);
    } else {
      const int whole = partition.now.free_hosts() * pool.host_gpus;
      count(GpuUse::kHeld, whole);
      count(GpuUse::kFragmented, free - whole);
    }
    const Watts draw = pool.host_idle * partition.hosts() + partition.draw;
    use.energy += draw * Seconds{seconds};
    level.busy_gpus += busy;
    if (pool.on_demand) level.rented_gpus += busy;
    if (pool.on_site) level.draw += draw;
  }
  level.most_draw = level.draw;
  add_to_slices(level, until);
}

void Ledger::close() {
  outcome_.period = Seconds{counted_to_};
  for (Slice& slice : outcome_.slices) {
    Slice mean;
    add_slice(mean, slice, 1 / slice.seconds);
    mean.seconds = slice.seconds;
    slice = mean;
  }
}

}  // namespace rackcast::fleet
