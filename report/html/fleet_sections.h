// The sections of a shared cluster's page.
#pragma once

#include "report/html/markup.h"

namespace rackcast::html {

Html fleet_summary(const Field& fleet);
Html fleet_year(const Field& fleet);
Html fleet_waits(const Field& fleet);
Html fleet_idle(const Field& fleet);
Html fleet_demands(const Field& fleet);
Html fleet_pools(const Field& fleet);
Html fleet_draw(const Field& fleet);
Html fleet_power(const Field& fleet);  // that, and its racks
Html fleet_cost(const Field& fleet);
Html fleet_assumptions(const Field& fleet);

// Of a plan, a comparison or a sweep.
Html fleets_results(const Field& study);
Html fleets_frontier(const Field& study);

// Of a run too.
Html cash_flow_table(const Field& result);

}  // namespace rackcast::html
