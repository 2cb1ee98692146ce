#pragma once

#include <string>

#include "sim/units.h"

namespace rackcast {

// The file system that holds the dataset and the checkpoints.
struct Storage {
  std::string preset;
  bool shared = true;  // otherwise it is the nodes' own disks
  Bandwidth read_per_gpu;
  Bandwidth write_per_gpu;
  Bandwidth read_bandwidth;
  Bandwidth write_bandwidth;
  Bytes capacity;
  bool local_cache = false;
};

}  // namespace rackcast
