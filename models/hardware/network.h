// The way from any GPU to any other, and the links on it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "models/hardware/fabric_graph.h"
#include "models/hardware/link.h"

namespace rackcast {

class Network {
 public:
  // Without `every_link`, paths leave out the tiers that are too wide ever to fill.
  Network(const Cluster& cluster, bool every_link);

  // Appends the links from one GPU to another. Throws Infeasible if faults leave no way.
  void add_path(Endpoint from, Endpoint to, Path& path) const;

  Bandwidth capacity(Link link) const;
  Tier tier(Link link) const;
  std::string name(Link link) const;

  int site_of(int gpu) const;
  // The share of a healthy GPU's speed that this one has.
  double gpu_speed(int gpu) const;

  // Shifting all traffic by this many GPUs loads every link that can fill in the same way.
  // Empty when faults or hashing leave no such symmetry.
  std::optional<int> period() const;
  // The sizes, in GPUs, of the blocks whose edges slow traffic down.
  std::vector<int> block_sizes() const;

 private:
  struct Gateways {
    int from_gpu;
    int to_gpu;
  };

  Gateways choose_gateways(int from, int to) const;
  bool joined(int from_port, int to_port) const;
  bool reaches_other_sites(int leaf) const;
  void add_pooled_path(Endpoint from, Endpoint to, Path& path) const;
  void add_hashed_paths(int from, int to, Path& path) const;
  [[noreturn]] void report_cut(int from, int to) const;
  int leaf_of(int gpu) const { return shape_.leaf_of(cluster_.port_of(gpu)); }
  double port_health(int port) const;

  const Cluster& cluster_;
  FabricShape shape_;
  bool leaves_count_;
  bool pods_count_;
  std::unique_ptr<FabricGraph> graph_;  // only under ECMP or with faults
  std::map<int, double> slow_gpus_;
  std::map<int, double> slow_ports_;  // zero is down
};

}  // namespace rackcast
