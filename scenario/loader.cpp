// Gathers a scenario's files and overrides into one document.
#include <fmt/format.h>

#include <algorithm>

#include "import/importers.h"
#include "scenario/fleet_settings.h"
#include "scenario/reader.h"
#include "scenario/resolve.h"
#include "scenario/settings.h"
#include "text/files.h"
#include "text/limits.h"

namespace rackcast {
namespace {

// A scenario's TOML, or the scenario that a stored result holds.
Document parse_scenario(const std::shared_ptr<const Source>& source) {
  if (importers::is_result(source->text)) return import_source(source).document(source);
  try {
    return parse_toml(source);
  } catch (const InputError&) {
    const std::string_view kind = kind_of(*source);
    if (kind.empty() || source->name.ends_with(".toml") || source->name == "scenario") throw;
    throw InputError(fmt::format("this is not a scenario, but looks like {}", kind),
                     "`rackcast import` turns it into a scenario's tables", {source});
  }
}

// `chain` holds the files that lead to this one.
Document with_parents(const std::shared_ptr<const Source>& source,
                      std::vector<std::filesystem::path> chain, int& files) {
  Document own = parse_scenario(source);
  take_format(own);
  own.tables[""] = {source};
  const auto extends = own.entries.extract("extends");
  if (extends.empty()) return own;

  const Entry& entry = extends.mapped();
  chain.emplace_back(source->name);
  Document document;
  for (const Value& parent :
       entry.value.as<List>() != nullptr ? *entry.value.as<List>() : List{entry.value}) {
    const auto path = path_in({parent, entry.place, {}}).lexically_normal();
    if (std::any_of(chain.begin(), chain.end(), [&](const std::filesystem::path& child) {
          std::error_code ignored;
          return std::filesystem::equivalent(child, path, ignored);
        })) {
      throw InputError(
          fmt::format("these files extend each other in a circle, back to {}", path.string()),
          "remove one `extends`", entry.place);
    }
    if (std::ssize(chain) > kDeepestNesting || ++files > kMostExtended) {
      throw InputError(
          "these files extend each other too deeply",
          fmt::format("keep `extends` to {} levels and {} files", kDeepestNesting, kMostExtended),
          entry.place);
    }
    overlay(document, with_parents(read_source(path, entry.place), chain, files));
  }
  overlay(document, own);
  return document;
}

Document with_overrides(const std::shared_ptr<const Source>& source,
                        const std::vector<std::string>& overrides) {
  int files = 1;
  Document document = with_parents(source, {}, files);
  std::vector<Diagnostic> errors;
  for (const std::string& text : overrides) {
    const auto argument = std::make_shared<const Source>(Source{"--set", text, {}});
    const auto length = static_cast<int>(text.size());
    const auto equals = static_cast<int>(std::min(text.find('='), text.size()));
    if (equals == length) {
      errors.push_back({"--set needs a key and a value",
                        "write it as --set parallel.tp=8",
                        {argument, 1, 1, length}});
      continue;
    }
    Document one;
    one.entries[std::string(trimmed(text.substr(0, equals)))] = {
        parse_value(text.substr(equals + 1)),
        {argument, 1, equals + 2, length - equals - 1},
        {argument, 1, 1, equals}};
    overlay(document, one);
  }
  if (!errors.empty()) throw InputError(std::move(errors));
  return document;
}

}  // namespace

void overlay(Document& base, const Document& over) {
  // Two ways to give one size replace each other, and a file's arrays replace those before it.
  if (over.has("cluster.gpus")) base.entries.erase("cluster.nodes");
  if (over.has("cluster.nodes")) base.entries.erase("cluster.gpus");
  if (over.has("training.tokens")) base.entries.erase("training.samples");
  if (over.has("training.samples")) base.entries.erase("training.tokens");
  if (over.has("training.global_batch")) base.entries.erase("training.accumulation");
  if (over.has("training.accumulation")) base.entries.erase("training.global_batch");
  if (over.has("model.huggingface")) base.entries.erase("model.preset");
  if (over.has("model.preset")) base.entries.erase("model.huggingface");
  for (const ArraySettings& array : array_settings()) {
    if (over.tables.contains(array.name + ".0")) base.erase_table(array.name);
  }
  for (const std::string array : {"pool", "demand"}) {
    if (over.tables.contains(array + ".0")) base.erase_table(array);
  }
  for (const auto& [key, entry] : over.entries) base.entries[key] = entry;
  for (const auto& [table, place] : over.tables) base.tables[table] = place;
}

Document load_document(const std::filesystem::path& path,
                       const std::vector<std::string>& overrides) {
  return with_overrides(read_source(path), overrides);
}

Document load_named(const Entry& entry) {
  return with_overrides(read_source(path_in(entry), entry.place), {});
}

Document text_document(std::string toml, const std::vector<std::string>& overrides) {
  return with_overrides(std::make_shared<const Source>(Source{"scenario", std::move(toml), {}}),
                        overrides);
}

}  // namespace rackcast
