#include "workloads/layouts.h"

#include "models/serving/replica.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

void declare_layout(const Metrics<Job>& layout) {
  using J = const Job&;

  const auto sizes = layout.object("", &Job::parallel);
  sizes("tp", &Parallel::tp, "Tensor-parallel size").csv();
  sizes("pp", &Parallel::pp, "Pipeline stages").csv();
  sizes("vpp", &Parallel::vpp, "Chunks on each stage").csv();
  sizes("cp", &Parallel::cp, "Context-parallel size").csv();
  sizes("ep", &Parallel::ep, "Expert-parallel size").csv();
  layout(
      "dp",
      [](J job) {
        const ServiceModel* service = workload_for(job).service();
        return service != nullptr ? service->replicas(job) : workload_for(job).laid_out(job).dp();
      },
      "Data-parallel size; a service's replicas")
      .csv();
  layout(
      "micro_batch", [](J job) { return job.parallel.micro_batch; }, "Samples in a microbatch")
      .csv();
  layout(
      "microbatches", [](J job) { return workload_for(job).laid_out(job).microbatches(); },
      "In a step, for each replica");
  layout(
      "zero", [](J job) { return job.parallel.zero; }, "ZeRO level")
      .csv();
  layout(
      "recompute", [](J job) { return codec::Recomputation::write(job.parallel.recompute); },
      "Its kind, or the share of the layers")
      .csv();
  layout(
      "schedule", [](J job) { return job.parallel.schedule; }, "Of the pipeline")
      .csv();
  layout("layers_per_chunk", &layers_per_chunk, "In the order of the model");
  layout(
      "attention_dp",
      [](J job) { return when(workload_for(job).is_service(), attention_groups(job.parallel)); },
      "A served model's attention groups, in each replica")
      .optional();
  layout(
      "other_pool",
      [](J job) {
        const std::string pool = workload_for(job).other_pool(job);
        return when(!pool.empty(), pool);
      },
      "In words: a prefill pool, or RL's rollout workers")
      .optional();
}

}  // namespace

Cluster healthy(Cluster cluster) {
  cluster.faults.clear();
  cluster.fabric.routing = Routing::kAdaptive;
  cluster.placement = Placement::kPacked;
  return cluster;
}

Choices choose_layouts(const Scenario& scenario, const SearchOptions& options) {
  return workload_for(scenario.job).choose_layouts(scenario, options);
}

Scenario with_layout(Scenario scenario, const Work& work) {
  if (!any(scenario.free) && !scenario.search.any_count) return scenario;
  return std::move(choose_layouts(scenario, {.work = work}).best.front());
}

const Schema<Job>& layout_schema() {
  static const Schema<Job> kSchema("layout", declare_layout);
  return kSchema;
}

std::string layout_text(const Job& job) {
  return workload_for(job).view().layout(layout_schema().read(job));
}

bool is_indivisible_for_dp(int gpus, const Training& training) {
  return training.global_batch % (gpus >> std::countr_zero(static_cast<unsigned>(gpus))) != 0;
}

}  // namespace rackcast
