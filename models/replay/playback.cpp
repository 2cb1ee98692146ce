#include "models/replay/playback.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "models/hardware/network.h"
#include "models/replay/comm_timer.h"
#include "sim/event_queue.h"

namespace rackcast::chakra {
namespace {

// A node; or a collective, which is one operation of all its members.
struct Operation {
  double duration = 0;
  int resource = -1;
  int waits_for = 0;
  int members = 0;
  double ready = 0;
  double end = -1;
  std::vector<int> next = {};
};

struct Ready {
  double time;
  int operation;
  bool operator>(const Ready& other) const {
    return time > other.time || (time == other.time && operation > other.operation);
  }
};

struct Group {
  std::vector<int> ranks;
  std::vector<int> calls;  // their operations
};

double covered(std::vector<std::pair<double, double>>& intervals) {
  std::sort(intervals.begin(), intervals.end());
  double sum = 0;
  double reached = 0;
  for (const auto& [from, to] : intervals) {
    sum += std::max(to - std::max(from, reached), 0.0);
    reached = std::max(reached, to);
  }
  return sum;
}

class Player {
 public:
  Player(const std::vector<RankTrace>& ranks, int gpus, const Cluster& cluster,
         double compute_speed)
      : ranks_(ranks),
        gpus_(gpus),
        speed_(compute_speed),
        timer_(cluster),
        operation_of_(ranks.size()),
        health_(ranks.size(), 1) {
    const Network network(cluster, false);
    for (int gpu = 0; gpu < gpus && !cluster.faults.empty(); ++gpu) {
      double& health = health_[gpu % ranks.size()];
      health = std::min(health, network.gpu_speed(gpu));
    }
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      for (const TraceNode& node : ranks[rank]) {
        if (node.kind != NodeKind::kGroupCall) continue;
        std::vector<int>& members = groups_[node.group].ranks;
        if (members.empty() || members.back() != rank) members.push_back(rank);
      }
    }
    for (int rank = 0; rank < std::ssize(ranks); ++rank) add_rank(rank);
    match();
  }

  Replayed play() && {
    sim::EventQueue<Ready> ready;
    for (int i = 0; i < std::ssize(operations_); ++i) {
      if (operations_[i].waits_for == 0) ready.schedule({0, i});
    }
    std::vector<double> busy(resources_.size());
    while (!ready.empty()) {
      Operation& operation = operations_[ready.pop().operation];
      const bool queues = operation.resource >= 0;
      operation.end =
          std::max(operation.ready, queues ? busy[operation.resource] : 0) + operation.duration;
      if (queues) busy[operation.resource] = operation.end;
      for (const int index : operation.next) {
        Operation& next = operations_[index];
        next.ready = std::max(next.ready, operation.end);
        if (--next.waits_for == 0) ready.schedule({next.ready, index});
      }
    }
    return reading();
  }

 private:
  using Channel = std::tuple<std::int64_t, std::int64_t, std::int64_t>;  // from, to, tag

  int add(double duration, int resource) {
    operations_.push_back({duration, resource});
    return static_cast<int>(operations_.size()) - 1;
  }
  void order(int before, int after) {
    operations_[before].next.push_back(after);
    ++operations_[after].waits_for;
  }
  int resource(char kind, std::int64_t a, std::int64_t b) {
    return resources_.try_emplace({kind, a, b}, resources_.size()).first->second;
  }

  int add_call(const TraceNode& node, std::size_t nth) {
    Group& group = groups_[node.group];
    if (nth == group.calls.size()) {
      const int size = static_cast<int>(group.ranks.size());
      const Groups groups =
          ranks_.size() == 1
              ? Groups{1, gpus_}
              : Groups{
                    std::max((group.ranks.back() - group.ranks.front()) / std::max(size - 1, 1), 1),
                    size};
      const int own = nth > 0 ? operations_[group.calls[0]].resource
                              : resource('g', std::ssize(operations_), 0);
      group.calls.push_back(add(timer_.group_call(node, groups).value, own));
    }
    ++operations_[group.calls[nth]].members;
    return group.calls[nth];
  }

  int add_message(int rank, const TraceNode& node) {
    if (node.peer < 0 || node.peer >= std::ssize(ranks_)) {
      throw Infeasible(
          fmt::format("rank {} exchanges a message with rank {}, which has no trace; give "
                      "replay.trace every rank's file",
                      rank, node.peer));
    }
    if (node.kind == NodeKind::kReceive)
      return channels_[{node.peer, rank, node.tag}][1].emplace_back(add(0, -1));
    const Seconds time = timer_.send(node.bytes, rank, static_cast<int>(node.peer));
    return channels_[{rank, node.peer, node.tag}][0].emplace_back(
        add(time.value, resource('s', rank, node.peer)));
  }

  // As in Chakra's feeder, only dependencies on data count, and those on absent nodes do not.
  void add_rank(int rank) {
    std::unordered_map<std::uint64_t, int> by_id;
    std::map<std::string_view, std::size_t> calls;
    for (const TraceNode& node : ranks_[rank]) {
      const double recorded = static_cast<double>(node.microseconds) * 1e-6;
      by_id[node.id] = operation_of_[rank].emplace_back(
          node.kind == NodeKind::kGroupCall    ? add_call(node, calls[node.group]++)
          : node.kind > NodeKind::kComputation ? add_message(rank, node)
          : node.kind == NodeKind::kOther      ? add(recorded, -1)
          : node.on_cpu                        ? add(recorded, resource('t', rank, node.thread))
                        : add(recorded / speed_ / health_[rank], resource('k', rank, 0)));
    }
    for (std::size_t i = 0; i < ranks_[rank].size(); ++i) {
      for (const std::uint64_t id : ranks_[rank][i].after) {
        if (const auto before = by_id.find(id);
            before != by_id.end() && before->second != operation_of_[rank][i])
          order(before->second, operation_of_[rank][i]);
      }
    }
  }

  void match() {
    for (const auto& [channel, ends] : channels_) {
      if (ends[0].size() < ends[1].size()) {
        throw Infeasible(fmt::format("rank {} waits for a message that rank {} never sends",
                                     std::get<1>(channel), std::get<0>(channel)));
      }
      for (std::size_t i = 0; i < ends[1].size(); ++i) order(ends[0][i], ends[1][i]);
    }
    for (const auto& [name, group] : groups_) {
      if (operations_[group.calls.back()].members != std::ssize(group.ranks))
        throw Infeasible(fmt::format(
            "the ranks of the group \"{}\" have different counts of collectives", name));
    }
  }

  Replayed reading() const {
    Replayed out;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      std::vector<std::pair<double, double>> on_gpu;
      double compute = 0;
      for (std::size_t i = 0; i < ranks_[rank].size(); ++i) {
        const TraceNode& node = ranks_[rank][i];
        const Operation& operation = operations_[operation_of_[rank][i]];
        if (operation.end < 0)
          throw Infeasible(fmt::format(
              "node {} of rank {} never starts: the trace's nodes wait on each other in a circle",
              node.id, rank));
        out.length = std::max(out.length, Seconds{operation.end});
        if (node.kind == NodeKind::kOther || (node.kind == NodeKind::kComputation && node.on_cpu))
          continue;
        on_gpu.emplace_back(operation.end - operation.duration, operation.end);
        if (node.kind == NodeKind::kComputation) compute += operation.duration;
      }
      out.compute += Seconds{compute} / static_cast<double>(ranks_.size());
      out.exposed_comm +=
          Seconds{std::max(covered(on_gpu) - compute, 0.0)} / static_cast<double>(ranks_.size());
    }
    if (out.length <= Seconds{})
      throw Infeasible("the trace takes no time: it has no compute, and no other GPU to talk to");
    return out;
  }

  const std::vector<RankTrace>& ranks_;
  int gpus_;
  double speed_;
  CommTimer timer_;
  std::vector<Operation> operations_;
  std::vector<std::vector<int>> operation_of_;  // each rank's nodes
  std::vector<double> health_;                  // of each rank's GPU
  std::map<std::string, Group> groups_;
  std::map<Channel, std::array<std::vector<int>, 2>> channels_;  // their sends, and their receives
  std::map<std::tuple<char, std::int64_t, std::int64_t>, int> resources_;
};

}  // namespace

Replayed replay(const std::vector<RankTrace>& ranks, int gpus, const Cluster& cluster,
                double compute_speed) {
  return Player(ranks, gpus, cluster, compute_speed).play();
}

}  // namespace rackcast::chakra
