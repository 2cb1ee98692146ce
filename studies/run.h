// One scenario, from its kernels to its racks.
#pragma once

#include "models/hardware/fabric_shape.h"
#include "models/serving/service.h"
#include "studies/bottlenecks.h"
#include "studies/layouts.h"
#include "studies/site.h"

namespace rackcast {

struct RunOptions {
  std::optional<Engine> engine;     // by default, the cheapest that tells the ranks apart
  std::optional<bool> bottlenecks;  // by default, only under `folded`
  StepOptions step = {};
  bool advice = true;  // the design review, and the nearest layout that fits
  Work work = {1};
};

// Of one copy or replica. A sample is an image, a step of the phases, or a request.
struct Throughput {
  double tokens_per_s = 0;
  double samples_per_s = 0;
  double mfu = 0;
};

// A point of the design review.
struct Finding {
  std::string kind;  // "few_microbatches"
  std::string what;
  std::string cost;
  std::string remedy;
};

struct Result {
  Scenario scenario;  // with the layout that was played
  Engine engine = Engine::kFolded;
  std::vector<std::string> warnings;
  std::vector<std::string> obstacles;  // why it cannot work; empty if it can

  Flops flops_per_step;
  Memory memory;
  std::optional<Alternative> nearest;  // if it does not fit

  FabricSummary fabric;

  std::optional<Step> step;  // empty if no step can finish; then so is all below
  Throughput throughput;
  Site site;
  std::vector<Bottleneck> bottlenecks;
  std::vector<Finding> findings;
  std::optional<Service> service;  // of a served model, whose `step` is its mean iteration
};

// The scenario with its "auto" keys chosen. Throws Infeasible if no layout divides.
Scenario with_layout(Scenario scenario, const Work& work = {1});

Result run(const Scenario& scenario, const RunOptions& options = {});

// The part of `run` for a served model, up to its step.
void add_service(Result& result);

}  // namespace rackcast
