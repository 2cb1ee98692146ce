#include "studies/fleet/sizing.h"

#include <fmt/format.h>

#include <utility>

namespace rackcast {
namespace {

constexpr std::size_t kMostAutoPools = 3;
constexpr int kMostPlannedGpus = 1 << 18;
// Up to this many nodes, every size is tried. Beyond it, a grid has this many steps.
constexpr int kEverySizeUpTo = 8;
constexpr int kGridSteps = 5;
// Alone, a pool may need this many times the GPUs that it did beside the others.
constexpr int kMostTimesAlone = 8;
constexpr int kRentedStep = 25;

}  // namespace

FleetSizer::FleetSizer(std::shared_ptr<const ProfiledFleet> profiled, Work work)
    : profiled_(std::move(profiled)), work_(std::move(work)) {
  const FleetSpec& spec = profiled_->spec;
  for (const PoolSpec& pool : spec.pools) {
    if (pool.nodes == kAutoNodes) axes_.push_back(start_.nodes.size());
    start_.nodes.push_back(std::max(pool.nodes, 0));
  }
  if (axes_.size() > kMostAutoPools) {
    throw InputError(fmt::format("{} pools are to be sized", axes_.size()),
                     fmt::format("leave at most {} as auto", kMostAutoPools),
                     spec.place(spec.pools[axes_.back()].size_key));
  }
  // Beside nodes on demand, more of the others may cost less. So only those on demand are bisected.
  const auto on_demand = [](const PoolSpec& pool) {
    return pool.tenure == Tenure::kOnDemand && pool.nodes != 0;
  };
  std::stable_partition(axes_.begin(), axes_.end(),
                        [&](std::size_t pool) { return !on_demand(spec.pools[pool]); });
  bisects_last_ = std::none_of(spec.pools.begin(), spec.pools.end(), on_demand) ||
                  (!axes_.empty() && on_demand(spec.pools[axes_.back()]));
}

FleetSizer::Score FleetSizer::score_of(const Fleet& fleet) {
  const std::optional<double> budget = fleet.spec().shared().goal.budget;
  const double over_budget =
      fleet.within_budget() ? 0 : fleet.estate.outlay / std::max(budget.value_or(1), 1.0);
  const double excess =
      std::max({over_budget, fleet.estate.hall_use, fleet.meets_limits() ? 1 : 1 + 1e-9});
  return {!fleet.does_the_work(), excess, fleet.estate.npv()};
}

int FleetSizer::most_nodes(std::size_t pool) const {
  const Node& node = profiled_->spec.pools[pool].sample.cluster.node;
  return std::clamp(kMostPlannedGpus / node.gpus, 1, 1 << 17);
}

const Fleet& FleetSizer::tried(const FleetDesign& design) {
  if (const auto known = tried_.find(design); known != tried_.end()) return known->second;
  Fleet& fleet = tried_.emplace(design, simulate_fleet(profiled_, design, work_)).first->second;
  forget_jobs(fleet.shown);
  if (best_ == nullptr || score_of(fleet) < score_of(*best_)) best_ = &fleet;
  return fleet;
}

bool FleetSizer::is_hopeless(const FleetDesign& design) {
  if (best_ == nullptr || !best_->meets_limits() || tried_.contains(design)) return false;
  const Estate idle = estate_of(*profiled_, design, sized_pools(profiled_->spec, design), nullptr);
  return idle.npv() >= best_->estate.npv() || idle.hall_use > 1 ||
         idle.outlay > profiled_->spec.shared().goal.budget.value_or(INFINITY);
}

// Such a design need not be played to be seen to fail.
bool FleetSizer::holds_each_job(const FleetDesign& design) const {
  const FleetSpec& spec = profiled_->spec;
  for (std::size_t i = 0; i < spec.demands.size(); ++i) {
    if (spec.demands[i].is_service || spec.demands[i].is_trace()) continue;
    const std::vector<PoolProfile>& pools = profiled_->demands[i].pools;
    const auto holds = [&](const PoolProfile& on) {
      return on.works() &&
             design.nodes[on.pool] * spec.pools[on.pool].sample.cluster.node.gpus >= on.gpus;
    };
    if (std::none_of(pools.begin(), pools.end(), holds)) return false;
  }
  return true;
}

FleetSizer::Score FleetSizer::score(const FleetDesign& design) {
  if (best_ != nullptr && best_->does_the_work() && !holds_each_job(design))
    return {true, INFINITY, INFINITY};
  return is_hopeless(design) ? Score{false, INFINITY, INFINITY} : score_of(tried(design));
}

// Empty if even the largest fails the work.
std::optional<FleetDesign> FleetSizer::grow_all() {
  FleetDesign design = start_;
  for (int gpus = 1; !tried(design).does_the_work(); gpus *= 2) {
    if (gpus > kMostPlannedGpus) return std::nullopt;
    for (const std::size_t pool : axes_) {
      design.nodes[pool] = std::min(
          ceil_div(gpus, profiled_->spec.pools[pool].sample.cluster.node.gpus), most_nodes(pool));
    }
  }
  return design;
}

// It gallops from the last answer, which is usually near.
FleetSizer::Score FleetSizer::least_that_serves(FleetDesign design, std::size_t pool) {
  const auto at = [&](int nodes) {
    design.nodes[pool] = nodes;
    return score(design);
  };
  const auto enough = [&](int nodes) { return !std::get<0>(at(nodes)); };
  int low = -1;
  int high = std::min(last_found_, bounds_[pool]);
  for (int step = 1; !enough(high); step *= 2) {
    if (high == bounds_[pool]) return at(high);
    low = std::exchange(high, std::min(high + step, bounds_[pool]));
  }
  for (int step = 1; low < 0 && high > 0; step *= 2) {
    const int below = std::max(high - step, 0);
    (enough(below) ? high : low) = below;
  }
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    (enough(middle) ? high : low) = middle;
  }
  return at(last_found_ = high);
}

FleetSizer::Score FleetSizer::best_from(FleetDesign design, std::size_t axis) {
  if (axis == axes_.size()) return score(design);
  const std::size_t pool = axes_[axis];
  if (bisects_last_ && axis + 1 == axes_.size()) return least_that_serves(design, pool);
  const int bound = bounds_[pool];
  std::map<int, Score> seen;
  int best = bound;
  const auto visit = [&](int nodes) {
    if (nodes < 0 || nodes > bound || seen.contains(nodes)) return;
    design.nodes[pool] = nodes;
    seen[nodes] = best_from(design, axis + 1);
    if (seen[nodes] <= seen[best]) best = nodes;
  };
  int stride = bound <= kEverySizeUpTo ? 1 : ceil_div(bound, kGridSteps);
  for (int nodes = bound; nodes > 0; nodes -= stride) visit(nodes);
  visit(0);
  while (stride > 1) {
    stride = ceil_div(stride, 2);
    for (int centre = -1; centre != best;) {
      centre = best;
      visit(centre - stride);
      visit(centre + stride);
    }
  }
  return seen[best];
}

// The size at which it serves alone. Beside rent on demand it may pay to be larger still, so there
// it grows until it could no longer be the best.
int FleetSizer::bound_of(std::size_t pool, int together) {
  FleetDesign alone = start_;
  int& nodes = alone.nodes[pool] = std::max(together, 1);
  const int most = std::min(nodes * kMostTimesAlone, most_nodes(pool));
  while (nodes < most && std::get<0>(score(alone))) nodes = std::min(2 * nodes, most);
  while (!bisects_last_ && nodes < most_nodes(pool) && score(alone) <= score_of(*best_))
    nodes = std::min(2 * nodes, most_nodes(pool));
  return nodes;
}

FleetDesign FleetSizer::search() {
  const std::optional<FleetDesign> together = grow_all();
  if (!together) {
    // The smallest that fails in no more ways than the largest does.
    const int fewest = tried_.rbegin()->second.shortfalls();
    const auto as_good = [&](const auto& one) {
      return one.second.shortfalls() <= fewest && (axes_.empty() || one.first != start_);
    };
    return std::find_if(tried_.begin(), tried_.end(), as_good)->first;
  }
  bounds_ = together->nodes;
  for (const std::size_t pool : axes_)
    bounds_[pool] = bound_of(pool, last_found_ = together->nodes[pool]);
  const std::vector<DemandSpec>& demands = profiled_->spec.demands;
  const bool rents = std::any_of(demands.begin(), demands.end(), [](const DemandSpec& demand) {
    return demand.is_service && !demand.settings.rented_share;
  });
  FleetDesign design = start_;
  for (Score last = best_from(design, 0); rents && design.rented_percent < 100;) {
    design.rented_percent += kRentedStep;
    const Score next = best_from(design, 0);
    if (next >= last && !std::get<0>(last)) break;
    last = next;
  }
  // Luck may have hidden a better design just beside the best.
  for (;;) {
    const Fleet* centre = best_;
    for (const int step : {1, 2, 3}) {
      for (const FleetDesign& near : neighbours(centre->design, step)) score(near);
    }
    if (centre == best_) return centre->design;
  }
}

std::vector<FleetDesign> FleetSizer::neighbours(const FleetDesign& design, int step) const {
  std::vector<FleetDesign> all;
  for (const std::size_t pool : axes_) {
    for (const int nodes : {design.nodes[pool] - step, design.nodes[pool] + step}) {
      if (nodes >= 0 && nodes <= most_nodes(pool)) all.emplace_back(design).nodes[pool] = nodes;
    }
  }
  return all;
}

}  // namespace rackcast
