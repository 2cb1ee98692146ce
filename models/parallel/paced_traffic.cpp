#include "models/parallel/paced_traffic.h"

#include <algorithm>
#include <limits>

namespace rackcast {
namespace {

// The largest share of any block's pass for which each group's links are busy. What waits on the
// fabric is not part of the pass in a step.
EnumArray<ProcessGroup, double> busiest_shares(const Stages& stages, const Lane& lane) {
  EnumArray<ProcessGroup, double> shares;
  for (int block = 0; block < std::ssize(stages.blocks); ++block) {
    for (const Phase phase : all_of_enum<Phase>()) {
      const PassCost& cost = lane.pricing->block(block, phase);
      Seconds length = cost.duration;
      for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
        if (lane.routes[peers] != nullptr && lane.routes[peers]->leaves_scale_up)
          length -= cost.exposed_wire[peers];
      }
      for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
        if (cost.wire[peers] > Seconds{})
          shares[peers] =
              std::max(shares[peers], cost.wire[peers] / std::max(length, cost.wire[peers]));
      }
    }
  }
  return shares;
}

}  // namespace

PacedTraffic::PacedTraffic(const Stages& stages, std::span<const Lane> lanes, Traffic& traffic,
                           sim::TaskGraph& graph)
    : graph_(graph), asked_(graph.capacities().size()), weights_(lanes.back().stage + 1, 1) {
  for (int stage = 0; stage < std::ssize(weights_); ++stage) {
    for (const Coupling coupling : {Coupling::kRank, Coupling::kGroup}) {
      for (const std::span<Route> kind : traffic.laid(stage, coupling)) {
        for (const Route& route : kind) {
          if (!route.played()) continue;
          ask(route, rate_alone(route));
          if (route.pattern.remote > 0)
            weights_[stage] = std::max(weights_[stage], route.pattern.local / route.pattern.remote);
        }
      }
    }
  }
  for (const Lane& lane : lanes) {
    const EnumArray<ProcessGroup, double> shares = busiest_shares(stages, lane);
    for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
      if (const Route* route = lane.routes[peers])
        ask(*route,
            route->leaves_scale_up ? rate_alone(*route) : route->rate.value * shares[peers]);
    }
  }
}

double PacedTraffic::rate_alone(const Route& route) const {
  double rate = std::numeric_limits<double>::infinity();
  for (const auto& [link, weight] : route.load.demands)
    rate = std::min(rate, graph_.capacities()[link] / weight);
  return rate;
}

void PacedTraffic::ask(const Route& route, double rate) {
  for (const auto& [link, weight] : route.load.demands) asked_[link] += weight * rate;
}

bool PacedTraffic::contends(const Route& route) const {
  return std::any_of(route.load.demands.begin(), route.load.demands.end(), [&](sim::Demand use) {
    return asked_[use.resource] > graph_.capacities()[use.resource] * (1 + 1e-6);
  });
}

// Flows get equal rates, and a ring across the fabric counts its rate there, so it weighs more on
// the links inside a node. One that stays inside is counted in a unit that weighs as much.
sim::Task PacedTraffic::flow(const Lane& lane, ProcessGroup peers, Seconds wire, Seconds length) {
  const Route& route = *lane.routes[peers];
  const double unit = route.pattern.remote > 0 ? 1 : weights_[lane.stage];
  const double work = (wire * route.rate).value / unit;
  const double pace = work / std::max(length, wire).value;
  const auto [entry, fresh] = loads_.try_emplace({&route, peers, pace});
  if (fresh) {
    sim::Load load = route.load;
    for (sim::Demand& demand : load.demands) demand.weight *= unit;
    load.demands.push_back({graph_.add_resource(pace), 1});
    entry->second = graph_.add_load(std::move(load));
  }
  return {{}, work, entry->second};
}

}  // namespace rackcast
