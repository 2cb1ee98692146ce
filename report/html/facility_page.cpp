// The page for a facilities engineer: what the hall must hold, feed and cool.
#include <fmt/format.h>

#include <array>

#include "report/hall_words.h"
#include "report/html/fleet_sections.h"
#include "report/html/reader_pages.h"
#include "report/html/sections.h"
#include "text/setting.h"

namespace rackcast::html {
namespace {

constexpr double kNotableSwing = 0.02;  // of the IT load

bool is_of_the_hall(const Field& issue) {
  const std::string key = issue["key"].text();
  return key.starts_with("facility.") || key.starts_with("zone") ||
         key.starts_with("electrical.") ||
         among(issue["code"].text(),
               {"rack_limit", "too_few_racks", "site_power", "it_power", "circuit_limit",
                "weak_supplies", "feed_lost", "thermal_throttling", "above_rating",
                "no_spare_supply", "power_capped", "peak_near_limit", "feed_down", "shelf_inputs",
                "ramp_limit", "air_cooling_limit", "weight_estimated", "sites_as_one_hall"});
}

double hall_most(const Field& hall, const char* key) {
  double most = 0;
  for (const Field& rack : hall["racks"].items()) most = std::max(most, rack[key].number());
  return most;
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
  return {
      "Largest swing in 2 s", kilowatts(most),
      fmt::format("as a job starts or stops; {} in steady work", said<Watts>(power["swing_2s_w"]))};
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

Html fleet_swings(const Field& fleet) {
  const Field power = fleet["power"];
  Html all = paragraph(
      fmt::format("If all its work stops at once, the IT load falls from at most {} to {}.",
                  said<Watts>(power["it_peak_w"]), said<Watts>(power["it_idle_w"])));
  if (power["swing_w"].number() < kNotableSwing * power["it_peak_w"].number()) return all;
  return all + swings_section(fleet) +
         note("Those are the largest job's. A trace's jobs all count as its reference job.");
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
    return shared ? fleet_draw(result) + fleet_swings(result) : power_section(result, e);
  });
  return outline;
}

}  // namespace rackcast::html
