#include "models/hardware/mig.h"

#include <cstdlib>

namespace rackcast {
namespace {

// Estimated, for a profile that does not give its memory: an A100's 1g.10gb shows 9.5 GiB.
// Recalled, not checked.
constexpr double kShownShare = 0.95;

}  // namespace

Bytes nominal_memory(const MigProfile& profile) {
  return kGiB * std::strtod(profile.name.c_str() + profile.name.find('.') + 1, nullptr);
}

// Memory comes in slices that each bring their share of its bandwidth.
Gpu mig_instance(const Gpu& whole, const MigProfile& profile) {
  const double compute = std::min(1.0 * profile.sm_count / whole.sm_count, 1.0);
  const double memory = std::min(nominal_memory(profile) / whole.memory, 1.0);
  Gpu part = whole;
  part.name += " " + profile.name;
  part.sm_count = profile.sm_count;
  for (FlopRate* rate :
       {&part.fp64_flops, &part.fp64_matrix_flops, &part.fp32_flops, &part.tf32_flops,
        &part.fp16_flops, &part.bf16_flops, &part.fp8_flops, &part.fp4_flops, &part.int8_flops}) {
    *rate *= compute;
  }
  part.memory *= memory < 1 ? memory * kShownShare : 1;
  if (profile.memory > Bytes{}) part.memory = std::min(profile.memory, whole.memory);
  part.memory_bandwidth *= memory;
  part.design_power *= compute;
  for (Watts* power : {&part.idle_power, &part.power_limit, &part.thermal_limit, &part.supply_limit,
                       &part.rated_power})
    *power *= 1.0 / profile.instances;
  return part;
}

}  // namespace rackcast
