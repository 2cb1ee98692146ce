// The first level of simulation: one block's kernels and exchanges, simulated on the engine.
#pragma once

#include <span>

#include "models/hardware/cluster.h"
#include "models/layers/block.h"

namespace rackcast {

// What a GPU's time goes to.
enum class Activity {
  kCompute,
  kRecompute,
  kOptimizer,
  kHost,
  kTp,
  kCp,
  kEp,
  kDp,
  kPp,
  kOffload,
  kBubble,
  kInput,
  kExchange,
  kAllowance,
};
constexpr Names<14> names(Activity /*unused*/) {
  return {"compute", "recompute", "optimizer", "host",   "tp",    "cp",       "ep",
          "dp",      "pp",        "offload",   "bubble", "input", "exchange", "allowance"};
}
using Breakdown = EnumArray<Activity, Seconds>;

Activity activity_of(ProcessGroup peers);

struct PassCost {
  Seconds duration;
  Breakdown time;                                 // sums to the duration
  Joules energy;                                  // above idle
  EnumArray<ProcessGroup, Seconds> wire;          // time that each process group's links are busy
  EnumArray<ProcessGroup, Seconds> exposed_wire;  // the part of that while the kernels wait

  void add(const PassCost& other, double times = 1);
};

struct ExchangeTime {
  Seconds delay;
  Seconds wire;
};

// A kernel or an exchange on a pass's own clock, for traces.
struct Slice {
  std::string_view name;
  std::optional<ProcessGroup> peers;  // none for a kernel
  Seconds start;
  Seconds end;
};

struct PassInput {
  std::span<const Op> ops;
  std::span<const ExchangeTime> exchanges;  // one for each among the ops, in order
  double gpu_speed = 1;
};

PassCost simulate_pass(const PassInput& input, const Job& job, const Cluster& cluster,
                       std::vector<Slice>* slices = nullptr);

// Lower bounds on simulate_pass's duration and energy, from its kernels and what blocks them.
struct PassFloor {
  Seconds duration;
  Joules energy;
};
PassFloor pass_floor(const PassInput& input, const Job& job, const Cluster& cluster);

// How much longer than the mean GPU's the kernels of the job's slowest take.
double slowest_gpu(const Job& job, const Architecture& architecture);

}  // namespace rackcast
