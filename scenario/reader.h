// From TOML to a complete and valid scenario. All of these throw InputError, with every error.
#pragma once

#include "scenario/calibration.h"
#include "text/document.h"

namespace rackcast {

// A scenario file with those that it extends, and then each KEY=VALUE of `overrides`.
Document load_document(const std::filesystem::path& path,
                       const std::vector<std::string>& overrides = {});
// The same, for a file that a key names.
Document load_named(const Entry& entry);
Document text_document(std::string toml, const std::vector<std::string>& overrides = {});

// Merges `over` into `base`, key by key; `over` wins.
void overlay(Document& base, const Document& over);

struct ReadOptions {
  bool needs_job = true;   // false if only the hardware matters
  bool measured = false;   // it really ran, so accept what a framework would refuse
  bool checks_fit = true;  // false if the cluster's size is yet to be chosen
};

Scenario read_scenario(Document document, const ReadOptions& options = {});

// Checks each key and value on its own, and that none is missing; but not the rules between them.
void check_keys(Document document);

// The shipped calibration, under the scenario's own file if it names one.
Calibration calibration_of(const Scenario& scenario);

}  // namespace rackcast
