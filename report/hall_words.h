// What the terminal and the page both say of the hall's supply. Each is empty where a stored result
// is too old to have it.
#pragma once

#include "text/field.h"
#include "text/figures.h"

namespace rackcast::words {

// "27.9 kW (26.1 kW to 29.8 kW)", for a key of `power` without its unit.
std::string banded_draw(const Field& run, const std::string& name);
// The cap that provisioning by the peak needs, and its cost.
std::string power_cap(const Field& run);
std::string rack_circuits(const Field& run);
std::string feed_loss(const Field& run);
std::string site_feeds(const Field& run);
// With a row of headings; a column for each window.
figure::Rows swing_rows(const Field& run);
// What a floor and stored energy cost, and the ramp against its limit.
std::string smoothing(const Field& run);
// With a row of headings.
figure::Rows zone_rows(const Field& run);

}  // namespace rackcast::words
