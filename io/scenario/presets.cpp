// Lays the catalog's entries under what the user wrote.
#include <fmt/core.h>

#include "io/files.h"
#include "io/import/importers.h"
#include "io/scenario/codecs.h"
#include "io/scenario/draft.h"

namespace rackcast {
namespace {

// Keys that are already there win.
void lay_under(Draft& draft, const Document& figures) {
  draft.all.entries.insert(figures.entries.begin(), figures.entries.end());
}

void lay(Draft& draft, CatalogKind kind) {
  const std::string key = fmt::format("{}.preset", name_of(kind));
  const Entry* named = draft.all.find(key);
  if (named == nullptr) return;
  if (const CatalogEntry* entry = draft.load_preset(kind, key, Entry(*named))) {
    lay_under(draft, entry->figures);
  }
}

// What another tool's file says counts as the user's own keys, beneath those that they wrote.
void lay_file(Draft& draft, const std::string& key, Imported (*import)(const importers::File&)) {
  const Entry* named = draft.user.find(key);
  if (named == nullptr) return;
  try {
    std::error_code ignored;
    std::filesystem::path path = path_in(*named);
    if (key == "model.huggingface" && is_directory(path, ignored)) path /= "config.json";
    const auto source = read_source(path, named->place);
    if (key == "model.huggingface" && !importers::is_json(source->text))
      throw InputError(fmt::format("{} is not JSON", path.string()), "name a model's config.json",
                       named->place);
    const Imported imported = import(source);
    const Document figures = imported.document(source);
    const bool own_nics = draft.user.has("node.nics");
    const bool own_links = draft.user.has("node.scale_up");
    for (const auto& [name, entry] : figures.entries) {
      // These follow from other keys, which the user may have changed.
      if (name == "model.attention_kind" || (own_links && name == "node.scale_up_domain")) continue;
      draft.user.entries.emplace(name, entry);
    }
    for (const std::string& warning : imported.warnings) {
      if (!own_nics || warning.find("node.nics") == std::string::npos)
        draft.scenario.warnings.push_back(fmt::format("{}: {}", named->value.text(), warning));
    }
  } catch (const InputError& error) {
    draft.fail(error);
    draft.unknown.insert(key.substr(0, key.find('.') + 1));
  }
}

// The generation in force at the scenario's date, with those before it and the stack's own keys
// beneath.
void lay_generation(Draft& draft, const CatalogEntry& stack) {
  std::string date = "9999";
  if (const Entry* given = draft.user.find("software.date")) {
    try {
      date = codec::Month::read(given->value);
    } catch (const BadValue&) {
      draft.unknown.insert("software.date");  // reported when the key is read
    }
  }
  std::vector<Document> generations;
  for (int i = 0;; ++i) {
    Document next = stack.about.under(fmt::format("generation.{}.", i));
    if (next.entries.empty() || (i > 0 && next.text("software.date") > date)) break;
    generations.push_back(std::move(next));
  }
  draft.scenario.owners[Part::kStack] =
      "stack." +
      (generations.empty() ? "default" : generations.back().text("constants", "default"));
  if (!generations.empty() && date < generations.front().text("software.date")) {
    draft.scenario.warnings.push_back(
        fmt::format("the stack's earliest generation is of {}, so that one is used",
                    generations.front().text("software.date")));
  }
  for (; !generations.empty(); generations.pop_back()) {
    generations.back().entries.erase("constants");
    lay_under(draft, generations.back());
  }
  lay_under(draft, stack.figures);
  // Where a measured run does not state part of its layout, it had the stack's usual one.
  if (draft.scenario.measured) lay_under(draft, stack.about.under("unstated."));
}

Workload workload_of(const Draft& draft) {
  if (draft.user.has_table("phase")) return Workload::kPhases;
  if (draft.all.has("model.stage_blocks") || draft.all.has("model.patch_size"))
    return Workload::kVision;
  return draft.user.has_table("inference") ? Workload::kServing : Workload::kLanguage;
}

constexpr Names<4> kUsualStacks{"nemo", "ddp", "cuda", "vllm"};

void lay_stack(Draft& draft) {
  const std::string key = "software.preset";
  Entry named = draft.user.has(key) ? *draft.user.find(key)
                                    : Entry{{std::string(kUsualStacks.at(static_cast<std::size_t>(
                                                draft.scenario.job.workload)))},
                                            {},
                                            {}};
  const std::string name = named.value.text();
  const auto guess = nearest(name, catalog_ids(CatalogKind::kStack));
  const bool slip =
      guess && edit_distance(squashed(name), squashed(*guess)) <= 2 && !draft.scenario.measured;
  const CatalogEntry* known = find_in_catalog(CatalogKind::kStack, name);
  // The catalog says nothing of how such a stack does other work.
  const std::string_view workload = name_of(draft.scenario.job.workload);
  const bool foreign =
      known != nullptr ? known->about.text("only_for", workload) != workload
                       : !slip && !name.ends_with(".toml") && name.find('/') == std::string::npos;
  if (foreign) named.value = {std::string("other")};
  if (const CatalogEntry* stack = draft.load_preset(CatalogKind::kStack, key, named)) {
    lay_generation(draft, *stack);
  }
  if (foreign) draft.all.entries[key].value = {name};
}

}  // namespace

void lay_presets(Draft& draft) {
  if (draft.user.has("model.huggingface") && draft.user.has("model.preset")) {
    draft.fail("model.huggingface", "the model is given twice",
               "keep one of preset and huggingface");
  }
  lay_file(draft, "model.huggingface", importers::huggingface);
  lay_file(draft, "node.topology_file", importers::nvidia_topology);
  draft.all = draft.user;
  if (draft.user.has("node.preset")) {
    lay(draft, CatalogKind::kNode);
    if (draft.is_unknown("node.")) draft.unknown.insert("gpu.");
    lay(draft, CatalogKind::kGpu);
  } else {
    lay(draft, CatalogKind::kGpu);
    if (draft.is_unknown("gpu.")) draft.unknown.insert("node.");
    if (const Entry* usual = draft.all.find("gpu.usual_node")) {
      draft.all.entries["node.preset"] = *usual;
      lay(draft, CatalogKind::kNode);
    }
  }
  lay(draft, CatalogKind::kModel);
  draft.scenario.job.workload = workload_of(draft);
  lay_stack(draft);
  for (const char* key : {"model.huggingface", "node.topology_file"}) {
    if (const Entry* entry = draft.all.find(key); entry != nullptr && !draft.user.has(key)) {
      draft.errors.push_back({fmt::format("{} cannot stand in a preset", key),
                              "move it to the scenario", entry->key_place});
    }
  }
}

}  // namespace rackcast
