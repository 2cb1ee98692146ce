#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "models/kernel.h"
#include "models/named_constants.h"

namespace rackcast {

// A way to cut a GPU into equal instances, which share nothing but its power and its PCIe link.
struct MigProfile {
  std::string name;  // "3g.40gb": three of seven slices of its SMs, and 40 GB
  int instances = 1;
  int sm_count = 1;
  Bytes memory = {};  // of one instance, as nvidia-smi lists it; zero if not known
};

// A GPU as its data sheet gives it. A rate of zero is a precision that it lacks.
struct Gpu {
  std::string preset;
  std::string name = "GPU";
  std::string architecture = "default";
  Bytes memory;
  Bandwidth memory_bandwidth;
  int sm_count = 128;
  FlopRate fp64_flops;
  FlopRate fp32_flops;
  FlopRate tf32_flops;
  FlopRate fp16_flops;
  FlopRate bf16_flops;
  FlopRate fp8_flops;
  FlopRate fp4_flops;
  Watts power_limit;
  Watts design_power;
  Watts idle_power;
  Bandwidth link_bandwidth;
  std::string link_kind = "nvlink";
  int pcie_gen = 5;
  bool peer_to_peer = true;
  bool switch_reduction = false;
  bool ecc = true;
  bool desktop_cooler = false;
  FlopRate fp64_matrix_flops;
  FlopRate int8_flops;
  std::vector<MigProfile> mig_profiles;
  std::string mig;
  std::string usual_node;
  double usual_price = 0;   // in dollars
  double usual_rental = 0;  // for an hour
  std::string rental_date;
  // What its cooling can carry away. Derived from the hall's temperature.
  Watts thermal_limit{std::numeric_limits<double>::infinity()};
  int links = 0;              // that share link_bandwidth; zero if not known
  Watts power_floor = {};     // it burns this much at least while a job holds it
  Joules stored_energy = {};  // its share of what the supplies' capacitors can give or take
  Watts rated_power = {};     // the limit that its node's rating allows for
  // What its node's supplies leave it. Derived, where a feed is down.
  Watts supply_limit{std::numeric_limits<double>::infinity()};
  Seconds rental_term = {};  // the commitment that usual_rental takes; zero for on demand

  Watts limit() const { return std::min({power_limit, thermal_limit, supply_limit}); }

  FlopRate peak(Precision precision) const {
    switch (precision) {
      case Precision::kFp32:
        return fp32_flops;
      case Precision::kTf32:
        return tf32_flops;
      case Precision::kFp16:
        return fp16_flops;
      case Precision::kBf16:
        return bf16_flops;
      case Precision::kNvfp4:
      case Precision::kMxfp4:
        return fp4_flops;
      case Precision::kInt8:
        return int8_flops;
      case Precision::kInt4:
        return {};
      case Precision::kFp64:
        return fp64_flops;
      default:
        return fp8_flops;
    }
  }
};

// What a GPU architecture achieves of its data sheet. models/constants.cpp says what each means;
// the values here are the estimates from which the fit starts.
struct Architecture {
  double matmul_efficiency = 0.85;
  double narrow_efficiency = 0.92;
  double fine_scale_efficiency = 0.85;
  double matmul_ramp = 150;
  double wave_penalty = 0.6;
  double operand_efficiency = 0.8;
  double memory_efficiency = 0.85;
  Seconds kernel_latency = 3 * kMicrosecond;
  double attention_forward = 0.7;
  double attention_backward = 0.6;
  double attention_ramp = 200;
  double softmax_cost = 60;
  double legacy_attention = 0.8;
  double paged_attention = 0.95;
  double fp8_attention_gain = 1.4;
  double training_rate = 1;
  double matmul_power = 1.15;
  double speed_spread = 0.005;
  double conv_efficiency = 0.8;
  double batch_norm_rate = 0.9;
  double weight_stream_rate = 1;
  double four_bit_stream_rate = 0.8;
  double serving_rate = 1;

  NamedConstants named = {};
};

inline bool runs_rocm(std::string_view architecture) { return architecture.starts_with("cdna"); }

}  // namespace rackcast
