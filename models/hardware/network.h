// Routing: the path from any GPU to any other, and the capacity of each link on it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "models/hardware/fabric_graph.h"
#include "models/hardware/link.h"

namespace rackcast {

class Network {
 public:
  // Without `every_link`, paths leave out the tiers with no oversubscription, which never saturate.
  Network(const Cluster& cluster, bool every_link);

  // Appends the links from one GPU to another. Throws Infeasible if faults leave no path.
  void add_path(Endpoint from, Endpoint to, Path& path) const;

  using Connections = std::vector<FabricGraph::Connection>;
  // As add_path(), for a sender with many peers. Under ECMP, the cables of the first plane may be
  // left to forward(), by adding to `later` connections that carry `weight` together.
  void add_path_in_part(Endpoint from, Endpoint to, double weight, Path& path,
                        Connections* later) const;
  void forward(Connections& connections, FabricGraph::CableLoads& loads) const {
    graph_->forward(connections, loads);
  }

  bool has_uplinks() const { return leaves_count_ || pods_count_; }
  // Whether the path stays in its domain, or on its rail and under its leaf, as most hops do.
  bool stays_low(int from, int to) const {
    const Place& a = place_of(from);
    const Place& b = place_of(to);
    return a.domain == b.domain || (a.leaf == b.leaf && a.on_rails == b.on_rails && !graph_);
  }
  // So many domains lie under each row of leaves, and use its uplinks in the same way. It is 1
  // where they differ.
  int domains_in_row() const;
  // Only its pools of uplinks, under adaptive routing.
  void add_uplinks(Endpoint from, Endpoint to, Path& path) const;

  Bandwidth capacity(Link link) const;
  Tier tier(Link link) const;
  std::string name(Link link) const;

  int site_of(int gpu) const;
  // The share of a healthy GPU's speed that this one has.
  double gpu_speed(int gpu) const;

  // The network's symmetry: shifting all traffic by this many GPUs loads every link that can
  // saturate in the same way. Empty when faults or ECMP hashing break the symmetry.
  std::optional<int> period() const;
  // The sizes, in GPUs, of the blocks that are slower to leave than to stay in: the node or NVLink
  // domain, then any oversubscribed row of leaves or pod, and the site.
  std::vector<int> block_sizes() const;

 private:
  struct Gateways {
    int from_gpu;
    int to_gpu;
  };

  struct Place {
    int domain = -1;  // until it is worked out
    int port = 0;
    int leaf = 0;
    int pod = 0;
    int on_rails = 0;  // among the GPUs after which the rails repeat
  };
  static constexpr std::size_t kPage = 64;

  Gateways choose_gateways(int from, int to) const;
  bool joined(int from_port, int to_port) const;
  bool joined_in(const FabricGraph& plane, int from_port, int to_port) const;
  bool reaches_other_sites(const FabricGraph& plane, int leaf) const;
  int live_pod_uplinks(const FabricGraph& plane, int pod) const;
  bool lacks_first_plane(int port) const;
  void add_pooled_path(Endpoint from, Endpoint to, Path& path) const;
  void add_hashed_paths(int from, int to, double weight, Path& path, Connections* later) const;
  [[noreturn]] void report_cut(int from, int to) const;
  const Place& place_of(int gpu) const {
    const auto index = static_cast<std::size_t>(gpu);
    if (index / kPage < places_.size() && !places_[index / kPage].empty()) {
      const Place& place = places_[index / kPage][index % kPage];
      if (place.domain >= 0) return place;
    }
    return find_place(gpu);
  }
  const Place& find_place(int gpu) const;
  int leaf_of(int gpu) const { return place_of(gpu).leaf; }
  double port_health(int port) const;

  const Cluster& cluster_;
  FabricShape shape_;
  bool leaves_count_;
  bool pods_count_;
  std::unique_ptr<FabricGraph> graph_;  // only under ECMP or with faults
  // Faults in cables and switches strike the first plane, which is `graph_`. This is each of the
  // others, where there are others.
  std::unique_ptr<FabricGraph> sound_plane_;
  std::set<int> cut_ports_;  // whose cable to the first of several planes is down
  mutable std::vector<FabricGraph::Crossing> crossings_;  // scratch
  mutable std::vector<std::vector<Place>> places_;        // by GPU, in pages
  Bandwidth port_speed_;                                  // usable, when it is sound
  bool has_nic_paths_;
  int rail_span_ =
      0;  // the GPUs after which the rails repeat; zero where no GPU relays for another
  std::map<int, double> slow_gpus_;
  std::map<int, double> slow_ports_;  // zero is down
};

}  // namespace rackcast
