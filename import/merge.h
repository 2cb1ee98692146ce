// Several files' keys as one scenario.
#pragma once

#include "import/import.h"

namespace rackcast::importers {

// Before a key, it marks a tool's default, which yields to any file that states the key.
inline constexpr char kDefaultMark = '?';

// Where two state a key and differ, the later holds, with a warning. No mark is left.
Imported merged(const std::vector<Imported>& files);

}  // namespace rackcast::importers
