// Max-min fair rates for flows that come and go.
//
// An allocation is max-min fair exactly when each flow either runs as fast as it would alone, or
// crosses a full resource on which no flow is faster (Bertsekas and Gallager, Data Networks, 6.5).
// So a change is solved locally, by progressive filling. The flows that it touches are opened, and
// their rates rise together from zero until each meets a limit. Any other flow keeps its rate,
// unless a resource fills below that rate, or its bottleneck is relieved. Both show before the
// rising level passes its rate, so one pass is enough.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "sim/task_graph.h"

namespace rackcast::sim {

class FairShare {
 public:
  using FlowId = std::uint32_t;  // reused once removed

  explicit FairShare(const TaskGraph& graph);

  FlowId add(LoadId load);
  void remove(FlowId flow);

  // Readies the CPU cache for flows of these loads to be added or removed.
  void prefetch(std::span<const LoadId> loads) const;
  // The first half of that, which needs no wait for memory.
  void prefetch_demands(LoadId load) const;

  // Brings the rates up to date. Returns the flows that are new, or whose rate may have changed.
  std::span<const FlowId> solve();

  double rate(FlowId flow) const { return flows_[flow].rate; }
  // The full resource that holds the flow below the rate that it has alone, or kNone.
  ResourceId bottleneck(FlowId flow) const { return flows_[flow].bottleneck; }

 private:
  // Where a load's demands lie in `demands_`, and its rate on an idle system.
  struct Path {
    std::uint32_t first_demand = 0;
    std::uint32_t demands = 0;
    double alone = 0;
  };
  struct Flow {
    Path path;
    LoadId load = kNone;
    ResourceId bottleneck = kNone;
    FlowId next = kNone;       // the next flow with the same load
    std::uint32_t cursor = 0;  // in its demands: where the last search for a bottleneck ended
    bool fresh = true;         // it was added after the last solve
    bool open = false;         // its rate is rising; `rate` is the one that it had
    bool settled = false;      // it has been open in this solve
    double rate = 0;
  };
  // A resource, within one line of the CPU cache. Its amounts are shares of its whole capacity.
  struct alignas(32) Room {
    double spare = 1;   // of what the holds and the flows that are not open leave
    double rising = 0;  // the weight of its open flows
    int users = 0;      // flows that work on it or hold it
    int open = 0;
    int limited = 0;  // flows whose bottleneck this is
    std::uint32_t first_use = 0;
  };
  struct Use {
    LoadId load = kNone;
    double weight = 0;
  };
  // A lower bound on the level at which a flow stops, at its tightest resource or with none; or,
  // with no flow, at which a resource fills.
  struct Limit {
    double level = 0;
    FlowId flow = kNone;
    ResourceId resource = kNone;

    bool operator>(const Limit& b) const {
      return std::tie(level, resource, flow) > std::tie(b.level, b.resource, b.flow);
    }
  };

  std::span<const Demand> demands(const Path& path) const {
    return {demands_.data() + path.first_demand, path.demands};
  }
  template <class Visit>
  void each_user(ResourceId resource, Visit visit) const;
  void prefetch_rooms(const Path& path) const;
  void hold(LoadId load, int sign);
  void set_bottleneck(Flow& flow, ResourceId resource);
  void open(FlowId id);
  bool is_overfull(ResourceId resource) const;
  void settle(FlowId id, double rate, ResourceId bottleneck);
  bool holds_back(ResourceId resource, const Flow& flow) const;
  bool has_bottleneck(Flow& flow);
  void open_relieved();
  double level_of(ResourceId resource) const;
  Limit limit_of(FlowId id) const;
  void queue(const Limit& limit);
  void queue_opened(bool beside_others);
  void fill();

  const TaskGraph& graph_;
  std::vector<Demand> demands_;
  // By load.
  std::vector<Path> paths_;
  std::vector<FlowId> first_flows_;
  std::vector<bool> holds_;
  // By resource. A last room ends the uses.
  std::vector<Use> uses_;
  std::vector<Room> rooms_;
  std::vector<double> held_;

  std::vector<Flow> flows_;
  std::vector<FlowId> free_, fresh_, changed_;
  std::vector<FlowId> opened_;  // whose limits are yet to be queued
  std::size_t open_flows_ = 0;
  std::vector<ResourceId> relieved_, resized_;
  std::vector<ResourceId> overfull_;  // by a flow that settled, while its other users are held
  std::vector<Limit> limits_;         // a heap
};

}  // namespace rackcast::sim
