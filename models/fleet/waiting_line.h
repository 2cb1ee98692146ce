// Waiting jobs that are alike but for their times, in the order in which they are to start.
#pragma once

#include <cmath>
#include <vector>

namespace rackcast::fleet {

struct Waiting {
  double rank = 0;  // lowest first, and then by arrival
  int arrival = 0;
  double work = 0;  // that is left, in the seconds of QueuedJob::run
  double limit = 0;
  double since = 0;  // when it joined the line

  bool before(const Waiting& other) const {
    return rank < other.rank || (rank == other.rank && arrival < other.arrival);
  }
};

// A treap in which each subtree knows its shortest limit, so backfilling never walks the queue.
class WaitingLine {
 public:
  bool empty() const { return root_ == kNone; }
  const Waiting& front() const { return nodes_[front_].job; }
  // Null if none has so short a limit.
  const Waiting* first_within(double limit) const;

  void insert(const Waiting& job);
  void erase(Waiting job);

 private:
  static constexpr int kNone = -1;
  struct Link {
    Waiting job;
    double shortest = 0;
    unsigned weight = 0;
    int left = kNone;
    int right = kNone;
  };

  double shortest(int node) const { return node == kNone ? INFINITY : nodes_[node].shortest; }
  int refreshed(int node);
  int with(int root, int node);
  int without(int root, const Waiting& job);
  int joined(int left, int right);

  std::vector<Link> nodes_;
  std::vector<int> unused_;
  int root_ = kNone;
  int front_ = kNone;
};

}  // namespace rackcast::fleet
