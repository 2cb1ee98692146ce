#include "models/parallel/twins.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "sim/random.h"

namespace rackcast {
namespace {

// A difference spreads by one link a round. One that goes on for longer leaves few twins.
constexpr int kMostRefinements = 48;
// What is folded must repay the rounds that are still to come.
constexpr double kMostPlayedShare = 0.9;

// A hash of all that is known to tell a thing apart.
using Colour = std::uint64_t;

// Sums of weights differ in their last bits with the order of their terms.
Colour colour_of(double figure) { return std::bit_cast<std::uint32_t>(static_cast<float>(figure)); }

struct Classes {
  explicit Classes(std::span<const Colour> colours) : first(colours.size()), size(colours.size()) {
    // A hash table of the firsts.
    std::vector<std::uint32_t> seen(std::bit_ceil(2 * colours.size()), sim::kNone);
    for (std::uint32_t i = 0; i < colours.size(); ++i) {
      std::size_t slot = mix(colours[i], 0) & (seen.size() - 1);
      while (seen[slot] != sim::kNone && colours[seen[slot]] != colours[i])
        slot = (slot + 1) & (seen.size() - 1);
      if (seen[slot] == sim::kNone) {
        seen[slot] = i;
        ++count;
      }
      ++size[first[i] = seen[slot]];
    }
  }

  std::vector<std::uint32_t> first;  // of each one's class
  std::vector<std::uint32_t> size;   // of a class, at its first
  std::size_t count = 0;
};

class Refinement {
 public:
  Refinement(int stages, std::span<const double> capacities, Traffic& traffic,
             std::span<const Lane> lanes, std::span<const sim::ResourceId> sms)
      : sms_(sms), columns_(lanes.size() / stages) {
    for (const double capacity : capacities) links_.push_back(colour_of(capacity));
    std::unordered_map<const BlockLatencies*, std::size_t> speeds;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      Colour& column = columns_[lane % columns_.size()];
      column = mix(column, speeds.try_emplace(lanes[lane].pricing, speeds.size()).first->second);
      links_[sms[lane]] = mix(1, lanes[lane].stage);
    }
    for (int stage = 0; stage < stages; ++stage) {
      const auto& own = lanes[stage * columns_.size()].routes.values;
      for (const std::span<Route> kind : traffic.laid(stage, Coupling::kLane)) {
        if (std::find(own.begin(), own.end(), kind.data()) != own.end()) add(kind, true);
      }
      for (const std::span<Route> kind : traffic.laid(stage, Coupling::kRank)) add(kind, true);
      for (const std::span<Route> kind : traffic.laid(stage, Coupling::kGroup)) add(kind, false);
    }
  }

  // False if the twins are too few to be worth finding.
  bool settle(const std::function<void(int)>& at_least) {
    std::size_t known = 0;
    for (int round = 0; round < kMostRefinements; ++round) {
      refine();
      const std::size_t flows = Classes(flows_).count;
      if (static_cast<double>(flows) > kMostPlayedShare * static_cast<double>(flows_.size())) break;
      // Links are coloured by their flows, so they part no further once these do not.
      const std::size_t columns = Classes(columns_).count;
      if (at_least) at_least(static_cast<int>(columns));
      const std::size_t classes = flows + columns;
      if (std::exchange(known, classes) == classes) return true;
    }
    return false;
  }

  Twins fold() {
    const Classes links(links_);
    const Classes flows(flows_);
    for (std::uint32_t flow = 0; flow < routes_.size(); ++flow) {
      sim::Load& load = routes_[flow]->load;
      if (flows.first[flow] != flow) {
        load = {};
        continue;
      }
      for (std::vector<sim::Demand>* demands : {&load.demands, &load.holds}) {
        for (auto& [resource, weight] : *demands) resource = links.first[resource];
        sim::merge(*demands);
        for (auto& [resource, weight] : *demands)
          weight = weight * flows.size[flow] / links.size[resource];
      }
    }
    Twins twins{.lanes = {}, .resources = links.first};
    int played = 0;
    for (const std::uint32_t first : Classes(columns_).first)
      twins.lanes.push_back(first == twins.lanes.size() ? played++ : twins.lanes[first]);
    return twins;
  }

 private:
  void add(std::span<Route> kind, bool of_lanes) {
    const Colour of_kind = mix(2, routes_.size());
    for (std::size_t i = 0; i < kind.size(); ++i) {
      const Route& route = kind[i];
      const GroupShape& shape = route.shape;
      Colour colour = mix(mix(of_kind, colour_of(route.rate.value)), colour_of(route.volume));
      for (const int part : {shape.islands, shape.local, shape.sites, shape.over_pcie ? 1 : 0})
        colour = mix(colour, part);
      flows_.push_back(colour);
      routes_.push_back(&kind[i]);
      owners_.push_back(of_lanes ? i * columns_.size() / kind.size() : sim::kNone);
      for (const std::vector<sim::Demand>* uses : {&route.load.demands, &route.load.holds}) {
        for (const auto& [resource, weight] : *uses) {
          used_.push_back(resource);
          weights_.push_back(mix(3, colour_of(weight)) | 1U);
        }
      }
      first_use_.push_back(used_.size());
    }
  }

  // Flows take colour from their links and their lane, and then give theirs to both. A sum of
  // products of hashes stands for a multiset of pairs.
  void refine() {
    for (Colour& link : links_) link = mix(link, 0);
    for (std::size_t lane = 0; lane < sms_.size(); ++lane)
      links_[sms_[lane]] = mix(links_[sms_[lane]], columns_[lane % columns_.size()]);
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
      Colour seen = owners_[flow] == sim::kNone ? 0 : columns_[owners_[flow]];
      for (std::size_t use = first_use_[flow]; use < first_use_[flow + 1]; ++use)
        seen += links_[used_[use]] * weights_[use];
      flows_[flow] = mix(flows_[flow], seen);
    }
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
      if (owners_[flow] != sim::kNone) columns_[owners_[flow]] += mix(flows_[flow], 0);
      const Colour own = flows_[flow];
      for (std::size_t use = first_use_[flow]; use < first_use_[flow + 1]; ++use)
        links_[used_[use]] += own * weights_[use];
    }
    for (std::size_t lane = 0; lane < sms_.size(); ++lane) {
      Colour& column = columns_[lane % columns_.size()];
      column = mix(column, links_[sms_[lane]]);
    }
  }

  std::span<const sim::ResourceId> sms_;
  std::vector<Colour> columns_;  // a column is the lanes at one place in every stage
  std::vector<Colour> links_;    // by resource
  // By flow.
  std::vector<Colour> flows_;
  std::vector<Route*> routes_;
  std::vector<std::uint32_t> owners_;  // its column, or kNone
  std::vector<std::size_t> first_use_{0};
  // By use of a link, flow after flow.
  std::vector<sim::ResourceId> used_;
  std::vector<Colour> weights_;
};

}  // namespace

Twins fold_twins(int stages, std::span<const double> capacities, Traffic& traffic,
                 std::vector<Lane>& lanes, std::vector<sim::ResourceId>& sms,
                 const std::function<void(int)>& at_least) {
  Refinement refinement(stages, capacities, traffic, lanes, sms);
  if (!refinement.settle(at_least)) return {};
  Twins twins = refinement.fold();
  std::size_t kept = 0;
  for (std::size_t lane = 0, played = 0; lane < lanes.size(); ++lane) {
    const std::size_t place = lane % twins.lanes.size();
    if (place == 0) played = 0;
    if (std::cmp_not_equal(twins.lanes[place], played)) continue;
    ++played;
    lanes[kept] = lanes[lane];
    sms[kept++] = sms[lane];
  }
  lanes.resize(kept);
  sms.resize(kept);
  return twins;
}

}  // namespace rackcast
