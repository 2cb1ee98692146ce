#include "io/scenario/reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/calibration_file.h"
#include "io/limits.h"
#include "io/scenario/draft.h"
#include "io/scenario/quantity.h"
#include "io/scenario/settings.h"
#include "models/rules.h"
#include "studies/search/space.h"

namespace rackcast {
namespace {

using fmt::format;

constexpr int kMostTables = 4096;

std::string_view table_of(std::string_view key) { return key.substr(0, key.rfind('.') + 1); }
std::string_view name_in_table(std::string_view key) { return key.substr(key.rfind('.') + 1); }

// Looks for the same name in another table, then a near name in this table or a near one.
std::optional<std::string> intended_key(const std::string& key) {
  std::vector<std::string> tables;
  for (const auto& setting : scenario_settings()) tables.emplace_back(table_of(setting.key));
  const std::string table = nearest(table_of(key), tables).value_or("?");
  std::vector<std::string> names;
  std::optional<std::string> elsewhere;
  for (const auto& setting : scenario_settings()) {
    const std::string_view name = name_in_table(setting.key);
    if (table_of(setting.key) == table) {
      if (name == name_in_table(key)) return setting.key;
      names.emplace_back(name);
    } else if (name == name_in_table(key) && !elsewhere) {
      elsewhere = setting.key;
    }
  }
  if (elsewhere) return elsewhere;
  const auto name = nearest(name_in_table(key), names);
  return name ? std::optional(table + *name) : std::nullopt;
}

void report_unknown(Draft& draft, const std::string& key, const Entry& entry,
                    const std::optional<std::string>& guess) {
  if (guess && !draft.all.has(*guess)) {
    draft.unknown.insert(guess->ends_with(".preset") ? std::string(table_of(*guess)) : *guess);
    if (*guess == "node.preset") draft.unknown.insert("gpu.");
  }
  draft.errors.push_back(
      {format("there is no key {}", key),
       guess ? format("did you mean {}?", *guess) : "`rackcast reference` lists every key",
       entry.key_place});
}

// A key of an array of tables, such as fault.0.kind.
template <class Owner>
void read_numbered(Draft& draft, const std::string& key, const Entry& entry,
                   const std::vector<Setting<Owner>>& settings, std::vector<Owner>& owners) {
  const std::string table(table_of(key));
  const std::string array = key.substr(0, key.find('.'));
  const Value index = parse_value(table.substr(array.size() + 1, table.size() - array.size() - 2));
  const auto* number = index.as<std::int64_t>();
  if (number == nullptr || *number < 0 || *number >= kMostTables) {
    draft.errors.push_back(
        {format("{} is not in a numbered table", key),
         format("write [[{0}]] with two brackets, up to {1} times; or --set {0}.0.{2}=...", array,
                kMostTables, settings.front().key),
         entry.key_place});
    return;
  }
  owners.resize(std::max<std::size_t>(owners.size(), *number + 1));
  if (const auto* setting = find_setting(settings, name_in_table(key)))
    return draft.read(*setting, key, entry, owners[*number]);
  std::vector<std::string> names;
  names.reserve(settings.size());
  for (const auto& setting : settings) names.push_back(setting.key);
  const auto name = nearest(name_in_table(key), names);
  report_unknown(draft, key, entry, name ? std::optional(table + *name) : std::nullopt);
}

bool read_auto(Draft& draft, const std::string& key, const Entry& entry) {
  if (lowered(entry.value.text()) != "auto") return false;
  if (table_of(key) != "parallel.")
    return key == "training.gpus" || key == "training.copies" || key == "inference.batch";
  for (const LayoutKey layout_key : all_of_enum<LayoutKey>()) {
    if (name_of(layout_key) == name_in_table(key)) return draft.scenario.free[layout_key] = true;
  }
  return false;
}

void read_keys(Draft& draft) {
  for (const auto& [key, entry] : draft.all.entries) {
    if (draft.errors.size() > kMostErrors) throw InputError(std::move(draft.errors));
    if (key.starts_with("fault.")) {
      read_numbered(draft, key, entry, fault_settings(), draft.scenario.cluster.faults);
    } else if (key.starts_with("phase.")) {
      read_numbered(draft, key, entry, phase_settings(), draft.scenario.job.phases);
    } else if (key.starts_with("existing.")) {
      read_numbered(draft, key, entry, existing_settings(), draft.scenario.facility.existing);
    } else if (const auto* setting = find_setting(scenario_settings(), key)) {
      if (!read_auto(draft, key, entry)) draft.read(*setting, key, entry, draft.scenario);
    } else {
      report_unknown(draft, key, entry, intended_key(key));
    }
  }
}

// `keys` are required together; `whole` is the usual way to give them all.
void require(Draft& draft, const std::vector<std::string>& keys, std::string_view whole) {
  std::vector<std::string> missing;
  for (const std::string& key : keys) {
    if (!draft.all.has(key) && !draft.is_unknown(key)) missing.push_back(key);
  }
  if (missing.empty()) return;
  draft.fail(missing.front(),
             format("{} {} missing", fmt::join(missing, ", "), missing.size() > 1 ? "are" : "is"),
             std::string(whole));
  draft.unknown.insert(missing.begin(), missing.end());
}

void require_keys(Draft& draft, bool needs_job) {
  require(draft, {"node.gpus", "gpu.memory", "gpu.memory_bandwidth", "gpu.power_limit"},
          R"(add preset = "dgx-h100" under [node], or give these from the data sheet)");
  for (std::size_t i = 0; i < draft.scenario.cluster.faults.size(); ++i) {
    require(draft, {format("fault.{}.kind", i)}, R"(add kind = "slow-gpu", or another kind)");
  }
  for (std::size_t i = 0; i < draft.scenario.facility.existing.size(); ++i) {
    require(draft, {format("existing.{}.node", i), format("existing.{}.nodes", i)},
            R"(write node = "dgx-a100" and nodes = 8)");
  }
  const Workload workload = draft.scenario.job.workload;
  if (!needs_job || workload == Workload::kPhases) return;
  if (workload == Workload::kVision) {
    require(draft,
            draft.all.has("model.stage_blocks")
                ? std::vector<std::string>{"model.stage_widths"}
                : std::vector<std::string>{"model.layers", "model.hidden", "model.heads"},
            R"(add preset = "resnet-50" or "vit-b-16" under [model], or give the shape)");
    return require(draft, {"training.global_batch"},
                   "add global_batch = 2048, in images a step, under [training]");
  }
  require(draft, {"model.layers", "model.hidden", "model.heads", "model.vocab"},
          R"(add preset = "llama-3-70b" under [model], or give the shape)");
  if (workload == Workload::kServing) {
    return require(draft, {"inference.prompt_len", "inference.output_len"},
                   "add prompt_len = 1024 and output_len = 256, in tokens, under [inference]");
  }
  require(draft, {"training.seq_len"}, "add seq_len = 8192, in tokens, under [training]");
  require(draft, {"training.global_batch"},
          "add global_batch = 2048, in sequences a step, under [training]");
}

void report(Draft& draft, const std::vector<Problem>& problems) {
  for (const Problem& problem : problems) {
    const auto& keys = problem.keys;
    if ((problem.tolerable && draft.scenario.measured) ||
        std::any_of(keys.begin(), keys.end(),
                    [&](const auto& key) { return draft.is_unknown(key); })) {
      continue;
    }
    const auto written = std::find_if(keys.begin(), keys.end(),
                                      [&](const auto& key) { return draft.user.has(key); });
    draft.fail(written != keys.end() ? *written : keys.front(), problem.message, problem.remedy);
  }
}

void check_job(Draft& draft) {
  const Job& job = draft.scenario.job;

  report(draft, fit_problems(job, draft.scenario.cluster));
  for (const LayoutKey key : all_of_enum<LayoutKey>()) {
    if (draft.scenario.free[key]) draft.unknown.insert(format("parallel.{}", name_of(key)));
  }
  std::vector<Problem> problems = layout_problems(job);
  const Parallel& p = job.parallel;
  const Entry* dp = draft.user.find("parallel.dp");
  if (dp != nullptr && !job.serves() &&
      job.training.gpus % (std::int64_t{p.tp} * p.cp * p.pp) == 0 &&
      parse_value(dp->value.text()).number() != job.dp()) {
    problems.push_back(
        {{"parallel.dp", "parallel.tp", "parallel.cp", "parallel.pp", "training.gpus"},
         format("{} GPUs / (tp x cp x pp) gives dp = {}, not {}", job.training.gpus, job.dp(),
                dp->value.text()),
         "remove dp, which is derived; or set training.gpus"});
  }
  report(draft, problems);

  if (!draft.errors.empty() || draft.scenario.measured || !any(draft.scenario.free) || job.serves())
    return;
  const int divided = most_gpus_divided(draft.scenario);
  if (divided == job.training.gpus) return;
  draft.fail(
      draft.user.has("training.gpus") ? "training.gpus" : "training.global_batch",
      format("no layout divides {} GPUs and a batch of {} among this model's layers and heads",
             job.training.gpus, job.training.global_batch),
      divided > 0
          ? format("change the batch, or run on part of the cluster with training.gpus = {}",
                   divided)
          : "change the batch, or the keys that [parallel] fixes");
}

void choose_owners(Draft& draft) {
  Scenario& scenario = draft.scenario;
  const Calibration& shipped = shipped_calibration();
  const auto choose = [&](Part part, const std::string& key, std::string_view kind,
                          const std::string& id) {
    scenario.owners[part] = format("{}.{}", kind, id);
    if (shipped.root_of(scenario.owners[part]) != root_owner(part)) {
      draft.fail(key, format("no constants are known for \"{}\"", id),
                 format("use one of {}", fmt::join(owner_ids(shipped, part), ", ")));
    }
  };
  const Cluster& cluster = scenario.cluster;
  choose(Part::kArchitecture, "gpu.architecture", "architecture", cluster.gpu.architecture);
  choose(Part::kScaleUp, "gpu.link_kind", "link", cluster.gpu.link_kind);
  scenario.owners[Part::kPcie] = root_owner(Part::kPcie);
  scenario.owners[Part::kNetwork] = format("link.{}", name_of(cluster.fabric.kind));
}

void apply_calibration(Draft& draft, const ReadOptions& options) {
  Scenario& scenario = draft.scenario;
  std::optional<Calibration> own;
  if (const Entry* file = draft.all.find("software.calibration")) {
    try {
      own = read_calibration(path_in(*file), file->place);
      scenario.calibration_file = std::filesystem::absolute(path_in(*file)).lexically_normal();
    } catch (const InputError& error) {
      draft.fail(error);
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
    scenario.warnings.emplace_back(
        "the calibration holds nothing for this GPU or this stack, so it changes nothing");
  }
  for (const std::string& way : calibration.unvalidated(scenario)) {
    scenario.warnings.push_back("outside what was validated: " + way);
  }
}

}  // namespace

Scenario read_scenario(Document document, const ReadOptions& options) {
  Draft draft;
  draft.user = std::move(document);
  draft.scenario.measured = options.measured;
  lay_presets(draft);
  read_keys(draft);
  require_keys(draft, options.needs_job);
  derive_hardware(draft);
  derive_job(draft);
  derive_site(draft);
  derive_instance(draft);
  report(draft, cluster_problems(draft.scenario.cluster));
  if (options.needs_job) report(draft, model_problems(draft.scenario.job.model));
  if (options.needs_job && options.checks_fit) check_job(draft);
  choose_owners(draft);
  apply_calibration(draft, options);
  if (draft.errors.empty()) {
    raise_doubts(draft);
    return std::move(draft.scenario);
  }

  const auto position = [](const Diagnostic& d) {
    return std::tuple(d.place.line == 0, d.place.source ? d.place.source->name : "", d.place.line);
  };
  std::stable_sort(
      draft.errors.begin(), draft.errors.end(),
      [&](const Diagnostic& a, const Diagnostic& b) { return position(a) < position(b); });
  throw InputError(std::move(draft.errors));
}

void check_keys(Document document) {
  Draft draft;
  draft.user = std::move(document);
  lay_presets(draft);
  read_keys(draft);
  require_keys(draft, true);
  if (!draft.all.has("cluster.gpus") && !draft.all.has("cluster.nodes")) derive_hardware(draft);
  if (!draft.errors.empty()) throw InputError(std::move(draft.errors));
}

Calibration calibration_of(const Scenario& scenario) {
  return scenario.calibration_file.empty() ? shipped_calibration()
                                           : read_calibration(scenario.calibration_file);
}

}  // namespace rackcast
