// YAML as a flat map from dotted keys to values.
#pragma once

#include "text/document.h"

namespace rackcast::importers {

// Mappings in a list are numbered tables, and a null has no key. Throws InputError if it is not
// YAML.
Document parse_yaml(const std::shared_ptr<const Source>& source);

// Whether a line starts with this key and a colon, after `indent` or less.
bool has_yaml_key(std::string_view text, std::string_view key, std::string_view indent = "");

}  // namespace rackcast::importers
