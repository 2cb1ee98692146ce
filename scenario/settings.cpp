#include "scenario/settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "workloads/declare.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

void top(declare::Settings& all) {
  declare::Keys<Scenario>(all, "", [](Scenario& s) -> Scenario& { return s; })(
      "name", &Scenario::name, codec::Text{}, "A title for reports", "none");
}

}  // namespace

const std::vector<Setting<Scenario>>& scenario_settings() {
  static const auto settings = declare::gathered<Scenario>([](declare::Settings& all) {
    for (auto* table : {top, declare::cluster, declare::node, declare::gpu, declare::fabric,
                        declare::storage, declare::model})
      table(all);
    for (const WorkloadModel* workload : workloads()) workload->declare_keys(all);
    for (auto* table : {declare::parallel, declare::software, declare::facility,
                        declare::electrical, declare::whole_run, declare::cost, declare::studies})
      table(all);
  });
  return settings;
}

const std::vector<Setting<Fault>>& fault_settings() {
  static const auto settings = declare::gathered<Fault>(declare::fault);
  return settings;
}

const std::vector<Setting<Existing>>& existing_settings() {
  static const auto settings = declare::gathered<Existing>(declare::existing);
  return settings;
}

const std::vector<Setting<Equipment>>& equipment_settings() {
  static const auto settings = declare::gathered<Equipment>(declare::equipment);
  return settings;
}

const std::vector<ArraySettings>& array_settings() {
  static const auto arrays = [] {
    std::vector<ArraySettings> all;
    for (const WorkloadModel* workload : workloads()) {
      for (ArraySettings& array : workload->arrays()) all.push_back(std::move(array));
    }
    all.push_back(array_of<Fault>(
        "fault", fault_settings(), [](Scenario & s) -> auto& { return s.cluster.faults; }));
    all.push_back(array_of<Existing>(
        "existing", existing_settings(),
        [](Scenario & s) -> auto& { return s.facility.existing; }));
    static const auto zones = declare::gathered<Zone>(declare::zone);
    all.push_back(array_of<Zone>(
        "zone", zones, [](Scenario & s) -> auto& { return s.facility.zones; }));
    static const auto prices = declare::gathered<ListedPrice>(declare::listed_price);
    all.push_back(array_of<ListedPrice>(
        "price", prices, [](Scenario & s) -> auto& { return s.costs.price_list; }));
    return all;
  }();
  return arrays;
}

const ArraySettings* find_array(std::string_view name) {
  for (const ArraySettings& array : array_settings()) {
    if (array.name == name) return &array;
  }
  return nullptr;
}

KeyValues resolved_settings(Scenario scenario) {
  KeyValues values;
  write_all(scenario_settings(), scenario, "", values);
  const Goal& goal = scenario.goal;
  const bool planned = !goal.candidates.empty() || goal.deadline > Seconds{} || goal.budget ||
                       goal.minimize != Objective::kCost || goal.batch_tolerance > 0;
  std::erase_if(values, [&](const auto& entry) {
    return !applies(entry.first, scenario.job) || (!planned && entry.first.starts_with("plan."));
  });
  for (auto& [key, value] : values) {
    if (key == "training.tokens" && !workload_for(scenario.job).info().counts_tokens()) {
      key = "training.samples";
      value = {scenario.job.training.tokens / scenario.job.training.seq_len};
    }
  }
  for (const ArraySettings& array : array_settings()) array.write(scenario, values);
  return values;
}

}  // namespace rackcast
