#include "models/hardware/kernel_time.h"

#include <algorithm>
#include <limits>

namespace rackcast {
namespace {

struct GemmTile {
  double rows;
  double columns;
  double efficiency;
};

// Estimated: a smaller tile reloads its operands from shared memory more often for each FLOP.
constexpr std::array<GemmTile, 9> kTiles{{{256, 128, 1},
                                          {128, 256, 1},
                                          {128, 128, 0.93},
                                          {256, 64, 0.87},
                                          {64, 256, 0.87},
                                          {128, 64, 0.75},
                                          {64, 128, 0.75},
                                          {64, 64, 0.55},
                                          {16, 128, 0.3}}};
// That is on an SM of an A100's rate, or more. A slower one hides more of the reloading.
constexpr FlopRate kFastSm{312e12 / 108};
// Kernels with fewer rows than this are written for decoding, and are in no BLAS library.
constexpr double kFullTileRows = 64;
// Estimated: libraries split the depth of a GEMM that has too few tiles (split-K), down to this.
constexpr double kShallowestSplit = 1024;
// Estimated: FP32 outside the tensor cores, relative to 16 bits in them.
constexpr double kPlainFp32Rate = 1.0 / 8;
// Quoted: rows of queries in a FlashAttention thread block (Dao, 2023).
constexpr double kAttentionTile = 128;
// Estimated: a streaming kernel keeps memory busy until the clock falls to about half.
constexpr double kElementwiseIssueShare = 0.5;

Seconds streaming_time(Bytes traffic, const Gpu& gpu, const Architecture& a) {
  return traffic / (gpu.memory_bandwidth * a.memory_efficiency);
}

// Wave quantization: work runs in waves of one tile per SM. A part-filled last wave costs more than
// its share, which is why small tensor-parallel shards lose efficiency.
double waves(double tiles, const Gpu& gpu, const Architecture& a) {
  const double exact = tiles / gpu.sm_count;
  return exact + a.wave_penalty * (std::ceil(exact) - exact);
}

KernelCost cost_of(const Matmul& p, const Gpu& gpu, const Architecture& a) {
  double efficiency = a.matmul_efficiency * p.rate;
  if (is_low_precision(p.precision)) efficiency *= a.narrow_efficiency;
  // Tensor cores that have FP4 apply the scales of blocks themselves.
  if (p.fine_scales && gpu.fp4_flops <= FlopRate{}) efficiency *= a.fine_scale_efficiency;
  // A tile's prologue and epilogue take a fixed time, counted as extra depth (k). Lower precisions
  // compute faster, so the same time is more depth.
  const FlopRate peak = gpu.peak(p.precision);
  const double ramp =
      a.matmul_ramp *
      (p.precision == Precision::kFp32 ? kPlainFp32Rate : 2 / bytes_per_value(p.precision));

  const double exposed = std::min(peak / kFastSm / gpu.sm_count, 1.0);

  double sm_flops = std::numeric_limits<double>::infinity();
  for (const GemmTile& tile : kTiles) {
    if (tile.rows < kFullTileRows && p.traffic <= Bytes{}) continue;
    const double tiles = p.batch * std::ceil(p.m / tile.rows) * std::ceil(p.n / tile.columns);
    const double splits =
        std::max(1.0, std::floor(std::min(gpu.sm_count / tiles, p.k / kShallowestSplit)));
    const double waste = (1 / tile.efficiency - 1) * (tile.rows < kFullTileRows ? 1 : exposed);
    const double a_tile = 2 * tile.rows * tile.columns * (p.k / splits + ramp) * (1 + waste);
    sm_flops = std::min(sm_flops, waves(tiles * splits, gpu, a) * a_tile);
  }
  const Bytes traffic{
      p.batch * ((p.m + p.n) * p.k * bytes_per_value(p.precision) + p.m * p.n * p.output_bytes)};
  return {
      a.kernel_latency, Flops{sm_flops * gpu.sm_count} / (peak * efficiency),
      (p.traffic > Bytes{} ? p.traffic : traffic) / (gpu.memory_bandwidth * a.operand_efficiency),
      Flops{2 * p.batch * p.m * p.n * p.k} / peak};
}

KernelCost cost_of(const Attention& p, const Gpu& gpu, const Architecture& a) {
  // Forward is two GEMMs for each score. Backward is five, since it recomputes the scores.
  const double depth = p.backward ? 3 * p.head_dim + 2 * p.v_head_dim : p.head_dim + p.v_head_dim;
  // The softmax costs the same for each score whatever the head dimension, so small heads run
  // slower. The fitted efficiencies are those of a head dimension of 128.
  const double width = (p.head_dim + p.v_head_dim) / 2;
  const double softmax = (1 + a.softmax_cost / width) / (1 + a.softmax_cost / 128);
  double efficiency = (p.backward ? a.attention_backward : a.attention_forward) / softmax;
  if (p.paged) efficiency *= a.paged_attention;
  if (p.generation < 3) efficiency *= a.legacy_attention;
  if (is_low_precision(p.precision)) efficiency *= a.fp8_attention_gain;

  const double blocks = p.batch * p.heads * std::ceil(p.queries / kAttentionTile);
  const double a_block = 2 * kAttentionTile * (p.keys + a.attention_ramp) * depth;
  // Blocks differ in length under a mask, so the tail is half a wave whatever their number.
  const double tail = 0.5 * a.wave_penalty * gpu.sm_count;
  const FlopRate peak = gpu.peak(working_precision(p.precision));
  const Bytes traffic{p.batch * p.queries * (p.heads + p.kv_heads) * 2 * width *
                      bytes_per_value(p.precision) * (p.backward ? 3 : 1)};
  return {a.kernel_latency * (p.backward ? 3 : 1),
          Flops{(blocks + tail) * a_block} / (peak * efficiency), streaming_time(traffic, gpu, a),
          Flops{2 * p.batch * p.heads * p.queries * p.keys * depth} / peak};
}

KernelCost cost_of(const Elementwise& p, const Gpu& gpu, const Architecture& a) {
  const Seconds memory = streaming_time(p.traffic, gpu, a);
  if (p.flops <= Flops{}) return {a.kernel_latency, memory * kElementwiseIssueShare, memory, {}};
  const Seconds at_peak =
      p.flops /
      (p.matrix && p.precision == Precision::kFp64 ? gpu.fp64_matrix_flops : gpu.peak(p.precision));
  const Seconds arithmetic = at_peak / (p.efficiency * (p.matrix ? a.matmul_efficiency : 1));
  return {a.kernel_latency, std::max(arithmetic, memory * kElementwiseIssueShare), memory, at_peak};
}

}  // namespace

// The slower of arithmetic and memory traffic. They overlap imperfectly when they are close, so
// the roofline's corner is rounded.
Seconds KernelCost::time(double clock) const {
  const double a = (arithmetic.value / clock) * (arithmetic.value / clock);
  const double m = memory.value * memory.value;
  return latency + Seconds{std::sqrt(std::sqrt(a * a + m * m))};
}

KernelCost kernel_cost(const Kernel& kernel, const Gpu& gpu, const Architecture& architecture) {
  return std::visit([&](const auto& k) { return cost_of(k, gpu, architecture); }, kernel);
}

}  // namespace rackcast
