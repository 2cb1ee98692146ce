// What stands in each rack, drawn.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/html/charts.h"
#include "report/html/sections.h"
#include "report/html/words.h"

namespace rackcast::html {
namespace {

constexpr std::size_t kMostRacksDrawn = 10;
constexpr double kRackHeight = 240;

constexpr Names<kColours> kRackSeries{
    "nodes",   "compute fabric", "storage fabric",    "management",
    "storage", "power shelves",  "existing equipment"};

int series_of_part(const std::string& part) {
  static const std::map<std::string, int> kSeries{
      {"nodes", 0},          {"compute_trays", 0}, {"compute_fabric", 1}, {"nvlink_switches", 1},
      {"storage_fabric", 2}, {"storage", 4},       {"power_shelves", 5},  {"existing", 6}};
  constexpr int kManagement = 3;
  const auto found = kSeries.find(part);
  return found == kSeries.end() ? kManagement : found->second;
}

// What it holds, and then the parts of a rack-scale system.
std::vector<std::string> rack_lines(const Field& rack) {
  std::map<std::string, double> counts;
  for (const Field& slot : rack["elevation"].items())
    counts[slot["part"].text()] += slot["count"].number();
  std::vector<std::string> lines = rack["holds"].texts();
  for (const auto& [part, one, many] : {std::tuple{"compute_trays", "compute tray", ""},
                                        {"nvlink_switches", "NVLink switch tray", ""},
                                        {"power_shelves", "power shelf", "power shelves"}}) {
    if (counts[part] > 0) lines.push_back(figure::counted(counts[part], one, many));
  }
  return lines;
}

Html draw_rack(const Field& rack, const std::vector<Field>& zones) {
  const Field& zone = zones.at(static_cast<std::size_t>(rack["zone"].number()));
  const std::vector<Field> slots = rack["elevation"].items();
  double units = 0;
  for (const Field& slot : slots) units += slot["count"].number() * slot["units"].number();
  const double unit = kRackHeight / std::max(zone["rack_units"].number(), units);
  double floor = kRackHeight + 3;
  Html shapes;
  for (const Field& slot : slots) {
    const double height = slot["units"].number() * unit;
    std::string path;
    for (int i = 0; i < slot["count"].number(); ++i) {
      path += fmt::format("M5 {:.1f}h90v{:.1f}H5z", floor, std::min(1.0, height / 5) - height);
      floor -= height;
    }
    shapes += markup(R"(<path class="c{}" d="{}"/>)", series_of_part(slot["part"].text()), path);
  }
  Html lines;
  for (const std::string& line : rack_lines(rack)) lines += markup("<small>{}</small>", line);
  return markup(
      R"(<div><svg width="100" height="{0}"><path class="band" d="M1 1h98V{1}H1z"/>{2}</svg>)"
      "<b>{3}{4}</b>{5}<small>{6} of {7} U; {8} nameplate</small></div>\n",
      kRackHeight + 12, kRackHeight + 6, shapes, words::counted(rack["count"], "rack"),
      zones.size() > 1 ? " in " + zone["name"].text() : "", lines, units,
      zone["rack_units"].number(), said<Watts>(rack["nameplate_w"]));
}

}  // namespace

CommonRacks commonest_racks(const Field& hall, std::size_t most) {
  std::vector<Field> racks = hall["racks"].items();
  std::stable_sort(racks.begin(), racks.end(), [](const Field& a, const Field& b) {
    const auto rank = [](const Field& rack) {
      return std::pair(rack["role"].text() == "compute", rack["count"].number());
    };
    return rank(a) > rank(b);
  });
  CommonRacks common;
  for (const Field& rack : racks) {
    if (common.racks.size() < most) {
      common.racks.push_back(rack);
    } else {
      common.left_out += rack["count"].number();
    }
  }
  std::sort(common.racks.begin(), common.racks.end(), [](const Field& a, const Field& b) {
    return a["first"].number() < b["first"].number();
  });
  return common;
}

Html racks_section(const Field& result, const Field& hall) {
  const auto [drawn, left_out] = commonest_racks(hall, kMostRacksDrawn);
  if (drawn.empty()) return {};
  Html racks;
  std::array<bool, kColours> used{};
  for (const Field& rack : drawn) {
    racks += draw_rack(rack, hall["zones"].items());
    for (const Field& slot : rack["elevation"].items())
      used.at(series_of_part(slot["part"].text())) = true;
  }
  Html keys;
  for (int series = 0; series < kColours; ++series) {
    if (used.at(series)) keys += swatch(series, kRackSeries.at(series));
  }
  return paragraph(fmt::format("{} in all. A compute rack holds {}, limited by {}.",
                               words::counted(result["racks.total"], "rack"),
                               words::counted(result["racks.nodes_per_rack"], "node"),
                               result["racks.limited_by"].text())) +
         markup("<figure>\n{}<div class=\"racks\">\n{}</div>\n</figure>\n", legend(keys), racks) +
         (left_out > 0 ? note(fmt::format("Not drawn: {} of other mixes.",
                                          figure::counted(left_out, "rack")))
                       : Html{});
}

}  // namespace rackcast::html
