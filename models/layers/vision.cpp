// The blocks that vision models have of their own.
#include "models/layers/block_writer.h"
#include "models/layers/layer_constants.h"
#include "models/layers/resnet.h"

namespace rackcast {
namespace {

// Estimated: a cross-entropy, and the pooling before it.
constexpr double kClassifierLossLaunches = 6;

// A convolution is a GEMM with a row for each output pixel. Its batch norm reads or writes the
// output three times in the forward pass and five in the backward; a ReLU adds two and three.
void write_convolution(BlockWriter& out, const Convolution& conv, bool first) {
  const Job& job = out.job;
  const Stack& stack = job.stack;
  const double images = job.parallel.micro_batch;
  const double pixels = images * conv.side_out * conv.side_out;
  const double depth = conv.inputs * conv.window * conv.window;
  const Bytes x = out.values(images * conv.values_in());
  const Bytes y = out.values(images * conv.values_out());
  // Without tensor cores, cuDNN spares multiplies by Winograd's method (Lavin and Gray, 2016).
  const bool winograd =
      out.precision == Precision::kFp32 && conv.window == 3 && conv.side_in == conv.side_out;
  const auto gemm = [&](double m, double n, double k) {
    return Op{"convolution",
              Matmul{.m = m,
                     .n = n,
                     .k = k,
                     .precision = out.precision,
                     .traffic = x + y + out.values(conv.weights()),
                     .rate = stack.conv_rate * (winograd ? stack.named[kWinogradGain] : 1)}};
  };
  std::vector<Op> forward{gemm(pixels, conv.outputs, depth)};
  std::vector<Op> backward{gemm(conv.outputs, depth, pixels)};
  if (!first)
    backward.push_back(gemm(pixels, conv.inputs, conv.outputs * conv.window * conv.window));
  // Tensor cores want the channels last, so other layouts are transposed on the way in and out.
  const bool last = job.software.channels_last;
  if (!last && out.precision != Precision::kFp32) {
    const Op transpose{"transpose", Elementwise{2 * (x + y) * stack.transpose_traffic}, 0};
    forward.push_back(transpose);
    backward.insert(backward.end(), backward.size(), transpose);
  }
  out.add(forward, backward);
  out.add_parameters(conv.weights() + 2 * conv.outputs);

  // Kernels with the channels first move 16-bit values little faster than 32-bit ones.
  const double half_penalty =
      !last && bytes_per_value(out.precision) < 4 ? stack.half_norm_traffic : 1;
  const Bytes each_access =
      y * (last ? stack.last_norm_traffic : stack.first_norm_traffic) * half_penalty;
  out.add({{"batch norm", Elementwise{each_access * (conv.rectified ? 5 : 3)}, 2}},
          {{"batch norm", Elementwise{each_access * (conv.rectified ? 8 : 5)}, 2}});
  out.save(y * (conv.rectified ? 2 : 1));
  out.needs_working(3 * y);
}

void write_classifier(BlockWriter& out, double features) {
  const Job& job = out.job;
  const double images = job.parallel.micro_batch;
  out.linear({.name = "classifier",
              .tokens = images,
              .inputs = features,
              .outputs = 1.0 * job.model.classes,
              .narrow = false});
  out.add_parameters(job.model.classes);
  out.elementwise("cross-entropy", Bytes{8 * images * job.model.classes},
                  Bytes{8 * images * job.model.classes}, kClassifierLossLaunches);
}

}  // namespace

std::vector<Block> convolutional_blocks(const Job& job) {
  std::vector<Block> blocks;
  for (const std::vector<Convolution>& convolutions : resnet_blocks(job.model)) {
    const bool stem = blocks.empty();
    BlockWriter out(job, stem ? "stem" : "bottleneck", RecomputeKind::kNone);
    for (const Convolution& conv : convolutions) write_convolution(out, conv, stem);
    const Bytes y = out.values(job.parallel.micro_batch * convolutions.back().values_out());
    const Op join{stem ? "pool" : "residual", Elementwise{y * (stem ? 1.5 : 3)}};
    out.add({join}, {join});
    if (stem) out.save(out.values(job.parallel.micro_batch * convolutions.front().values_in()) + y);
    blocks.push_back(std::move(out).finish());
  }
  BlockWriter out(job, "head", RecomputeKind::kNone);
  write_classifier(out, job.model.stage_widths.back());
  blocks.push_back(std::move(out).finish());
  return blocks;
}

Block patch_block(const Job& job) {
  const Model& model = job.model;
  BlockWriter out(job, "patches", RecomputeKind::kNone);
  out.linear({.name = "patches",
              .tokens = out.tokens,
              .inputs = 1.0 * kImageChannels * model.patch_size * model.patch_size,
              .outputs = 1.0 * model.hidden,
              .narrow = false});
  out.add_parameters((2.0 + model.learned_positions) * model.hidden);
  out.residual();
  Block block = std::move(out).finish();
  block.fetches_batch = true;
  return block;
}

Block classifier_block(const Job& job) {
  BlockWriter out(job, "head", RecomputeKind::kNone);
  out.norm(out.tokens, job.model.hidden);
  write_classifier(out, job.model.hidden);
  return std::move(out).finish();
}

}  // namespace rackcast
