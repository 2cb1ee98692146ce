// The top of a run's page: the answer in a sentence, its headline figures, and what to look at.
#include <fmt/format.h>

#include "report/html/sections.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

std::string sentence_of(const Field& run) {
  const WorkloadView& view = run.view();
  return fmt::format("{} on {} {}.", view.subject(run), hardware_of(run),
                     works(run) ? view.outcome(run) : "cannot work as it is");
}

void add_site(const Field& run, std::vector<Tile>& tiles) {
  if (const Field power = run["power"]) {
    tiles.push_back({"A rack's mean draw", said<Watts>(power["rack_mean_w"]),
                     fmt::format("{} peak, {} nameplate", said<Watts>(power["rack_peak_w"]),
                                 said<Watts>(power["rack_nameplate_w"]))});
    tiles.push_back(
        {"The site's mean draw", said<Watts>(power["facility_mean_w"]),
         fmt::format("{} to provision, in {}", said<Watts>(power["facility_provisioned_w"]),
                     figure::counted(run["racks.total"].number(), "rack"))});
  }
  if (const Field training = run["training"]; training["days"]) {
    tiles.push_back(
        {"Whole run", days(training["days"]),
         listed({phrase("80% band: {}", words::band_of_days(training)),
                 fmt::format("{} goodput, {}", percent(training["goodput"]),
                             figure::of(Joules{training["energy_kwh"].number() * 3.6e6}))},
                "; ")});
  }
  if (const Field training = run["training"]; training["copies"].number() > 1) {
    tiles.push_back({"Copies side by side", whole(training["copies"]),
                     phrase("{} jobs a week", count(training["jobs_per_week"]))});
  }
  if (const Field cost = run["cost"]) {
    const std::string hourly = money(run, cost["per_gpu_hour"]);
    const bool bought = cost["capex"].number() > 0;
    tiles.push_back({bought ? "To buy" : "A GPU-hour", bought ? money(run, cost["capex"]) : hourly,
                     listed({bought ? hourly + " a GPU-hour" : "", words::basis_of_prices(run)})});
  }
}

}  // namespace

std::vector<Tile> run_tiles(const Field& run) {
  std::vector<Tile> tiles = run.view().tiles(run);
  if (const Field memory = run["memory"]; memory["peak_bytes"].number() > 0) {
    const char* verdict = !memory["fits"].flag()      ? "does not fit (OOM)"
                          : memory["in_doubt"].flag() ? "may not fit"
                                                      : "fits";
    const std::string band =
        memory["peak_low_bytes"]
            ? fmt::format("80% band: {} to {}", said<Bytes>(memory["peak_low_bytes"]),
                          said<Bytes>(memory["peak_high_bytes"]))
            : "";
    tiles.push_back(
        {"Memory", said<Bytes>(memory["peak_bytes"]),
         listed({fmt::format("of {}: {}", said<Bytes>(memory["capacity_bytes"]), verdict), band},
                "; ")});
  }
  if (const std::vector<Field> limits = run["bottlenecks"].items(); !limits.empty()) {
    const std::string resource = limits.front()["resource"].text();
    tiles.push_back(
        {"Limited by", capitalised(label_of(resource)),
         fmt::format("{} gives {}", resource == "power_limit" ? "lifting it" : "twice as much",
                     figure::gain(limits.front()["speedup"].number()))});
  }
  add_site(run, tiles);
  return tiles;
}

Html run_verdict(const Field& run) {
  std::vector<std::string> obstacles;
  for (const Field& obstacle : run["obstacles"].items())
    obstacles.push_back(capitalised(obstacle.text()) + ".");
  Html out =
      markup("<p class=\"verdict\">{}</p>\n", sentence_of(run)) + bullets(obstacles, "obstacles");
  if (const Field nearest = run["memory.nearest_fit"]) {
    std::vector<std::string> changes;
    for (const auto& [key, value] : nearest["set"].flattened())
      changes.push_back(fmt::format("{} = {}", key, value.toml()));
    out += paragraph(fmt::format("The nearest layout that fits takes {} a step, in {}: {}.",
                                 said<Seconds>(nearest["time_s"]),
                                 said<Bytes>(nearest["peak_bytes"]), listed(changes)));
  }
  const std::string nodes = figure::counted(run["scenario.cluster.nodes"].number(), "node");
  std::vector<std::string> near;
  for (const Field& measured : run["nearest_runs"].items())
    near.push_back(words::measured_run(measured));
  return out + draw(run_tiles(run)) +
         note(listed({nodes + phrase(" ({})", run["scenario.node.name"].text()), layout_of(run),
                      phrase("{} engine", run["engine"].text())},
                     "; ")) +
         (near.empty() ? Html{}
                       : note(fmt::format("The nearest measured runs: {}.", listed(near, "; "))));
}

Html design_review(const Field& run) {
  Table table{{"Finding", "What it costs", "Fix"}, "lll"};
  for (const Field& finding : run["findings"].items()) {
    table.rows.push_back({capitalised(finding["what"].text()), capitalised(finding["cost"].text()),
                          capitalised(finding["remedy"].text())});
  }
  return draw(table);
}

}  // namespace rackcast::html
