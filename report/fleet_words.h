// A shared cluster's result in words and tables, for a terminal and a page alike.
#pragma once

#include "report/records.h"
#include "text/view.h"

namespace rackcast::words {

// Empty if the result has none.
std::string wait(const Field& seconds);

// "-$1.20M", in the result's currency.
std::string signed_money(const Field& result, double amount);

std::vector<Tile> fleet_tiles(const Field& fleet);

// Each record is a row. A column that no row has is left out.
std::vector<Record> waits_by(const Field& fleet, std::string_view list, std::size_t most);
std::vector<Record> demand_rows(const Field& fleet);
std::vector<Record> placing_rows(const Field& fleet);
std::vector<Record> pool_rows(const Field& fleet);
std::vector<Record> cash_rows(const Field& result);
// The options of a plan's `frontier` or `rejected`.
std::vector<Record> option_rows(const Field& options, const Field& fleet);

// What each share of the GPUs' time that was not used went to, largest first.
std::vector<std::pair<std::string, double>> idle_shares(const Field& fleet);

// As one row of a study.
Record fleet_cells(const Field& fleet);

// What a reader must know before trusting it.
std::vector<std::string> fleet_caveats(const Field& fleet);

}  // namespace rackcast::words
