#include "workloads/training/space.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "models/parallel/ranks.h"
#include "models/rules.h"
#include "sim/parallel_for.h"
#include "workloads/layouts.h"
#include "workloads/training/rules.h"
#include "workloads/training/stack_rules.h"

namespace rackcast {
namespace {

constexpr int kLargestMicroBatch = 128;
constexpr int kMostImages = 4096;
constexpr int kShortestContextShard = 2048;

std::vector<int> divisors_up_to(int n, int most) {
  std::vector<int> all;
  for (int d = 1; d <= std::min(n, most); ++d) {
    if (n % d == 0) all.push_back(d);
  }
  return all;
}

// The keys that are fixed may break some of the stack's rules, so the layouts kept are those that
// break the fewest.
template <class Kept>
struct FewestBroken {
  Kept layouts;
  int broken = std::numeric_limits<int>::max();

  bool admits(int rules) {
    if (rules < broken) *this = {{}, rules};
    return rules == broken;
  }
};
using Listed = FewestBroken<LayoutList>;

// Enumerates the layouts key by key, by changing one job in place.
class Walk {
 public:
  Walk(const Scenario& scenario, const FreeKeys& free, int gpus)
      : job_(scenario.job),
        free_(free),
        domain_gpus_(scenario.cluster.node.domain_gpus()),
        has_(job_.software.supports) {
    job_.training.gpus = gpus;
    // A layout is checked before its schedule is varied, and DualPipe has checks of its own.
    if (free[LayoutKey::kSchedule]) job_.parallel.schedule = Schedule::kOneFOneB;
    // A measured run may have used any feature, whatever the catalog says of its stack.
    if (scenario.measured) {
      has_.values.fill(true);
      job_.software.rules = {};
    }
    if (!job_.model.takes_images()) return;
    for (const Feature feature :
         {Feature::kTp, Feature::kPp, Feature::kCp, Feature::kSelective, Feature::kPerOp})
      has_[feature] = false;
    if (job_.model.convolutional()) has_[Feature::kFull] = false;
  }

  // The ways to divide the GPUs by tp, cp and pp. A `tolerant` walk keeps layouts that no framework
  // would divide.
  std::vector<Parallel> replicas(bool tolerant) {
    using enum LayoutKey;
    const int gpus = job_.training.gpus;
    Parallel& p = job_.parallel;
    std::vector<Parallel> found;
    const auto keep = [&] {
      if (gpus % (std::int64_t{p.tp} * p.cp * p.pp) == 0 &&
          (tolerant || job_.training.global_batch % job_.dp() == 0))
        found.push_back(p);
    };
    const std::vector<int> contexts =
        sizes_of(Feature::kCp, gpus, std::max(job_.training.seq_len / kShortestContextShard, 1));
    const std::vector<int> depths = sizes_of(Feature::kPp, gpus, job_.model.layers);
    vary(kTp, p.tp,
         sizes_of(Feature::kTp, std::gcd(gpus, job_.model.heads),
                  std::min(domain_gpus_, kLargestFilledDomain)),
         [&] { vary(kCp, p.cp, contexts, [&] { vary(kPp, p.pp, depths, keep); }); });
    return found;
  }

  // The layouts with the tp, cp and pp of one of those.
  Listed layouts_of(const Parallel& replica, bool tolerant, bool first_only = false) {
    using enum LayoutKey;
    Parallel& p = job_.parallel;
    p = replica;
    Listed found;
    const auto keep = [&] {
      if (found.admits(broken_rule_count(job_))) found.layouts.add(job_.training.gpus, p);
    };
    const std::vector<Recompute> recomputed = recomputations();
    const std::vector<int> levels = zero_levels();
    const std::vector<Schedule> orders = schedules();
    const auto finish = [&] {
      if (first_only && !found.layouts.empty()) return;
      const std::vector<Problem> problems = training_layout_problems(job_);
      if (!std::all_of(problems.begin(), problems.end(),
                       [&](const Problem& it) { return tolerant && it.tolerable; }))
        return;
      vary(kZero, p.zero, levels, [&] {
        vary(kRecompute, p.recompute, recomputed,
             [&] { vary(kSchedule, p.schedule, orders, keep); });
      });
    };
    const Model& model = job_.model;
    const int experts = model.experts > 0 ? std::gcd(model.experts, job_.stage_ranks()) : 1;
    std::vector<int> sizes =
        divisors_up_to(ceil_div(job_.training.global_batch, job_.dp()),
                       model.takes_images() ? kMostImages : kLargestMicroBatch);
    // Largest first: in an input-bound job all sizes tie, and a tie goes to the first.
    if (model.takes_images()) std::reverse(sizes.begin(), sizes.end());
    vary(kEp, p.ep, sizes_of(Feature::kEp, experts, experts), [&] {
      vary(kMicroBatch, p.micro_batch, sizes, [&] { vary(kVpp, p.vpp, chunk_counts(), finish); });
    });
    return found;
  }

 private:
  template <class T, class Next>
  void vary(LayoutKey key, T& value, const std::vector<T>& values, const Next& next) {
    if (!free_[key]) return next();
    for (const T& each : values) {
      value = each;
      next();
    }
  }

  std::vector<int> sizes_of(Feature feature, int whole, int most) const {
    return divisors_up_to(whole, has_[feature] ? most : 1);
  }

  // The values of vpp that share the layers out evenly, whether or not the embedding and the loss
  // count as layers, and that have enough microbatches to interleave.
  std::vector<int> chunk_counts() const {
    std::vector<int> counts{1};
    const int layers = job_.model.layers;
    const int pp = job_.parallel.pp;
    if (pp == 1 || !has_[Feature::kVpp] || job_.microbatches() < pp) return counts;
    for (int vpp = 2; pp * vpp <= layers + 2; ++vpp) {
      if (ceil_div(layers, pp * vpp) * pp * vpp <= layers + 3) counts.push_back(vpp);
    }
    return counts;
  }

  // With one replica all ZeRO levels are alike, and in a pipeline 2 and 3 behave as 1.
  std::vector<int> zero_levels() const {
    const bool alone = job_.dp() * job_.parallel.cp == 1;
    std::vector<int> levels;
    for (const auto& [level, feature] : {std::pair{1, Feature::kZero1},
                                         {3, Feature::kZero3},
                                         {2, Feature::kZero2},
                                         {0, Feature::kZero0}}) {
      const bool repeats = !levels.empty() && (alone || (level > 0 && job_.parallel.pp > 1));
      if (has_[feature] && !repeats) levels.push_back(level);
    }
    return levels;
  }

  std::vector<Recompute> recomputations() const {
    std::vector<Recompute> kinds{{RecomputeKind::kNone}};
    // Fused attention keeps no scores, so there is nothing of it for selective recomputation to
    // drop.
    const bool drops =
        job_.software.flash_attention == 0 || job_.model.latent() || job_.model.experts > 0;
    if (has_[Feature::kSelective] && drops) kinds.push_back({RecomputeKind::kSelective});
    if (has_[Feature::kPerOp]) kinds.push_back({RecomputeKind::kPerOp});
    if (has_[Feature::kFull]) kinds.push_back({RecomputeKind::kFull});
    return kinds;
  }

  std::vector<Schedule> schedules() const {
    if (job_.parallel.pp == 1 || !has_[Feature::kZeroBubble]) return {Schedule::kOneFOneB};
    return {Schedule::kOneFOneB, Schedule::kZeroBubble};
  }

  Job job_;
  FreeKeys free_;
  int domain_gpus_;
  Features has_;
};

LayoutList listed(Walk walk, bool tolerant, int jobs) {
  const std::vector<Parallel> replicas = walk.replicas(tolerant);
  std::vector<Listed> parts(replicas.size());
  parallel_for(parts.size(), jobs,
               [&](std::size_t i) { parts[i] = Walk(walk).layouts_of(replicas[i], tolerant); });
  FewestBroken<std::vector<LayoutList>> all;
  for (Listed& part : parts) {
    if (all.admits(part.broken)) all.layouts.push_back(std::move(part.layouts));
  }
  return LayoutList(all.layouts);
}

bool divides(const Scenario& scenario, int gpus) {
  Walk walk(scenario, scenario.free, gpus);
  const std::vector<Parallel> replicas = walk.replicas(scenario.measured);
  return std::any_of(replicas.begin(), replicas.end(), [&](const Parallel& replica) {
    return !walk.layouts_of(replica, scenario.measured, true).layouts.empty();
  });
}

// Whole nodes, or part of one.
int next_smaller(int gpus, const Node& node) {
  return gpus > node.gpus && !node.is_rack() ? (gpus - 1) / node.gpus * node.gpus : gpus - 1;
}

int broken_rules_of(Job job, const LayoutCandidate& candidate) {
  candidate.apply(job);
  return broken_rule_count(job);
}

LayoutList valid_layouts(const Scenario& scenario, const FreeKeys& free, int jobs) {
  const Walk walk(scenario, free, scenario.job.training.gpus);
  LayoutList valid = listed(walk, false, jobs);
  if (valid.empty() && scenario.measured) return listed(walk, true, jobs);
  return valid;
}

}  // namespace

std::vector<Parallel> candidate_layouts(const Scenario& scenario, const FreeKeys& free) {
  const LayoutList valid = valid_layouts(scenario, free, 1);
  std::vector<Parallel> layouts;
  layouts.reserve(valid.size());
  for (std::size_t i = 0; i < valid.size(); ++i) layouts.push_back(valid[i].layout);
  return layouts;
}

int most_gpus_divided(Scenario scenario) {
  int& gpus = scenario.job.training.gpus;
  while (gpus > 0 && !divides(scenario, gpus)) gpus = next_smaller(gpus, scenario.cluster.node);
  return gpus;
}

LayoutList own_space(const Scenario& scenario, int jobs) {
  LayoutList space = valid_layouts(scenario, scenario.free, jobs);
  if (space.empty()) return space;
  const int broken = broken_rules_of(scenario.job, space.front());
  // The free keys still have their defaults, which break only what the fixed keys do.
  if (scenario.job.dp() == 0 || broken <= broken_rule_count(scenario.job)) return space;
  for (const int gpus : smaller_counts(scenario, scenario.job.training.gpus)) {
    LayoutList fewer = smaller_space(scenario, gpus, space.front());
    if (!fewer.empty() && broken_rules_of(scenario.job, fewer.front()) < broken) return fewer;
  }
  return space;
}

std::vector<int> smaller_counts(const Scenario& scenario, int than) {
  const int offered = scenario.search.offered_gpus;
  const Node& node = scenario.cluster.node;
  std::vector<int> counts;
  for (int gpus = next_smaller(than, node); offered > 0 && 2 * gpus > offered;
       gpus = next_smaller(gpus, node))
    counts.push_back(gpus);
  return counts;
}

LayoutList smaller_space(const Scenario& scenario, int gpus, const LayoutCandidate& own) {
  LayoutList space = listed(Walk(scenario, scenario.free, gpus), false, 1);
  if (!space.empty() &&
      broken_rules_of(scenario.job, space.front()) > broken_rules_of(scenario.job, own))
    return {};
  return space;
}

LayoutList whole_space(const Scenario& scenario) {
  LayoutList space = own_space(scenario);
  if (space.empty()) return space;
  for (const int gpus : smaller_counts(scenario, space.front().gpus))
    space.append(smaller_space(scenario, gpus, space.front()));
  return space;
}

std::vector<LayoutCandidate> search_space(const Scenario& scenario) {
  return whole_space(scenario).all();
}

}  // namespace rackcast
