#include "models/parallel/steady_state.h"

#include <algorithm>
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

Settling settling_of(const StepGraph& step, const sim::Timeline& timeline, int played) {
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
  if (third.empty() || third.size() != fourth.size()) return {};
  const Seconds period = timeline.end[fourth.front()] - timeline.end[third.front()];
  Settling settling;
  bool alike = true;
  for (std::size_t i = 0; i < third.size(); ++i) {
    const Label* label = step.label_of(third[i]);
    if (label != step.label_of(fourth[i])) return {};
    const Seconds own = timeline.end[fourth[i]] - timeline.end[third[i]];
    alike = alike && same_time(own, period);
    if (label != nullptr && label->kind == Label::Kind::kPass)
      settling.longest_round = std::max(settling.longest_round, own);
  }
  const int microbatches = step.job.microbatches();
  const Seconds length = timeline.length + period * (1.0 * (microbatches - played) / pp);
  // The next batch loads beside the passes, and may take longer than they do.
  if (input >= timeline.length || input * (1.0 * microbatches / played) >= length) return {};
  if (alike) settling.length = length;
  return settling;
}

}  // namespace rackcast
