#include "studies/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/hardware/kernel_time.h"
#include "studies/review.h"

namespace rackcast {
namespace {

// About the memory model's median error.
constexpr double kMemoryError = 0.05;

double share_of_peak(const Job& job, const Gpu& gpu, Seconds step) {
  if (job.workload != Workload::kPhases)
    return step_flops(job) / step / (gpu.peak(job.training.precision) * job.training.gpus);
  Seconds at_peak;
  for (const WorkPhase& phase : job.phases) {
    at_peak +=
        kernel_cost(Sweep{{}, Flops{phase.flops}, phase.precision, phase.matrix}, gpu, {}).at_peak *
        phase.repeats;
  }
  return at_peak / step / job.training.gpus;
}

void add_step(Result& result, const RunOptions& options) {
  const Job& job = result.scenario.job;
  const Cluster& cluster = result.scenario.cluster;
  StepOptions step_options = options.step;
  step_options.engine = result.engine;
  const Step& step =
      result.step ? *result.step : result.step.emplace(simulate_step(job, cluster, step_options));
  if (!result.service) {
    result.throughput = {job.training.tokens_per_step() / step.time.value,
                         job.training.global_batch / step.time.value,
                         share_of_peak(job, cluster.gpu, step.time)};
  }
  const Site& site = result.site = plan_site(result.scenario, step);
  result.warnings.insert(result.warnings.end(), site.warnings.begin(), site.warnings.end());
  result.obstacles.insert(result.obstacles.end(), site.obstacles.begin(), site.obstacles.end());
  if (options.bottlenecks.value_or(result.engine == Engine::kFolded)) {
    result.bottlenecks =
        result.service
            ? find_serving_bottlenecks(result.scenario, result.service->batch)
            : find_bottlenecks(result.scenario, step.time, result.engine, options.work.jobs);
  }

  // Traffic that passes hide behind their kernels is not shared out in the step.
  const auto overloaded =
      std::find_if(step.busiest_links.begin(), step.busiest_links.end(),
                   [](const LinkUse& link) { return link.utilization > 1.001; });
  if (overloaded != step.busiest_links.end()) {
    result.warnings.push_back(
        fmt::format("overlapped traffic would fill {} to {:.0f}%, so the real step is longer; turn "
                    "the overlap off for a bound",
                    overloaded->name, 100 * overloaded->utilization));
  }
  if (!step.exact) {
    result.warnings.emplace_back(
        "the ranks of a stage are not all placed alike, so each stage ran at the pace of its "
        "worst-placed ranks; --engine full plays them all");
  }
  if (step.ranks_per_island < cluster.node.island()) {
    result.warnings.push_back(
        fmt::format("the job takes {} of each domain's {} GPUs, which its groups divide",
                    step.ranks_per_island, cluster.node.island()));
  }
}

void add_design_warnings(Result& result) {
  const Cluster& cluster = result.scenario.cluster;
  const Parallel& parallel = result.scenario.job.parallel;
  const FabricShape shape = fabric_shape(cluster);
  if (shape.tiers == 3 && shape.pods * shape.pod_up() > shape.cores * cluster.fabric.switch_ports) {
    result.warnings.push_back(fmt::format(
        "three tiers of {}-port switches cannot join {} pods: each core counted here has {} "
        "ports, so is a chassis or a further two tiers",
        cluster.fabric.switch_ports, shape.pods, shape.pods * shape.pod_up() / shape.cores));
  }
  if (parallel.zero >= 2 && parallel.pp > 1) {
    result.warnings.push_back(fmt::format(
        "in a pipeline, ZeRO {} keeps a stage's weights and gradients whole during the step, so "
        "it saves no more memory than ZeRO 1",
        parallel.zero));
  }
  const double fill = result.memory.peak() / result.memory.capacity;
  if (std::abs(fill - 1) < kMemoryError && !result.service) {
    result.warnings.push_back(
        fmt::format("memory is {:.0f}% full, which is within the model's error of {}fitting",
                    100 * fill, result.memory.fits() ? "not " : ""));
  }
}

}  // namespace

Scenario with_layout(Scenario scenario, const Work& work) {
  if (!any(scenario.free) && !scenario.search.any_count) return scenario;
  return std::move(choose_layouts(scenario, {.work = work}).best.front());
}

Result run(const Scenario& scenario, const RunOptions& options) {
  Result result;
  result.scenario = with_layout(scenario, options.work);
  const Job& job = result.scenario.job;
  const Cluster& cluster = result.scenario.cluster;
  result.engine = options.engine.value_or(engine_for(cluster));
  result.warnings = result.scenario.warnings;
  result.fabric = summarize_fabric(cluster);
  if (job.serves()) {
    result.engine = Engine::kFolded;
    add_service(result);
  } else {
    result.flops_per_step = step_flops(job);
    result.memory = peak_memory(job, cluster.gpu);
  }
  if (!result.memory.fits() && !job.serves()) {
    result.obstacles.push_back(fmt::format(
        "it does not fit in memory: the fullest GPU needs {:.1f} GiB, which is {:.1f} GiB more "
        "than its {:.1f} GiB",
        result.memory.peak() / kGiB, (result.memory.peak() - result.memory.capacity) / kGiB,
        result.memory.capacity / kGiB));
    if (options.advice && job.workload != Workload::kPhases)
      result.nearest = nearest_fit(result.scenario);
  }
  add_design_warnings(result);

  try {
    add_step(result, options);
  } catch (const Infeasible& cut) {
    result.obstacles.emplace_back(cut.what());
  }
  if (options.advice) result.findings = review(result);
  return result;
}

}  // namespace rackcast
