#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "sim/work.h"

namespace rackcast {

// Moves a new thread off its parent's core. Some OS schedulers leave it there for longer than a
// search lasts.
void start_elsewhere(std::thread& thread);

// The threads that a count of `jobs` stands for.
inline std::size_t threads_of(int jobs) {
  return jobs > 0 ? jobs : std::max(std::thread::hardware_concurrency(), 1U);
}

// Calls here() on this thread, and beside(stop_if_asked) on another. If here() throws, so does
// stop_if_asked(). The exception that is rethrown is here()'s, if both throw.
void on_two_threads(const std::function<void()>& here,
                    const std::function<void(const std::function<void()>&)>& beside);

// Calls body(i) for each i below `count`, on `jobs` threads; 0 means one per core. The first
// exception stops the remaining calls, and is rethrown here.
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
  const std::size_t wanted = threads_of(jobs);
  std::vector<std::thread> threads;
  while (threads.size() + 1 < std::min(wanted, count)) start_elsewhere(threads.emplace_back(work));
  work();
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

// parallel_for with progress reports. It calls body(i, own), where `own` is a Work for nested
// studies: they report as a part of this loop, and are interrupted with it.
template <class Body>
void share_out(std::size_t count, const Work& work, std::string_view doing, Body body) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> stopped = false;
  const Work own{count == 1 ? work.jobs : 1, [&](std::string_view /*part*/, double /*share*/) {
                   if (stopped) throw Interrupted();
                   if (!work.progress || std::this_thread::get_id() != caller) return;
                   work.progress(doing, static_cast<double>(done) / static_cast<double>(count));
                 }};
  std::exception_ptr failure;
  parallel_for(count, work.jobs, [&](std::size_t i) {
    if (stopped) return;
    try {
      own.progress(doing, 0);
      body(i, own);
      ++done;
    } catch (...) {
      if (!stopped.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rackcast
