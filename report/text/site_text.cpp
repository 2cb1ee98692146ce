
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/hall_words.h"
#include "report/records.h"
#include "report/text/columns.h"
#include "report/text/text.h"
#include "text/view.h"
#include "text/words.h"

namespace rackcast {

namespace {

using words::counted;
using words::percent;
using words::price;
using words::said;

std::string terabytes(const Field& size) {
  return size.number() < 1e12 ? figure::plain(size.number() / 1e9) + " GB"
                              : figure::plain(size.number() / 1e12) + " TB";
}

std::string sparkline(const Field& power, double pue) {
  constexpr std::string_view kLevels = "_.-=#";
  const Watts low = Watts{power["it_idle_w"].number()} * pue;
  const Watts high = Watts{power["it_peak_w"].number()} * pue;
  std::string line;
  for (const Field& sample : power["curve"].items()) {
    const double level =
        high > low ? (Watts{sample["facility_w"].number()} - low) / (high - low) * 5 : 0;
    line += kLevels[static_cast<std::size_t>(std::clamp(level, 0.0, 4.0))];
  }
  return fmt::format("  over a step, from {} (idle) to {}:\n  {}\n", figure::of(low),
                     figure::of(high), line);
}

std::string power_evidence(const Field& run) {
  const Field power = run["power"];
  const double pue = run["scenario.facility.pue"].number();
  figure::Rows rows;
  for (const auto& [part, mean] : power["it_breakdown_w"].members()) {
    if (mean.number() > 0)
      rows.insert(part == "nodes" ? rows.begin() : rows.end(),
                  {words::label_of(part), said<Watts>(mean)});
  }
  rows.push_back(
      {fmt::format("cooling and losses (PUE {:g})", pue),
       figure::of(Watts{power["facility_mean_w"].number() - power["it_mean_w"].number()})});
  return "\nThe site's mean draw\n" + figure::columns(rows, "lr") + sparkline(power, pue);
}

std::string hall_evidence(const Field& run) {
  std::string out;
  if (const figure::Rows swings = words::swing_rows(run); !swings.empty()) {
    out += "\nThe IT load's largest change, from one mean to the next\n" +
           figure::columns(swings, "lrrr");
  }
  out += words::phrase("  {}\n", words::smoothing(run));
  if (const figure::Rows zones = words::zone_rows(run); !zones.empty())
    out += "\nThe hall\n" + figure::columns(zones, "llrrr");
  return out;
}

std::string or_quoted(const std::string& basis) { return basis.empty() ? "quoted" : basis; }

// Each yearly line, and the capital of each group.
figure::Rows bill_rows(const Field& run) {
  const std::vector<Field> lines = run["cost.items"].items();
  figure::Rows rows;
  std::set<std::string> groups;
  for (const Field& line : lines) {
    const std::string name = line["name"].text();
    const std::string group = line["group"].text();
    if (line["yearly"].flag()) {
      rows.push_back({name.substr(0, name.find(',')), price(run, line["total"]), "a year",
                      or_quoted(line["note"].text())});
      continue;
    }
    if (line["total"].number() <= 0 || !groups.insert(group).second) continue;
    double total = 0;
    std::string basis;
    for (const Field& other : lines) {
      if (other["group"].text() != group) continue;
      total += other["total"].number();
      basis = std::max(basis, other["note"].text());
    }
    const bool subsystem = static_cast<bool>(run["power.it_breakdown_w"].probe(group));
    rows.push_back({subsystem ? words::label_of(group) : name,
                    figure::in_currency(words::currency_of(run), total), "", or_quoted(basis)});
  }
  return rows;
}

std::string cost_evidence(const Field& run) {
  const Field cost = run["cost"];
  std::string out = "\nThe bill\n" + figure::columns(bill_rows(run), "lrll");
  if (!cost["renting"]) return out;
  out += printable(fmt::format(
      "  A GPU-hour of the job, idle GPUs included, is {} bought, over {:g} years at {} "
      "use, and {} rented ({}).",
      price(run, cost["buying.per_gpu_hour"]), run["scenario.cost.years"].number(),
      percent(run["scenario.cost.utilization"]), price(run, cost["renting.per_gpu_hour"]),
      or_quoted(cost["rent_basis"].text())));
  const Field even = cost["break_even_utilization"];
  if (even && even.number() == 0) return out + "\n  Buying is cheaper at any use.\n";
  return out + (even && even.number() <= 1
                    ? fmt::format("\n  Buying is cheaper above {} use.\n", percent(even))
                    : "\n  Renting is cheaper at any use.\n");
}

}  // namespace

figure::Rows site_verdict_rows(const Field& run) {
  const auto power = [&](const char* key) { return said<Watts>(run["power"][key]); };
  const Field racks = run["racks"];
  const Field cost = run["cost"];
  const std::string band =
      run["power.rack_mean_low_w"]
          ? fmt::format(" ({} to {})", power("rack_mean_low_w"), power("rack_mean_high_w"))
          : "";
  figure::Rows rows{
      {"Rack",
       fmt::format("{} mean{}, {} peak, {} nameplate ({}, limited by {})", power("rack_mean_w"),
                   band, power("rack_peak_w"), power("rack_nameplate_w"),
                   counted(racks["nodes_per_rack"], "node"), racks["limited_by"].text())},
      {"Site", fmt::format("{} mean, {} to provision, in {}", power("facility_mean_w"),
                           power("facility_provisioned_w"), counted(racks["total"], "rack"))}};
  if (const std::string cap = words::power_cap(run); !cap.empty())
    rows.push_back({"Power cap", cap});
  if (const Field whole = run["training"]; whole["days"]) {
    rows.push_back(
        {"Whole run", fmt::format("{} {}s in {} ({}), {} goodput, {}", words::count(whole["work"]),
                                  run["work_unit"].text(), words::days(whole["days"]),
                                  words::band_of_days(whole), percent(whole["goodput"]),
                                  words::formatted(run, whole["energy_kwh"]))});
  }
  rows.push_back(
      {"Cost", fmt::format("{}, {} a GPU-hour{}; {}",
                           cost["rented"].flag() ? "rented" : price(run, cost["capex"]) + " to buy",
                           price(run, cost["per_gpu_hour"]),
                           words::phrase(", {} for the run", price(run, cost["per_run"])) +
                               (cost["per_run_low"]
                                    ? fmt::format(" ({} to {})", price(run, cost["per_run_low"]),
                                                  price(run, cost["per_run_high"]))
                                    : ""),
                           words::basis_of_prices(run))});
  return rows;
}

std::string render_site_evidence(const Field& run) {
  return power_evidence(run) + hall_evidence(run) + cost_evidence(run);
}

figure::Rows site_detail_rows(const Field& run) {
  const auto power = [&](const char* key) { return said<Watts>(run["power"][key]); };
  const Field racks = run["racks"];
  const Field storage = run["storage"];
  figure::Rows rows{
      {"Power",
       fmt::format("{} a GPU; {} a node, {} at its peak", words::banded_draw(run, "gpu_mean"),
                   words::banded_draw(run, "node_mean"), power("node_peak_w"))},
      {"Racks",
       fmt::format(
           "{} compute, {} network, {} storage and management{}{}", racks["compute"].text(),
           racks["network"].text(), racks["storage"].text(),
           racks["existing"].number() > 0 ? fmt::format(", {} existing", racks["existing"].text())
                                          : "",
           racks["cdus"] && racks["cdus"].number() > 0 ? "; " + counted(racks["cdus"], "CDU")
                                                       : "")},
      {"Each needs",
       fmt::format(
           "{} of {}; {} m3/s of air{}", counted(racks["feeds"], "feed"),
           said<Watts>(racks["feed_w"]), words::plain(racks["airflow_m3_per_s"]),
           racks["coolant_l_per_min"].number() > 0
               ? fmt::format(" and {} L/min of coolant", words::plain(racks["coolant_l_per_min"]))
               : "")},
      {"Storage",
       fmt::format("{} of {} used; reads {}, writes {}", terabytes(storage["needed_bytes"]),
                   terabytes(storage["capacity_bytes"]),
                   said<Bandwidth>(storage["read_bytes_per_s"]),
                   said<Bandwidth>(storage["write_bytes_per_s"]))}};
  if (run["electrical"]) {
    rows.insert(rows.end() - 1, {{"Circuits", words::rack_circuits(run)},
                                 {"Feed lost", words::feed_loss(run)},
                                 {"Supply", words::site_feeds(run)}});
  }
  if (!run["training"]) return rows;
  const Field checkpoint = run["checkpoint"];
  rows.push_back(
      {"Checkpoint",
       fmt::format("{} every {}, written in {}, stopping training for {}",
                   terabytes(checkpoint["size_bytes"]), said<Seconds>(checkpoint["interval_s"]),
                   said<Seconds>(checkpoint["write_s"]), said<Seconds>(checkpoint["stall_s"]))});
  rows.push_back({"Failures", fmt::format("one every {}{}", said<Seconds>(run["training.mtbf_s"]),
                                          run["scenario.reliability.spare_nodes"]
                                              ? ""
                                              : ", with a replacement node always at hand")});
  return rows;
}

}  // namespace rackcast
