#include "sim/timeline.h"

namespace rackcast::sim {

std::vector<TaskId> last_predecessors(const TaskGraph& graph, const Timeline& timeline) {
  std::vector<TaskId> last(graph.tasks().size(), kNone);
  for (const auto& [before, after] : graph.edges()) {
    if (last[after] == kNone || timeline.end[before] > timeline.end[last[after]]) {
      last[after] = before;
    }
  }
  return last;
}

}  // namespace rackcast::sim
