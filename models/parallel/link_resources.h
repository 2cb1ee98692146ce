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
    const auto index = static_cast<std::size_t>(link.index);
    const std::size_t page = index / kPage;
    if (kind >= pages_.size() || page >= pages_[kind].size() || pages_[kind][page] == sim::kNone)
      add_page(kind, page);
    return resources_[pages_[kind][page] + index % kPage];
  }

 private:
  [[gnu::noinline]] void add_page(std::size_t kind, std::size_t page) {
    if (kind >= pages_.size()) pages_.resize(kind + 1);
    if (page >= pages_[kind].size()) pages_[kind].resize(page + 1, sim::kNone);
    pages_[kind][page] = static_cast<std::uint32_t>(resources_.size());
    resources_.resize(resources_.size() + kPage, sim::kNone);
  }

  static constexpr std::size_t kPage = 64;
  static constexpr std::size_t kTypes = static_cast<std::size_t>(LinkType::kSite) + 1;

  std::vector<std::vector<std::uint32_t>> pages_;
  std::vector<sim::ResourceId> resources_;
};

}  // namespace rackcast
