// Choosing a layout, for keys that are left to "auto".
#pragma once

#include "models/scenario.h"
#include "sim/work.h"
#include "text/field.h"

namespace rackcast {

struct Alternative {
  Job job;
  Seconds step_time;
  Bytes memory;
};

class TimedShapes;

// Lower bounds on a step. They are infinite if no layout fits.
struct StepFloor {
  Seconds time;
  Joules energy;  // above idle, of all the GPUs
};

// A rough bound does not follow a pipeline's schedule pass by pass, which takes most of the time.
enum class Closeness { kRough, kClose };

struct SearchOptions {
  int top = 1;
  bool exhaustive = false;  // simulate every layout that fits, with no pruning
  Work work = {1};
  double tolerance = 0;           // a layout is spared unless it could gain more than this share
  TimedShapes* shapes = nullptr;  // what other searches of the job have learnt on this kind of node
  bool explains_all = true;       // the runners-up get their bottlenecks and their review too
};

struct Choices {
  // With their layouts set, fastest first. If none fits, the one that needs the least memory.
  std::vector<Scenario> best;
  std::size_t considered = 0;
};

// With no faults, packed nodes and adaptive routing, as a search ranks layouts.
Cluster healthy(Cluster cluster);

// Throws Infeasible if no layout divides.
Choices choose_layouts(const Scenario& scenario, const SearchOptions& options);

// The scenario with its "auto" keys chosen. Throws Infeasible if no layout divides.
Scenario with_layout(Scenario scenario, const Work& work = {1});

// A result's `layout`.
const Schema<Job>& layout_schema();
// "TP 4 x CP 2 x PP 4 x DP 32, VPP 5"
std::string layout_text(const Job& job);

// True if the largest odd factor of `gpus` does not divide the global batch. Data parallelism
// cannot use that factor, so the pipeline's depth would have to. 127 nodes is an example.
bool is_indivisible_for_dp(int gpus, const Training& training);

}  // namespace rackcast
