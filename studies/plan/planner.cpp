#include "studies/plan/planner.h"

#include <algorithm>
#include <limits>

#include "sim/parallel_for.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Estimated: what a variant may gain from its own layout search, over the base design's layout.
constexpr double kOwnLayout = 0.99;
// A candidate stops growing at a doubling that is kClearlyWorse than its best, or that gains less
// speed than kLeastGain.
constexpr double kClearlyWorse = 1.1;
constexpr double kLeastGain = 1.05;
// Trials that run at once. It is fixed, so that every machine runs the same ones.
constexpr std::size_t kBatch = 4;

// Estimated: a lower bound on a base design's figures under any oversubscription and power cap. A
// cap frees racks and supply only where they are provisioned by the peak.
ConstraintValues best_case(const Trial& base) {
  const Scenario& scenario = base.scenario.value();
  const bool by_peak = scenario.facility.provision == Provision::kPeak;
  ConstraintValues figures = base.figures;
  figures[Constraint::kElapsed] *= kOwnLayout;
  figures[Constraint::kCost] *= by_peak ? 0.8 : 0.87;
  figures[Constraint::kCapital] *= 0.85;
  figures[Constraint::kEnergy] *= 0.6;
  figures[Constraint::kSitePower] *= by_peak ? 0.5 : 0.9;
  figures[Constraint::kItPower] *= by_peak ? 0.5 : 0.9;
  figures[Constraint::kRacks] *= by_peak ? 0.3 : 0.6;
  figures[Constraint::kZones] *= by_peak ? 0.3 : 0.6;
  figures[Constraint::kRackPower] *= by_peak ? 0.5 : 1;

  const double used = 1.0 * scenario.job.training.gpus / scenario.cluster.installed_gpus();
  for (const Constraint constraint :
       {Constraint::kCost, Constraint::kCapital, Constraint::kSitePower, Constraint::kRacks,
        Constraint::kItPower, Constraint::kZones})
    figures[constraint] *= used;
  return figures;
}

}  // namespace

void Planner::try_all(std::vector<Design> designs, bool on_base_layout) {
  std::erase_if(designs, [&](const Design& design) { return trials_.contains(design); });
  std::vector<Trial> made(designs.size());
  share_out(designs.size(), work_, "trying clusters", [&](std::size_t i, const Work& own) {
    const Design& design = designs[i];
    made[i] = on_base_layout
                  ? try_layout(design, varied(trials_.at(design.plain()).scenario.value(), design),
                               usd_rate_)
                  : try_design(design, candidates_[design.offering], usd_rate_, own);
  });
  for (Trial& trial : made) trials_.emplace(trial.design, std::move(trial));
}

const Trial* Planner::best_tried(const ConstraintValues& limits, Constraint least,
                                 std::optional<std::size_t> only) const {
  const Trial* best = nullptr;
  for (const auto& [design, trial] : trials_) {
    if (design.offering != only.value_or(design.offering) || !trial.meets(limits)) continue;
    if (best == nullptr || std::pair(trial.figures[least], trial.figures[Constraint::kCost]) <
                               std::pair(best->figures[least], best->figures[Constraint::kCost]))
      best = &trial;
  }
  return best;
}

void Planner::grow(std::size_t candidate, const ConstraintValues& limits, Constraint least) {
  const Scenario& sample = candidates_[candidate].sample;
  const WorkloadModel& workload = workload_for(sample.job);
  if (workload.is_service()) {
    const bool tried = std::any_of(trials_.begin(), trials_.end(), [&](const auto& trial) {
      return trial.first.offering == candidate;
    });
    if (tried) return;
    for (Trial& trial : replica_trials(candidates_[candidate], candidate, usd_rate_, work_))
      trials_.emplace(trial.design, std::move(trial));
    return;
  }
  const std::vector<Design> sizes = sizes_of(candidates_[candidate], candidate);
  if (sizes.empty()) return;
  const double fewest =
      std::min(workload.fewest_gpus(sample, Seconds{limits[Constraint::kElapsed]}) /
                   sample.cluster.node.gpus,
               sizes.back().nodes / 2.0);
  ConstraintValues lasting = limits;  // the limits that adding nodes cannot help to meet
  lasting[Constraint::kElapsed] = kNever;
  if (sample.costs.gpu_hour) lasting[Constraint::kCapital] *= kClearlyWorse;

  double fastest = kNever;
  auto first = std::find_if(sizes.begin(), sizes.end(),
                            [&](const Design& size) { return size.nodes >= fewest; });
  while (first != sizes.end()) {
    std::vector<Design> doubling;
    for (const int start = first->nodes; first != sizes.end() && first->nodes < 2 * start; ++first)
      doubling.push_back(*first);
    try_all(doubling);
    double time = kNever;
    double score = kNever;
    bool within = false;
    bool works = false;
    for (const Design& design : doubling) {
      const Trial& trial = trials_.at(design);
      if (!trial.step) continue;
      if (trial.figures[Constraint::kElapsed] > 0)
        time = std::min(time, trial.figures[Constraint::kElapsed]);
      score = std::min(score, trial.figures[least]);
      within = within || overrun(best_case(trial), lasting) <= 1;
      works = works || trial.works();
    }
    if (score == kNever && fastest == kNever) continue;
    const Trial* best = best_tried(limits, least, candidate);
    const bool never_fits = !works && sample.facility.provision != Provision::kPeak;
    if (!within || never_fits || time * kLeastGain > fastest ||
        (best != nullptr && score > best->figures[least] * kClearlyWorse))
      return;
    fastest = time;
  }
}

void Planner::guess_variants(std::vector<Design> base) {
  std::erase_if(base, [&](const Design& design) { return guesses_.contains(design); });
  std::vector<std::vector<Guess>> made(base.size());
  share_out(
      base.size(), work_, "trying oversubscription and power caps",
      [&](std::size_t i, const Work& /*own*/) {
        const Trial& trial = trials_.at(base[i]);
        const Scenario& base_scenario = trial.scenario.value();
        std::map<int, Step> steps{{0, trial.step.value()}};  // by cap
        for (const Design& design :
             variants_of(base[i], candidates_[base[i].offering], base_scenario)) {
          if (design == base[i]) continue;
          const Scenario scenario = varied(base_scenario, design);
          const auto [known, fresh] = steps.try_emplace(design.cap_watts);
          Step& step = known->second;
          if (fresh) {
            Design capped = base[i];
            capped.cap_watts = design.cap_watts;
            step = step_in(workload_for(scenario.job)
                               .simulate(scenario.job, varied(base_scenario, capped).cluster, {}));
          }
          step.ranks_per_island = design.packed ? scenario.cluster.node.domain_gpus()
                                                : trial.step.value().ranks_per_island;
          const Trial guess = appraise(design, scenario, step, usd_rate_);
          if (!guess.works()) continue;
          ConstraintValues figures = guess.figures;
          for (const Constraint constraint :
               {Constraint::kElapsed, Constraint::kCost, Constraint::kEnergy})
            figures[constraint] *= kOwnLayout;
          if (scenario.costs.gpu_hour) figures[Constraint::kCapital] *= kOwnLayout;
          made[i].push_back({design, figures});
        }
      });
  for (std::size_t i = 0; i < base.size(); ++i) guesses_[base[i]] = std::move(made[i]);
}

void Planner::refine(const std::vector<Design>& base, const ConstraintValues& limits,
                     Constraint least) {
  guess_variants(base);
  std::vector<Design> designs;
  for (const Design& design : base) {
    const Guess* best = nullptr;
    for (const Guess& guess : guesses_.at(design)) {
      if (overrun(guess.figures, limits) <= 1 &&
          (best == nullptr || guess.figures[least] < best->figures[least]))
        best = &guess;
    }
    if (best != nullptr) designs.push_back(best->design);
  }
  try_all(designs, true);
}

const Trial* Planner::best(const ConstraintValues& limits, Constraint least,
                           std::optional<std::size_t> only) {
  explore(limits, least, only, Variants::kSearched);
  return best_tried(limits, least, only);
}

void Planner::explore(const ConstraintValues& limits, Constraint least,
                      std::optional<std::size_t> only, Variants variants) {
  for (std::size_t candidate = 0; candidate < candidates_.size(); ++candidate) {
    if (candidate == only.value_or(candidate)) grow(candidate, limits, least);
  }
  const Trial* leader = best_tried(limits, least, only);
  const auto promising = [&](const ConstraintValues& figures) {
    return overrun(figures, limits) <= 1 &&
           (leader == nullptr || figures[least] < leader->figures[least]);
  };
  std::vector<Design> base;
  for (const auto& [design, trial] : trials_) {
    if (design.offering == only.value_or(design.offering) && design == design.plain() &&
        trial.step && promising(best_case(trial)))
      base.push_back(design);
  }
  guess_variants(base);

  std::vector<Guess> queue;
  for (const Design& design : base)
    queue.insert(queue.end(), guesses_.at(design).begin(), guesses_.at(design).end());
  std::stable_sort(queue.begin(), queue.end(), [&](const Guess& a, const Guess& b) {
    return a.figures[least] < b.figures[least];
  });
  for (auto next = queue.begin(); next != queue.end();) {
    std::vector<Design> batch;
    for (; next != queue.end() && batch.size() < kBatch; ++next) {
      if (promising(next->figures)) batch.push_back(next->design);
    }
    try_all(batch, variants == Variants::kOnPlainLayout);
    leader = best_tried(limits, least, only);
  }
}

}  // namespace rackcast
