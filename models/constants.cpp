#include "models/constants.h"

#include "models/hardware/power_constants.h"
#include "models/layers/layer_constants.h"
#include "models/parallel/link_constants.h"
#include "models/parallel/step_constants.h"
#include "models/serving/constants.h"

namespace rackcast {
namespace {

double& number(double& value) { return value; }
template <Dimension D>
double& number(Quantity<D>& quantity) {
  return quantity.value;
}

template <auto Member>
double& gpu(Scenario& s) {
  return number(s.cluster.architecture.*Member);
}
template <auto Member>
double& stack(Scenario& s) {
  return number(s.job.stack.*Member);
}
template <LinkKind Cluster::*Link, auto Member>
double& link(Scenario& s) {
  return number(s.cluster.*Link.*Member);
}

using enum Evidence;
using enum Part;
using A = Architecture;
using L = LinkKind;
using S = Stack;
constexpr double kUs = 1e-6;
constexpr double kMs = 1e-3;

// clang-format off
constexpr std::array kArchitectureConstants{
  Constant{kArchitecture, "matmul_efficiency", gpu<&A::matmul_efficiency>, kMatmuls, 0.4, 1.05, 0.15, 0.15, "",
           "Share of the data sheet's rate that a large GEMM reaches on a cool GPU"},
  Constant{kArchitecture, "narrow_efficiency", gpu<&A::narrow_efficiency>, kMatmuls, 0.6, 1, 0.1, 0.1, "",
           "The same in low precision (FP8 and FP4), relative to 16 bits"},
  Constant{kArchitecture, "fine_scale_efficiency", gpu<&A::fine_scale_efficiency>, kMatmuls, 0.6, 1, 0.1, 0.1, "",
           "The same for FP8 scaled by row or block, relative to one scale a tensor, on a GPU with no FP4"},
  Constant{kArchitecture, "matmul_ramp", gpu<&A::matmul_ramp>, kMatmuls, 10, 1000, 0.7, 0.5, "",
           "A tile's prologue and epilogue, as extra depth of the GEMM"},
  Constant{kArchitecture, "wave_penalty", gpu<&A::wave_penalty>, kMatmuls, 0.05, 1, 0.5, 0.4, "",
           "Share of a last wave's idle SMs whose time is lost"},
  Constant{kArchitecture, "operand_efficiency", gpu<&A::operand_efficiency>, kMatmuls, 0.5, 0.95, 0.1, 0.08, "",
           "Share of the data sheet's memory bandwidth at which a GEMM moves its tiles"},
  Constant{kArchitecture, "memory_efficiency", gpu<&A::memory_efficiency>, kStreams, 0.6, 0.95, 0.1, 0.05, "",
           "Share of the data sheet's memory bandwidth that a streaming kernel reaches"},
  Constant{kArchitecture, "kernel_latency", gpu<&A::kernel_latency>, kMatmuls, 1 * kUs, 10 * kUs, 0.5, 0.3, "s",
           "The GPU's time to start and drain a kernel"},
  Constant{kArchitecture, "attention_forward", gpu<&A::attention_forward>, kAttention, 0.2, 0.95, 0.2, 0.2, "",
           "Share of the data sheet's rate that fused attention reaches on long sequences"},
  Constant{kArchitecture, "attention_backward", gpu<&A::attention_backward>, kAttention, 0.15, 0.9, 0.2, 0.2, "",
           "The same, in the backward pass"},
  Constant{kArchitecture, "attention_ramp", gpu<&A::attention_ramp>, kAttention, 30, 1500, 0.7, 0.5, "",
           "An attention block's prologue and its masked diagonal, as extra keys"},
  Constant{kArchitecture, "softmax_cost", gpu<&A::softmax_cost>, kAttention, 5, 400, 0.7, 0.5, "",
           "The softmax's work for each score, as extra head width"},
  Constant{kArchitecture, "legacy_attention", gpu<&A::legacy_attention>, kAttention, 0.15, 1, 0.15, 0.15, "",
           "FlashAttention 2's rate, relative to kernels written for this architecture"},
  Constant{kArchitecture, "paged_attention", gpu<&A::paged_attention>, kAttention, 0.5, 1.1, 0.1, 0.15, "",
           "The rate of serving engines' attention, on a paged KV cache, relative to training's"},
  Constant{kArchitecture, "fp8_attention_gain", gpu<&A::fp8_attention_gain>, kAttention, 1, 2, 0.2, 0.2, "",
           "FP8 attention's rate, relative to 16 bits"},
  Constant{kArchitecture, "training_rate", gpu<&A::training_rate>, kStepTimes, 0.8, 1.15, 0.01, 0.05, "",
           "The rate of a training job's GEMMs, relative to the kernel tables' shapes and data"},
  Constant{kArchitecture, kTrainingStreamRate.name, named_in<kArchitecture, kTrainingStreamRate>, kStepTimes, 0.25, 1.4, 0.02, 0.2, "",
           "The rate of a training job's small kernels, relative to a streaming benchmark's"},
  Constant{kArchitecture, "matmul_power", gpu<&A::matmul_power>, kStepTimes, 0.7, 4, 0.15, 0.15, "",
           "What GEMMs at the data sheet's rate would draw, as a share of the design power"},
  Constant{kArchitecture, kBenchmarkPower.name, named_in<kArchitecture, kBenchmarkPower>, kMatmuls, 0.7, 4, 0.2, 0.15, "",
           "The same on a kernel benchmark's random operands; it tells a table's slow clock from a slow kernel"},
  Constant{kArchitecture, kPowerResponse.name, named_in<kArchitecture, kPowerResponse>, kMatmuls, 2 * kMs, 1, 0.7, 0, "s",
           "The time in which a GPU lowers its clock to meet its power limit; shorter benchmarks escape that"},
  Constant{kArchitecture, kArithmeticPower.name, named_in<kArchitecture, kArithmeticPower>, kPower, 0.6, 1.8, 0.15, 0.15, "",
           "What meters show GEMMs to draw, relative to `matmul_power`, which is fitted on step times"},
  Constant{kArchitecture, kBusyPower.name, named_in<kArchitecture, kBusyPower>, kPower, 0.05, 0.5, 0.4, 0.25, "",
           "What the SMs draw above idle while any kernel runs, as a share of the design power"},
  Constant{kArchitecture, kMemoryEnergy.name, named_in<kArchitecture, kMemoryEnergy>, kPower, 30e-12, 400e-12, 0.4, 0.15, "J",
           "The energy to bring a byte from memory to the SMs"},
  Constant{kArchitecture, kVoltageFloor.name, named_in<kArchitecture, kVoltageFloor>, kPower, 0.3, 0.9, 0.15, 0.1, "",
           "The square of the lowest voltage, relative to that at the full clock"},
  Constant{kArchitecture, kVoltageKnee.name, named_in<kArchitecture, kVoltageKnee>, kPower, 1.5, 20, 0.4, 0.3, "",
           "The power of the clock by which the voltage's square rises from there"},
  Constant{kArchitecture, kHostPower.name, named_in<kArchitecture, kHostPower>, kPower, 100, 400, 0.2, 0, "W",
           "What a working server's CPUs, memory, NICs and switch chips draw, for each GPU"},
  Constant{kArchitecture, kFanPower.name, named_in<kArchitecture, kFanPower>, kPower, 0.02, 0.4, 0.5, 0, "",
           "What an air-cooled server's fans draw for each watt of its GPUs"},
  Constant{kArchitecture, "speed_spread", gpu<&A::speed_spread>, kStepTimes, 0.001, 0.03, 0.7, 0, "",
           "Standard deviation of speed from GPU to GPU; a job waits for its straggler"},
  Constant{kArchitecture, "conv_efficiency", gpu<&A::conv_efficiency>, kVision, 0.35, 1.15, 0.25, 0.06, "",
           "The rate of convolutions, relative to GEMMs of the same shape"},
  Constant{kArchitecture, "batch_norm_rate", gpu<&A::batch_norm_rate>, kVision, 0.4, 1.1, 0.1, 0.12, "",
           "The rate of a convolutional network's other kernels, relative to a streaming one"},
  Constant{kArchitecture, kValueTime.name, named_in<kArchitecture, kValueTime>, kVision, 0.02e-9, 2e-9, 0.5, 0.2, "s",
           "An SM's time for each value that those kernels move, with the channels first"},
  Constant{kArchitecture, kCachedBytes.name, named_in<kArchitecture, kCachedBytes>, kVision, 1e6, 1e9, 0.5, 0.3, "B",
           "What such a kernel finds in the L2 cache, of the tensor that it or the one before it has just moved"},
  Constant{kArchitecture, "weight_stream_rate", gpu<&A::weight_stream_rate>, kServing, 0.6, 1.2, 0.1, 0.08, "",
           "The rate at which a GEMM of few rows reads its weights, relative to a large one's tiles"},
  Constant{kArchitecture, "four_bit_stream_rate", gpu<&A::four_bit_stream_rate>, kServing, 0.4, 1, 0.2, 0, "",
           "The same for 4-bit weights, relative to wider ones"},
  Constant{kArchitecture, "serving_rate", gpu<&A::serving_rate>, kServing, 0.7, 1.3, 0.02, 0.08, "",
           "The rate of a serving engine's GEMMs, relative to the kernel tables' shapes and data"},
  Constant{kArchitecture, kGraphLatency.name, named_in<kArchitecture, kGraphLatency>, kServing, 0.2, 3, 0.02, 0.3, "",
           "A kernel's time to start and drain inside a graph, relative to other architectures', beyond what the kernel tables show"},
  Constant{kArchitecture, kFewRowsRate.name, named_in<kArchitecture, kFewRowsRate>, kServing, 0.5, 3.33, 0.3, 0.2, "",
           "The arithmetic rate of kernels written for GEMMs of 16 rows or fewer, relative to a 16-row tile of a plain one"},
  Constant{kArchitecture, kDecodeEfficiency.name, named_in<kArchitecture, kDecodeEfficiency>, kServing, 0.1, 1, 0.3, 0.3, "",
           "The rate of attention's arithmetic with a few queries for each sequence, relative to a GEMM's"},
};

template <Part P, LinkKind Cluster::*Link>
constexpr std::array kLinkConstants{
  Constant{P, "efficiency", link<Link, &L::efficiency>, kCollectives, 0.1, 0.99, 0.15, 0.12, "",
           "Share of the link's rate that NCCL's payload reaches"},
  Constant{P, "launch", link<Link, &L::launch>, kCollectives, 1 * kUs, 300 * kUs, 0.7, 0.6, "s",
           "Time to start a collective"},
  Constant{P, "hop", link<Link, &L::hop>, kCollectives, 0.1 * kUs, 100 * kUs, 0.7, 0.5, "s",
           "Latency of one step of a ring or a tree, under the LL protocol"},
  Constant{P, "pipeline_fill", link<Link, &L::pipeline_fill>, kCollectives, 0.1, 8, 0.7, 0.5, "",
           "Time lost to chunking, in units of sqrt(latency x transfer time)"},
};

template <Part P, LinkKind Cluster::*Link>
constexpr Constant kOwnSlice{P, "own_slice", link<Link, &L::own_slice>, kCollectives, 0.01, 1, 0.7, 0.5, "",
           "Copying a rank's own slice of the buffer, relative to sending one"};

template <Part P>
constexpr Constant kSimpleHopRow{P, kLocalSimpleHop.name, named_in<P, kLocalSimpleHop>, kCollectives, 1, 30, 0.4, 0.3, "",
           "A step under the Simple protocol, with its memory fence, relative to one under LL"};

constexpr std::array kOtherLinkConstants{
  kSimpleHopRow<kScaleUp>,
  kSimpleHopRow<kPcie>,
  kOwnSlice<kScaleUp, &Cluster::scale_up_link>,
  kOwnSlice<kPcie, &Cluster::pcie_link>,
  Constant{kScaleUp, "switch_reduction", link<&Cluster::scale_up_link, &L::switch_reduction>, kCollectives, 0.5, 1, 0.2, 0.15, "",
           "Rate of a reduction in the NVSwitch, relative to a plain transfer"},
  Constant{kNetwork, "message", link<&Cluster::network_link, &L::message>, kCollectives, 0.1 * kUs, 50 * kUs, 0.7, 0.8, "s",
           "The proxy thread's time for each step of a ring"},
  Constant{kNetwork, "tree_efficiency", link<&Cluster::network_link, &L::tree_efficiency>, kCollectives, 0.4, 1, 0.2, 0.15, "",
           "Rate of a double binary tree, relative to a ring"},
  Constant{kNetwork, "all_to_all_efficiency", link<&Cluster::network_link, &L::all_to_all_efficiency>, kCollectives, 0.3, 1, 0.2, 0.25, "",
           "Rate of an all-to-all among many nodes, relative to a ring: it suffers from incast"},
  Constant{kScaleUp, kLocalLl128Share.name, named_in<kScaleUp, kLocalLl128Share>, kCollectives, 0.3, 0.94, 0.2, 0.15, "",
           "Bandwidth of the LL128 protocol, relative to Simple"},
  Constant{kScaleUp, kSwitchLatency.name, named_in<kScaleUp, kSwitchLatency>, kCollectives, 2 * kUs, 100 * kUs, 0.5, 0.3, "s",
           "Latency of a reduction or a multicast in the NVSwitch"},
  Constant{kScaleUp, kLocalDispatchEfficiency.name, named_in<kScaleUp, kLocalDispatchEfficiency>, kCollectives, 0.3, 1, 0.2, 0.1, "",
           "Rate of DeepEP's kernels, relative to a ring"},
  Constant{kScaleUp, kDispatchLaunch.name, named_in<kScaleUp, kDispatchLaunch>, kCollectives, 2 * kUs, 200 * kUs, 0.5, 0, "s",
           "Time for DeepEP's kernels to start, count their tokens and finish"},
  Constant{kNetwork, kLl128Wait.name, named_in<kNetwork, kLl128Wait>, kCollectives, 0.05, 30, 0.5, 0.4, "",
           "What the LL128 protocol adds to a step, in steps under LL"},
  Constant{kNetwork, kSimpleWait.name, named_in<kNetwork, kSimpleWait>, kCollectives, 0.05, 30, 0.5, 0.4, "",
           "What the Simple protocol's fence and flush add to a step, in steps under LL"},
  Constant{kNetwork, kFabricLlShare.name, named_in<kNetwork, kFabricLlShare>, kCollectives, 0.002, 0.5, 0.5, 0.5, "",
           "Bandwidth of the LL protocol, whose flags the proxy thread checks, relative to Simple"},
  Constant{kNetwork, kLargestChunk.name, named_in<kNetwork, kLargestChunk>, kCollectives, kMiB.value / 16, 64 * kMiB.value, 0.7, 0.5, "B",
           "The most that a GPU's channels gather before they forward it, which bounds the loss to chunking"},
  Constant{kNetwork, kCongestion.name, named_in<kNetwork, kCongestion>, kStepTimes, 0.001, 1, 1, 1, "",
           "In a training job, what each doubling of a collective's nodes adds to its time on the wire"},
  Constant{kNetwork, kPeerTime.name, named_in<kNetwork, kPeerTime>, kCollectives, 0.1 * kUs, 50 * kUs, 0.7, 0.8, "s",
           "The proxy thread's time for each peer of an all-to-all"},
  Constant{kNetwork, kFabricDispatchEfficiency.name, named_in<kNetwork, kFabricDispatchEfficiency>, kCollectives, 0.3, 1.1, 0.2, 0.15, "",
           "Rate of DeepEP's kernels, relative to a ring, which they can beat as they need no proxy"},
};

constexpr std::array kStackConstants{
  Constant{kStack, "matmul_rate", stack<&S::matmul_rate>, kStepTimes, 0.7, 1.1, 0.05, 0.03, "",
           "Its BLAS library's rate, relative to the kernel tables'"},
  Constant{kStack, "attention_rate", stack<&S::attention_rate>, kStepTimes, 0.5, 1.25, 0.1, 0.08, "",
           "Its attention kernels' rate, relative to the kernel tables'"},
  Constant{kStack, kRocmRate.name, named_in<kStack, kRocmRate>, kStepTimes, 0.4, 1.25, 0.2, 0.08, "",
           "On an AMD GPU, its GEMMs' and attention's rate, relative to kernels that are tuned for each shape"},
  Constant{kStack, "flash1_rate", stack<&S::flash1_rate>, kStepTimes, 0.3, 1, 0.3, 0, "",
           "FlashAttention 1's rate, relative to 2"},
  Constant{kStack, "elementwise_traffic", stack<&S::elementwise_traffic>, kStepTimes, 1, 5, 0.4, 0.25, "",
           "Memory traffic of norms, activations and residuals, relative to fully fused kernels"},
  Constant{kStack, "compiled_traffic", stack<&S::compiled_traffic>, kStepTimes, 0.2, 1, 0.4, 0, "",
           "Share of that traffic, and of its launches, that a compiler leaves"},
  Constant{kStack, "unfused_norm_traffic", stack<&S::unfused_norm_traffic>, kStepTimes, 2, 14, 0.4, 0, "",
           "Memory traffic of a norm built from separate operations, relative to a fused one"},
  Constant{kStack, "softmax_traffic", stack<&S::softmax_traffic>, kStepTimes, 0.5, 3, 0.3, 0.2, "",
           "Memory traffic of unfused attention's softmax, relative to one read and write of all scores"},
  Constant{kStack, kEagerSoftmaxTraffic.name, named_in<kStack, kEagerSoftmaxTraffic>, kStepTimes, 0.7, 5, 0.4, 0, "",
           "The same where it is PyTorch's own operations, relative to their count"},
  Constant{kStack, "cast_traffic", stack<&S::cast_traffic>, kStepTimes, 0.3, 5, 0.5, 0.3, "",
           "Memory traffic of casts to FP8 and FP4, relative to one separate kernel each"},
  Constant{kStack, kFp4CastTraffic.name, named_in<kStack, kFp4CastTraffic>, kStepTimes, 1, 12, 0.4, 0.8, "",
           "The same for FP4, relative to FP8: it adds a Hadamard transform, a second scale and stochastic rounding"},
  Constant{kStack, "loss_traffic", stack<&S::loss_traffic>, kStepTimes, 6, 90, 0.5, 0.25, "B",
           "Memory traffic of an eager cross-entropy, for each logit"},
  Constant{kStack, "optimizer_traffic", stack<&S::optimizer_traffic>, kStepTimes, 1, 5, 0.4, 0.3, "",
           "Memory traffic of the optimizer, relative to one fused kernel"},
  Constant{kStack, "shard_traffic", stack<&S::shard_traffic>, kStepTimes, 1, 24, 0.6, 0.4, "B",
           "Memory traffic that packs and unpacks sharded weights, for each parameter in each pass"},
  Constant{kStack, "launch_time", stack<&S::launch_time>, kStepTimes, 2 * kUs, 120 * kUs, 0.4, 0.35, "s",
           "The host's time to launch a kernel, framework included"},
  Constant{kStack, "collective_launch", stack<&S::collective_launch>, kStepTimes, 5 * kUs, 600 * kUs, 0.7, 0.35, "s",
           "The host's time to launch a collective"},
  Constant{kStack, kPlainLaunch.name, named_in<kStack, kPlainLaunch>, kStepTimes, 0.05, 1.5, 0.3, 0, "",
           "The host's time for one of PyTorch's own operations, relative to `launch_time`, which includes a layer's Python"},
  Constant{kStack, kArmLaunch.name, named_in<kStack, kArmLaunch>, kStepTimes, 0.6, 3, 0.3, 0, "",
           "The time for an Arm host, such as Grace, to launch a kernel, relative to an x86 server's"},
  Constant{kStack, "host_jitter", stack<&S::host_jitter>, kStepTimes, 0.04, 0.5, 0.5, 0, "",
           "Unevenness of the host's pace: its time and the GPU's join as a norm of order 1 / this"},
  Constant{kStack, "narrow_launches", stack<&S::narrow_launches>, kStepTimes, 1, 8, 0.5, 0, "",
           "Launches that scale and cast one operand to low precision (FP8 or FP4)"},
  Constant{kStack, "graph_launches", stack<&S::graph_launches>, kStepTimes, 0.02, 0.8, 0.6, 0, "",
           "Share of the host's time that CUDA graphs leave"},
  Constant{kStack, "expert_launches", stack<&S::expert_launches>, kStepTimes, 0.02, 4, 0.8, 0.4, "",
           "Launches for each expert in a grouped GEMM of uneven lengths"},
  Constant{kStack, "sort_launches", stack<&S::sort_launches>, kStepTimes, 0.01, 2, 0.8, 0, "",
           "Launches for each expert when a plain all-to-all's uneven pieces are sorted"},
  Constant{kStack, "microbatch_overhead", stack<&S::microbatch_overhead>, kStepTimes, 20 * kUs, 20 * kMs, 1, 0.6, "s",
           "The host's time to fetch a microbatch, during which the GPU waits"},
  Constant{kStack, "pipeline_sync", stack<&S::pipeline_sync>, kStepTimes, 10 * kUs, 10 * kMs, 1, 0.6, "s",
           "The handshake before a send between stages"},
  Constant{kStack, "step_overhead", stack<&S::step_overhead>, kStepTimes, 1 * kMs, 300 * kMs, 1, 0.3, "s",
           "The host's time for a step's gradient norm, logging and scheduling"},
  Constant{kStack, "collective_rate", stack<&S::collective_rate>, kStepTimes, 0.4, 1.15, 0.08, 0.12, "",
           "Bandwidth of its collectives inside a node, relative to nccl-tests"},
  Constant{kStack, "fabric_rate", stack<&S::fabric_rate>, kStepTimes, 0.25, 1.1, 0.08, 0.15, "",
           "Bandwidth of its collectives across the fabric, relative to nccl-tests"},
  Constant{kStack, "overlap_tax", stack<&S::overlap_tax>, kStepTimes, 0.02, 0.4, 0.2, 0.15, "",
           "Share of the SMs that a collective takes from the kernels beside it"},
  Constant{kStack, kRailTax.name, named_in<kStack, kRailTax>, kStepTimes, 0.05, 1, 0.4, 0, "",
           "The same for a data-parallel ring with one GPU in each node, which has few channels, relative to that"},
  Constant{kStack, "dispatch_rate", stack<&S::dispatch_rate>, kStepTimes, 0.25, 1.2, 0.08, 0.1, "",
           "Bandwidth of its expert dispatch by a plain all-to-all, relative to its other collectives"},
  Constant{kStack, kFusedDispatchRate.name, named_in<kStack, kFusedDispatchRate>, kStepTimes, 0.25, 1.3, 0.2, 0.15, "",
           "Bandwidth of its fused dispatchers, which bypass NCCL, relative to DeepEP's benchmarks"},
  Constant{kStack, kGroupedRate.name, named_in<kStack, kGroupedRate>, kStepTimes, 0.2, 1.2, 0.15, 0.25, "",
           "The rate of its experts' grouped GEMMs of uneven lengths, relative to a batch of equal ones"},
  Constant{kStack, kPermuteTraffic.name, named_in<kStack, kPermuteTraffic>, kStepTimes, 0.5, 25, 0.4, 0.4, "",
           "Memory traffic that sorts tokens by expert and weighs their results, relative to one read and write"},
  Constant{kStack, "routing_imbalance", stack<&S::routing_imbalance>, kStepTimes, 1, 2, 0.2, 0, "",
           "Tokens at the busiest GPU under a learned router, relative to the mean"},
  Constant{kStack, kAdapterTraffic.name, named_in<kStack, kAdapterTraffic>, kStepTimes, 0.2, 10, 0.15, 0.6, "",
           "Memory traffic that joins a LoRA adapter to its matrix, relative to one kernel that adds them"},
  Constant{kStack, kDequantizeTraffic.name, named_in<kStack, kDequantizeTraffic>, kStepTimes, 0.5, 10, 0.5, 0, "",
           "Memory traffic that unpacks quantised frozen weights, relative to one read and write"},
  Constant{kStack, kProductionSpread.name, named_in<kStack, kProductionSpread>, kStepTimes, 1, 6, 0.3, 0, "",
           "The spread of GPUs' speeds on a cluster in production, relative to one checked for a benchmark"},
  Constant{kStack, kProductionOverhead.name, named_in<kStack, kProductionOverhead>, kStepTimes, 1 * kMs, 1, 0.6, 0, "s",
           "The host's time in a production step for logging, metrics and garbage collection"},
  Constant{kStack, kProductionAllowance.name, named_in<kStack, kProductionAllowance>, kStepTimes, 0.002, 0.6, 0.8, 0, "",
           "A statistical allowance, and no mechanism: the share by which a production run's passes are slower still"},
  Constant{kStack, "activation_overhead", stack<&S::activation_overhead>, kMemory, 0.8, 1.8, 0.1, 0.12, "",
           "Activations that it keeps, relative to those that the gradients need"},
  Constant{kStack, kGateCopies.name, named_in<kStack, kGateCopies>, kMemory, 0.02, 4, 0.6, 0.6, "",
           "Copies of a gated MLP's hidden layer that unfused kernels keep, beyond the three that its gradients need"},
  Constant{kStack, "logit_bytes", stack<&S::logit_bytes>, kMemory, 2, 24, 0.4, 0.4, "B",
           "Memory that an eager loss holds for each logit, at its peak"},
  Constant{kStack, "allocator_slack", stack<&S::allocator_slack>, kMemory, 0.01, 0.6, 0.6, 0.5, "",
           "Reserved but unused memory, as a share of the activations and buffers"},
  Constant{kStack, kTransientSlack.name, named_in<kStack, kTransientSlack>, kMemory, 0.02, 2, 0.15, 0.15, "",
           "More of it, as a share of the short-lived tensors of a layer and of the loss"},
  Constant{kStack, kReleasableSlack.name, named_in<kStack, kReleasableSlack>, kMemory, 0.05, 1, 0.2, 0, "",
           "Share of that which the allocator can free when the GPU is full"},
  Constant{kStack, "runtime_memory", stack<&S::runtime_memory>, kMemory, 0.5 * kGiB.value, 10 * kGiB.value, 0.4, 0.3, "B",
           "The CUDA context and the libraries' code"},
  Constant{kStack, kCommunicatorMemory.name, named_in<kStack, kCommunicatorMemory>, kMemory, 0.05 * kGiB.value, 2 * kGiB.value, 0.3, 0, "B",
           "NCCL's buffers for each process group"},
  Constant{kStack, "conv_rate", stack<&S::conv_rate>, kVision, 0.6, 1.3, 0.03, 0.1, "",
           "Its convolutions' rate, relative to other stacks'"},
  Constant{kStack, kWinogradGain.name, named_in<kStack, kWinogradGain>, kVision, 1, 4, 0.3, 0, "",
           "The rate of a 3 x 3 convolution in FP32, relative to a direct one"},
  Constant{kStack, "first_norm_traffic", stack<&S::first_norm_traffic>, kVision, 0.6, 3, 0.3, 0.15, "",
           "Memory traffic of batch norms and rectifiers with the channels first, relative to one kernel each"},
  Constant{kStack, "half_norm_traffic", stack<&S::half_norm_traffic>, kVision, 1, 2, 0.3, 0, "",
           "The same in 16 bits, relative to half of that in 32"},
  Constant{kStack, "last_norm_traffic", stack<&S::last_norm_traffic>, kVision, 0.35, 3, 0.3, 0.35, "",
           "The same with the channels last, where they can be fused"},
  Constant{kStack, "transpose_traffic", stack<&S::transpose_traffic>, kVision, 0.05, 1.5, 0.6, 0, "",
           "Share of a convolution's input and output that is transposed, with the channels first"},
  Constant{kStack, "image_step_overhead", stack<&S::image_step_overhead>, kVision, 0.3 * kMs, 40 * kMs, 0.7, 0.5, "s",
           "The host's time for a vision step's logging and loss scaling"},
  Constant{kStack, "engine_matmul_rate", stack<&S::engine_matmul_rate>, kServing, 0.7, 1.25, 0.1, 0.08, "",
           "A serving engine's GEMM rate, relative to the kernel tables'"},
  Constant{kStack, "engine_attention_rate", stack<&S::engine_attention_rate>, kServing, 0.4, 1.3, 0.2, 0.2, "",
           "Its prefill attention's rate, likewise"},
  Constant{kStack, "cache_read_rate", stack<&S::cache_read_rate>, kServing, 0.35, 1.1, 0.15, 0.15, "",
           "The rate at which it reads the KV cache, relative to a streaming kernel"},
  Constant{kStack, "engine_elementwise_traffic", stack<&S::engine_elementwise_traffic>, kServing, 0.6, 4, 0.4, 0.3, "",
           "Memory traffic of its norms, casts and activations, relative to one kernel each"},
  Constant{kStack, "graph_kernel_latency", stack<&S::graph_kernel_latency>, kServing, 0.2, 2.5, 0.5, 0.3, "",
           "Its kernels' time to start and drain, relative to the kernel tables'"},
  Constant{kStack, "engine_collective_latency", stack<&S::engine_collective_latency>, kServing, 0.1, 1.5, 0.5, 0.3, "",
           "The latency of its own collectives, relative to NCCL's"},
  Constant{kStack, "engine_collective_rate", stack<&S::engine_collective_rate>, kServing, 0.4, 1.3, 0.2, 0.2, "",
           "Their bandwidth, relative to NCCL's"},
  Constant{kStack, "engine_expert_rate", stack<&S::engine_expert_rate>, kServing, 0.25, 1.3, 0.2, 0.2, "",
           "The rate of its experts' grouped GEMMs, relative to plain ones"},
  Constant{kStack, "iteration_overhead", stack<&S::iteration_overhead>, kServing, 20 * kUs, 10 * kMs, 0.8, 0.6, "s",
           "Its scheduler's time for an iteration, during which the GPU waits"},
  Constant{kStack, "sequence_overhead", stack<&S::sequence_overhead>, kServing, 0.2 * kUs, 100 * kUs, 0.8, 0.6, "s",
           "And for each sequence in it"},
  Constant{kStack, "eager_layer_time", stack<&S::eager_layer_time>, kServing, 20 * kUs, 2 * kMs, 0.7, 0.6, "s",
           "The host's time to launch a layer of an iteration with prompts, which has no graph"},
  Constant{kStack, "request_overhead", stack<&S::request_overhead>, kServing, 0.5 * kMs, 200 * kMs, 0.2, 0.2, "s",
           "A request's way from its client to the scheduler, and its first token's way back"},
  Constant{kStack, kColdStart.name, named_in<kStack, kColdStart>, kServing, 2 * kMs, 20, 1, 1, "s",
           "The wait of a benchmark's first requests while kernels are compiled and tuned"},
  Constant{kStack, kLatentKernels.name, named_in<kStack, kLatentKernels>, kServing, 0.1, 30, 0.6, 0.5, "",
           "The small kernels around latent attention's core: its second absorbed projection, its rotary part and its norms"},
  Constant{kStack, kBlockCastKernels.name, named_in<kStack, kBlockCastKernels>, kServing, 0.05, 6, 0.5, 0.4, "",
           "The kernels that cast and scale the input of a GEMM whose FP8 is scaled by block"},
  Constant{kStack, kWeightOnlyRate.name, named_in<kStack, kWeightOnlyRate>, kServing, 0.2, 1.1, 0.2, 0, "",
           "The rate of GEMMs that unpack their weights to multiply in 16 bits, relative to plain ones"},
  Constant{kStack, kSchedulerLag.name, named_in<kStack, kSchedulerLag>, kServing, 0.05, 12, 0.5, 0.4, "",
           "Decoding iterations that a request loses on a busy worker, whose scheduler plans ahead and reports behind"},
  Constant{kStack, kExpertStreamRate.name, named_in<kStack, kExpertStreamRate>, kServing, 0.3, 1.4, 0.15, 0.15, "",
           "The rate at which its experts' grouped GEMMs read their weights, relative to plain ones"},
  Constant{kStack, kRoutingKernels.name, named_in<kStack, kRoutingKernels>, kServing, 0.1, 40, 0.6, 0.6, "",
           "The small kernels that pick, count and sort a layer's experts"},
  Constant{kStack, kExpertSkew.name, named_in<kStack, kExpertSkew>, kServing, 0.02, 4, 0.6, 0, "",
           "How unevenly tokens choose experts: the variance of an expert's share, over its mean squared"},
  Constant{kStack, kUnbalancedSkew.name, named_in<kStack, kUnbalancedSkew>, kServing, 0.01, 1, 0.6, 0, "",
           "The part of that variance which is left between GPUs once the experts are placed"},
  Constant{kStack, kEngineDispatchLatency.name, named_in<kStack, kEngineDispatchLatency>, kServing, 0.1, 4, 0.4, 0.3, "",
           "The latency of its exchanges with the experts inside an NVLink domain, relative to DeepEP's and NCCL's"},
  Constant{kStack, kEagerExpertTime.name, named_in<kStack, kEagerExpertTime>, kServing, 20 * kUs, 5 * kMs, 0.3, 0.3, "s",
           "What a layer's experts add to `eager_layer_time`"},
  Constant{kStack, kEagerLatentTime.name, named_in<kStack, kEagerLatentTime>, kServing, 10 * kUs, 5 * kMs, 0.7, 0.5, "s",
           "And what latent attention adds"},
  Constant{kStack, kLockstepLag.name, named_in<kStack, kLockstepLag>, kServing, 0.1, 60, 0.8, 0.6, "",
           "Decoding iterations for which it holds a prompt back, so that attention groups prefill together"},
  Constant{kStack, kLockstepTime.name, named_in<kStack, kLockstepTime>, kServing, 20 * kUs, 20 * kMs, 0.7, 0.6, "s",
           "The hosts' time in an iteration to agree on the batches of data-parallel attention"},
  Constant{kStack, kDraftTime.name, named_in<kStack, kDraftTime>, kServing, 10 * kUs, 10 * kMs, 0.7, 0.6, "s",
           "The host's time in an iteration to prepare and verify each token of a draft"},
  Constant{kStack, kHandoffTime.name, named_in<kStack, kHandoffTime>, kServing, 1 * kMs, 500 * kMs, 0.7, 0.5, "s",
           "The router's and the workers' messages that pass a request from prefill to decode"},
  Constant{kStack, kHandoffLag.name, named_in<kStack, kHandoffLag>, kServing, 0.5, 100, 0.8, 0.5, "",
           "Iterations of the decode worker before it has found the cache and streamed the first token"},
  Constant{kStack, kRolloutLayerTime.name, named_in<kStack, kRolloutLayerTime>, kRl, 5 * kUs, 2 * kMs, 0.8, 0.6, "s",
           "The host's time for each layer of a rollout's iteration, beyond a tuned server's"},
  Constant{kStack, kRlPassRate.name, named_in<kStack, kRlPassRate>, kRl, 0.15, 1.2, 0.3, 0.3, "",
           "The rate of its log-probabilities and its update, with their padding and data handling, relative to pre-training's passes"},
  Constant{kStack, kWeightSyncRate.name, named_in<kStack, kWeightSyncRate>, kRl, 0.02, 1, 0.6, 0.5, "",
           "Share of the links' rate at which it gathers, converts and loads new weights"},
  Constant{kStack, kReloadTime.name, named_in<kStack, kReloadTime>, kRl, 10 * kUs, 20 * kMs, 0.8, 0.6, "s",
           "The hosts' time to hand each matrix to a rollout engine on the same GPU"},
};
// clang-format on

}  // namespace

std::span<const Constant> constants() {
  static const std::vector<Constant> all = [] {
    std::vector<Constant> list;
    const auto append = [&](const auto& more) {
      for (const Constant& constant : more) list.push_back(constant);
    };
    append(kArchitectureConstants);
    append(kLinkConstants<kScaleUp, &Cluster::scale_up_link>);
    append(kLinkConstants<kPcie, &Cluster::pcie_link>);
    append(kLinkConstants<kNetwork, &Cluster::network_link>);
    append(kOtherLinkConstants);
    append(kStackConstants);
    return list;
  }();
  return all;
}

}  // namespace rackcast
