// The circuit schedule, as CSV.
#pragma once

#include "models/scenario.h"

namespace rackcast {

// One row for each circuit of each rack, at the rack's provisioned load. Throws InputError if they
// are more than a spreadsheet holds.
std::string circuit_schedule_csv(const Scenario& scenario, const Inventory& inventory);

}  // namespace rackcast
