#include "models/fleet/waiting_line.h"

#include <algorithm>

#include "sim/random.h"

namespace rackcast::fleet {

const Waiting* WaitingLine::first_within(double limit) const {
  if (empty() || shortest(root_) > limit) return nullptr;
  if (front().limit <= limit) return &front();
  for (const Link* link = &nodes_[root_];;) {
    const bool on_left = link->left != kNone && shortest(link->left) <= limit;
    if (!on_left && link->job.limit <= limit) return &link->job;
    link = &nodes_[on_left ? link->left : link->right];
  }
}

int WaitingLine::refreshed(int node) {
  Link& link = nodes_[node];
  link.shortest = std::min({link.job.limit, shortest(link.left), shortest(link.right)});
  return node;
}

int WaitingLine::with(int root, int node) {
  if (root == kNone) return node;
  const bool on_left = nodes_[node].job.before(nodes_[root].job);
  const auto side = on_left ? &Link::left : &Link::right;
  const auto other = on_left ? &Link::right : &Link::left;
  const int child = nodes_[root].*side = with(nodes_[root].*side, node);
  if (nodes_[child].weight <= nodes_[root].weight) {
    nodes_[root].shortest = std::min(nodes_[root].shortest, nodes_[node].job.limit);
    return root;
  }
  nodes_[root].*side = nodes_[child].*other;
  nodes_[child].*other = refreshed(root);
  return refreshed(child);
}

int WaitingLine::joined(int left, int right) {
  if (left == kNone || right == kNone) return std::max(left, right);
  if (nodes_[left].weight > nodes_[right].weight) {
    nodes_[left].right = joined(nodes_[left].right, right);
    return refreshed(left);
  }
  nodes_[right].left = joined(left, nodes_[right].left);
  return refreshed(right);
}

int WaitingLine::without(int root, const Waiting& job) {
  Link& link = nodes_[root];
  if (link.job.arrival == job.arrival) {
    unused_.push_back(root);
    return joined(link.left, link.right);
  }
  int& child = job.before(link.job) ? link.left : link.right;
  child = without(child, job);
  return job.limit > link.shortest ? root : refreshed(root);
}

void WaitingLine::insert(const Waiting& job) {
  if (unused_.empty()) {
    unused_.push_back(static_cast<int>(nodes_.size()));
    nodes_.emplace_back();
  }
  const int node = unused_.back();
  unused_.pop_back();
  nodes_[node] = {job, job.limit, static_cast<unsigned>(mix(0, job.arrival))};
  if (empty() || job.before(front())) front_ = node;
  root_ = with(root_, node);
}

void WaitingLine::erase(Waiting job) {
  const bool was_front = job.arrival == front().arrival;
  root_ = without(root_, job);
  if (!was_front || empty()) return;
  for (front_ = root_; nodes_[front_].left != kNone;) front_ = nodes_[front_].left;
}

}  // namespace rackcast::fleet
