#include "workloads/training/layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "workloads/training/rules.h"
#include "workloads/training/speedups.h"

namespace rackcast {
namespace {

constexpr int kMostGrowth = 1024;

int keys_changed(const Parallel& a, const Parallel& b) {
  const std::array same{a.tp == b.tp,
                        a.pp == b.pp,
                        a.vpp == b.vpp,
                        a.cp == b.cp,
                        a.ep == b.ep,
                        a.micro_batch == b.micro_batch,
                        a.zero == b.zero,
                        a.recompute == b.recompute,
                        a.schedule == b.schedule};
  return static_cast<int>(std::count(same.begin(), same.end(), false));
}

std::optional<Alternative> nearest_on(const Scenario& scenario) {
  FreeKeys all;
  all.values.fill(true);
  all[LayoutKey::kSchedule] = scenario.job.parallel.schedule == Schedule::kGpipe;
  std::map<int, std::vector<LayoutCandidate>> by_distance;
  for (const Parallel& layout : candidate_layouts(scenario, all)) {
    by_distance[keys_changed(layout, scenario.job.parallel)].push_back(
        {scenario.job.training.gpus, layout});
  }
  for (const auto& [distance, space] : by_distance) {
    const auto found = fastest_of(space, scenario, scenario.search.memory_headroom, {});
    if (!found.empty()) return found.front();
  }
  return std::nullopt;
}

void note_idle_gpus(Scenario& scenario) {
  const int gpus = scenario.job.training.gpus;
  const int offered = std::exchange(scenario.search.offered_gpus, 0);
  scenario.search.any_count = false;
  if (gpus >= offered) return;
  const int each = scenario.cluster.node.gpus;
  const int nodes = offered / each - ceil_div(gpus, each);
  warn(scenario, "idle_gpus", "training.gpus",
       fmt::format(
           "the job takes {} of {} GPUs and leaves {} idle: with a batch of {}, no layout that was "
           "tried on more is faster",
           gpus, offered,
           nodes * each == offered - gpus ? figure::counted(nodes, "node")
                                          : fmt::format("{}", offered - gpus),
           scenario.job.training.global_batch));
}

}  // namespace

Choices training_layouts(const Scenario& scenario, const SearchOptions& options) {
  const LayoutList space = own_space(scenario, options.work.jobs);
  if (space.empty()) {
    throw Infeasible(
        no_layout_divides(scenario.job) +
        "; change training.global_batch, or run on part of the cluster with training.gpus");
  }
  Scenario settled = scenario;
  settled.chosen = std::exchange(settled.free, {});
  const double headroom = scenario.search.memory_headroom;
  Ranking ranking = fastest_with_speedups(space, scenario, headroom, options);
  std::vector<Alternative>& best = ranking.best;
  if (best.empty() && headroom > 0) {
    ranking = fastest_with_speedups(space, scenario, 0, options);
    if (!best.empty()) {
      warn(settled, "memory_headroom", "search.memory_headroom",
           fmt::format("no layout keeps search.memory_headroom, {:g}% of the memory, free; this "
                       "one keeps less",
                       100 * headroom));
    }
  }
  if (best.empty())
    leanest_of(space.all(), scenario, options.work)
        .apply(best.emplace_back(Alternative{scenario.job}).job);

  Choices choices{{}, ranking.considered};
  for (const Alternative& alternative : best) {
    Scenario& one = choices.best.emplace_back(settled);
    one.job = alternative.job;
    note_idle_gpus(one);
  }
  return choices;
}

std::optional<Parallel> best_layout(const Scenario& scenario, const FreeKeys& free) {
  Scenario own = scenario;
  own.free = free;
  own.search.offered_gpus = 0;
  own.search.may_try = {};
  if (candidate_layouts(own, free).empty()) return std::nullopt;
  return choose_layouts(own, {}).best.front().job.parallel;
}

std::optional<Alternative> nearest_fit(const Scenario& scenario) {
  Scenario grown = scenario;

  Cluster& cluster = grown.cluster;
  int& gpus = grown.job.training.gpus;
  const BytesPerParameter each = bytes_per_parameter(grown.job);
  const Bytes state = (each.weights + each.gradients + each.optimizer) *
                      trainable_parameters(grown.job) *
                      (grown.job.parallel.offloads_state() ? 0 : 1);
  for (int growth = 1; growth <= kMostGrowth && gpus <= kMostGpus; growth *= 2, gpus *= 2) {
    cluster.nodes = std::max(cluster.nodes, ceil_div(gpus, cluster.node.gpus));
    if ((cluster.node.nics == 0 && gpus > cluster.node.domain_gpus()) ||
        (growth > 1 && (grown.job.training.copies > 1 || cluster.whole_gpu)))
      break;
    if (state > cluster.gpu.memory * gpus) continue;
    if (auto found = nearest_on(grown)) return found;
  }
  return std::nullopt;
}

}  // namespace rackcast
