#include "studies/plan/design_search.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr double kNoBound = std::numeric_limits<double>::infinity();
// A workload with no floors stops growing at a doubling that gains less speed than this.
constexpr double kLeastGain = 1.05;

// The step that draws the least, on the fewest nodes.
Step step_at(const Scenario& scenario, StepFloor floor) {
  const Gpu& gpu = scenario.cluster.gpu;
  const int gpus = scenario.job.training.gpus;
  Step step;
  step.time = step.period_played = floor.time;
  step.gpu_mean = std::min(gpu.idle_power + floor.energy / floor.time / gpus, gpu.limit());
  step.power = {{{{{}, step.gpu_mean}}}, gpus};
  step.ranks_per_island = scenario.cluster.node.domain_gpus();
  return step;
}

// The deepest taper and cap, packed if any is.
Design leanest_variant(const std::vector<Design>& variants) {
  Design leanest = variants.front();
  for (const Design& variant : variants) {
    leanest.taper = std::max(leanest.taper, variant.taper);
    leanest.packed = leanest.packed || variant.packed;
    if (leanest.cap_watts == 0 || (variant.cap_watts > 0 && variant.cap_watts < leanest.cap_watts))
      leanest.cap_watts = variant.cap_watts;
  }
  return leanest;
}

// The design whose layout it tries first: the same GPUs, with no taper and no cap.
Design unthrottled(Design design) {
  design.taper = design.cap_watts = 0;
  return design;
}

bool no_faster(const Design& design, const Design& than) {
  const bool capped =
      than.cap_watts == 0 || (design.cap_watts > 0 && design.cap_watts <= than.cap_watts);
  return design.packed == than.packed && design.taper >= than.taper && capped;
}

}  // namespace

DesignSearch::DesignSearch(const PlanCandidate& candidate, std::size_t index, double usd_rate,
                           bool exhaustive)
    : candidate_(candidate), index_(index), usd_rate_(usd_rate), exhaustive_(exhaustive) {}

// Its checkpoints are sharded over all the GPUs, and nothing waits on the host.
Trial DesignSearch::floor_trial(const Design& design, const Size& size, StepFloor step) const {
  Scenario scenario = varied(
      size.bounded ? size.scenario.value() : trials.at(design.plain()).scenario.value(), design);
  if (size.bounded) scenario.job.parallel = {};
  return appraise(design, scenario, step_at(scenario, step), usd_rate_);
}

const DesignSearch::Size& DesignSearch::size(const Design& base, const Work& work) {
  const auto [entry, fresh] = sizes_.try_emplace(base);
  Size& size = entry->second;
  if (!fresh) return size;
  if (work.progress) work.progress("bounding clusters", 0);
  try {
    size.scenario = candidate_.on(base.nodes, base.gpus);
  } catch (const Infeasible&) {
    return size;
  }
  std::optional<StepFloor> step =
      workload_for(size.scenario->job).step_floor(*size.scenario, shapes_, Closeness::kRough);
  size.bounded = step.has_value();
  if (!step) {
    search(base, 0, work);
    const std::optional<Step>& played = trials.at(base).step;
    step = {played ? played->time : Seconds{kNoBound}, {}};
  }
  size.fits = std::isfinite(step->time.value);
  size.rough = size.bounded && size.fits;
  if (size.fits) set_floor(base, size, *step);
  return size;
}

void DesignSearch::set_floor(const Design& base, Size& size, StepFloor step) {
  size.steps[0] = step;
  const Design leanest = leanest_variant(variants(base));
  const Trial floor =
      floor_trial(leanest, size, {step.time, leanest.cap_watts > 0 ? Joules{} : step.energy});
  size.floor = floor.figures;
  size.works = floor.works();
}

bool DesignSearch::tighten(const Design& base) {
  Size& size = sizes_.at(base);
  if (!std::exchange(size.rough, false)) return false;
  const Scenario& scenario = size.scenario.value();
  set_floor(base, size,
            workload_for(scenario.job).step_floor(scenario, shapes_, Closeness::kClose).value());
  return true;
}

void DesignSearch::survey(const ConstraintValues& limits, const Work& work) {
  const Scenario& sample = candidate_.sample;
  const WorkloadModel& workload = workload_for(sample.job);
  if (workload.is_service()) {
    if (!trials.empty()) return;
    for (Trial& trial : replica_trials(candidate_, index_, usd_rate_, work))
      trials.emplace(trial.design, std::move(trial));
    return;
  }
  const std::vector<Design> bases = sizes_of(candidate_, index_);
  if (bases.empty()) return;
  const double fewest =
      std::min(workload.fewest_gpus(sample, Seconds{limits[Constraint::kElapsed]}) /
                   sample.cluster.node.gpus,
               bases.back().nodes / 2.0);
  ConstraintValues lasting = limits;  // the limits that adding nodes cannot help to meet
  lasting[Constraint::kElapsed] = kNoBound;
  if (sample.costs.gpu_hour) lasting[Constraint::kCapital] = kNoBound;

  double fastest = kNoBound;
  auto next = std::find_if(bases.begin(), bases.end(),
                           [&](const Design& base) { return base.nodes >= fewest; });
  while (next != bases.end()) {
    double time = kNoBound;
    bool within = false;
    bool bounded = true;
    for (const int first = next->nodes; next != bases.end() && next->nodes < 2 * first; ++next) {
      const Size& known = size(*next, work);
      if (!known.fits) continue;
      time = std::min(time, known.steps.at(0).time.value);
      within = within || (known.works && overrun(known.floor, lasting) <= 1);
      bounded = bounded && known.bounded;
    }
    if (time == kNoBound && fastest == kNoBound) continue;
    // A job of a fixed size has the same step on any cluster.
    if (!within || time == fastest || (!bounded && time * kLeastGain > fastest)) return;
    fastest = time;
  }
}

std::vector<Design> DesignSearch::variants(const Design& base) const {
  const auto known = sizes_.find(base);
  if (known == sizes_.end() || !known->second.scenario) return {};
  return variants_of(base, candidate_, *known->second.scenario);
}

void DesignSearch::open(const Design& base) {
  Size& size = sizes_.at(base);
  if (!size.fits || !size.leads.empty()) return;
  tighten(base);
  for (const Design& design : variants(base))
    size.leads[design] = {.floor = size.floor, .step = {size.steps.at(0).time, {}}};
  if (!size.bounded) size.leads.at(base).searched = 0;
}

// A shallower taper under the same cap costs no less, but may be as fast as the untapered floor.
void DesignSearch::appraise_lead(const Design& design) {
  Size& size = sizes_.at(design.plain());
  Lead& lead = size.leads.at(design);
  const auto [step, fresh] = size.steps.try_emplace(design.cap_watts, lead.step);
  if (fresh && size.bounded) {
    const Scenario capped = varied(size.scenario.value(), {.cap_watts = design.cap_watts});
    step->second = workload_for(capped.job).step_floor(capped, shapes_, Closeness::kClose).value();
  }
  lead.step = {std::max(lead.step.time, step->second.time), step->second.energy};
  const Trial floor = floor_trial(design, size, lead.step);
  lead.floor = floor.figures;
  lead.works = floor.works();
  lead.appraised = true;
  for (auto& [other, its] : size.leads) {
    if (other.cap_watts != design.cap_watts || other.packed != design.packed ||
        other.taper >= design.taper || std::max(its.step.time, step->second.time) < lead.step.time)
      continue;
    for (const Constraint constraint : all_of_enum<Constraint>())
      its.floor[constraint] = std::max(its.floor[constraint], lead.floor[constraint]);
  }
}

void DesignSearch::search(const Design& design, double tolerance, const Work& work) {
  const auto known = sizes_.find(design.plain());
  const bool shares = known != sizes_.end() && known->second.bounded;
  Trial& trial = trials[design] =
      search_design(design, candidate_, usd_rate_,
                    {.work = work, .tolerance = tolerance, .shapes = shares ? &shapes_ : nullptr});
  if (known == sizes_.end() || !known->second.fits) return;
  open(design.plain());
  known->second.leads[design].searched = tolerance;
  if (!trial.step) return;
  // A search ranks by `folded` on a healthy cluster, so only such a step bounds the others.
  const Scenario& found = trial.scenario.value();
  const Seconds ranked =
      engine_for(found.cluster) == Engine::kFolded
          ? trial.step->time
          : workload_for(found.job).work_time(found.job, healthy(found.cluster), Engine::kFolded);
  const Seconds least = ranked / (1 + tolerance);
  for (auto& [other, lead] : known->second.leads) {
    if (!no_faster(other, design) || lead.step.time >= least) continue;
    lead.step.time = least;
    lead.appraised = false;
  }
}

void DesignSearch::try_on_plain_layout(const Design& design, const Work& work) {
  const Design root = trials.contains(unthrottled(design)) ? unthrottled(design) : design.plain();
  if (!trials.contains(root)) search(root, kSideTolerance, work);
  if (trials.contains(design)) return;
  const Trial& plain = trials.at(root);
  Design change = design;
  change.packed = design.packed && !root.packed;
  trials[design] = plain.scenario ? try_layout(design, varied(*plain.scenario, change), usd_rate_)
                                  : Trial{.design = design, .obstacle = plain.obstacle};
}

const Trial& DesignSearch::correct(const Design& design, const Step& step) {
  if (const auto known = sizes_.find(design.plain());
      known != sizes_.end() && known->second.leads.contains(design))
    known->second.leads.at(design).searched = 0;
  Trial& trial = trials.at(design);
  return trial = appraise(design, trial.scenario.value(), step, usd_rate_);
}

bool DesignSearch::is_settled(const Design& design, const Lead& lead,
                              const DesignGoal& goal) const {
  if (!lead.works || lead.searched == 0) return true;
  const auto tried = trials.find(design);
  if (tried == trials.end()) return false;
  const Trial& trial = tried->second;
  if (!trial.step || (goal.tolerance > 0 && (design != design.plain() || lead.searched)))
    return true;
  return trial.step->time <= lead.step.time * (1 + 1e-12);
}

// A size that is not yet opened stands for all its variants.
std::optional<Design> DesignSearch::most_promising(const DesignGoal& goal, double to_beat,
                                                   std::optional<Design> only) const {
  std::optional<Design> found;
  std::tuple lowest(kNoBound, kNoBound, 0);
  const auto weigh = [&](const Design& design, const ConstraintValues& floor) {
    const std::tuple order(floor[goal.least], floor[Constraint::kCost], -design.taper);
    if (order >= lowest || floor[goal.least] * (1 + goal.tolerance) >= to_beat ||
        overrun(floor, goal.limits) > 1)
      return;
    const Size& size = sizes_.at(design.plain());
    if (!size.leads.empty() && is_settled(design, size.leads.at(design), goal)) return;
    lowest = order;
    found = design;
  };
  for (const auto& [base, size] : sizes_) {
    if (!size.works || base != only.value_or(base)) continue;
    if (size.leads.empty()) weigh(base, size.floor);
    for (const auto& [design, lead] : size.leads) weigh(design, lead.floor);
  }
  return found;
}

// The cheapest thing that is yet to be learnt of a design.
void DesignSearch::look_closer(const Design& design, const DesignGoal& goal, const Work& work) {
  const Design base = design.plain();
  const std::map<Design, Lead>& leads = sizes_.at(base).leads;
  if (tighten(base)) return;
  if (leads.empty()) return open(base);
  const Lead& lead = leads.at(design);
  const auto is_searched = [&](const Design& other) {
    return leads.contains(other) && leads.at(other).searched.value_or(kNoBound) <= goal.tolerance;
  };
  if (!lead.appraised) return appraise_lead(design);
  const Design root = goal.tolerance > 0 ? base : unthrottled(design);
  if (!is_searched(root)) return search(root, goal.tolerance, work);
  if (!trials.contains(design)) return try_on_plain_layout(design, work);
  // Untapered, it is searched far sooner, and that bounds it.
  Design untapered = design;
  untapered.taper = 0;
  search(is_searched(untapered) || !leads.contains(untapered) ? design : untapered, goal.tolerance,
         work);
}

const Trial* DesignSearch::best(const DesignGoal& goal) const {
  const Trial* best = nullptr;
  for (const auto& [design, trial] : trials) {
    if (trial.meets(goal.limits) && (best == nullptr || is_better(trial, *best, goal.least)))
      best = &trial;
  }
  return best;
}

void DesignSearch::explore(const DesignGoal& goal, double to_beat, const Work& work) {
  for (auto& [base, size] : sizes_) {
    if (!exhaustive_ || !size.fits) continue;
    open(base);
    for (const auto& [design, lead] : size.leads) {
      if (lead.searched != 0) search(design, 0, work);
    }
  }
  improve(goal, to_beat, {}, work);
}

void DesignSearch::improve(const DesignGoal& goal, double to_beat, std::optional<Design> only,
                           const Work& work) {
  for (;;) {
    for (const auto& [design, trial] : trials) {
      if (design.plain() == only.value_or(design.plain()) && trial.meets(goal.limits))
        to_beat = std::min(to_beat, trial.figures[goal.least]);
    }
    const std::optional<Design> design = most_promising(goal, to_beat, only);
    if (!design) return;
    look_closer(*design, goal, work);
  }
}

void DesignSearch::sample(const Design& base, const DesignGoal& goal, const Work& work) {
  size(base, work);
  open(base);

  improve(goal, kNoBound, base, work);
  try_on_plain_layout(base, work);
}

void DesignSearch::sample_nearest(const DesignGoal& goal, const Work& work) {
  const auto distance = [&](const auto& entry) {
    const Size& size = entry.second;
    return std::tuple(!size.works, !size.fits, !size.scenario,
                      size.works ? overrun(size.floor, goal.limits) : 0);
  };
  if (sizes_.empty()) return;
  Design nearest;
  do {
    nearest = std::min_element(sizes_.begin(), sizes_.end(), [&](const auto& a, const auto& b) {
                return distance(a) < distance(b);
              })->first;
  } while (tighten(nearest));
  DesignGoal unlimited = goal;
  unlimited.limits.values.fill(kNoBound);
  sample(nearest, unlimited, work);
}

std::vector<SizeFloor> DesignSearch::size_floors() const {
  std::vector<SizeFloor> floors;
  for (const auto& [base, size] : sizes_) {
    if (size.works) floors.push_back({base, size.floor});
  }
  return floors;
}

std::size_t DesignSearch::weighed() const {
  return sizes_.size() + std::count_if(trials.begin(), trials.end(), [&](const auto& trial) {
           return !sizes_.contains(trial.first);
         });
}

}  // namespace rackcast
