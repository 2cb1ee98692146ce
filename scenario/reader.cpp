#include "scenario/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "models/rules.h"
#include "scenario/calibration_file.h"
#include "scenario/fleet_settings.h"
#include "scenario/key_check.h"
#include "scenario/resolve.h"
#include "scenario/settings.h"
#include "text/limits.h"
#include "text/quantity.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr int kMostTables = 4096;

std::string_view table_of(std::string_view key) { return key.substr(0, key.rfind('.') + 1); }
std::string_view name_in_table(std::string_view key) { return key.substr(key.rfind('.') + 1); }

// Looks for the same name in another table, then a near name in this table or a near one.
std::optional<std::string> intended_key(const std::string& key) {
  std::vector<std::string> tables;
  for (const auto& setting : scenario_settings()) tables.emplace_back(table_of(setting.key));
  const std::string first = key.substr(0, key.find('.'));
  if (const auto shared = nearest(first, {"pool", "queue", "demand"});
      shared && first != key && !nearest(table_of(key), tables))
    return *shared + key.substr(first.size());
  const std::string table = nearest(table_of(key), tables).value_or("?");
  std::vector<std::string> names;
  std::optional<std::string> elsewhere;
  for (const auto& setting : scenario_settings()) {
    const std::string_view name = name_in_table(setting.key);
    if (table_of(setting.key) == table) {
      if (name == name_in_table(key)) return setting.key;
      names.emplace_back(name);
    } else if (name == name_in_table(key) && (!elsewhere || setting.key.starts_with("parallel."))) {
      elsewhere = setting.key;
    }
  }
  if (elsewhere) return elsewhere;
  const auto name = nearest(name_in_table(key), names);
  return name ? std::optional(table + *name) : std::nullopt;
}

void report_unknown(UnresolvedConfig& config, const std::string& key, const Entry& entry,
                    const std::optional<std::string>& guess) {
  if (guess && !config.all.has(*guess)) {
    config.unknown.insert(guess->ends_with(".preset") ? std::string(table_of(*guess)) : *guess);
    if (*guess == "node.preset") config.unknown.insert("gpu.");
  }
  config.errors.push_back(
      {fmt::format("there is no key {}", key),
       guess ? fmt::format("did you mean {}?", *guess) : "`rackcast reference` lists every key",
       entry.key_place});
}

// A key of an array of tables, such as fault.0.kind.
void read_numbered(UnresolvedConfig& config, const std::string& key, const Entry& entry,
                   const ArraySettings& settings) {
  const std::string table(table_of(key));
  const std::string& array = settings.name;
  const Value index = parse_value(table.substr(array.size() + 1, table.size() - array.size() - 2));
  const auto* number = index.as<std::int64_t>();
  if (number == nullptr || *number < 0 || *number >= kMostTables) {
    config.errors.push_back(
        {fmt::format("{} is not in a numbered table", key),
         fmt::format("write [[{0}]] with two brackets, up to {1} times; or --set {0}.0.{2}=...",
                     array, kMostTables, settings.rows.front().key),
         entry.key_place});
    return;
  }
  if (settings.read(config, *number, key, entry)) return;
  std::vector<std::string> names;
  names.reserve(settings.rows.size());
  for (const auto& setting : settings.rows) names.push_back(setting.key);
  const auto name = nearest(name_in_table(key), names);
  report_unknown(config, key, entry, name ? std::optional(table + *name) : std::nullopt);
}

bool read_auto(UnresolvedConfig& config, const std::string& key, const Entry& entry) {
  if (lowered(entry.value.text()) != "auto") return false;
  if (table_of(key) != "parallel.")
    return among(key, {"training.gpus", "training.copies", "inference.batch", "inference.replicas",
                       "prefill.workers", "rl.rollout_gpus", "rl.rollout_tp"});
  if (key == "parallel.attention_dp") {
    // It follows from ep.
    if (!config.all.has("parallel.ep")) config.scenario.free[LayoutKey::kEp] = true;
    return true;
  }
  for (const LayoutKey layout_key : all_of_enum<LayoutKey>()) {
    if (name_of(layout_key) == name_in_table(key)) return config.scenario.free[layout_key] = true;
  }
  return false;
}

void read_keys(UnresolvedConfig& config) {
  for (const auto& [key, entry] : config.all.entries) {
    if (config.errors.size() > kMostErrors) throw InputError(std::move(config.errors));
    const std::size_t dot = key.find('.');
    if (const auto* array =
            dot != std::string::npos ? find_array(std::string_view(key).substr(0, dot)) : nullptr) {
      read_numbered(config, key, entry, *array);
    } else if (const auto* setting = find_setting(scenario_settings(), key)) {
      if (!read_auto(config, key, entry)) config.read(*setting, key, entry, config.scenario);
    } else {
      report_unknown(config, key, entry, intended_key(key));
    }
  }
}

void require_keys(UnresolvedConfig& config, bool needs_job) {
  require(config, {"node.gpus", "gpu.memory", "gpu.memory_bandwidth", "gpu.power_limit"},
          R"(add preset = "dgx-h100" under [node], or give these from the data sheet)");
  for (std::size_t i = 0; i < config.scenario.cluster.faults.size(); ++i) {
    require(config, {fmt::format("fault.{}.kind", i)}, R"(add kind = "slow-gpu", or another kind)");
  }
  for (std::size_t i = 0; i < config.scenario.facility.existing.size(); ++i) {
    require(config, {fmt::format("existing.{}.node", i), fmt::format("existing.{}.nodes", i)},
            R"(write node = "dgx-a100" and nodes = 8)");
  }
  for (std::size_t i = 0; i < config.scenario.facility.zones.size(); ++i) {
    if (!config.all.has("facility.rack_power"))
      require(config, {fmt::format("zone.{}.rack_power", i)}, R"(add rack_power = "40 kW")");
  }
  if (needs_job) workload_for(config.scenario.job).require_keys(config);
}

void check_job(UnresolvedConfig& config) {
  const Job& job = config.scenario.job;

  const WorkloadModel& workload = workload_for(job);
  report_problems(config, workload.cluster_rules(job, config.scenario.cluster));
  for (const LayoutKey key : all_of_enum<LayoutKey>()) {
    if (config.scenario.free[key]) config.unknown.insert(fmt::format("parallel.{}", name_of(key)));
  }
  report_problems(config, workload.layout_rules(job));
  workload.check(config);
}

void choose_owners(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  const Calibration& shipped = shipped_calibration();
  const auto choose = [&](Part part, const std::string& key, std::string_view kind,
                          const std::string& id) {
    scenario.owners[part] = fmt::format("{}.{}", kind, id);
    if (shipped.root_of(scenario.owners[part]) != root_owner(part)) {
      config.fail(key, fmt::format("no constants are known for \"{}\"", id),
                  fmt::format("use one of {}", fmt::join(owner_ids(shipped, part), ", ")));
    }
  };
  const Cluster& cluster = scenario.cluster;
  choose(Part::kArchitecture, "gpu.architecture", "architecture", cluster.gpu.architecture);
  choose(Part::kScaleUp, "gpu.link_kind", "link", cluster.gpu.link_kind);
  scenario.owners[Part::kPcie] = root_owner(Part::kPcie);
  scenario.owners[Part::kNetwork] = fmt::format("link.{}", name_of(cluster.fabric.kind));
}

void apply_calibration(UnresolvedConfig& config, const ReadOptions& options) {
  Scenario& scenario = config.scenario;
  std::optional<Calibration> own;
  if (const Entry* file = config.all.find("software.calibration")) {
    try {
      own = read_calibration(path_in(*file), file->place);
      scenario.calibration_file = std::filesystem::absolute(path_in(*file)).lexically_normal();
    } catch (const InputError& error) {
      config.fail(error);
    }
  }
  const Calibration& calibration = own ? *own : shipped_calibration();
  calibration.apply(scenario);
  if (!options.needs_job) return;
  const auto moved = [&](const Constant& constant) {
    const std::string& owner = scenario.owners[constant.part];
    return calibration.value(owner, constant) != shipped_calibration().value(owner, constant);
  };
  if (own && std::none_of(constants().begin(), constants().end(), moved)) {
    warn(scenario, "no_effect", "software.calibration",
         "the calibration holds nothing for this GPU or this stack, so it changes nothing");
  }
  for (const std::string& way : calibration.unvalidated(scenario)) {
    warn(scenario, "unvalidated", "", "outside what was validated: " + way);
  }
}

}  // namespace

UnresolvedConfig resolve_document(Document document, const ReadOptions& options) {
  UnresolvedConfig config;
  config.user = std::move(document);
  config.scenario.measured = options.measured;
  lay_presets(config);
  read_keys(config);
  require_keys(config, options.needs_job);
  derive_hardware(config);
  derive_job(config);
  derive_site(config);
  apply_price_list(config);
  derive_instance(config);
  report_problems(config, cluster_problems(config.scenario.cluster));
  if (options.needs_job) report_problems(config, model_problems(config.scenario.job.model));
  if (options.needs_job && options.checks_fit) check_job(config);
  choose_owners(config);
  apply_calibration(config, options);
  if (config.errors.empty()) derive_power_caps(config);
  return config;
}

Scenario read_scenario(Document document, const ReadOptions& options) {
  if (is_fleet(document)) {
    const auto key = std::find_if(document.entries.begin(), document.entries.end(),
                                  [](const auto& entry) { return is_fleet_key(entry.first); });
    throw InputError("this describes a shared cluster, and not one job",
                     "give it to `rackcast fleet`, `plan`, `sweep` or `compare`; or remove its "
                     "[[pool]], [queue], [[demand]] and plan.max_wait",
                     key == document.entries.end() ? Place{} : key->second.key_place);
  }
  UnresolvedConfig config = resolve_document(std::move(document), options);
  if (config.errors.empty()) {
    question_figures(config);
    warn_of_idle_keys(config, options);
    return std::move(config.scenario);
  }

  const auto position = [](const Diagnostic& d) {
    return std::tuple(d.place.line == 0, d.place.source ? d.place.source->name : "", d.place.line);
  };
  std::stable_sort(
      config.errors.begin(), config.errors.end(),
      [&](const Diagnostic& a, const Diagnostic& b) { return position(a) < position(b); });
  throw InputError(std::move(config.errors));
}

void check_keys(Document document) {
  if (is_fleet(document)) return check_each_key(document);
  UnresolvedConfig config;
  config.user = std::move(document);
  lay_presets(config);
  read_keys(config);
  require_keys(config, true);
  if (!config.all.has("cluster.gpus") && !config.all.has("cluster.nodes")) derive_hardware(config);
  if (!config.errors.empty()) throw InputError(std::move(config.errors));
}

Calibration calibration_of(const Scenario& scenario) {
  return scenario.calibration_file.empty() ? shipped_calibration()
                                           : read_calibration(scenario.calibration_file);
}

}  // namespace rackcast
