#include "models/hardware/fabric_graph.h"

#include <fmt/format.h>

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <utility>

namespace rackcast {

struct FabricGraph::Search {
  // Each live cable is an edge in both directions.
  using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Crossing,
                                                   boost::no_property, unsigned, unsigned>;

  // Hops from every switch to a leaf, worked out when first needed.
  const std::vector<std::uint8_t>& distances_to(int leaf) {
    std::vector<std::uint8_t>& away = distances[leaf];
    if (away.empty()) {
      away.resize(num_vertices(graph));
      std::vector<boost::default_color_type> colours(away.size());
      boost::queue<unsigned> queue;
      boost::breadth_first_visit(
          graph, static_cast<unsigned>(leaf), queue,
          boost::make_bfs_visitor(boost::record_distances(away.data(), boost::on_tree_edge{})),
          colours.data());
    }
    return away;
  }

  struct Hop {
    int cable;
    unsigned to;

    bool operator==(const Hop&) const = default;
  };
  // Some of `hops`.
  struct List {
    std::uint32_t first;
    std::uint32_t size;
  };

  // The cables that lead nearer to a leaf, as a switch's forwarding table lists them: an index into
  // `lists[here]`, counted from 1. Most leaves share one list.
  std::uint16_t find_nearer(unsigned here, int leaf) {
    const std::vector<std::uint8_t>& away = distances_to(leaf);
    scratch.clear();
    for (auto [edge, end] = out_edges(here, graph); edge != end; ++edge) {
      if (away[target(*edge, graph)] < away[here])
        scratch.push_back({graph[*edge].cable, target(*edge, graph)});
    }
    std::vector<List>& known = lists[here];
    const auto place =
        std::find_if(known.begin(), known.end(),
                     [&](List list) {
                       return std::equal(scratch.begin(), scratch.end(), hops.begin() + list.first,
                                         hops.begin() + list.first + list.size);
                     }) -
        known.begin();
    if (place == std::ssize(known)) {
      known.push_back(
          {static_cast<std::uint32_t>(hops.size()), static_cast<std::uint32_t>(scratch.size())});
      hops.insert(hops.end(), scratch.begin(), scratch.end());
    }
    return static_cast<std::uint16_t>(place + 1);
  }

  // False if it has arrived, or is cut off.
  [[gnu::always_inline]] bool forward(Connection& connection, Crossing& crossed) {
    const unsigned here = connection.at;
    if (here == connection.leaf) return false;
    std::vector<std::uint16_t>& entries = forwarding[connection.leaf];
    if (entries.empty()) entries.resize(lists.size());
    if (entries[here] == 0) entries[here] = find_nearer(here, static_cast<int>(connection.leaf));
    const auto [first, size] = lists[here][entries[here] - 1];
    if (size == 0) return false;
    const std::uint64_t hash = mix(connection.flow, here);
    const auto [cable, to] =
        hops[first + ((size & (size - 1)) == 0 ? hash & (size - 1) : hash % size)];
    connection.at = to;
    crossed = {cable, to > here};  // switches are numbered tier by tier
    return true;
  }

  void label_components() {
    component.resize(num_vertices(graph));
    std::vector<boost::default_color_type> colours(component.size());
    boost::queue<unsigned> queue;
    for (unsigned root = 0; root < component.size(); ++root) {
      if (colours[root] != boost::white_color) continue;
      component[root] = root;
      boost::breadth_first_visit(graph, root, queue,
                                 boost::make_bfs_visitor(boost::put_property(
                                     component.data(), root, boost::on_discover_vertex{})),
                                 colours.data());
    }
  }

  Graph graph;
  std::vector<unsigned> component;
  std::vector<std::vector<std::uint8_t>> distances;
  std::vector<std::vector<std::uint16_t>> forwarding;  // by leaf and switch: a list, counted from 1
  std::vector<std::vector<List>> lists;                // by switch
  std::vector<Hop> hops;
  std::vector<Hop> scratch;
};

FabricGraph::FabricGraph(const Cluster& cluster)
    : shape_(fabric_shape(cluster)),
      alive_(core(shape_.core_switches()), true),
      uplinks_(alive_.size()),
      search_(std::make_unique<Search>()) {
  lay_cables();
  for (const Fault& fault : cluster.faults) apply(fault);

  std::vector<std::pair<unsigned, unsigned>> ends;
  std::vector<Crossing> crossings;
  for (int id = 0; Cable & cable : cables_) {
    cable.alive = cable.alive && alive_[cable.lower] && alive_[cable.upper];
    if (cable.alive) {
      uplinks_[cable.lower].push_back(id);
      ends.emplace_back(cable.lower, cable.upper);
      ends.emplace_back(cable.upper, cable.lower);
      crossings.push_back({id, true});
      crossings.push_back({id, false});
    }
    ++id;
  }
  search_->graph = Search::Graph(boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(),
                                 crossings.begin(), static_cast<unsigned>(switches()));
  search_->label_components();
  search_->distances.resize(shape_.leaf_switches());
  search_->forwarding.resize(shape_.leaf_switches());
  search_->lists.resize(switches());
}

FabricGraph::~FabricGraph() = default;

// Each switch spreads its uplinks round-robin over the switches above it.
void FabricGraph::lay_cables() {
  for (int leaf = 0; leaf < shape_.leaf_switches(); ++leaf) {
    const int first = spine(shape_.pod_of_leaf(leaf) * shape_.spines_per_pod);
    const int in_pod = leaf % shape_.leaves % shape_.leaves_per_pod;
    for (int k = 0; k < shape_.leaf_up; ++k) {
      cables_.push_back({leaf, first + (in_pod * shape_.leaf_up + k) % shape_.spines_per_pod});
    }
  }
  for (int index = 0; index < shape_.spine_switches(); ++index) {
    const int first = core(index / (shape_.pods * shape_.spines_per_pod) * shape_.cores);
    const int in_pod = index % shape_.spines_per_pod;
    for (int k = 0; k < shape_.spine_up; ++k) {
      cables_.push_back({spine(index), first + (in_pod * shape_.spine_up + k) % shape_.cores});
    }
  }
}

void FabricGraph::apply(const Fault& fault) {
  std::vector<int> named;
  if (fault.leaf) named.push_back(*fault.leaf);
  if (fault.spine) named.push_back(spine(*fault.spine));
  if (fault.core) named.push_back(core(*fault.core));
  if (named.empty()) return;
  if (fault.kind == FaultKind::kSwitchDown) alive_[named.front()] = false;
  if (fault.kind != FaultKind::kLinkDown) return;

  // Only one cable fails: the first live one that joins the switches named.
  const auto cable = std::find_if(cables_.begin(), cables_.end(), [&](const Cable& c) {
    return c.alive && std::all_of(named.begin(), named.end(),
                                  [&](int s) { return s == c.lower || s == c.upper; });
  });
  if (cable != cables_.end()) cable->alive = false;
}

std::string FabricGraph::name(int a_switch) const {
  if (a_switch >= core(0)) return fmt::format("core {}", a_switch - core(0));
  if (a_switch >= spine(0)) return fmt::format("spine {}", a_switch - spine(0));
  return fmt::format("leaf {}", a_switch);
}

bool FabricGraph::connected(int leaf_a, int leaf_b) const {
  return alive_[leaf_a] && search_->component[leaf_a] == search_->component[leaf_b];
}

std::vector<FabricGraph::Crossing> FabricGraph::hashed_path(int from_leaf, int to_leaf,
                                                            std::uint64_t flow) const {
  std::vector<Crossing> path;
  add_hashed_path(from_leaf, to_leaf, flow, path);
  return path;
}

void FabricGraph::add_hashed_path(int from_leaf, int to_leaf, std::uint64_t flow,
                                  std::vector<Crossing>& path) const {
  Connection connection{static_cast<unsigned>(from_leaf), static_cast<unsigned>(to_leaf), flow};
  for (Crossing crossed{}; search_->forward(connection, crossed);) path.push_back(crossed);
}

void FabricGraph::forward(std::vector<Connection>& connections, CableLoads& loads) const {
  loads.weights_.resize(2 * cables_.size());
  while (!connections.empty()) {
    auto kept = connections.begin();
    for (Connection connection : connections) {
      Crossing crossed{};
      if (!search_->forward(connection, crossed)) continue;
      const int way = 2 * crossed.cable + (crossed.upward ? 1 : 0);
      if (loads.weights_[way] == 0) loads.crossed_.push_back(way);
      loads.weights_[way] += connection.weight;
      if (connection.at != connection.leaf) *kept++ = connection;
    }
    connections.erase(kept, connections.end());
  }
}

std::vector<FabricGraph::Crossing> FabricGraph::hashed_climb(int leaf, std::uint64_t flow) const {
  std::vector<Crossing> path;
  for (int here = leaf; !uplinks_[here].empty(); here = cables_[path.back().cable].upper) {
    path.push_back({uplinks_[here][mix(flow, here) % uplinks_[here].size()], true});
  }
  return path;
}

}  // namespace rackcast
