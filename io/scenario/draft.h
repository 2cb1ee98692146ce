// A scenario on its way from a document: presets laid under it, keys read, defaults derived.
#pragma once

#include <set>

#include "io/catalog.h"
#include "io/scenario/quantity.h"
#include "io/scenario/settings.h"

namespace rackcast {

struct Draft {
  Document user;
  Document all;  // the user's keys over the presets'
  EnumArray<CatalogKind, std::optional<CatalogEntry>> presets;
  Scenario scenario;
  std::vector<Diagnostic> errors;
  // Keys whose values are not known, so that nothing that follows from them is reported too. One
  // that ends in a dot is a whole table.
  std::set<std::string> unknown;

  bool is_unknown(std::string_view key) const;
  // Reports an error at the key, or at its table if the user did not write the key.
  void fail(const std::string& key, std::string message, std::string remedy);
  void fail(const InputError& error);
  template <class Owner>
  void read(const Setting<Owner>& setting, const std::string& key, const Entry& entry,
            Owner& owner) {
    try {
      setting.read(entry.value, owner);
    } catch (const BadValue& bad) {
      errors.push_back({key + " " + bad.complaint, bad.remedy, entry.place});
      unknown.insert(key);
    }
  }
  // Loads the preset that `key` names, if it is there. Reports it if it is not.
  const CatalogEntry* load_preset(CatalogKind kind, const std::string& key, const Entry& named);
};

// A path that a user wrote, from the folder of the file that holds it.
std::filesystem::path path_in(const Entry& entry);

void lay_presets(Draft& draft);
void derive_hardware(Draft& draft);
void derive_job(Draft& draft);
// What serving, vision and phases have in place of a language model's training keys.
void derive_workload(Draft& draft);
void derive_site(Draft& draft);
// Under MIG, puts one instance in the GPU's place. It comes last, once the whole GPU is known.
void derive_instance(Draft& draft);
// Warns of keys that are valid but do nothing, or look like slips.
void raise_doubts(Draft& draft);

}  // namespace rackcast
