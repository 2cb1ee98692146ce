// The parts of a page. Each is empty where the result has nothing for it.
#pragma once

#include "report/html/markup.h"
#include "report/html/words.h"
#include "studies/exhibits/exhibits.h"

namespace rackcast::html {

// verdict.cpp
Html run_verdict(const Field& run);
std::vector<Tile> run_tiles(const Field& run);
Html design_review(const Field& run);

// step_sections.cpp
Html timeline_section(const Field& run, const std::optional<StepTimeline>& step);
Html step_breakdown(const Field& run);
Html memory_section(const Field& run, const std::vector<Memory>& stages);
Html upgrades(const Field& run);

// hall_sections.cpp
Html power_section(const Field& run, const Exhibits& exhibits);
Html swings_section(const Field& result);
Html supply_section(const Field& run);

// rack_elevations.cpp. `hall` is as in Exhibits.
Html racks_section(const Field& result, const Field& hall);
struct CommonRacks {
  std::vector<Field> racks;  // in the order in which they stand
  double left_out = 0;
};
// The kinds of compute rack first, and then the commonest of the others.
CommonRacks commonest_racks(const Field& hall, std::size_t most);

// fabric_section.cpp
Html fabric_and_links(const Field& run);

// cost_sections.cpp
Html bill_of_materials(const Field& run);
Html cost_over_years(const Field& run);

// assumptions.cpp. What the runs share is listed once.
Html assumptions_section(const NamedRuns& runs, std::vector<std::vector<Assumption>> each);

}  // namespace rackcast::html
