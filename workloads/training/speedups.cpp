#include "workloads/training/speedups.h"

#include "models/parallel/ranks.h"
#include "workloads/timed_shapes.h"
#include "workloads/training/stack_rules.h"

namespace rackcast {
namespace {

// An option is one more thing to go wrong, so a team takes it only for a gain of this much.
constexpr double kWorthTurningOn = 0.02;

// A fused dispatcher is never slower than a plain all-to-all, so the search starts with one.
// HybridEP is the one that is written for NVLink domains of several nodes.
Scenario with_dispatcher(const Scenario& scenario) {
  const Speedups& may_try = scenario.search.may_try;
  if (scenario.job.model.experts == 0) return scenario;
  Scenario fused = scenario;
  if (may_try[Speedup::kHybridEp] && scenario.cluster.node.domain_gpus() > kLargestFilledDomain) {
    fused.job.software.moe_dispatcher = MoeDispatcher::kHybridEp;
  } else if (may_try[Speedup::kDeepEp]) {
    fused.job.software.moe_dispatcher = MoeDispatcher::kDeepEp;
  }
  return broken_rule_count(fused.job) > broken_rule_count(scenario.job) ? scenario : fused;
}

struct Option {
  Speedup speedup;
  bool Software::*flag;
};

constexpr std::array kOptions{Option{Speedup::kOverlapEp, &Software::overlap_ep},
                              Option{Speedup::kCudaGraphs, &Software::cuda_graphs}};

}  // namespace

Ranking fastest_with_speedups(std::span<const LayoutCandidate> own, const Scenario& scenario,
                              double headroom, const SearchOptions& options) {
  TimedShapes shapes;
  SearchOptions sharing = options;
  if (sharing.shapes == nullptr) sharing.shapes = &shapes;
  // The runners-up are sought once it is known which options are on. Overlap usually wins.
  SearchOptions one = sharing;
  one.top = 1;
  Scenario chosen = with_dispatcher(scenario);
  std::vector<LayoutCandidate> its_space;  // if it is not `own`
  bool ranked = scenario.job.model.experts == 0 || !scenario.search.may_try[Speedup::kOverlapEp];
  Ranking ranking = fastest_on_any_count(own, chosen, headroom, ranked ? sharing : one);
  // One option may pay only once another is on, so they go round until none gains.
  for (std::size_t turn = 0, last = kOptions.size(); turn < last; ++turn) {
    const auto [speedup, flag] = kOptions.at(turn % kOptions.size());
    if (ranking.best.empty() || !scenario.search.may_try[speedup]) continue;
    const Alternative best = ranking.best.front();
    if (best.job.software.*flag || (speedup == Speedup::kOverlapEp && best.job.model.experts == 0))
      continue;
    // The whole search is repeated, as the best so far may have won by not needing the option.
    Scenario changed = scenario;
    changed.job.software = best.job.software;
    changed.job.software.*flag = true;
    std::vector<LayoutCandidate> space = own_space(changed);
    if (space.empty()) continue;
    const Seconds to_beat = best.step_time / (1 + kWorthTurningOn);
    Ranking other =
        fastest_on_any_count(space, changed, headroom, one, Alternative{best.job, to_beat, {}});
    ranking.considered += other.considered;
    if (other.best.front().step_time >= to_beat ||
        broken_rule_count(other.best.front().job) > broken_rule_count(best.job))
      continue;
    ranking.best = std::move(other.best);
    chosen = std::move(changed);
    its_space = std::move(space);
    ranked = false;
    last = turn + kOptions.size();
  }
  if (!ranked && options.top > 1 && !ranking.best.empty())
    ranking.best =
        fastest_on_any_count(its_space.empty() ? own : its_space, chosen, headroom, sharing).best;
  return ranking;
}

// CUDA graphs never slow a step. Overlapped all-to-alls may, so both ways are bounded.
StepFloor floor_with_speedups(const Scenario& scenario, TimedShapes& shapes) {
  const Speedups& may_try = scenario.search.may_try;
  const std::vector<LayoutCandidate> space = search_space(scenario);
  Scenario fastest = with_dispatcher(scenario);
  Software& software = fastest.job.software;
  software.cuda_graphs = software.cuda_graphs || may_try[Speedup::kCudaGraphs];
  const auto floor_within = [&](std::span<const LayoutCandidate> layouts) {
    const StepFloor roomy = floor_of(layouts, fastest, scenario.search.memory_headroom, shapes);
    return std::isfinite(roomy.time.value) ? roomy : floor_of(layouts, fastest, 0, shapes);
  };
  StepFloor floor = floor_within(space);
  if (may_try[Speedup::kOverlapEp] && scenario.job.model.experts > 0 && !software.overlap_ep) {
    software.overlap_ep = true;
    const StepFloor other = floor_within(search_space(fastest));
    floor = {std::min(floor.time, other.time), std::min(floor.energy, other.energy)};
  }
  return floor;
}

}  // namespace rackcast
