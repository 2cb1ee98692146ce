// What a cluster gives for its money and its power, whatever the work.
#pragma once

#include "studies/run.h"

namespace rackcast {

struct Merit {
  std::string_view unit;  // of work: "token"
  double per_second = 0;  // through checkpoints and failures
  double cost_per_hour = 0;
  double usd_rate = 1;
  Watts draw;  // at the meter

  double per_dollar() const { return per_second * 3600 / (cost_per_hour / usd_rate); }
  double per_joule() const { return per_second / draw.value; }
};

// Empty if no work gets done.
std::optional<Merit> merit_of(const Result& result);

// The job has a length, and would get to the end of it.
inline bool ends(const Result& result) {
  return result.site.run && result.scenario.job.training.tokens > 0;
}

}  // namespace rackcast
