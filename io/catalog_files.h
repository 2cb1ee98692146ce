#pragma once

#include <span>
#include <string_view>

namespace rackcast {

// A file of configs/catalog, compiled in.
struct CatalogFile {
  std::string_view path;  // "gpus/h100-sxm.toml"
  std::string_view text;
};

std::span<const CatalogFile> catalog_files();

}  // namespace rackcast
