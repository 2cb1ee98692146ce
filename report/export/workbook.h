// The bill and the cash flow as a workbook, whose totals follow a price that is changed in it.
#pragma once

#include "models/facility/finance.h"

namespace rackcast {

// The bytes of an .xlsx file. `terms` give the currency, the years and the discount rate. Throws
// InputError if it cannot be put together.
std::string ledger_workbook(const std::string& title, const Ledger& ledger, const Costs& terms);

}  // namespace rackcast
