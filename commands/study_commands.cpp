// The commands that simulate a job.

#include <fmt/format.h>

#include "commands/fleet_answers.h"
#include "commands/handlers.h"
#include "commands/option_value.h"
#include "report/export/trace.h"
#include "scenario/reader.h"
#include "sim/simgrid/client.h"
#include "studies/collective/tuning.h"
#include "workloads/registry.h"

namespace rackcast::ask {

namespace {

std::optional<Engine> engine_in(const Arguments& arguments) {
  if (arguments.engine.empty()) return {};
  const Engine engine = option_value("--engine", arguments.engine, codec::Choice<Engine>::read);
  if (engine == Engine::kSimgrid && !sim::find_simgrid_worker()) {
    throw InputError(
        "--engine simgrid needs the rackcast-simgrid worker, and it is not beside this program",
        "install SimGrid (apt-get install libsimgrid-dev) and build again, or name the worker in "
        "RACKCAST_SIMGRID");
  }
  return engine;
}

}  // namespace

Response run(const Request& request) {
  const Arguments& arguments = request.arguments;
  RunOptions options{
      .engine = engine_in(arguments), .bottlenecks = arguments.bottlenecks, .work = request.work};
  Scenario scenario = read_scenario(request.scenario());
  const WorkloadInfo& info = workload_for(scenario.job).info();
  if (!info.uses_engines &&
      (!arguments.trace.empty() || options.engine.value_or(Engine::kFolded) != Engine::kFolded)) {
    const std::string unused = fmt::format(
        "--trace and --engine are for a step of training, and have no effect on {}", info.activity);
    if (request.refuses_unused_options) throw InputError(unused, "leave them out");
    warn(scenario, "no_effect", "", unused);
  }
  Response response;
  if (!arguments.trace.empty()) {
    options.step.inspect = [&](const StepGraph& step, const sim::Timeline& timeline) {
      response.files = {{arguments.trace, trace_event_json(trace_of(step, timeline))}};
    };
  }
  if (request.work.progress)
    options.step.progress = [&](double share) {
      request.work.progress("simulating the step", share);
    };
  options.step.memory_budget = request.memory_budget;

  Result result = rackcast::run(scenario, options);
  const int microbatches = result.scenario.job.microbatches();
  if (!response.files.empty() && result.step && result.step->microbatches_played < microbatches) {
    add_issue(
        result,
        warning("trace_shortened", "",
                fmt::format(
                    "the trace shows {} of the {} microbatches; the rest repeat the steady state",
                    result.step->microbatches_played, microbatches)));
  }
  response.answer = answer_of(result);
  return response;
}

Response search(const Request& request) {
  const Arguments& arguments = request.arguments;
  return {answer_search(request.scenario(), {.top = arguments.top > 0 ? arguments.top : kUsualTop,
                                             .exhaustive = arguments.exhaustive,
                                             .work = request.work,
                                             .explains_all = !request.text_only})};
}

Response sweep(const Request& request) {
  const Arguments& arguments = request.arguments;
  const std::vector<Axis> axes = parse_axes(arguments.points, arguments.vary);
  if (const std::size_t points = sweep_points(request.scenario(), axes);
      points > kMostPointsHeld && request.print) {
    const SweepOutputs outputs{arguments.json ? request.print : nullptr, !arguments.csv.empty(),
                               !arguments.html.empty()};
    return {.answer = stream_sweep(request.scenario(), axes, points, outputs, request.work),
            .printed = arguments.json};
  }
  const SweepOptions options{request.work, arguments.json || !arguments.html.empty()};
  return {answer_sweep(request.scenario(), axes, sweep_rows(request.scenario(), axes, options))};
}

Response compare(const Request& request) {
  return {answer_compare(request.scenarios, request.jobs, request.work)};
}

Response plan(const Request& request) {
  return {plan_answer(request.scenario(), request.work,
                      {request.arguments.exhaustive, !request.text_only})};
}

Response fleet(const Request& request) { return {answer_fleet(request.scenario(), request.work)}; }

Response collective(const Request& request) {
  const Arguments& arguments = request.arguments;
  const Collective op = option_value("--op", arguments.op, codec::Choice<Collective>::read);
  std::vector<Bytes> sizes;
  sizes.reserve(arguments.sizes.size());
  for (const std::string& text : arguments.sizes)
    sizes.push_back(option_value("--bytes", text, read_message_size));
  option_value("--algorithm", arguments.algorithm,
               [&](const Value& /*value*/) { check_nccl_algo(arguments.algorithm); });
  return {answer_collective(request.scenario(), op, sizes, arguments.algorithm)};
}

}  // namespace rackcast::ask
