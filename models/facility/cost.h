// What the cluster costs to buy and to run, against renting it.
#pragma once

#include "models/facility/inventory.h"
#include "text/figures.h"

namespace rackcast {

// A row of the user's price list, in the scenario's currency.
struct ListedPrice {
  std::string id;  // in the catalog
  std::optional<double> price = {};
  std::optional<double> rent = {};  // of a GPU, for an hour
  std::string date = {};
};

// What the user gave, in `currency`. Anything missing is estimated, from prices in dollars.
struct Costs {
  std::string currency = "USD";
  double usd_rate = 1;
  std::optional<double> capex;
  std::optional<double> node_price;
  std::optional<double> fabric_price;
  std::optional<double> storage_price;
  std::optional<double> support_per_year;
  std::optional<double> rack_per_month;
  std::optional<double> electricity_per_kwh;
  std::optional<double> gpu_hour;
  double years = 5;
  double utilization = 0.9;
  std::vector<ListedPrice> price_list = {};
  // Derived: what that list says of this cluster's node and GPU.
  std::optional<double> listed_node_price = {};
  std::optional<double> listed_rent = {};
  double discount_rate = 0;  // a year
  double resale = 0;         // the share of the capital that comes back after `years`
  Seconds term = {};         // of a quoted rent, which is then paid used or not; zero for on demand
};

enum class CostKind { kCapital, kSupport, kSpace, kElectricity, kRent };

struct CostLine {
  std::string_view group;
  std::string name;
  double quantity = 1;
  Price unit;
  bool yearly = false;
  std::optional<std::size_t> item = {};  // index in the inventory, if the line is for hardware
  CostKind kind = CostKind::kCapital;
  double by_use = 0;      // the share of its total that is in proportion to the utilization
  double of_capital = 0;  // if its price was estimated as this share of the capital

  double total() const { return quantity * unit.amount; }
};

// An estimate's source, "quoted", or "in the quote" for what a total covers.
std::string basis_of(const CostLine& line);
// Of those that are paid every year, or of the others.
double total_of(const std::vector<CostLine>& lines, bool yearly);

// The capital lines: one for each item of the inventory. Items that a quote covers are priced at
// nothing, beside a line for the quote.
std::vector<CostLine> capital_lines(const Cluster& cluster, const Inventory& inventory,
                                    const Costs& costs);

struct Usage {
  int job_gpus = 1;
  Seconds run;        // zero if the job has no end
  Watts working;      // at the meter, while a run lasts
  Watts idle;         // and between runs
  Watts provisioned;  // the IT load that colocation is billed on
};

struct Offer {
  double per_gpu_hour = 0;  // for each of the job's GPUs
  double per_run = 0;
};

struct Bill {
  std::vector<CostLine> lines;
  double capex = 0;
  double opex_per_year = 0;
  Offer chosen;  // renting, if the user gave a rental price; otherwise buying
  Offer buying;
  std::optional<Offer> renting;
  Price rental;
  // Above this utilization buying is cheaper. It may be above 1. Against a commitment it is 0,
  // or empty: both are then paid used or not.
  std::optional<double> break_even;
};

Bill make_bill(const Cluster& cluster, const Inventory& inventory, const Costs& costs,
               const Usage& usage);

namespace figure {
inline std::string money(const Costs& costs, double amount) {
  return in_currency(costs.currency, amount);
}
}  // namespace figure

}  // namespace rackcast
