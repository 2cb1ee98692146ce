// The questions about a shared cluster.
#pragma once

#include "commands/commands.h"
#include "studies/fleet/study.h"

namespace rackcast {

Answer answer_fleet(const Document& document, const Work& work);
// `question` is "plan" or "compare".
Answer answer_of_fleets(std::string question, const FleetStudy& study);
// One point of a sweep.
SweepRow fleet_row(const SweepPoint& point, std::size_t index, bool json, const Work& work);
// Its text is a table of every job's wait.
Response export_jobs(const Document& document);

}  // namespace rackcast
