// What would change the cost of the same work, one factor at a time.
#pragma once

#include "models/facility/finance.h"
#include "models/scenario.h"

namespace rackcast {

// A quote may be bargained down, or expire.
inline constexpr double kLowQuote = 0.9;
inline constexpr double kHighQuote = 1.1;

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

struct WorkDoubts {
  double utilization = 1;
  Band time;  // that the work takes
  // Slower work then only keeps the same GPUs busier. Otherwise it takes them for longer, or more
  // of them, and its cost is in proportion.
  bool fixed_demand = false;
};

// Empty if the ledger comes to nothing.
std::vector<Sensitivity> sensitivities(const Ledger& ledger, const WorkDoubts& work);

}  // namespace rackcast
