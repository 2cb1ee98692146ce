// Results for a terminal: the verdict first, then the evidence.
#pragma once

#include "text/field.h"
#include "text/figures.h"

namespace rackcast {

std::string render_run(const Field& run);
// Its first screen: the verdict and the design review.
std::string render_run_summary(const Field& run);

// Its parts about the hall, the whole run and the bill.
figure::Rows site_verdict_rows(const Field& run);
std::string render_site_evidence(const Field& run);
figure::Rows site_detail_rows(const Field& run);

// A run as one row of a sweep's table.
Record sweep_cells(const Field& run);
std::string render_search(const Field& search);
std::string render_compare(const Field& compare);
std::string render_plan(const Field& plan);

std::string render_fleet(const Field& fleet);
// A plan or a comparison of shared clusters.
std::string render_fleets(const Field& study);

std::string render_diagnosis(const Field& diagnosis);
std::string render_collective(const Field& collective);
std::string render_validation(const Field& validation);
std::string render_calibration(const Field& calibration);
// Its part about nccl-tests. Empty if there were none.
std::string render_link_checks(const Field& calibration);
std::string render_catalog(const Field& catalog);

}  // namespace rackcast
