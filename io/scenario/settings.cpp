#include "io/scenario/settings.h"

#include <fmt/core.h>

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
       declare::model, declare::training, declare::parallel, declare::software, declare::facility,
       declare::whole_run, declare::cost, declare::studies});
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

Values resolved_settings(Scenario scenario) {
  Values values;
  write_all(scenario_settings(), scenario, "", values);
  for (int index = 0; Fault & fault : scenario.cluster.faults) {
    write_all(fault_settings(), fault, fmt::format("fault.{}.", index++), values);
  }
  for (int index = 0; Existing & existing : scenario.facility.existing) {
    write_all(existing_settings(), existing, fmt::format("existing.{}.", index++), values);
  }
  return values;
}

}  // namespace rackcast
