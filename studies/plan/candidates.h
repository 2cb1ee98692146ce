// A kind of node, or a vendor's offer, laid over a scenario.
#pragma once

#include "studies/plan/design.h"

namespace rackcast {

// These prices are totals, which hold for only one size of cluster.
inline constexpr std::array kTotalPrices{"cost.capex", "fabric.price", "storage.price"};

bool names_node(const Document& document);
Document without_node(const Document& document);

struct DescribedOffer {
  std::string name;
  Document document;
  bool sized = false;  // its own file gives its size
};

// `candidate` names a node or a GPU of the catalog, or a file. These throw InputError.
DescribedOffer with_candidate(const Document& base, const Entry& candidate);
PlanCandidate candidate_of(const DescribedOffer& described);

}  // namespace rackcast
