// Future events, of which many share a time: ranks in lockstep start and end their flows together.
// Those that are added one after another for the same time take one place in the queue.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/event_queue.h"
#include "sim/task_graph.h"

namespace rackcast::sim {

// The end of a task's delay, or a flow's alarm.
struct alignas(8) Event {
  std::uint32_t subject = kNone;  // a task or a flow
  std::uint32_t version = kNone;  // kNone for a delay
};

// Without `kGroups` each event has its own place, which is faster where there are few.
template <bool kGroups>
class Agenda {
 public:
  void add(double time, Event event) {
    if (!kGroups) return queue_.schedule({time, event});
    if (last_.subject != kNone && time == last_time_) {
      last_ = {enter(event, last_.version == kList ? last_.subject : enter(last_, kNone)), kList};
      return;
    }
    close();
    last_time_ = time;
    last_ = event;
  }

  // Queues what was added. It comes before the functions below.
  void close() {
    if (kGroups && last_.subject != kNone) queue_.schedule({last_time_, std::exchange(last_, {})});
  }

  bool empty() const { return queue_.empty(); }
  double next_time() const { return queue_.next().time; }

  // Removes the events in the first place. Others may have the same time. `visit` may add more.
  template <class Visit>
  void take_next(Visit visit) {
    const Event first = queue_.pop().event;
    if (!kGroups || first.version != kList) return visit(first);
    for (std::uint32_t id = first.subject; id != kNone;) {
      const Entry entry = entries_[id];
      entries_[id].next = std::exchange(free_, id);
      visit(entry.event);
      id = entry.next;
    }
  }

 private:
  // The version of an event that stands for a list. Its subject is the first entry.
  static constexpr std::uint32_t kList = kNone - 1;

  struct Entry {
    Event event;
    std::uint32_t next = kNone;  // in its list, or among the free entries
  };
  struct Place {
    double time = 0;
    Event event;

    // Ties break by subject, so that the simulation is deterministic.
    bool operator>(const Place& b) const {
      return time != b.time ? time > b.time : event.subject > b.event.subject;
    }
  };

  std::uint32_t enter(Event event, std::uint32_t next) {
    if (free_ == kNone) {
      free_ = static_cast<std::uint32_t>(entries_.size());
      entries_.emplace_back();
    }
    const std::uint32_t id = std::exchange(free_, entries_[free_].next);
    entries_[id].event = event;
    entries_[id].next = next;
    return id;
  }

  EventQueue<Place> queue_;
  Event last_;  // not yet queued
  double last_time_ = 0;
  std::vector<Entry> entries_;
  std::uint32_t free_ = kNone;
};

}  // namespace rackcast::sim
