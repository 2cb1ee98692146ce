#include "models/facility/finance.h"

namespace rackcast {
namespace {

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

double Account::capital() const { return total_of(lines, false); }

double Account::running() const { return total_of(lines, true); }

double Account::years() const {
  return rented() ? std::max(costs.years, costs.term / kYear) : costs.years;
}

double Account::per_year() const {
  return rented() ? rent_per_year(running(), costs.term, costs)
                  : capital_per_year(capital(), costs) + running();
}

CashFlow cash_flow(const Ledger& ledger) {
  CashFlow flow{{}};
  for (const Account& account : ledger) {
    const double years = account.years();
    const double running = account.running();
    flow.front().capital += account.capital();
    int year = 0;
    for (; year < years; ++year) {
      if (year + 1 == std::ssize(flow))
        flow.push_back({.year = year + 1, .discount = discount_at(year + 1, account.costs)});
      CashYear& paid = flow[year + 1];
      (account.rented() ? paid.rent : paid.operating) += running * std::min(years - year, 1.0);
    }
    flow[year].resale += account.capital() * account.costs.resale;
  }
  return flow;
}

double cost_per_year(const Ledger& ledger) {
  double sum = 0;
  for (const Account& account : ledger) sum += account.per_year();
  return sum;
}

std::vector<CostLine> lines_of(const Ledger& ledger) {
  std::vector<CostLine> lines;
  for (const Account& account : ledger) {
    for (const CostLine& line : account.lines) {
      lines.push_back(line);
      if (!account.name.empty()) lines.back().name = account.name + ": " + line.name;
    }
  }
  return lines;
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
  return term / kYear > costs.years ? per_year(rent * annuity(term / kYear, costs), costs) : rent;
}

CapitalRange capital_range(const Ledger& ledger) {
  CapitalRange range;
  for (const CostLine& line : lines_of(ledger)) {
    if (line.yearly) continue;
    range.low += line.total() * (line.unit.basis.empty() ? 1 : kLowEstimate);
    range.high += line.total() * (line.unit.basis.empty() ? 1 : kHighEstimate);
  }
  return range;
}

}  // namespace rackcast
