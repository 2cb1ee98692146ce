// The parts of the pages of search, sweep, compare, plan and validate.
#pragma once

#include "io/html/charts.h"
#include "io/html/field.h"

namespace rackcast::html {

// run_lists.cpp: many runs side by side. Those that cannot work are only in the table.
// What is traded against what: a run's time and cost or, in serving, a token's.
struct Tradeoff {
  bool serving = false;

  // Each takes a result, or one of a plan's designs.
  Field time(const Field& of) const;
  Field cost(const Field& of) const;
  Axis time_axis(const std::vector<double>& times) const;
  Axis cost_axis(const std::string& currency, const std::vector<double>& costs) const;
};
NamedRuns working(NamedRuns runs);
Html runs_table(std::string_view heading, const NamedRuns& runs);
Html speed_bars(const NamedRuns& runs);
Html step_bars(const NamedRuns& runs);
Html cost_against_time(const NamedRuns& runs);

// study_sections.cpp
NamedRuns layouts_of(const Field& search);
NamedRuns points_of(const Field& sweep);
struct JobOffers {
  std::string name;
  std::string verdict;
  NamedRuns offers = {};
};
std::vector<JobOffers> jobs_of(const Field& comparison);
Html sweep_extremes(const Field& sweep);
Html sweep_results(const Field& sweep);
Html comparison_results(const Field& comparison);
Html comparison_costs(const Field& comparison);
Html plan_frontier(const Field& plan);
Html plan_losers(const Field& plan);

// validation_sections.cpp
Html validation_verdict(const Field& validation);
Html predicted_against_measured(const Field& validation);
Html errors_by_family(const Field& validation);
Html validated_rows(const Field& validation);

}  // namespace rackcast::html
