// The page for a facilities engineer: what the hall must hold, feed and cool.
#include <fmt/format.h>

#include <map>

#include "report/hall_words.h"
#include "report/html/fleet_sections.h"
#include "report/html/reader_pages.h"
#include "report/html/sections.h"
#include "text/setting.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostKindsListed = 16;
constexpr double kRackFootprint = 0.6 * 1.2;  // square metres
constexpr double kCfmInCubicMetreASecond = 2118.88;
constexpr double kOrdinaryOutlet = 230 * 16 * 0.8;  // watts, without a break
constexpr double kWattsInTon = 3516.85;             // of refrigeration

bool is_of_the_hall(const Field& issue) {
  const std::string key = issue["key"].text();
  return key.starts_with("facility.") || key.starts_with("zone") ||
         key.starts_with("electrical.") ||
         among(issue["code"].text(),
               {"rack_limit", "too_few_racks", "site_power", "it_power", "circuit_limit",
                "weak_supplies", "feed_lost", "thermal_throttling", "above_rating",
                "no_spare_supply", "power_capped", "peak_near_limit", "feed_down", "shelf_inputs",
                "ramp_limit", "air_cooling_limit", "sites_as_one_hall"});
}

// Over all the racks, or over those of one zone.
double hall_sum(const Field& hall, const char* key, std::optional<std::size_t> zone = {}) {
  double sum = 0;
  for (const Field& rack : hall["racks"].items()) {
    if (!zone || rack["zone"].number() == static_cast<double>(*zone))
      sum += rack[key].number() * rack["count"].number();
  }
  return sum;
}

double hall_most(const Field& hall, const char* key) {
  double most = 0;
  for (const Field& rack : hall["racks"].items()) most = std::max(most, rack[key].number());
  return most;
}

std::string kilowatts(double watts) { return watts > 0 ? figure::of(Watts{watts}) : ""; }
std::string in_units(double amount, std::string_view unit) {
  return amount > 0 ? fmt::format("{} {}", figure::plain(amount), unit) : "";
}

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

// A shared cluster's jobs start and stop apart, but an outage stops them together.
Tile swing_tile(const Field& result) {
  const Field power = result["power"];
  double most = 0;
  for (const Field& swing : power["swings"].items()) {
    if (swing["window_s"].number() == 2) most = std::max(most, swing["change_w"].number());
  }
  if (is_shared(result) || most <= 0) {
    return {"Largest swing",
            figure::of(Watts{power["it_peak_w"].number() - power["it_idle_w"].number()}),
            "from its peak to idle, if all work stops"};
  }
  return {"Largest swing", kilowatts(most),
          fmt::format("in 2 s, as a job starts or stops; {} in steady work",
                      said<Watts>(power["swing_2s_w"]))};
}

std::vector<Tile> hall_tiles(const Field& result, const Field& hall) {
  const Field power = result["power"];
  std::vector<Tile> tiles{
      {"Racks", whole(result["racks.total"]), whole(result["racks.compute"]) + " of compute"},
      {"IT load, provisioned", said<Watts>(power["it_provisioned_w"]),
       words::banded_draw(result, "it_mean") + " on average"},
      {"Site supply", said<Watts>(power["facility_provisioned_w"]),
       fmt::format("with cooling and losses; {} on average",
                   said<Watts>(power["facility_mean_w"]))},
      swing_tile(result)};
  if (!hall) return tiles;
  const double liquid = hall_sum(hall, "to_liquid_w");
  tiles.insert(tiles.end(),
               {{"Densest rack", kilowatts(hall_most(hall, "provisioned_w")), "provisioned"},
                {"Heaviest rack", in_units(hall_most(hall, "weight_kg"), "kg"), "with its cabinet"},
                {"Heat to air", kilowatts(hall_sum(hall, "provisioned_w") - liquid),
                 in_units(hall_sum(hall, "airflow_m3_per_s"), "m³/s")},
                {"Heat to liquid", liquid > 0 ? kilowatts(liquid) : "none",
                 in_units(hall_sum(hall, "coolant_l_per_min"), "L/min")}});
  return tiles;
}

Html hall_verdict(const Decision& decision, const NamedRun& shown, const Field& hall) {
  const Field result = shown.run;
  std::array<std::vector<std::string>, 2> said_of_hall;  // the warnings, and the obstacles
  int others = 0;
  for (const Field& issue : result["issues"].items()) {
    const bool obstacle = issue["severity"].text() == "obstacle";
    if (is_of_the_hall(issue)) {
      said_of_hall.at(obstacle ? 1 : 0).push_back(capitalised(issue["message"].text()) + ".");
    } else {
      ++others;
    }
  }
  const auto& [warnings, obstacles] = said_of_hall;
  const std::string sentence =
      !result["power"] || is_rented(result)
          ? (is_rented(result) ? "It is rented, so nothing stands in your hall."
                               : "Nothing here can work, so there is no hall to describe.")
          : fmt::format("{}: {} and {} of IT load{}.", shown.name,
                        words::counted(result["racks.total"], "rack"),
                        said<Watts>(result["power.it_provisioned_w"]),
                        obstacles.empty() ? "" : ", which the hall cannot take");
  Html out = markup("<p class=\"verdict\">{}</p>\n", sentence);
  if (&shown != &decision.options.front()) {
    out += paragraph(fmt::format("The first choice, {}, needs no hall. This is the best that does.",
                                 decision.options.front().name));
  } else if (!decision.stands && obstacles.empty()) {
    out += paragraph(decision.headline + " " + listed(decision.grounds, " "));
  }
  if (!result["power"] || is_rented(result)) return out;
  return out + bullets(obstacles, "obstacles") + draw(hall_tiles(result, hall)) +
         bullets(warnings, "warnings") +
         (others > 0 ? note(fmt::format("The engineer's page has {} on the work itself.",
                                        figure::counted(others, "more warning")))
                     : Html{});
}

Html halls_side_by_side(const NamedRuns& options) {
  std::vector<Record> rows;
  for (const auto& [name, result] : options) {
    Record& row = rows.emplace_back(Record{{"Choice", name}});
    if (is_rented(result) || !result["power"]) {
      row.emplace_back("The hall", is_rented(result) ? "Rented: it needs none"
                                                     : capitalised(plain_obstacle(result)));
      continue;
    }
    const std::vector<Field> issues = result["issues"].items();
    const auto misfit = std::find_if(issues.begin(), issues.end(), [](const Field& issue) {
      return issue["severity"].text() == "obstacle" && is_of_the_hall(issue);
    });
    append(row, {{"Racks", whole(result["racks.total"])},
                 {"IT load", said<Watts>(result["power.it_provisioned_w"])},
                 {"Compute rack", said<Watts>(result["racks.heat_w"])},
                 {"Cooled by", result["racks.coolant_l_per_min"].number() > 0 ? "liquid" : "air"},
                 {"Circuits", whole(result["electrical.circuits"])},
                 {"The hall", misfit == issues.end()
                                  ? "Holds it"
                                  : capitalised(plain_issue((*misfit)["code"].text()))}});
  }
  return rows.size() > 1 ? records_table(rows) : Html{};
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
    return Record{{"Each holds", listed(rack["holds"].texts())},
                  {"Weight", in_units(weight, "kg") + (rack["weight_known"].flag() ? "" : "+")},
                  {"On the floor", in_units(weight / kRackFootprint, "kg/m²")},
                  {"Its limit", in_units(zone["rack_weight_kg"].number(), "kg")}};
  };
  return paragraph(fmt::format("The racks weigh {} tonnes in all.",
                               figure::plain(hall_sum(hall, "weight_kg") / 1e3))) +
         racks_table(hall, cells) +
         note(
             "A weight has the cabinet, and no cables or power strips. A + marks a rack that holds "
             "something whose weight is not known. The floor's load is over 0.6 m by 1.2 m.");
}

}  // namespace

Outline facility_outline(const Decision& decision) {
  Outline outline{decision.title};
  const auto add = [&](std::string id, std::string heading,
                       std::function<Html(const Exhibits&)> draw) {
    outline.sections.push_back({std::move(id), std::move(heading), std::move(draw)});
  };
  if (decision.options.empty()) {
    add("verdict", "", [=](const Exhibits&) {
      return markup("<p class=\"verdict\">{}</p>\n", decision.headline) +
             paragraph(listed(decision.grounds, " "));
    });
    return outline;
  }
  const auto on_site = [](const NamedRun& option) {
    return option.run["power"] && !is_rented(option.run);
  };
  const auto found = std::find_if(decision.options.begin(), decision.options.end(), on_site);
  const std::size_t shown = found == decision.options.end() ? 0 : found - decision.options.begin();
  const Field result = decision.options[shown].run;
  const bool shared = is_shared(result);
  const auto hall = [=](const Exhibits& exhibits) {
    return shared ? result["site.hall"] : exhibits.hall;
  };
  add("verdict", "",
      [=](const Exhibits& e) { return hall_verdict(decision, decision.options[shown], hall(e)); });
  add("results", "Side by side",
      [=](const Exhibits&) { return halls_side_by_side(decision.options); });
  if (found == decision.options.end()) return outline;
  if (!shared) outline.featured = result;
  add("floor", "The floor, by zone",
      [=](const Exhibits& e) { return floor_by_zone(result, hall(e)); });
  add("racks", "Rack elevations",
      [=](const Exhibits& e) { return racks_section(result, hall(e)); });
  add("circuits", "The circuit schedule",
      [=](const Exhibits& e) { return circuit_schedule(result, hall(e)); });
  add("heat", "Heat, air and coolant",
      [=](const Exhibits& e) { return heat_section(result, hall(e)); });
  add("weight", "Weight", [=](const Exhibits& e) { return weight_section(hall(e)); });
  add("power", "The draw, and its swings", [=](const Exhibits& e) {
    return shared ? fleet_draw(result) + swings_section(result) +
                        note(
                            "Those swings are one job's. A trace's jobs count as its reference "
                            "job, so a larger one swings more.")
                  : power_section(result, e);
  });
  return outline;
}

}  // namespace rackcast::html
