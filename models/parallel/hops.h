// To whom each member of a collective sends, and how much. That repeats every few ranks, so it is
// worked out for the first and reused for the rest.
#pragma once

#include <forward_list>
#include <map>

#include "models/hardware/network.h"
#include "models/parallel/collectives.h"
#include "models/parallel/ranks.h"

namespace rackcast {

// A message among a family of groups. A send goes `shift` places round its group.
struct Sending {
  Groups groups;
  const Message& message;
  int shift;
};

// Where the ranks sit.
struct Seating {
  const Cluster& cluster;
  const Network& network;
  const RankMap& map;

  GroupShape shape_at(int rank, const Sending& sending) const;
};

// Each pair's share of a mesh's rings, by the members' places in the node.
using MeshRings = std::map<std::vector<int>, std::vector<std::vector<double>>>;

struct Hop {
  int ahead = 0;  // in ranks, round the span of the sender's group
  double weight = 0;
};

struct Member {
  GroupShape shape;
  const Pattern* pattern = nullptr;
  std::vector<Hop> local;   // of a collective, within its domain
  std::vector<Hop> others;  // to other domains, or a send's one
};

// It refers to its arguments.
class Members {
 public:
  // About `asked` ranks will be asked for.
  Members(const Seating& seating, const Sending& sending, const Algorithm& algorithm, int asked,
          MeshRings& mesh_rings);

  // Valid until the next call.
  const Member& at(int rank);

 private:
  const Pattern& pattern_of(const GroupShape& shape);
  Hop hop(int from, int to, double weight) const;
  void add_local_hops(int rank, Member& member);
  void add_remote_hops(int rank, Member& member) const;

  const Seating& seating_;
  const Sending& sending_;
  const Algorithm& algorithm_;
  MeshRings& mesh_rings_;
  int period_ = 0;             // zero if too few would be reused
  std::vector<Member> known_;  // by rank within the period
  std::forward_list<std::pair<GroupShape, Pattern>> patterns_;
};

}  // namespace rackcast
