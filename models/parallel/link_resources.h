// The engine's resource for each link. A cluster has millions of links, of which a folded step
// crosses a few runs, so they are held in pages.
#pragma once

#include "models/hardware/link.h"
#include "sim/task_graph.h"

namespace rackcast {

class LinkResources {
 public:
  // kNone until it is set.
  sim::ResourceId& operator[](Link link) {
    const std::size_t kind =
        (static_cast<std::size_t>(link.peer) * kTypes + static_cast<std::size_t>(link.type)) * 2 +
        (link.outward ? 1 : 0);
    if (kind >= pages_.size()) pages_.resize(kind + 1);
    std::vector<std::uint32_t>& pages = pages_[kind];
    const auto index = static_cast<std::size_t>(link.index);
    if (index / kPage >= pages.size()) pages.resize(index / kPage + 1, sim::kNone);
    std::uint32_t& page = pages[index / kPage];
    if (page == sim::kNone) {
      page = static_cast<std::uint32_t>(resources_.size());
      resources_.resize(resources_.size() + kPage, sim::kNone);
    }
    return resources_[page + index % kPage];
  }

 private:
  static constexpr std::size_t kPage = 64;
  static constexpr std::size_t kTypes = static_cast<std::size_t>(LinkType::kSite) + 1;

  std::vector<std::vector<std::uint32_t>> pages_;
  std::vector<sim::ResourceId> resources_;
};

}  // namespace rackcast
