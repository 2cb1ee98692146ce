// Max-min fair rates for flows that come and go.
//
// An allocation is max-min fair exactly when each flow either runs as fast as it would alone, or
// crosses a full resource on which no flow is faster (Bertsekas and Gallager, Data Networks, 6.5).
// So a change is solved locally: fill the flows that it touches, with the others' rates held, then
// draw in any neighbour for which that condition no longer holds, and repeat.
#pragma once

#include <span>
#include <vector>

#include "sim/task_graph.h"

namespace rackcast::sim {

class FairShare {
 public:
  using FlowId = std::uint32_t;  // reused once removed

  explicit FairShare(const TaskGraph& graph);

  FlowId add(LoadId load);
  void remove(FlowId flow);

  // Brings the rates up to date. Returns the flows that are new, or whose rate may have changed.
  std::span<const FlowId> solve();

  double rate(FlowId flow) const { return flows_[flow].rate; }
  // The full resource that holds the flow below the rate that it has alone, or kNone.
  ResourceId bottleneck(FlowId flow) const { return flows_[flow].bottleneck; }

 private:
  struct Flow {
    LoadId load = kNone;
    ResourceId bottleneck = kNone;
    FlowId next = kNone;  // the next flow with the same load
    bool open = false;    // being solved
    bool frozen = false;  // its rate is settled in this fill
    bool steady = false;  // and the fill left it as it was
    double rate = 0;
  };
  // The only per-resource state that an uncontended flow touches. Small, to stay in the CPU cache.
  struct Room {
    double spare = 0;
    int users = 0;
    int limited = 0;  // flows whose bottleneck this is
  };
  // A resource that the open flows use, during progressive filling.
  struct Filling {
    ResourceId resource = kNone;
    int unfrozen = 0;
    double spare = 0;
    double weight = 0;
    double level = 0;
  };

  std::span<const Demand> demands(LoadId load) const {
    return {demands_.data() + first_demand_[load], demands_.data() + first_demand_[load + 1]};
  }
  template <class Visit>
  void each_user(ResourceId resource, Visit visit) const;
  void hold(LoadId load, double sign);
  void open(FlowId flow);
  void set_bottleneck(Flow& flow, ResourceId resource);
  void gather_resources();
  void fill();
  void freeze(Flow& flow, double rate, ResourceId bottleneck);
  bool draw_in_neighbours();
  bool rest_wide_flows();

  const TaskGraph& graph_;
  // Indexed by load.
  std::vector<Demand> demands_;
  std::vector<std::uint32_t> first_demand_;
  std::vector<double> alone_;  // its rate on an idle system
  std::vector<bool> holds_;
  std::vector<FlowId> first_flow_;
  // Indexed by resource.
  std::vector<LoadId> uses_;
  std::vector<std::uint32_t> first_use_;
  std::vector<Room> rooms_;
  std::vector<double> capacities_;  // less what is held
  std::vector<double> held_;
  std::vector<std::uint32_t> filling_of_;

  std::vector<Flow> flows_;
  std::vector<Filling> fillings_;
  std::vector<FlowId> free_, open_, unfrozen_, fresh_, changed_, rested_;
  std::vector<ResourceId> relieved_, resized_;
  std::vector<std::pair<double, std::uint32_t>> rising_;  // a heap of fillings, by their shares
};

}  // namespace rackcast::sim
