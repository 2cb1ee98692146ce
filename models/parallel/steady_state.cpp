#include "models/parallel/steady_state.h"

#include <cmath>

#include "sim/engine.h"

namespace rackcast {
namespace {

constexpr int kThirdRound = 2;

// Two rounds' times may each have been moved by the engine's tolerance.
bool same_time(Seconds a, Seconds b) {
  return std::abs((a - b).value) <= 2 * sim::kTimeTolerance.value;
}

}  // namespace

bool tends_to_settle(const StepGraph& step) {
  for (const Lane& lane : step.lanes) {
    for (const Route* route : lane.routes.values) {
      if (route != nullptr && route->leaves_scale_up) return false;
    }
  }
  const Job& job = step.job;
  const Parallel& p = job.parallel;
  return !job.shards_within_step() && p.schedule != Schedule::kGpipe &&
         (p.vpp == 1 || job.microbatches() % p.pp == 0);
}

std::optional<Seconds> settled_length(const StepGraph& step, const sim::Timeline& timeline,
                                      int played) {
  const int pp = step.job.parallel.pp;
  std::array<std::vector<sim::TaskId>, 2> rounds;
  Seconds input;
  for (sim::TaskId task = 0; task < step.places.size(); ++task) {
    const int place = step.places[task].microbatch - kThirdRound * pp;
    if (place >= 0 && place < 2 * pp) rounds.at(place < pp ? 0 : 1).push_back(task);
    if (step.places[task].microbatch >= 0) continue;
    const Label* label = step.label_of(task);
    if (label != nullptr && label->activity == Activity::kInput) input = timeline.end[task];
  }
  const auto& [third, fourth] = rounds;
  if (third.empty() || third.size() != fourth.size()) return std::nullopt;
  const Seconds period = timeline.end[fourth.front()] - timeline.end[third.front()];
  for (std::size_t i = 0; i < third.size(); ++i) {
    if (step.graph.tasks()[third[i]].tag != step.graph.tasks()[fourth[i]].tag ||
        !same_time(timeline.end[third[i]] + period, timeline.end[fourth[i]]))
      return std::nullopt;
  }
  const int microbatches = step.job.microbatches();
  const Seconds length = timeline.length + period * (1.0 * (microbatches - played) / pp);
  // The next batch loads beside the passes, and may take longer than they do.
  if (input >= timeline.length || input * (1.0 * microbatches / played) >= length)
    return std::nullopt;
  return length;
}

}  // namespace rackcast
