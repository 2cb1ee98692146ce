#include "studies/layouts.h"

#include <algorithm>
#include <numeric>

#include "models/parallel/step.h"
#include "models/rules.h"

namespace rackcast {
namespace {

// A chosen layout leaves this share of memory free, where any can.
constexpr double kHeadroom = 0.03;
constexpr int kLargestMicroBatch = 128;
constexpr int kShortestContextShard = 2048;
constexpr int kMostGrowth = 1024;

std::vector<int> divisors_up_to(int n, int most) {
  std::vector<int> all = divisors(n);
  std::erase_if(all, [&](int d) { return d > most; });
  return all;
}

// Those that share the layers out evenly, counting the embedding and the loss as layers or not.
std::vector<int> chunk_counts(const Job& job) {
  std::vector<int> counts{1};
  const int layers = job.model.layers;
  const int pp = job.parallel.pp;
  for (int vpp = 2; pp > 1 && pp * vpp <= layers + 2; ++vpp) {
    if (ceil_div(layers, pp * vpp) * pp * vpp <= layers + 3) counts.push_back(vpp);
  }
  return counts;
}

// Replaces each job by one for each value of a key, if that key is free.
template <class T, class Values>
void vary(std::vector<Job>& jobs, bool free, T Parallel::*key, Values values) {
  if (!free) return;
  std::vector<Job> varied;
  for (Job& job : jobs) {
    for (const T& value : values(job)) {
      job.parallel.*key = value;
      varied.push_back(job);
    }
  }
  jobs = std::move(varied);
}

Memory memory_of(const Job& job, const Cluster& cluster) {
  return peak_memory(job, Stages(job), cluster.gpu);
}

// Layouts are compared on the healthy machine.
Cluster healthy(Cluster cluster) {
  cluster.faults.clear();
  cluster.fabric.routing = Routing::kAdaptive;
  cluster.placement = Placement::kPacked;
  return cluster;
}

// Simulates in order of a lower bound, until that passes the best time found.
std::optional<Alternative> fastest(Job job, const Cluster& cluster,
                                   const std::vector<Parallel>& layouts, double headroom) {
  std::vector<std::pair<Seconds, std::size_t>> floors;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    job.parallel = layouts[i];
    const Memory memory = memory_of(job, cluster);
    if (memory.peak() > memory.capacity * (1 - headroom)) continue;
    floors.emplace_back(step_time_floor(job, cluster), i);
  }
  std::sort(floors.begin(), floors.end());
  std::optional<Alternative> best;
  for (const auto& [floor, index] : floors) {
    if (best && floor >= best->step_time) break;
    job.parallel = layouts[index];
    const Seconds time = step_time(job, cluster);
    if (!best || time < best->step_time) best = {job, time, memory_of(job, cluster).peak()};
  }
  return best;
}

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
  std::map<int, std::vector<Parallel>> by_distance;
  for (const Parallel& layout : candidate_layouts(scenario, all)) {
    by_distance[keys_changed(layout, scenario.job.parallel)].push_back(layout);
  }
  for (const auto& [distance, layouts] : by_distance) {
    if (auto found = fastest(scenario.job, scenario.cluster, layouts, kHeadroom)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Parallel> candidate_layouts(const Scenario& scenario, const FreeKeys& free) {
  using enum LayoutKey;
  const int gpus = scenario.job.training.gpus;
  const int island = scenario.cluster.node.island();
  std::vector<Job> jobs{scenario.job};
  vary(jobs, free[kTp], &Parallel::tp, [&](const Job& job) {
    return divisors_up_to(std::gcd(gpus, job.model.heads), std::min(island, kLargestFilledIsland));
  });
  vary(jobs, free[kCp], &Parallel::cp, [&](const Job& job) {
    return divisors_up_to(gpus, std::max(job.training.seq_len / kShortestContextShard, 1));
  });
  vary(jobs, free[kPp], &Parallel::pp,
       [&](const Job& job) { return divisors_up_to(gpus, job.model.layers); });
  std::erase_if(jobs, [&](const Job& job) {
    return gpus % (std::int64_t{job.parallel.tp} * job.parallel.cp * job.parallel.pp) != 0;
  });
  vary(jobs, free[kEp], &Parallel::ep, [](const Job& job) {
    return divisors(job.model.experts > 0 ? std::gcd(job.model.experts, job.stage_ranks()) : 1);
  });
  vary(jobs, free[kMicroBatch], &Parallel::micro_batch, [](const Job& job) {
    return divisors_up_to(ceil_div(job.training.global_batch, job.dp()), kLargestMicroBatch);
  });
  vary(jobs, free[kVpp], &Parallel::vpp, chunk_counts);
  // A layout that a framework would refuse is kept only if there is no other.
  const auto drop = [&](bool tolerable_too) {
    std::vector<Job> kept = jobs;
    std::erase_if(kept, [&](const Job& job) {
      const std::vector<Problem> problems = layout_problems(job);
      return std::any_of(problems.begin(), problems.end(),
                         [&](const Problem& p) { return tolerable_too || !p.tolerable; });
    });
    return kept;
  };
  std::vector<Job> valid = drop(true);
  jobs = valid.empty() && scenario.measured ? drop(false) : std::move(valid);

  vary(jobs, free[kZero], &Parallel::zero, [](const Job& job) {
    return job.parallel.pp == 1 && job.dp() * job.parallel.cp > 1 ? std::vector{1, 3}
                                                                  : std::vector{1};
  });
  vary(jobs, free[kRecompute], &Parallel::recompute, [](const Job& job) {
    std::vector<Recompute> kinds{{RecomputeKind::kNone}, {RecomputeKind::kFull}};
    // Fused attention keeps no scores, so there is nothing for selective recomputation to drop.
    if (job.software.flash_attention == 0 || job.model.latent()) {
      kinds.push_back({RecomputeKind::kSelective});
    }
    return kinds;
  });
  vary(jobs, free[kSchedule], &Parallel::schedule, [](const Job& job) {
    return job.parallel.pp > 1 ? std::vector{Schedule::kOneFOneB, Schedule::kZeroBubble}
                               : std::vector{Schedule::kOneFOneB};
  });

  std::vector<Parallel> layouts;
  layouts.reserve(jobs.size());
  for (const Job& job : jobs) layouts.push_back(job.parallel);
  return layouts;
}

int most_gpus_divided(Scenario scenario) {
  const Node& node = scenario.cluster.node;
  int& gpus = scenario.job.training.gpus;
  while (gpus > 0 && candidate_layouts(scenario, scenario.free).empty()) {
    gpus = gpus > node.gpus && !node.is_rack() ? (gpus - 1) / node.gpus * node.gpus : gpus - 1;
  }
  return gpus;
}

std::optional<Parallel> best_layout(const Scenario& scenario, const FreeKeys& free) {
  const std::vector<Parallel> layouts = candidate_layouts(scenario, free);
  if (layouts.empty()) return std::nullopt;
  const Cluster cluster = healthy(scenario.cluster);
  for (const double headroom : {kHeadroom, 0.0}) {
    if (auto best = fastest(scenario.job, cluster, layouts, headroom)) return best->job.parallel;
  }
  Job job = scenario.job;
  std::vector<Bytes> peaks;
  for (const Parallel& layout : layouts) {
    job.parallel = layout;
    peaks.push_back(memory_of(job, cluster).peak());
  }
  return layouts[std::min_element(peaks.begin(), peaks.end()) - peaks.begin()];
}

std::optional<Alternative> nearest_fit(const Scenario& scenario) {
  Scenario grown = scenario;
  grown.cluster = healthy(scenario.cluster);
  Cluster& cluster = grown.cluster;
  int& gpus = grown.job.training.gpus;
  const BytesPerParameter each = bytes_per_parameter(grown.job);
  const Bytes state =
      (each.weights + each.gradients + each.optimizer) * parameters(grown.job.model);
  for (int growth = 1; growth <= kMostGrowth && gpus <= kMostGpus; growth *= 2, gpus *= 2) {
    cluster.nodes = std::max(cluster.nodes, ceil_div(gpus, cluster.node.gpus));
    if (cluster.node.nics == 0 && gpus > cluster.node.island()) break;
    if (state > cluster.gpu.memory * gpus) continue;
    if (auto found = nearest_on(grown)) return found;
  }
  return std::nullopt;
}

}  // namespace rackcast
