#include "models/parallel/step_floor.h"

#include "models/parallel/algorithms.h"
#include "models/parallel/memory.h"
#include "models/parallel/step.h"
#include "models/parallel/step_constants.h"

namespace rackcast {
namespace {

// However a group lies, no more of it than fills a domain shares the bytes that leave one. With
// fewer NICs than GPUs, a member may get more than its share of them.
Seconds least_fabric_wire(Groups groups, const Message& message, const Job& job,
                          const Cluster& cluster) {
  const int local = ceil_div(cluster.node.domain_gpus(), groups.stride);
  if (groups.size <= local || cluster.node.nics < cluster.node.gpus ||
      message.op == Collective::kAllReduce)
    return {};
  const GroupShape shape{groups.size, ceil_div(groups.size, local), local};
  const Pattern pattern =
      choose_algorithm(message, shape, cluster).pattern(message, shape, cluster);
  return message.size * pattern.remote / nic_share(cluster) /
         derating_of(job.stack, cluster).of(message, true, shape.islands);
}

// A lower bound on a send between two stages. Where a stage fills a row of leaves, all its sends
// share their uplinks.
Seconds least_send(const Job& job, const Cluster& cluster) {
  const Node& node = cluster.node;
  if (job.stage_ranks() < node.domain_gpus() || node.nics < node.gpus)
    return job.stack.pipeline_sync;
  const Message message{Collective::kSendRecv, boundary_activations(job)};
  const GroupShape shape{2, 2, 1};
  Bandwidth rate = nic_share(cluster);
  if (cluster.fabric.taper(0) > 1 && node.domain_gpus() <= kLargestFilledDomain) {
    const FabricShape fabric = fabric_shape(cluster);
    const int row = fabric.ports_per_leaf_row();
    if (fabric.tiers > 1 && (job.stage_ranks() % row == 0 || job.stage_ranks() >= 2 * row))
      rate = std::min(rate,
                      Network(cluster, false).capacity({LinkType::kLeafPool}) / fabric.leaf_down);
  }
  const Seconds wire = message.size / rate / job.stack.fabric_rate;
  const Pattern pattern =
      choose_algorithm(message, shape, cluster).pattern(message, shape, cluster);
  return job.stack.pipeline_sync + wire + collective_delay(pattern, shape, wire, cluster);
}

// A lower bound on an exchange's time. It is loose unless every group is sure to map onto the links
// in the same way. `island` is the job's ranks in each domain, where that is known.
ExchangeTime least_time(Groups groups, const Message& message, const Job& job,
                        const Cluster& cluster, std::optional<int> island = {}) {
  const Node& node = cluster.node;
  if (node.domain_gpus() <= kLargestFilledDomain) island = node.domain_gpus();
  const int domain = island.value_or(node.domain_gpus());
  const bool bridged = node.scale_up_domain > 1 && node.scale_up_domain != node.domain_gpus();
  if (groups.size == 1 || bridged || cluster.fabric.sites > 1) return {};
  const bool send = message.op == Collective::kSendRecv;
  GroupShape shape{groups.size, 1, groups.size, node.scale_up_domain != node.domain_gpus()};
  if (groups.span() > domain) {
    // Only some of a node's sends leave it, so they do not share its NICs evenly.
    if (!island || (send && node.nics < node.gpus) || groups.span() % domain != 0 ||
        !nested(groups.stride, domain))
      return {{}, least_fabric_wire(groups, message, job, cluster)};
    shape.local = std::max(domain / groups.stride, 1);
    shape.islands = groups.size / shape.local;
  } else if (node.domain_gpus() <= kLargestFilledDomain && domain % groups.span() != 0) {
    return {};
  }
  if (send) shape = {2, std::min(shape.islands, 2), shape.islands > 1 ? 1 : 2, shape.over_pcie};
  const Pattern pattern =
      choose_algorithm(message, shape, cluster).pattern(message, shape, cluster);
  const Seconds wire =
      idle_wire(pattern, message.size, shape, cluster) /
      derating_of(job.stack, cluster).of(message, pattern.remote > 0, shape.islands);
  return {collective_delay(pattern, shape, wire, cluster), wire};
}

// The busiest stage's passes, plus the time for a microbatch to reach that stage and come back.
template <class LatenciesOf>
Seconds pipeline_floor(const Job& job, const Stages& stages, LatenciesOf latencies_of) {
  Seconds floor;
  Seconds way;
  for (int stage = 0; stage < job.parallel.pp; ++stage) {
    BlockLatencies& latencies = latencies_of(stage);
    const auto pass = [&](int chunk, Phase phase) {
      Seconds time;
      for (const int block : stages.chunks[chunk]) time += latencies.block(block, phase).duration;
      return time;
    };
    Seconds busy;
    for (int chunk = stage; chunk < job.chunks(); chunk += job.parallel.pp) {
      for (const Phase phase : all_of_enum<Phase>()) busy += pass(chunk, phase);
    }
    floor = std::max(floor, way + busy * job.microbatches());
    way += pass(stage, Phase::kForward);
    if (!job.parallel.splits_backward()) way += pass(stage, Phase::kBackward);
  }
  return floor;
}

Parameters first_stage_parameters(const Job& job, const Stages& stages) {
  Parameters held;
  for (int chunk = 0; chunk < job.chunks(); chunk += job.parallel.pp) {
    const Parameters own = stages.parameters(stages.chunks[chunk]);
    held = {held.dense + own.dense, held.expert + own.expert, held.frozen + own.frozen};
  }
  return held;
}

// A lower bound on the time for which data-parallel collectives move bytes. An all-reduce's
// algorithm depends on the size of each bucket, so it is left out.
Seconds least_wire(const std::vector<DataCollective>& collectives, const Job& job,
                   const Cluster& cluster) {
  Seconds sum;
  for (const DataCollective& each : collectives) {
    if (each.message.op != Collective::kAllReduce)
      sum += least_time(each.groups, each.message, job, cluster).wire;
  }
  return sum;
}

// Traffic takes some of the SMs from the passes beside it.
Seconds added_by(Seconds traffic, Seconds beside, const Job& job) {
  return std::max(traffic - beside, traffic * job.stack.overlap_tax * job.stack.named[kRailTax]);
}

}  // namespace

Seconds sharding_waits(const Job& job, const Cluster& cluster, Parameters held, Seconds passes) {
  const int gathers = job.parallel.zero == 3 ? job.microbatches() : 1;
  return added_by(
      least_wire(gather_weights(job, held), job, cluster) * gathers +
          least_wire(reduce_gradients(job, held, false), job, cluster) * job.microbatches(),
      job.software.overlap_dp ? passes : Seconds{}, job);
}

Seconds step_time_floor(const Job& job, const Cluster& cluster) {
  return stages_time_floor(job, Stages(job), cluster);
}

Seconds stages_time_floor(const Job& job, const Stages& stages, const Cluster& cluster) {
  const StepGraph graph(job, stages, cluster, false);
  const double updated = sharded_parameters(job, first_stage_parameters(job, graph.stages));
  return graph.lanes.front().pricing->optimizer(updated).duration * kFloorSafety +
         pipeline_floor(job, graph.stages,
                        [&](int stage) -> BlockLatencies& { return *graph.lanes[stage].pricing; });
}

Seconds mean_passes_time(const Job& job, const Cluster& cluster) {
  const StepGraph graph(job, cluster, false);
  Seconds sum;
  for (int chunk = 0; chunk < job.chunks(); ++chunk) {
    BlockLatencies& latencies = *graph.lanes[chunk % job.parallel.pp].pricing;
    for (const int block : graph.stages.chunks[chunk]) {
      for (const Phase phase : all_of_enum<Phase>()) sum += latencies.block(block, phase).duration;
    }
  }
  return sum * job.microbatches() / job.parallel.pp;
}

// What the first stage's collectives add to the path through its passes. They run one at a time.
Seconds RoughFloor::replica_waits(Seconds passes, const BucketTimes& first_bucket) {
  const Parameters held = first_stage_parameters(job_, stages_);
  if (job_.shards_within_step()) return sharding_waits(job_, cluster_, held, passes);
  const Seconds gather = least_wire(gather_weights(job_, held), job_, cluster_);
  const Seconds reduce = least_wire(reduce_gradients(job_, held, false), job_, cluster_);
  // The first chunk's weights come before the first pass ends, and its gradients after the last
  // pass starts.
  const bool alike = job_.parallel.vpp == 1 || held.expert == 0;
  const double first = alike && held.total() > 0
                           ? stages_.parameters(stages_.chunks.front()).total() / held.total()
                           : 0;
  const PhaseTimes beside = times_of(stages_.chunks.front());
  // Nothing runs beside those of its first bucket.
  Seconds waits = std::max(job_.gathers_beside_passes()
                               ? added_by(gather * first, beside[Phase::kForward], job_)
                               : gather,
                           first_bucket.gather);
  if (!job_.parallel.splits_backward()) {
    waits +=
        std::max(job_.software.overlap_dp ? added_by(reduce * first, beside[Phase::kBackward], job_)
                                          : reduce,
                 first_bucket.reduce);
  }
  return std::max(waits, gather + reduce - passes);
}

BlockLatencies& RoughFloor::latencies() {
  if (blocks_timed_ != stages_.blocks.size()) {
    blocks_timed_ = stages_.blocks.size();
    std::vector<std::pair<Exchange, ExchangeTime>> times;
    for (const Exchange& exchange : distinct_exchanges(stages_)) {
      times.emplace_back(exchange, least_time(groups_of(job_, exchange.peers),
                                              as_sent(exchange, job_.stack), job_, cluster_));
    }
    latencies_.emplace(job_, cluster_, stages_, 1, std::move(times));
  }
  return latencies_.value();
}

// Nothing starts until the first stage has updated its weights.
Seconds RoughFloor::update() {
  return latencies()
      .optimizer(sharded_parameters(job_, first_stage_parameters(job_, stages_)))
      .duration;
}

PhaseTimes RoughFloor::times_of(std::span<const int> blocks) {
  BlockLatencies& timed = latencies();
  PhaseTimes times;
  for (const int block : blocks) {
    for (const Phase phase : all_of_enum<Phase>())
      times[phase] += timed.block(block, phase).duration;
  }
  return times;
}

std::vector<ChunkTimes> RoughFloor::chunk_times() {
  const int island = RankMap(cluster_, job_.training.gpus, group_spans(job_)).per_island();
  const auto in_turn = [&](const std::vector<DataCollective>& collectives) {
    Seconds sum;
    for (const DataCollective& each : collectives) {
      const ExchangeTime least = least_time(each.groups, each.message, job_, cluster_, island);
      if (!has_own_stream(each, job_)) sum += least.delay + least.wire;
    }
    return sum;
  };
  std::vector<std::pair<Parameters, BucketTimes>> known;
  std::vector<ChunkTimes> chunks;
  for (int chunk = 0; chunk < job_.chunks(); ++chunk) {
    const std::span<const int> blocks = stages_.chunks[chunk];
    ChunkTimes& times = chunks.emplace_back(ChunkTimes{times_of(blocks), {}});
    for (const Bucket& bucket : buckets_of(job_, stages_, chunk)) {
      auto same = std::find_if(known.begin(), known.end(),
                               [&](const auto& it) { return it.first == bucket.parameters; });
      if (same == known.end()) {
        same = known.insert(same, {bucket.parameters,
                                   {{},
                                    in_turn(gather_weights(job_, bucket.parameters)),
                                    in_turn(reduce_gradients(job_, bucket.parameters, true))}});
      }
      times.buckets.emplace_back(same->second).passes =
          times_of(blocks.subspan(bucket.first, bucket.count));
    }
  }
  return chunks;
}

Seconds RoughFloor::of_present_cut() {
  BlockLatencies& timed = latencies();
  const Seconds passes =
      pipeline_floor(job_, stages_, [&](int /*stage*/) -> BlockLatencies& { return timed; });
  return (update() + passes + replica_waits(passes, {})) * kFloorSafety;
}

Seconds RoughFloor::along_schedule() {
  const std::vector<ChunkTimes> chunks = chunk_times();
  const Seconds send = least_send(job_, cluster_);
  const int microbatches = job_.microbatches();
  // From the very steps that the engine plays. Shorter ones would overshoot, since a pipeline's
  // first rounds may be longer than its later ones.
  const auto [first, second] =
      shortened_steps(job_).value_or(std::pair(microbatches, microbatches));
  PathLength path = longest_path(job_, chunks, send, second);
  if (first < second) {
    const Seconds more = (path.passes - longest_path(job_, chunks, send, first).passes) *
                         (1.0 * (microbatches - second) / (second - first));
    path = {path.passes + more, path.whole + more};
  }
  const Seconds waits = replica_waits(path.passes, chunks.front().buckets.front());
  // Another stage may update its weights sooner, and start to gather them.
  const Seconds own_update = update();
  const Seconds least_update =
      job_.parallel.pp == 1 ? own_update : latencies().optimizer(0).duration;
  return std::max(own_update + path.passes + waits, least_update + path.whole) * kFloorSafety;
}

}  // namespace rackcast
