// The GPUs, nodes, switches, storage, parts, models and stacks that ship with Rackcast.
#pragma once

#include "io/document.h"
#include "models/basics.h"

namespace rackcast {

enum class CatalogKind { kGpu, kNode, kSwitch, kStorage, kPart, kModel, kStack };
constexpr Names<7> names(CatalogKind /*unused*/) {
  return {"gpu", "node", "switch", "storage", "part", "model", "stack"};
}

struct CatalogEntry {
  CatalogKind kind = CatalogKind::kGpu;
  std::string id;
  std::shared_ptr<const Source> source;
  Document figures;  // scenario keys
  Document about;    // aliases, sources, and a stack's generations and usual layout

  std::string name() const;
  // Where a figure comes from: a citation, or "estimate: " and the reasoning. Empty if not said.
  std::string provenance(std::string_view key) const;
};

std::vector<std::string> catalog_ids(CatalogKind kind);

// By id, name or alias, whatever the case, the punctuation and the maker's name. Null if there is
// none.
const CatalogEntry* find_in_catalog(CatalogKind kind, std::string_view name);

// A user's file in the catalog's form.
CatalogEntry read_catalog_entry(CatalogKind kind, const std::filesystem::path& path,
                                const Place& named_at);

// Any file of the catalog, such as "fitted.toml".
std::shared_ptr<const Source> catalog_source(std::string_view path);

}  // namespace rackcast
