// What stands in each rack, drawn.
#include <fmt/format.h>

#include <algorithm>

#include "report/html/charts.h"
#include "report/html/sections.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostRacksDrawn = 10;
constexpr double kRackHeight = 240;
constexpr int kGpusInTray = 4;

constexpr Names<kColours> kRackSeries{
    "nodes",   "compute fabric", "storage fabric",    "management",
    "storage", "power shelves",  "existing equipment"};
// The parts of a rack-scale system that are no item of the bill.
constexpr int kSwitchTrays = 1;
constexpr int kShelves = 5;

int series_of(Subsystem subsystem) {
  constexpr std::array<int, names(Subsystem{}).size()> kSeries{1, 2, 3, 3, 0, 4, 3, 3, 6};
  return kSeries.at(static_cast<std::size_t>(subsystem));
}

// Units of one kind, one above another.
struct Stacked {
  int series;
  int count;
  int units;  // of each
};

struct Elevation {
  std::vector<Stacked> stacks;  // from the floor up
  std::vector<std::string> lines;
};

// Shelves at both ends, and the NVLink switches amid the compute trays.
Elevation rack_scale_system(const Node& node, int nodes) {
  const int trays = node.is_rack() ? ceil_div(node.gpus, kGpusInTray) : nodes;
  const int height = node.is_rack() ? 1 : node.rack_units;
  Elevation drawn{{{kShelves, node.shelves / 2, 1},
                   {0, trays / 2, height},
                   {kSwitchTrays, node.switch_trays, 1},
                   {0, trays - trays / 2, height},
                   {kShelves, node.shelves - node.shelves / 2, 1}},
                  {fmt::format("{} x {}", nodes, node.name)}};
  if (node.is_rack()) drawn.lines.push_back(figure::counted(trays, "compute tray"));
  if (node.switch_trays > 0)
    drawn.lines.push_back(figure::counted(node.switch_trays, "NVLink switch tray"));
  if (node.shelves > 0)
    drawn.lines.push_back(figure::counted(node.shelves, "power shelf", "power shelves"));
  return drawn;
}

Elevation elevation_of(const RackGroup& group, const Exhibits& exhibits,
                       const Inventory& inventory) {
  if (group.role == RackRole::kCompute && exhibits.node && exhibits.node->comes_racked())
    return rack_scale_system(*exhibits.node, group.contents.front().second);
  Elevation drawn;
  for (const auto& [index, count] : group.contents) {
    const Item& item = inventory.items[index];
    drawn.stacks.push_back({series_of(item.subsystem), count, item.equipment.rack_units});
    drawn.lines.push_back(fmt::format("{} x {}", count, item.equipment.name));
  }
  return drawn;
}

Html draw_rack(const Elevation& drawn, const RackGroup& group, const Inventory& inventory) {
  const Zone& zone = inventory.zones[group.zone];
  int units = 0;
  for (const Stacked& stack : drawn.stacks) units += stack.count * stack.units;
  const double unit = kRackHeight / std::max(zone.rack_units, units);
  double floor = kRackHeight + 3;
  Html shapes;
  for (const Stacked& stack : drawn.stacks) {
    const double height = stack.units * unit;
    std::string path;
    for (int i = 0; i < stack.count; ++i) {
      path += fmt::format("M5 {:.1f}h90v{:.1f}H5z", floor, std::min(1.0, height / 5) - height);
      floor -= height;
    }
    if (stack.count > 0) shapes += markup(R"(<path class="c{}" d="{}"/>)", stack.series, path);
  }
  Html lines;
  for (const std::string& line : drawn.lines) lines += markup("<small>{}</small>", line);
  return markup(
      R"(<div><svg width="100" height="{0}"><path class="band" d="M1 1h98V{1}H1z"/>{2}</svg>)"
      "<b>{3}{4}</b>{5}<small>{6} of {7} U; {8} nameplate</small></div>\n",
      kRackHeight + 12, kRackHeight + 6, shapes, figure::counted(group.count, "rack"),
      inventory.zones.size() > 1 ? " in " + zone.name : "", lines, units, zone.rack_units,
      figure::of(group.nameplate));
}

}  // namespace

Html racks_section(const Field& run, const Exhibits& exhibits) {
  const std::optional<Inventory>& inventory = exhibits.inventory;
  if (!inventory || inventory->groups.empty()) return {};
  // The commonest, in the order in which they stand.
  std::vector<const RackGroup*> drawn;
  drawn.reserve(inventory->groups.size());
  for (const RackGroup& group : inventory->groups) drawn.push_back(&group);
  std::stable_sort(drawn.begin() + 1, drawn.end(),
                   [](const RackGroup* a, const RackGroup* b) { return a->count > b->count; });
  drawn.resize(std::min(drawn.size(), kMostRacksDrawn));
  std::sort(drawn.begin(), drawn.end());

  Html racks;
  std::array<bool, kColours> used{};
  int left_out = inventory->racks();
  for (const RackGroup* group : drawn) {
    const Elevation elevation = elevation_of(*group, exhibits, *inventory);
    racks += draw_rack(elevation, *group, *inventory);
    left_out -= group->count;
    for (const Stacked& stack : elevation.stacks) used.at(stack.series) |= stack.count > 0;
  }
  Html keys;
  for (int series = 0; series < kColours; ++series) {
    if (used.at(series)) keys += swatch(series, kRackSeries.at(series));
  }
  return paragraph(fmt::format("{} in all. A compute rack holds {}, limited by {}.",
                               figure::counted(inventory->racks(), "rack"),
                               figure::counted(inventory->compute.each, "node"),
                               run["racks.limited_by"].text())) +
         markup("<figure>\n{}<div class=\"racks\">\n{}</div>\n</figure>\n", legend(keys), racks) +
         (left_out > 0 ? note(fmt::format("Not drawn: {} of other mixes.",
                                          figure::counted(left_out, "rack")))
                       : Html{});
}

}  // namespace rackcast::html
