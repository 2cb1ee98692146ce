// All that the facility and the studies may know of a simulated job.
#pragma once

#include "models/parallel/memory.h"
#include "models/parallel/step.h"
#include "models/scenario.h"
#include "text/document.h"

namespace rackcast {

// Of one copy or replica. A sample is an image, a step of the phases, or a request.
struct Throughput {
  double tokens_per_s = 0;
  double samples_per_s = 0;
  double mfu = 0;

  // Of tokens, or of samples if the work has no tokens.
  double rate() const { return tokens_per_s > 0 ? tokens_per_s : samples_per_s; }
};

using Edit = std::function<void(Scenario&)>;

// A point of the design review.
struct Finding {
  std::string kind;  // "few_microbatches"
  std::string what;
  std::string cost;
  std::string remedy;

  // The keys that fix it, if any do, and the speed that simulating them gave over the old.
  KeyValues set = {};
  std::optional<double> speedup = {};
  // Changes that might fix it. The review simulates these, and words the best one as the remedy.
  // If none helps, `remedy` stands.
  std::vector<Edit> options = {};
};

struct SimOptions {
  std::optional<Engine> engine = {};  // by default, the cheapest that sees how the ranks differ
  StepOptions step = {};
  bool checks_folding = true;  // against `full`, where it is not exact
  int jobs = 1;                // threads, as in Work
};

// Of one copy of the job.
struct JobProfile {
  Engine engine = Engine::kFolded;
  Memory memory;
  // Its time, its breakdown and its draw. Empty if no step can finish, and an obstacle says why.
  std::optional<Step> step;
  Flops flops_per_step;
  Throughput throughput;
  Issues issues;
  std::any own;  // data that only its own workload reads
};

// What a workload's findings and metrics are read from.
struct JobFacts {
  const Scenario& scenario;
  const JobProfile& profile;
  std::optional<double> cost_per_million = {};  // of its units of work
};

// A step in which every GPU computes, at one draw.
Step steady_step(Seconds time, Watts draw, const Job& job, const Cluster& cluster);

// The profile's step. Throws Infeasible, with the obstacle's message, if there is none.
const Step& step_in(const JobProfile& profile);

}  // namespace rackcast
