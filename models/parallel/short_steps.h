// A steady pipeline repeats every round of microbatches, so a long step follows from short ones.
#pragma once

#include <memory>

#include "models/parallel/step_player.h"

namespace rackcast {

// The microbatches of the two short steps.
std::pair<int, int> short_lengths(const Job& job);

// The job's step, from short ones. Empty if it has to be played whole. `player` may be used up.
std::optional<Step> from_short_steps(std::unique_ptr<StepPlayer>& player, int jobs);

}  // namespace rackcast
