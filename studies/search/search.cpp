#include "studies/search/search.h"

#include <numeric>

#include "sim/parallel_for.h"
#include "workloads/registry.h"

namespace rackcast {

Search search(const Scenario& scenario, const SearchOptions& options) {
  const Choices choices = choose_layouts(scenario, options);
  Search found{{}, choices.considered};
  found.frontier = workload_for(scenario.job).frontier(scenario, options.work);

  std::vector<Result> results(choices.best.size());
  share_out(results.size(), options.work, "simulating the best",
            [&](std::size_t i, const Work& own) {
              // Only the remedies of the one that was ranked first may move its layout.
              Scenario one = choices.best[i];
              if (i > 0) one.chosen = {};
              results[i] = run_briefly(one, own);
              if (options.explains_all) explain(results[i], {.work = own});
            });
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  // The layouts were ranked by `folded` on a healthy cluster, and `full` may reorder them.
  const auto in_full = [](const Result& result) { return result.engine != Engine::kFolded; };
  if (std::any_of(results.begin(), results.end(), in_full)) {
    std::stable_sort(order.begin(), order.end(), [&](std::size_t i, std::size_t j) {
      const std::optional<Step>& a = results[i].step;
      const std::optional<Step>& b = results[j].step;
      return a && (!b || a->time < b->time);
    });
  }
  if (!options.explains_all) explain(results[order.front()], {.work = options.work});
  for (const std::size_t i : order)
    found.results.emplace_back(std::move(results[i])).scenario.chosen = choices.best[i].chosen;
  return found;
}

}  // namespace rackcast
