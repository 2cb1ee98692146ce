// What the hall cannot hold, with the limit and by how much.
#pragma once

#include "models/scenario.h"

namespace rackcast {

// Its racks, its zones, its circuits and its supply. None of them depends on the job.
Issues check_hall(const Scenario& scenario, const Inventory& inventory);

}  // namespace rackcast
