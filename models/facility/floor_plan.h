// Gives equipment the rack positions of a hall's zones.
#pragma once

#include "models/facility/racks.h"

namespace rackcast {

// The nodes of one kind that stand in one zone.
struct ZoneShare {
  std::size_t zone = 0;
  int nodes = 0;
  Packing packing;
};

// What finds no position is still given one, so that a zone's count says how many more it needs.
class FloorPlan {
 public:
  // Air-cooled equipment leaves the zones with liquid for last, unless `densest_first`.
  FloorPlan(const Facility& facility, bool densest_first);

  std::vector<ZoneShare> place_nodes(const Node& node, int nodes, Watts power, int fixed_count);
  // Takes a position for a rack of air-cooled equipment, of which this is the first. Returns its
  // zone.
  std::size_t open_rack(const Footprint& first);

  const std::vector<Zone>& zones() const { return zones_; }
  const std::vector<int>& racks_taken() const { return taken_; }

 private:
  int free_in(std::size_t zone) const;

  const Facility& facility_;
  bool densest_first_;
  std::vector<Zone> zones_;
  std::vector<int> taken_;
};

}  // namespace rackcast
