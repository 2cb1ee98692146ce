// One rank's operations and their dependencies, as a Chakra execution trace has them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rackcast::chakra {

// Their values are those of Chakra's schema.
enum class NodeKind { kOther = 0, kComputation = 4, kSend = 5, kReceive = 6, kGroupCall = 7 };
enum class CommKind {
  kAllReduce,
  kReduce,
  kAllGather,
  kGather,
  kScatter,
  kBroadcast,
  kAllToAll,
  kReduceScatter,
  kReduceScatterBlock,
  kBarrier
};

struct TraceNode {
  std::uint64_t id = 0;
  NodeKind kind = NodeKind::kComputation;
  std::string_view name = {};  // only of one that is written
  std::vector<std::uint64_t> after = {};
  std::uint64_t microseconds = 0;
  bool on_cpu = false;
  std::int64_t thread = 0;  // of the CPU
  CommKind comm = CommKind::kAllReduce;
  std::uint64_t bytes = 0;  // that one rank puts in
  std::string group = {};   // empty for all the ranks
  std::int64_t peer = 0;
  std::int64_t tag = 0;
};

using RankTrace = std::vector<TraceNode>;

}  // namespace rackcast::chakra
