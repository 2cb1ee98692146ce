// Why a real run is slower than it should be.
#pragma once

#include "studies/diagnose/measured.h"
#include "studies/diagnose/suspects.h"
#include "text/field.h"

namespace rackcast {

struct Cause {
  CauseKind kind = CauseKind::kNetworkFault;
  std::string what;
  std::optional<double> probability = {};  // of its kind; a layout has none
  std::string evidence = {};
  KeyValues set = {};  // that simulate it; of a layout, the better one
  Seconds step = {};   // with those keys
  double speedup = 1;  // from mending it
  std::string remedy = {};
  std::string test = {};  // that confirms it, or rules it out
};

enum class Health { kHealthy, kSlow, kUnknown };
constexpr Names<3> names(Health /*unused*/) { return {"healthy", "slow", "unknown"}; }

struct Diagnosis {
  Measured measured;
  Result expected;
  Health health = Health::kUnknown;
  std::optional<double> healthy_probability = {};
  std::vector<Cause> causes = {};  // likeliest first
  std::string next_test = {};      // where several fit
  std::string verdict = {};
  Issues issues = {};
};

// Each of `names` is a file, or a folder of them. Throws InputError.
importers::Recordings read_recordings(const std::vector<std::string>& names, const Work& work);
// Without `layouts`, no faster layout is searched for. Throws InputError and Infeasible.
Diagnosis diagnose(const ScenarioSpec& spec, importers::Recordings files, const Work& work,
                   bool layouts = true);

// Words a fault at this severity, with its remedy and its test.
Cause describe_cause(const Suspect& suspect, double severity, const Diagnosis& diagnosis);
std::string evidence_for(const Cause& cause, const Suspect& suspect, const Diagnosis& diagnosis);
// The one test that tells these causes apart.
std::string test_between(const Diagnosis& diagnosis);
std::string diagnosis_verdict(const Diagnosis& diagnosis);

const Schema<Diagnosis>& diagnose_schema();

}  // namespace rackcast
