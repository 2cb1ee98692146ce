// The files of io/html/templates, compiled in by cmake/embed.cmake.
#pragma once

#include "io/catalog_files.h"

namespace rackcast {

std::span<const CatalogFile> html_templates();

}  // namespace rackcast
