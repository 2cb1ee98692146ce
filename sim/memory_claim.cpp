#include "sim/memory_claim.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <fstream>
#include <limits>
#include <mutex>
#include <string>
#include <utility>

namespace rackcast {
namespace {

// Asking the machine takes longer than simulating a step that is smaller than this.
constexpr Bytes kLeastClaim = 32 * kMiB;

struct Ledger {
  std::mutex mutex;
  std::condition_variable released;
  int claims = 0;
  Bytes claimed;
  Bytes available;  // when the first of them was made
};

Ledger& ledger() {
  static Ledger all;
  return all;
}

}  // namespace

Bytes available_memory() {
  double least = std::numeric_limits<double>::infinity();
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (double kibibytes = 0; word == "MemAvailable:" && meminfo >> kibibytes)
      least = 1024 * kibibytes;
  }
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(path) >> limit)
      least = std::min(least, limit - resident * page);
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    least = std::min(least, static_cast<double>(limit.rlim_cur) - mapped * page);
  return Bytes{std::max(least, 0.0)};
}

Bytes MemoryClaim::claim(Bytes needed) {
  release();
  if (needed < kLeastClaim) return Bytes{std::numeric_limits<double>::infinity()};
  Ledger& all = ledger();
  std::unique_lock lock(all.mutex);
  all.released.wait(lock, [&] { return all.claims == 0 || all.claimed + needed <= all.available; });
  if (all.claims == 0) all.available = available_memory();
  if (needed <= all.available) {
    ++all.claims;
    all.claimed += held_ = needed;
  }
  return all.available;
}

void MemoryClaim::release() {
  if (held_ <= Bytes{}) return;
  Ledger& all = ledger();
  const std::scoped_lock lock(all.mutex);
  --all.claims;
  all.claimed -= std::exchange(held_, {});
  all.released.notify_all();
}

}  // namespace rackcast
