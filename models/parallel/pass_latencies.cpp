#include "models/parallel/pass_latencies.h"

#include <algorithm>
#include <utility>

#include "models/parallel/memory.h"
#include "models/parallel/step_constants.h"

namespace rackcast {
namespace {

bool same(const Exchange& a, const Exchange& b) {
  return a.peers == b.peers && a.message.op == b.message.op && a.message.size == b.message.size;
}

void wait_for_host(PassCost& cost, Seconds time) {
  cost.time[Activity::kHost] += time;
  cost.duration += time;
}

// Nothing says that the GPU idles in this time, so it draws as much as in the rest of the pass.
void add_allowance(PassCost& cost, double share) {
  cost.time[Activity::kAllowance] += cost.duration * share;
  cost.duration *= 1 + share;
  cost.energy *= 1 + share;
}

}  // namespace

BlockLatencies::BlockLatencies(const Job& job, const Cluster& cluster, const Stages& stages,
                               double gpu_speed,
                               std::vector<std::pair<Exchange, ExchangeTime>> exchanges)
    : job_(job),
      cluster_(cluster),
      stages_(stages),
      gpu_speed_(gpu_speed),
      exchanges_(std::move(exchanges)),
      costs_(stages.blocks.size()) {}

const PassCost& BlockLatencies::block(int index, Phase phase) {
  std::optional<PassCost>& cost = costs_[index][phase];
  if (!cost) cost = play(index, phase, nullptr);
  return *cost;
}

std::vector<ExchangeTime> BlockLatencies::times_of(std::span<const Op> ops) const {
  std::vector<ExchangeTime> times;
  for (const Op& op : ops) {
    const auto* exchange = std::get_if<Exchange>(&op.what);
    if (exchange == nullptr) continue;
    times.push_back(std::find_if(exchanges_.begin(), exchanges_.end(), [&](const auto& known) {
                      return same(known.first, *exchange);
                    })->second);
    // A pipelined all-gather passes each piece to one neighbour (Transformer Engine's
    // ring_exchange), and so leaves a mesh's other links idle.
    if (cluster_.node.scale_up == ScaleUp::kMesh && exchange->overlap == Overlap::kPipelined &&
        exchange->message.op == Collective::kAllGather && job_.parallel.tp <= cluster_.node.gpus)
      times.back().delay += times.back().wire * (job_.parallel.tp - 2);
  }
  return times;
}

PassFloor BlockLatencies::floor(int index, Phase phase) const {
  const Block& block = stages_.blocks[index];
  const std::vector<Op>& ops = block.ops[phase];
  if (ops.empty()) return {};
  const PassFloor once = pass_floor({ops, times_of(ops), gpu_speed_}, job_, cluster_);
  const bool allowed = job_.software.tuning == Tuning::kProduction;
  const double times = block.repeats * (allowed ? 1 + job_.stack.named[kProductionAllowance] : 1);
  return {once.duration * times, once.energy * times};
}

PassCost BlockLatencies::play(int index, Phase phase, std::vector<Slice>* slices) const {
  const Block& block = stages_.blocks[index];
  const std::vector<Op>& ops = block.ops[phase];
  PassCost cost = simulate_pass({ops, times_of(ops), gpu_speed_}, job_, cluster_, slices);
  if (block.repeats != 1) {
    const PassCost once = std::exchange(cost, {});
    cost.add(once, block.repeats);
  }
  if (block.fetches_batch && phase == Phase::kForward)
    wait_for_host(cost, job_.stack.microbatch_overhead);
  if (job_.software.tuning == Tuning::kProduction)
    add_allowance(cost, job_.stack.named[kProductionAllowance]);
  return cost;
}

// Adam reads and writes its state and writes the weights. Each gradient is read for the norm, read
// for the update, and cleared.
PassCost BlockLatencies::optimizer(double parameters) const {
  if (!job_.has_network()) return {};
  const BytesPerParameter each = bytes_per_parameter(job_);
  const Bytes traffic = (2 * each.optimizer + each.weights + 3 * each.gradients) * parameters;
  PassCost cost;
  if (job_.parallel.offload) {
    // ZeRO-Offload (Ren et al., 2021): the gradients go down, the host updates, the weights come
    // up.
    const Node& node = cluster_.node;
    const int sharing =
        std::min(job_.training.gpus * job_.training.copies, node.gpus * cluster_.instances);
    const Bytes moved = (job_.parallel.offloads_gradients() ? Bytes{} : each.gradients) +
                        (job_.parallel.offloads_weights() ? Bytes{} : each.weights);
    cost.duration = cost.time[Activity::kOffload] =
        moved * parameters / (node.host_bandwidth * cluster_.pcie_link.efficiency) +
        (2 * each.optimizer + each.weights + each.gradients) * parameters * sharing /
            node.host_memory_bandwidth;
  } else {
    const Op update{"optimizer", Elementwise{traffic * job_.stack.optimizer_traffic}};
    cost = simulate_pass({{&update, 1}, {}, gpu_speed_}, job_, cluster_);
    std::swap(cost.time[Activity::kOptimizer], cost.time[Activity::kCompute]);
  }
  const Seconds overhead =
      job_.model.takes_images() ? job_.stack.image_step_overhead : job_.stack.step_overhead;
  wait_for_host(cost, overhead);
  if (job_.software.tuning == Tuning::kProduction && !job_.model.takes_images())
    wait_for_host(cost, Seconds{job_.stack.named[kProductionOverhead]});
  return cost;
}

Message as_sent(const Exchange& exchange, const Stack& stack) {
  Message message = exchange.message;
  if (exchange.peers == ProcessGroup::kExpert && message.merged_copies == 1)
    message.size *= 1 / stack.dispatch_rate;
  return message;
}

std::vector<Exchange> distinct_exchanges(const Stages& stages) {
  std::vector<Exchange> exchanges;
  for (const Block& block : stages.blocks) {
    for (const auto& ops : block.ops.values) {
      for (const Op& op : ops) {
        const auto* exchange = std::get_if<Exchange>(&op.what);
        if (exchange != nullptr &&
            std::none_of(exchanges.begin(), exchanges.end(),
                         [&](const Exchange& known) { return same(known, *exchange); })) {
          exchanges.push_back(*exchange);
        }
      }
    }
  }
  std::stable_sort(exchanges.begin(), exchanges.end(), [](const Exchange& a, const Exchange& b) {
    return a.message.size < b.message.size;
  });
  return exchanges;
}

PassLatencies::PassLatencies(const Job& job, const Cluster& cluster, const Stages& stages)
    : job_(job), cluster_(cluster), stages_(stages), exchanges_(distinct_exchanges(stages)) {}

std::vector<Lane> PassLatencies::lanes(int stage, RankSet ranks, const RankMap& map,
                                       const Network& network, Traffic& traffic) {
  std::vector<std::vector<Transfer>> transfers;
  for (const Exchange& exchange : exchanges_) {
    const ProcessGroup peers = exchange.peers;
    const Message message = as_sent(exchange, job_.stack);
    if (peers == ProcessGroup::kHost) {
      const Seconds copy =
          message.size / (cluster_.node.host_bandwidth * cluster_.pcie_link.efficiency);
      transfers.emplace_back(ranks.lanes(), Transfer{nullptr, copy, {}});
      continue;
    }
    transfers.push_back(traffic.plan(stage, groups_of(job_, peers), message, Coupling::kLane));
  }

  std::vector<Lane> lanes(ranks.lanes());
  for (int index = 0; Lane & lane : lanes) {
    lane.stage = stage;
    lane.first_rank = stage * ranks.stage + index * ranks.lane;
    lane.slowest_rank = lane.first_rank;
    double speed = 1;
    // A folded lane stands for its whole stage.
    for (int i = 0; i < (ranks.folded ? ranks.stage : ranks.lane) && !cluster_.faults.empty();
         ++i) {
      const double own = network.gpu_speed(map.gpu_of(lane.first_rank + i));
      if (own < speed) lane.slowest_rank = lane.first_rank + i;
      speed = std::min(speed, own);
    }
    std::vector<double> key{speed};
    std::vector<std::pair<Exchange, ExchangeTime>> times;
    for (std::size_t e = 0; e < exchanges_.size(); ++e) {
      const Transfer& transfer = transfers[e][index];
      lane.routes[exchanges_[e].peers] = transfer.route;
      times.push_back({exchanges_[e], {transfer.delay, transfer.wire()}});
      key.insert(key.end(), {transfer.delay.value, transfer.wire().value});
    }
    lane.pricing =
        &latencies_.try_emplace(std::move(key), job_, cluster_, stages_, speed, std::move(times))
             .first->second;
    ++index;
  }
  return lanes;
}

}  // namespace rackcast
