#include "models/facility/circuits.h"

#include <algorithm>
#include <numbers>

#include "models/facility/racks.h"

namespace rackcast {
namespace {

// A count of circuits is not raised by a rounding error.
constexpr double kRoundingSlack = 1 - 1e-12;

double watts_per_amp(const Electrical& e) {
  return (e.phases == 3 ? std::numbers::sqrt3 : 1) * e.voltage.value * e.power_factor;
}

// Loads that each share their draw evenly among their live cords. The cords take the feeds in turn.
struct Cords {
  int loads = 1;
  int each = 0;  // cords of a load
  Watts draw;    // of a load
  Watts rating;  // of a cord
  int feeds = 1;

  int on_feed(int feed) const { return (loads * each + feeds - 1 - feed) / feeds; }

  Watts without(int load, int lost) const {
    const int first = ((lost - load * each) % feeds + feeds) % feeds;
    const int live = each - (each + feeds - 1 - first) / feeds;
    return std::max(std::min(draw / live, rating), draw / each);
  }

  // One feed's cords, dealt in turn to this many circuits.
  std::vector<Circuit> dealt(int feed, int count) const {
    std::vector<Circuit> circuits(count, {.feed = feed});
    std::vector<std::array<Watts, 3>> by_lost(count);
    for (int i = 0; i < on_feed(feed); ++i) {
      Circuit& circuit = circuits[i % count];
      ++circuit.cords;
      circuit.load += draw / each;
      for (int lost = 0; lost < feeds; ++lost) {
        if (lost == feed) continue;
        Watts& carried = by_lost[i % count].at(lost);
        carried += without((i * feeds + feed) / each, lost);
        circuit.feed_lost = std::max(circuit.feed_lost, carried);
      }
    }
    return circuits;
  }
};

Watts most_of(const std::vector<Circuit>& circuits) {
  Watts most;
  for (const Circuit& circuit : circuits) most = std::max(most, circuit.most());
  return most;
}

void split_to_fit(Circuit& circuit, Watts capacity) {
  circuit.count = std::max(std::ceil(circuit.most() / capacity * kRoundingSlack), 1.0);
  circuit.load *= 1 / circuit.count;
  circuit.feed_lost *= 1 / circuit.count;
}

bool has_supplies(const Node& node) { return node.supplies > 0 && node.supply_power > Watts{}; }

}  // namespace

Watts circuit_capacity(const Electrical& electrical) {
  return Watts{watts_per_amp(electrical) * electrical.breaker.value * electrical.derating};
}

Amps phase_current(const Electrical& electrical, Watts load) {
  return {load.value / watts_per_amp(electrical)};
}

double RackCircuits::count() const {
  double all = 0;
  for (const Circuit& circuit : circuits) all += circuit.count;
  return all;
}

Circuit RackCircuits::busiest() const {
  return *std::max_element(circuits.begin(), circuits.end(),
                           [](const Circuit& a, const Circuit& b) { return a.most() < b.most(); });
}

Watts RackCircuits::feed_load() const {
  std::array<Watts, 3> feeds{};
  for (const Circuit& circuit : circuits) feeds.at(circuit.feed) += circuit.most() * circuit.count;
  return *std::max_element(feeds.begin(), feeds.end());
}

RackCircuits rack_circuits(const Facility& facility, Watts load, const Node* node, int nodes) {
  const Watts capacity = circuit_capacity(facility.electrical);
  const Feeds feeds = rack_feeds(facility.redundancy, load);
  RackCircuits rack;
  if (node == nullptr || (!has_shelves(*node) && !has_supplies(*node))) {
    for (int feed = 0; feed < feeds.count; ++feed) {
      rack.circuits.push_back(
          {feed, 1, 0, load / feeds.count, feeds.count > 1 ? feeds.each : Watts{}});
      split_to_fit(rack.circuits.back(), capacity);
    }
    return rack;
  }
  const bool shelved = rack.of_shelves = has_shelves(*node);
  const Cords cords =
      shelved ? Cords{1, node->shelves, load, node->shelf_power, feeds.count}
              : Cords{nodes, node->supplies, load / nodes, node->supply_power, feeds.count};
  for (int feed = 0; feed < feeds.count && cords.on_feed(feed) > 0; ++feed) {
    // Each shelf has a whip of its own.
    const int most = cords.on_feed(feed);
    int count = shelved ? most : 1;
    std::vector<Circuit> circuits = cords.dealt(feed, count);
    while (count < most && most_of(circuits) * kRoundingSlack > capacity)
      circuits = cords.dealt(feed, count = std::min(count + 1 + count / 16, most));
    for (Circuit& circuit : circuits) {
      if (circuit.most() * kRoundingSlack > capacity)
        rack.oversized_cord = std::max(rack.oversized_cord, circuit.most());
      split_to_fit(circuit, capacity);
      rack.circuits.push_back(circuit);
    }
  }
  return rack;
}

std::optional<SuppliesLeft> supplies_left(const Node& node, Redundancy redundancy) {
  const int feeds = rack_feeds(redundancy, {}).count;
  const bool shelved = has_shelves(node);
  if (!shelved && !has_supplies(node))
    return feeds > 1 ? std::nullopt : std::optional(SuppliesLeft{});
  const int all = shelved ? node.shelves : node.supplies;
  const int left = all - ceil_div(all, feeds);
  return SuppliesLeft{
      left, all,
      (shelved ? node.shelf_power / nodes_together(node, kMostGpus) : node.supply_power) * left};
}

}  // namespace rackcast
