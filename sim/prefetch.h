// A large step's links and tasks do not stay in the CPU cache. Memory answers dozens of requests in
// the time of one, so those that are sure to come are made early and together.
#pragma once

#include <atomic>

namespace rackcast::sim {

inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  // It emits nothing. Without it, GCC drops a loop that only prefetches.
  std::atomic_signal_fence(std::memory_order_acquire);
}

}  // namespace rackcast::sim
