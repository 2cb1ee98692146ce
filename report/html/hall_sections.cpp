// The hall: what a rack and the site draw, and the circuits that feed them.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "report/hall_words.h"
#include "report/html/charts.h"
#include "report/html/sections.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostRacksListed = 16;

// Of rows whose first is their headings.
Html headed_table(const figure::Rows& rows, std::string align) {
  return rows.empty() ? Html{}
                      : draw(Table{rows.front(), std::move(align), {rows.begin() + 1, rows.end()}});
}

Html power_plot(const Field& run, std::string_view key, std::string_view quantity,
                const std::vector<Limit>& levels, const std::optional<Limit>& limit) {
  const std::vector<Field> curve = run["power.curve"].items();
  if (curve.size() < 2) return {};
  const double slice = curve[1]["from_s"].number();
  const double period = slice * static_cast<double>(curve.size());
  const auto level = [&](const Limit& at) {
    return Series{fmt::format("{}, {}", at.name, figure::of(Watts{at.at})),
                  {{0, at.at}, {period, at.at}},
                  true,
                  false};
  };
  Plot plot{{{"draw", {}, true, false}}};
  for (const Field& sample : curve) {
    for (const double offset : {0.0, slice})
      plot.series[0].points.push_back({sample["from_s"].number() + offset, sample[key].number()});
  }
  for (const Limit& at : levels) plot.series.push_back(level(at));
  if (limit) plot.guides.push_back(level(*limit));
  const std::vector<double> draws = plot.ys();
  return draw(
      plot, Axis::spanning("Time into the step", kTimeUnits, period),
      Axis::linear(quantity, kPowerUnits, 1.02 * *std::max_element(draws.begin(), draws.end())));
}

Html site_parts(const Field& run) {
  Bars bars;
  const auto add = [&](std::string name, Watts mean) {
    if (mean > Watts{})
      bars.rows.emplace_back(Bar{std::move(name), figure::of(mean)}).stack(mean.value);
  };
  for (const auto& [part, mean] : run["power.it_breakdown_w"].members())
    add(label_of(part), Watts{mean.number()});
  add(fmt::format("cooling and losses, at PUE {}", run["scenario.facility.pue"].text()),
      Watts{run["power.facility_mean_w"].number() - run["power.it_mean_w"].number()});
  std::stable_sort(bars.rows.begin(), bars.rows.end(),
                   [](const Bar& a, const Bar& b) { return a.end() > b.end(); });
  return draw(bars, "Mean draw", kPowerUnits);
}

}  // namespace

Html power_section(const Field& run, const Exhibits& exhibits) {
  const Field power = run["power"];
  if (!power) return {};
  std::optional<Limit> rack_limit;
  std::optional<Limit> site_limit;
  if (exhibits.facility) {
    const Facility& facility = *exhibits.facility;
    const std::vector<Field> racks = run["racks.list"].items();
    rack_limit = {"the rack's limit", facility.zones.empty() || racks.empty()
                                          ? facility.rack_power.value
                                          : racks.front()["limit_w"].number()};
    if (facility.power > Watts{}) site_limit = {"the site's limit", facility.power.value};
  }
  Html out =
      paragraph(fmt::format("A rack of {} draws {} on average and {} at its peak.{}",
                            figure::counted(run["racks.nodes_per_rack"].number(), "node"),
                            words::banded_draw(run, "rack_mean"), said<Watts>(power["rack_peak_w"]),
                            phrase(" A cap of {}.", words::power_cap(run))));
  const Html rack = power_plot(run, "rack_w", "The first rack",
                               {{"nameplate", power["rack_nameplate_w"].number()}}, rack_limit);
  out += rack;
  if (site_limit) {
    out += power_plot(run, "facility_w", "The site",
                      {{"to provision", power["facility_provisioned_w"].number()}}, site_limit);
  }
  if (!rack.code.empty()) {
    const Field simulated = run["step.microbatches_played"];
    const bool shortened = simulated && simulated.number() < run["layout.microbatches"].number();
    out += note(fmt::format(
        "The draw is the mean over each of {} slices, so brief peaks and dips do not show.{}",
        power["curve"].items().size(),
        shortened ? fmt::format(" The step is shortened to {} microbatches.", whole(simulated))
                  : ""));
  }
  return out + swings_section(run) + subheading("The site's mean draw") + site_parts(run);
}

Html swings_section(const Field& result) {
  const Field power = result["power"];
  Html out = titled("The IT load's largest change, from one mean to the next",
                    headed_table(words::swing_rows(result), "lrrr"));
  const std::vector<Field> swings = power["swings"].items();
  if (!out.code.empty() && std::any_of(swings.begin(), swings.end(), [](const Field& swing) {
        return said<Watts>(swing["change_w"]) != said<Watts>(swing["unsmoothed_w"]);
      }))
    out += note("In brackets is what it would be with no power floor and no stored energy.");
  if (!power["swings"] && power["swing_w"].number() > 0)
    out += paragraph(fmt::format("The IT load swings by {} within a step, however briefly.",
                                 said<Watts>(power["swing_w"])));
  if (const std::string smoothed = words::smoothing(result); !smoothed.empty())
    out += paragraph(smoothed);
  return out;
}

Html supply_section(const Field& run) {
  if (!run["electrical"]) return {};
  Table racks{
      {"Racks", "Zone", "Cooling", "Each holds", "Provisioned", "Limit", "Circuits", "Amps"},
      "rlllrrrr"};
  const std::vector<Field> list = run["racks.list"].items();
  for (const Field& rack : std::span(list).first(std::min(list.size(), kMostRacksListed))) {
    std::vector<std::string> holds;
    for (const Field& line : rack["holds"].items()) holds.push_back(line.text());
    racks.rows.push_back({whole(rack["count"]), run["scenario.zone"] ? rack["zone"].text() : "",
                          rack["cooling"].text(), listed(holds), said<Watts>(rack["provisioned_w"]),
                          said<Watts>(rack["limit_w"]), whole(rack["circuits"]),
                          words::plain(rack["phase_a"]) + " A"});
  }
  const double cdus = run["racks.cdus"].number();
  return paragraph(
             fmt::format("The compute racks have {}. With a feed lost, {}. The site has {}.{}",
                         words::rack_circuits(run), words::feed_loss(run), words::site_feeds(run),
                         cdus > 0 ? fmt::format(" The coolant takes {}, beside the racks.",
                                                figure::counted(cdus, "CDU"))
                                  : "")) +
         headed_table(words::zone_rows(run), "llrrr") + draw(racks) +
         note(fmt::format(
             "Each figure is one rack's; the amps are those in each phase of its busiest "
             "circuit{}.{} "
             "An export as circuits lists every circuit.",
             run["racks.feeds"].number() > 1 ? ", with a feed lost" : "",
             list.size() > kMostRacksListed
                 ? fmt::format(
                       " Not shown: {} more.",
                       figure::counted(static_cast<double>(list.size() - kMostRacksListed), "row"))
                 : ""));
}

}  // namespace rackcast::html
