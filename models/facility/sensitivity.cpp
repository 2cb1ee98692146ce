#include "models/facility/sensitivity.h"

namespace rackcast {
namespace {

struct FactorRange {
  double low;
  double high;
};

// These are what-ifs that a buyer would ask, and no forecasts.
constexpr FactorRange kOfEstimate{kLowEstimate, kHighEstimate};
constexpr FactorRange kOfQuote{kLowQuote, kHighQuote};
constexpr FactorRange kOfUse{0.75, 1.1};
constexpr FactorRange kOfElectricity{0.5, 1.5};
constexpr FactorRange kOfYears{0.8, 1.2};

using RangeEnd = double FactorRange::*;

double price_at(const CostLine& line, RangeEnd end) {
  return (line.unit.basis.empty() ? kOfQuote : kOfEstimate).*end;
}

// The cost for a year, once `change` has been at each account.
template <class Change>
double changed_cost(Ledger ledger, Change change) {
  for (Account& account : ledger) change(account);
  return cost_per_year(ledger);
}

// Support that was estimated from the capital follows it.
void reprice(Account& account, std::initializer_list<CostKind> kinds, RangeEnd end) {
  const double before = account.capital();
  for (CostLine& line : account.lines) {
    if (std::find(kinds.begin(), kinds.end(), line.kind) != kinds.end())
      line.unit.amount *= price_at(line, end);
  }
  for (CostLine& line : account.lines) {
    if (before > 0 && line.of_capital > 0) line.unit.amount = line.of_capital * account.capital();
  }
}

// The mean move of the prices of these kinds, weighed by what they add to a year's cost.
double mean_move(const Ledger& ledger, std::initializer_list<CostKind> kinds, RangeEnd end) {
  Ledger those = ledger;
  for (Account& account : those) {
    std::erase_if(account.lines, [&](const CostLine& line) {
      return std::find(kinds.begin(), kinds.end(), line.kind) == kinds.end();
    });
  }
  const double before = cost_per_year(those);
  return before > 0 ? changed_cost(those, [&](Account& a) { reprice(a, kinds, end); }) / before : 1;
}

}  // namespace

std::vector<Sensitivity> sensitivities(const Ledger& ledger, const WorkDoubts& work) {
  const double cost = cost_per_year(ledger);
  if (!(cost > 0)) return {};
  std::vector<Sensitivity> all;
  // `at` gives the factor's ratio at one end of its range, and the cost of a year's work there.
  const auto add = [&](CostFactor factor, auto at) {
    const auto [low, cost_at_low] = at(&FactorRange::low);
    const auto [high, cost_at_high] = at(&FactorRange::high);
    all.push_back({factor, low, high, cost_at_low / cost, cost_at_high / cost});
  };
  const auto repriced = [&](std::initializer_list<CostKind> kinds, RangeEnd end) {
    return std::pair(mean_move(ledger, kinds, end),
                     changed_cost(ledger, [&](Account& a) { reprice(a, kinds, end); }));
  };
  add(CostFactor::kPrices, [&](RangeEnd end) {
    return repriced({CostKind::kCapital, CostKind::kRent}, end);
  });
  const auto busier = [&](double use) {
    return changed_cost(ledger, [&](Account& account) {
      for (CostLine& line : account.lines) line.quantity *= 1 + line.by_use * (use - 1);
    });
  };
  add(CostFactor::kUtilization, [&](RangeEnd end) {
    const double use = std::min(kOfUse.*end, std::max(1 / work.utilization, 1.0));
    return std::pair(use, busier(use) / use);
  });
  add(CostFactor::kSpeed, [&](RangeEnd end) {
    const double speed = FactorRange{1 / work.time.high, 1 / work.time.low}.*end;
    return std::pair(speed, work.fixed_demand ? busier(1 / speed) : cost / speed);
  });
  add(CostFactor::kElectricity, [&](RangeEnd end) {
    const auto metered = [&](Account& account) {
      for (CostLine& line : account.lines)
        line.unit.amount *= line.kind == CostKind::kElectricity ? kOfElectricity.*end : 1;
    };
    return std::pair(kOfElectricity.*end, changed_cost(ledger, metered));
  });
  add(CostFactor::kSpace, [&](RangeEnd end) { return repriced({CostKind::kSpace}, end); });
  add(CostFactor::kYears, [&](RangeEnd end) {
    return std::pair(kOfYears.*end,
                     changed_cost(ledger, [&](Account& a) { a.costs.years *= kOfYears.*end; }));
  });
  return all;
}

}  // namespace rackcast
