// The hall's circuits, heat and weight, by the kind of rack.
#include <fmt/format.h>

#include <array>
#include <map>

#include "report/hall_words.h"
#include "report/html/reader_pages.h"
#include "report/html/sections.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostKindsListed = 16;
constexpr double kRackFootprint = 0.6 * 1.2;  // square metres
constexpr double kCfmInCubicMetreASecond = 2118.88;
constexpr double kOrdinaryOutlet = 230 * 16 * 0.8;  // watts, without a break
constexpr double kWattsInTon = 3516.85;             // of refrigeration

std::string rack_numbers(const Field& rack) {
  const double first = rack["first"].number();
  const double last = first + rack["count"].number() - 1;
  return last > first ? fmt::format("{:.0f} to {:.0f}", first, last) : fmt::format("{:.0f}", first);
}

// A row for each kind of rack, which starts with its numbers.
template <class Cells>
Html racks_table(const Field& hall, Cells cells_of) {
  const auto [kinds, left_out] = commonest_racks(hall, kMostKindsListed);
  const std::vector<Field> zones = hall["zones"].items();
  std::vector<Record> rows;
  for (const Field& rack : kinds) {
    const Field& zone = zones.at(static_cast<std::size_t>(rack["zone"].number()));
    Record& row = rows.emplace_back(
        Record{{"Racks", fmt::format("{}: {}{}", rack_numbers(rack), rack["role"].text(),
                                     zones.size() > 1 ? " in " + zone["name"].text() : "")}});
    append(row, cells_of(rack, zone));
  }
  return records_table(rows) + (left_out > 0 ? note(fmt::format("Not listed: {} of other mixes.",
                                                                figure::counted(left_out, "rack")))
                                             : Html{});
}

Html feeds_table(const Field& hall) {
  std::map<std::string, std::array<double, 5>> feeds;
  for (const Field& rack : hall["racks"].items()) {
    for (const Field& circuit : rack["circuits"].items()) {
      const double count = rack["count"].number() * circuit["count"].number();
      std::array<double, 5>& sums = feeds[circuit["feed"].text()];
      sums[0] += count;
      for (std::size_t i = 1; const char* key : {"load_w", "phase_a", "most_w", "most_phase_a"})
        sums.at(i++) += count * circuit[key].number();
    }
  }
  Table table{{"Feed", "Breakers", "Load", "Each phase", "With another lost", "Each phase then"},
              "lrrrrr"};
  for (const auto& [feed, sums] : feeds) {
    table.rows.push_back({feed, figure::whole(sums[0]), kilowatts(sums[1]), in_units(sums[2], "A"),
                          feeds.size() > 1 ? kilowatts(sums[3]) : "",
                          feeds.size() > 1 ? in_units(sums[4], "A") : ""});
  }
  return draw(table);
}

}  // namespace

double hall_sum(const Field& hall, const char* key, std::optional<std::size_t> zone) {
  double sum = 0;
  for (const Field& rack : hall["racks"].items()) {
    if (!zone || rack["zone"].number() == static_cast<double>(*zone))
      sum += rack[key].number() * rack["count"].number();
  }
  return sum;
}

std::string kilowatts(double watts) { return watts > 0 ? figure::of(Watts{watts}) : ""; }
std::string in_units(double amount, std::string_view unit) {
  return amount > 0 ? fmt::format("{} {}", figure::plain(amount), unit) : "";
}

Html circuit_schedule(const Field& result, const Field& hall) {
  if (!hall) return {};
  const bool spare = result["racks.feeds"].number() > 1;
  const double limit = hall["limit_a"].number();
  const auto cells = [&](const Field& rack, const Field& /*zone*/) {
    std::map<std::string, double> by_feed;
    Field busiest;
    for (const Field& circuit : rack["circuits"].items()) {
      by_feed[circuit["feed"].text()] += circuit["count"].number();
      if (circuit["most_w"].number() > busiest["most_w"].number()) busiest = circuit;
    }
    std::vector<std::string> breakers;
    breakers.reserve(by_feed.size());
    for (const auto& [feed, count] : by_feed)
      breakers.push_back(fmt::format("{} on {}", figure::whole(count), feed));
    return Record{{"Breakers a rack", listed(breakers)},
                  {"Rack", said<Watts>(rack["provisioned_w"])},
                  {"Circuit", said<Watts>(busiest["load_w"])},
                  {"Each phase", in_units(busiest["phase_a"].number(), "A")},
                  {"Feed lost", spare ? in_units(busiest["most_phase_a"].number(), "A") : ""},
                  {"Of its limit", figure::percent(busiest["most_phase_a"].number() / limit)}};
  };
  return paragraph(listed(
             {fmt::format(
                  "Each circuit is {:g} V, {}, on a {:g} A breaker. It may carry {} A, or {}.",
                  hall["voltage_v"].number(), words::counted(hall["phases"], "phase"),
                  hall["breaker_a"].number(), figure::plain(limit),
                  said<Watts>(result["electrical.circuit_w"])),
              hall["voltage_v"].number() == Electrical{}.voltage.value &&
                      limit == Electrical{}.breaker.value
                  ? "Those are a SuperPOD's circuits, which are assumed unless [electrical] gives "
                    "yours."
                  : "",
              result["power.it_provisioned_w"].number() < kOrdinaryOutlet
                  ? "A load this small can run from a single-phase outlet instead."
                  : "",
              fmt::format("With a feed lost, {}.", words::feed_loss(result)),
              phrase("A cap of {}.", words::power_cap(result))},
             " ")) +
         racks_table(hall, cells) +
         note(
             "Each row is one rack's busiest circuit, at its provisioned load, with the phases "
             "balanced. An export as circuits lists every circuit.") +
         titled("The feeds, at the racks' voltage", feeds_table(hall));
}

Html heat_section(const Field& result, const Field& hall) {
  if (!hall) return {};
  std::vector<Record> zones;
  for (std::size_t index = 0; const Field& zone : result["racks.zones"].items()) {
    const auto sum = [&](const char* key) { return hall_sum(hall, key, index); };
    if (zone["racks"].number() > 0) {
      zones.push_back({{"Zone", zone["name"].text()},
                       {"Mean heat", said<Watts>(zone["mean_w"])},
                       {"Provisioned", kilowatts(sum("provisioned_w"))},
                       {"Tons of cooling", figure::plain(sum("provisioned_w") / kWattsInTon)},
                       {"To air", kilowatts(sum("provisioned_w") - sum("to_liquid_w"))},
                       {"Air", in_units(sum("airflow_m3_per_s"), "m³/s")},
                       {"To liquid", kilowatts(sum("to_liquid_w"))},
                       {"Coolant", in_units(sum("coolant_l_per_min"), "L/min")}});
    }
    ++index;
  }
  const auto cells = [](const Field& rack, const Field& /*zone*/) {
    const double air = rack["airflow_m3_per_s"].number();
    return Record{
        {"Heat", said<Watts>(rack["provisioned_w"])},
        {"Its limit", said<Watts>(rack["limit_w"])},
        {"To air", kilowatts(rack["provisioned_w"].number() - rack["to_liquid_w"].number())},
        {"Air", in_units(air, "m³/s")},
        {"CFM", figure::plain(air * kCfmInCubicMetreASecond)},
        {"Coolant", in_units(rack["coolant_l_per_min"].number(), "L/min")}};
  };
  const double cdus = result["racks.cdus"].number();
  return records_table(zones) + titled("One rack", racks_table(hall, cells)) +
         note(fmt::format(
             "Air is 157 CFM a kW, as NVIDIA's DGX H100 design guide has it.{}",
             cdus > 0
                 ? fmt::format(
                       " A liquid-cooled rack gives 90% of its heat to coolant that is supplied at "
                       "35 °C, as Lenovo's GB300 NVL72 does. That takes {}, with any spares, "
                       "beside the racks.",
                       figure::counted(cdus, "CDU"))
                 : ""));
}

Html weight_section(const Field& hall) {
  if (!hall) return {};
  const auto cells = [](const Field& rack, const Field& zone) {
    const double weight = rack["weight_kg"].number();
    return Record{
        {"Each holds", listed(rack["holds"].texts())},
        {"Weight", (rack["weight_known"].flag() ? "" : "about ") + in_units(weight, "kg")},
        {"On the floor", in_units(weight / kRackFootprint, "kg/m²")},
        {"Its limit", in_units(zone["rack_weight_kg"].number(), "kg")}};
  };
  return paragraph(fmt::format("The racks weigh about {} tonnes in all.",
                               figure::plain(hall_sum(hall, "weight_kg") / 1e3))) +
         racks_table(hall, cells) +
         note(
             "A weight has the cabinet, and no cables or power strips. Where it says \"about\", "
             "the nodes' weight is "
             "not known, and is taken as 12 kg for each kW of their rating. The floor's load is "
             "over 0.6 m by 1.2 m.");
}

}  // namespace rackcast::html
