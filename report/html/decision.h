// What an answer comes to for those who sign the order: a choice, and what lost to it. Its words
// name no scenario key, and nothing of machine learning.
#pragma once

#include "report/html/words.h"

namespace rackcast::html {

// The best of the others, where the choice is one of cost.
struct Rival {
  NamedRun option;
  double cost_ratio = 1;  // for the same work, its cost over the chosen one's
  // That ratio, if the chosen one is at the slow and the fast end against it. Without it, the two
  // are slower or faster together.
  std::optional<std::pair<double, double>> speed_band = {};
};

struct Alternatives {
  std::string title;  // of the job, if there are several
  std::vector<Record> rows;
};

struct Decision {
  std::string title;
  NamedRuns options;  // runs or shared clusters: the chosen one first, or else the nearest
  std::string headline = {};
  std::vector<std::string> grounds = {};  // sentences
  std::vector<std::string> doubts = {};   // of the choice; each option has its own besides
  std::optional<Rival> rival = {};
  std::vector<Alternatives> alternatives = {};
  std::string on_alternatives = {};
  bool stands = true;  // false if nothing meets the limits

  Field chosen() const { return options.empty() ? Field{} : options.front().run; }
};

Decision run_decision(const Field& run);
Decision search_decision(const Field& search);
Decision compare_decision(const Field& comparison);
Decision plan_decision(const Field& plan);
Decision fleet_decision(const Field& fleet);
Decision fleets_decision(const Field& study);

// plain_words.cpp. A result is a run or a shared cluster.
bool is_shared(const Field& result);
bool is_rented(const Field& result);  // all of it
PlainWords plainly(const Field& result);
std::string span_of_years(double years);  // "5 years"
// "1,024 GPUs in 128 servers (DGX H100)"
std::string servers_text(double nodes, double gpus, const std::string& node);
std::string plain_wait(const Field& seconds);  // "31.5 min", or "at once"
// "commit to renting SERVERS for 3 years, at $1.51M a year: $4.54M, used or not"
std::string commitment(const Field& result, const std::string& servers, double term_s,
                       double yearly);
// "Over 5 years it costs $82.1M, at present value."
std::string whole_cost(const Field& result);
// An issue's code as a clause: "the hall has too few racks". Empty if it is only for engineers.
std::string plain_issue(std::string_view code);
// Those of its issues that are obstacles, or else the warnings; each clause once.
std::vector<std::string> plain_issues(const Field& result, bool obstacles);
// Its first obstacle, or the first limit that it breaks.
std::string plain_obstacle(const Field& result);
// "costs 13% more for the same work"
std::string dearer_by(double ratio);

}  // namespace rackcast::html
