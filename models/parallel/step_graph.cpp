#include "models/parallel/step_graph.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "models/parallel/stage_writer.h"

namespace rackcast {

StepGraph::StepGraph(const Job& of_job, const Cluster& on_cluster, bool all_ranks)
    : StepGraph(of_job, Stages(of_job), on_cluster, all_ranks) {}

StepGraph::StepGraph(const Job& of_job, Stages its_stages, const Cluster& on_cluster,
                     bool all_ranks)
    : job(of_job),
      cluster(on_cluster),
      stages(std::move(its_stages)),
      network(cluster, all_ranks),
      map(cluster, job.training.gpus, group_spans(job)),
      ranks(all_ranks ? every_rank(job.stage_ranks(), lockstep_ranks(job))
                      : folded_ranks(job.stage_ranks(), group_spans(job), cluster, network, map)),
      traffic(cluster, network, map, ranks, derating_of(job.stack, cluster), graph),
      prices(job, cluster, stages) {
  traffic.fold_local_links(local_ranks(ranks, group_spans(job), cluster, map));
  for (int stage = 0; stage < job.parallel.pp; ++stage) {
    const std::vector<Lane> own = prices.lanes(stage, ranks, map, network, traffic);
    lanes.insert(lanes.end(), own.begin(), own.end());
  }
}

namespace {

// Of a stage's lanes together: the tasks of one piece of a pass, and the sends that follow a pass.
struct TaskCounts {
  double pieces;
  double sends;
};

double tasks_of(const Job& job, TaskCounts each, int microbatches) {
  const Parallel& parallel = job.parallel;
  const double blocks = job.model.layers + 2;
  const double phases = parallel.splits_backward() ? 3 : 2;
  const double pieces = job.shards_within_step() ? blocks : job.chunks();
  const double sends = parallel.pp > 1 ? 2.0 * job.chunks() * each.sends : 0;
  const double collectives = job.shards_within_step() ? 3 * blocks * (parallel.tp + 2) : 0;
  return microbatches * (each.pieces * phases * pieces + sends + collectives) +
         2 * blocks * (each.pieces + parallel.tp + 2);
}

}  // namespace

double task_estimate(const Job& job, RankSet ranks, int microbatches) {
  return tasks_of(job, {1.0 * ranks.lanes(), ranks.folded ? 1.0 : ranks.window}, microbatches);
}

double StepGraph::tasks_for(int microbatches) {
  TaskCounts each{0, 0};
  for (const Lane& lane : lanes) {
    int beside = 0;
    for (const Route* route : lane.routes.values) {
      if (route == nullptr) continue;
      beside += paced().contends(*route) ? 1 : 0;
      each.pieces += route->leaves_scale_up ? 1 : 0;
    }
    each.pieces += beside > 0 ? 3 + beside : 1;
  }
  each.pieces /= job.parallel.pp;
  for (const std::span<Route> kind : traffic.laid(0, Coupling::kRank)) {
    each.sends = std::max(each.sends, static_cast<double>(std::count_if(
                                          kind.begin(), kind.end(), std::mem_fn(&Route::played))));
  }
  return tasks_of(job, each, microbatches);
}

void StepGraph::lay_routes() {
  if (!sms_.empty()) return;
  sms_.resize(lanes.size());
  for (sim::ResourceId& sm : sms_) sm = graph.add_resource(kSmCapacity);
  traffic.set_sm_holds(sms_, job.stack.overlap_tax * kSmCapacity);

  const int pp = job.parallel.pp;
  for (int stage = 0; stage < pp; ++stage) {
    const auto lay = [&](const std::vector<DataCollective>& collectives) {
      for (const DataCollective& collective : collectives)
        traffic.lay(stage, collective.groups, collective.message, Coupling::kGroup);
    };
    std::optional<Parameters> laid;
    for (int chunk = stage; chunk < job.chunks(); chunk += pp) {
      for (const Bucket& bucket : buckets_of(job, stages, chunk)) {
        if (std::exchange(laid, bucket.parameters) == bucket.parameters) continue;
        lay(gather_weights(job, bucket.parameters));
        lay(reduce_gradients(job, bucket.parameters, true));
      }
    }
    const bool wraps = job.parallel.vpp > 1 || job.model.tied_embeddings;
    for (const int shift : {1, -1}) {
      if (pp == 1 || (!wraps && (stage + shift < 0 || stage + shift == pp))) continue;
      traffic.lay(stage, {job.stage_ranks(), pp},
                  {Collective::kSendRecv, boundary_activations(job)}, Coupling::kRank, shift);
    }
  }
}

void StepGraph::fold(const std::function<void(int)>& at_least) {
  lay_routes();
  twins = fold_twins(job.parallel.pp, graph.capacities(), traffic, lanes, sms_, at_least);
}

PacedTraffic& StepGraph::paced() {
  if (!paced_) paced_.emplace(stages, lanes, traffic, graph);
  return *paced_;
}

void StepGraph::add_step(int microbatches) {
  lay_routes();
  graph.clear_tasks();
  labels.clear();
  places.clear();
  const auto tasks = static_cast<std::size_t>(tasks_for(microbatches));
  graph.reserve(tasks, 3 * tasks);
  places.reserve(tasks);

  Handoffs handoffs(job.chunks(), microbatches, {.window = lanes_of_stage()});
  std::vector<StageWriter> writers;
  std::vector<sim::TaskId> finished;
  writers.reserve(job.parallel.pp);
  for (int stage = 0; stage < job.parallel.pp; ++stage) {
    writers.emplace_back(*this, stage, sms_, handoffs).write(microbatches);
  }
  handoffs.connect(graph);

  // Tied embeddings live at both ends of the pipeline, which swap their gradients.
  if (job.model.tied_embeddings && job.parallel.pp > 1) {
    const std::array ends{writers.front().finished(), writers.back().finished()};
    const sim::TaskId both = graph.join(ends);
    finished.push_back(writers.front().swap_embedding_gradients(both, -1));
    finished.push_back(writers.back().swap_embedding_gradients(both, 1));
  }
  for (StageWriter& writer : writers) finished.push_back(writer.finished());
  finished.push_back(writers.front().load_next_batch(microbatches));
  const sim::TaskId barrier = graph.join(finished);
  for (StageWriter& writer : writers) writer.end_at(barrier);
}

}  // namespace rackcast
