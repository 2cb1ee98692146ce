
#include "studies/run/metrics.h"

#include <fmt/format.h>

#include "studies/plan/plan.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

struct ListedDesign {
  const Plan& plan;
  const Trial& trial;
  std::string reason = {};
  Constraint relaxed = Constraint::kElapsed;
  const Result* result = nullptr;

  double figure(Constraint constraint) const { return trial.figures[constraint]; }
  const Cluster& cluster() const { return trial.scenario.value().cluster; }
  bool rented() const { return trial.scenario.value().costs.gpu_hour.has_value(); }
};

using Designs = std::vector<ListedDesign>;
using D = const ListedDesign&;

Designs frontier_designs(const Plan& plan) {
  Designs all;
  for (const Trial& trial : plan.frontier) all.push_back({plan, trial});
  return all;
}

Designs rejected_designs(const Plan& plan) {
  Designs all;
  for (const auto& [trial, reason] : plan.rejected) all.push_back({plan, trial, reason});
  return all;
}

Designs relaxed_designs(const Plan& plan) {
  Designs all;
  for (const auto& [limit, trial] : plan.relaxations) all.push_back({plan, trial, "", limit});
  return all;
}

Designs chosen_designs(const Plan& plan) {
  Designs all;
  for (std::size_t i = 0; i < plan.results.size(); ++i)
    all.push_back({.plan = plan, .trial = plan.chosen[i], .result = &plan.results[i]});
  return all;
}

// clang-format off
void declare_name(const Metrics<ListedDesign>& design) {
  design("candidate", [](D d) { return d.plan.names[d.trial.design.offering]; }, "The node or the offer");
  design("design", [](D d) { return design_text(d.trial, d.plan); }, "In words");
}

void declare_variant(const Metrics<ListedDesign>& design, bool in_json) {
  design("oversubscription", [](D d) { return d.cluster().fabric.taper(0); }, "Of the leaves").in_json = in_json;
  design("power_limit_w", [](D d) { return d.cluster().gpu.power_limit; }, "Of each GPU").in_json = in_json;
}

// A service trades a latency against a cost of its work, under the keys that its workload gives.
void declare_service_figures(const Metrics<ListedDesign>& design) {
  const auto service = design.group("", "", [](D d) { return d.plan.serving; });
  service("replicas", [](D d) { return d.trial.scenario.value().job.training.copies; }, "Of a service");
  for (const WorkloadModel* workload : workloads()) {
    if (!workload->is_service()) continue;
    const Wording wording = workload->view().wording();
    const auto own = service.object("", [workload](D d) { return &workload_for(d.trial.scenario.value().job) == workload ? &d : nullptr; });
    own(std::string(wording.time.design_key), [](D d) { return Seconds{d.figure(Constraint::kElapsed)}; }, std::string(wording.time.axis));
    own(std::string(wording.cost.design_key), [](D d) { return d.figure(Constraint::kCost); }, std::string(wording.cost.axis));
  }
}

void declare_design(const Metrics<ListedDesign>& design) {
  declare_name(design);
  design("nodes", [](D d) { return d.trial.scenario ? d.cluster().nodes : d.trial.design.nodes; }, "With the spares. The keys below are left out if the job cannot run on them");
  const auto run = design.group("", "", [](D d) { return d.trial.scenario.has_value(); });
  run("node", [](D d) { return d.cluster().node.name; }, "The node's name");
  run("gpus", [](D d) { return d.cluster().installed_gpus(); }, "In the cluster");
  declare_variant(run, true);
  run("days", [](D d) { return when(!d.plan.serving, d.figure(Constraint::kElapsed) / kDay.value); }, "The median run; null for a service").heading("Time", Metric::Format::kDays);
  run("per_run", [](D d) { return when(!d.plan.serving, d.figure(Constraint::kCost)); }, "Its cost, likewise");
  run("capex", [](D d) { return d.rented() ? 0 : d.figure(Constraint::kCapital); }, "0 if it is rented");
  run("energy_kwh", [](D d) { return when(!d.plan.serving, d.figure(Constraint::kEnergy) / 3.6e6); }, "The run's, likewise");
  run("facility_provisioned_w", [](D d) { return Watts{d.figure(Constraint::kSitePower)}; }, "The supply that the site needs");
  run("racks", [](D d) { return std::llround(d.figure(Constraint::kRacks)); }, "In all");
  run("least_rack_w", [](D d) { return Watts{d.figure(Constraint::kRackPower)}; }, "The least that a rack must give");
  run("meets_limits", [](D d) { return d.trial.meets(d.plan.limits); }, "All of them");
  run("ties", [](D d) { return ties(d.trial, d.plan); }, "It meets them, and is the plan or within the error of it");
  declare_service_figures(run);
  run("rented", &ListedDesign::rented, "It has no capital").not_in_json();
  run("energy_j", [](D d) { return d.figure(Constraint::kEnergy); }, "Of the run, or of a million units of a service's work").not_in_json();
  run("is_best", [](D d) { return !d.plan.chosen.empty() && d.trial.design == d.plan.chosen.front().design; }, "It is the plan").not_in_json();
}

void declare_plan(const Metrics<Plan>& plan) {
  declare_version(plan);
  plan("verdict", &plan_verdict, "The answer in words");
  plan("minimize", &Plan::least, "`cost`, `time` or `energy`");
  plan("currency", [](const Plan& p) { return p.costs.currency; }, "Of every price but those inside `results` and `nearest`");
  const auto limits = plan.group("limits", "Each is null where there is none");
  const auto limit = [&](const char* key, Constraint constraint, double unit) {
    limits(key, [=](const Plan& p) { return when(std::isfinite(p.limits[constraint]), p.limits[constraint] / unit); }, fmt::format("`{}`", limit_key(constraint)));
  };
  limit("deadline_days", Constraint::kElapsed, kDay.value);
  limit("budget", Constraint::kCapital, 1);
  limit("facility_w", Constraint::kSitePower, 1);
  limit("it_w", Constraint::kItPower, 1);
  limit("racks", Constraint::kRacks, 1);
  limit("rack_w", Constraint::kRackPower, 1);
  plan("tried", &Plan::tried, "Designs that were bounded or simulated");

  const auto frontier = plan.list("frontier", &frontier_designs, "Fastest first, each cheaper than the last. They meet every limit but perhaps the deadline");
  declare_design(frontier);
  const auto like_frontier = [&](const Metrics<ListedDesign>& design) { design.group("", "").like(frontier); };
  const auto rejected = plan.list("rejected", &rejected_designs, "Each other candidate at its best, and the winner's neighbours");
  like_frontier(rejected);
  rejected("reason", &ListedDesign::reason, "Why it lost");
  const auto relax = plan.list("relax", &relaxed_designs, "If nothing meets the limits: designs that would, with one limit raised");
  like_frontier(relax);
  relax("key", [](D d) { return limit_key(d.relaxed); }, "The limit");
  relax("factor", [](D d) { return d.figure(d.relaxed) / d.plan.limits[d.relaxed]; }, "By which to raise it");
  plan.object("nearest", &Plan::nearest_result, "If nothing meets the limits, what comes nearest").like(run_schema().metrics());
  const auto chosen = plan.list("results", &chosen_designs, "Designs that meet every limit, best first");
  chosen.object("", &ListedDesign::result).like(run_schema().metrics());
  declare_name(chosen);
  declare_variant(chosen, false);
  like_frontier(plan.object("plan", [](const Plan& p) { return p.chosen.empty() ? std::nullopt : std::optional(ListedDesign{p, p.chosen.front()}); }, "The first of `results`, in brief; null if there is none"));
  plan("workload", [](const Plan& p) { return workload_for({.workload = p.workload}).info().name; }, "As in a run");
}
// clang-format on

}  // namespace

const Schema<Plan>& plan_schema() {
  static const Schema<Plan> kSchema("plan", declare_plan, view_of);
  return kSchema;
}

}  // namespace rackcast
