#include "studies/plan/planner.h"

#include <algorithm>
#include <limits>

#include "studies/parallel_for.h"

namespace rackcast {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Estimated: what a layout of its own may gain for a variant, over the plain design's.
constexpr double kOwnLayout = 0.99;
// An offering stops growing at a doubling that is this much worse than its best, or that gains
// less speed than this.
constexpr double kClearlyWorse = 1.1;
constexpr double kLeastGain = 1.05;
// Trials that are made at once. It is fixed, so that the same ones are made on any machine.
constexpr std::size_t kBatch = 4;

// Estimated: the least that any taper and cap leave of a plain design's figures. A cap frees racks
// and supply only where they are provisioned by the peak.
Gauges best_case(const Trial& plain) {
  const bool by_peak = plain.scenario && plain.scenario->facility.provision == Provision::kPeak;
  Gauges figures = plain.figures;
  figures[Gauge::kElapsed] *= kOwnLayout;
  figures[Gauge::kCost] *= by_peak ? 0.8 : 0.87;
  figures[Gauge::kCapital] *= 0.85;
  figures[Gauge::kEnergy] *= 0.6;
  figures[Gauge::kSitePower] *= by_peak ? 0.5 : 0.9;
  figures[Gauge::kRacks] *= by_peak ? 0.3 : 0.6;
  figures[Gauge::kRackPower] *= by_peak ? 0.5 : 1;
  if (!plain.scenario) return figures;
  const double used =
      1.0 * plain.scenario->job.training.gpus / plain.scenario->cluster.installed_gpus();
  for (const Gauge gauge : {Gauge::kCost, Gauge::kCapital, Gauge::kSitePower, Gauge::kRacks})
    figures[gauge] *= used;
  return figures;
}

// The fewest GPUs that hold the model's state and, at their data sheet's rate, meet the deadline.
double fewest_gpus(const Scenario& scenario, double deadline) {
  const Job& job = scenario.job;
  const Gpu& gpu = scenario.cluster.gpu;
  const FlopRate peak = gpu.peak(job.training.precision);
  const Flops work = step_flops(job) * (job.training.tokens / job.training.tokens_per_step());
  return std::max(job.parallel.offload ? 0 : checkpoint_size(job) / gpu.memory,
                  peak > FlopRate{} && job.phases.empty() && !scenario.cluster.whole_gpu
                      ? (work / peak).value / deadline
                      : 0);
}

}  // namespace

void Planner::try_all(std::vector<Design> designs, bool on_plain_layout) {
  std::erase_if(designs, [&](const Design& design) { return trials_.contains(design); });
  std::vector<Trial> made(designs.size());
  share_out(designs.size(), work_, "trying clusters", [&](std::size_t i, const Work& own) {
    const Design& design = designs[i];
    made[i] = on_plain_layout
                  ? try_layout(design, varied(trials_.at(design.plain()).scenario.value(), design),
                               usd_rate_)
                  : try_design(design, offerings_[design.offering], usd_rate_, own);
  });
  for (Trial& trial : made) trials_.emplace(trial.design, std::move(trial));
}

const Trial* Planner::best_tried(const Gauges& limits, Gauge least,
                                 std::optional<std::size_t> only) const {
  const Trial* best = nullptr;
  for (const auto& [design, trial] : trials_) {
    if (design.offering != only.value_or(design.offering) || !trial.meets(limits)) continue;
    if (best == nullptr || std::pair(trial.figures[least], trial.figures[Gauge::kCost]) <
                               std::pair(best->figures[least], best->figures[Gauge::kCost]))
      best = &trial;
  }
  return best;
}

void Planner::grow(std::size_t offering, const Gauges& limits, Gauge least) {
  const Scenario& sample = offerings_[offering].sample;
  if (sample.job.serves()) {
    const bool tried = std::any_of(trials_.begin(), trials_.end(), [&](const auto& trial) {
      return trial.first.offering == offering;
    });
    if (tried) return;
    for (Trial& trial : serving_trials(offerings_[offering], offering, usd_rate_, work_))
      trials_.emplace(trial.design, std::move(trial));
    return;
  }
  const std::vector<Design> sizes = sizes_of(offerings_[offering], offering);
  if (sizes.empty()) return;
  const double fewest =
      std::min(fewest_gpus(sample, limits[Gauge::kElapsed]) / sample.cluster.node.gpus,
               sizes.back().nodes / 2.0);
  Gauges lasting = limits;  // those that more nodes only make worse
  lasting[Gauge::kElapsed] = kNever;
  if (sample.costs.gpu_hour) lasting[Gauge::kCapital] *= kClearlyWorse;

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
      if (!trial.simulated) continue;
      if (trial.figures[Gauge::kElapsed] > 0) time = std::min(time, trial.figures[Gauge::kElapsed]);
      score = std::min(score, trial.figures[least]);
      within = within || overrun(best_case(trial), lasting) <= 1;
      works = works || trial.works();
    }
    if (score == kNever && fastest == kNever) continue;
    const Trial* best = best_tried(limits, least, offering);
    const bool misfit = !works && sample.facility.provision != Provision::kPeak;
    if (!within || misfit || time * kLeastGain > fastest ||
        (best != nullptr && score > best->figures[least] * kClearlyWorse))
      return;
    fastest = time;
  }
}

void Planner::guess_variants(std::vector<Design> plain) {
  std::erase_if(plain, [&](const Design& design) { return guesses_.contains(design); });
  std::vector<std::vector<Guess>> made(plain.size());
  share_out(plain.size(), work_, "trying tapers and caps", [&](std::size_t i, const Work& /*own*/) {
    const Trial& trial = trials_.at(plain[i]);
    const Scenario& base = trial.scenario.value();
    Step step = trial.step.value();
    for (const Design& design : variants_of(plain[i], offerings_[plain[i].offering], base)) {
      if (design == plain[i]) continue;
      const Scenario scenario = varied(base, design);
      if (design.taper == 0 && !design.packed)
        step =
            simulate_step(scenario.job, scenario.cluster, {.engine = engine_for(scenario.cluster)});
      step.ranks_per_island =
          design.packed ? scenario.cluster.node.island() : trial.step.value().ranks_per_island;
      const Trial guess = appraise(design, scenario, step, usd_rate_);
      if (!guess.works()) continue;
      Gauges figures = guess.figures;
      for (const Gauge gauge : {Gauge::kElapsed, Gauge::kCost, Gauge::kEnergy})
        figures[gauge] *= kOwnLayout;
      if (scenario.costs.gpu_hour) figures[Gauge::kCapital] *= kOwnLayout;
      made[i].push_back({design, figures});
    }
  });
  for (std::size_t i = 0; i < plain.size(); ++i) guesses_[plain[i]] = std::move(made[i]);
}

void Planner::refine(const std::vector<Design>& plain, const Gauges& limits, Gauge least) {
  guess_variants(plain);
  std::vector<Design> designs;
  for (const Design& design : plain) {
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

const Trial* Planner::best(const Gauges& limits, Gauge least, std::optional<std::size_t> only) {
  for (std::size_t offering = 0; offering < offerings_.size(); ++offering) {
    if (offering == only.value_or(offering)) grow(offering, limits, least);
  }
  const auto promising = [&](const Gauges& figures) {
    const Trial* leader = best_tried(limits, least, only);
    return overrun(figures, limits) <= 1 &&
           (leader == nullptr || figures[least] < leader->figures[least]);
  };
  std::vector<Design> plain;
  for (const auto& [design, trial] : trials_) {
    if (design.offering == only.value_or(design.offering) && design == design.plain() &&
        trial.simulated && promising(best_case(trial)))
      plain.push_back(design);
  }
  guess_variants(plain);

  std::vector<Guess> queue;
  for (const Design& design : plain)
    queue.insert(queue.end(), guesses_.at(design).begin(), guesses_.at(design).end());
  std::stable_sort(queue.begin(), queue.end(), [&](const Guess& a, const Guess& b) {
    return a.figures[least] < b.figures[least];
  });
  for (auto next = queue.begin(); next != queue.end();) {
    std::vector<Design> batch;
    for (; next != queue.end() && batch.size() < kBatch; ++next) {
      if (promising(next->figures)) batch.push_back(next->design);
    }
    try_all(batch, only.has_value());
  }
  return best_tried(limits, least, only);
}

}  // namespace rackcast
