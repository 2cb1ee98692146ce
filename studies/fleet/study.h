// Several shared clusters side by side: the sizes that a plan tries, or offers for one mix of work.
#pragma once

#include "studies/fleet/fleet.h"

namespace rackcast {

// A design in a few figures.
struct FleetOption {
  std::string design;
  std::vector<int> nodes;
  double rented_share = 0;
  double npv = 0;
  double outlay = 0;
  Seconds wait_p90;
  double utilization = 0;
  std::string reason;  // the first limit that it breaks
  std::string code;    // of that issue
};

struct FleetEntry {
  std::string offer;  // empty in a plan
  Fleet fleet;
};

struct FleetStudy {
  std::string title;
  std::string verdict;
  std::vector<FleetEntry> results = {};  // best first. In a plan, they meet every limit
  std::optional<Fleet> nearest = {};     // if a plan has none
  std::vector<FleetOption> frontier = {};
  std::vector<FleetOption> rejected = {};
  std::size_t tried = 0;
  Issues issues = {};

  bool works() const { return !results.empty() && results.front().fleet.works(); }
};

// These throw InputError.
FleetStudy plan_fleet(const Document& document, const Work& work);
// As it is written; or its plan, if it leaves a size open.
Fleet sized_fleet(const Document& document, const Work& work);
// With a `mix`, each offer takes on its work, beside the pools of a fixed size that it has.
FleetStudy compare_fleets(const std::vector<Document>& offers, const std::vector<Document>& mix,
                          const Work& work);

const Schema<FleetStudy>& fleet_study_schema();

}  // namespace rackcast
