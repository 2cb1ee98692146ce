// From a rack's supplies to the circuits that feed them, with every feed up and with one lost.
#pragma once

#include "models/facility/facility.h"

namespace rackcast {

inline bool has_shelves(const Node& node) { return node.shelves > 0 && node.shelf_power > Watts{}; }

// What a circuit may carry without a break.
Watts circuit_capacity(const Electrical& electrical);
// In each phase, if they are balanced.
Amps phase_current(const Electrical& electrical, Watts load);

// `count` circuits of one rack that are alike.
struct Circuit {
  int feed = 0;
  double count = 1;
  int cords = 0;  // of supplies or shelves; zero if they are not known
  Watts load;
  Watts feed_lost;  // the most that it carries with any other feed lost; zero if there is no other

  Watts most() const { return std::max(load, feed_lost); }
};

struct RackCircuits {
  std::vector<Circuit> circuits;
  // What one supply or shelf draws, if that is more than a circuit gives. It is then counted as
  // several.
  Watts oversized_cord;
  bool of_shelves = false;

  double count() const;
  Circuit busiest() const;
  // Summed over one feed's circuits, at the feed where that is most.
  Watts feed_load() const;
};

// For a rack of `nodes` alike that together draw `load`. With no node, the load is taken to divide
// freely among the circuits.
RackCircuits rack_circuits(const Facility& facility, Watts load, const Node* node = nullptr,
                           int nodes = 1);

// The supplies of a node, or the shelves of its rack, once a feed is lost.
struct SuppliesLeft {
  int left = 0;
  int all = 0;
  Watts power;  // for one node
};
// Empty if they are not known, and there is another feed.
std::optional<SuppliesLeft> supplies_left(const Node& node, Redundancy redundancy);

}  // namespace rackcast
