#include "studies/search/search.h"

#include "sim/parallel_for.h"
#include "workloads/registry.h"

namespace rackcast {

Search search(const Scenario& scenario, const SearchOptions& options) {
  const Choices choices = choose_layouts(scenario, options);
  Search found{std::vector<Result>(choices.best.size()), choices.considered};
  found.frontier = workload_for(scenario.job).frontier(scenario, options.work);

  share_out(found.results.size(), options.work, "simulating the best",
            [&](std::size_t i, const Work& own) {
              // A runner-up is reviewed as it stands. The winner's remedies may move its layout.
              Scenario one = choices.best[i];
              if (i > 0) one.chosen = {};
              const bool explains = i == 0 || options.explains_all;
              found.results[i] =
                  run_in(explains ? Depth::kExplained : Depth::kRow, one,
                         {options.explains_all ? own.jobs : options.work.jobs, own.progress});
              found.results[i].scenario.chosen = choices.best[i].chosen;
            });
  // The layouts were ranked by `folded` on a healthy cluster, and `full` may reorder them.
  const auto in_full = [](const Result& result) { return result.engine != Engine::kFolded; };
  if (std::any_of(found.results.begin(), found.results.end(), in_full)) {
    std::stable_sort(found.results.begin(), found.results.end(),
                     [](const Result& a, const Result& b) {
                       return a.step && (!b.step || a.step->time < b.step->time);
                     });
  }
  return found;
}

}  // namespace rackcast
