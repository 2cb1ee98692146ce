// A layout search in this process, on one core and on two: the command's work, less starting it,
// reading the scenario and printing.
#include <benchmark/benchmark.h>

#include "scenario/reader.h"
#include "sim/parallel_for.h"
#include "studies/search/search.h"

namespace rackcast {
namespace {

Scenario deepseek() {
  return read_scenario(load_document(RACKCAST_SOURCE_DIR "/bench/search-deepseek.toml"));
}

Search search_on(const Scenario& scenario, int jobs) {
  return search(scenario, {.top = 5, .work = {jobs}, .explains_all = false});
}

void search_on_cores(benchmark::State& state) {
  const Scenario scenario = deepseek();
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(search_on(scenario, static_cast<int>(state.range(0))));
}

// They share nothing, so this shows the most that the machine's second core can give.
void two_searches_at_once(benchmark::State& state) {
  const Scenario scenario = deepseek();
  for ([[maybe_unused]] const auto iteration : state)
    parallel_for(2, 2,
                 [&](std::size_t /*copy*/) { benchmark::DoNotOptimize(search_on(scenario, 1)); });
}

BENCHMARK(search_on_cores)->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(two_searches_at_once)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast
