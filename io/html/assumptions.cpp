// Every key of the resolved scenario, with where its value came from.
#include <algorithm>
#include <set>

#include "io/catalog.h"
#include "io/html/sections.h"
#include "io/html/words.h"
#include "io/scenario/settings.h"

namespace rackcast::html {
namespace {

using fmt::format;
using Keys = std::vector<std::pair<std::string, Value>>;

bool same_keys(const Keys& a, const Keys& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    return x.first == y.first && x.second.toml() == y.second.toml();
  });
}

// The keys that neither a preset nor a default gives: those without which the scenario changes.
// Derived keys are declared after those that they follow from, so the last are tried first.
std::set<std::string> stated_keys(Keys keys, const Scenario& scenario) {
  const Keys resolved = resolved_settings(scenario);
  for (std::size_t before = 0; before != keys.size();) {
    before = keys.size();
    for (auto i = std::ssize(keys) - 1; i >= 0; --i) {
      Keys fewer = keys;
      fewer.erase(fewer.begin() + i);
      const std::optional<Scenario> without = scenario_from(fewer);
      if (without && without->free.values == scenario.free.values &&
          same_keys(resolved_settings(*without), resolved))
        keys = std::move(fewer);
    }
  }
  std::set<std::string> stated;
  for (const auto& key : keys) stated.insert(key.first);
  return stated;
}

std::vector<CatalogEntry> presets_of(const Field& scenario) {
  std::vector<CatalogEntry> presets;
  for (const auto& [kind, key] : {std::pair{CatalogKind::kNode, "node.preset"},
                                  {CatalogKind::kGpu, "gpu.preset"},
                                  {CatalogKind::kModel, "model.preset"},
                                  {CatalogKind::kStorage, "storage.preset"},
                                  {CatalogKind::kStack, "software.preset"}}) {
    const std::string id = scenario[key].text();
    if (std::filesystem::path(id).is_absolute()) {
      presets.push_back(read_catalog_entry(kind, id, {}));
    } else if (const CatalogEntry* entry = id.empty() ? nullptr : find_in_catalog(kind, id)) {
      presets.push_back(*entry);
    }
  }
  return presets;
}

// Empty if no preset gives the key.
std::string preset_source(const std::string& key, const std::vector<CatalogEntry>& presets) {
  for (const CatalogEntry& preset : presets) {
    bool gives = preset.figures.has(key);
    for (const auto& about : preset.about.entries)
      gives |= about.first.starts_with("generation.") && about.first.ends_with("." + key);
    if (gives) return listed({"Preset " + preset.id, preset.provenance(key)}, ": ");
  }
  return "";
}

// How its default is found, if that is not a fixed value.
std::string rule_of(const std::string& key) {
  const Setting<Scenario>* setting = find_setting(scenario_settings(), key);
  std::string rule(setting != nullptr ? setting->derived : "");
  std::erase(rule, '`');
  return rule == "none" || rule == kRequired ? "" : rule;
}

// A derived amount is written to twelve figures, which no reader needs.
std::string shortened(const Value& value) {
  constexpr std::size_t kLongestNumber = 10;
  if (const double number = value.number().value_or(0); number >= 1e6) return figure::whole(number);
  std::string text = value.text();
  const std::size_t space = text.find(' ');
  if (space == std::string::npos || space <= kLongestNumber) return text;
  const std::optional<double> amount = parse_value(text.substr(0, space)).number();
  return amount ? figure::plain(*amount) + text.substr(space) : text;
}

struct Assumption {
  std::string table;
  std::string setting;
  std::string source;

  bool operator==(const Assumption&) const = default;
};

std::vector<Assumption> assumptions_of(const Field& run) {
  const Keys keys = run["scenario"].flattened();
  const std::optional<Scenario> scenario = scenario_from(keys);
  const std::set<std::string> stated =
      scenario ? stated_keys(keys, *scenario) : std::set<std::string>{};
  const auto presets = scenario ? presets_of(run["scenario"]) : std::vector<CatalogEntry>{};
  std::vector<Assumption> all;
  for (const auto& [key, value] : keys) {
    const std::size_t dot = key.rfind('.');
    if (dot == std::string::npos) continue;
    Assumption& one = all.emplace_back(
        Assumption{key.substr(0, dot), format("{} = {}", key.substr(dot + 1), shortened(value)),
                   preset_source(key, presets)});
    if (!scenario) {
      one.source = "Not known: the scenario cannot be read again here";
    } else if (stated.contains(key)) {
      one.source = one.table == "parallel" ? "The scenario, or the search" : "The scenario";
    } else if (one.source.empty()) {
      one.source = "Default";
      one.setting += phrase(" ({})", rule_of(key));
    }
  }
  if (!scenario) return all;
  const std::string fitted = scenario->calibration_file.empty()
                                 ? "Fitted to published measurements: docs/constants.md"
                                 : "Calibrated in " + scenario->calibration_file;
  for (const Part part : all_of_enum<Part>()) {
    const std::string& owner = scenario->owners[part];
    all.push_back(
        {"constants", format("{} = {}", name_of(part), owner.substr(owner.find('.') + 1)), fitted});
  }
  return all;
}

// A row for each table and source.
Html by_source(const std::vector<Assumption>& all) {
  Table table{{"Table", "Values", "Source"}, "lll"};
  for (const Assumption& one : all) {
    const auto row = std::find_if(table.rows.begin(), table.rows.end(), [&](const auto& cells) {
      return cells[0] == one.table && cells[2] == one.source;
    });
    if (row == table.rows.end()) {
      table.rows.push_back({one.table, one.setting, one.source});
    } else {
      (*row)[1] += "; " + one.setting;
    }
  }
  return draw(table);
}

}  // namespace

Html assumptions(const NamedRuns& runs) {
  std::vector<std::vector<Assumption>> each;
  each.reserve(runs.size());
  for (const auto& named : runs) each.push_back(assumptions_of(named.run));
  if (each.empty() || each.front().empty()) return {};
  const auto holds = [](const std::vector<Assumption>& list, const Assumption& one) {
    return std::find(list.begin(), list.end(), one) != list.end();
  };
  std::vector<Assumption> shared = each.front();
  for (const auto& own : each) std::erase_if(shared, [&](const auto& a) { return !holds(own, a); });

  Html out = note(
      "A value that equals its preset's or its default is credited to that, and a default's rule "
      "is in brackets. The bill of "
      "materials gives the source of each price.");
  if (each.size() > 1) out += subheading("Shared");
  out += by_source(shared);
  for (std::size_t i = 0; i < each.size(); ++i) {
    std::erase_if(each[i], [&](const Assumption& one) { return holds(shared, one); });
    if (!each[i].empty()) out += subheading(runs[i].name) + by_source(each[i]);
  }
  return out;
}

}  // namespace rackcast::html
