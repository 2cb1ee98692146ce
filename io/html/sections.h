// The parts of a page. Each is empty where the result has nothing for it.
#pragma once

#include "io/html/markup.h"
#include "io/html/replay.h"

namespace rackcast::html {

// verdict.cpp
Html run_verdict(const Field& run);
std::vector<Tile> run_tiles(const Field& run);
Html design_review(const Field& run);

// step_sections.cpp
Html pipeline_timeline(const Replay& replay);
Html step_breakdown(const Field& run);
Html memory_by_stage(const Replay& replay);
Html upgrades(const Field& run);

// hall_sections.cpp
Html power_over_time(const Replay& replay);
Html rack_elevations(const Replay& replay);

// fabric_section.cpp
Html fabric_and_links(const Field& run);

// cost_sections.cpp
Html bill_of_materials(const Field& run);
Html cost_over_years(const Field& run);

// assumptions.cpp. What the runs share is listed once.
Html assumptions(const NamedRuns& runs);

}  // namespace rackcast::html
