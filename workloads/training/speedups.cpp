#include "workloads/training/speedups.h"

#include <utility>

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
  StackRule rule;  // the only one that it can break
};

constexpr Option kOverlap{Speedup::kOverlapEp, &Software::overlap_ep,
                          StackRule::kEpOverlapInterleaves};
constexpr Option kGraphs{Speedup::kCudaGraphs, &Software::cuda_graphs, StackRule::kGraphsStatic};
constexpr std::array kOptions{kOverlap, kGraphs};

// The space of `changed`, which has `option` on, from the space with it off. That can only break
// more rules, so the layouts that break none of the option's are the whole space, if there are any.
LayoutList narrowed(const LayoutList& space, const Option& option, const Scenario& changed) {
  if (space.front().gpus != changed.job.training.gpus) return own_space(changed);
  LayoutList kept =
      space.where(changed.job, [&](const Job& job) { return !breaks(job, option.rule); });
  return kept.empty() ? own_space(changed) : std::move(kept);
}

// The search with the options that are on so far.
struct Standing {
  Scenario scenario;
  LayoutList space;  // empty if it is the scenario's own, with none on
  Ranking ranking;
  bool has_runners_up = true;
};

// Overlap usually wins. So it goes first, and leaves the search without it few layouts to try.
Standing with_or_without_overlap(const LayoutList& own, const Scenario& scenario, double headroom,
                                 const SearchOptions& options) {
  Standing plain{with_dispatcher(scenario)};
  Standing overlapped = plain;
  if (scenario.job.model.experts > 0 && scenario.search.may_try[Speedup::kOverlapEp] &&
      !std::exchange(overlapped.scenario.job.software.overlap_ep, true))
    overlapped.space = narrowed(own, kOverlap, overlapped.scenario);
  if (!overlapped.space.empty())
    overlapped.ranking =
        fastest_on_any_count(overlapped.space, overlapped.scenario, headroom, options);
  std::optional<Alternative> to_beat;
  if (!overlapped.ranking.best.empty()) {
    Job without = plain.scenario.job;
    own.front().apply(without);
    const Alternative& best = overlapped.ranking.best.front();
    if (broken_rule_count(best.job) <= broken_rule_count(without))
      to_beat = {best.job, best.step_time * (1 + kWorthTurningOn), {}};
  }
  SearchOptions asked = options;
  if (to_beat) asked.top = 1;
  plain.ranking = fastest_on_any_count(own, plain.scenario, headroom, asked, to_beat);
  plain.has_runners_up = !to_beat;
  plain.ranking.considered = overlapped.ranking.considered += plain.ranking.considered;
  return to_beat && plain.ranking.best.front().step_time >= to_beat->step_time
             ? std::move(overlapped)
             : std::move(plain);
}

}  // namespace

Ranking fastest_with_speedups(const LayoutList& own, const Scenario& scenario, double headroom,
                              const SearchOptions& options) {
  TimedShapes shapes;
  SearchOptions sharing = options;
  if (sharing.shapes == nullptr) sharing.shapes = &shapes;
  if (scenario.search.may_try[Speedup::kCudaGraphs]) sharing.shapes->expect_graphs();
  auto [chosen, its_space, ranking, has_runners_up] =
      with_or_without_overlap(own, scenario, headroom, sharing);
  SearchOptions one = sharing;
  one.top = 1;
  // One option may pay only once another is on, so they go round until none gains. The first has
  // had its turn.
  for (std::size_t turn = 1, last = kOptions.size(); turn < last; ++turn) {
    const Option& option = kOptions.at(turn % kOptions.size());
    const Speedup speedup = option.speedup;
    if (ranking.best.empty() || !scenario.search.may_try[speedup]) continue;
    const Alternative best = ranking.best.front();
    if (best.job.software.*option.flag ||
        (speedup == Speedup::kOverlapEp && best.job.model.experts == 0))
      continue;
    // The whole search is repeated, as the best so far may have won by not needing the option.
    Scenario changed = chosen;
    changed.job.software.*option.flag = true;
    LayoutList space = narrowed(its_space.empty() ? own : its_space, option, changed);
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
    has_runners_up = false;
    last = turn + kOptions.size();
  }
  if (!has_runners_up && options.top > 1 && !ranking.best.empty())
    ranking.best =
        fastest_on_any_count(its_space.empty() ? own : its_space, chosen, headroom, sharing).best;
  return std::move(ranking);
}

// CUDA graphs never slow a step. Overlapped all-to-alls may, so both ways are bounded.
StepFloor floor_with_speedups(const Scenario& scenario, TimedShapes& shapes, Closeness closeness) {
  const Speedups& may_try = scenario.search.may_try;
  const LayoutList space = whole_space(scenario);
  Scenario fastest = with_dispatcher(scenario);
  Software& software = fastest.job.software;
  software.cuda_graphs = software.cuda_graphs || may_try[Speedup::kCudaGraphs];
  const auto floor_within = [&](const LayoutList& layouts) {
    const StepFloor roomy =
        floor_of(layouts, fastest, scenario.search.memory_headroom, shapes, closeness);
    return std::isfinite(roomy.time.value) ? roomy
                                           : floor_of(layouts, fastest, 0, shapes, closeness);
  };
  StepFloor floor = floor_within(space);
  if (may_try[Speedup::kOverlapEp] && scenario.job.model.experts > 0 && !software.overlap_ep) {
    software.overlap_ep = true;
    const StepFloor other = floor_within(whole_space(fastest));
    floor = {std::min(floor.time, other.time), std::min(floor.energy, other.energy)};
  }
  return floor;
}

}  // namespace rackcast
