// From offers and jobs to comparisons.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "scenario/calibration_file.h"
#include "scenario/reader.h"
#include "scenario/settings.h"
#include "scenario/spec.h"
#include "studies/compare/compare.h"

namespace rackcast {
namespace {

// The keys that define the job itself, and not the hardware or the way it is run.
std::map<std::string, std::string> work_of(const Scenario& scenario) {
  const std::set<std::string> how{"model.name",
                                  "model.preset",
                                  "training.gpus",
                                  "training.dataset_size",
                                  "training.grad_precision",
                                  "training.fp8_scaling",
                                  "training.dropout",
                                  "rl.rollout_gpus",
                                  "rl.rollout_tp",
                                  "inference.mode",
                                  "inference.replicas",
                                  "inference.memory_utilization",
                                  "prefill.workers",
                                  "prefill.tp",
                                  "prefill.pp",
                                  "prefill.attention_dp",
                                  "prefill.ep"};
  std::map<std::string, std::string> keys;
  for (const auto& [key, value] : resolved_settings(scenario)) {
    if ((says_what_is_run(key) && !how.contains(key)) || key == "software.tuning")
      keys[key] = value.text();
  }
  return keys;
}

void warn_of_different_jobs(const std::vector<ComparedOffer>& compared, Issues& issues) {
  const auto first = work_of(compared.front().result.value().scenario);
  for (const ComparedOffer& offer : compared) {
    auto own = work_of(offer.result.value().scenario);
    for (const auto& [key, value] : first) own.try_emplace(key, "none");
    std::vector<std::string> differences;
    for (const auto& [key, value] : own) {
      const std::string other = first.contains(key) ? first.at(key) : "none";
      if (value != other && differences.size() < 3)
        differences.push_back(fmt::format("{} is {} against {}", key, value, other));
    }
    if (differences.empty()) continue;
    issues.push_back(warning(
        "different_jobs", "",
        fmt::format(
            "the jobs differ, so this is not like for like: in {} and {}, {}; --job gives all "
            "offers one job",
            offer.name, compared.front().name, fmt::join(differences, ", "))));
  }
}

// Its issues, and whether it is over its own budget or that of a job's file.
Issues with_budget(const Result& result, const std::vector<Document>& jobs) {
  Issues issues = result.issues;
  const Costs& costs = result.scenario.costs;
  std::optional<double> budget = result.scenario.goal.budget;
  for (const Document& job : jobs) {
    if (const Entry* stated = job.find("plan.budget"); stated != nullptr && !budget)
      budget = stated->value.number();
  }
  const double outlay = costs.gpu_hour ? result.site.bill.chosen.per_run : result.site.bill.capex;
  if (budget && outlay > *budget) {
    issues.push_back(warning(
        "over_budget", "plan.budget",
        fmt::format("it takes {}, {} over the budget of {}", figure::money(costs, outlay),
                    figure::money(costs, outlay - *budget), figure::money(costs, *budget))));
  }
  return issues;
}

// An offer that cannot run the job becomes a row with its reason, unless no offer can.
std::vector<ComparedOffer> run_offers(const std::vector<Document>& offers, const Document* job,
                                      const Work& work) {
  std::vector<ComparedOffer> compared;
  std::optional<InputError> refusal;
  for (const std::string& title : distinct_titles(offers)) {
    ScenarioSpec spec(offers[compared.size()]);
    ComparedOffer& offer = compared.emplace_back(ComparedOffer{title, {}, {}});
    if (job != nullptr) {
      spec = spec.running(ScenarioSpec(*job));
      spec.resolve({.needs_job = false});
    }
    try {
      offer.result = run(spec.resolve(), {.work = work});
    } catch (const InputError& error) {
      if (job == nullptr) throw;
      offer.refusal = refusal.emplace(error).brief();
    }
  }
  if (refusal && std::none_of(compared.begin(), compared.end(),
                              [](const ComparedOffer& e) { return e.result.has_value(); }))
    throw InputError(*refusal);
  return compared;
}

}  // namespace

std::vector<std::string> distinct_titles(const std::vector<Document>& documents) {
  std::multiset<std::string> all;
  for (const Document& document : documents) all.insert(title_of(document));
  std::vector<std::string> titles;
  for (Document document : documents) {
    const std::string title = title_of(document);
    document.entries.erase("name");
    titles.push_back(all.count(title) == 1 ? title
                                           : fmt::format("{} ({}, offer {})", title,
                                                         title_of(document), titles.size() + 1));
  }
  return titles;
}

Comparisons compare_offers(const std::vector<Document>& offers, const std::vector<Document>& jobs,
                           const Work& work) {
  if (offers.size() < 2)
    throw InputError("a comparison needs at least two offers", "name another scenario file");
  const SharedError shared = shipped_calibration().shared_error;
  Comparisons found;
  std::vector<Comparison>& comparisons = found.jobs;
  if (jobs.empty()) {
    std::vector<ComparedOffer> compared = run_offers(offers, nullptr, work);
    warn_of_different_jobs(compared, found.issues);
    comparisons.push_back(rank_offers("", std::move(compared), shared));
  }
  for (const Document& job : jobs) {
    if (job.has_table("node") || job.has_table("gpu") || job.has_table("cluster")) {
      found.issues.push_back(
          warning("no_effect", "",
                  fmt::format("only the job is taken from {}, and not its hardware, site or prices",
                              title_of(job))));
    }
    comparisons.push_back(rank_offers(title_of(job), run_offers(offers, &job, work), shared));
  }

  std::set<std::string> said;
  for (const Comparison& comparison : comparisons) {
    for (const ComparedOffer& offer : comparison.entrants) {
      for (Issue issue : offer.result ? with_budget(*offer.result, jobs) : Issues{}) {
        issue.message =
            fmt::format("{}{}: {}", offer.name,
                        comparisons.size() > 1 ? ", on " + comparison.job : "", issue.message);
        if (issue.severity == Severity::kWarning && said.insert(issue.message).second)
          found.issues.push_back(issue);
      }
    }
  }
  return found;
}

}  // namespace rackcast
