// The cost of one simulation, in this process. bench/run adds that of whole commands.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "scenario/reader.h"
#include "sim/simgrid/client.h"
#include "studies/run/run.h"

namespace rackcast {
namespace {

// The flagship example on this many GPUs, with the same work for each.
Scenario flagship(std::int64_t gpus) {
  return read_scenario(load_document(
      RACKCAST_SOURCE_DIR "/configs/examples/llama3-70b-superpod.toml",
      {fmt::format("cluster.gpus={}", gpus), fmt::format("training.global_batch={}", 2 * gpus)}));
}

// The step, with its breakdown, its power and its busiest links.
void simulate(benchmark::State& state, Engine engine) {
  if (engine == Engine::kSimgrid && !sim::find_simgrid_worker())
    return state.SkipWithError("SimGrid is not installed");
  const Scenario scenario = flagship(state.range(0));
  Seconds time;
  for ([[maybe_unused]] const auto iteration : state)
    time = simulate_step(scenario.job, scenario.cluster, {.engine = engine}).time;
  state.counters["step_s"] = time.value;
}

// The step's time alone, as searches and fits ask for it.
void time_only(benchmark::State& state) {
  const Scenario scenario = flagship(state.range(0));
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(step_time(scenario.job, scenario.cluster));
  }
}

// All of a result but its bottlenecks: the step, memory, the site, the whole run and the bill.
void whole_result(benchmark::State& state) {
  const Scenario scenario = flagship(state.range(0));
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(run(scenario, {.bottlenecks = false}));
}

// The same without the design review, which simulates the job again on other fabrics.
void unreviewed_result(benchmark::State& state) {
  const Scenario scenario = flagship(state.range(0));
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(run(scenario, {.bottlenecks = false, .advice = false}));
}

BENCHMARK(unreviewed_result)->Arg(1024)->Arg(131072)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(whole_result)
    ->Arg(1024)
    ->Arg(4096)
    ->Arg(16384)
    ->Arg(131072)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(time_only)->Arg(1024)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(simulate, folded, Engine::kFolded)
    ->Arg(512)
    ->Arg(1024)
    ->Arg(131072)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(simulate, full, Engine::kFull)
    ->Arg(512)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(simulate, simgrid, Engine::kSimgrid)
    ->Arg(512)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast

BENCHMARK_MAIN();
