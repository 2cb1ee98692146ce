// Layouts in the order of a lower bound on their step time. The bound is tightened only for those
// that reach the front: first a screen from the shape's blocks, then RoughFloor's two bounds.
#pragma once

#include <functional>
#include <memory>
#include <queue>
#include <span>

#include "workloads/layouts.h"
#include "workloads/timed_shapes.h"
#include "workloads/training/space.h"

namespace rackcast {

class LayoutQueue {
 public:
  // Leaves out the layouts that surely need more memory than `room`. It refers to its arguments.
  LayoutQueue(std::span<const LayoutCandidate> space, const Job& job, const Cluster& cluster,
              Bytes room, const SearchOptions& options);

  // Visits each layout whose bound is no more than the cutoff when its turn comes, on any thread.
  void drain(const std::function<double()>& cutoff,
             const std::function<void(std::size_t index, double floor)>& visit);

  // A lower bound on the energy above idle of a step, in any layout.
  Joules least_energy() const;

 private:
  struct Member {
    std::size_t index = 0;  // in the space
    StageBlocks* split = nullptr;
    double screen = 0;  // its state's bytes until it is screened; then seconds
  };
  struct Group {
    TimedShape* shape = nullptr;
    std::vector<Member> members = {};
    Joules least_energy = {};
    std::unique_ptr<Job> job = {};  // of an open group, at the layout last bounded
    std::unique_ptr<RoughFloor> floor = {};
  };
  enum class Bound { kSchedule, kCut, kScreen };
  struct Entry {
    double floor = 0;
    Bound bound = Bound::kSchedule;
    std::size_t index = 0;  // in the space; a screen's is that of a whole group
    std::size_t group = 0;

    bool operator>(const Entry& b) const {
      return std::tie(floor, bound, index) > std::tie(b.floor, b.bound, b.index);
    }
  };

  void push(const Entry& entry);
  void screen(Group& group);
  void open(std::size_t index, double cutoff);
  void tighten(Entry entry);

  std::span<const LayoutCandidate> space_;
  const Job& job_;
  const Cluster& cluster_;
  Bytes room_;
  const Work& work_;
  TimedShapes own_shapes_;
  std::vector<Group> groups_;
  std::mutex mutex_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

}  // namespace rackcast
