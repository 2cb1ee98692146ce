#include "workloads/serving/sketches.h"

#include <map>
#include <set>

#include "models/serving/estimate.h"
#include "sim/parallel_for.h"
#include "workloads/serving/layouts.h"
#include "workloads/serving/serving.h"

namespace rackcast {
namespace {

// Estimated: the 99th percentiles of a loaded deployment, over its mean TPOT and a lone request's
// TTFT; and the share of a prefill pool's rate at which its queue stays short.
constexpr double kTpotTail = 1.05;
constexpr double kTtftTail = 2;
constexpr double kPrefillLoad = 0.85;
// And of a decode replica's, at a given batch.
constexpr double kDecodeLoad = 0.8;

struct PrefillOption {
  PrefillPool pool;
  int gpus = 1;
  WorkerPace pace;
};

// For each size of worker, the fastest layout and the one with the shortest TTFT.
std::vector<PrefillOption> prefill_options(const Scenario& scenario, const Work& work) {
  const PrefillPool& given = scenario.job.inference.prefill;
  Scenario alone = scenario;
  alone.job = prefill_job(scenario.job);
  alone.job.inference.batch = alone.job.inference.replicas = 0;
  alone.free = {};
  for (const LayoutKey key : {LayoutKey::kTp, LayoutKey::kPp, LayoutKey::kEp})
    alone.free[key] = given.tp == 0;
  const std::vector<Scenario> layouts = serving_layouts(alone);
  std::vector<PrefillOption> all(layouts.size());
  share_out(all.size(), work, "estimating prefill", [&](std::size_t i, const Work& /*own*/) {
    const Job& job = layouts[i].job;
    const Parallel& p = job.parallel;
    all[i] = {{given.workers, p.tp, p.pp, p.attention_dp, p.ep},
              job.training.gpus,
              WorkerEstimate(job, scenario.cluster).prefilling()};
  });
  std::vector<PrefillOption> kept;
  std::copy_if(all.begin(), all.end(), std::back_inserter(kept), [&](const PrefillOption& own) {
    return std::none_of(all.begin(), all.end(), [&](const PrefillOption& other) {
      return other.gpus == own.gpus && other.pace.requests_per_s > own.pace.requests_per_s &&
             other.pace.latency < own.pace.latency;
    });
  });
  return kept;
}

// 1, 2, 3, 4, 6, 8, 12 and so on, and the last.
std::vector<int> batch_ladder(const Inference& inference, int lanes, int slots) {
  if (inference.batch > 0) slots = std::min(slots, ceil_div(inference.batch, lanes));
  std::vector<int> ladder;
  for (int low = 1; low < slots; low *= 2) {
    ladder.push_back(low);
    if (low > 1 && low * 3 / 2 < slots) ladder.push_back(low * 3 / 2);
  }
  ladder.push_back(std::max(slots, 1));
  return ladder;
}

bool meets_tpot(const Sketch& sketch, const Inference& inference) {
  return inference.max_tpot <= Seconds{} || sketch.tpot * kTpotTail <= inference.max_tpot;
}

bool meets_limits(const Sketch& sketch, const Inference& inference) {
  return meets_tpot(sketch, inference) &&
         (inference.max_ttft <= Seconds{} || sketch.ttft * kTtftTail <= inference.max_ttft);
}

// The split of the cluster between the two pools that serves the most; or, for a `wanted` rate, the
// one that leaves the most to prefill. `one` is a replica's.
std::optional<Sketch> with_prefill(const Sketch& one, const PrefillOption& option,
                                   const Scenario& scenario, double wanted) {
  const Inference& inference = scenario.job.inference;
  const int devices = usable_devices(scenario);
  const int domain = scenario.cluster.node.domain_gpus();
  const WorkerRow replicas{0, one.gpus, domain};
  const double prefilled =
      option.pace.requests_per_s * (inference.max_ttft > Seconds{} ? kPrefillLoad : 1);
  const double given = option.pool.workers;
  const int balanced = static_cast<int>(
      given > 0 ? std::max(devices - given * option.gpus, 0.0) / one.gpus
                : devices / (one.gpus + option.gpus * one.requests_per_s / prefilled));
  const int most = replicas.held(devices);
  std::optional<Sketch> best;
  const int needed = static_cast<int>(
      std::min<double>(std::ceil(wanted / kDecodeLoad / one.requests_per_s), most));
  for (const int near :
       wanted > 0 ? std::vector{needed} : std::vector{balanced - 1, balanced, balanced + 1}) {
    const int count =
        inference.replicas > 0 ? inference.replicas : std::min(std::max(near, 1), most);
    const int room = WorkerRow{replicas.end(count), option.gpus, domain}.held(devices);
    if (count == 0 || room < std::max(given, 1.0)) continue;
    Sketch own = one;
    own.replicas = count;
    own.prefill = option.pool;
    if (given == 0) own.prefill.workers = room;
    own.gpus = count * one.gpus + own.prefill.workers * option.gpus;
    own.requests_per_s = std::min(count * one.requests_per_s, own.prefill.workers * prefilled);
    own.running = one.running * own.requests_per_s / one.requests_per_s;
    own.ttft = option.pace.latency;
    own.prefill_load = offered_rate(inference) / (own.prefill.workers * option.pace.requests_per_s);
    if (!best || own.requests_per_s >= best->requests_per_s) best = own;
  }
  return best;
}

std::vector<Sketch> sketches_of(const Scenario& layout, std::size_t index, const Scenario& asked,
                                const std::vector<PrefillOption>& options) {
  const Job& job = layout.job;
  const ServingMode mode = asked.job.inference.mode;
  const int lanes = replica_lanes(job.parallel);
  WorkerEstimate estimate(job, layout.cluster);
  const WorkerPace prefill = estimate.prefilling();
  const std::set rates{0.0, offered_rate(job.inference)};
  std::vector<Sketch> all;
  for (const int batch : batch_ladder(job.inference, lanes, estimate.slots())) {
    const auto sketch = [&](WorkerPace pace, int replicas) {
      return Sketch{index,
                    replicas,
                    {},
                    replicas * job.training.gpus,
                    1.0 * replicas * batch * lanes,
                    replicas * pace.requests_per_s,
                    pace.latency,
                    mode == ServingMode::kDecodeOnly ? Seconds{} : prefill.latency};
    };
    if (mode != ServingMode::kDisaggregated) {
      all.push_back(sketch(mode == ServingMode::kPrefillOnly  ? WorkerPace{prefill.requests_per_s}
                           : mode == ServingMode::kDecodeOnly ? estimate.decoding(batch)
                                                              : estimate.mixed(batch),
                           job.training.copies));
    }
    if (options.empty()) continue;
    const Sketch one = sketch(estimate.decoding(batch), 1);
    for (const PrefillOption& option : options) {
      for (const double wanted : rates) {
        if (const auto own = with_prefill(one, option, asked, wanted)) all.push_back(*own);
      }
    }
  }
  return all;
}

// Lower is better.
using Merit = std::tuple<bool, bool, double>;

Merit merit_of(const Sketch& sketch, const Inference& inference, Sketches::Aim aim) {
  if (!meets_limits(sketch, inference)) {
    const auto over = [](Seconds time, Seconds limit) {
      return limit > Seconds{} ? time / limit : 0;
    };
    return {true, true,
            std::max(over(sketch.tpot * kTpotTail, inference.max_tpot),
                     over(sketch.ttft * kTtftTail, inference.max_ttft))};
  }
  if (aim == Sketches::Aim::kForAnySize) return {false, false, -sketch.per_gpu()};
  const double wanted = offered_rate(inference);
  if (wanted > 0 && sketch.requests_per_s * kPrefillLoad >= wanted)
    return {false, false, sketch.tpot.value};
  const double clients = inference.concurrency > 0 ? inference.concurrency : sketch.running;
  return {false, true, -sketch.requests_per_s * std::min(clients / sketch.running, 1.0)};
}

}  // namespace

Sketches::Sketches(const Scenario& scenario, const Work& work)
    : layouts_(serving_layouts(scenario)) {
  const ServingMode mode = scenario.job.inference.mode;
  const bool links = !scenario.cluster.whole_gpu &&
                     (scenario.cluster.node.nics > 0 || scenario.cluster.domains() == 1);
  std::vector<PrefillOption> options;
  if (mode == ServingMode::kDisaggregated || (mode == ServingMode::kAuto && links))
    options = prefill_options(scenario, work);
  std::vector<std::vector<Sketch>> each(layouts_.size());
  share_out(each.size(), work, "estimating each layout", [&](std::size_t i, const Work& /*own*/) {
    each[i] = sketches_of(layouts_[i], i, scenario, options);
  });
  for (const std::vector<Sketch>& some : each) all_.insert(all_.end(), some.begin(), some.end());
  if (all_.empty())
    throw Infeasible("the cluster cannot hold both a prefill worker and a decode replica");
}

std::size_t Sketches::considered() const {
  std::set<std::pair<std::size_t, bool>> kinds;
  for (const Sketch& sketch : all_) kinds.emplace(sketch.layout, sketch.disaggregated());
  return kinds.size();
}

Scenario Sketches::scenario_of(const Sketch& sketch) const {
  Scenario scenario = layouts_[sketch.layout];
  if (!sketch.disaggregated()) return scenario;
  Inference& inference = scenario.job.inference;
  inference.mode = ServingMode::kDisaggregated;
  inference.prefill = sketch.prefill;
  inference.replicas = sketch.replicas;
  place_replicas(scenario);
  return scenario;
}

// As in an M/M/1 queue, the wait for a prefill pool grows with its load.
std::vector<Scenario> Sketches::safest(std::size_t count) const {
  const Inference& inference = layouts_.front().job.inference;
  std::vector<std::pair<Seconds, std::size_t>> ranked;
  for (std::size_t i = 0; i < all_.size(); ++i) {
    const Sketch& sketch = all_[i];
    if (sketch.disaggregated() && sketch.prefill_load > 0 && sketch.prefill_load < 1 &&
        sketch.requests_per_s * kPrefillLoad >= offered_rate(inference) &&
        meets_tpot(sketch, inference))
      ranked.emplace_back(sketch.ttft / (1 - sketch.prefill_load), i);
  }
  std::sort(ranked.begin(), ranked.end());
  std::map<std::tuple<int, int, int>, std::set<int>> taken;  // two sizes of each prefill layout
  std::vector<Scenario> best;
  for (const auto& [wait, i] : ranked) {
    const PrefillPool& pool = all_[i].prefill;
    std::set<int>& sizes = taken[{pool.tp, pool.pp, pool.ep}];
    if (best.size() < count && sizes.size() < 2 && sizes.insert(pool.workers).second)
      best.push_back(scenario_of(all_[i]));
  }
  return best;
}

bool Sketches::may_carry_the_load() const {
  const Inference& inference = layouts_.front().job.inference;
  const double wanted = offered_rate(inference);
  return wanted > 0 && std::any_of(all_.begin(), all_.end(), [&](const Sketch& sketch) {
           return sketch.requests_per_s >= wanted && meets_limits(sketch, inference);
         });
}

std::vector<Scenario> Sketches::promising(std::size_t count, Aim aim) const {
  const Inference& inference = layouts_.front().job.inference;
  using Scored = std::pair<Merit, std::size_t>;
  std::vector<Scored> ranked;
  for (std::size_t i = 0; i < all_.size(); ++i)
    ranked.emplace_back(merit_of(all_[i], inference, aim), i);
  std::sort(ranked.begin(), ranked.end());
  if (aim == Aim::kForAnySize) {
    const auto quickest = std::min_element(ranked.begin(), ranked.end(), [&](Scored a, Scored b) {
      return all_[a.second].tpot < all_[b.second].tpot;
    });
    ranked.insert(ranked.begin() + 1, *quickest);
  }
  // The estimates may favour one mode, so each keeps a quarter of the places.
  std::set<std::pair<std::size_t, bool>> taken;
  std::set<std::pair<std::size_t, int>> splits;
  std::array<std::size_t, 2> by_mode{};
  const bool both = std::any_of(all_.begin(), all_.end(), std::mem_fn(&Sketch::disaggregated)) &&
                    !std::all_of(all_.begin(), all_.end(), std::mem_fn(&Sketch::disaggregated));
  std::vector<Scenario> best;
  for (const Scored& scored : ranked) {
    const Sketch& sketch = all_[scored.second];
    std::size_t& own = by_mode.at(sketch.disaggregated() ? 1 : 0);
    if (best.size() == count || (both && own >= count - count / 4) ||
        !taken.emplace(sketch.layout, sketch.disaggregated()).second)
      continue;
    ++own;
    best.push_back(scenario_of(sketch));
    splits.emplace(sketch.layout, sketch.replicas);
  }
  // Any places that are left go to other splits of the cluster between the pools.
  for (const Scored& scored : ranked) {
    const Sketch& sketch = all_[scored.second];
    if (aim == Aim::kOnThisCluster && best.size() < count && sketch.disaggregated() &&
        splits.emplace(sketch.layout, sketch.replicas).second)
      best.push_back(scenario_of(sketch));
  }
  return best;
}

}  // namespace rackcast
