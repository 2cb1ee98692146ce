// Results and their issues, for a reader who knows money and not machine learning.
#include <fmt/format.h>

#include <map>

#include "report/fleet_words.h"
#include "report/html/decision.h"
#include "text/setting.h"

namespace rackcast::html {
namespace {

PlainWords fleet_plainly(const Field& fleet) {
  const Field queue = fleet["queue"];
  const bool queued = queue["queued_jobs"].number() > 0;
  const Field wait = queue["wait_p90_s"];
  const auto has = [&](std::initializer_list<std::string_view> tenures) {
    const std::vector<Field> pools = fleet["pools"].items();
    return std::any_of(pools.begin(), pools.end(), [&](const Field& pool) {
      return pool["nodes"].number() > 0 && among(pool["tenure"].text(), tenures);
    });
  };
  const Field load = fleet["scenario"].probe("queue.load");
  std::vector<std::string> outcome{
      has({"owned"}) ? "That includes running what you already own." : "",
      load.number() > 0 && load.number() != 1
          ? fmt::format("The demand is taken to be {:g} times today's.", load.number())
          : "",
      has({"owned", "bought", "committed"})
          ? fmt::format("The GPUs that you own or commit to are {} busy.",
                        percent(queue["utilization"]))
          : "",
      !queued             ? ""
      : wait.number() > 0 ? fmt::format("Nine jobs in ten start within {}.", words::wait(wait))
                          : "Nine jobs in ten start at once."};
  std::vector<std::string> spread;
  if (const std::string low = words::wait(queue["wait_p90_low_s"]),
      high = words::wait(queue["wait_p90_high_s"]);
      queued && low != high)
    spread.push_back(fmt::format("With luck alone, that wait runs from {} to {}.", low, high));
  if (queued) {
    spread.emplace_back(
        "Slower work lengthens the waits more than the bill. Real queues also have holds and "
        "outages: on public records, waits were two to three "
        "times the simulated ones.");
  }
  // Of the jobs with a deadline, the one with the least time to spare.
  Field tightest;
  const auto share = [](const Field& job) {
    return job["end_days"].number() / job["deadline_days"].number();
  };
  for (const Field& demand : fleet["demands"].items()) {
    if (demand["end_days"] && demand["deadline_days"] &&
        (!tightest || share(demand) > share(tightest)))
      tightest = demand;
  }
  if (tightest) {
    outcome.push_back(fmt::format("The job \"{}\" ends after {}, against a deadline of {}.",
                                  tightest["name"].text(), days(tightest["end_days"]),
                                  days(tightest["deadline_days"])));
    spread.push_back(fmt::format("Eight times in ten, \"{}\" ends after {} to {}.",
                                 tightest["name"].text(), days(tightest["end_days_low"]),
                                 days(tightest["end_days_high"])));
  }
  return {listed(outcome, " "), "a year's work", fleet["cost.per_year"].number(),
          listed(spread, " "), queued ? plain_wait(wait) : ""};
}

}  // namespace

bool is_shared(const Field& result) { return result.probe("kind").text() == "fleet"; }

bool is_rented(const Field& result) {
  return is_shared(result) ? !result["site"] : static_cast<bool>(result["scenario.cost.gpu_hour"]);
}

PlainWords plainly(const Field& result) {
  return is_shared(result) ? fleet_plainly(result) : result.view().plainly(result);
}

std::string span_of_years(double years) {
  const std::string number = fmt::format("{:.3g}", years);
  return number + (number == "1" ? " year" : " years");
}

std::string servers_text(double nodes, double gpus, const std::string& node) {
  constexpr double kMostInServer = 16;
  return fmt::format("{} in {} ({})", figure::counted(gpus, "GPU"),
                     figure::counted(nodes, gpus > nodes * kMostInServer ? "rack" : "server"),
                     node);
}

std::string plain_wait(const Field& seconds) {
  return seconds.number() > 0 ? words::wait(seconds) : "at once";
}

std::string commitment(const Field& result, const std::string& servers, double term_s,
                       double yearly) {
  const double years = term_s / kYear.value;
  return fmt::format("commit to renting {} for {}, at {} a year: {}, used or not", servers,
                     span_of_years(years), money(result, yearly), money(result, yearly * years));
}

std::string whole_cost(const Field& result) {
  if (!is_shared(result) && is_rented(result) && result["cost.term_s"].number() == 0) {
    return fmt::format("You pay only for the hours used; at {} use for {}, they would come to {}.",
                       percent(result["scenario.cost.utilization"]),
                       span_of_years(result["cost.years"].number()),
                       money(result, result["cost.npv"]));
  }
  return fmt::format("Over {} it costs {} in all{}.", span_of_years(result["cost.years"].number()),
                     money(result, result["cost.npv"]),
                     result["cost.discount_rate"].number() > 0 ? ", at present value" : "");
}

std::string plain_issue(std::string_view code) {
  static const std::map<std::string_view, std::string_view> kClauses{
      {"oom", "the GPUs have too little memory for the work"},
      {"host_oom", "the servers have too little memory for the work"},
      {"overloaded", "it cannot keep up with the demand"},
      {"no_pool", "some of the work fits none of its servers"},
      {"never_ends", "a job needs more of it than is ever free"},
      {"step_cannot_finish", "the work cannot finish on it"},
      {"rack_limit", "its equipment needs more power, space, floor or cooling than a rack has"},
      {"too_few_racks", "the hall has too few racks for it"},
      {"site_power", "the site's electrical supply is too small for it"},
      {"it_power", "it needs more power than the hall's lease gives"},
      {"circuit_limit", "the hall's circuits are too weak for it"},
      {"weak_supplies", "its power supplies are too weak"},
      {"feed_lost", "it stops when one of the hall's power feeds is lost"},
      {"storage_full", "its storage is too small"},
      {"no_progress", "it fails too often for the work to advance"},
      {"refused", "as it is described, it cannot run this work"},
      {"over_budget", "it is over the budget"},
      {"wait_too_long", "jobs wait longer than the limit"},
      {"deadline_missed", "a job misses its deadline"},
      {"service_short", "a service falls short while servers are in repair"},
      {"jobs_too_large", "some jobs are too large for it"},
      {"limit_in_doubt", "it meets a wait or a deadline with little to spare"},
      {"demand_waits", "one kind of work waits longer than the limit"},
      {"outlasts_period", "a job runs on past the period that was costed"},
      {"unvalidated", "no measured run is like this one, so the error may be larger than stated"},
      {"memory_near_limit",
       "the work may need more memory than the GPUs have, and so have to be run in a slower way"},
      {"doubtful_value", "a figure that was given looks like a slip"},
      {"different_jobs", "the offers were not given the same work or the same terms"},
      {"sites_as_one_hall", "the link between the sites is not priced"},
      {"idle_gpus", "the work leaves some of the GPUs idle"},
      {"domain_not_filled", "the work leaves some of the GPUs idle"},
      {"batch_moved", "the job was changed a little to suit this size of cluster"},
      {"slow_tokens", "answers come more slowly than people read"},
      {"requests_too_long", "some requests are too long to be answered"},
      {"weak_fp64", "these GPUs are slow at the arithmetic that the work needs"},
      {"stack_rule", "the software would not start the work as it is described"},
      {"thermal_throttling", "the hall is too warm for the GPUs to run at full speed"},
      {"power_capped", "the GPUs are held below their full power, to suit the racks"},
      {"peak_near_limit", "a rack may draw more than its position gives"},
      {"no_spare_supply", "a server slows or stops if one of its power supplies fails"},
      {"weight_estimated", "the floor has a limit, and the servers' weight is only estimated"},
      {"ramp_limit", "its draw changes faster than the utility allows"},
      {"air_cooling_limit", "a rack gives off more heat than most halls remove by air"},
      {"awaiting_repairs", "the work often waits for repairs, for want of spare servers"}};
  const auto found = kClauses.find(code);
  return found == kClauses.end() ? "" : std::string(found->second);
}

std::vector<std::string> plain_issues(const Field& result, bool obstacles) {
  std::vector<std::string> clauses;
  for (const Field& issue : result["issues"].items()) {
    const std::string clause = plain_issue(issue["code"].text());
    if ((issue["severity"].text() == "obstacle") == obstacles && !clause.empty() &&
        std::count(clauses.begin(), clauses.end(), clause) == 0)
      clauses.push_back(clause);
  }
  return clauses;
}

std::string plain_obstacle(const Field& result) {
  const std::string first = result.probe("reason").text();
  const std::vector<std::string> obstacles = plain_issues(result, true);
  if (!obstacles.empty()) return obstacles.front();
  for (const Field& issue : result["issues"].items()) {
    if (issue["message"].text() == first) return plain_issue(issue["code"].text());
  }
  return plain_issue("refused");
}

std::string dearer_by(double ratio) {
  if (std::abs(ratio - 1) < 5e-4) return "costs the same for the same work";
  if (ratio >= 3)
    return fmt::format("costs {} times as much for the same work", figure::plain(ratio));
  return fmt::format("costs {} {} for the same work", figure::percent(std::abs(ratio - 1)),
                     ratio > 1 ? "more" : "less");
}

}  // namespace rackcast::html
