// Release 0.1's names in studies/, and for reading scenarios and tables of runs.
#pragma once

#include "compat/models.h"
#include "compat/text.h"
#include "studies/compare/compare.h"
#include "studies/plan/plan.h"
#include "studies/search/search.h"
#include "text/csv.h"
#include "workloads/measured_run.h"
#include "workloads/training/space.h"
#include "workloads/unresolved_config.h"

namespace rackcast {

using Merit = Efficiency;
using Gauge = Constraint;
using Gauges = ConstraintValues;
using Offering = PlanCandidate;
using Candidate = LayoutCandidate;
using Entrant = ComparedOffer;
using Contest = Comparison;
using Draft = UnresolvedConfig;

inline bool is_awkward(int gpus, const Training& training) {
  return is_indivisible_for_dp(gpus, training);
}

std::string_view work_unit(const Job& job);
std::optional<Merit> merit_of(const Result& result);
void add_service(Result& result);
std::vector<Bottleneck> find_bottlenecks(const Scenario& scenario, Seconds step, Engine engine,
                                         int jobs = 1);
std::vector<Bottleneck> find_serving_bottlenecks(const Scenario& scenario, int clients);
std::vector<Finding> review_layout(const Result& result, const Step& step);
Contest judge(std::string job, std::vector<Entrant> entrants, const SharedError& shared);
Gauge gauge_of(Objective objective);
std::string gauge_text(Gauge gauge, double figure, const Costs& costs);
std::vector<Trial> serving_trials(const Offering& offering, std::size_t index, double usd_rate,
                                  const Work& work);

void raise_doubts(Draft& draft);
Recipe recipe_of(std::string_view question, const std::vector<Document>& scenarios,
                 const std::vector<Document>& jobs = {},
                 const std::vector<std::string>& words = {});

Workload workload_of(const CsvTable& table);
const std::vector<RunColumn>& run_columns();
const std::vector<RunColumn>& vision_columns();
const std::vector<RunColumn>& serving_columns();
void finish_vision_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                       MeasuredRun& run);
void finish_serving_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                        MeasuredRun& run);

}  // namespace rackcast

// clang-format off
RACKCAST_RELEASED_MEMBERS(Site, &T::inventory, &T::power, &T::rack_provisioned,
    &T::facility_provisioned, &T::checkpoint, &T::storage_needed, &T::run, &T::bill, &T::warnings,
    &T::obstacles);
RACKCAST_RELEASED_MEMBERS(Finding, &T::kind, &T::what, &T::cost, &T::remedy);
RACKCAST_RELEASED_MEMBERS(Result, &T::scenario, &T::engine, &T::warnings, &T::obstacles,
    &T::flops_per_step, &T::memory, &T::nearest, &T::fabric, &T::step, &T::throughput, &T::site,
    &T::bottlenecks, &T::findings, &T::service);
RACKCAST_RELEASED_MEMBERS(Plan, &T::names, &T::limits, &T::least, &T::costs, &T::tried, &T::serving,
    &T::chosen, &T::results, &T::frontier, &T::rejected, &T::relaxations, &T::nearest,
    &T::nearest_result);
RACKCAST_RELEASED_MEMBERS(SearchOptions, &T::top, &T::exhaustive, &T::work);
RACKCAST_RELEASED_MEMBERS(Search, &T::results, &T::considered);
// clang-format on
