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

// Over `costs.years`; a commitment that is longer is paid to its end.
CashFlow cash_flow(const Bill& bill, const Costs& costs);
void add_flow(CashFlow& sum, const CashFlow& more);
double present_value(const CashFlow& flow);

// The even payment, each year of `costs.years`, that is worth as much as this is today.
double per_year(double present, const Costs& costs);
// The same for some capital, less what it is sold for at the end.
double capital_per_year(double capital, const Costs& costs);
// A year's rent, raised by any part of its commitment that outlasts `costs.years`.
double rent_per_year(double rent, Seconds term, const Costs& costs);

// The capital, with every estimated price at the low or the high end of its range.
struct CapitalRange {
  double low = 0;
  double high = 0;
};
CapitalRange capital_range(const std::vector<CostLine>& lines);

}  // namespace rackcast
