#include <fmt/format.h>

#include <algorithm>

#include "io/report/figures.h"
#include "io/report/text.h"
#include "studies/merit.h"

namespace rackcast {
namespace {

using figure::counted;
using figure::money;
using figure::of;
using figure::percent;
using figure::plain;
using fmt::format;

constexpr Names<9> kSubsystemLabels{"compute fabric",      "storage fabric", "in-band network",
                                    "out-of-band network", "nodes",          "storage",
                                    "management",          "racks and PDUs", "existing equipment"};

std::string terabytes(Bytes size) {
  return size.value < 1e12 ? plain(size.value / 1e9) + " GB" : plain(size.value / 1e12) + " TB";
}

std::string_view basis_of(const std::vector<CostLine>& lines) {
  bool quoted = false;
  bool estimated = false;
  for (const CostLine& line : lines) {
    if (line.total() > 0) (line.unit.basis.empty() ? quoted : estimated) = true;
  }
  return !estimated ? "quoted" : quoted ? "partly estimated" : "estimated";
}

std::string sparkline(const Site& site, double pue) {
  constexpr std::string_view kLevels = "_.-=#";
  const Watts low = site.power.it_idle * pue;
  const Watts high = site.power.it_peak * pue;
  std::string line;
  for (const PowerSample& sample : site.power.curve) {
    line += kLevels[std::clamp(static_cast<int>((sample.facility - low) / (high - low) * 5), 0, 4)];
  }
  return format("  over a step, from {} (idle) to {}:\n  {}\n", of(low), of(high), line);
}

std::string power_evidence(const Scenario& scenario, const Site& site) {
  figure::Rows rows;
  for (const Subsystem part : all_of_enum<Subsystem>()) {
    if (site.power.it_parts[part] > Watts{})
      rows.push_back({figure::label(kSubsystemLabels, part), of(site.power.it_parts[part])});
  }
  std::stable_partition(rows.begin(), rows.end(),
                        [](const auto& row) { return row[0] == "nodes"; });
  rows.push_back({format("cooling and losses (PUE {:g})", scenario.facility.pue),
                  of(site.power.facility_mean - site.power.it_mean)});
  return "\nThe site's mean draw\n" + figure::columns(rows, "lr") +
         sparkline(site, scenario.facility.pue);
}

std::string cost_evidence(const Scenario& scenario, const Bill& bill) {
  figure::Rows rows;
  std::vector<std::string_view> groups;
  for (const CostLine& line : bill.lines) {
    if (line.yearly) {
      rows.push_back({line.name.substr(0, line.name.find(',')), money(scenario.costs, line.total()),
                      "a year", line.unit.basis.empty() ? "quoted" : line.unit.basis});
      continue;
    }
    if (line.total() <= 0 || std::count(groups.begin(), groups.end(), line.group) > 0) continue;
    groups.push_back(line.group);
    double total = 0;
    std::string basis = line.unit.basis;
    for (const CostLine& other : bill.lines) {
      if (other.group != line.group) continue;
      total += other.total();
      basis = std::max(basis, other.unit.basis);
    }
    const auto all = names(Subsystem{});
    const auto* named = std::find(all.begin(), all.end(), line.group);
    rows.push_back(
        {named == all.end() ? line.name : std::string(kSubsystemLabels.at(named - all.begin())),
         money(scenario.costs, total), "", basis.empty() ? "quoted" : basis});
  }
  std::string out = "\nThe bill\n" + figure::columns(rows, "lrll");
  if (!bill.renting) return out;
  out += printable(
      format("  A GPU-hour of the job, idle GPUs included, is {} bought, over {:g} years at {} "
             "use, and {} rented ({}).",
             money(scenario.costs, bill.buying.per_gpu_hour), scenario.costs.years,
             percent(scenario.costs.utilization), money(scenario.costs, bill.renting->per_gpu_hour),
             bill.rental.basis.empty() ? "quoted" : bill.rental.basis));
  return out + (bill.break_even && *bill.break_even <= 1
                    ? format("\n  Buying is cheaper above {} use.\n", percent(*bill.break_even))
                    : "\n  Renting is cheaper at any use.\n");
}

}  // namespace

figure::Rows site_verdict(const Scenario& scenario, const Site& site) {
  const PowerSummary& power = site.power;
  const Packing& compute = site.inventory.compute;
  const Bill& bill = site.bill;
  const bool ends = scenario.job.training.tokens > 0 && site.run;
  figure::Rows rows{
      {"Rack", format("{} mean, {} peak, {} nameplate ({}, limited by {})", of(power.rack_mean),
                      of(power.rack_peak), of(power.rack_nameplate), counted(compute.each, "node"),
                      name_of(compute.limited_by))},
      {"Site", format("{} mean, {} to provision, in {}", of(power.facility_mean),
                      of(site.facility_provisioned), counted(site.inventory.racks(), "rack"))}};
  if (site.run && ends) {
    rows.push_back(
        {"Whole run",
         format("{} {}s in {} (90th percentile {}), {} goodput, {}",
                figure::count(scenario.job.training.tokens /
                              (scenario.job.counts_tokens() ? 1 : scenario.job.training.seq_len)),
                work_unit(scenario.job), of(site.run->outcome.median), of(site.run->outcome.p90),
                percent(site.run->goodput), of(site.run->energy))});
  }
  rows.push_back(
      {"Cost",
       format("{}, {} a GPU-hour{} ({})",
              scenario.costs.gpu_hour ? "rented" : money(scenario.costs, bill.capex) + " to buy",
              money(scenario.costs, bill.chosen.per_gpu_hour),
              ends ? format(", {} for the run", money(scenario.costs, bill.chosen.per_run)) : "",
              basis_of(bill.lines))});
  return rows;
}

std::string site_evidence(const Scenario& scenario, const Site& site) {
  return power_evidence(scenario, site) + cost_evidence(scenario, site.bill);
}

figure::Rows site_details(const Scenario& scenario, const Site& site) {
  const PowerSummary& power = site.power;
  const Inventory& inventory = site.inventory;
  const Feeds feeds = rack_feeds(scenario.facility.redundancy, site.rack_provisioned);
  const CoolingFlow flow = cooling_flow(scenario.cluster.node.cooling, site.rack_provisioned);
  const Storage& storage = scenario.cluster.storage;
  figure::Rows rows{
      {"Power",
       format("{} a GPU; {} a node, {} at its peak; the IT load swings by {}", of(power.gpu_mean),
              of(power.node_mean), of(power.node_peak), of(power.swing))},
      {"Racks",
       format(
           "{} compute, {} network, {} storage and management{}", inventory.compute.racks,
           inventory.network_racks, inventory.storage_racks,
           inventory.existing_racks > 0 ? format(", {} existing", inventory.existing_racks) : "")},
      {"Each needs", format("{} of {}; {} m3/s of air{}", counted(feeds.count, "feed"),
                            of(feeds.each), plain(flow.air_m3_per_s),
                            flow.coolant_l_per_min > 0
                                ? format(" and {} L/min of coolant", plain(flow.coolant_l_per_min))
                                : "")},
      {"Storage", format("{} of {} used; reads {}, writes {}", terabytes(site.storage_needed),
                         terabytes(storage.capacity), of(storage.read_bandwidth),
                         of(storage.write_bandwidth))}};
  if (!site.run) return rows;
  rows.push_back({"Checkpoint", format("{} every {}, written in {}, stopping training for {}",
                                       terabytes(site.checkpoint.size), of(site.run->interval),
                                       of(site.checkpoint.write), of(site.checkpoint.stall))});
  rows.push_back(
      {"Failures",
       format("one every {}{}", of(scenario.reliability.gpu_mtbf / scenario.job.training.gpus),
              scenario.reliability.spare_nodes ? "" : ", with a replacement node always at hand")});
  return rows;
}

}  // namespace rackcast
