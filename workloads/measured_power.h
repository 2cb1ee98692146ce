// The columns of power that any table of runs may have: how they are read, predicted and fitted.
#pragma once

#include "models/parallel/step.h"
#include "workloads/measured_run.h"

namespace rackcast {

// The inputs, with their keys.
const std::vector<RunColumn>& power_columns();
const std::vector<MeasuredFigure>& power_figures();

void read_power(const CsvTable& table, const CsvTable::Row& row, MeasuredRun& run);
// Empty unless a measured draw looks like a slip.
std::string doubt_of_power(const MeasuredRun& run, const Cluster& cluster);
void predict_power(const Scenario& scenario, const Step& step, Prediction& prediction);
// Adds the run's means to a fit. A peak depends on how often its meter was read, so it is not
// added.
void observe_power(const MeasuredRun& run, const Scenario& scenario, double weight,
                   Observations& out);

}  // namespace rackcast
