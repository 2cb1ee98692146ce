// The latency of each block on a lane. Lanes with the same GPU speed and exchange times share one.
#pragma once

#include <map>

#include "models/parallel/pass.h"
#include "models/parallel/stages.h"
#include "models/parallel/traffic.h"

namespace rackcast {

class BlockLatencies {
 public:
  BlockLatencies(const Job& job, const Cluster& cluster, const Stages& stages, double gpu_speed,
                 std::vector<std::pair<Exchange, ExchangeTime>> exchanges);

  // Simulated on first use, then cached.
  const PassCost& block(int index, Phase phase);
  PassCost play(int index, Phase phase, std::vector<Slice>* slices) const;
  PassFloor floor(int index, Phase phase) const;
  PassCost optimizer(double parameters) const;

  double gpu_speed() const { return gpu_speed_; }

 private:
  std::vector<ExchangeTime> times_of(std::span<const Op> ops) const;

  const Job& job_;
  const Cluster& cluster_;
  const Stages& stages_;
  double gpu_speed_;
  std::vector<std::pair<Exchange, ExchangeTime>> exchanges_;
  std::vector<EnumArray<Phase, std::optional<PassCost>>> costs_;
};

// Ranks that run in lockstep, on one compute stream.
struct Lane {
  int stage = 0;
  int first_rank = 0;
  int slowest_rank = 0;
  BlockLatencies* pricing = nullptr;
  EnumArray<ProcessGroup, Route*> routes;  // of the largest exchange in each process group
};

// Smallest first.
std::vector<Exchange> distinct_exchanges(const Stages& stages);

class PassLatencies {
 public:
  PassLatencies(const Job& job, const Cluster& cluster, const Stages& stages);

  std::vector<Lane> lanes(int stage, RankSet ranks, const RankMap& map, const Network& network,
                          Traffic& traffic);

 private:
  const Job& job_;
  const Cluster& cluster_;
  const Stages& stages_;
  std::vector<Exchange> exchanges_;
  std::map<std::vector<double>, BlockLatencies> latencies_;
};

// Its message, grown by what the stack's plain dispatch loses.
Message as_sent(const Exchange& exchange, const Stack& stack);

}  // namespace rackcast
