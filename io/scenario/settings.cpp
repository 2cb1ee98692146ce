#include "io/scenario/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/scenario/declare.h"

namespace rackcast {
namespace {

using Values = std::vector<std::pair<std::string, Value>>;

template <class Owner>
std::vector<Setting<Owner>> declared(
    std::initializer_list<void (*)(std::vector<Setting<Owner>>&)> tables) {
  std::vector<Setting<Owner>> all;
  for (auto* table : tables) table(all);
  return all;
}

void top(declare::Settings& all) {
  declare::Keys<Scenario>(all, "", [](Scenario& s) -> Scenario& { return s; })(
      "name", &Scenario::name, codec::Text{}, "A title for reports", "none");
}

template <class Owner>
void write_all(const std::vector<Setting<Owner>>& settings, Owner& owner, const std::string& prefix,
               Values& values) {
  for (const auto& setting : settings) {
    if (auto value = setting.write(owner))
      values.emplace_back(prefix + setting.key, std::move(*value));
  }
}

}  // namespace

const std::vector<Setting<Scenario>>& scenario_settings() {
  static const auto settings = declared<Scenario>(
      {top, declare::cluster, declare::node, declare::gpu, declare::fabric, declare::storage,
       declare::model, declare::training, declare::inference, declare::parallel, declare::software,
       declare::facility, declare::whole_run, declare::cost, declare::studies});
  return settings;
}

const std::vector<Setting<Fault>>& fault_settings() {
  static const auto settings = declared<Fault>({declare::fault});
  return settings;
}

const std::vector<Setting<Existing>>& existing_settings() {
  static const auto settings = declared<Existing>({declare::existing});
  return settings;
}

const std::vector<Setting<Equipment>>& equipment_settings() {
  static const auto settings = declared<Equipment>({declare::equipment});
  return settings;
}

const std::vector<Setting<WorkPhase>>& phase_settings() {
  static const auto settings = declared<WorkPhase>({declare::phase});
  return settings;
}

bool applies(std::string_view key, const Job& job) {
  const auto among = [&](std::initializer_list<std::string_view> keys) {
    return std::any_of(keys.begin(), keys.end(), [&](std::string_view k) {
      return k.ends_with('.') ? key.starts_with(k) : key == k;
    });
  };
  if (among({"inference.", "software.max_sequences", "software.chunk_tokens"})) return job.serves();
  if (among({"model.preset", "model.name"})) return job.workload != Workload::kPhases;
  if (among(
          {"software.preset", "software.date", "software.calibration", "reliability.spare_nodes"}))
    return true;
  if (among({"software.channels_last", "model.stage_blocks", "model.stage_widths"}))
    return job.model.convolutional();
  if (among({"model.image_size", "model.classes", "model.patch_size"}))
    return job.workload == Workload::kVision;
  if (key == "training.base_precision") return job.training.lora_rank > 0;
  if (job.serves()) {
    return among({"parallel.tp", "parallel.pp", "parallel.ep"}) ||
           !among({"training.", "parallel.", "software.", "checkpoint.", "reliability.", "search.",
                   "plan.deadline"});
  }
  if (job.workload == Workload::kPhases) {
    return among({"training.gpus", "training.tokens", "training.samples", "training.copies",
                  "software.cuda_graphs"}) ||
           !among({"model.", "training.", "parallel.", "software.", "search."});
  }
  if (job.workload == Workload::kVision && among({"training.seq_len", "model.vocab"})) return false;
  return !job.model.convolutional() || !among({"model.", "training.lora_rank"});
}

Values resolved_settings(Scenario scenario) {
  Values values;
  write_all(scenario_settings(), scenario, "", values);
  const Goal& goal = scenario.goal;
  const bool planned = !goal.candidates.empty() || goal.deadline > Seconds{} || goal.budget ||
                       goal.minimize != Objective::kCost;
  std::erase_if(values, [&](const auto& entry) {
    return !applies(entry.first, scenario.job) || (!planned && entry.first.starts_with("plan."));
  });
  for (auto& [key, value] : values) {
    if (key == "training.tokens" && !scenario.job.counts_tokens()) {
      key = "training.samples";
      value = {scenario.job.training.tokens / scenario.job.training.seq_len};
    }
  }
  for (int index = 0; WorkPhase & phase : scenario.job.phases) {
    write_all(phase_settings(), phase, fmt::format("phase.{}.", index++), values);
  }
  for (int index = 0; Fault & fault : scenario.cluster.faults) {
    write_all(fault_settings(), fault, fmt::format("fault.{}.", index++), values);
  }
  for (int index = 0; Existing & existing : scenario.facility.existing) {
    write_all(existing_settings(), existing, fmt::format("existing.{}.", index++), values);
  }
  return values;
}

}  // namespace rackcast
