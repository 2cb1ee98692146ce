// Every switch and cable of one plane of a fabric, less those that are down.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "models/hardware/fabric_shape.h"

namespace rackcast {

class FabricGraph {
 public:
  // Switches are numbered leaves first, then spines, then cores.
  struct Cable {
    int lower;
    int upper;
    bool alive = true;
  };
  struct Crossing {
    int cable;
    bool upward;
  };

  // A flow on its way to a leaf, and the share of a sender's bytes that it carries.
  struct Connection {
    unsigned at = 0;
    unsigned leaf = 0;
    std::uint64_t flow = 0;
    double weight = 0;
  };

  // What connections have put on each cable, in each direction.
  class CableLoads {
   public:
    // Calls visit(crossing, weight) for each that is loaded, and clears it.
    template <class Visit>
    void take(Visit visit) {
      for (const int way : crossed_)
        visit(Crossing{way / 2, way % 2 == 1}, std::exchange(weights_[way], 0));
      crossed_.clear();
    }

   private:
    friend class FabricGraph;
    std::vector<double> weights_;  // by cable: down, then up
    std::vector<int> crossed_;
  };

  explicit FabricGraph(const Cluster& cluster);
  ~FabricGraph();
  FabricGraph(const FabricGraph&) = delete;
  FabricGraph& operator=(const FabricGraph&) = delete;

  const FabricShape& shape() const { return shape_; }
  const std::vector<Cable>& cables() const { return cables_; }
  int switches() const { return static_cast<int>(alive_.size()); }
  int spine(int index) const { return shape_.leaf_switches() + index; }
  int core(int index) const { return spine(shape_.spine_switches()) + index; }
  bool alive(int a_switch) const { return alive_[a_switch]; }
  std::string name(int a_switch) const;  // "spine 3"

  int live_uplinks(int a_switch) const { return static_cast<int>(uplinks_[a_switch].size()); }
  bool connected(int leaf_a, int leaf_b) const;

  // One of the shortest paths between two leaves: each switch on the way hashes the flow onto one
  // of the cables that lead nearer, as ECMP does.
  std::vector<Crossing> hashed_path(int from_leaf, int to_leaf, std::uint64_t flow) const;
  void add_hashed_path(int from_leaf, int to_leaf, std::uint64_t flow,
                       std::vector<Crossing>& path) const;
  // Takes them all along their hashed paths, a switch at a time, which leaves none. Their lookups
  // overlap, so this is several times as fast as one path after another.
  void forward(std::vector<Connection>& connections, CableLoads& loads) const;
  // An ECMP path from a leaf to the top tier.
  std::vector<Crossing> hashed_climb(int leaf, std::uint64_t flow) const;

 private:
  struct Search;

  void lay_cables();
  void apply(const Fault& fault);

  FabricShape shape_;
  std::vector<bool> alive_;
  std::vector<Cable> cables_;
  std::vector<std::vector<int>> uplinks_;
  std::unique_ptr<Search> search_;
};

}  // namespace rackcast
