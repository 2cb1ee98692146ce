#include "io/scenario/draft.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast {

bool Draft::is_unknown(std::string_view key) const {
  return std::any_of(unknown.begin(), unknown.end(), [&](std::string_view other) {
    return other == key || (other.ends_with('.') && key.starts_with(other)) ||
           (key.ends_with('.') && other.starts_with(key));
  });
}

void Draft::fail(const std::string& key, std::string message, std::string remedy) {
  Place place;
  if (const Entry* entry = user.find(key)) {
    place = entry->place;
  } else if (const auto table = user.tables.find(key.substr(0, key.rfind('.')));
             table != user.tables.end()) {
    place = table->second;
  } else if (const auto whole = user.tables.find(""); whole != user.tables.end()) {
    place = whole->second;
  }
  errors.push_back({std::move(message), std::move(remedy), std::move(place)});
}

void Draft::fail(const InputError& error) {
  errors.insert(errors.end(), error.diagnostics().begin(), error.diagnostics().end());
}

std::filesystem::path path_in(const Entry& entry) {
  return entry.place.source ? entry.place.source->folder / entry.value.text()
                            : std::filesystem::path(entry.value.text());
}

const CatalogEntry* Draft::load_preset(CatalogKind kind, const std::string& key,
                                       const Entry& named) {
  const std::string name = named.value.text();
  const CatalogEntry* entry = nullptr;
  // "meta-llama/Llama-3.1-8B" is a name, unless there is such a file.
  std::error_code ignored;
  if (name.ends_with(".toml") ||
      (name.find('/') != std::string::npos &&
       (exists(path_in(named), ignored) || find_in_catalog(kind, name) == nullptr))) {
    try {
      entry = &presets[kind].emplace(read_catalog_entry(kind, path_in(named), named.place));
    } catch (const InputError& error) {
      fail(error);
    }
  } else if (const CatalogEntry* shipped = find_in_catalog(kind, name)) {
    entry = &presets[kind].emplace(*shipped);
  } else {
    const auto guess = nearest(name, catalog_ids(kind));
    errors.push_back({fmt::format("the catalog has no {} \"{}\"", name_of(kind), name),
                      fmt::format("{}`rackcast catalog` lists them all",
                                  guess ? fmt::format("did you mean \"{}\"? ", *guess) : ""),
                      named.place});
  }
  if (entry != nullptr && entry->about.has("unsupported")) {
    errors.push_back(
        {fmt::format("{} cannot be simulated: {}", entry->name(), entry->about.text("unsupported")),
         "choose another from `rackcast catalog`", named.place});
    entry = nullptr;
  }
  if (entry == nullptr) {
    unknown.insert(key.substr(0, key.find('.') + 1));
  } else {
    all.entries[key] = {{entry->id}, named.place, named.key_place};
  }
  return entry;
}

}  // namespace rackcast
