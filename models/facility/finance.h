// Money as a finance team counts it: by the year, and at its present value.
#pragma once

#include "models/facility/cost.h"

namespace rackcast {

// What is paid at the end of one year. Year 0 is the day of the order.
struct CashYear {
  int year = 0;
  double capital = 0;
  double operating = 0;
  double rent = 0;
  double resale = 0;  // received
  double discount = 1;

  double net() const { return capital + operating + rent - resale; }
  double present() const { return net() * discount; }
};
using CashFlow = std::vector<CashYear>;

// The bill of a cluster, or of one pool of a shared cluster, with its terms.
struct Account {
  std::string name;  // of the pool, if there are several
  std::vector<CostLine> lines;
  Costs costs;

  double capital() const;
  double running() const;  // a year: to run it, or its rent
  bool rented() const { return costs.gpu_hour.has_value(); }
  // For which it is paid: `costs.years`, or to the end of a commitment that is longer.
  double years() const;
  // Its capital spread over the years, with its running or its rent.
  double per_year() const;
};
// Its accounts share a currency, `years` and a discount rate.
using Ledger = std::vector<Account>;

CashFlow cash_flow(const Ledger& ledger);
double cost_per_year(const Ledger& ledger);
// All of them, each named after its account.
std::vector<CostLine> lines_of(const Ledger& ledger);
double present_value(const CashFlow& flow);

// The even payment, each year of `costs.years`, that is worth as much as this is today.
double per_year(double present, const Costs& costs);
// The same for some capital, less what it is sold for at the end.
double capital_per_year(double capital, const Costs& costs);
// A year's rent, raised by any part of its commitment that outlasts `costs.years`.
double rent_per_year(double rent, Seconds term, const Costs& costs);

// What an estimated price may turn out to be, over the estimate. That range is itself estimated:
// a volume discount on one side, and a tight market on the other.
inline constexpr double kLowEstimate = 0.75;
inline constexpr double kHighEstimate = 1.3;

// The capital, with every estimated price at the low or the high end of its range.
struct CapitalRange {
  double low = 0;
  double high = 0;
};
CapitalRange capital_range(const Ledger& ledger);

}  // namespace rackcast
