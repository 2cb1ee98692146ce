// One size of a shared cluster, played through its seeded trials.
#pragma once

#include "models/fleet/outcome.h"
#include "studies/fleet/profiles.h"

namespace rackcast {

// What a plan chooses.
struct FleetDesign {
  std::vector<int> nodes;  // of each pool
  int rented_percent = 0;  // of the peak of each service that does not state its own

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes its implied 0 for a pointer
  auto operator<=>(const FleetDesign&) const = default;
};

// In seconds. A percentile lies between the two nearest jobs' waits.
struct Waits {
  std::size_t jobs = 0;
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
};
Waits waits_of(std::vector<double> waits);

struct PlayedTrial {
  std::uint64_t seed = 0;
  std::vector<fleet::Arrival> arrivals;
  fleet::Outcome outcome;
  Waits waits = {};
  std::vector<double> demand_p90 = {};  // of each one's waits
  double utilization = 0;
  // The share of the work that it keeps up with, if its queue grows without end; else 1.
  double carried = 1;
};

// Frees its arrivals and their fates.
void forget_jobs(PlayedTrial& trial);

fleet::ClusterModel model_of(const ProfiledFleet& all, const FleetDesign& design,
                             const std::vector<Scenario>& pools);

// The shortest waits first. Only the median one keeps its arrivals and their fates.
std::vector<PlayedTrial> play_trials(const ProfiledFleet& all, const fleet::ClusterModel& model,
                                     const Work& work);

// The pools that are paid for whether they are used or not; or else all of them.
bool counts_as_capacity(const fleet::ClusterModel& model, std::size_t pool);

}  // namespace rackcast
