// The fitted constants. Each has a physical meaning and bounds, and belongs to a GPU architecture,
// a kind of link or a software stack.
#pragma once

#include <span>

#include "models/named_constants.h"
#include "models/scenario.h"

namespace rackcast {

// The measurements that a constant is fitted to. docs/fitting.md gives the order.
enum class Evidence {
  kStreams,
  kMatmuls,
  kAttention,
  kCollectives,
  kMemory,
  kStepTimes,
  kVision,
  kServing,
  kRl,
  kPower
};
constexpr Names<10> names(Evidence /*unused*/) {
  return {"memory bandwidth", "GEMMs",  "attention kernels", "collectives", "memory",
          "step times",       "vision", "serving",           "RL steps",    "power"};
}

struct Constant {
  Part part;
  std::string_view name;
  double& (*in)(Scenario&);
  Evidence evidence;
  double low;
  double high;
  // The priors of the fit, as logarithms. `spread` is how far the constant is expected to lie from
  // its estimate. `drift` is how far one owner's value (an architecture's, a link's or a stack's)
  // lies from that of the owner that it is `like`. With no drift, all owners share one value.
  double spread;
  double drift;
  std::string_view unit;
  std::string_view meaning;
};

std::span<const Constant> constants();

// A `Constant::in` for a NamedConstant, which is stored by name and not as a struct member.
template <Part kPart, const NamedConstant& kConstant>
double& named_in(Scenario& scenario) {
  Cluster& cluster = scenario.cluster;
  const std::array holders{&cluster.architecture.named, &cluster.scale_up_link.named,
                           &cluster.pcie_link.named, &cluster.network_link.named,
                           &scenario.job.stack.named};
  return holders.at(static_cast<std::size_t>(kPart))->slot(kConstant);
}

}  // namespace rackcast
