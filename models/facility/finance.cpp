#include "models/facility/finance.h"

namespace rackcast {
namespace {

// Estimated: a volume discount on one side, and a tight market on the other.
constexpr double kLowEstimate = 0.75;
constexpr double kHighEstimate = 1.3;

double years_in(Seconds time) { return time / kDay / 365.25; }

double discount_at(double year, const Costs& costs) {
  return std::pow(1 + costs.discount_rate, -std::ceil(year));
}

// The present value of paying 1 a year for this long.
double annuity(double years, const Costs& costs) {
  if (costs.discount_rate == 0) return years;
  double sum = 0;
  for (int year = 1; year - 1 < years; ++year)
    sum += std::min(years - (year - 1), 1.0) * discount_at(year, costs);
  return sum;
}

}  // namespace

CashFlow cash_flow(const Bill& bill, const Costs& costs) {
  const double years = costs.gpu_hour ? std::max(costs.years, years_in(costs.term)) : costs.years;
  CashFlow flow{{.capital = bill.capex}};
  for (int year = 1; year - 1 < years; ++year) {
    CashYear& paid =
        flow.emplace_back(CashYear{.year = year, .discount = discount_at(year, costs)});
    (costs.gpu_hour ? paid.rent : paid.operating) =
        bill.opex_per_year * std::min(years - (year - 1), 1.0);
  }
  flow.back().resale = bill.capex * costs.resale;
  return flow;
}

void add_flow(CashFlow& sum, const CashFlow& more) {
  for (const CashYear& paid : more) {
    if (paid.year == std::ssize(sum)) sum.push_back({.year = paid.year, .discount = paid.discount});
    CashYear& all = sum[paid.year];
    all.capital += paid.capital;
    all.operating += paid.operating;
    all.rent += paid.rent;
    all.resale += paid.resale;
  }
}

double present_value(const CashFlow& flow) {
  double sum = 0;
  for (const CashYear& paid : flow) sum += paid.present();
  return sum;
}

double per_year(double present, const Costs& costs) {
  return present / annuity(costs.years, costs);
}

double capital_per_year(double capital, const Costs& costs) {
  return per_year(capital * (1 - costs.resale * discount_at(costs.years, costs)), costs);
}

double rent_per_year(double rent, Seconds term, const Costs& costs) {
  return years_in(term) > costs.years ? per_year(rent * annuity(years_in(term), costs), costs)
                                      : rent;
}

CapitalRange capital_range(const std::vector<CostLine>& lines) {
  CapitalRange range;
  for (const CostLine& line : lines) {
    if (line.yearly) continue;
    range.low += line.total() * (line.unit.basis.empty() ? 1 : kLowEstimate);
    range.high += line.total() * (line.unit.basis.empty() ? 1 : kHighEstimate);
  }
  return range;
}

}  // namespace rackcast
