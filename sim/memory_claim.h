// The machine's memory, shared among the simulations that run side by side.
#pragma once

#include "sim/units.h"

namespace rackcast {

// What this process can still allocate: the least that the machine, its cgroup and its limits
// allow.
Bytes available_memory();

class MemoryClaim {
 public:
  MemoryClaim() = default;
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim() { release(); }

  // Replaces the claim, once other threads' claims leave room for it. Returns what is available
  // when no other is held. If that is less than `needed`, nothing is claimed.
  Bytes claim(Bytes needed);

 private:
  void release();

  Bytes held_;
};

}  // namespace rackcast
