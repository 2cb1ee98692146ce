// The layouts that a search chooses among.
#pragma once

#include "models/scenario.h"
#include "workloads/training/layout_list.h"

namespace rackcast {

// The valid layouts that differ from the job's only in the free keys, and use only what its stack
// supports. They break none of the stack's rules, or as few as the other keys allow.
std::vector<Parallel> candidate_layouts(const Scenario& scenario, const FreeKeys& free);

// The most GPUs, up to the job's, that some candidate layout divides: whole nodes, or part of one.
// Zero if there is no such count.
int most_gpus_divided(Scenario scenario);

// The candidate layouts on the job's own GPUs; or, if only a smaller count lets it keep more of its
// stack's rules, on the largest such count.
LayoutList own_space(const Scenario& scenario, int jobs = 1);

// Where the scenario lets GPUs stand idle, the counts that the job may shrink to, largest first:
// whole nodes, or part of one. None leaves half of the GPUs idle.
std::vector<int> smaller_counts(const Scenario& scenario, int than);

// The candidate layouts on one of those counts. Empty if they break more rules than `own` does.
LayoutList smaller_space(const Scenario& scenario, int gpus, const LayoutCandidate& own);

// The candidate layouts on the job's GPUs and, where the scenario lets some stand idle, on fewer.
LayoutList whole_space(const Scenario& scenario);
// The same, in the form that release 0.1 gave.
std::vector<LayoutCandidate> search_space(const Scenario& scenario);

}  // namespace rackcast
