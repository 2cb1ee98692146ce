#include "sim/parallel_for.h"

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace rackcast {

void start_elsewhere([[maybe_unused]] std::thread& thread) {
#ifdef __linux__
  cpu_set_t allowed;
  const int here = sched_getcpu();
  if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(here, &others);
  if (CPU_COUNT(&others) == 0) return;
  pthread_setaffinity_np(thread.native_handle(), sizeof others, &others);
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
#endif
}

void on_two_threads(const std::function<void()>& here,
                    const std::function<void(const std::function<void()>&)>& beside) {
  std::atomic<bool> stopped = false;
  std::exception_ptr failure;
  std::thread thread([&] {
    try {
      beside([&] {
        if (stopped) throw Interrupted();
      });
    } catch (...) {
      failure = std::current_exception();
    }
  });
  start_elsewhere(thread);
  try {
    here();
  } catch (...) {
    stopped = true;
    thread.join();
    throw;
  }
  thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rackcast
