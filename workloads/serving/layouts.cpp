#include "workloads/serving/layouts.h"

#include <numeric>
#include <utility>

#include "models/rules.h"
#include "models/serving/pools.h"
#include "sim/parallel_for.h"
#include "workloads/serving/serving.h"
#include "workloads/serving/sketches.h"

namespace rackcast {
namespace {

constexpr int kDeepestPipeline = 16;
// Of more deployments than this, only the most promising are played.
constexpr int kShortlist = 8;
// And this many, if none of those carries the load.
constexpr int kLongList = 48;

std::vector<int> sizes_to_try(bool free, int given, std::vector<int> all, int most) {
  if (!free) return {given};
  std::erase_if(all, [&](int size) { return size > most; });
  return all;
}

// Those that share the experts evenly; and a whole rack, which takes redundant experts.
std::vector<int> expert_sizes(const Scenario& scenario) {
  const int experts = std::max(scenario.job.model.experts, 1);
  std::vector<int> sizes = divisors(experts);
  const int domain = scenario.cluster.node.domain_gpus();
  if (domain > kLargestFilledDomain && domain < experts && experts % domain != 0)
    sizes.push_back(domain);
  return sizes;
}

bool fits(const Scenario& scenario) {
  const Inference& inference = scenario.job.inference;
  return cache_sequences(scenario.job, scenario.cluster.gpu) >=
         (inference.open_loop() ? 1 : std::max(inference.batch, 1));
}

void add_if_new(std::vector<Scenario>& all, Scenario one) {
  const auto is_same = [&](const Scenario& other) {
    return layout_text(other.job) == layout_text(one.job);
  };
  if (std::none_of(all.begin(), all.end(), is_same)) all.push_back(std::move(one));
}

}  // namespace

std::vector<Scenario> serving_layouts(const Scenario& scenario) {
  Scenario one = scenario;
  one.chosen = std::exchange(one.free, {});
  one.search.any_count = false;
  Inference& inference = one.job.inference;
  inference.prefill = {};
  if (inference.disaggregated() || inference.mode == ServingMode::kAuto)
    inference.mode = ServingMode::kAggregated;
  const Model& model = scenario.job.model;
  const Parallel& given = scenario.job.parallel;
  const int domain = scenario.cluster.node.domain_gpus();
  std::vector<int> depths(std::min(kDeepestPipeline, model.layers));
  std::iota(depths.begin(), depths.end(), 1);

  std::vector<Scenario> fitting;
  std::vector<Scenario> others;
  int depths_that_fit = 0;
  for (const int pp :
       sizes_to_try(one.chosen[LayoutKey::kPp], given.pp, depths, kDeepestPipeline)) {
    const std::size_t before = fitting.size();
    for (const int tp : sizes_to_try(one.chosen[LayoutKey::kTp], given.tp, divisors(model.heads),
                                     std::min(domain, kLargestFilledDomain))) {
      for (const int ep :
           sizes_to_try(one.chosen[LayoutKey::kEp], given.ep, expert_sizes(scenario), kMostGpus)) {
        Parallel& p = one.job.parallel;
        std::tie(p.tp, p.pp, p.ep) = std::tuple(tp, pp, ep);
        if ((one.chosen[LayoutKey::kEp] && ep > 1 && ep < tp * attention_groups(p)) ||
            !serving_layout_problems(one.job).empty())
          continue;
        place_replicas(one);
        if (one.job.training.gpus > usable_devices(one) ||
            !serving_cluster_problems(one.job, one.cluster).empty())
          continue;
        (fits(one) ? fitting : others).push_back(one);
      }
    }
    if (fitting.size() > before && ++depths_that_fit == 2) break;
  }
  if (!fitting.empty()) return fitting;
  if (others.empty())
    throw Infeasible(
        "no layout of this model has as few GPUs as the cluster can give each replica");
  const auto need = [](const Scenario& s) {
    return serving_memory(s.job, s.cluster.gpu, std::max(s.job.inference.batch, 1)).weights;
  };
  return {
      *std::min_element(others.begin(), others.end(),
                        [&](const Scenario& a, const Scenario& b) { return need(a) < need(b); })};
}

std::vector<Scenario> rank_serving(std::vector<Scenario> layouts, const SearchOptions& options) {
  if (layouts.size() == 1) return layouts;
  // Among layouts that serve nothing within the limits, the lowest TPOT comes first.
  std::vector<std::tuple<bool, double, Seconds, std::size_t>> scores(layouts.size());
  const auto each = [&](const char* doing, auto score) {
    share_out(layouts.size(), options.work, doing, [&](std::size_t i, const Work& /*own*/) {
      score(layouts[i].job, layouts[i].cluster, i);
    });
  };
  each("serving on each layout", [&](const Job& job, const Cluster& cluster, std::size_t i) {
    const Service service = serve_load(job, cluster, TracePart::kBusiest);
    const bool paced = offered_rate(job.inference) > 0;
    scores[i] = {
        !service.breach.empty(),
        paced || !service.breach.empty() ? 0 : -service.requests_per_s * job.training.copies,
        service.served.tpot.p99, i};
  });
  const auto carries = [](const auto& score) { return !std::get<bool>(score); };
  if (offered_rate(layouts.front().job.inference) > 0 &&
      std::count_if(scores.begin(), scores.end(), carries) < options.top) {
    each("finding what the others carry",
         [&](const Job& job, const Cluster& cluster, std::size_t i) {
           if (!carries(scores[i]))
             std::get<double>(scores[i]) = -most_requests_per_s(job, cluster) * job.training.copies;
         });
  }
  std::sort(scores.begin(), scores.end());
  scores.resize(std::min<std::size_t>(scores.size(), options.top));
  std::vector<Scenario> best;
  best.reserve(scores.size());
  for (const auto& score : scores) best.push_back(std::move(layouts[std::get<std::size_t>(score)]));
  return best;
}

Choices choose_deployments(const Scenario& scenario, const SearchOptions& options) {
  const ServingMode mode = scenario.job.inference.mode;
  const bool pooled = mode == ServingMode::kDisaggregated || mode == ServingMode::kAuto;
  if (!any(scenario.free) && !scenario.search.any_count) return {{scenario}, 1};
  const std::size_t played = options.exhaustive ? std::numeric_limits<std::size_t>::max()
                                                : std::max(kShortlist, options.top);
  if (!pooled) {
    std::vector<Scenario> all = serving_layouts(scenario);
    if (const std::size_t considered = all.size(); considered <= played)
      return {rank_serving(std::move(all), options), considered};
  }
  const Sketches sketches(scenario, options.work);
  std::vector<Scenario> shortlist = sketches.promising(played, Sketches::Aim::kOnThisCluster);
  for (Scenario& safe : sketches.safest(kShortlist)) add_if_new(shortlist, std::move(safe));
  std::vector<Scenario> best = rank_serving(std::move(shortlist), options);
  // An estimate misses the tails, so a load that seems within reach is not given up on its word.
  if (!options.exhaustive && sketches.may_carry_the_load() &&
      !serve_load(best.front().job, best.front().cluster, TracePart::kBusiest).breach.empty()) {
    for (Scenario& more : sketches.promising(kLongList, Sketches::Aim::kOnThisCluster))
      add_if_new(best, std::move(more));
    best = rank_serving(std::move(best), options);
  }
  return {std::move(best), sketches.considered()};
}

}  // namespace rackcast
