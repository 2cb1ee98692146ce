// Offers side by side, on one job.
#pragma once

#include "models/calibration.h"
#include "studies/merit.h"

namespace rackcast {

struct Entrant {
  std::string name;
  std::optional<Result> result;
  std::string refusal;  // if there is no result

  // Empty unless it can work.
  std::optional<Merit> merit() const {
    return result && result->obstacles.empty() ? merit_of(*result) : std::nullopt;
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
  // The runner-up's capital, or its rent for a GPU-hour, and that at which it would tie. That is
  // not above zero if it would lose even free.
  double price = 0;
  double break_even = 0;

  bool too_close() const { return cost_ratio * band.low <= 1; }
};

struct Contest {
  std::string job;
  std::vector<Entrant> entrants;  // most work for the money first; last, those that cannot work
  std::optional<Margin> margin;   // if two can work
};

Contest judge(std::string job, std::vector<Entrant> entrants, const SharedError& shared);

// An 80% band for the ratio of two results' speeds.
Band difference_band(const Result& a, const Result& b, const SharedError& shared);

}  // namespace rackcast
