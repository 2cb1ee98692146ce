// Turns a collective among ranks into flows on the engine's resources.
#pragma once

#include <map>
#include <tuple>

#include "models/parallel/hops.h"
#include "models/parallel/link_resources.h"
#include "models/parallel/rank_set.h"
#include "sim/task_graph.h"

namespace rackcast {

// Which ranks form one flow, and so share one rate, when every rank is simulated: a ring runs at
// the pace of its slowest hop.
enum class Coupling { kLane, kGroup, kRank };

// The links that one flow loads.
struct Route {
  sim::Load load;
  sim::LoadId id = sim::kNone;  // given when first used as a task
  Pattern pattern;              // of its worst-placed member
  GroupShape shape;
  double volume = 1;  // work for each byte of the buffer
  // Its rate while all the other groups of its stage send too, and the link that limits it.
  Bandwidth rate;
  sim::ResourceId tightest = sim::kNone;
  bool leaves_scale_up = false;

  // False once a twin stands for it.
  bool played() const { return !load.demands.empty(); }
};

struct Transfer {
  Route* route = nullptr;
  Seconds delay;
  Bytes work;

  Seconds wire() const { return route == nullptr ? Seconds{} : work / route->rate; }
};

// The shares of nccl-tests' bandwidth that a job gets.
struct Derating {
  double local = 1;
  double fabric = 1;
  double congestion = 0;  // what each doubling of a group's domains adds to its time on the fabric
  double fused_dispatch = 1;
  double rail_tax = 1;  // the SMs that a ring of one GPU a domain holds, relative to others

  // For a message whose group spans this many domains.
  double of(const Message& message, bool remote, int domains) const;
};

// What a job of this stack gets on this cluster.
Derating derating_of(const Stack& stack, const Cluster& cluster);

class Traffic {
 public:
  Traffic(const Cluster& cluster, const Network& network, const RankMap& map, RankSet ranks,
          Derating derating, sim::TaskGraph& graph);

  // In later plans, only the uplinks are laid for the other ranks.
  void fold_local_links(LocalRanks local) { local_ = local; }
  // In later plans, a group's flow takes `amount` of the SMs of each lane that it involves.
  void set_sm_holds(std::vector<sim::ResourceId> lane_sms, double amount);

  // All of a stage's groups run `message` at once. A send goes `shift` places round its group.
  std::vector<Transfer> plan(int stage, Groups groups, const Message& message, Coupling coupling,
                             int shift = 1);

  // Lays the routes that plan() would.
  void lay(int stage, Groups groups, const Message& message, Coupling coupling, int shift = 1);
  // The routes laid so far with this coupling: one list for each kind of message of each stage.
  std::vector<std::span<Route>> laid(int stage, Coupling coupling);

  // The time of a collective that has the cluster to itself, by whichever algorithm is fastest on
  // the links that it really crosses.
  Seconds time_alone(Groups groups, const Message& message);

  sim::LoadId load_of(Route& route);
  // The link that a resource stands for, if it is one.
  std::optional<Link> link_of(sim::ResourceId resource) const;

 private:
  struct Request {
    Sending sending;
    const Algorithm& algorithm;
  };

  GroupShape widest_shape(int stage, Groups groups, const Message& message, int shift) const;
  std::vector<Transfer> transfers_of(int stage, const Request& request, Coupling coupling);
  std::vector<Route>& routes_of(int stage, const Request& request, Coupling coupling);
  std::vector<Route> lay_routes(int stage, const Request& request, Coupling coupling);
  void add_member(int rank, bool is_laid, const Member& member, int span, Route& route);
  // Adds the uplinks of the sends of some whole domains, from `offset` in the stage on, as
  // multiples of the first one's. Returns the ranks covered, which may be none.
  int add_alike_sends(int base, int offset, const Sending& sending, Route& route);
  void add_hop(int from, int to, bool is_laid, double weight, Route& route,
               Network::Connections* later);
  inline void add_load(Link link, double weight);
  sim::ResourceId add_resource(Link link);
  void set_rates(std::vector<Route>& routes);

  const Cluster& cluster_;
  const Network& network_;
  const RankMap& map_;
  Seating seating_{cluster_, network_, map_};
  RankSet ranks_;
  LocalRanks local_{ranks_, ranks_.window};
  Derating derating_;
  sim::TaskGraph& graph_;
  std::vector<sim::ResourceId> lane_sms_;
  double sm_hold_ = 0;

  LinkResources resources_;
  std::vector<std::optional<Link>> links_;
  using RouteKey = std::tuple<int, int, int, int, int, const Algorithm*, bool, Coupling, int>;
  std::map<RouteKey, std::vector<Route>> routes_;
  MeshRings mesh_rings_;
  // Scratch.
  Path path_;
  Network::Connections connections_;
  FabricGraph::CableLoads cable_loads_;
  std::vector<sim::ResourceId> crossed_;
  std::vector<double> weights_;
};

}  // namespace rackcast
