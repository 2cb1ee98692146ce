#include "report/hall_words.h"

#include <fmt/format.h>

#include "text/words.h"

namespace rackcast::words {
namespace {

std::string kva(const Field& volt_amps) { return figure::plain(volt_amps.number() / 1e3) + " kVA"; }

bool has_spare_feed(const Field& run) { return run["racks.feeds"].number() > 1; }

}  // namespace

std::string banded_draw(const Field& run, const std::string& name) {
  const auto draw = [&](const char* end) { return said<Watts>(run["power"][name + end]); };
  return run["power"][name + "_low_w"]
             ? fmt::format("{} ({} to {})", draw("_w"), draw("_low_w"), draw("_high_w"))
             : draw("_w");
}

std::string power_cap(const Field& run) {
  const Field power = run["power"];
  if (!power["cap_w"]) return "";
  const double speed = power["cap_speed"].number();
  return fmt::format("{:.0f} W a GPU keeps any job within about {} a rack, and costs {}",
                     power["cap_w"].number(), said<Watts>(run["racks.heat_w"]),
                     speed < 1 ? figure::percent(1 - speed) + " of this one's speed" : "no speed");
}

std::string rack_circuits(const Field& run) {
  const Field tree = run["electrical"];
  if (!tree) return "";
  const Field given = run["scenario.electrical"];
  return fmt::format(
      "{} a rack, on {}: {}, {}, {}, so {} each; {} A a phase{}",
      counted(tree["circuits_per_rack"], "circuit"), counted(run["racks.feeds"], "feed"),
      given["voltage"].text(), counted(given["phases"], "phase"), given["breaker"].text(),
      said<Watts>(tree["circuit_w"]), plain(tree["phase_normal_a"]),
      has_spare_feed(run) ? fmt::format(", and {} A with a feed lost", plain(tree["phase_a"]))
                          : "");
}

std::string feed_loss(const Field& run) {
  const Field tree = run["electrical"];
  if (!tree) return "";
  if (tree["feed_lost_speed"].number() <= 0) return "the job stops";
  if (!tree["supplies_known"].flag())
    return "the job is taken to keep its speed; the node's supplies are not known";
  if (!tree["feed_lost_cap_w"]) return "the job keeps its speed";
  return fmt::format("each GPU is held to {:.0f} W, and the job keeps {} of its speed",
                     tree["feed_lost_cap_w"].number(), percent(tree["feed_lost_speed"]));
}

std::string site_feeds(const Field& run) {
  const Field tree = run["electrical"];
  if (!tree) return "";
  return fmt::format(
      "{} of IT load provisioned, or {}, on {}; a feed carries up to {}, or {} A a phase",
      said<Watts>(run["power.it_provisioned_w"]), kva(tree["it_va"]),
      counted(tree["circuits"], "circuit"), said<Watts>(tree["feed_w"]),
      plain(tree["feed_phase_a"]));
}

figure::Rows swing_rows(const Field& run) {
  figure::Rows rows{{""}};
  for (const Field& swing : run["power.swings"].items()) {
    const std::string event = swing["event"].text();
    if (rows.back().front() != event) rows.push_back({event});
    if (rows.size() == 2)
      rows.front().push_back(fmt::format("in {:g} s", swing["window_s"].number()));
    const std::string change = said<Watts>(swing["change_w"]);
    const std::string before = said<Watts>(swing["unsmoothed_w"]);
    rows.back().push_back(change == before ? change : fmt::format("{} (from {})", change, before));
  }
  return rows.size() > 2 ? rows : figure::Rows{};
}

std::string smoothing(const Field& run) {
  std::vector<std::string> sentences;
  const Field power = run["power"];
  if (const Field added = power["floor_added_w"]; added && added.number() > 0) {
    sentences.push_back(fmt::format(
        "The power floor burns {}, which is {} more energy.", said<Watts>(added),
        figure::percent(added.number() / (power["it_mean_w"].number() - added.number()))));
  }
  if (const Field stored = run["scenario.gpu.stored_energy"])
    sentences.push_back(fmt::format("The supplies store {} for each GPU.", stored.text()));
  if (const Field start = run["electrical.start_ramp_s"]) {
    sentences.push_back(
        fmt::format("The steepest minute is {}, against a limit of {}; a start needs {}.",
                    figure::of(Watts{60 * run["electrical.ramp_w_per_s"].number()}),
                    run["scenario.electrical.ramp_limit"].text(), said<Seconds>(start)));
  }
  return listed(sentences, " ");
}

figure::Rows zone_rows(const Field& run) {
  if (!run["scenario.zone"]) return {};
  figure::Rows rows{{"Zone", "Cooling", "Racks", "Provisioned", "Mean"}};
  for (const Field& zone : run["racks.zones"].items()) {
    rows.push_back({zone["name"].text(), zone["cooling"].text(),
                    whole(zone["racks"]) + phrase(" of {}", whole(zone["positions"])),
                    said<Watts>(zone["provisioned_w"]), said<Watts>(zone["mean_w"])});
  }
  return rows;
}

}  // namespace rackcast::words
