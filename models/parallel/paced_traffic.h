// The traffic that runs within a pass, as flows that keep pace with it.
//
// A pass's time already counts this traffic on links that are otherwise idle. In the step it is a
// flow beside the pass, which takes no more than the rate that would end them together. So it takes
// that rate from other flows, and holds the pass back if it cannot get it.
#pragma once

#include "models/parallel/pass_latencies.h"

namespace rackcast {

class PacedTraffic {
 public:
  // `traffic` has laid every route of the step.
  PacedTraffic(const Stages& stages, std::span<const Lane> lanes, Traffic& traffic,
               sim::TaskGraph& graph);

  // False if none of the route's links would fill even if all their flows ran at once. Such traffic
  // changes no rate, and needs no flow.
  bool contends(const Route& route) const;
  // The flow that keeps a lane's route to its `peers` busy for `wire` in all, during a pass of this
  // `length`.
  sim::Task flow(const Lane& lane, ProcessGroup peers, Seconds wire, Seconds length);

 private:
  void ask(const Route& route, double rate);
  double rate_alone(const Route& route) const;

  sim::TaskGraph& graph_;
  std::vector<double> asked_;  // of each resource, at most
  std::vector<double>
      weights_;  // by stage: the most that a data-parallel flow weighs on a local link
  std::map<std::tuple<const Route*, ProcessGroup, double>, sim::LoadId> loads_;  // by pace
};

}  // namespace rackcast
