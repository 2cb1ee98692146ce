// Chakra's wire format: protobuf messages, each after its length. The first is the file's metadata.
#pragma once

#include "models/replay/execution_trace.h"

namespace rackcast::chakra {

// Throws BadValue. `cut_short` is set if it ends inside a node.
RankTrace decode(std::string_view bytes, bool& cut_short);
std::string encode(const RankTrace& trace, int rank);

}  // namespace rackcast::chakra
