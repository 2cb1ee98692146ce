// Several files' keys as one scenario.
#pragma once

#include "import/import.h"

namespace rackcast::importers {

// Before a key, it marks a tool's default, which yields to any file that states the key.
inline constexpr char kDefaultMark = '?';

// A note, and the end of a warning, that another file may outdate.
inline constexpr std::string_view kNoGpuCount =
    "its launcher gives the count of GPUs: add cluster.gpus, or import accelerate's config with it";
inline constexpr std::string_view kUnlessImported = "; import it with this file";

// Where two state a key and differ, the later holds, with a warning. No mark is left.
Imported merged(const std::vector<Imported>& files);

// Warnings that are dropped once another file settles the key.
inline constexpr std::string_view kNoPrecision =
    "it turns on no mixed precision, so unless the script does, it runs in FP32: set "
    "training.precision";
inline constexpr std::string_view kDerivedMicroBatch =
    "DeepSpeed's microbatch is then the batch over the GPUs and the accumulation: set "
    "parallel.micro_batch";

}  // namespace rackcast::importers
