// Layouts in the order of a lower bound on their step time. The bound is tightened only for those
// that reach the front: from a screen by their family's blocks to one by their own shape's, and
// then to RoughFloor's two bounds.
#pragma once

#include <functional>
#include <memory>

#include "workloads/layouts.h"
#include "workloads/timed_shapes.h"
#include "workloads/training/space.h"

namespace rackcast {

class LayoutQueue {
 public:
  // Leaves out the layouts that surely need more memory than `room`, or longer than `to_beat`.
  // It refers to its arguments.
  LayoutQueue(const LayoutList& space, const Job& job, const Cluster& cluster, Bytes room,
              const SearchOptions& options, double to_beat, Closeness closeness);

  // Visits each layout whose bound is no more than the cutoff when its turn comes, on any thread.
  void drain(const std::function<double()>& cutoff,
             const std::function<void(std::size_t index, double floor)>& visit);

  // A lower bound on the energy above idle of a step, in any layout that is not left out.
  Joules least_energy() const { return least_energy_; }

 private:
  // Of one shape on one count of GPUs.
  struct Timed {
    std::unique_ptr<Job> job;  // at the layout last bounded
    std::unique_ptr<RoughFloor> floor;
  };
  enum class Bound { kSchedule, kCut, kShape, kFamily };
  struct Entry {
    double floor = 0;
    Bound bound = Bound::kSchedule;
    std::uint32_t index = 0;  // in the space

    bool operator>(const Entry& b) const {
      return std::tie(floor, bound, index) > std::tie(b.floor, b.bound, b.index);
    }
  };

  // An entry that is out of the queue, with what it shares with others.
  struct Taken {
    Entry entry;
    TimedShape* shape = nullptr;
    StageBlocks* split = nullptr;
    Timed* timed = nullptr;
  };

  void screen_by_family(std::size_t first, std::size_t end);
  // The bytes of activations that may fit beside the state.
  Bytes room_left(const Job& job) const;
  // Infinite if the layout cannot fit.
  LayoutScreen screen(const Job& job, Bytes left, TimedShape& shape, StageBlocks* split) const;
  // Puts these back, unless they are done with, and takes the next few. `job` is scratch.
  void exchange(std::vector<Taken>& taken, std::size_t most, double cutoff, Job& job);
  // The next bound.
  Entry tightened(const Taken& taken, Job& job);

  const LayoutList& space_;
  const Job& job_;
  const Cluster& cluster_;
  Bytes room_;
  double to_beat_;
  Bound last_bound_;
  const Work& work_;
  Parameters parameters_;  // of the whole model
  TimedShapes own_shapes_;
  TimedShapes& shapes_;
  Joules least_energy_;
  std::mutex mutex_;  // for `shapes_` too
  std::map<std::pair<const TimedShape*, int>, Timed> timed_;
  std::vector<Entry> queue_;  // a heap
};

}  // namespace rackcast
