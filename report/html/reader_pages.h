// The pages for those who decide a purchase and are not ML engineers.
#pragma once

#include "report/html/decision.h"
#include "report/html/page.h"

namespace rackcast::html {

// Its first sections make one printed page.
Outline buyer_outline(const Decision& decision);
Outline facility_outline(const Decision& decision);

// tornado.cpp
Html tornado(const Decision& decision);

// floor_drawing.cpp. `hall` is as in Exhibits.
Html floor_by_zone(const Field& result, const Field& hall);

// hall_schedules.cpp
Html circuit_schedule(const Field& result, const Field& hall);
Html heat_section(const Field& result, const Field& hall);
Html weight_section(const Field& hall);
// A key of its racks, summed over them all or over those of one zone.
double hall_sum(const Field& hall, const char* key, std::optional<std::size_t> zone = {});
// These are empty for zero.
std::string kilowatts(double watts);
std::string in_units(double amount, std::string_view unit);

}  // namespace rackcast::html
