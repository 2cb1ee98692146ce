// What would change the cost of the same work, one factor at a time.
#pragma once

#include "models/facility/finance.h"
#include "models/scenario.h"

namespace rackcast {

enum class CostFactor { kPrices, kUtilization, kSpeed, kElectricity, kSpace, kYears };
constexpr Names<6> names(CostFactor /*unused*/) {
  return {"prices", "utilization", "speed", "electricity", "space", "years"};
}

// Each figure is a ratio to the scenario as it stands.
struct Sensitivity {
  CostFactor factor = CostFactor::kPrices;
  double low = 1;
  double high = 1;
  double cost_at_low = 1;
  double cost_at_high = 1;
};

// `time` is the band of the time that the work takes. Slower work takes the same hardware for
// longer, or more of it. Empty if the ledger comes to nothing.
std::vector<Sensitivity> sensitivities(const Ledger& ledger, double utilization, Band time);

}  // namespace rackcast
