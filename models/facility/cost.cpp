#include "models/facility/cost.h"

#include <fmt/format.h>

#include "models/facility/finance.h"

namespace rackcast {
namespace {

constexpr double kHoursInYear = kYear.value / 3600;
// Quoted, in dollars: the US mean for industry in 2023 (EIA), and CBRE's mean asking rate for
// wholesale colocation in North America in the second half of 2024.
constexpr double kUsualKwh = 0.0806;
constexpr double kUsualKwMonth = 184.06;
// Estimated: warranties, licences and staff, as a share of the capital.
constexpr double kSupportShare = 0.05;

Price estimate(double dollars, const Costs& costs, std::string_view date) {
  return {dollars * costs.usd_rate,
          date.empty() ? "estimate" : fmt::format("estimate of {}", date)};
}

Price given_or(std::optional<double> given, const Price& otherwise) {
  return given ? Price{*given, ""} : otherwise;
}

}  // namespace

std::string basis_of(const CostLine& line) {
  if (!line.unit.basis.empty()) return line.unit.basis;
  return line.unit.amount > 0 || line.yearly ? "quoted" : "in the quote";
}

double total_of(const std::vector<CostLine>& lines, bool yearly) {
  double total = 0;
  for (const CostLine& line : lines) total += line.yearly == yearly ? line.total() : 0;
  return total;
}

std::vector<CostLine> capital_lines(const Cluster& cluster, const Inventory& inventory,
                                    const Costs& costs) {
  std::vector<CostLine> lines;
  EnumArray<Subsystem, std::optional<double>> quotes;
  quotes[Subsystem::kComputeFabric] = costs.fabric_price;
  quotes[Subsystem::kStorage] = costs.storage_price;
  for (std::size_t i = 0; i < inventory.items.size(); ++i) {
    const Item& item = inventory.items[i];
    if (item.count == 0 || item.subsystem == Subsystem::kExisting) continue;
    Price unit = estimate(item.equipment.price, costs, item.equipment.price_date);
    if (item.equipment.listed) unit.basis.clear();
    if (item.subsystem == Subsystem::kNodes) {
      unit = given_or(costs.node_price ? costs.node_price : costs.listed_node_price,
                      estimate(cluster.node.usual_price, costs, cluster.node.price_date));
    }
    if (costs.capex || quotes[item.subsystem]) unit = {};
    lines.push_back(
        {name_of(item.subsystem), item.equipment.name, 1.0 * item.count, unit, false, i});
  }
  if (costs.capex) {
    lines.push_back({"total", "the quote, for everything", 1, {*costs.capex, ""}});
    return lines;
  }
  for (const Subsystem subsystem : all_of_enum<Subsystem>()) {
    if (const auto& quote = quotes[subsystem])
      lines.push_back({name_of(subsystem), "the quote, for all of it", 1, {*quote, ""}});
  }
  return lines;
}

// The whole cluster is paid for, idle and spare nodes included, and a run is charged its share of
// the time that the cluster stands unused.
Bill make_bill(const Cluster& cluster, const Inventory& inventory, const Costs& costs,
               const Usage& usage) {
  Bill bill;
  std::vector<CostLine>& lines = bill.lines = capital_lines(cluster, inventory, costs);
  bill.capex = total_of(lines, false);
  const auto yearly = [&](CostKind kind, std::string name, double quantity, const Price& unit) {
    lines.push_back({"operating", std::move(name), quantity, unit, true, {}, kind});
  };
  yearly(CostKind::kSupport, "support", 1,
         given_or(costs.support_per_year,
                  {bill.capex * kSupportShare, "estimate: 5% of the capital"}));
  if (!costs.support_per_year) lines.back().of_capital = kSupportShare;
  if (costs.rack_per_month) {
    yearly(CostKind::kSpace, "rack-months", 12.0 * (inventory.racks() - inventory.existing_racks),
           {*costs.rack_per_month, ""});
  } else {
    yearly(CostKind::kSpace, "colocation, kW-months", 12 * usage.provisioned.value / 1e3,
           estimate(kUsualKwMonth, costs, "2024-12"));
  }
  const Price kwh = given_or(costs.electricity_per_kwh, estimate(kUsualKwh, costs, "2023"));
  const auto kwh_in_year = [](Watts draw) { return draw.value / 1e3 * kHoursInYear; };
  const double unused_year = capital_per_year(bill.capex, costs) + total_of(lines, true) +
                             kwh_in_year(usage.idle) * kwh.amount;
  const Watts mean = usage.idle + (usage.working - usage.idle) * costs.utilization;
  yearly(CostKind::kElectricity, "electricity, kWh", kwh_in_year(mean), kwh);
  if (mean > Watts{}) lines.back().by_use = 1 - usage.idle / mean;
  bill.opex_per_year = total_of(lines, true);

  const auto offer = [&](double per_hour) {
    return Offer{per_hour / usage.job_gpus, per_hour * usage.run.value / 3600};
  };
  bill.chosen = bill.buying = offer((capital_per_year(bill.capex, costs) + bill.opex_per_year) /
                                    (kHoursInYear * costs.utilization));
  const std::optional<double> quoted_rent = costs.gpu_hour ? costs.gpu_hour : costs.listed_rent;
  if (!quoted_rent && cluster.gpu.usual_rental <= 0) return bill;

  bill.rental =
      given_or(quoted_rent, estimate(cluster.gpu.usual_rental, costs, cluster.gpu.rental_date));
  const double rent = bill.rental.amount * cluster.gpus;
  const Seconds term = quoted_rent ? costs.term : cluster.gpu.rental_term;
  const bool committed = term > Seconds{};
  const Offer renting =
      offer(committed ? rent_per_year(rent, term, costs) / costs.utilization : rent);
  bill.renting = renting;
  const double saved = rent * kHoursInYear - kwh_in_year(usage.working - usage.idle) * kwh.amount;
  if (!committed && saved > 0) bill.break_even = unused_year / saved;
  if (committed && bill.buying.per_gpu_hour < renting.per_gpu_hour) bill.break_even = 0;
  if (costs.gpu_hour) {
    bill.chosen = renting;
    lines.clear();
    yearly(CostKind::kRent, committed ? "committed GPU-hours" : "rented GPU-hours",
           cluster.gpus * kHoursInYear * (committed ? 1 : costs.utilization), bill.rental);
    lines.back().by_use = committed ? 0 : 1;
    bill.capex = 0;
    bill.opex_per_year = total_of(lines, true);
  }
  return bill;
}

}  // namespace rackcast
