// Offers side by side, on one job.
#pragma once

#include "scenario/calibration.h"
#include "studies/run/efficiency.h"

namespace rackcast {

struct ComparedOffer {
  std::string name;
  std::optional<Result> result;
  std::string refusal;  // if there is no result

  // Empty if the offer cannot run the job.
  std::optional<Efficiency> merit() const {
    return result && result->obstacles.empty() ? efficiency_of(*result) : std::nullopt;
  }
};

// The winner against the runner-up.
struct Margin {
  double cost_ratio = 1;   // for the same work, the runner-up's cost over the winner's
  Band band;               // of that ratio, from the error of their speeds
  double speed_ratio = 1;  // the winner's over the runner-up's
  double hourly_ratio = 1;
  // Where the faster of the two gains the most time.
  Activity gained_in = Activity::kCompute;
  // `price` is the runner-up's capital, or its rent for a GPU-hour. `break_even` is the price at
  // which it would tie: zero or less if it would lose even when free.
  double price = 0;
  double break_even = 0;

  bool too_close() const { return cost_ratio * band.low <= 1; }
};

struct Comparison {
  std::string job;
  std::vector<ComparedOffer>
      entrants;                  // most work for the money first; those that cannot work last
  std::optional<Margin> margin;  // if two can work
};

Comparison rank_offers(std::string job, std::vector<ComparedOffer> offers,
                       const SharedError& shared);

// An 80% band for the ratio of two results' speeds.
Band difference_band(const Result& a, const Result& b, const SharedError& shared);

// One comparison for each job.
struct Comparisons {
  std::vector<Comparison> jobs;
  Issues issues = {};
};

// Their names, told apart where they are the same.
std::vector<std::string> distinct_titles(const std::vector<Document>& documents);

// With `jobs`, every offer runs each of them in place of its own.
Comparisons compare_offers(const std::vector<Document>& offers, const std::vector<Document>& jobs,
                           const Work& work);

// Whether a bill prices its nodes by an estimate, and not by a quote.
bool has_estimated_nodes(const std::vector<CostLine>& lines);

// The answer in a few sentences, for one job and for them all.
std::string job_verdict(const Comparison& comparison);
std::string comparison_verdict(const std::vector<Comparison>& comparisons);

const Schema<Comparisons>& compare_schema();

}  // namespace rackcast
