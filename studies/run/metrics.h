// The metrics of a run's result.
#pragma once

#include "models/facility/sensitivity.h"
#include "studies/run/run.h"
#include "text/field.h"

namespace rackcast {

const Schema<Result>& run_schema();

// Its parts about the hall, the whole run and the bill.
void declare_site_metrics(const Metrics<Result>& run);
// Of those, the power, the racks and the circuits.
void declare_hall_metrics(const Metrics<Result>& run);

// What stands in each rack and what feeds it, which only a page or a shared cluster's result gives.
// It reads the result's inventory and its scenario's facility alone.
const Schema<Result>& hall_sheet_schema();

// Parts of its `cost` that a shared cluster has too.
struct Accounts {
  Ledger ledger;
  const Costs& terms;
  WorkDoubts work;
};
void declare_finance(const Metrics<Accounts>& cost);
void declare_cost_items(const Metrics<CostLine>& item);

// The warnings, and then the obstacles.
Issues ordered_issues(Issues issues);

// `issues`, for an answer that has its own.
template <class Answer>
void declare_issues(const Metrics<Answer>& answer) {
  declare_issue(answer.list(
      "issues", [](const Answer& it) { return ordered_issues(it.issues); },
      "The warnings and the obstacles, with [their codes](issues.md)"));
}

// Declares one of a study's results. `Entry` has an optional `result` and, where that is empty, a
// `refusal`. A refused entry has the keys of a run, with empty values.
template <class Entry>
void declare_entry(const Metrics<Entry>& entry) {
  using E = const Entry&;
  const Metrics<Result> run = entry.object("", &Entry::result);
  run.like(run_schema().metrics());
  run.metric().blank_if_absent = true;
  const Metrics<Entry> refused = entry.group("", "", [](E it) { return !it.result; });
  refused(
      "format", [](E) { return kFormat; }, "");
  refused(
      "version", [](E) { return release_version(); }, "");
  refused(
      "obstacles", [](E it) { return std::vector{it.refusal}; }, "");
  declare_issue(refused.list(
      "issues", [](E it) { return Issues{obstacle("refused", "", it.refusal)}; }, ""));
  entry(
      "reason",
      [](E it) -> std::optional<std::string> {
        if (!it.result) return it.refusal;
        return it.result->obstacles.empty() ? std::nullopt
                                            : std::optional(it.result->obstacles.front());
      },
      "Its first obstacle");
}

// "parallel.tp = 8", for each key in which the alternative differs from the scenario.
KeyValues changes(const Scenario& scenario, const Alternative& alternative);

}  // namespace rackcast
