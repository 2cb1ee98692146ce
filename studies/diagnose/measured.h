// What a run's recordings say together, and how far they are of the scenario's run.
#pragma once

#include "import/recordings.h"
#include "studies/run/run.h"

namespace rackcast {

struct MeasuredPower {
  int devices = 0;
  std::size_t samples = 0;
  std::optional<Seconds> span;
  Watts mean;  // these are of the sum of its devices
  Watts median;
  Watts least;
  Watts most;
  Watts largest_change;
  std::optional<Joules> energy;
  // What one of its devices was taken to be, and the mean of one GPU that follows, without the
  // log's first and last tenth.
  std::string_view scope;
  Watts per_gpu;
  std::optional<Watts> limit;
};

struct Measured {
  importers::Recordings files;
  importers::StepLog log = {};         // the first that has steps, with the signs of them all
  std::optional<Seconds> step = {};    // that is judged
  std::optional<Seconds> median = {};  // where stalls or a slowing make that another
  std::string_view step_source = {};
  std::optional<importers::GpuTime> trace = {};  // the mean over the ranks
  // The same with the idle ends of its steps. Empty if the log's steps are far slower than those.
  std::optional<importers::GpuTime> whole_steps = {};
  std::optional<MeasuredPower> power = {};
  std::vector<std::string> mismatches = {};  // with the scenario
};

Measured measure(importers::Recordings files, const Scenario& scenario);

}  // namespace rackcast
