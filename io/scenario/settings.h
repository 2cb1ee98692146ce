// Every scenario key, declared once. The reader, --set, the resolved scenario and the reference
// page all come from these lists.
#pragma once

#include <functional>

#include "io/document.h"
#include "models/scenario.h"

namespace rackcast {

template <class Owner>
struct Setting {
  std::string key;
  std::string type;
  std::string_view help;
  // How the default is found, where it is not a fixed value.
  std::string_view derived;
  std::function<void(const Value&, Owner&)> read;
  std::function<std::optional<Value>(Owner&)> write;
};

inline constexpr std::string_view kRequired = "required";

const std::vector<Setting<Scenario>>& scenario_settings();
// These have keys without their table.
const std::vector<Setting<Fault>>& fault_settings();
const std::vector<Setting<Existing>>& existing_settings();
const std::vector<Setting<WorkPhase>>& phase_settings();
const std::vector<Setting<Equipment>>& equipment_settings();

template <class Owner>
const Setting<Owner>* find_setting(const std::vector<Setting<Owner>>& settings,
                                   std::string_view key) {
  for (const Setting<Owner>& setting : settings) {
    if (setting.key == key) return &setting;
  }
  return nullptr;
}

// Whether a key means anything to a job of this kind.
bool applies(std::string_view key, const Job& job);

// Every key that applies and has a value, in the order declared. Reading these gives the same
// scenario.
std::vector<std::pair<std::string, Value>> resolved_settings(Scenario scenario);

}  // namespace rackcast
