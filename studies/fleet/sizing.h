// Finds the sizes of a shared cluster's pools that do its work for the least present cost.
//
// More nodes never serve worse, but for luck. So one pool is bisected, for each size of the others
// on a grid that is refined round its best. A design is played only if it could, standing idle,
// cost less than the best so far.
#pragma once

#include "studies/fleet/fleet.h"

namespace rackcast {

class FleetSizer {
 public:
  FleetSizer(std::shared_ptr<const ProfiledFleet> profiled, Work work);

  // The best design; or, if none meets the limits, the nearest.
  FleetDesign search();

  // Without its jobs' fates.
  const Fleet& tried(const FleetDesign& design);
  const std::map<FleetDesign, Fleet>& all_tried() const { return tried_; }
  // The pools that it sizes.
  const std::vector<std::size_t>& axes() const { return axes_; }
  // With this many nodes fewer or more in one of those.
  std::vector<FleetDesign> neighbours(const FleetDesign& design, int step) const;

 private:
  // Lowest is best: whether it fails the work, how far it is over the budget or the hall, its cost.
  using Score = std::tuple<bool, double, double>;
  static Score score_of(const Fleet& fleet);

  int most_nodes(std::size_t pool) const;
  std::optional<FleetDesign> grow_all();
  int bound_of(std::size_t pool, int together);
  bool holds_each_job(const FleetDesign& design) const;
  bool is_hopeless(const FleetDesign& design);
  Score score(const FleetDesign& design);
  Score least_that_serves(FleetDesign design, std::size_t pool);
  Score best_from(FleetDesign design, std::size_t axis);

  std::shared_ptr<const ProfiledFleet> profiled_;
  Work work_;
  FleetDesign start_;
  std::vector<std::size_t> axes_;
  bool bisects_last_ = true;
  std::vector<int> bounds_;  // of each pool
  int last_found_ = 0;       // by bisection
  std::map<FleetDesign, Fleet> tried_;
  const Fleet* best_ = nullptr;
};

}  // namespace rackcast
