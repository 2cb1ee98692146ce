// The layouts that a search chooses among.
#pragma once

#include "models/scenario.h"

namespace rackcast {

// A count of GPUs, and the keys that a search may choose. A space holds 100,000, so the other keys
// are left to the job.
class LayoutCandidate {
 public:
  LayoutCandidate(int on_gpus, const Parallel& p)
      : gpus(on_gpus),
        tp_(p.tp),
        cp_(p.cp),
        pp_(p.pp),
        vpp_(p.vpp),
        ep_(p.ep),
        micro_batch_(p.micro_batch),
        zero_(static_cast<std::uint8_t>(p.zero)),
        schedule_(static_cast<std::uint8_t>(p.schedule)),
        recomputed_(static_cast<std::uint8_t>(p.recompute.kind)),
        recomputed_share_(p.recompute.share) {}

  // To the job whose space it is in.
  void apply(Job& job) const {
    job.training.gpus = gpus;
    Parallel& p = job.parallel;
    p.tp = tp_;
    p.cp = cp_;
    p.pp = pp_;
    p.vpp = vpp_;
    p.ep = ep_;
    p.micro_batch = micro_batch_;
    p.zero = zero_;
    p.schedule = static_cast<Schedule>(schedule_);
    p.recompute = {static_cast<RecomputeKind>(recomputed_), recomputed_share_};
  }

  int gpus;

 private:
  int tp_, cp_, pp_, vpp_, ep_, micro_batch_;
  std::uint8_t zero_, schedule_, recomputed_;
  double recomputed_share_;
};

// The valid layouts that differ from the job's only in the free keys, and use only what its stack
// supports. They break none of the stack's rules, or as few as the other keys allow.
std::vector<Parallel> candidate_layouts(const Scenario& scenario, const FreeKeys& free);

// The most GPUs, up to the job's, that some candidate layout divides: whole nodes, or part of one.
// Zero if there is no such count.
int most_gpus_divided(Scenario scenario);

// The candidate layouts on the job's own GPUs; or, if only a smaller count lets it keep more of its
// stack's rules, on the largest such count.
std::vector<LayoutCandidate> own_space(const Scenario& scenario);

// Where the scenario lets GPUs stand idle, the counts that the job may shrink to, largest first:
// whole nodes, or part of one. None leaves half of the GPUs idle.
std::vector<int> smaller_counts(const Scenario& scenario, int than);

// The candidate layouts on one of those counts. Empty if they break more rules than `own` does.
std::vector<LayoutCandidate> smaller_space(const Scenario& scenario, int gpus,
                                           const LayoutCandidate& own);

// The candidate layouts on the job's GPUs and, where the scenario lets some stand idle, on fewer.
std::vector<LayoutCandidate> search_space(const Scenario& scenario);

}  // namespace rackcast
