#include "sim/redundant_resources.h"

#include <algorithm>
#include <numeric>

namespace rackcast::sim {
namespace {

struct Use {
  LoadId load;
  double share;  // of the capacity, at unit rate
};
using Column = std::span<const Use>;

bool loads_before(Column a, Column b) {
  return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(),
                                      [](Use x, Use y) { return x.load < y.load; });
}

bool covers(Column a, Column b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](Use x, Use y) {
    return x.load == y.load && x.share * (1 + 1e-12) >= y.share;
  });
}

}  // namespace

std::vector<bool> redundant_resources(const TaskGraph& graph) {
  const std::size_t count = graph.capacities().size();
  std::vector<std::size_t> first(count + 2);
  std::vector<bool> held(count);
  for (const Load& load : graph.loads()) {
    for (const Demand& demand : load.demands) ++first[demand.resource + 2];
    for (const Demand& hold : load.holds) held[hold.resource] = true;
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<Use> uses(first.back());
  for (LoadId load = 0; load < graph.loads().size(); ++load) {
    for (const auto& [resource, weight] : graph.loads()[load].demands) {
      uses[first[resource + 1]++] = {load, weight / graph.capacities()[resource]};
    }
  }
  const auto column = [&](ResourceId r) {
    return Column{uses.data() + first[r], uses.data() + first[r + 1]};
  };

  std::vector<ResourceId> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](ResourceId r) { return held[r] || column(r).empty(); });
  std::stable_sort(order.begin(), order.end(),
                   [&](ResourceId a, ResourceId b) { return loads_before(column(a), column(b)); });

  std::vector<bool> redundant(count);
  std::vector<ResourceId> kept;  // among the resources with the current set of loads
  for (const ResourceId r : order) {
    if (!kept.empty() && loads_before(column(kept.front()), column(r))) kept.clear();
    redundant[r] = std::any_of(kept.begin(), kept.end(),
                               [&](ResourceId k) { return covers(column(k), column(r)); });
    if (redundant[r]) continue;
    for (const ResourceId k : kept) redundant[k] = covers(column(r), column(k));
    std::erase_if(kept, [&](ResourceId k) { return redundant[k]; });
    kept.push_back(r);
  }
  return redundant;
}

}  // namespace rackcast::sim
