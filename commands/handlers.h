// What each command does. commands.cpp lists them.
#pragma once

#include "commands/commands.h"

namespace rackcast {

namespace ask {

Response new_scenario(const Request& request);
Response run(const Request& request);
Response search(const Request& request);
Response sweep(const Request& request);
Response compare(const Request& request);
Response plan(const Request& request);
Response fleet(const Request& request);
Response diagnose(const Request& request);
Response collective(const Request& request);
Response export_as(const Request& request);
Response catalog(const Request& request);
Response reference(const Request& request);
Response validate(const Request& request);
Response refit(const Request& request);
Response calibrate(const Request& request);
Response import_file(const Request& request);

}  // namespace ask

// order_exports.cpp. A scenario that leaves its size to a plan is planned first.
Response export_bom(const Document& document);
Response export_workbook(const Document& document);
Response export_cables(const Document& document);
Response export_circuits(const Document& document);

// `prefix` starts each file's name.
Response export_chakra(const Document& document, const std::string& prefix);
std::vector<std::string> export_formats();
std::vector<std::string> reference_kinds();

// docs/scenario.md
std::string scenario_reference();

}  // namespace rackcast
