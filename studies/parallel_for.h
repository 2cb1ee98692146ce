#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace rackcast {

// Calls body(i) for each i below `count`, on `jobs` threads; none means one a core. The first
// exception stops the rest, and is thrown again here.
template <class Body>
void parallel_for(std::size_t count, int jobs, Body body) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  std::once_flag failed;
  const auto work = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) body(i);
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  const std::size_t wanted = jobs > 0 ? jobs : std::thread::hardware_concurrency();
  std::vector<std::thread> threads;
  while (threads.size() + 1 < std::min(wanted, count)) threads.emplace_back(work);
  work();
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rackcast
