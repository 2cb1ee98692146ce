// The job's defaults that follow from other keys.
#include <fmt/format.h>

#include <utility>

#include "scenario/resolve.h"
#include "scenario/settings.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// What a framework falls back to on a GPU that lacks a precision.
Precision supported(Precision precision, const Gpu& gpu) {
  const auto has = [&](Precision p) { return gpu.peak(p) > FlopRate{}; };
  if (has(precision) || is_low_precision(precision)) return precision;
  if (precision == Precision::kBf16 && has(Precision::kFp16)) return Precision::kFp16;
  return has(Precision::kFp32) ? Precision::kFp32 : precision;
}

// A key that the job would ignore is probably a mistake, and the result would not be what was asked
// for.
void refuse_foreign_keys(UnresolvedConfig& config) {
  const Job& job = config.scenario.job;
  const WorkloadModel& workload = workload_for(job);
  const WorkloadInfo& info = workload.info();
  std::set<std::string> refused;
  for (const auto& [key, entry] : config.user.entries) {
    const std::string table = key.substr(0, key.find('.'));
    if (applies(key, job) || (key == "model.quantization" && is_imported(entry)) ||
        (lowered(entry.value.text()) == "auto" && owner_of(table + ".") == nullptr) ||
        (find_setting(scenario_settings(), key) == nullptr && find_array(table) == nullptr))
      continue;
    const WorkloadModel* owner = owner_of(table + ".");
    if (owner == &workload || (owner == nullptr && table + "." != info.replaces)) {
      warn(config.scenario, "no_effect", key,
           fmt::format("{} has no effect {}", key, workload.why_unused(key, job)));
    } else if (refused.insert(table).second) {
      config.fail(key, fmt::format("[{}] does not go with {}", table, info.activity),
                  "[inference] or [rl] stands in place of [training], for a language model; and "
                  "[[phase]] in place of [model]");
    }
  }
}

}  // namespace

void derive_workload(UnresolvedConfig& config) {
  refuse_foreign_keys(config);
  Job& job = config.scenario.job;
  const WorkloadModel& workload = workload_for(job);
  if (!workload.applies("software.tuning", job)) job.software.tuning = {};
  workload.resolve(config);
}

void derive_job(UnresolvedConfig& config) {
  derive_model(config);
  Scenario& scenario = config.scenario;
  Training& training = scenario.job.training;
  if (!config.user.has_table("parallel")) {
    // A stack says what its own recipes use, for a measured run that does not.
    for (const LayoutKey key : all_of_enum<LayoutKey>()) {
      scenario.free[key] =
          !scenario.measured || !config.all.has("parallel." + std::string(name_of(key)));
    }
    scenario.job.parallel.sequence_parallel =
        scenario.job.software.supports[Feature::kSequenceParallel];
  }
  if (!config.all.has("training.precision") || scenario.measured) {
    training.precision = supported(training.precision, scenario.cluster.gpu);
  }
  derive_workload(config);
  check_images(config);
}

}  // namespace rackcast
