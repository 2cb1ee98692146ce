// The hall's rack positions, zone by zone.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "report/html/charts.h"
#include "report/html/reader_pages.h"

namespace rackcast::html {
namespace {

// A zone with more positions than this has several racks to a mark.
constexpr double kMostMarks = 1500;
constexpr int kLeastMarksInRow = 40;

struct FloorUse {
  std::string_view role;
  std::string_view label;
  int series;
};
constexpr std::array kFloorUses{FloorUse{"compute", "compute", 0},
                                FloorUse{"network", "network", 1},
                                FloorUse{"storage", "storage and management", 4},
                                FloorUse{"existing", "existing equipment", 6}};
constexpr int kUnplaced = 3;

// Rows stand in pairs, back to back across a hot aisle.
class Marks {
 public:
  explicit Marks(double count)
      : in_row_(std::max(kLeastMarksInRow, static_cast<int>(std::ceil(std::sqrt(12 * count))))) {}

  // An outline, if it has no series.
  void add(int count, std::optional<int> series) {
    std::string path;
    for (int i = 0; i < count; ++i, ++next_)
      path += fmt::format("M{} {}h8v16h-8z", 1 + 10 * (next_ % in_row_), top_of(next_ / in_row_));
    if (count <= 0) return;
    shapes_ +=
        markup(R"(<path class="{}" d="{}"/>)", series ? fmt::format("c{}", *series) : "grid", path);
  }

  Html drawing() const {
    return markup(R"(<svg width="100%" viewBox="0 0 {} {}">{}</svg>)", 10 * in_row_,
                  top_of((next_ - 1) / in_row_) + 17, shapes_);
  }

 private:
  static int top_of(int row) { return 1 + 19 * row + 8 * (row / 2); }

  int in_row_;
  int next_ = 0;
  Html shapes_;
};

Html draw_zone(const Field& zone, std::size_t index, const Field& hall, Html& keys,
               std::array<bool, kColours + 1>& keyed) {
  const double racks = zone["racks"].number();
  const Field given =
      zone["positions"] || hall["zones"].items().size() > 1 ? zone["positions"] : hall["positions"];
  const double positions = given ? given.number() : racks;
  const double each = std::ceil(std::max(racks, positions) / kMostMarks);
  if (each <= 0) return {};
  Marks marks(std::max(racks, positions) / each);
  const auto add = [&](double count, std::optional<int> series, std::string_view label) {
    marks.add(static_cast<int>(std::ceil(count / each)), series);
    if (count > 0 && !std::exchange(keyed.at(series.value_or(kColours)), true))
      keys += series ? swatch(*series, label) : outlined_swatch(label);
  };
  double free = positions;
  for (const auto& [role, label, series] : kFloorUses) {
    double count = 0;
    for (const Field& rack : hall["racks"].items()) {
      if (rack["zone"].number() == static_cast<double>(index) && rack["role"].text() == role)
        count += rack["count"].number();
    }
    add(std::min(count, free), series, label);
    free -= std::min(count, free);
  }
  add(free, std::nullopt, "free");
  add(std::max(racks - positions, 0.0), kUnplaced, "has no position");
  return markup(
      "<div class=\"zone\"><b>{}</b>: <small>{}</small>{}</div>\n", zone["name"].text(),
      listed({zone["cooling"].text() == "liquid" ? "cooled by liquid and air" : "cooled by air",
              words::counted(zone["racks"], "rack") + phrase(" in {} positions", whole(given)),
              said<Watts>(zone["provisioned_w"]) + " provisioned",
              each > 1 ? fmt::format("each mark is {:g} racks", each) : ""},
             "; "),
      marks.drawing());
}

}  // namespace

Html floor_by_zone(const Field& result, const Field& hall) {
  if (!hall) return {};
  Html keys;
  Html zones;
  std::array<bool, kColours + 1> keyed{};
  for (std::size_t index = 0; const Field& zone : result["racks.zones"].items())
    zones += draw_zone(zone, index++, hall, keys, keyed);
  return markup("<figure>\n{}{}</figure>\n", legend(keys), zones) +
         note(
             "The drawing counts positions, and is no layout: columns, aisles and cable runs are "
             "the hall designer's.");
}

}  // namespace rackcast::html
