// The fitted constants. Each has a physical meaning and bounds, and belongs to a GPU architecture,
// a kind of link or a software stack.
#pragma once

#include <span>

#include "models/scenario.h"

namespace rackcast {

// The measurements that a constant is fitted to, in the order of fitting.
enum class Evidence {
  kStreams,
  kMatmuls,
  kAttention,
  kCollectives,
  kMemory,
  kStepTimes,
  kVision,
  kServing
};
constexpr Names<8> names(Evidence /*unused*/) {
  return {"memory bandwidth", "matrix products", "attention kernels",
          "collectives",      "memory",          "step times",
          "vision",           "serving"};
}

struct Constant {
  Part part;
  std::string_view name;
  double& (*in)(Scenario&);
  Evidence evidence;
  double low;
  double high;
  // How far, as a logarithm, it is expected to lie from its estimate; and how far an owner's lies
  // from that of the owner that it is like. With no drift, all owners share one value.
  double spread;
  double drift;
  std::string_view unit;
  std::string_view meaning;
};

std::span<const Constant> constants();

}  // namespace rackcast
