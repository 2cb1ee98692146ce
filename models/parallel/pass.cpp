#include "models/parallel/pass.h"

#include <algorithm>
#include <utility>

#include "models/hardware/power.h"
#include "models/parallel/pass_graph.h"
#include "models/parallel/ranks.h"
#include "models/parallel/step_constants.h"

namespace rackcast {
namespace {

// Three in five of a batch norm's and a rectifier's accesses are reads.
constexpr double kMostCached = 0.6;

KernelCost stack_kernel_cost(const Kernel& kernel, const Job& job, const Cluster& cluster) {
  KernelCost cost = kernel_cost(kernel, cluster.gpu, cluster.architecture);
  if (job.model.convolutional()) {
    const Architecture& a = cluster.architecture;
    const bool is_gemm = std::holds_alternative<Matmul>(kernel);
    (is_gemm ? cost.arithmetic : cost.memory) *=
        1 / (is_gemm ? a.conv_efficiency * a.training_rate : a.batch_norm_rate);
    const auto* small = std::get_if<Elementwise>(&kernel);
    if (small != nullptr && small->traffic > Bytes{})
      cost.memory *= 1 - std::min(a.named[kCachedBytes] / small->traffic.value, kMostCached);
    // With the channels first, a thread loads one value at a time, so fast memory waits for the
    // SMs.
    if (small != nullptr && !job.software.channels_last) {
      const double values =
          small->traffic.value / bytes_per_value(working_precision(job.training.precision));
      cost.arithmetic = Seconds{values * a.named[kValueTime] / cluster.gpu.sm_count};
    }
  } else if (std::holds_alternative<Matmul>(kernel)) {
    cost.arithmetic *= 1 / (job.stack.matmul_rate * cluster.architecture.training_rate);
  } else if (std::holds_alternative<Elementwise>(kernel) && job.has_network()) {
    cost.memory *= 1 / cluster.architecture.named[kTrainingStreamRate];
  }
  if (const auto* attention = std::get_if<Attention>(&kernel)) {
    const double generation = attention->generation == 1 ? job.stack.flash1_rate : 1;
    cost.arithmetic *= 1 / (job.stack.attention_rate * generation);
  }
  if (runs_rocm(cluster.gpu.architecture) && !std::holds_alternative<Elementwise>(kernel))
    cost.arithmetic *= 1 / job.stack.named[kRocmRate];
  return cost;
}

struct HostTime {
  Seconds ahead;    // launches that can run ahead of the GPU
  Seconds stalled;  // launches that wait for a result from the GPU
};

HostTime host_time(std::span<const Op> ops, const Job& job, const Node& node) {
  HostTime host;
  const double slower = node.arm_host ? job.stack.named[kArmLaunch] : 1;
  const double graphed = job.software.cuda_graphs ? job.stack.graph_launches : 1;
  for (const Op& op : ops) {
    const bool exchange = std::holds_alternative<Exchange>(op.what);
    const Seconds time =
        (exchange ? job.stack.collective_launch : job.stack.launch_time) * op.launches * slower;
    // A CUDA graph cannot capture work whose shape the host has yet to learn.
    if (op.after_sync) {
      host.stalled += time;
    } else {
      host.ahead += time * graphed;
    }
  }
  return host;
}

// A smooth maximum. The host's launch times vary, so the GPU starts to wait for it before the
// host's mean time reaches the GPU's.
Seconds slower_of(Seconds gpu, Seconds host, double jitter) {
  const auto [less, more] = std::minmax(gpu, host);
  return less > Seconds{} ? more * std::pow(1 + std::pow(less / more, 1 / jitter), jitter) : more;
}

// The share of an exchange during which no kernel can run.
double blocking_share(const Exchange& exchange, const Job& job) {
  if (exchange.overlap == Overlap::kBlocking) return 1;
  if (exchange.overlap != Overlap::kPipelined) return 0;
  return 1.0 / groups_of(job, exchange.peers).size;
}

struct PassKernels {
  PassKernels(const PassInput& input, const Job& job, const Cluster& cluster)
      : host(host_time(input.ops, job, cluster.node)) {
    kernels.reserve(input.ops.size());
    for (auto time = input.exchanges.begin(); const Op& op : input.ops) {
      if (const auto* exchange = std::get_if<Exchange>(&op.what)) {
        blocked += (time->delay + time->wire) * blocking_share(*exchange, job);
        ++time;
      } else {
        kernels.push_back(stack_kernel_cost(std::get<Kernel>(op.what), job, cluster));
      }
    }
    point = operating_point({kernels, blocked, host.ahead + host.stalled}, cluster.gpu,
                            cluster.architecture);
  }

  std::vector<KernelCost> kernels;
  Seconds blocked;
  HostTime host;
  OperatingPoint point;
};

}  // namespace

// A synchronous job runs at the speed of its straggler, and the slowest of n normally distributed
// GPUs lies about sqrt(2 ln n) deviations from the mean.
double slowest_gpu(const Job& job, const Architecture& architecture) {
  const double wider =
      job.software.tuning == Tuning::kProduction ? job.stack.named[kProductionSpread] : 1;
  return 1 + architecture.speed_spread * wider * std::sqrt(2 * std::log(job.training.gpus));
}

Activity activity_of(ProcessGroup peers) {
  constexpr std::array kActivities{Activity::kTp, Activity::kCp,      Activity::kEp,
                                   Activity::kEp, Activity::kOffload, Activity::kExchange};
  return kActivities.at(static_cast<std::size_t>(peers));
}

void PassCost::add(const PassCost& other, double times) {
  duration += other.duration * times;
  energy += other.energy * times;
  for (const Activity a : all_of_enum<Activity>()) time[a] += other.time[a] * times;
  for (const ProcessGroup p : all_of_enum<ProcessGroup>()) {
    wire[p] += other.wire[p] * times;
    exposed_wire[p] += other.exposed_wire[p] * times;
  }
}

PassFloor pass_floor(const PassInput& input, const Job& job, const Cluster& cluster) {
  const auto [kernels, blocked, host, point] = PassKernels(input, job, cluster);
  Seconds working;
  for (const KernelCost& kernel : kernels) working += point.time_of(kernel);
  EnumArray<ProcessGroup, Seconds> links;
  for (auto time = input.exchanges.begin(); const Op& op : input.ops) {
    if (const auto* exchange = std::get_if<Exchange>(&op.what)) {
      links[exchange->peers] += time->delay + time->wire;
      ++time;
    }
  }
  const Seconds gpu =
      std::max(blocked + working * (slowest_gpu(job, cluster.architecture) / input.gpu_speed),
               *std::max_element(links.values.begin(), links.values.end()));
  const Seconds duration = slower_of(gpu, host.ahead + host.stalled, job.stack.host_jitter);
  return {duration, point.draw * std::min(point.time, duration)};
}

PassCost simulate_pass(const PassInput& input, const Job& job, const Cluster& cluster,
                       std::vector<Slice>* slices) {
  PassCost cost;
  if (input.ops.empty()) return cost;

  const auto [kernels, blocked, host, point] = PassKernels(input, job, cluster);
  const double stretch = slowest_gpu(job, cluster.architecture) / input.gpu_speed;

  PassGraph pass(input.ops, job.stack.overlap_tax, slices == nullptr);
  EnumArray<ProcessGroup, Seconds> overlapped;
  Seconds all_overlapped;
  Seconds stalled_kernels;
  auto kernel = kernels.begin();
  auto time = input.exchanges.begin();
  for (std::uint32_t index = 0; const Op& op : input.ops) {
    if (const auto* exchange = std::get_if<Exchange>(&op.what)) {
      const ProcessGroup peers = exchange->peers;
      const double share = blocking_share(*exchange, job);
      const Seconds whole = time->delay + time->wire;
      if (share > 0) {
        pass.exchange(peers, {time->delay * share, time->wire * share}, Overlap::kBlocking, index);
      }
      if (share < 1) {
        pass.exchange(peers, {time->delay * (1 - share), time->wire * (1 - share)},
                      share > 0 ? Overlap::kBeside : exchange->overlap, index);
      }
      cost.time[activity_of(peers)] += whole * share;
      cost.wire[peers] += time->wire;
      cost.exposed_wire[peers] += time->wire * share;
      overlapped[peers] += whole * (1 - share);
      all_overlapped += whole * (1 - share);
      ++time;
    } else {
      const Seconds took = point.time_of(*kernel++) * stretch;
      pass.kernel(took, index);
      cost.time[op.recomputed ? Activity::kRecompute : Activity::kCompute] += took;
      if (op.after_sync) stalled_kernels += took;
    }
    ++index;
  }
  const sim::Timeline timeline = pass.simulate();

  // The overlapped exchanges' exposed time, plus what they slowed the kernels beside them.
  const Seconds spilt = std::max(
      timeline.length - blocked - cost.time[Activity::kCompute] - cost.time[Activity::kRecompute],
      Seconds{});
  for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
    if (overlapped[peers] <= Seconds{}) continue;
    const Seconds part = spilt * (overlapped[peers] / all_overlapped);
    cost.time[activity_of(peers)] += part;
    cost.exposed_wire[peers] = std::min(cost.exposed_wire[peers] + part, cost.wire[peers]);
  }
  // After a sync the GPU has nothing queued, so there the host must keep pace on its own.
  const Seconds starved =
      slower_of(stalled_kernels, host.stalled, job.stack.host_jitter) - stalled_kernels;
  cost.time[Activity::kHost] =
      slower_of(timeline.length + starved, host.ahead + host.stalled, job.stack.host_jitter) -
      timeline.length;
  for (const Seconds part : cost.time.values) cost.duration += part;
  const Seconds working = std::min(point.time, cost.duration);
  const Watts waiting =
      std::min(link_power(cluster.gpu) * point.clock, cluster.gpu.limit() - cluster.gpu.idle_power);
  cost.energy = point.draw * working + waiting * (cost.duration - working);

  if (slices != nullptr) {
    const double scale = cost.duration / timeline.length;
    for (std::size_t task = 0; task < pass.graph().tasks().size(); ++task) {
      const std::uint32_t tag = pass.graph().tasks()[task].tag;
      if (tag == sim::kNone) continue;
      const auto* exchange = std::get_if<Exchange>(&input.ops[tag].what);
      slices->push_back({input.ops[tag].name,
                         exchange != nullptr ? std::optional(exchange->peers) : std::nullopt,
                         timeline.start[task] * scale, timeline.end[task] * scale});
    }
  }
  return cost;
}

}  // namespace rackcast
