#include "models/parallel/step_floor.h"

#include <numeric>

#include "models/parallel/algorithms.h"
#include "models/parallel/longest_path.h"
#include "models/parallel/memory.h"
#include "models/parallel/step.h"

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
// in the same way.
ExchangeTime least_time(Groups groups, const Message& message, const Job& job,
                        const Cluster& cluster) {
  const Node& node = cluster.node;
  const int domain = node.domain_gpus();
  const bool bridged = node.scale_up_domain > 1 && node.scale_up_domain != domain;
  if (groups.size == 1 || bridged || cluster.fabric.sites > 1) return {};
  const bool send = message.op == Collective::kSendRecv;
  GroupShape shape{groups.size, 1, groups.size, node.scale_up_domain != domain};
  if (groups.span() > domain) {
    // Only some of a node's sends leave it, so they do not share its NICs evenly.
    if (domain > kLargestFilledDomain || (send && node.nics < node.gpus) ||
        groups.span() % domain != 0 || !nested(groups.stride, domain))
      return {{}, least_fabric_wire(groups, message, job, cluster)};
    shape.local = std::max(domain / groups.stride, 1);
    shape.islands = groups.size / shape.local;
  } else if (domain <= kLargestFilledDomain && domain % groups.span() != 0) {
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

}  // namespace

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

// A lower bound on the time for which data-parallel collectives move bytes. An all-reduce's
// algorithm depends on the size of each bucket, so it is left out.
Seconds RoughFloor::wire_of(const std::vector<DataCollective>& collectives) const {
  Seconds sum;
  for (const auto& [groups, message] : collectives) {
    if (message.op != Collective::kAllReduce)
      sum += least_time(groups, message, job_, cluster_).wire;
  }
  return sum;
}

// What the first stage's collectives add to the path through its passes. They run one at a time,
// and take some of the SMs from a pass beside them.
Seconds RoughFloor::replica_waits(Seconds passes, Parameters first_bucket) {
  const Software& software = job_.software;
  const auto added = [&](Seconds traffic, Seconds beside) {
    return std::max(traffic - beside, traffic * job_.stack.overlap_tax);
  };
  const Parameters held = first_stage_parameters(job_, stages_);
  const Seconds gather = wire_of(gather_weights(job_, held));
  const Seconds reduce = wire_of(reduce_gradients(job_, held, false));
  if (job_.shards_within_step()) {
    const int gathers = job_.parallel.zero == 3 ? job_.microbatches() : 1;
    return added(gather * gathers + reduce * job_.microbatches(),
                 software.overlap_dp ? passes : Seconds{});
  }
  // The first chunk's weights come before the first pass ends, and its gradients after the last
  // pass starts.
  const double share =
      held.total() > 0 ? stages_.parameters(stages_.chunks.front()).total() / held.total() : 0;
  const auto first_chunk = [&](Phase phase) {
    Seconds time;
    for (const int block : stages_.chunks.front()) time += latencies().block(block, phase).duration;
    return time;
  };
  const bool gathers_beside =
      software.overlap_dp && (software.overlap_gather || job_.parallel.zero == 3);
  const bool alike = job_.parallel.vpp == 1 || held.expert == 0;
  const double first = alike ? share : 0;
  // Nothing runs beside those of its first bucket.
  const auto at_least = [&](Seconds wait, const std::vector<DataCollective>& exposed) {
    Seconds time;
    for (const auto& [groups, message] : exposed) {
      const ExchangeTime least = least_time(groups, message, job_, cluster_);
      time += least.delay + least.wire;
    }
    return std::max(wait, time);
  };
  Seconds waits =
      at_least(gathers_beside ? added(gather * first, first_chunk(Phase::kForward)) : gather,
               gather_weights(job_, first_bucket));
  if (!job_.parallel.splits_backward())
    waits += at_least(
        software.overlap_dp ? added(reduce * first, first_chunk(Phase::kBackward)) : reduce,
        reduce_gradients(job_, first_bucket, true));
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
Seconds RoughFloor::around(Seconds passes, Parameters first_bucket) {
  const Seconds update =
      latencies()
          .optimizer(sharded_parameters(job_, first_stage_parameters(job_, stages_)))
          .duration;
  return (update + passes + replica_waits(passes, first_bucket)) * kFloorSafety;
}

Seconds RoughFloor::of_present_cut() {
  BlockLatencies& timed = latencies();
  return around(
      pipeline_floor(job_, stages_, [&](int /*stage*/) -> BlockLatencies& { return timed; }), {});
}

Seconds RoughFloor::along_schedule() {
  std::vector<PhaseTimes> chunks;
  for (const std::vector<int>& blocks : stages_.chunks) {
    PhaseTimes& times = chunks.emplace_back();
    for (const int block : blocks) {
      for (const Phase phase : all_of_enum<Phase>())
        times[phase] += latencies().block(block, phase).duration;
    }
  }
  const Seconds send = least_send(job_, cluster_);
  const int microbatches = job_.microbatches();
  const auto [first, second] =
      shortened_steps(job_).value_or(std::pair(microbatches, microbatches));
  const Parameters first_bucket = buckets_of(job_, stages_, 0).front().parameters;
  if (job_.parallel.pp == 1) {
    const auto& times = chunks.front().values;
    return around(std::accumulate(times.begin(), times.end(), Seconds{}) * microbatches,
                  first_bucket);
  }
  Seconds path = longest_path(job_, chunks, send, second);
  if (first < second)
    path += (path - longest_path(job_, chunks, send, first)) *
            (1.0 * (microbatches - second) / (second - first));
  return around(path, first_bucket);
}

}  // namespace rackcast
