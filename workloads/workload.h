// One interface for every kind of work. The reader, the studies and the reports ask a job's
// WorkloadModel, and never which kind it is.
//
// A kind must give `info` and `simulate`. All else has a default that suits a job of equal steps
// with no layout to choose. tests/toy/render.cpp is a whole example.
#pragma once

#include "models/parallel/storage_flows.h"
#include "text/view.h"
#include "workloads/coverage.h"
#include "workloads/declare.h"
#include "workloads/frontier.h"
#include "workloads/idle_keys.h"
#include "workloads/layouts.h"
#include "workloads/measured_run.h"
#include "workloads/profile.h"
#include "workloads/unresolved_config.h"

namespace rackcast {

struct WorkloadInfo {
  std::string_view name;      // "serving", as results and the catalog spell it
  std::string_view activity;  // as a message ends: "has no effect on serving"
  std::string_view unit;      // of its work: "token"
  std::string_view usual_stack = "cuda";
  // The keys that no other kind has. One that ends in a dot is a table, which selects this kind.
  std::vector<std::string_view> own_keys = {};
  // The table that its own table replaces: "training." or "model.".
  std::string_view replaces = "model.";
  bool uses_engines = false;  // its step is a task graph, so --engine and --trace apply
  bool has_timeline = false;  // the HTML report draws its passes

  bool counts_tokens() const { return unit == "token"; }
};

struct ModelSize {
  double parameters = 0;
  double active = 0;
  double trained = 0;
};

struct Launch {
  std::string arguments;              // one a line, joined by backslashes, to paste after a command
  std::vector<std::string> warnings;  // of what the framework has no argument for
};

enum class ServingEngine { kVllm, kSglang };
constexpr Names<2> names(ServingEngine /*unused*/) { return {"vllm", "sglang"}; }

// A service has no end. Its copies are replicas that share one load, and a plan sizes it by adding
// replicas.
class ServiceModel {
 public:
  ServiceModel() = default;
  ServiceModel(const ServiceModel&) = delete;
  ServiceModel& operator=(const ServiceModel&) = delete;
  virtual ~ServiceModel() = default;

  // The keys that count its workers.
  virtual std::vector<std::string_view> size_keys() const = 0;
  // Those that bring its load to an end. A plan is for a load that goes on.
  virtual std::vector<std::string_view> benchmark_keys() const = 0;
  virtual int replicas(const Job& job) const = 0;
  // The layouts that are worth sizing, each placed on the cluster. Throws Infeasible if there is
  // none.
  virtual std::vector<Scenario> layouts(const Scenario& scenario, const Work& work) const = 0;
  // These set `cluster.nodes` to the fewest that hold the workers. The first takes the fewest
  // workers that carry the load within its limits. They throw Infeasible.
  virtual Scenario sized(Scenario scenario) const = 0;
  virtual Scenario grown(Scenario scenario, double factor) const = 0;
  // Adds replicas until the cluster is full.
  virtual void fill(Scenario& scenario) const = 0;
  // Gives a scenario that job's layouts and counts of workers.
  virtual void copy_pools(const Job& from, Scenario& to) const = 0;
  // The latency that a plan minimises when its objective is time.
  virtual Seconds latency(const JobProfile& profile) const = 0;
  // How it breaks its limits; empty if it does not.
  virtual std::string breach(const JobProfile& profile) const = 0;
};

class WorkloadModel {
 public:
  WorkloadModel() = default;
  WorkloadModel(const WorkloadModel&) = delete;
  WorkloadModel& operator=(const WorkloadModel&) = delete;
  virtual ~WorkloadModel() = default;

  virtual const WorkloadInfo& info() const = 0;
  virtual const ServiceModel* service() const { return nullptr; }
  bool is_service() const { return service() != nullptr; }

  // Keys and rules.

  virtual void declare_keys(declare::Settings& /*all*/) const {}
  virtual std::vector<ArraySettings> arrays() const { return {}; }
  // Whether a scenario is of this kind: by default, if the user wrote one of its tables. Called
  // after the presets are merged and before any key is read.
  virtual bool is_described_by(const UnresolvedConfig& config) const;
  // Whether a key has any effect on the job. Not called for another kind's own keys.
  virtual bool applies(std::string_view key, const Job& job) const;
  // The rest of the warning "KEY has no effect ...".
  virtual std::string why_unused(std::string_view key, const Job& job) const;
  // Of the keys that apply, those that do nothing in this scenario. It must hold for every layout
  // that a search could choose.
  virtual void find_idle_keys(const Scenario& /*scenario*/, IdleKeys& /*idle*/) const {}
  // Whether any of its kernels runs at the GPU's rate for this precision.
  virtual bool computes_in(const Job& /*job*/, Precision /*precision*/) const { return true; }
  virtual void require_keys(UnresolvedConfig& /*config*/) const {}
  // Derives the job's defaults, and its share of the cluster.
  virtual void resolve(UnresolvedConfig& config) const;
  virtual std::vector<Problem> cluster_rules(const Job& job, const Cluster& cluster) const;
  virtual std::vector<Problem> layout_rules(const Job& /*job*/) const { return {}; }
  // Rules that depend on what the user wrote. They come after the others.
  virtual void check(UnresolvedConfig& /*config*/) const {}

  // Layouts.

  // The sizes of the groups of neighbouring GPUs that should not lie astride two NVLink domains.
  virtual std::vector<int> lockstep_spans(const Job& /*job*/) const { return {}; }
  // Throws Infeasible if there is none.
  virtual Choices choose_layouts(const Scenario& scenario, const SearchOptions& options) const;
  // Empty unless it has users who each wait for their own work.
  virtual Frontier frontier(const Scenario& /*scenario*/, const Work& /*work*/) const { return {}; }
  // The job whose sizes a result's `layout` gives, if only a part of it is laid out so.
  virtual Job laid_out(const Job& job) const { return job; }
  // The pool of workers that it has beside those of its layout, in words; empty if there is none.
  virtual std::string other_pool(const Job& /*job*/) const { return {}; }
  // The nearest layout that fits, for a job that is out of memory (OOM).
  virtual std::optional<Alternative> nearest_fit(const Scenario& /*scenario*/) const { return {}; }
  // Why the job's stack would refuse to launch it, as warnings.
  virtual Issues launch_issues(const Job& /*job*/) const { return {}; }

  // Simulation. The functions after `simulate` give parts of its result; a kind may override them
  // with cheaper versions.

  virtual JobProfile simulate(const Job& job, const Cluster& cluster,
                              const SimOptions& options) const = 0;
  virtual Memory memory(const Job& job, const Cluster& cluster) const;
  // The time for a fixed amount of work, such as a step. Throws Infeasible if it never ends.
  virtual Seconds work_time(const Job& job, const Cluster& cluster, Engine engine) const;
  // A function that gives the job's speedup over `facts` on a changed cluster.
  virtual std::function<double(const Scenario&)> speedup_from(const JobFacts& facts) const;
  // The same job as a tuned benchmark, or as a production run. Empty if the two do not differ.
  virtual std::optional<Job> tuned_as(const Job& /*job*/, Tuning /*tuning*/) const { return {}; }
  virtual std::vector<Memory> stage_memories(const Job& /*job*/) const { return {}; }
  virtual ModelSize model_size(const Job& /*job*/) const { return {}; }
  virtual SavedState saved_state(const Job& /*job*/) const { return {}; }

  // The design review.

  virtual std::vector<Finding> review_layout(const JobFacts& /*facts*/) const { return {}; }
  virtual std::vector<Finding> review_hardware(const JobFacts& /*facts*/) const { return {}; }
  // A smaller job that loads the fabric alike, for what-ifs that would take too long.
  virtual Job fabric_proxy(const Job& job) const { return job; }

  // Plans.

  // What the scenario lacks for a plan to size it.
  virtual std::optional<Problem> plan_problem(const Job& job) const;
  // A lower bound on the GPUs that can hold the job and finish it by the deadline.
  virtual double fewest_gpus(const Scenario& scenario, Seconds deadline) const;
  // Lower bounds on the step of whatever choose_layouts() gives, on any fabric between these nodes.
  // Empty if only a simulation can tell.
  virtual std::optional<StepFloor> step_floor(const Scenario& /*scenario*/, TimedShapes& /*shapes*/,
                                              Closeness /*closeness*/) const {
    return {};
  }

  // Accuracy.

  virtual BandKind band_kind(const Scenario& scenario, const Coverage& coverage) const;
  // In what ways the scenario lies outside the measured runs.
  virtual std::vector<std::string> unvalidated(const Scenario& scenario,
                                               const Coverage& coverage) const;
  virtual RunTally tally(const Scenario& scenario) const;
  // Empty if its band does not depend on the nearest measured runs.
  virtual std::optional<RunTraits> traits(const Scenario& /*scenario*/) const { return {}; }
  virtual const RunTable* run_table() const { return nullptr; }
  // For a scenario with its layout. Throws Infeasible.
  virtual Prediction predict(const Scenario& scenario, MemoryKind memory_kind) const;
  // Adds the run's observations to a fit. Returns whether it measured any speed.
  virtual bool observe(const MeasuredRun& run, const Scenario& scenario, RunWeight weight,
                       Observations& out) const;

  // Results.

  // Declares its own object in a run's result, under a key that is null for other kinds.
  virtual void declare_metrics(const Metrics<JobFacts>& /*run*/) const {}
  virtual const WorkloadView& view() const;
  // Empty if no framework's arguments can be written for it.
  virtual std::optional<Launch> launch_arguments(const Scenario& /*scenario*/) const { return {}; }
  virtual std::optional<Launch> serve_command(const Scenario& /*scenario*/,
                                              ServingEngine /*engine*/) const {
    return {};
  }

 protected:
  // The kind of evidence that its measured step times count as.
  virtual Evidence step_evidence(const Job& /*job*/) const { return Evidence::kStepTimes; }
};

// A workload's own settings, where Job has no member for them.
template <class Own>
Own& own_settings(Scenario& scenario) {
  std::any& own = scenario.job.own[typeid(Own)];
  return own.has_value() ? std::any_cast<Own&>(own) : own.emplace<Own>();
}

template <class Own>
Own own_settings(const Job& job) {
  const auto own = job.own.find(typeid(Own));
  return own != job.own.end() ? std::any_cast<Own>(own->second) : Own{};
}

}  // namespace rackcast
