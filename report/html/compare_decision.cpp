// Which offer to take.
#include <fmt/format.h>

#include <set>

#include "report/html/job_decision.h"
#include "report/html/study_sections.h"

namespace rackcast::html {
namespace {

double work_per_dollar(const Field& run) {
  for (const auto& [key, value] : run["efficiency"].members()) {
    if (key.ends_with("_per_dollar") && value) return value.number();
  }
  return 0;
}

Alternatives offer_rows(const JobOffers& job, bool several_jobs) {
  Alternatives table{several_jobs ? job.name : "", {}};
  const double best = work_per_dollar(job.offers.front().run);
  for (const auto& [name, run] : job.offers) {
    const double own = work_per_dollar(run);
    const std::vector<std::string> cautions = plain_issues(run, false);
    const bool over = std::count(cautions.begin(), cautions.end(), plain_issue("over_budget")) > 0;
    table.rows.push_back(option_cells(name, run,
                                      listed({table.rows.empty()    ? "does the most for the money"
                                              : own > 0 && best > 0 ? dearer_by(best / own)
                                                                    : "costs more",
                                              over ? plain_issue("over_budget") : ""},
                                             "; ")));
  }
  return table;
}

// One job's contest between its first two offers.
void weigh_margin(const Field& job, const JobOffers& offers, bool several_jobs,
                  Decision& decision) {
  if (!job["runner_up"]) return;
  const auto& [name, run] = offers.offers.at(1);
  const double ratio = job["cost_ratio"].number();
  decision.rival = {{name, run},
                    ratio,
                    std::pair(job["cost_ratio_low"].number(), job["cost_ratio_high"].number())};
  const Field even = job[is_rented(run) ? "break_even_gpu_hour" : "break_even_capex"];
  decision.grounds.push_back(
      fmt::format("The next best{}, {}, {}; it would {}.", several_jobs ? " at " + offers.name : "",
                  name, dearer_by(ratio),
                  even ? fmt::format("win at a price below {}{}", money(run, even),
                                     is_rented(run) ? " a GPU-hour" : "")
                       : "lose even if it were free"));
  decision.doubts.push_back(
      job["too_close_to_call"].flag()
          ? fmt::format("The choice is too close to call: the error in the speeds could put {} "
                        "ahead. Have both vendors run your work, or choose on price and service.",
                        name)
          : fmt::format("The choice holds across the likely error in the speeds: {} stays at "
                        "least {} dearer.",
                        name, figure::percent(job["cost_ratio_low"].number() - 1)));
}

}  // namespace

Decision compare_decision(const Field& comparison) {
  const std::vector<JobOffers> jobs = jobs_of(comparison);
  const std::vector<Field> contests = comparison["jobs"].items();
  const bool several = jobs.size() > 1;
  // Of several jobs, the closest contest is the one that could change the choice.
  const auto lead = [&](std::size_t job) {
    return std::tuple(!contests[job]["winner"], !contests[job]["runner_up"],
                      contests[job]["cost_ratio"].number());
  };
  std::size_t shown = 0;
  std::set<std::string> winners;
  std::vector<std::string> each;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (lead(job) < lead(shown)) shown = job;
    const std::string winner = contests[job]["winner"].text();
    winners.insert(winner);
    each.push_back(fmt::format("{} at {}", winner.empty() ? "none" : winner, jobs[job].name));
  }
  Decision decision{"Offers compared" + (several ? "" : phrase(": {}", jobs[0].name)),
                    jobs[shown].offers};
  for (const JobOffers& job : jobs) decision.alternatives.push_back(offer_rows(job, several));
  const auto& [name, run] = decision.options.front();
  if (!works(run)) {
    cannot_work(decision, "Order none of these: no offer can do the work.", name);
    return decision;
  }
  decision.headline =
      winners.size() > 1
          ? fmt::format("No offer is best at every job: {}.", listed(each, "; "))
          : fmt::format("{} {}{}: {}.",
                        contests[shown]["too_close_to_call"].flag() ? "Lean to" : "Choose", name,
                        several ? ", which is ahead at every job" : "", order_of(run));
  if (winners.size() > 1)
    decision.grounds.push_back(fmt::format("With {}, you {}.", name, order_of(run)));
  decision.grounds.insert(decision.grounds.end(), {whole_cost(run), plainly(run).outcome});
  weigh_margin(contests[shown], jobs[shown], several, decision);
  if (!is_rented(run) && other_tenure_ratio(run) < 1)
    decision.grounds.push_back(against_other_tenure(run));
  decision.doubts.push_back(doubt_of_use(run));
  for (const Field& issue : comparison["issues"].items()) {
    if (issue["code"].text() != "different_jobs") continue;
    decision.doubts.push_back(capitalised(plain_issue("different_jobs")) + ".");
    break;
  }
  decision.on_alternatives =
      "They are ranked by the cost of the same work, so a dearer cluster that does more may win.";
  return decision;
}

}  // namespace rackcast::html
