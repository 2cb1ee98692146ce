// Results for a terminal: the verdict first, then the evidence.
#pragma once

#include "io/catalog.h"
#include "io/report/figures.h"
#include "studies/collective.h"
#include "studies/fit/calibrate.h"
#include "studies/run.h"

namespace rackcast {

std::string run_text(const Result& result);
// Its first screen: the verdict and the design review.
std::string run_summary(const Result& result);
std::string activity_label(Activity activity);
figure::Rows serving_verdict(const Result& result, const Service& service);
// Its parts about the hall, the whole run and the bill.
figure::Rows site_verdict(const Scenario& scenario, const Site& site);
std::string site_evidence(const Scenario& scenario, const Site& site);
figure::Rows site_details(const Scenario& scenario, const Site& site);

std::string collective_text(const Scenario& scenario, Collective op,
                            const std::vector<CollectiveTime>& times);
std::string validation_text(const Validation& validation);
std::string calibration_text(const UserCalibration& calibration);
std::string catalog_text();
std::string catalog_entry_text(const CatalogEntry& entry);

// "parallel.tp = 8", for each key in which the alternative differs from the scenario.
std::vector<std::pair<std::string, Value>> changes(const Scenario& scenario,
                                                   const Alternative& alternative);

}  // namespace rackcast
