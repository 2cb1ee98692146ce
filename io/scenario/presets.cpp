// Lays the catalog's entries under what the user wrote.
#include <fmt/core.h>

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

void lay_stack(Draft& draft) {
  const std::string key = "software.preset";
  Entry named = draft.user.has(key) ? *draft.user.find(key) : Entry{{std::string("nemo")}, {}, {}};
  const std::string name = named.value.text();
  const auto guess = nearest(name, catalog_ids(CatalogKind::kStack));
  const bool slip =
      guess && edit_distance(squashed(name), squashed(*guess)) <= 2 && !draft.scenario.measured;
  const bool foreign = !slip && !name.ends_with(".toml") && name.find('/') == std::string::npos &&
                       find_in_catalog(CatalogKind::kStack, name) == nullptr;
  if (foreign) named.value = {std::string("other")};
  if (const CatalogEntry* stack = draft.load_preset(CatalogKind::kStack, key, named)) {
    lay_generation(draft, *stack);
  }
  if (foreign) draft.all.entries[key].value = {name};
}

}  // namespace

void lay_presets(Draft& draft) {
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
  lay_stack(draft);
}

}  // namespace rackcast
