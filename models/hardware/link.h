// Links: one direction of anything that traffic can saturate.
#pragma once

#include <cstdint>
#include <vector>

#include "models/basics.h"

namespace rackcast {

enum class Tier { kScaleUp, kPcie, kNic, kLeafSpine, kSpineCore, kSite };
constexpr Names<6> names(Tier /*unused*/) {
  return {"scale_up", "pcie", "nic", "leaf_spine", "spine_core", "site"};
}

// The comment beside each type says what its `Link::index` counts.
enum class LinkType : std::uint8_t {
  kScaleUpPort,  // a GPU
  kMeshPair,     // a GPU, with `peer` its neighbour's place in the node
  kPciePort,     // a GPU
  kPcieSwitch,   // the switch's first GPU
  kHostMemory,   // the socket's first GPU
  kSocketLink,   // the socket's first GPU
  kNic,          // a port
  kLeafPool,     // a leaf: all its uplinks together
  kPodPool,      // a pod: all its spines' uplinks together
  kCable,        // a cable between switches, with `peer` its plane
  kSite,         // a site
};

struct Link {
  LinkType type = LinkType::kScaleUpPort;
  bool outward = true;  // away from the GPUs
  int index = 0;
  int peer = 0;

  std::uint64_t key() const {
    return static_cast<std::uint64_t>(index) << 32U | static_cast<std::uint64_t>(peer) << 9U |
           static_cast<std::uint64_t>(type) << 1U | static_cast<std::uint64_t>(outward);
  }
};

struct LinkShare {
  Link link;
  double share = 1;  // of the flow's bytes
};
using Path = std::vector<LinkShare>;

// In place, which is several times as fast as copying one in.
[[gnu::always_inline]] inline LinkShare& add_link(Path& path, LinkType type, bool outward,
                                                  int index) {
  LinkShare& use = path.emplace_back();
  use.link.type = type;
  use.link.outward = outward;
  use.link.index = index;
  return use;
}

// One end of a flow. `gpu` decides the route. `alias` is the GPU that stands for it when symmetric
// ranks are folded together (see RankSet), and the flow's load is put on that GPU's links.
struct Endpoint {
  int gpu = 0;
  int alias = 0;

  Endpoint neighbour(int other) const { return {other, alias + (other - gpu)}; }
};

}  // namespace rackcast
