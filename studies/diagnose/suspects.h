// The faults that might slow a run, each simulated at several severities.
#pragma once

#include "scenario/spec.h"
#include "studies/run/run.h"

namespace rackcast {

enum class CauseKind {
  kNetworkFault,
  kStraggler,
  kStarvedInput,
  kSlowHost,
  kPowerCap,
  kPoorLayout
};
constexpr Names<6> names(CauseKind /*unused*/) {
  return {"network", "straggler", "input", "host", "power", "layout"};
}

enum class Suspicion {
  kTcp,
  kFewNics,
  kNoGpuDirect,
  kSlowNic,
  kSlowGpu,
  kLoader,
  kHostSpeed,
  kCap
};

// A step as a profiler and a power meter would see it on one GPU. Times are in seconds.
struct Signature {
  double time = 0;
  double compute = 0;
  double comm = 0;   // exposed; a pipeline's bubbles are spent in its receives
  double host = 0;   // idle, between launches
  double input = 0;  // idle, for the loader
  double watts = 0;

  Signature towards(const Signature& other, double share) const;
};
Signature signature_of(const Step& step);

struct Suspect {
  Suspicion what = Suspicion::kTcp;
  CauseKind kind = CauseKind::kNetworkFault;
  // Its severities, mildest first, and the step at each. Between two, the step is taken to move in
  // proportion. With one, it either is so or is not.
  std::vector<double> severities = {};
  std::vector<Signature> steps = {};
};

class Suspects {
 public:
  // `expected` is the spec's result, whose layout every suspect keeps. The others are what the
  // files show: a power limit, and the GPU that would be the straggler.
  Suspects(const ScenarioSpec& spec, const Result& expected, std::optional<Watts> limit,
           int slowest, const Work& work);

  const std::vector<Suspect>& all() const { return all_; }
  // The keys that simulate it.
  KeyValues keys(Suspicion what, double severity) const;
  // Empty if the scenario cannot have it. A straggler is simulated as one slow GPU only if
  // `exactly`, and is otherwise taken to hold all the others to its pace.
  std::optional<Signature> simulate(Suspicion what, double severity, bool exactly) const;

 private:
  ScenarioSpec spec_;
  const Result& expected_;
  int slowest_;
  std::vector<Suspect> all_;
};

}  // namespace rackcast
