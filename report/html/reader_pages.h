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

}  // namespace rackcast::html
