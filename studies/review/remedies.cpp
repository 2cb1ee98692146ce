#include "studies/review/remedies.h"

#include <fmt/format.h>

#include <utility>

#include "models/rules.h"
#include "scenario/settings.h"
#include "scenario/spec.h"
#include "text/figures.h"
#include "text/words.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr double kLeastSpeedup = 1.01;
// Above this size a remedy is judged by `folded`, whatever engine ran the job.
constexpr int kMostGpusConfirmed = 4096;

KeyValues changed_keys(const Scenario& before, const Scenario& after) {
  const KeyValues old = resolved_settings(before);
  KeyValues changed = resolved_settings(after);
  // The keys come in the same order, but some may come and go.
  auto next = old.begin();
  std::erase_if(changed, [&](const auto& now) {
    const auto was =
        std::find_if(next, old.end(), [&](const auto& it) { return it.first == now.first; });
    if (was == old.end()) return false;
    next = was + 1;
    const std::optional<double> number = now.second.number();
    if (number && number == was->second.number()) return true;
    const auto* text = now.second.template as<std::string>();
    const auto* earlier = was->second.template as<std::string>();
    if (text != nullptr && earlier != nullptr) return *text == *earlier;
    return was->second.toml() == now.second.toml();
  });
  return changed;
}

// The job's speedup on a changed scenario, by the `folded` engine.
std::function<double(const Scenario&)> folded_speedup(const Result& result) {
  const Scenario& scenario = result.scenario;
  const WorkloadModel& workload = workload_for(scenario.job);
  JobProfile profile = profile_of(result);
  if (std::exchange(profile.engine, Engine::kFolded) != Engine::kFolded)
    profile.step = Step{workload.work_time(scenario.job, scenario.cluster, Engine::kFolded)};
  return workload.speedup_from({scenario, profile});
}

// As the user will find it: with the layout searched for again, and by the engine of the run.
double confirmed_speedup(const Result& result, Scenario fixed) {
  fixed.free = std::exchange(fixed.chosen, {});
  fixed.search.may_try = {};  // the options that were chosen stay
  fixed = with_layout(std::move(fixed));
  // A service's batch follows its new layout.
  if (const WorkloadModel& workload = workload_for(fixed.job); workload.is_service()) {
    return workload.work_time(result.scenario.job, result.scenario.cluster, Engine::kFolded) /
           workload.work_time(fixed.job, fixed.cluster, Engine::kFolded) *
           fixed.job.training.copies / result.scenario.job.training.copies;
  }
  if (fixed.job.training.gpus > kMostGpusConfirmed) return folded_speedup(result)(fixed);
  // The change may decide whether `folded` is near enough to `full`.
  if (const WorkloadModel& workload = workload_for(fixed.job);
      workload.info().uses_engines && engine_for(result.scenario.cluster) == Engine::kFolded)
    return result.step.value().time / step_in(workload.simulate(fixed.job, fixed.cluster, {})).time;
  if (result.engine == Engine::kFolded) return folded_speedup(result)(fixed);
  return workload_for(fixed.job).speedup_from({result.scenario, profile_of(result)})(fixed);
}

// Other NICs come with the switch and the link constants that the reader gives them. False if it
// refuses them.
bool match_fabric(Scenario& fixed, const Cluster& before) {
  Cluster& cluster = fixed.cluster;
  if (cluster.node.nic_speed == before.node.nic_speed && cluster.fabric.kind == before.fabric.kind)
    return true;
  Document document;
  for (const auto& [key, value] : resolved_settings(fixed)) {
    if (key != "fabric.switch" && key != "fabric.switch_ports") set_key(document, key, value);
  }
  try {
    const Cluster read = read_scenario(document, {.checks_fit = false}).cluster;
    cluster.fabric = read.fabric;
    cluster.network_link = read.network_link;
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// It breaks no rule, needs nothing more of the stack, and keeps its memory headroom.
bool can_run(const Scenario& fixed, const Result& result) {
  const Job& job = fixed.job;
  const Job& old = result.scenario.job;
  const WorkloadModel& workload = workload_for(job);
  if (!workload.cluster_rules(job, fixed.cluster).empty() || !workload.layout_rules(job).empty() ||
      lacking(job.software.supports, job.parallel).size() >
          lacking(old.software.supports, old.parallel).size())
    return false;
  const Memory memory = workload.memory(job, fixed.cluster);
  if (workload.is_service()) return memory.fits();
  return memory.peak() <=
         std::max(memory.capacity * (1 - fixed.search.memory_headroom), result.memory.peak());
}

struct Tried {
  std::optional<Scenario> fixed;
  double speedup = kLeastSpeedup;  // in work a second
};

// In the order of preference.
enum class Sacrifice { kNone, kHardware, kLargerBatch };
constexpr std::size_t kSacrifices = 3;

Sacrifice sacrifice_of(const Scenario& before, const Scenario& after) {
  if (after.job.training.global_batch != before.job.training.global_batch)
    return Sacrifice::kLargerBatch;
  const KeyValues keys = changed_keys(before, after);
  return std::all_of(keys.begin(), keys.end(), [](const auto& k) { return is_job_key(k.first); })
             ? Sacrifice::kNone
             : Sacrifice::kHardware;
}

}  // namespace

std::string keys_text(const KeyValues& keys) {
  std::vector<std::string> each;
  for (const auto& [key, value] : keys) {
    if (key != "parallel.dp" && key != "fabric.switch_ports")
      each.push_back(fmt::format("{} = {}", key, value.toml()));
  }
  return words::listed(each, " and ");
}

void prescribe(Finding& finding, const Result& result, const Scenario& fixed,
               std::optional<double> speedup) {
  finding.set = changed_keys(result.scenario, fixed);
  finding.speedup = speedup ? *speedup : confirmed_speedup(result, fixed);
}

void choose_remedy(Finding& finding, const Result& result) {
  const std::vector<Edit> options = std::exchange(finding.options, {});
  if (options.empty()) return;
  const Scenario& scenario = result.scenario;
  const auto speedup = folded_speedup(result);
  std::array<Tried, kSacrifices> best;
  for (const Edit& edit : options) {
    Scenario fixed = scenario;
    edit(fixed);
    if (!match_fabric(fixed, scenario.cluster) || !can_run(fixed, result)) continue;
    const double gain =
        speedup(fixed) * fixed.job.training.global_batch / scenario.job.training.global_batch;
    if (gain < kLeastSpeedup) continue;
    Tried& held = best.at(static_cast<std::size_t>(sacrifice_of(scenario, fixed)));
    if (gain > held.speedup) held = {std::move(fixed), gain};
  }

  std::vector<std::string> ways;
  for (const Sacrifice sacrifice :
       {Sacrifice::kNone, Sacrifice::kHardware, Sacrifice::kLargerBatch}) {
    const auto& [fixed, screened] = best.at(static_cast<std::size_t>(sacrifice));
    if (!fixed) continue;
    double gain = screened;
    // A larger batch is another training run, so it is mentioned and never prescribed.
    if (finding.set.empty() && sacrifice != Sacrifice::kLargerBatch) {
      gain = confirmed_speedup(result, *fixed);
      if (gain < kLeastSpeedup) continue;
      prescribe(finding, result, *fixed, gain);
    }
    ways.push_back(fmt::format(
        "{}{} gives {}", sacrifice == Sacrifice::kLargerBatch ? "if the training allows it, " : "",
        keys_text(changed_keys(scenario, *fixed)), figure::gain(gain)));
  }
  if (!ways.empty()) finding.remedy = words::listed(ways, "; or ");
}

}  // namespace rackcast
