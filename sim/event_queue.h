// A queue of future events, for any discrete-event simulation.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace rackcast::sim {

// `Event` has a `time` and an `operator>` that orders by it. The operator must break ties too, so
// that the simulation is deterministic.
template <class Event>
class EventQueue {
 public:
  using Time = decltype(Event::time);

  bool empty() const { return soon_.empty() && later_.empty(); }
  std::size_t size() const { return soon_.size() + later_.size(); }
  const Event& next() const { return soon_.empty() ? later_.front() : soon_.back(); }

  void schedule(Event event) {
    if (!later_.empty() && event > later_.front()) return put_off(event);
    soon_.emplace_back();
    auto place = soon_.end() - 1;
    for (; place != soon_.begin() && event > place[-1]; --place) *place = place[-1];
    *place = event;
    if (soon_.size() == kMostSoon) put_half_off();
  }

  Event pop() {
    if (soon_.empty()) std::pop_heap(later_.begin(), later_.end(), std::greater<>());
    std::vector<Event>& events = soon_.empty() ? later_ : soon_;
    const Event event = events.back();
    events.pop_back();
    return event;
  }

  // Handles every event up to and at `time`, in order. `handle` may schedule more.
  template <class Handle>
  void run_until(Time time, Handle handle) {
    while (!empty() && next().time <= time) handle(pop());
  }

 private:
  // Up to about this many events, a sorted list is faster than a heap.
  static constexpr std::size_t kMostSoon = 192;

  void put_off(const Event& event) {
    later_.push_back(event);
    std::push_heap(later_.begin(), later_.end(), std::greater<>());
  }

  void put_half_off() {
    const auto half = soon_.begin() + kMostSoon / 2;
    std::for_each(soon_.begin(), half, [this](const Event& late) { put_off(late); });
    soon_.erase(soon_.begin(), half);
  }

  std::vector<Event> soon_;   // latest first
  std::vector<Event> later_;  // a heap; none comes before any of `soon_`
};

}  // namespace rackcast::sim
