// A simulated step as an execution trace for each rank.
#pragma once

#include <map>

#include "models/parallel/step_graph.h"
#include "models/replay/comm_timer.h"
#include "sim/timeline.h"

namespace rackcast::chakra {

// A pass is one compute node, with its collectives of each kind joined: a part that it waits for,
// and a part that it hides. What a transfer took beyond its time on idle links is a delay on the
// host.
class StepExport {
 public:
  // Of a folded step.
  StepExport(const StepGraph& step, const sim::Timeline& timeline);

  std::size_t nodes() const;
  // It adds the rank to its groups, which are named by number.
  RankTrace rank_trace(int rank);
  const std::map<int, std::vector<int>>& groups() const { return members_; }

 private:
  struct StageNode {
    TraceNode node;
    Groups groups = {};  // of a collective
  };

  std::uint64_t add(int stage, TraceNode node, Groups groups = {});
  std::vector<std::uint64_t> nodes_before(sim::TaskId task, int stage) const;
  void add_pass(sim::TaskId task, sim::TaskId last, const Label& label);
  void add_transfer(sim::TaskId task, const Label& label);

  const StepGraph& step_;
  const sim::Timeline& timeline_;
  CommTimer timer_;
  std::vector<std::vector<sim::TaskId>> before_;
  std::vector<std::vector<StageNode>> stages_;
  std::vector<std::uint64_t> last_node_;  // of each task, in its own stage
  std::map<sim::TaskId, std::pair<int, std::uint64_t>>
      receives_;  // of each send: the stage and the node
  std::map<std::tuple<int, int, int>, int> group_names_;
  std::map<int, std::vector<int>> members_;
};

}  // namespace rackcast::chakra
